//! What a verification asks the runtime to watch, so that a verdict can say more.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The default watches nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    /// Say how far a long launch has come.
    pub progress: bool,
    /// Say which warp operations have run in the upper half of a 64-lane wave.
    pub upper_lanes: bool,
    /// Record each launch, and keep the contents of its buffers in this folder.
    pub snapshots: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

/// How far a launch has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub finished_workgroups: u64,
    pub workgroups: u64,
    /// Since the last report, a wave went round a loop that changed none of its registers.
    pub is_waiting: bool,
    pub waiting_at: Option<Line>,
}

/// A shuffle, a vote or the like, by the user's line that asks for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WarpOperation {
    pub place: Line,
    /// The function that the line calls, or else the instruction.
    pub name: String,
}

/// One finished launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub kernel: String,
    pub place: Option<Line>,
    pub workgroups: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub buffers: Vec<Buffer>,
}

/// An allocation that a launch was passed, or reached through another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    /// Counts the process's allocations.
    pub allocation: u64,
    /// The first argument that points into it, counted from 1.
    pub argument: Option<usize>,
    pub bytes: u64,
    pub was_changed: bool,
    /// The file with its contents after the launch, where pointers have become offsets. Equal
    /// contents have equal names. Unset if it was past the limits on what is kept.
    pub contents: Option<String>,
}
