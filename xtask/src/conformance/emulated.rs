//! Runs a packaged program on an emulated GPU.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use wavelift_arch::{Machine, Product, Target};
use wavelift_protocol::Settings;
use wavelift_toolchain::output_of;
use wavelift_verify::{Emulation, Evidence};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const SHOWN_LINES: usize = 15;

/// Builds `wavelift`, and runs it in the repository.
pub fn wavelift() -> Command {
    let mut cargo = crate::cargo();
    cargo.args(["run", "--quiet", "--package", "wavelift", "--"]);
    cargo
}

/// The folder of the runtime that `wavelift` carries.
pub fn runtime() -> Result<PathBuf> {
    let search = output_of(wavelift().args(["run", "--", "printenv", "LD_LIBRARY_PATH"]))?;
    let first = env::split_paths(search.trim()).next();
    first.context("`wavelift run` set no library path")
}

/// Gives the output of a program that ran a kernel, caused no error and exited with 0 in time.
pub fn run(command: &mut Command, target: Target, runtime: &Path) -> Result<String> {
    Ok(run_as(command, target, runtime, Manner::default())?.0)
}

/// How the emulator runs a program.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub threads: Option<usize>,
    pub sanitize: bool,
}

impl Manner {
    pub fn on_threads(threads: usize) -> Self {
        Self {
            threads: Some(threads),
            sanitize: false,
        }
    }
}

/// Like [`run`], and also gives what the runtime saw.
pub fn run_as(
    command: &mut Command,
    target: Target,
    runtime: &Path,
    manner: Manner,
) -> Result<(String, Evidence)> {
    let folder = tempfile::tempdir()?;
    let emulation = attach(command, target, runtime, manner, folder.path())?;
    let log = folder.path().join("output");
    let file = File::create(&log)?;
    let command = command.current_dir(&folder).stdout(file.try_clone()?);
    let mut child = command.stderr(file).spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > TIME_LIMIT {
            child.kill()?;
            child.wait()?;
            bail!("it timed out after {} s", TIME_LIMIT.as_secs());
        }
        thread::sleep(Duration::from_millis(20));
    };
    let output = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    let lines: Vec<_> = output.lines().collect();
    // GoogleTest goes on after a failure, so the cause may be far from the end.
    let failure = lines.iter().position(|line| line.ends_with(": Failure"));
    let first = failure.unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
    let excerpt = lines[first..lines.len().min(first + SHOWN_LINES)].join("\n");
    let evidence = emulation.evidence()?;
    let erred = evidence.findings.iter().any(|finding| finding.is_error());
    ensure!(status.success(), "it ended with {status}:\n{excerpt}");
    ensure!(!erred, "the emulator found an error:\n{excerpt}");
    ensure!(evidence.kernels_run() > 0, "it ran no kernel:\n{excerpt}");
    Ok((output, evidence))
}

/// Makes `command` run on one GPU, with its events kept in `folder`.
pub fn attach(
    command: &mut Command,
    target: Target,
    runtime: &Path,
    manner: Manner,
    folder: &Path,
) -> Result<Emulation> {
    let settings = Settings {
        version: wavelift_protocol::VERSION,
        machine: Machine::uniform(Product::of(target), 1),
        threads: manner.threads,
        late_start: false,
        diagnosis: Default::default(),
        kernel_timeout_seconds: None,
        events: None,
        profile: None,
        sanitize: manner.sanitize.then(Default::default),
        schedule_seed: None,
    };
    Ok(Emulation::attach(command, settings, runtime, folder)?)
}
