//! Verification of SYCL on the CPU device. The verdict's rules are those of HIP; the evidence comes
//! from `witness.cpp`, which sits between the SYCL runtime and OpenCL.

mod build;

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, atomic::AtomicBool},
};

use regex::bytes::Regex;
use wavelift_toolchain::{SyclLibrary, SyclToolchain};

use crate::{
    AtPath, BuildOptions, Evidence, Platform, Project, Request, Result, RunOptions, Status,
    TargetResult, WorkDir,
    run::{self, Observation},
    verdict, workers,
};

const WITNESS: &str = include_str!("witness.cpp");

/// What a verification of SYCL works with. It needs no HIP compiler.
pub struct SyclContext<'a> {
    pub work_dir: &'a WorkDir,
    /// How many processor cores to build with.
    pub jobs: usize,
    /// Once set, everything started is killed and the result is [`crate::Error::Interrupted`].
    pub interrupted: &'a AtomicBool,
    /// Hears of each step as it starts.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// Whether the sources in `paths` include SYCL, and have nothing for HIP.
pub fn is_sycl(paths: &[PathBuf]) -> bool {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)#[ \t]*include[ \t]*[<"](hip/|(sycl|CL)/sycl\.hpp)"#)
            .expect("it is valid")
    });
    let Ok(project) = Project::from_sources(paths, &BuildOptions::default()) else {
        return false;
    };
    let mut has_sycl = false;
    for file in &project.files {
        let text = fs::read(file).unwrap_or_default();
        let mut includes = INCLUDE.captures_iter(&text).peekable();
        has_sycl |= includes.peek().is_some();
        let is_for_hip = file
            .extension()
            .is_some_and(|end| end == "cu" || end == "hip");
        if is_for_hip || includes.any(|include| &include[1] == b"hip/") {
            return false;
        }
    }
    has_sycl
}

/// Returns one result for each program. The request's targets are not used.
pub fn verify_sycl(request: &Request, context: &SyclContext) -> Result<Vec<TargetResult>> {
    let device = Device::for_files(&request.project.files, request.run.is_some())?;
    let programs = build::build(request, &device.toolchain, context)?
        .into_iter()
        .enumerate();
    let programs: Vec<_> = programs
        .filter(|(number, _)| request.shard.holds(*number))
        .collect();
    // One at a time, because each run takes all cores.
    workers::map(&programs, 1, |(_, program)| {
        let name = format!("{}-{}", program.name.replace('/', "-"), Platform::SyclCpu);
        let logs = context.work_dir.fresh(&name)?;
        let build_log = logs.join("build.log");
        fs::write(&build_log, &program.log).at(&build_log)?;
        let mut result = TargetResult::new(&program.name, Platform::SyclCpu, &logs);
        result.executable = program
            .executable
            .as_ref()
            .ok()
            .map(|path| path.display().to_string());
        match (&program.executable, &request.run) {
            (Err(messages), _) => verdict::build_failed(&mut result, messages, None),
            (Ok(_), None) => {}
            (Ok(executable), Some(options)) => {
                (context.progress)(&format!("running {} on {}", result.program, result.target));
                let mut command = run::staged(executable, options, &logs)?;
                device.toolchain.offer_to(&mut command);
                let seen = device.watch(&mut command, options, &logs, context.interrupted)?;
                verdict::judge(&mut result, seen, &options.criteria);
                if result.status == Status::Passed {
                    run::discard_folder(&logs);
                }
            }
        }
        Ok(result)
    })
}

pub(crate) struct Device {
    pub toolchain: SyclToolchain,
}

impl Device {
    /// With the libraries that `files` include.
    pub fn for_files(files: &[PathBuf], runs: bool) -> Result<Self> {
        let mut toolchain = SyclToolchain::get()?;
        for file in files.iter().filter(|file| crate::is_code(file)) {
            let text = fs::read(file).unwrap_or_default();
            for library in SyclLibrary::named_in(&String::from_utf8_lossy(&text)) {
                toolchain.add(library)?;
            }
        }
        if runs && toolchain.is_users_own() {
            toolchain.cpu_device()?;
        }
        Ok(Self { toolchain })
    }

    /// Runs a command, to which the toolchain has been offered, under the witness.
    pub fn watch(
        &self,
        command: &mut Command,
        options: &RunOptions,
        logs: &Path,
        interrupted: &AtomicBool,
    ) -> Result<Observation> {
        let witness = self.toolchain.cached_library("wavelift-witness", WITNESS)?;
        let events = logs.join("events.jsonl");
        fs::write(&events, "").at(&events)?;
        // By name and folder, because LD_PRELOAD is cut at spaces.
        for (name, first) in [
            ("LD_LIBRARY_PATH", witness.parent().map(Path::as_os_str)),
            ("LD_PRELOAD", witness.file_name()),
        ] {
            let set = command
                .get_envs()
                .find(|(own, _)| *own == name)
                .and_then(|(_, value)| value);
            let rest = set
                .map(OsString::from)
                .or_else(|| env::var_os(name))
                .filter(|rest| !rest.is_empty());
            let all: Vec<_> = first.map(OsString::from).into_iter().chain(rest).collect();
            command.env(name, all.join(OsStr::new(":")));
        }
        command
            .env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu")
            .env("WAVELIFT_SYCL_DEVICES", options.gpus.to_string())
            .env("WAVELIFT_SYCL_EVENTS", &events);
        let mut seen = run::supervised(command, options, logs, interrupted)?;
        seen.evidence =
            Evidence::from_events(&String::from_utf8_lossy(&fs::read(&events).at(&events)?));
        // The witness speaks only when the first kernel is submitted.
        seen.evidence.attached = true;
        Ok(seen)
    }
}
