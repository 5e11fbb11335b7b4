//! Builds a source's device code for `inspect`.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use wavelift_analyze::{Inspection, Options, compiler_refusal};
use wavelift_arch::Target;
use wavelift_text::SourceKind;
use wavelift_toolchain::Toolchain;

use crate::{origins::Origins, output::print_findings};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Hip,
    /// Migrated first, so that what is inspected is what `port` would build.
    Cuda,
    Assembly,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match SourceKind::of(path) {
            Some(SourceKind::Hip | SourceKind::Cpp | SourceKind::Header) => Some(Self::Hip),
            Some(SourceKind::Cuda | SourceKind::CudaHeader) => Some(Self::Cuda),
            Some(SourceKind::C) => None,
            None => path
                .extension()?
                .eq_ignore_ascii_case("s")
                .then_some(Self::Assembly),
        }
    }
}

pub fn inspect(
    path: &Path,
    language: Language,
    options: &Options,
    include_dirs: &[PathBuf],
    flags: &[OsString],
) -> Result<Inspection> {
    let name = path.display().to_string();
    let folder = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    let (mut source, mut include_dirs) = (std::path::absolute(path)?, include_dirs.to_vec());
    let mut migrated = None;
    if language == Language::Cuda {
        let copy = folder.path().canonicalize()?.join("hip");
        let mut how = wavelift_migrate::Options::default();
        (how.include_dirs, how.keep_texts) = (include_dirs, true);
        let mut migration = wavelift_migrate::migrate(&[path.to_owned()], &copy, &how)?;
        migration.findings.retain(|finding| finding.is_error());
        print_findings(&migration.findings);
        (source, include_dirs) = (migration.outputs[0].clone(), migration.include_dirs.clone());
        migrated = Some((migration, copy));
    }

    let mut targets = match (&options.targets[..], language) {
        ([], Language::Assembly) => vec![declared_target(path)?],
        ([], _) => Target::DEFAULTS.to_vec(),
        (targets, _) => targets.to_vec(),
    };
    ensure!(
        language != Language::Assembly || targets.len() == 1,
        "{name} is assembly, which is for one target; give --arch just that one"
    );
    let (toolchain, output) = (Toolchain::get()?, folder.path().join("device.co"));
    // Gives the compiler's errors, if it fails.
    let build = |targets: &[Target]| -> Result<Option<String>> {
        let mut command = compiler(&toolchain, language, targets, &source, flags);
        for folder in &include_dirs {
            command.arg("-I").arg(folder);
        }
        let ran = command
            .arg("-o")
            .arg(&output)
            .output()
            .context("cannot start the compiler")?;
        Ok((!ran.status.success()).then(|| String::from_utf8_lossy(&ran.stderr).into_owned()))
    };
    let mut refusals = Vec::new();
    if let Some(errors) = build(&targets)? {
        // An instruction that one target lacks is a finding, and the other targets are still shown.
        for target in targets.clone() {
            let Some(own) = (if targets == [target] {
                Some(errors.clone())
            } else {
                build(&[target])?
            }) else {
                continue;
            };
            let Some(refusal) = compiler_refusal(target, &own) else {
                bail!(
                    "{name} does not compile; -I and flags after `--` reach the compiler\n{}",
                    own.trim_end()
                );
            };
            refusals.push(refusal);
        }
        targets.retain(|&target| refusals.iter().all(|refusal| refusal.target != target));
        if !targets.is_empty()
            && let Some(errors) = build(&targets)?
        {
            bail!("{name} does not compile\n{}", errors.trim_end());
        }
    }
    let mut inspection = match targets.is_empty() {
        true => Inspection::default(),
        false => wavelift_analyze::inspect(&name, &fs::read(&output)?, options)
            .with_context(|| format!("cannot read the code that was built from {name}"))?,
    };
    inspection.file = name;
    inspection.findings.splice(..0, refusals);
    if let Some((migration, copy)) = &migrated {
        let mut origins = Origins::new(migration, copy);
        inspection.relocate(|file, line| origins.map_line(file, line));
    }
    Ok(inspection)
}

fn compiler(
    toolchain: &Toolchain,
    language: Language,
    targets: &[Target],
    source: &Path,
    flags: &[OsString],
) -> Command {
    if language == Language::Assembly {
        let mut clang = toolchain.clang();
        clang.args([
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-nostdlib",
            "-g",
            "-Qunused-arguments",
        ]);
        clang
            .arg(format!("-mcpu={}", targets[0]))
            .args(flags)
            .arg(source);
        return clang;
    }
    let own = ["--cuda-device-only", "-gline-tables-only", "-xhip"].map(OsString::from);
    let targets = targets
        .iter()
        .map(|target| format!("--offload-arch={target}").into());
    toolchain.hipcc(
        own.into_iter()
            .chain(targets)
            .chain(flags.iter().cloned())
            .chain([source.into()]),
    )
}

/// The target of an assembly source's `.amdgcn_target` directive.
fn declared_target(path: &Path) -> Result<Target> {
    let text = wavelift_text::decode(&fs::read(path)?);
    let line = text
        .lines()
        .find(|line| line.trim_start().starts_with(".amdgcn_target"));
    let target =
        (Target::ALL.into_iter()).find(|one| line.is_some_and(|line| line.contains(one.name())));
    target.with_context(|| {
        format!(
            "{} names no known target; give one with --arch",
            path.display()
        )
    })
}
