use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use wavelift_analyze::{Inspection, Options};
use wavelift_arch::Target;

use super::verify::targets;
use crate::{
    analysis::{self, AdviceArgs, source},
    documents::DocumentArgs,
    output::{self, FormatArgs, JSON_VERSION},
};

const MAX_MEBIBYTES: u64 = 16 << 10;

/// Show each kernel's resources and occupancy, with ranked advice
///
/// The exit status is 1 if a check finds an error, or with --fail-on-regression, a regression.
#[derive(clap::Args)]
pub struct Args {
    /// An executable, a library, a code object, or a HIP, CUDA or assembly source
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The targets, with commas between them, or `all` [default: a binary's own; for a source,
    /// gfx942,gfx1100]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = targets)]
    arch: Vec<Vec<Target>>,
    /// Only kernels whose name holds this text
    #[arg(short, long, value_name = "TEXT")]
    kernel: Option<String>,
    /// Show the machine code beside its source lines
    #[arg(short, long)]
    disassemble: bool,
    /// Compare with an earlier build, or with the JSON report of one
    #[arg(long, value_name = "FILE", visible_alias = "compare")]
    baseline: Option<PathBuf>,
    /// Fail on less occupancy, more spills or scratch memory, or a new kind of warning
    #[arg(long, requires = "baseline")]
    fail_on_regression: bool,
    /// Add a folder to the search for a source's headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    #[command(flatten)]
    advice: AdviceArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    documents: DocumentArgs,
    /// More arguments for the compiler of a source
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.documents.check()?;
    let mut inspection = args.inspect(&args.file)?;
    if let Some(path) = &args.baseline {
        let mut comparison = inspection.compare(&args.inspect(path)?);
        comparison.baseline = path.display().to_string();
        ensure!(
            comparison.compared > 0 || !args.fail_on_regression,
            "{} and {} have no kernel and target in common, so no regression could be found; \
             check the baseline and --arch",
            args.file.display(),
            path.display()
        );
        inspection.comparison = Some(comparison);
    }
    let regressions = inspection
        .comparison
        .as_ref()
        .map_or(0, |one| one.regressions());
    let has_error = inspection.findings.iter().any(|one| one.finding.is_error());
    let has_regressed = args.fail_on_regression && regressions > 0;
    args.documents.write("inspect", &args.file, |report| {
        report.inspection = Some(&inspection);
        report.failure = has_regressed.then(|| output::count(regressions, "regression"));
    })?;
    args.format.print(&analysis::Inspected {
        inspection: &inspection,
        advice: &args.advice,
    })?;
    Ok(output::exit_status(has_error || has_regressed))
}

impl Args {
    fn inspect(&self, path: &Path) -> Result<Inspection> {
        let mut options = Options::default();
        options.targets = self.arch.concat();
        options.targets.sort();
        options.targets.dedup();
        options.kernel.clone_from(&self.kernel);
        options.disassemble = self.disassemble;

        let name = path.display().to_string();
        let about = fs::metadata(path).with_context(|| format!("cannot read {name}"))?;
        ensure!(
            about.is_file(),
            "{name} is not a plain file; name a binary or a source"
        );
        let inspection = match source::Language::of(path) {
            Some(language) => {
                source::inspect(path, language, &options, &self.include_dirs, &self.flags)?
            }
            None => {
                let bytes = wavelift_text::read_bytes(path, MAX_MEBIBYTES)
                    .with_context(|| format!("cannot read {name}"))?;
                if path
                    .extension()
                    .is_some_and(|extension| extension == "json")
                {
                    return stored(&bytes, &options).with_context(|| {
                        format!("{name} is no report of `wavelift inspect --format json`")
                    });
                }
                wavelift_analyze::inspect(&name, &bytes, &options).map_err(|error| {
                    anyhow::anyhow!(
                        "{name} has no GPU code that can be read, because {error}; name a HIP \
                         program, library, code object or source"
                    )
                })?
            }
        };
        if inspection.kernels.is_empty() && inspection.findings.is_empty() {
            let skipped = inspection.skipped_targets.join(", ");
            match (&self.kernel, &options.targets[..]) {
                (Some(text), _) => bail!("{name} has no kernel with `{text}` in its name"),
                (_, [first, ..]) if source::Language::of(path).is_none() => {
                    bail!("{name} has no GPU code for {first}; leave out --arch to see what it has")
                }
                _ if !skipped.is_empty() => bail!(
                    "{name} has GPU code only for {skipped}; build it for one of {}",
                    Target::ALL.map(Target::name).join(", ")
                ),
                _ => bail!(
                    "{name} has no GPU code: it holds no AMD GPU kernel; name a file that was \
                     built as HIP, and after -fgpu-rdc the linked one"
                ),
            }
        }
        Ok(inspection)
    }
}

/// An earlier report, cut to the kernels and targets that are asked for now.
fn stored(bytes: &[u8], options: &Options) -> Result<Inspection> {
    #[derive(Deserialize)]
    struct Version {
        version: u32,
    }
    let text = wavelift_text::decode(bytes);
    let Version { version } = serde_json::from_str(&text)?;
    ensure!(
        version == JSON_VERSION,
        "its version is {version}, not {JSON_VERSION}"
    );
    let mut inspection: Inspection = serde_json::from_str(&text)?;
    inspection.comparison = None;
    inspection.narrow(options);
    Ok(inspection)
}
