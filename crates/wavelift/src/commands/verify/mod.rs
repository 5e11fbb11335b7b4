mod verification;

use std::{
    ffi::OsString,
    fs,
    num::NonZero,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use wavelift_arch::Target;
use wavelift_verify::{
    BuildSystem, Criteria, PLAN_FILE, Plan, Project, Recording, RunOptions, Shard, WorkDir,
};

use self::verification::Verification;
use crate::{machine, output, sanitize::SanitizeArgs, verdicts::ReportArgs};

/// Build HIP sources for each target and run them there, or SYCL sources on the CPU
#[derive(clap::Args)]
#[group(id = "verify")]
pub struct Args {
    /// A source, several sources or a project's folder
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The targets, with commas between them, or `all` [default: gfx942,gfx1100]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = targets)]
    arch: Vec<Vec<Target>>,
    /// The sources are SYCL, to be run on the CPU device [default: if they include SYCL and no HIP]
    #[arg(long, conflicts_with_all = ["arch", "node", "compare_targets"])]
    pub sycl: bool,
    /// How many GPUs each emulated machine has
    #[arg(long, value_name = "N", default_value = "1", value_parser = machine::gpu_count())]
    gpus: usize,
    /// Build for and run on the machine that a node configuration or a captured KFD topology describes
    #[arg(long, value_name = "FILE", conflicts_with_all = ["arch", "gpus"])]
    node: Option<PathBuf>,
    /// A pattern that the output must match; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    expect: Vec<String>,
    /// A pattern that the output must not match; may be repeated [default: the word FAIL or FAILED]
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    reject: Vec<String>,
    /// The code of a runtime error that the program provokes on purpose; may be repeated
    #[arg(long, value_name = "CODE")]
    allow: Vec<String>,
    /// Standard output recorded from a run that is known to be right, such as one with CUDA
    #[arg(long, value_name = "FILE")]
    recorded: Option<PathBuf>,
    /// By how much a fraction may differ from the recording, relative to its size [default: 1e-5]
    #[arg(long, value_name = "NUMBER", requires = "recorded")]
    tolerance: Option<f64>,
    /// Leave matching lines out of the comparison with the recording; may be repeated
    #[arg(
        long,
        value_name = "REGEX",
        requires = "recorded",
        allow_hyphen_values = true
    )]
    ignore: Vec<String>,
    /// Compare the buffers of each launch between targets even if all pass; this runs each twice
    #[arg(long, conflicts_with = "build_only")]
    compare_targets: bool,
    /// What builds the folder [default: as its wavelift.toml says, or else sources]
    #[arg(long, value_enum, value_name = "SYSTEM")]
    build: Option<Build>,
    /// Use only this configuration of wavelift.toml; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "build")]
    configuration: Vec<String>,
    /// Do only part K of N of the runs; `wavelift merge` joins the reports
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    pub checks: SanitizeArgs,
    /// Build, and run nothing
    #[arg(long)]
    build_only: bool,
    /// Treat a library that is not in the cache yet, such as hipBLAS, as compile-only
    #[arg(long)]
    no_download: bool,
    /// Add a folder to the search for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<OsString>,
    /// Another argument for the compiler and linker, such as --flag=-std=c++20; may be repeated
    #[arg(long = "flag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<OsString>,
    /// Kill a run that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    timeout: NonZero<u32>,
    /// Run in a copy of this folder [default: the project's]
    #[arg(long, value_name = "DIR")]
    run_in: Option<PathBuf>,
    /// Keep programs and logs here [default: in the cache, for a day]
    #[arg(long, value_name = "DIR")]
    pub work_dir: Option<PathBuf>,
    /// How many cores to use [default: all]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// Print no progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    pub output: ReportArgs,
    /// The program's arguments
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Build {
    /// Compile the sources that are found there
    Sources,
    /// Its Makefile
    Make,
    /// Its CMakeLists.txt
    Cmake,
}

pub fn targets(name: &str) -> Result<Vec<Target>> {
    Ok(match name.trim() {
        "all" => Target::ALL.to_vec(),
        name => vec![name.parse()?],
    })
}

pub fn run(args: Args) -> Result<ExitCode> {
    let is_sycl =
        args.arch.is_empty() && args.node.is_none() && wavelift_verify::is_sycl(&args.paths);
    let verification = args.prepare(args.sycl || is_sycl)?;
    let report = verification.verify(&args.paths, &args.include_dirs)?;
    args.output
        .documents
        .write("verify", &args.paths[0], |page| {
            (page.results, page.shard) = (&report.results, report.shard);
        })?;
    args.output.format.print(&report)?;
    Ok(output::exit_status(report.has_failures()))
}

