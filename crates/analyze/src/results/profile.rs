//! What a program's kernels did on the emulator.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wavelift_arch::{Arithmetic, Target};

use super::{Advice, Mix, Occupancy, Resources};

/// The report of `run --profile`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The kernels that ran, most instructions first.
    pub kernels: Vec<KernelProfile>,
    /// Ranked.
    pub findings: Vec<Advice>,
}

/// One kernel on one product, summed over its launches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelProfile {
    /// Demangled.
    pub name: String,
    /// Mangled.
    pub symbol: String,
    pub target: Target,
    /// Such as `mi300x`.
    pub product: String,
    pub launches: u64,
    /// The shape of launch that ran the most instructions.
    pub launch: LaunchShape,
    #[serde(flatten)]
    pub resources: Resources,
    /// With the workgroup size and the dynamic LDS of `launch`.
    #[serde(flatten)]
    pub occupancy: Occupancy,
    pub mix: Mix,
    /// Below 1 if a long kernel's accesses were watched only in part. Its counts of memory are then
    /// scaled up from this share; those of instructions, lanes and FLOPs are always exact.
    pub watched_share: f64,
    pub counters: Counters,
    pub roofline: Roofline,
    /// In source order. Without line tables, there is one for each run of straight-line code.
    pub lines: Vec<LineProfile>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchShape {
    pub workgroups: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub dynamic_lds_bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineProfile {
    /// The user's line, not that of an inlined header.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Of the line's first instruction, in bytes from the kernel's.
    pub offset: i64,
    #[serde(flatten)]
    pub counters: Counters,
}

/// Counts for a kernel or a line. Only the L2 figures rest on a model of scheduling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// One for each wave that ran an instruction.
    pub instructions: u64,
    /// Summed over vector and memory instructions.
    pub active_lanes: u64,
    /// What `active_lanes` would be if every lane were active.
    pub lane_slots: u64,
    /// A fused multiply-add counts as two. Integer matrix operations count too.
    pub flops: u64,
    pub lds_bytes: u64,
    pub lds_cycles: u64,
    /// The part of `lds_cycles` that bank conflicts add.
    pub lds_conflict_cycles: u64,
    /// Bytes that lanes asked for; those that lanes of one access share count once.
    pub global_read_bytes: u64,
    pub global_written_bytes: u64,
    /// 128 for each cache line that each global access touched.
    pub global_line_bytes: u64,
    pub scratch_traffic_bytes: u64,
    pub l2_misses: u64,
    /// Lines that the L2 fetched or must write back, in bytes.
    pub memory_bytes: u64,
}

impl Counters {
    /// From 0 to 1; `None` without vector instructions.
    pub fn lane_use(&self) -> Option<f64> {
        (self.lane_slots > 0).then(|| self.active_lanes as f64 / self.lane_slots as f64)
    }

    /// Useful bytes over the bytes of the lines touched; `None` without global accesses.
    pub fn coalescing(&self) -> Option<f64> {
        let useful = self.global_read_bytes + self.global_written_bytes;
        (self.global_line_bytes > 0).then(|| useful as f64 / self.global_line_bytes as f64)
    }
}

/// Where a kernel stands under a product's peaks. It bounds speed, and does not predict it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roofline {
    pub flops_by_kind: BTreeMap<Arithmetic, u64>,
    /// FLOPs over `memory_bytes`; `None` if the kernel touched no global memory.
    pub flops_per_byte: Option<f64>,
    /// The product's peak for this kernel's blend of arithmetic, or for f32 if it has none.
    pub peak_flops_per_second: f64,
    pub peak_bytes_per_second: f64,
    /// The intensity at which the two roofs meet.
    pub ridge_flops_per_byte: f64,
    /// The roof above this kernel.
    pub attainable_flops_per_second: f64,
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bound {
    Memory,
    Compute,
}
