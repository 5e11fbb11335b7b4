use std::{
    fmt, fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use serde::Serialize;
use wavelift_arch::Target;
use wavelift_builder::{Algorithm, Program, Resources};
use wavelift_toolchain::Toolchain;

use super::{Report, SpecArgs, Status};
use crate::output::{FormatArgs, exit_status};

/// Write a kernel's HIP source with its launcher, and a code object for each target
#[derive(clap::Args)]
#[group(id = "build")]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    /// The folder for NAME.hip and NAME.TARGET.hsaco
    #[arg(short, long = "output", value_name = "FOLDER", default_value = ".")]
    out: PathBuf,
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Serialize)]
struct Built {
    algorithm: Algorithm,
    resources: Vec<Resources>,
    #[serde(skip)]
    code_object: Vec<u8>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut selection = args.spec.select(&Target::DEFAULTS)?;
    let has_error = selection.has_error();
    if has_error {
        selection.kernels.retain(|(_, kernel)| kernel.is_err());
    }
    let program = selection.program()?;
    let results = selection.outcomes(|kernel| {
        let compiled = program.compile(&Toolchain::get()?, kernel.target())?;
        let built = Built {
            algorithm: kernel.algorithm().clone(),
            resources: compiled.resources,
            code_object: compiled.code_object,
        };
        Ok((Status::Built, built))
    })?;
    let mut report = Report::new(&selection.spec, results);
    if !has_error {
        report.files.push(write_source(&args.out, &program)?);
        for result in &report.results {
            let name = format!("{}.{}.hsaco", program.name(), result.target);
            let written = result
                .details
                .as_ref()
                .map(|built| write(&args.out, &name, &built.code_object));
            report.files.extend(written.transpose()?);
        }
    }
    args.output.print(&report)?;
    Ok(exit_status(has_error))
}

/// Never replaces a file that the builder did not write.
pub(super) fn write_source(folder: &Path, program: &Program) -> Result<String> {
    let name = format!("{}.hip", program.name());
    let (path, source) = (folder.join(&name), program.source());
    let heading = source.lines().next().unwrap_or_default();
    anyhow::ensure!(
        fs::read(&path).map_or(true, |old| old.starts_with(heading.as_bytes())),
        "{} exists and was not generated; choose another folder with -o, or another name in the spec",
        path.display()
    );
    write(folder, &name, source.as_bytes())
}

/// Writes the whole file or nothing, and gives its path.
pub(super) fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<String> {
    let path = folder.join(name);
    fs::create_dir_all(folder).with_context(|| format!("cannot write {}", path.display()))?;
    crate::documents::write(&path, bytes)?;
    Ok(path.display().to_string())
}

impl fmt::Display for Built {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.algorithm)?;
        self.resources
            .iter()
            .try_for_each(|resources| writeln!(f, "{}: {resources}", resources.symbol))
    }
}
