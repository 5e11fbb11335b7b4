use std::{fmt, process::ExitCode};

use anyhow::{Result, ensure};
use serde::Serialize;
use wavelift_arch::Target;
use wavelift_builder::{Algorithm, Checked, Support};

use super::{Report, SpecArgs, Status, checker};
use crate::output::{FormatArgs, exit_status};

/// Build a kernel, run it on the emulator and compare it with a reference on the host
///
/// Given a HIP file from `build`, it checks that very source, with any edits.
#[derive(clap::Args)]
#[group(id = "check")]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Serialize)]
struct Details {
    support: Support,
    algorithm: Algorithm,
    kernels: Vec<Checked>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let selection = args.spec.select(&Target::ALL)?;
    let (spec, program) = (&selection.spec, selection.program()?);
    ensure!(
        spec.built_for().is_empty() || spec.program().is_some(),
        "a code object cannot be checked without its launcher; give the HIP file that was built with it"
    );
    let results = selection.outcomes(|kernel| {
        let kernels = checker()?.check(&program, kernel.target(), spec.problem.as_ref())?;
        let status = if kernels.iter().all(Checked::passed) {
            Status::Passed
        } else {
            Status::Failed
        };
        let support = spec.signature.types[0].support(kernel.target());
        Ok((
            status,
            Details {
                support,
                algorithm: kernel.algorithm().clone(),
                kernels,
            },
        ))
    })?;
    let report = Report::new(spec, results);
    args.output.print(&report)?;
    Ok(exit_status(selection.has_error() || report.has_failure()))
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}; {}", self.support, self.algorithm)?;
        for kernel in &self.kernels {
            writeln!(f, "{}: {}", kernel.resources.symbol, kernel.resources)?;
            kernel
                .cases
                .iter()
                .try_for_each(|case| writeln!(f, "{case}"))?;
        }
        Ok(())
    }
}
