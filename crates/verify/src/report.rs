//! The verdict on one program and one target.

use std::{collections::BTreeMap, fmt, path::Path};

use serde::{Deserialize, Serialize};
use wavelift_arch::Target;
use wavelift_diagnostic::Finding;

use crate::{CaseResult, LibraryUse};

/// The verdict in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    /// The program exited with status 77, its runner skipped it, or it tests only host code.
    Skipped,
    /// Built, and not run, or only up to its first call of a compile-only library.
    Built,
    Failed,
    BuildFailed,
    TimedOut,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::BuildFailed | Self::TimedOut)
    }

    /// Such as `3 passed, 1 failed`.
    pub fn totals(statuses: impl IntoIterator<Item = Self>) -> String {
        let mut totals = BTreeMap::<Self, usize>::new();
        for status in statuses {
            *totals.entry(status).or_default() += 1;
        }
        let totals: Vec<_> = totals
            .iter()
            .map(|(status, n)| format!("{n} {status}"))
            .collect();
        if totals.is_empty() {
            "nothing to run".to_owned()
        } else {
            totals.join(", ")
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::Built => "built",
            Self::Failed => "failed",
            Self::BuildFailed => "build-failed",
            Self::TimedOut => "timed-out",
        })
    }
}

/// What a program was built for and run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    /// SYCL's CPU device.
    SyclCpu,
    /// An emulated AMD GPU.
    #[serde(untagged)]
    Gpu(Target),
}

impl From<Target> for Platform {
    fn from(target: Target) -> Self {
        Self::Gpu(target)
    }
}

impl PartialEq<Target> for Platform {
    fn eq(&self, target: &Target) -> bool {
        *self == Self::Gpu(*target)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SyclCpu => f.pad("sycl-cpu"),
            Self::Gpu(target) => target.fmt(f),
        }
    }
}

/// The verdict on one program or test for one target, with its evidence.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct TargetResult {
    pub program: String,
    pub target: Platform,
    pub status: Status,
    /// Unset if the program did not run, or was killed.
    pub exit_code: Option<i32>,
    /// Very long output loses its middle here; the logs have all of it.
    pub stdout: String,
    /// After a failed build, the compiler's messages.
    pub stderr: String,
    /// Each condition for a pass that held, in words.
    pub evidence: Vec<String>,
    /// Each condition that did not, and whatever the runtime reported.
    pub findings: Vec<Finding>,
    pub kernels_run: Vec<String>,
    /// Kernels that were built, and about which the verdict says nothing.
    pub kernels_not_run: Vec<String>,
    /// Those of a GoogleTest program.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<CaseResult>,
    /// The libraries that the project names or the program links.
    #[serde(default)]
    pub libraries: Vec<LibraryUse>,
    /// What else the verdict says nothing about, in words.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// How long the emulation took, which says nothing about hardware.
    pub seconds: Option<f64>,
    pub executable: Option<String>,
    /// The folder with `build.log`, `stdout.log` and `stderr.log`.
    pub logs: String,
}

impl TargetResult {
    pub(crate) fn new(program: &str, target: impl Into<Platform>, logs: &Path) -> Self {
        Self {
            program: program.to_owned(),
            target: target.into(),
            status: Status::Built,
            exit_code: None,
            stdout: String::new(),
            stderr: String::new(),
            evidence: Vec::new(),
            findings: Vec::new(),
            kernels_run: Vec::new(),
            kernels_not_run: Vec::new(),
            cases: Vec::new(),
            libraries: Vec::new(),
            left_out: Vec::new(),
            seconds: None,
            executable: None,
            logs: logs.display().to_string(),
        }
    }
}
