//! Running one program on one target.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::Read,
    path::Path,
    process::Command,
    sync::atomic::AtomicBool,
    time::{Duration, Instant, SystemTime},
};

use wavelift_arch::{Machine, Product, Target};
use wavelift_protocol::{Diagnosis, Settings};
use wavelift_toolchain::{RealLibraries, UnavailableCall};

use crate::{
    AtPath, Context, Emulation, Evidence, Result, RunOptions,
    process::{self, Ending, MAX_OUTPUT_BYTES},
    stage,
};

/// Where, among a run's logs, the runtime keeps the contents of buffers.
pub(crate) const SNAPSHOT_FOLDER: &str = "snapshots";
const STAGE_FOLDER: &str = "folder";

pub(crate) struct Run<'a> {
    pub target: Target,
    pub threads: usize,
    pub logs: &'a Path,
    pub libraries: &'a RealLibraries,
    pub takes_snapshots: bool,
}

/// All that a verdict may rest on.
pub(crate) struct Observation {
    pub ending: Ending,
    /// A test runner said so.
    pub was_skipped: bool,
    pub was_sanitized: bool,
    pub duration: Duration,
    pub ended_at: SystemTime,
    pub stdout: String,
    pub stderr: String,
    pub evidence: Evidence,
    /// It ended the program.
    pub unavailable_call: Option<UnavailableCall>,
}

impl<'a> Run<'a> {
    /// A second run, to compare with another target's.
    pub fn again(
        target: Target,
        logs: &'a Path,
        libraries: &'a RealLibraries,
        context: &Context,
    ) -> Self {
        Self {
            target,
            threads: context.jobs,
            logs,
            libraries,
            takes_snapshots: true,
        }
    }

    pub fn observe(
        &self,
        executable: &Path,
        options: &RunOptions,
        context: &Context,
    ) -> Result<Observation> {
        self.watch(
            &mut staged(executable, options, self.logs)?,
            options,
            context,
        )
    }

    /// Runs a command that is ready but for the emulated GPUs.
    pub fn watch(
        &self,
        command: &mut Command,
        options: &RunOptions,
        context: &Context,
    ) -> Result<Observation> {
        let settings = Settings {
            version: wavelift_protocol::VERSION,
            machine: options
                .node
                .clone()
                .unwrap_or_else(|| Machine::uniform(Product::of(self.target), options.gpus)),
            threads: Some(self.threads),
            late_start: true,
            diagnosis: Diagnosis {
                progress: true,
                upper_lanes: true,
                snapshots: self
                    .takes_snapshots
                    .then(|| self.logs.join(SNAPSHOT_FOLDER)),
            },
            kernel_timeout_seconds: None,
            events: None,
            profile: None,
            sanitize: options.sanitize.clone().filter(|_| !self.takes_snapshots),
            schedule_seed: options.schedule_seed,
        };
        let emulation = Emulation::attach(command, settings, context.runtime_dir, self.logs)?;
        self.libraries.offer_to(command, self.logs)?;

        let mut seen = supervised(command, options, self.logs, context.interrupted)?;
        seen.was_sanitized = options.sanitize.is_some();
        seen.evidence = emulation.evidence()?;
        seen.unavailable_call = RealLibraries::unavailable_call(self.logs);
        Ok(seen)
    }
}

/// The command that runs `executable` in a private copy of its folder, among its `logs`.
pub(crate) fn staged(executable: &Path, options: &RunOptions, logs: &Path) -> Result<Command> {
    let folder = stage::mirror(&options.folder, &logs.join(STAGE_FOLDER))?;
    let mut command = Command::new(executable);
    command.current_dir(&folder).env("PWD", &folder);
    command.args(
        options
            .arguments
            .iter()
            .map(|argument| reachable(argument, &folder)),
    );
    Ok(command)
}

/// Frees the space of the copy that the program ran in.
pub(crate) fn discard_folder(logs: &Path) {
    let _ = fs::remove_dir_all(logs.join(STAGE_FOLDER));
}

/// Runs a command that is ready. What the device did is left for the caller to add.
pub(crate) fn supervised(
    command: &mut Command,
    options: &RunOptions,
    logs: &Path,
    interrupted: &AtomicBool,
) -> Result<Observation> {
    let [stdout, stderr] = ["stdout.log", "stderr.log"].map(|name| logs.join(name));
    let files = [
        &File::create(&stdout).at(&stdout)?,
        &File::create(&stderr).at(&stderr)?,
    ];
    let start = Instant::now();
    let ending = process::supervise(command, files, options.timeout, interrupted)?;
    Ok(Observation {
        ending,
        was_skipped: false,
        was_sanitized: false,
        duration: start.elapsed(),
        ended_at: SystemTime::now(),
        stdout: read_output(&stdout)?,
        stderr: read_output(&stderr)?,
        evidence: Evidence::default(),
        unavailable_call: None,
    })
}

/// A path that the user typed from their own folder would be lost in the program's.
pub(crate) fn reachable(argument: &OsString, folder: &Path) -> OsString {
    let path = Path::new(argument);
    let looks_like_a_path = argument.to_string_lossy().contains(['/', '.']);
    match std::path::absolute(path) {
        Ok(absolute) if looks_like_a_path && path.exists() && !folder.join(path).exists() => {
            absolute.into()
        }
        _ => argument.clone(),
    }
}

pub(crate) fn read_output(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes))
        .at(path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
