use std::{
    ffi::OsString,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{Command, ExitCode, ExitStatus},
};

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use wavelift_protocol::Settings;
use wavelift_verify::Emulation;

use crate::{
    analysis::ProfileArgs,
    documents::DocumentArgs,
    machine::MachineArgs,
    output::{count, progress},
    runtime,
    sanitize::SanitizeArgs,
};

/// Run any HIP program on emulated GPUs
///
/// The exit status is the program's, or 1 if that is 0 and a device error was found.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    machine: MachineArgs,
    /// Emulator threads; 1 makes a run reproducible [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    checks: SanitizeArgs,
    /// Also write the exit status and the findings to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Stop a kernel that runs for longer, and report it as hung; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    kernel_timeout: u32,
    /// Start queued work as late as possible, as `verify` does, so that a missing synchronise shows
    #[arg(long)]
    late_start: bool,
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    documents: DocumentArgs,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.documents.check()?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    let settings = Settings {
        version: wavelift_protocol::VERSION,
        machine: args.machine.machine()?,
        threads: args.threads.map(usize::from),
        late_start: args.late_start || args.checks.sanitize,
        sanitize: args.checks.settings()?,
        schedule_seed: args.checks.announce_seed(),
        diagnosis: Default::default(),
        kernel_timeout_seconds: (args.kernel_timeout > 0).then_some(args.kernel_timeout.into()),
        events: None,
        profile: args.profile.folder(folder.path())?,
    };
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    let emulation = Emulation::attach(&mut command, settings, &runtime::folder()?, folder.path())?;
    runtime::libraries_for(&args.command[0])?.offer_to(&mut command, folder.path())?;
    args.json
        .as_deref()
        .map(crate::documents::check)
        .transpose()?;
    let status = run_in_foreground(&mut command)?;

    let evidence = emulation.evidence()?;
    let profile = args
        .profile
        .report(folder.path(), status.code().is_none())?;
    args.documents
        .write("run", args.command[0].as_ref(), |report| {
            report.profile = profile.as_ref();
            report.findings = &evidence.findings;
            report.failure =
                (!status.success()).then(|| format!("the program ended with {status}"));
        })?;
    let advice = profile.iter().flat_map(|profile| &profile.findings);
    let errors = (evidence.findings.iter())
        .chain(advice.map(|advice| &advice.finding))
        .filter(|finding| finding.is_error())
        .count();
    if let Some(path) = &args.json {
        let report = serde_json::json!({
            "version": crate::output::JSON_VERSION,
            "exit_code": status.code(),
            "findings": evidence.findings,
        });
        crate::documents::write(path, format!("{report:#}\n"))?;
    }
    if !evidence.attached && status.success() {
        progress("the program never used the emulated HIP runtime");
    }
    Ok(match status.code() {
        Some(0) if errors > 0 => {
            progress(format_args!(
                "the program exited with 0 after {}",
                count(errors, "error")
            ));
            ExitCode::FAILURE
        }
        Some(code) => ExitCode::from(code as u8),
        None => {
            progress(format_args!("the program was killed by {status}"));
            ExitCode::from(128 + status.signal().unwrap_or_default() as u8)
        }
    })
}

/// The terminal sends its signals to the program itself. Those sent to us alone are passed on.
fn run_in_foreground(command: &mut Command) -> Result<ExitStatus> {
    let mut signals = Signals::new([SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP])?;
    let mut child = command.spawn().map_err(|cause| {
        let program = command.get_program().display();
        anyhow!("cannot start {program}: {cause}; a program in this folder is written ./NAME")
    })?;
    for signal in signals.forever() {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(signal @ (Signal::TERM | Signal::HUP)) = Signal::from_named_raw(signal) {
            kill_process(Pid::from_child(&child), signal)?;
        }
    }
    Ok(child.wait()?)
}
