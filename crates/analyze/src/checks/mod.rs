//! The checks: one to a file, with its explanation. Each sees a [`Subject`], which has a run only
//! in a profile, and raises drafts that `ranking` places and merges.

use wavelift_arch::Target;
use wavelift_diagnostic::{Code, Finding};

use crate::subject::Subject;
use crate::{Advice, BankMap, LaneMap};

/// Declares the one code of a check's file, as `CODE`.
macro_rules! check {
    ($name:literal, $severity:ident, $explanation:literal) => {
        wavelift_diagnostic::codes! { CODE, $name, $severity, $explanation; }
    };
}

mod absent_instruction;
mod accumulator_spill;
mod bank_conflict;
mod broken_clause;
mod channel_stride;
mod cuda_launch_bounds;
mod die_mapping;
mod dpp_control;
mod dpp_hazard;
mod dynamic_lds;
mod flat_lds;
mod fp8_encoding;
mod grid_fill;
mod guarded_load;
mod half_rate_matrix;
mod idle_dies;
mod idle_simds;
mod inactive_lane_read;
mod l1_sets;
mod l2_refetch;
mod launch_bounds;
mod loop_size;
mod low_occupancy;
mod matrix_hazard;
mod misaligned_registers;
mod missing_wait;
mod narrow_global;
mod narrow_lds;
mod non_temporal;
mod partial_matrix;
mod partial_wave;
mod permute_collision;
mod register_overrun;
mod register_spill;
mod scratch_in_loop;
mod shuffle_dpp;
mod uncoalesced;
mod unfolded_dpp;
mod wave_exchange;
mod workgroup_limit;
mod zero_fill;

macro_rules! checks {
    ($($check:ident),* $(,)?) => {
        /// Every kind of finding that this crate declares.
        pub const CODES: &[Code] = &[$($check::CODES[0]),*];

        pub(crate) fn run(subject: &Subject) -> Vec<Draft> {
            let mut drafts = Drafts(Vec::new());
            $($check::check(subject, &mut drafts);)*
            drafts.0
        }
    };
}

checks! {
    grid_fill, partial_wave, idle_simds, workgroup_limit, idle_dies, die_mapping, loop_size,
    register_spill, scratch_in_loop, accumulator_spill, low_occupancy, launch_bounds,
    cuda_launch_bounds, dynamic_lds, register_overrun,
    bank_conflict, flat_lds, narrow_lds,
    narrow_global, uncoalesced, broken_clause, l1_sets, channel_stride, non_temporal, guarded_load,
    l2_refetch,
    shuffle_dpp, wave_exchange, missing_wait, unfolded_dpp, dpp_hazard, dpp_control,
    inactive_lane_read, zero_fill, permute_collision,
    absent_instruction, fp8_encoding, matrix_hazard, misaligned_registers, partial_matrix,
    half_rate_matrix,
}

// Rough cycles on MI300, for ranking alone.
const VECTOR_CYCLES: f64 = 4.0;
const LDS_SHUFFLE_CYCLES: f64 = 50.0;
const LINE_CYCLES: f64 = 4.0;
const SCRATCH_CYCLES: f64 = 32.0;
/// The share of a kernel's cycles that a hint about caches or launch sizes is taken to be worth.
const HINT_SHARE: f64 = 0.02;

/// A finding whose cause does not yet name the kernel.
pub(crate) struct Draft {
    pub finding: Finding,
    /// `None` for the kernel as a whole.
    pub op: Option<usize>,
    /// For bytes that are no instruction.
    pub address: Option<u64>,
    pub weight: f64,
    pub bank_map: Option<BankMap>,
    pub lane_map: Option<LaneMap>,
}

struct Drafts(Vec<Draft>);

impl Drafts {
    /// Raises a finding about the kernel as a whole.
    fn kernel(&mut self, weight: f64, finding: Finding) -> &mut Draft {
        self.0.push_mut(Draft {
            finding,
            op: None,
            address: None,
            weight,
            bank_map: None,
            lane_map: None,
        })
    }

    /// Raises a finding about one instruction.
    fn at(&mut self, op: usize, weight: f64, finding: Finding) -> &mut Draft {
        let draft = self.kernel(weight, finding);
        draft.op = Some(op);
        draft
    }
}

/// The finding behind a compiler's error output, if it refused an instruction that `target` lacks.
pub fn compiler_refusal(target: Target, errors: &str) -> Option<Advice> {
    errors.lines().find_map(|line| {
        let (place, message) = line.split_once("error: ")?;
        let mut finding = dpp_control::refusal(target, message, errors)
            .or_else(|| absent_instruction::refusal(target, message))?;
        // The place is `FILE:LINE:COLUMN: `.
        let mut parts = place.trim_end_matches([' ', ':']).rsplitn(3, ':').skip(1);
        if let (Some(Ok(line @ 1..)), Some(file)) = (parts.next().map(str::parse), parts.next()) {
            finding = finding.at(file, line);
        }
        Some(Advice {
            finding,
            kernel: String::new(),
            target,
            offset: None,
            weight: 0.0,
            bank_map: None,
            lane_map: None,
        })
    })
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}
