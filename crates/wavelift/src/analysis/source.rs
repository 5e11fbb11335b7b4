//! Builds a source's device code for `inspect`.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use diffy::Line;
use wavelift_analyze::{Inspection, Options, compiler_refusal};
use wavelift_arch::Target;
use wavelift_toolchain::Toolchain;

use crate::output::print_findings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Hip,
    /// Migrated first, so that what is inspected is what `port` would build.
    Cuda,
    Assembly,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "hip" | "cpp" | "cc" | "cxx" | "h" | "hpp" => Some(Self::Hip),
            "cu" | "cuh" => Some(Self::Cuda),
            "s" | "S" => Some(Self::Assembly),
            _ => None,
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
    let mut originals = None;
    if language == Language::Cuda {
        let copy = folder.path().canonicalize()?.join("hip");
        let mut how = wavelift_migrate::Options::default();
        how.include_dirs = include_dirs;
        let mut migration = wavelift_migrate::migrate(&[path.to_owned()], &copy, &how)?;
        migration.findings.retain(|finding| finding.is_error());
        print_findings(&migration.findings);
        (source, include_dirs) = (migration.outputs.remove(0), migration.include_dirs);
        originals = Some(Originals {
            copy,
            root: migration.root,
            lines: HashMap::new(),
        });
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
    if let Some(originals) = &mut originals {
        inspection.relocate(|file, line| originals.relocate(file, line));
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

/// Leads from the migrated copy of a CUDA source back to the user's files.
struct Originals {
    copy: PathBuf,
    root: PathBuf,
    /// For each line of a migrated file, that of its original.
    lines: HashMap<PathBuf, Vec<u32>>,
}

impl Originals {
    fn relocate(&mut self, file: &mut String, line: &mut u32) {
        let Ok(relative) = Path::new(file).strip_prefix(&self.copy) else {
            return;
        };
        let original = self.root.join(relative);
        let lines = self.lines.entry(original.clone()).or_insert_with(|| {
            let texts = fs::read(&original).ok().zip(fs::read(&*file).ok());
            texts.map_or(Vec::new(), |(before, after)| {
                original_lines(&before, &after)
            })
        });
        if let Some(&found) = lines.get(line.wrapping_sub(1) as usize) {
            *line = found;
        }
        *file = original.display().to_string();
    }
}

/// Rewritten lines are paired from the end of each change, since migration adds lines before them.
fn original_lines(before: &[u8], after: &[u8]) -> Vec<u32> {
    let mut options = diffy::DiffOptions::new();
    let patch = options.set_context_len(0).create_patch_bytes(before, after);
    let (mut lines, mut next) = (Vec::new(), 1);
    for hunk in patch.hunks() {
        let count = |is_kind: fn(&Line<[u8]>) -> bool| {
            hunk.lines().iter().filter(|line| is_kind(line)).count() as u32
        };
        let removed = count(|line| matches!(line, Line::Delete(_)));
        let added = count(|line| matches!(line, Line::Insert(_)));
        // An empty range names the line before it.
        let start = hunk.old_range().start() as u32 + u32::from(removed == 0);
        lines.extend(next..start);
        next = start + removed;
        lines.extend(
            (1..=added)
                .rev()
                .map(|back| next.saturating_sub(back).max(start)),
        );
    }
    lines.extend(next..=before.split(|&byte| byte == b'\n').count() as u32);
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_lead_back_past_insertions_and_rewrites() {
        let lines = super::original_lines(b"a\nb\nc\nd", b"include\nA\nb\nnew\nc\nd");
        assert_eq!(lines, [1, 1, 2, 3, 3, 4]);
    }
}
