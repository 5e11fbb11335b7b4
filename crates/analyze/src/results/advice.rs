//! Findings with their rank and their pictures.

use serde::{Deserialize, Serialize};
use wavelift_arch::Target;
use wavelift_diagnostic::Finding;

/// A finding about one kernel on one target. Reports list the most valuable first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    /// Its cause names the kernel and the target, and without line tables the offset.
    #[serde(flatten)]
    pub finding: Finding,
    /// Demangled; empty if the finding is about a whole source file.
    pub kernel: String,
    pub target: Target,
    /// Of the instruction, in bytes from the kernel's first.
    pub offset: Option<i64>,
    /// Modelled cycles at stake, which order findings of one severity. No measure of time.
    pub weight: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bank_map: Option<BankMap>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lane_map: Option<LaneMap>,
}

/// Where the lanes of one LDS access fall among the banks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BankMap {
    /// The mnemonic.
    pub instruction: String,
    pub banks: u32,
    /// A lane that moves more than 4 bytes takes the banks after its first as well.
    pub bytes_per_lane: u32,
    /// The phases that have an active lane. Only lanes of one phase can conflict.
    pub phases: Vec<BankPhase>,
    /// AMD has not published the phases of this instruction on this target.
    pub is_estimate: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BankPhase {
    /// 1 without a conflict.
    pub cycles: u32,
    pub lanes: Vec<BankLane>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BankLane {
    pub lane: u32,
    /// In bytes. Lanes with equal addresses share one read.
    pub address: u32,
    pub bank: u32,
}

/// Which lane each lane of a shuffle reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneMap {
    /// The mnemonic.
    pub instruction: String,
    /// One for each lane of the wave; `None` where the lane is inactive.
    pub sources: Vec<Option<u8>>,
    /// A faster instruction with the same map, such as `v_mov_b32 row_ror:8`.
    pub replacement: Option<String>,
}
