//! Runs kernels on the emulator, through their own launcher, against a host reference.

mod job;
mod number;
mod reference;
mod shapes;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::Serialize;
use tempfile::TempDir;
use wavelift_analyze::{KernelProfile, Profile};
use wavelift_arch::{Machine, Product, Target};
use wavelift_protocol::Settings;
use wavelift_toolchain::{Toolchain, output_of};
use wavelift_verify::Emulation;

use crate::{Error, Problem, Program, Resources, Result, program::bare_clang};
use job::Job;

/// Far beyond any problem that is run, so it only ends a kernel that hangs.
const KERNEL_TIMEOUT_SECONDS: f64 = 300.0;

/// A compiler, and the emulated runtime.
#[derive(Clone, Debug)]
pub struct Checker {
    toolchain: Toolchain,
    runtime_dir: PathBuf,
}

/// What came of checking one kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// What the kernel takes.
    pub resources: Resources,
    /// One for each problem.
    pub cases: Vec<Case>,
}

/// One problem, run and compared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// The sizes.
    pub problem: Problem,
    /// How many elements were compared.
    pub elements: usize,
    /// The largest absolute error, the result's own rounding included.
    pub worst_error: f64,
    /// The cycles that LDS bank conflicts added, by the profiler's model, if the kernel ran.
    pub lds_conflict_cycles: Option<u64>,
    /// What was wrong.
    pub failure: Option<String>,
}

impl Checked {
    /// Whether every element of every case is right.
    pub fn passed(&self) -> bool {
        !self.cases.is_empty() && self.cases.iter().all(|case| case.failure.is_none())
    }
}

/// One line.
impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            problem,
            elements,
            worst_error,
            failure,
            ..
        } = self;
        if let Some(failure) = failure {
            return write!(f, "{problem}: {failure}");
        }
        write!(
            f,
            "{problem}: {elements} elements right, largest error {worst_error:.1e}"
        )?;
        match self.lds_conflict_cycles {
            Some(0) => f.write_str(", no bank conflicts"),
            Some(cycles) => write!(f, ", {cycles} cycles of bank conflicts"),
            None => Ok(()),
        }
    }
}

impl Checker {
    /// `runtime_dir` holds the emulated `libamdhip64`.
    pub fn new(toolchain: Toolchain, runtime_dir: &Path) -> Self {
        Self {
            toolchain,
            runtime_dir: runtime_dir.to_owned(),
        }
    }

    /// Checks each of the program's kernels for `target` on two small problems, one that allows
    /// vectors and one that does not, and on `problem`, shrunk if it is large.
    pub fn check(
        &self,
        program: &Program,
        target: Target,
        problem: Option<&Problem>,
    ) -> Result<Vec<Checked>> {
        let harness = Harness::new(self, program, target)?;
        let kernels = program.indices(target).zip(&harness.resources);
        kernels
            .map(|(index, resources)| harness.check(index, resources, problem))
            .collect()
    }
}

/// A program, linked with the driver.
pub(crate) struct Harness<'a> {
    checker: &'a Checker,
    program: &'a Program,
    folder: TempDir,
    pub resources: Vec<Resources>,
}

impl<'a> Harness<'a> {
    pub fn new(checker: &'a Checker, program: &'a Program, target: Target) -> Result<Self> {
        let compiled = program.compile(&checker.toolchain, target)?;
        let folder = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let driver = [program.source(), include_str!("driver.h")].join("\n");
        for (name, bytes) in [
            ("kernel.hsaco", &compiled.code_object[..]),
            ("driver.hip", driver.as_bytes()),
        ] {
            fs::write(folder.path().join(name), bytes).map_err(Error::at(folder.path()))?;
        }
        // The host's half takes in the very code object that `build` would write.
        let mut clang = bare_clang(&checker.toolchain, target, folder.path());
        clang.args([
            "--cuda-host-only",
            "-Xclang",
            "-fcuda-include-gpubinary",
            "-Xclang",
            "kernel.hsaco",
        ]);
        clang.arg(format!("-DWAVELIFT_NAMESPACE={}", program.namespace()));
        output_of(clang.args(["-c", "driver.hip", "-o", "driver.o"]))?;
        let mut link = checker.toolchain.clang();
        link.args(["driver.o", "-o", "driver"])
            .arg(checker.runtime_dir.join("libamdhip64.so"));
        output_of(link.current_dir(folder.path()))?;
        Ok(Self {
            checker,
            program,
            folder,
            resources: compiled.resources,
        })
    }