impl Args {
    pub fn prepare(&self, is_sycl: bool) -> Result<Verification<'_>> {
        ensure!(
            !is_sycl || (self.arch.is_empty() && self.node.is_none() && !self.compare_targets),
            "SYCL runs on the CPU device; leave out --arch, --node and --compare-targets, which are about AMD GPUs"
        );
        ensure!(
            !(is_sycl && self.checks.is_asked_for()),
            "SYCL runs on the CPU device; leave out --sanitize and --seed, which need an emulated GPU"
        );
        let project_folder = Project::folder_of(&self.paths)?;
        let folder = self.run_in.as_ref().unwrap_or(&project_folder).clone();
        folder
            .read_dir()
            .with_context(|| format!("cannot run in {}", folder.display()))?;
        let node = self.node.as_deref().map(machine::of_node).transpose()?;
        let targets = match &node {
            Some(node) => vec![machine::only_target(node)?],
            None => self.targets(),
        };
        self.output.check()?;
        let plan = self.plan()?;
        let mut criteria = Criteria::new(&self.expect, &self.reject, &self.allow)?;
        if let Some(file) = &self.recorded {
            criteria = criteria.matching(Recording::read(file, self.tolerance, &self.ignore)?);
        }
        let run = RunOptions {
            gpus: self.gpus,
            node,
            arguments: self.arguments.clone(),
            folder,
            timeout: Duration::from_secs(self.timeout.get().into()),
            criteria,
            sanitize: self.checks.settings()?,
            schedule_seed: self.checks.announce_seed(),
            download_libraries: !self.no_download,
            compare_targets: self.compare_targets,
        };
        Ok(Verification {
            args: self,
            targets,
            is_sycl,
            plan,
            compilations: Vec::new(),
            origins: None,
            project_folder,
            run: (!self.build_only).then_some(run),
            work_dir: self
                .work_dir
                .as_deref()
                .map_or_else(WorkDir::in_cache, WorkDir::at)?,
        })
    }

    /// Uses the project's CMake file or Makefile, unless the user said how to build.
    pub fn prefer_own_build(&mut self) {
        let [folder] = &self.paths[..] else { return };
        let names_flags = self.include_dirs.len() + self.defines.len() + self.flags.len() > 0;
        if self.build.is_none()
            && !names_flags
            && self.run_in.is_none()
            && !folder.join(PLAN_FILE).exists()
        {
            let builds = [
                (BuildSystem::Cmake, Build::Cmake),
                (BuildSystem::Make, Build::Make),
            ];
            let own = builds
                .iter()
                .find(|(system, _)| system.file_in(folder).is_some());
            self.build = own.map(|&(_, build)| build);
        }
    }

    fn build_system(&self) -> Option<BuildSystem> {
        match self.build? {
            Build::Sources => None,
            Build::Make => Some(BuildSystem::Make),
            Build::Cmake => Some(BuildSystem::Cmake),
        }
    }

    fn plan(&self) -> Result<Option<Plan>> {
        let file = self.paths[0].join(PLAN_FILE);
        let is_one_folder = self.paths.len() == 1 && self.paths[0].is_dir();
        let plan = match self.build_system() {
            Some(build) => Plan::for_build(build),
            None if self.build.is_none() && is_one_folder && file.exists() => {
                Plan::read(&file)?.select(&self.configuration)?
            }
            None => {
                ensure!(
                    self.configuration.is_empty(),
                    "--configuration needs a folder with a {PLAN_FILE}; name one"
                );
                return Ok(None);
            }
        };
        ensure!(
            is_one_folder,
            "--build takes one project; name its folder alone"
        );
        ensure!(
            self.include_dirs.is_empty()
                && self.defines.is_empty()
                && self.flags.is_empty()
                && self.run_in.is_none(),
            "-I, -D, --flag and --run-in do not reach a project's own build; use `options` and `folder` in {PLAN_FILE}, or --build sources"
        );
        Ok(Some(plan))
    }

    /// Records `--build` in a migrated project that has no plan, for its maintainer to extend.
    pub fn draft_plan(&self, folder: &Path) -> Result<()> {
        let file = folder.join(PLAN_FILE);
        if let Some(build) = self.build_system().filter(|_| !file.exists()) {
            fs::write(&file, Plan::draft(build))
                .with_context(|| format!("cannot write {}", file.display()))?;
            self.progress(&format!("drafted {}", file.display()));
        }
        Ok(())
    }

    fn progress(&self, message: &str) {
        if !self.quiet {
            output::progress(message);
        }
    }

    fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::new();
        for target in self.arch.concat() {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if targets.is_empty() {
            Target::DEFAULTS.to_vec()
        } else {
            targets
        }
    }
}
