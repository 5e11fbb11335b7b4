//! What the code of a file says about its kernels.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use wavelift_arch::Target;
use wavelift_diagnostic::count;

use super::Advice;

/// The report of `inspect`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub file: String,
    /// One for each kernel and target.
    pub kernels: Vec<KernelReport>,
    /// Ranked.
    pub findings: Vec<Advice>,
    /// Processors that the file has code for, and that Wavelift does not know.
    pub skipped_targets: Vec<String>,
    /// With a baseline, what differs from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

/// One kernel on one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelReport {
    /// Demangled.
    pub name: String,
    /// Mangled.
    pub symbol: String,
    pub target: Target,
    /// With features, or generic: `gfx90a:xnack+`, `gfx11-generic`.
    pub target_id: String,
    /// Where the kernel begins, if there are line tables.
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(flatten)]
    pub resources: Resources,
    #[serde(flatten)]
    pub occupancy: Occupancy,
    pub mix: Mix,
    /// Empty unless it was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disassembly: Vec<Disassembled>,
}

/// What a kernel takes, by its metadata.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub wave_size: u32,
    pub max_workgroup_size: u32,
    /// Accumulation registers included.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    /// What the descriptor makes the hardware allocate.
    pub allocated_vgprs: u32,
    /// Up to the highest register that an instruction names.
    pub used_vgprs: u32,
    pub used_sgprs: u32,
    pub spilled_vgprs: u32,
    pub spilled_sgprs: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub uses_dynamic_stack: bool,
    /// Without what a launch adds.
    pub lds_bytes: u32,
    pub code_bytes: u64,
}

/// How many waves one SIMD holds, and why no more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupancy {
    pub waves_per_simd: u32,
    pub max_waves_per_simd: u32,
    /// Every resource that allows no more waves; empty at the maximum.
    pub limited_by: Vec<Resource>,
    /// What gives more waves; `None` at the maximum.
    pub next_step: Option<NextStep>,
    /// The target's staircase of vector registers, by rising count.
    pub vgpr_steps: Vec<Step>,
    /// The staircase of LDS bytes at this workgroup size, by rising count.
    pub lds_steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Vgprs,
    Sgprs,
    Lds,
    /// Whole workgroups of this size leave wave slots empty.
    WorkgroupSize,
}

/// The distance to the next higher occupancy. All three must be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NextStep {
    pub waves_per_simd: u32,
    pub fewer_vgprs: u32,
    pub fewer_sgprs: u32,
    pub fewer_lds_bytes: u32,
}

/// Using up to `at_most` of a resource allows this many waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub at_most: u32,
    pub waves_per_simd: u32,
}

/// Instructions by kind: in the code for `inspect`, and as waves ran them for a profile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mix {
    pub total: u64,
    /// Classes with no instruction are left out.
    pub classes: BTreeMap<InstructionClass, u64>,
    /// Global loads and stores inside loops, by bytes for each lane.
    pub loop_access_widths: Vec<Tally>,
    /// Runs of adjacent 16-byte global loads, by length.
    pub wide_load_runs: Vec<Tally>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub value: u32,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InstructionClass {
    Vector,
    Transcendental,
    Matrix,
    /// DPP, `permlane`, `readlane` and `writelane`.
    CrossLane,
    /// `ds_swizzle`, `ds_permute` and `ds_bpermute`.
    LdsShuffle,
    Lds,
    /// Global, flat and buffer instructions.
    Global,
    Scratch,
    Scalar,
    ScalarMemory,
    Branch,
    Barrier,
    /// Waits, no-ops and scheduling hints.
    Wait,
    Other,
}

impl InstructionClass {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vector => "vector",
            Self::Transcendental => "transcendental",
            Self::Matrix => "matrix",
            Self::CrossLane => "cross-lane",
            Self::LdsShuffle => "lds-shuffle",
            Self::Lds => "lds",
            Self::Global => "global",
            Self::Scratch => "scratch",
            Self::Scalar => "scalar",
            Self::ScalarMemory => "scalar-memory",
            Self::Branch => "branch",
            Self::Barrier => "barrier",
            Self::Wait => "wait",
            Self::Other => "other",
        }
    }
}

/// One instruction, with the user's line that it came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disassembled {
    /// In bytes from the kernel's first instruction.
    pub offset: i64,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// How a build differs from an earlier one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub baseline: String,
    /// How many kernels are in both builds.
    pub compared: usize,
    /// Regressions first.
    pub changes: Vec<Change>,
    /// Kernels that only one build has, as `NAME on TARGET`.
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub kernel: String,
    pub target: Target,
    /// A key of the kernel's JSON such as `waves_per_simd`, or the code of a finding.
    pub metric: String,
    pub before: u64,
    pub after: u64,
    pub is_regression: bool,
}

impl Resource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Vgprs => "VGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::WorkgroupSize => "the workgroup size",
        }
    }
}

/// `save 4 VGPRs for 5 waves`.
impl fmt::Display for NextStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let savings = [
            (self.fewer_vgprs, "VGPR", ""),
            (self.fewer_sgprs, "SGPR", ""),
            (self.fewer_lds_bytes, "byte", " of LDS"),
        ];
        let needed = savings.iter().filter(|(amount, ..)| *amount > 0);
        for (place, (amount, noun, rest)) in needed.enumerate() {
            let word = if place == 0 { "save" } else { "and" };
            write!(f, "{word} {}{rest} ", count(*amount as usize, noun))?;
        }
        write!(f, "for {} waves", self.waves_per_simd)
    }
}