    pub fn check(
        &self,
        index: usize,
        resources: &Resources,
        problem: Option<&Problem>,
    ) -> Result<Checked> {
        let kernel = &self.program.kernels()[index];
        let mut cases = vec![
            self.run(index, shapes::aligned(kernel), false)?.0,
            self.run(index, shapes::ragged(kernel), true)?.0,
        ];
        if let Some(problem) = problem {
            let small = shapes::shrunk(problem).ok_or_else(|| {
                Error::input(
                    "the problem's filter is too large to check on the emulator",
                    "check without the problem",
                )
            })?;
            cases.push(self.run(index, small, false)?.0);
        }
        Ok(Checked {
            resources: resources.clone(),
            cases,
        })
    }

    pub fn run(
        &self,
        index: usize,
        problem: Problem,
        has_gaps: bool,
    ) -> Result<(Case, Option<KernelProfile>)> {
        let kernel = &self.program.kernels()[index];
        let job = Job::new(kernel, index, &problem, has_gaps);
        let folder = tempfile::tempdir_in(&self.folder).map_err(Error::at(self.folder.path()))?;
        let [job_file, result_file, profile_dir] =
            ["job", "result", "profile"].map(|name| folder.path().join(name));
        fs::create_dir(&profile_dir).map_err(Error::at(&profile_dir))?;
        fs::write(&job_file, &job.file).map_err(Error::at(&job_file))?;

        let driver = self.folder.path().join("driver");
        let mut command = Command::new(&driver);
        // Variables such as HIP_VISIBLE_DEVICES are meant for the user's own GPUs.
        command.env_clear().args([&job_file, &result_file]);
        let settings = Settings {
            version: wavelift_protocol::VERSION,
            machine: Machine::uniform(Product::of(kernel.target()), 1),
            threads: Some(1),
            late_start: false,
            diagnosis: Default::default(),
            kernel_timeout_seconds: Some(KERNEL_TIMEOUT_SECONDS),
            events: None,
            profile: Some(profile_dir.clone()),
            sanitize: None,
            schedule_seed: None,
        };
        let emulation = Emulation::attach(
            &mut command,
            settings,
            &self.checker.runtime_dir,
            folder.path(),
        )?;
        let output = command.output().map_err(Error::at(&driver))?;
        let evidence = emulation.evidence()?;

        let failure = if let Some(finding) =
            evidence.findings.iter().find(|finding| finding.is_error())
        {
            format!("{}: {}", finding.code, finding.cause)
        } else if !output.status.success() {
            format!(
                "the launcher ended with {}: {}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim_end()
            )
        } else if evidence.kernels_run() == 0 {
            "no kernel ran".to_owned()
        } else {
            let comparison = job.compare(fs::read(&result_file).map_err(Error::at(&result_file))?);
            let profile = Profile::read(&profile_dir)?.kernels.pop();
            let case = Case {
                problem,
                elements: comparison.elements,
                worst_error: comparison.worst,
                lds_conflict_cycles: profile
                    .as_ref()
                    .map(|profile| profile.counters.lds_conflict_cycles),
                failure: comparison.failure,
            };
            return Ok((case, profile));
        };
        let case = Case {
            problem,
            elements: 0,
            worst_error: 0.0,
            lds_conflict_cycles: None,
            failure: Some(failure),
        };
        Ok((case, None))
    }
}
