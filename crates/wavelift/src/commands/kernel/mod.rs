mod build;
mod check;
mod describe;
mod tune;

use std::{ffi::OsString, fmt, num::NonZero, path::Path, process::ExitCode, thread};

use anyhow::{Result, ensure};
use serde::Serialize;
use wavelift_arch::Target;
use wavelift_builder::{Checker, Error, Kernel, Program, Refusal, Spec};
use wavelift_diagnostic::Finding;
use wavelift_toolchain::Toolchain;

use super::verify::targets;
use crate::runtime;

/// Build GEMM and convolution kernels from a signature, and check, tune and describe them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Describe(describe::Args),
    Diff(describe::DiffArgs),
    Types(describe::TypesArgs),
    Build(build::Args),
    Check(check::Args),
    Tune(tune::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let outcome = match args.command {
        Command::Describe(args) => describe::run(args),
        Command::Diff(args) => describe::diff(args),
        Command::Types(args) => describe::types(args),
        Command::Build(args) => build::run(args),
        Command::Check(args) => check::run(args),
        Command::Tune(args) => tune::run(args),
    };
    // A compiler's failure has its own exit status.
    outcome.map_err(|error| match error.downcast() {
        Ok(Error::Toolchain(error)) => error.into(),
        Ok(other) => other.into(),
        Err(error) => error,
    })
}

#[derive(clap::Args)]
struct SpecArgs {
    /// A TOML file, a Composable Kernel instance string or a file with one, or a file from `build`
    spec: OsString,
    /// The targets, with commas between them, or `all` [default: all for `check`, otherwise gfx942,gfx1100]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = targets)]
    arch: Vec<Vec<Target>>,
    /// Sizes in place of the spec's [problem], such as "m=64, n=64, k=256"
    #[arg(long, value_name = "KEYS")]
    problem: Option<String>,
}

fn load(spec: &OsString) -> Result<Spec> {
    let (path, text) = (Path::new(spec), spec.to_string_lossy());
    if text.contains('<') && !path.is_file() {
        return Ok(text.trim().parse::<wavelift_builder::Instance>()?.into());
    }
    Ok(Spec::load(path)?)
}

/// A spec, and what it gives on each target.
struct Selection {
    spec: Spec,
    kernels: Vec<(Target, Result<Kernel, Refusal>)>,
    /// Targets that lack the hardware are passed over unless the user named them.
    were_named: bool,
}

impl SpecArgs {
    fn select(&self, usual: &[Target]) -> Result<Selection> {
        let mut spec = load(&self.spec)?;
        if let Some(keys) = &self.problem {
            spec.set_problem(keys)?;
        }
        let mut targets = match (&self.arch[..], spec.built_for()) {
            ([], []) => usual.to_vec(),
            ([], built) => built.to_vec(),
            (named, _) => named.concat(),
        };
        targets.sort();
        targets.dedup();
        Ok(Selection {
            kernels: targets
                .into_iter()
                .map(|target| (target, spec.kernel(target)))
                .collect(),
            were_named: self.arch.iter().any(|list| list.len() == 1),
            spec,
        })
    }
}

impl Selection {
    fn targets(&self) -> Vec<Target> {
        self.kernels.iter().map(|(target, _)| *target).collect()
    }

    fn valid(&self) -> Vec<Kernel> {
        self.kernels
            .iter()
            .filter_map(|(_, kernel)| kernel.clone().ok())
            .collect()
    }

    fn has_error(&self) -> bool {
        let mut refusals = self
            .kernels
            .iter()
            .filter_map(|(_, kernel)| kernel.as_ref().err());
        self.valid().is_empty()
            || refusals.any(|refusal| self.were_named || !refusal.is_unavailable())
    }

    /// The source that was read, or else a new one with the valid kernels.
    fn program(&self) -> Result<Program> {
        let Some(program) = self.spec.program() else {
            return Ok(Program::new(&self.spec.name, self.valid()));
        };
        for target in self.targets() {
            ensure!(
                self.spec.built_for().contains(&target),
                "this source has no kernel for {target}; build it again from its spec"
            );
        }
        Ok(program.clone())
    }

    /// Does `work` for each kernel, several at once, and reports the refusals beside them.
    fn outcomes<T: Send>(
        &self,
        work: impl Fn(&Kernel) -> Result<(Status, T)> + Sync,
    ) -> Result<Vec<Outcome<T>>> {
        let jobs = thread::available_parallelism().map_or(1, NonZero::get);
        let outcomes = wavelift_verify::in_parallel(&self.kernels, jobs, |(target, kernel)| {
            let (status, details, findings) = match kernel {
                Ok(kernel) => {
                    work(kernel).map(|(status, details)| (status, Some(details), kernel.notes()))?
                }
                Err(refusal) => (Status::Refused, None, &refusal[..]),
            };
            Ok(Outcome {
                target: *target,
                status,
                findings: findings.to_vec(),
                details,
            })
        });
        outcomes.into_iter().collect()
    }
}

fn checker() -> Result<Checker> {
    Ok(Checker::new(Toolchain::get()?, &runtime::folder()?))
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Passed,
    Failed,
    Built,
    Refused,
}

#[derive(Serialize)]
struct Outcome<T> {
    target: Target,
    status: Status,
    findings: Vec<Finding>,
    #[serde(flatten)]
    details: Option<T>,
}

#[derive(Serialize)]
struct Report<T> {
    name: String,
    summary: String,
    results: Vec<Outcome<T>>,
    /// What was written.
    files: Vec<String>,
}

impl<T> Report<T> {
    fn new(spec: &Spec, results: Vec<Outcome<T>>) -> Self {
        Self {
            name: spec.name.clone(),
            summary: spec.signature.to_string(),
            results,
            files: Vec::new(),
        }
    }

    fn has_failure(&self) -> bool {
        self.results
            .iter()
            .any(|result| result.status == Status::Failed)
    }
}

impl<T: fmt::Display> fmt::Display for Report<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.name, self.summary)?;
        let mut said = Vec::new();
        for Outcome {
            target,
            status,
            findings,
            details,
        } in &self.results
        {
            let status = match status {
                Status::Passed => "passed",
                Status::Failed => "FAILED",
                Status::Built => "built",
                Status::Refused => "refused",
            };
            writeln!(f, "{target}: {status}")?;
            let details = details.iter().map(T::to_string);
            let findings = findings
                .iter()
                .filter_map(|finding| match finding.is_error() {
                    true => Some(finding.to_string()),
                    false if said.contains(&finding) => None,
                    false => {
                        said.push(finding);
                        Some(format!("note[{}]: {}", finding.code, finding.cause))
                    }
                });
            for text in details.chain(findings) {
                text.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
            }
        }
        self.files
            .iter()
            .try_for_each(|file| writeln!(f, "wrote {file}"))
    }
}
