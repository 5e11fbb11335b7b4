//! Verification through a project's own build and tests.

mod builder;
mod cases;
mod plan;
mod relocate;
mod rocm;
mod tree;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use builder::Builder;
use cases::Case;
pub use plan::{BuildSystem, PLAN_FILE, Plan};
use regex::Regex;
pub use relocate::is_build_file;
use rocm::Rocm;
use tree::Tree;
use wavelift_arch::Target;
use wavelift_diagnostic::{Finding, Severity};

use crate::{
    AtPath, Context, Error, Result, RunOptions, Shard, Status, TargetResult, codes,
    divergence::{self, Outcome, Rerun},
    libraries::{Libraries, Named},
    run::Run,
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

/// Returns the results by configuration, then target, then test.
pub fn verify_suite(suite: &Suite, context: &Context) -> Result<Vec<TargetResult>> {
    let original = suite.folder.canonicalize().at(&suite.folder)?;
    let configurations = &suite.plan.configurations;
    for configuration in configurations.iter().filter(|one| one.prepare.is_empty()) {
        if configuration.build.file_in(&original).is_none() {
            return Err(Error::NoBuildFile {
                folder: suite.folder.clone(),
                build: configuration.build,
            });
        }
    }
    let files = tree::files_of(&original)?;
    let files = files.iter().map(|file| original.join(file));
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
            let position = configurations
                .iter()
                .position(|other| other.name == configuration.name)
                .unwrap_or_default();
            let folder = context.work_dir.path().join(format!(
                "{}-{target}",
                file_name(position, &configuration.name)
            ));
            fs::create_dir_all(&folder).at(&folder)?;
            let settings = format!("{} {tools} {configuration:?}", original.display());
            let tree = Tree::refresh(
                &original,
                &folder,
                settings,
                configuration.build == BuildSystem::Cmake,
                &rocm.root,
            )?;
            let jobs = (context.jobs / builds.len()).max(1);
            test(
                suite,
                &Builder {
                    configuration,
                    target,
                    tree,
                    folder,
                    rocm: &rocm,
                    jobs,
                    context,
                },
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
    named: &Named,
    offset: usize,
    context: &'a Context,
) -> Result<Vec<Outcome<'a>>> {
    let mut whole = TargetResult::new(&builder.configuration.name, builder.target, &builder.folder);
    let failure = builder.build()?;
    let binaries = builder
        .tree
        .binaries()?
        .into_iter()
        .filter(|_| failure.is_none());
    let binaries = binaries.map(|file| builder.tree.root.join(file));
    let libraries = named.prepare(
        binaries,
        builder.target,
        suite.run.as_ref(),
        builder.context,
    )?;
    libraries.note_in(&mut whole);
    let options = match (failure, &suite.run) {
        (None, Some(options)) => options,
        (failure, _) => {
            if let Some(messages) = failure {
                verdict::build_failed(
                    &mut whole,
                    &messages,
                    Some((&builder.tree.root, &suite.folder)),
                );
            }
            return Ok(vec![whole.into()]);
        }
    };
    let cases = cases::find(builder, &suite.plan.tests, options)?;
    if cases.is_empty() {
        whole.status = Status::Failed;
        whole.findings.push(codes::NO_TESTS.finding(
            "the build has no tests and made no GPU program",
            format!("add a [[test]] for this configuration to {PLAN_FILE}, or use --build-only"),
        ));
        return Ok(vec![whole.into()]);
    }
    // One after another, because tests of one tree may share files.
    let chosen = cases
        .into_iter()
        .enumerate()
        .filter(|(number, _)| suite.shard.holds(offset + number));
    let mut outcomes = Vec::new();
    for (number, mut case) in chosen {
        let result = run_case(suite, builder, &libraries, number, &mut case)?;
        let (target, libraries) = (builder.target, libraries.real.clone());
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
    if suite.shard != Shard::WHOLE
        || outcomes
            .iter()
            .any(|one| !one.result.kernels_run.is_empty())
    {
        for outcome in &mut outcomes {
            excuse_host_test(&mut outcome.result);
        }
    }
    Ok(outcomes)
}

fn run_case(
    suite: &Suite,
    builder: &Builder,
    libraries: &Libraries,
    number: usize,
    case: &mut Case,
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
    (builder.context.progress)(&format!("running {name} on {}", builder.target));
    let mut result = TargetResult::new(&name, builder.target, &logs);
    let run = Run {
        target: builder.target,
        threads: builder.jobs,
        logs: &logs,
        libraries: &libraries.real,
        takes_snapshots: false,
    };
    match run.watch(&mut case.command, &case.options, builder.context) {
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
    libraries.note_in(&mut result);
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
