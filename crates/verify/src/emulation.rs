//! The host's side of `wavelift-protocol`: start a program on emulated GPUs, and read what happened.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use wavelift_diagnostic::Finding;
use wavelift_protocol::{Event, SETTINGS_VARIABLE, Settings, Snapshot, WarpOperation};

use crate::{AtPath, Error, Result, activity::Activity, codes};

/// One run's settings and events files.
#[derive(Debug)]
pub struct Emulation {
    events: PathBuf,
}

impl Emulation {
    /// Makes `command` use the runtime in `runtime_dir`. The two files are kept in `folder`.
    pub fn attach(
        command: &mut Command,
        mut settings: Settings,
        runtime_dir: &Path,
        folder: &Path,
    ) -> Result<Self> {
        let (settings_file, events) = (folder.join("settings.json"), folder.join("events.jsonl"));
        fs::write(&events, "").at(&events)?;
        settings.events = Some(events.clone());
        let json = serde_json::to_vec(&settings)
            .map_err(Into::into)
            .at(&settings_file)?;
        fs::write(&settings_file, json).at(&settings_file)?;

        if runtime_dir.to_string_lossy().contains([':', ';']) {
            return Err(Error::UnsearchableFolder(runtime_dir.to_owned()));
        }
        let mut search = OsString::from(runtime_dir);
        if let Some(inherited) = env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty()) {
            search.push(":");
            search.push(inherited);
        }
        command
            .env("LD_LIBRARY_PATH", search)
            .env(SETTINGS_VARIABLE, settings_file);
        Ok(Self { events })
    }

    /// What the program's processes have recorded so far.
    pub fn evidence(&self) -> Result<Evidence> {
        let events = fs::read(&self.events).at(&self.events)?;
        Ok(Evidence::from_events(&String::from_utf8_lossy(&events)))
    }
}

/// What the runtime saw, over all of a program's processes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evidence {
    /// Whether any process loaded the emulated runtime.
    pub attached: bool,
    pub findings: Vec<Finding>,
    /// Counted only in processes that exited normally.
    pub wave_instructions: u64,
    pub(crate) built: BTreeSet<String>,
    pub(crate) ran: BTreeSet<String>,
    /// Known only for processes that exited normally.
    pub(crate) launches: Option<u64>,
    pub(crate) activity: Activity,
    /// Whether each has run with lanes 32 to 63 active.
    pub(crate) warp_operations: BTreeMap<WarpOperation, bool>,
    pub(crate) snapshots: Vec<Snapshot>,
}

impl Evidence {
    /// How many different kernels ran to their end.
    pub fn kernels_run(&self) -> usize {
        self.ran.len()
    }

    pub(crate) fn from_events(lines: &str) -> Self {
        let mut evidence = Self::default();
        for line in lines.lines() {
            match serde_json::from_str(line) {
                Ok(event) => evidence.add(event),
                Err(cause) => evidence.add(Event::Finding(codes::EVIDENCE_DAMAGED.finding(
                    format!("the runtime's record of the run is damaged: {cause}"),
                    "check the free disk space, and run again",
                ))),
            }
        }
        evidence
    }

    fn add(&mut self, event: Event) {
        match event {
            Event::Attached { .. } => self.attached = true,
            Event::KernelsBuilt { names } => {
                self.built
                    .extend(names.into_iter().filter(|name| !is_of_a_library(name)));
            }
            Event::KernelRan { name } => {
                self.ran.insert(name);
            }
            Event::KernelRunning {
                name,
                seconds,
                unix_seconds,
                progress,
            } => self.activity.running(name, seconds, unix_seconds, progress),
            Event::KernelStarted {
                name,
                number,
                unix_seconds,
            } => self.activity.started(name, number, unix_seconds),
            Event::WarpOperations {
                operations,
                ran_in_upper_lanes,
            } => {
                for operation in operations {
                    *self.warp_operations.entry(operation).or_default() |= ran_in_upper_lanes;
                }
            }
            Event::Snapshot(snapshot) => self.snapshots.push(snapshot),
            Event::Finding(finding) if self.findings.contains(&finding) => {}
            Event::Finding(finding) => self.findings.push(finding),
            Event::Totals {
                launches,
                wave_instructions,
            } => {
                *self.launches.get_or_insert(0) += launches;
                self.wave_instructions += wave_instructions;
            }
        }
    }
}

/// Header libraries build each kernel in hundreds of variants, and nobody expects all to run.
fn is_of_a_library(kernel: &str) -> bool {
    let name = kernel.strip_prefix("void ").unwrap_or(kernel);
    ["rocprim::", "hipcub::", "thrust::"]
        .iter()
        .any(|namespace| name.starts_with(namespace))
}
