//! Verification through a project's own build and tests.

mod builder;
mod cases;
mod plan;
mod relocate;
mod rocm;
mod sycl;
mod tree;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use builder::Builder;
use cases::Case;
use plan::Configuration;
pub use plan::{BuildSystem, PLAN_FILE, Plan};
use regex::Regex;
pub use relocate::is_build_file;
use rocm::Rocm;
pub use sycl::verify_sycl_suite;
use tree::Tree;
use wavelift_arch::Target;
use wavelift_diagnostic::{Finding, Severity};

use crate::{
    AtPath, Context, Error, Platform, Result, RunOptions, Shard, Status, TargetResult, WorkDir,
    codes,
    divergence::{self, Outcome, Rerun},
    libraries::Named,
    run::{Observation, Run},
    verdict, workers,
};

/// Where CMake builds, in the copy of the project.
const CMAKE_FOLDER: &str = "build";

/// A project that builds itself.
#[derive(Debug)]
pub struct Suite {
    pub folder: PathBuf,
    pub plan: Plan,
    pub targets: Vec<Target>,
    /// Unset to build only. Its folder is where recorded outputs are looked for.
    pub run: Option<RunOptions>,
    pub shard: Shard,
    /// The executable whose `cc` stands in for `hipcc`.
    pub wavelift: PathBuf,
}

impl Suite {
    /// The project's absolute folder, if it has the build files that the plan needs.
    fn checked_folder(&self) -> Result<PathBuf> {
        let original = self.folder.canonicalize().at(&self.folder)?;
        let configurations = &self.plan.configurations;
        for configuration in configurations.iter().filter(|one| one.prepare.is_empty()) {
            if configuration.build.file_in(&original).is_none() {
                return Err(Error::NoBuildFile {
                    folder: self.folder.clone(),
                    build: configuration.build,
                });
            }
        }
        Ok(original)
    }

    /// The folder for one build's logs, and the copy of the project in it. `tools` names the
    /// compiler, and `toolkit` is the folder that stands for CUDA's.
    fn copy_for(
        &self,
        configuration: &Configuration,
        platform: Platform,
        work_dir: &WorkDir,
        tools: &str,
        toolkit: &Path,
    ) -> Result<(PathBuf, Tree)> {
        let original = self.folder.canonicalize().at(&self.folder)?;
        let mut all = self.plan.configurations.iter();
        let position = all
            .position(|other| other.name == configuration.name)
            .unwrap_or_default();
        let folder = work_dir.path().join(format!(
            "{}-{platform}",
            file_name(position, &configuration.name)
        ));
        fs::create_dir_all(&folder).at(&folder)?;
        let settings = format!("{} {tools} {configuration:?}", original.display());
        let is_cmake = configuration.build == BuildSystem::Cmake;
        let tree = Tree::refresh(&original, &folder, settings, is_cmake, toolkit)?;
        Ok((folder, tree))
    }
}

/// Returns the results by configuration, then target, then test.
pub fn verify_suite(suite: &Suite, context: &Context) -> Result<Vec<TargetResult>> {
    let original = suite.checked_folder()?;
    let configurations = &suite.plan.configurations;
    let files = tree::files_read_by(&original)?;
    let named = Named::announce(files, &suite.targets, suite.run.as_ref(), context);
    let rocm = Rocm::lay_out(&suite.wavelift, context)?;
    let tools = format!(
        "{:?} {}",
        context.toolchain.clang(),
        context.toolchain.compiler_version()?
    );
    let builds: Vec<_> = configurations
        .iter()
        .flat_map(|one| suite.targets.iter().map(move |&target| (one, target)))
        .collect();
    let numbered: Vec<_> = builds.iter().enumerate().collect();
    let outcomes = workers::map(
        &numbered,
        context.jobs,
        |&(number, &(configuration, target))| {
            (context.progress)(&format!(
                "building {} for {target} with {}",
                configuration.name, configuration.build
            ));
            let (folder, tree) = suite.copy_for(
                configuration,
                target.into(),
                context.work_dir,
                &tools,
                &rocm.root,
            )?;
            let jobs = (context.jobs / builds.len()).max(1);
            test(
                suite,
                &Builder {
                    configuration,
                    platform: target.into(),
                    tree,
                    folder,
                    offer_tools: &|command| rocm.offer_to(command, target),
                    cmake_options: rocm.cmake_options(target),
                    jobs,
                    interrupted: context.interrupted,
                },
                target,
                &named,
                number,
                context,
            )
        },
    )?;
    let outcomes = outcomes.into_iter().flatten().collect();
    let mut results = divergence::explain(outcomes, suite.run.as_ref(), context)?;
    for result in &mut results {
        let cases = result.cases.iter_mut().flat_map(|case| &mut case.finding);
        for finding in result.findings.iter_mut().chain(cases) {
            tree::point_at_originals(finding, &original, context.work_dir.path());
        }
    }
    Ok(results)
}

/// Tools choke on some characters in paths; the number keeps apart names that differ only in those.
fn file_name(number: usize, name: &str) -> String {
    let plain = name
        .chars()
        .take(60)
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    format!("{number}-{}", plain.collect::<String>())
}

