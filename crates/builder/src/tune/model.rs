//! The cost model. It ranks algorithms; it does not predict time.

use serde::Serialize;
use wavelift_arch::{Arithmetic, Footprint, Product, Target};

use crate::{DataType, Kernel, Problem, Unit};

/// From a load's issue to its data.
const MEMORY_LATENCY_CYCLES: f64 = 800.0;
/// From L2 to one compute unit.
const MEMORY_BYTES_PER_CYCLE: f64 = 64.0;
/// For addresses and fragments, beside sums and loads.
const OTHER_REGISTERS: u32 = 48;

/// What one workgroup does in some stretch of its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Work {
    /// Vector and memory instructions of all its waves, without the matrix ones.
    pub instructions: f64,
    /// Cycles of LDS, conflicts included.
    pub lds_cycles: f64,
    /// The part of those that bank conflicts add.
    pub conflict_cycles: f64,
    /// Global and scratch memory, read and written.
    pub memory_bytes: f64,
}

/// A kernel's cost for a problem, and what that rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// Of the busiest multiprocessor. Lower is better.
    pub model_cycles: f64,
    /// How many workgroups a multiprocessor can hold.
    pub resident_workgroups: u32,
    /// The share of multiplications that fall outside the problem.
    pub tile_waste: f64,
    /// For each tile of k.
    pub step: Work,
    /// Before and after those.
    pub fixed: Work,
}

impl Work {
    /// `self + factor * other`, and never below zero.
    pub(super) fn plus(self, factor: f64, other: Self) -> Self {
        let sum = |a: f64, b: f64| (a + factor * b).max(0.0);
        Self {
            instructions: sum(self.instructions, other.instructions),
            lds_cycles: sum(self.lds_cycles, other.lds_cycles),
            conflict_cycles: sum(self.conflict_cycles, other.conflict_cycles),
            memory_bytes: sum(self.memory_bytes, other.memory_bytes),
        }
    }
}

/// Scores a kernel that has not been compiled, with counts and registers worked out from its sizes.
pub(super) fn estimate(kernel: &Kernel, problem: &Problem) -> Score {
    let (algorithm, geometry, facts) = (
        kernel.algorithm(),
        &kernel.geometry,
        kernel.target().facts(),
    );
    let [m, n, k] = algorithm.tile.map(f64::from);
    let [waves_m, waves_n] = algorithm.waves().map(f64::from);
    let (lanes, bytes) = (
        f64::from(facts.wave_size.lanes()),
        f64::from(kernel.signature().types[0].bytes()),
    );
    let banks_bytes = f64::from(facts.lds_banks * 4);
    // Lanes that need the same element each read it.
    let copies = [0, 1]
        .map(|d| lanes / f64::from(algorithm.instruction[d] * kernel.instruction.groups))
        .map(|copies| copies.max(1.0));
    let feeds = if algorithm.unit == Unit::Vector {
        4.0
    } else {
        1.0
    };
    let tile_bytes = (m + n) * k * bytes;
    let lds_bytes =
        tile_bytes + (m * waves_n * copies[0] + n * waves_m * copies[1] * feeds) * k * bytes;
    let loads = geometry.operands.map(|operand| operand.loads() as f64);
    let per_load = 3.0 + 3.0 * kernel.signature().dimensions as f64;
    let products = if algorithm.unit == Unit::Vector {
        m * n * k / lanes / f64::from(algorithm.instruction_k)
    } else {
        0.0
    };
    let step = Work {
        instructions: waves_m * waves_n * (loads[0] + loads[1]) * per_load
            + lds_bytes / 16.0 / lanes
            + products,
        lds_cycles: lds_bytes / banks_bytes,
        conflict_cycles: 0.0,
        memory_bytes: tile_bytes,
    };
    let sum_bytes = m * n * f64::from(geometry.sums.element_bytes);
    let fixed = Work {
        instructions: waves_m * waves_n * 100.0 + 4.0 * m * n / lanes,
        lds_cycles: 2.0 * sum_bytes / banks_bytes,
        conflict_cycles: 0.0,
        memory_bytes: m * n * f64::from(kernel.signature().result.bytes()),
    };
    let held_bytes = sum_bytes
        + tile_bytes * f64::from(algorithm.stages())
        + if algorithm.reads_ahead() {
            lds_bytes - tile_bytes
        } else {
            0.0
        };
    let vgprs = (held_bytes / 4.0) as u32 / algorithm.block + OTHER_REGISTERS;
    let limit = kernel.target().max_vgprs();
    // What does not fit goes to memory and back in every step.
    let spilled = Work {
        memory_bytes: f64::from(vgprs.saturating_sub(limit) * algorithm.block * 8),
        ..Work::default()
    };
    score(
        kernel,
        problem,
        vgprs.min(limit),
        step.plus(1.0, spilled),
        fixed,
    )
}

