//! Builds a project for each target, runs it on emulated GPUs and judges the evidence.
//!
//! There are three stages, joined by plain values. `build` turns a [`Project`] into one artifact
//! for each program and target. `run` turns an artifact into an observation. `verdict` turns that
//! into a [`TargetResult`]. A [`Suite`] builds itself and brings its own tests; running and
//! judging are the same.

mod activity;
mod build;
mod codes;
mod divergence;
mod emulation;
mod error;
mod google_test;
mod junit;
mod libraries;
mod process;
mod project;
mod recording;
mod report;
mod run;
mod shard;
mod stage;
mod suite;
mod sycl;
mod verdict;
mod work_dir;
mod workers;

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
    time::Duration,
};

use wavelift_arch::{Machine, Target};
use wavelift_toolchain::Toolchain;

pub use codes::{CODES, UPPER_LANES_UNTESTED};
pub use emulation::{Emulation, Evidence};
use error::AtPath;
pub use error::{Error, Result};
pub use google_test::CaseResult;
pub use junit::junit;
pub use libraries::{LibraryUse, is_code, linked_by};
pub use project::{BuildOptions, Project};
pub use recording::Recording;
pub use report::{Platform, Status, TargetResult};
pub use shard::Shard;
pub use suite::{
    BuildSystem, PLAN_FILE, Plan, Suite, is_build_file, verify_suite, verify_sycl_suite,
};
pub use sycl::{SyclContext, is_sycl, verify_sycl};
pub use verdict::{Criteria, without_colours};
pub use work_dir::WorkDir;
pub use workers::in_parallel;

/// What to verify, and what counts as a pass.
#[derive(Debug)]
pub struct Request {
    pub project: Project,
    pub targets: Vec<Target>,
    /// Unset to build only.
    pub run: Option<RunOptions>,
    pub shard: Shard,
}

/// How programs are run and judged.
#[derive(Clone, Debug)]
pub struct RunOptions {
    pub gpus: usize,
    /// A machine to run on in place of `gpus` GPUs of each target.
    pub node: Option<Machine>,
    pub arguments: Vec<OsString>,
    /// Each run starts in a private copy of this folder.
    pub folder: PathBuf,
    pub timeout: Duration,
    pub criteria: Criteria,
    /// If not, a library that is not in the cache yet is compile-only.
    pub download_libraries: bool,
    /// Compare the launches of targets that all passed, too.
    pub compare_targets: bool,
    pub sanitize: Option<wavelift_protocol::sanitizer::Sanitize>,
    /// Interleave waves at random, in the way that this number picks.
    pub schedule_seed: Option<u64>,
}

/// What a verification works with.
pub struct Context<'a> {
    pub toolchain: &'a Toolchain,
    /// The folder that holds the emulated `libamdhip64`.
    pub runtime_dir: &'a Path,
    pub work_dir: &'a WorkDir,
    /// How many processor cores to use.
    pub jobs: usize,
    /// Once set, everything started is killed and the result is [`Error::Interrupted`].
    pub interrupted: &'a AtomicBool,
    /// Hears of each step as it starts.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// Returns one result for each program and target, in that order.
pub fn verify(request: &Request, context: &Context) -> Result<Vec<TargetResult>> {
    let options = request.run.as_ref();
    let named =
        libraries::Named::announce(&request.project.files, &request.targets, options, context);
    let artifacts = build::build(request, context)?.into_iter().enumerate();
    let artifacts: Vec<_> = artifacts
        .filter_map(|(number, artifact)| request.shard.holds(number).then_some(artifact))
        .collect();
    let runnable = artifacts.iter().filter(|a| a.executable.is_ok()).count();
    let threads = (context.jobs / runnable.max(1)).max(1);
    let outcomes = workers::map(&artifacts, context.jobs, |artifact| {
        let name = format!("{}-{}", artifact.program.replace('/', "-"), artifact.target);
        let logs = context.work_dir.fresh(&name)?;
        let build_log = logs.join("build.log");
        fs::write(&build_log, &artifact.log).at(&build_log)?;
        let mut result = TargetResult::new(&artifact.program, artifact.target, &logs);
        result.executable = artifact
            .executable
            .as_ref()
            .ok()
            .map(|path| path.display().to_string());
        let libraries = named.prepare(&artifact.executable, artifact.target, options, context)?;
        let mut rerun: Option<divergence::Rerun> = None;
        match (&artifact.executable, options) {
            (Err(messages), _) => verdict::build_failed(&mut result, messages, None),
            (Ok(_), None) => {}
            (Ok(executable), Some(options)) => {
                (context.progress)(&format!("running {} on {}", result.program, result.target));
                let run = run::Run {
                    target: artifact.target,
                    threads,
                    logs: &logs,
                    libraries: &libraries.real,
                    takes_snapshots: false,
                };
                verdict::judge(
                    &mut result,
                    run.observe(executable, options, context)?,
                    &options.criteria,
                );
                if result.status == Status::Passed {
                    run::discard_folder(&logs);
                }
                let (target, executable) = (artifact.target, executable.clone());
                let libraries = libraries.real.clone();
                rerun = Some(Box::new(move |logs| {
                    let run = run::Run::again(target, logs, &libraries, context);
                    run.observe(&executable, options, context)
                }));
            }
        }
        libraries.note_in(&mut result);
        Ok(divergence::Outcome { result, rerun })
    })?;
    divergence::explain(outcomes, options, context)
}
