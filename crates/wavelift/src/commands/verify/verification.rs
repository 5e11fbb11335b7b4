//! Hands checked options to the verifier.

use std::{
    ffi::OsString,
    num::NonZero,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    thread,
};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use wavelift_arch::Target;
use wavelift_migrate::Switch;
use wavelift_verify::{
    BuildOptions, Context, Plan, Project, Request, RunOptions, Shard, Suite, SyclContext, WorkDir,
};

use super::Args;
use crate::{origins::Origins, runtime, verdicts::Report};

/// Options that have been checked, before any slow work starts.
pub struct Verification<'a> {
    pub(super) args: &'a Args,
    pub(super) targets: Vec<Target>,
    pub(super) is_sycl: bool,
    pub(super) run: Option<RunOptions>,
    /// Set if the project builds itself.
    pub(super) plan: Option<Plan>,
    /// The only sources to build, each with its own flags, if a compilation database lists them.
    pub compilations: Vec<(PathBuf, Vec<OsString>)>,
    /// Set if findings are to name the sources that were migrated.
    pub origins: Option<Origins<'a>>,
    pub project_folder: PathBuf,
    pub work_dir: WorkDir,
}

impl Verification<'_> {
    /// `port` passes the migrated copies of the paths that the user gave.
    pub fn verify(self, paths: &[PathBuf], include_dirs: &[PathBuf]) -> Result<Report> {
        let args = self.args;
        let (targets, run, shard) = (self.targets, self.run, args.shard.unwrap_or(Shard::WHOLE));
        let switch = Switch::of(&paths[0]);
        let job = match self.plan {
            Some(plan) => Job::Suite(Suite {
                folder: paths[0].clone(),
                plan: switch
                    .iter()
                    .fold(plan, |plan, switch| plan.with_setting(&switch.setting)),
                targets,
                run,
                shard,
                wavelift: std::env::current_exe()?,
            }),
            None => {
                let mut options = BuildOptions {
                    include_dirs: include_dirs.to_vec(),
                    defines: args.defines.clone(),
                    flags: args.flags.clone(),
                };
                if let Some(switch) = switch {
                    options.include_dirs.insert(0, switch.include_dir);
                    options
                        .flags
                        .extend(["-include".into(), switch.first_header.into()]);
                }
                let listed: Vec<_> = self
                    .compilations
                    .iter()
                    .map(|(path, _)| path.clone())
                    .collect();
                let mut project = Project::from_sources(
                    if listed.is_empty() { paths } else { &listed },
                    &options,
                )?;
                for (path, flags) in self.compilations {
                    project.set_own_flags(&path, flags);
                }
                Job::Sources(Request {
                    project,
                    targets,
                    run,
                    shard,
                })
            }
        };
        let hip = if self.is_sycl {
            None
        } else {
            Some((runtime::toolchain()?, runtime::folder()?))
        };
        if self.is_sycl {
            // Its first use installs it, and until the handlers below are set, a signal can stop that.
            wavelift_toolchain::SyclToolchain::get()?;
        }

        // Compilers and programs run in groups of their own, which the terminal does not signal.
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGQUIT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = args.jobs.map_or_else(cores, |jobs| jobs.get().into());
        let (work_dir, interrupted) = (&self.work_dir, &*interrupted);
        let progress = &|message: &str| args.progress(message);
        let mut results = if let Some((toolchain, runtime_dir)) = &hip {
            let context = Context {
                toolchain,
                runtime_dir,
                work_dir,
                jobs,
                interrupted,
                progress,
            };
            match job {
                Job::Suite(suite) => wavelift_verify::verify_suite(&suite, &context)?,
                Job::Sources(request) => wavelift_verify::verify(&request, &context)?,
            }
        } else {
            let context = SyclContext {
                work_dir,
                jobs,
                interrupted,
                progress,
            };
            match job {
                Job::Suite(suite) => wavelift_verify::verify_sycl_suite(&suite, &context)?,
                Job::Sources(request) => wavelift_verify::verify_sycl(&request, &context)?,
            }
        };
        if let Some(mut origins) = self.origins {
            // The compiler's messages quote the migrated lines.
            let ran = results.iter_mut().filter(|result| result.seconds.is_some());
            ran.flat_map(|result| &mut result.findings)
                .for_each(|finding| origins.map(finding));
        }
        let report = Report {
            shard: args.shard,
            results,
        };
        args.output.write_junit(&report)?;
        Ok(report)
    }
}

enum Job {
    Suite(Suite),
    Sources(Request),
}