pub(super) fn score(
    kernel: &Kernel,
    problem: &Problem,
    vgprs: u32,
    step: Work,
    fixed: Work,
) -> Score {
    let (target, algorithm, operation) = (
        kernel.target(),
        kernel.algorithm(),
        kernel.signature().operation,
    );
    let footprint = Footprint {
        target,
        wave_size: target.facts().wave_size,
        vgprs,
        sgprs: 0,
        lds_bytes: kernel.lds_bytes(),
        workgroup_size: algorithm.block,
    };
    let resident_workgroups = footprint.workgroups_per_multiprocessor().max(1);
    let sizes = problem.gemm_sizes(operation);
    let tiles = [0, 1, 2].map(|d| sizes[d].div_ceil(algorithm.tile[d].into()) as f64);
    let used: f64 = (0..3)
        .map(|d| sizes[d] as f64 / tiles[d] / f64::from(algorithm.tile[d]))
        .product();

    let units = f64::from(target.cus_per_multiprocessor());
    let multiprocessors = f64::from(Product::of(target).compute_units) / units;
    let queued = (tiles[0] * tiles[1] * f64::from(problem.groups) / multiprocessors).ceil();
    let simds = f64::from(Target::SIMDS_PER_MULTIPROCESSOR);
    let cycles_per_issue = if target.is_cdna() { 4.0 } else { 1.0 };
    // `together` workgroups take as long as the busiest resource, or as one of them on its own.
    let cycles = |work: Work, multiply: f64, latency: f64, together: f64| {
        let issue = work.instructions * cycles_per_issue / simds;
        let memory = work.memory_bytes / MEMORY_BYTES_PER_CYCLE / units;
        let busiest = multiply.max(issue).max(work.lds_cycles).max(memory);
        let alone = (multiply + issue) * simds
            / f64::from(footprint.waves_per_workgroup()).min(simds)
            + work.lds_cycles;
        (together * busiest).max(alone).max(latency)
    };
    let round = |together: f64| {
        let latency = MEMORY_LATENCY_CYCLES / f64::from(algorithm.stages());
        tiles[2] * cycles(step, multiply_cycles(kernel) / units, latency, together)
            + cycles(fixed, 0.0, MEMORY_LATENCY_CYCLES, together)
    };
    let resident = f64::from(resident_workgroups);
    let last = if queued % resident > 0.0 {
        round(queued % resident)
    } else {
        0.0
    };
    Score {
        model_cycles: ((queued / resident).floor() * round(resident) + last)
            * problem.launches(operation) as f64,
        resident_workgroups,
        tile_waste: 1.0 - used,
        step,
        fixed,
    }
}

/// For one tile of k, at the peak rate of one compute unit.
fn multiply_cycles(kernel: &Kernel) -> f64 {
    use {Arithmetic as A, DataType::*};
    let (arithmetic, passes) = match (kernel.algorithm().unit, kernel.signature().types[0]) {
        (Unit::Vector, F64) => (A::F64, 1.0),
        // These are counted as instructions.
        (Unit::Vector, _) => return 0.0,
        (_, F64) => (A::MatrixF64, 1.0),
        (_, F32) => (A::MatrixF32, 1.0),
        (_, Tf32) if kernel.instruction.emulation.is_some() => (A::MatrixF16, 3.0),
        (_, Tf32) => (A::MatrixXf32, 1.0),
        (_, F16 | Bf16) => (A::MatrixF16, 1.0),
        (_, I8 | I32 | Fp8 | Bf8) => (A::Matrix8Bit, 1.0),
    };
    let products: f64 = kernel.algorithm().tile.map(f64::from).iter().product();
    2.0 * passes * products / f64::from(kernel.target().operations_per_clock(arithmetic))
}