/// `offset` spreads the first tests of different builds over the shards.
fn test<'a>(
    suite: &Suite,
    builder: &Builder,
    target: Target,
    named: &Named,
    offset: usize,
    context: &'a Context,
) -> Result<Vec<Outcome<'a>>> {
    let mut whole = TargetResult::new(&builder.configuration.name, target, &builder.folder);
    let failure = builder.build()?;
    let binaries = builder
        .tree
        .binaries()?
        .into_iter()
        .filter(|_| failure.is_none());
    let binaries = binaries.map(|file| builder.tree.root.join(file));
    let libraries = named.prepare(binaries, target, suite.run.as_ref(), context)?;
    libraries.note_in(&mut whole);
    let cases = find_cases(suite, builder, &mut whole, failure)?;
    if cases.is_empty() {
        return Ok(vec![whole.into()]);
    }
    // One after another, because tests of one tree may share files.
    let chosen = cases
        .into_iter()
        .enumerate()
        .filter(|(number, _)| suite.shard.holds(offset + number));
    let mut outcomes = Vec::new();
    for (number, mut case) in chosen {
        let watch = |command: &mut Command, options: &RunOptions, logs: &Path| {
            let run = Run {
                target,
                threads: builder.jobs,
                logs,
                libraries: &libraries.real,
                takes_snapshots: false,
            };
            run.watch(command, options, context)
        };
        let mut result = run_case(suite, builder, number, &mut case, context.progress, watch)?;
        libraries.note_in(&mut result);
        let libraries = libraries.real.clone();
        let rerun: Rerun = Box::new(move |logs| {
            Run::again(target, logs, &libraries, context).watch(
                &mut case.command,
                &case.options,
                context,
            )
        });
        outcomes.push(Outcome {
            result,
            rerun: Some(rerun),
        });
    }
    excuse_host_tests(
        suite,
        outcomes.iter_mut().map(|one| &mut one.result).collect(),
    );
    Ok(outcomes)
}

/// The tests to run after a build that ended with `failure`. If there are none, `whole` says why.
fn find_cases(
    suite: &Suite,
    builder: &Builder,
    whole: &mut TargetResult,
    failure: Option<String>,
) -> Result<Vec<Case>> {
    let options = match (failure, &suite.run) {
        (None, Some(options)) => options,
        (failure, _) => {
            if let Some(messages) = failure {
                verdict::build_failed(whole, &messages, Some((&builder.tree.root, &suite.folder)));
            }
            return Ok(Vec::new());
        }
    };
    let cases = cases::find(builder, &suite.plan.tests, options)?;
    if cases.is_empty() {
        whole.status = Status::Failed;
        whole.findings.push(codes::NO_TESTS.finding(
            "the build has no tests and made no GPU program",
            format!("add a [[test]] for this configuration to {PLAN_FILE}, or use --build-only"),
        ));
    }
    Ok(cases)
}

fn excuse_host_tests(suite: &Suite, results: Vec<&mut TargetResult>) {
    if suite.shard != Shard::WHOLE || results.iter().any(|one| !one.kernels_run.is_empty()) {
        results.into_iter().for_each(excuse_host_test);
    }
}

/// `watch` runs the case's command, with a folder for its logs.
fn run_case(
    suite: &Suite,
    builder: &Builder,
    number: usize,
    case: &mut Case,
    progress: &dyn Fn(&str),
    watch: impl FnOnce(&mut Command, &RunOptions, &Path) -> Result<Observation>,
) -> Result<TargetResult> {
    static CTEST_PREFIX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\d+: ").expect("it is valid"));
    static CTEST_SKIP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\s*\d+/\d+ Test +#\d+: .*\*\*\*(Skipped|Not Run \(Disabled\))")
            .expect("it is valid")
    });
    let logs = builder
        .folder
        .join("logs")
        .join(file_name(number, &case.name));
    fs::create_dir_all(&logs).at(&logs)?;
    let name = match suite.plan.configurations.len() {
        1 => case.name.clone(),
        _ => format!("{}/{}", builder.configuration.name, case.name),
    };
    progress(&format!("running {name} on {}", builder.platform));
    let mut result = TargetResult::new(&name, builder.platform, &logs);
    match watch(&mut case.command, &case.options, &logs) {
        Ok(mut seen) => {
            if case.is_ctest {
                seen.was_skipped = CTEST_SKIP.is_match(&seen.stdout);
                seen.stdout = CTEST_PREFIX.replace_all(&seen.stdout, "").into_owned();
            }
            verdict::judge(&mut result, seen, &case.options.criteria);
        }
        Err(Error::File { path, cause }) if path == Path::new(case.command.get_program()) => {
            let program = path.strip_prefix(&builder.tree.root).unwrap_or(&path);
            result.status = Status::Failed;
            result.findings.push(codes::PROGRAM_FAILED.finding(
                format!("cannot start {}: {cause}", program.display()),
                format!("check the test's command and folder in {PLAN_FILE}"),
            ));
        }
        Err(error) => return Err(error),
    }
    Ok(result)
}

/// Most suites hold some tests of host code alone. They prove nothing about the GPU, and are no failure.
fn excuse_host_test(result: &mut TargetResult) {
    let mut errors: Vec<&mut Finding> = result
        .findings
        .iter_mut()
        .filter(|finding| finding.is_error())
        .collect();
    if let [only] = &mut errors[..]
        && only.code == codes::NO_KERNEL_RAN.name
    {
        only.severity = Severity::Note;
        result.status = Status::Skipped;
    }
}
