//! The two files between `wavelift run` and the runtime inside the program: settings go in, and
//! events come out.

pub mod codes;
mod diagnosis;
pub mod sanitizer;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wavelift_arch::Machine;
use wavelift_diagnostic::Finding;

pub use codes::CODES;
pub use diagnosis::{Buffer, Diagnosis, Line, Progress, Snapshot, WarpOperation};

/// The format version of both files.
pub const VERSION: u32 = 1;

/// Holds the path of the settings file. Without it the runtime emulates one default GPU.
pub const SETTINGS_VARIABLE: &str = "WAVELIFT_SETTINGS";

/// The settings file: one JSON object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub version: u32,
    pub machine: Machine,
    /// Emulator threads for each launch; all of the host's by default.
    pub threads: Option<usize>,
    /// Start queued work as late as possible, so that a missing synchronise shows.
    pub late_start: bool,
    #[serde(default)]
    pub diagnosis: Diagnosis,
    /// Stop a kernel that has run for this long, and report it as hung.
    pub kernel_timeout_seconds: Option<f64>,
    /// Where every process of the program appends its events.
    pub events: Option<PathBuf>,
    /// A folder in which every process leaves what its kernels did, for a profile.
    #[serde(default)]
    pub profile: Option<PathBuf>,
    /// Check every access and every call.
    #[serde(default)]
    pub sanitize: Option<sanitizer::Sanitize>,
    /// Interleave waves and workgroups at random, in the same way for the same seed.
    #[serde(default)]
    pub schedule_seed: Option<u64>,
}

/// One line of the events file. Each is written when it happens, so it survives a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// A process loaded the runtime.
    Attached {
        version: u32,
        pid: u32,
    },
    /// Kernels that the program holds, by demangled name.
    KernelsBuilt {
        names: Vec<String>,
    },
    /// A kernel ran to its end for the first time in this process.
    KernelRan {
        name: String,
    },
    /// Written about once a second while one launch keeps running, so a time-out can name it.
    KernelRunning {
        name: String,
        seconds: f64,
        unix_seconds: f64,
        #[serde(default)]
        progress: Option<Progress>,
    },
    /// With [`Diagnosis::progress`], written for the first launch in each second.
    KernelStarted {
        name: String,
        /// Counts the process's launches from 1.
        number: u64,
        unix_seconds: f64,
    },
    /// Those of a kernel at its first launch, then those that have run with lanes 32 to 63 active.
    WarpOperations {
        operations: Vec<WarpOperation>,
        ran_in_upper_lanes: bool,
    },
    Snapshot(Snapshot),
    /// A device fault, a refused launch or an unsupported call. Also printed on standard error.
    Finding(Finding),
    /// Written when a process exits normally.
    Totals {
        launches: u64,
        wave_instructions: u64,
    },
}
