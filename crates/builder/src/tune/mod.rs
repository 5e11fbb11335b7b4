//! Ranks algorithms for a problem: all of them by estimate, and the best few by what they really do.

mod model;

use serde::Serialize;
use wavelift_analyze::{InstructionClass, KernelProfile};

pub use model::{Score, Work};

use crate::{
    Algorithm, Checked, Checker, Choices, Error, Kernel, Operation, Pipeline, Problem, Program,
    Resources, Result, Specialization, Window, check::Harness, defaults::Context, gcd, rules,
};

const SIDES: [u32; 5] = [16, 32, 64, 128, 256];
const DEPTH_BYTES: [u32; 2] = [64, 128];
const BLOCKS: [u32; 3] = [256, 128, 64];
/// Variants of one tile have nearly one estimate, and would crowd out other tiles.
const MOST_OF_ONE_TILE: usize = 2;

/// Algorithms for one problem on one target, best first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// How many valid algorithms were estimated.
    pub considered: usize,
    /// Those that were compiled and counted.
    pub candidates: Vec<Candidate>,
    /// The check of the first.
    pub check: Checked,
}

/// One compiled algorithm.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Ready for a [`Program`].
    #[serde(skip)]
    pub kernel: Kernel,
    /// Every parameter.
    pub algorithm: Algorithm,
    /// Whether it is the one that tuning started from.
    pub is_start: bool,
    /// What the compiler made of it.
    pub resources: Resources,
    /// From counts on the emulator.
    pub score: Score,
}

impl Checker {
    /// Ranks `start` and the `count` other algorithms with the best estimates, and checks the
    /// winner. They keep the unit and the specialization of `start`.
    pub fn tune(&self, start: &Kernel, problem: &Problem, count: usize) -> Result<Ranking> {
        let context = Context {
            signature: start.signature(),
            target: start.target(),
            problem: Some(problem),
        };
        let mut algorithm = start.algorithm().clone();
        // It changes no code, and would refuse the problems that are counted.
        if algorithm.specialization == Specialization::Filter3x3 {
            algorithm.specialization = Specialization::Default;
        }
        let others = alternatives(context, &algorithm);
        let mut estimated: Vec<_> = others
            .iter()
            .map(|kernel| (model::estimate(kernel, problem).model_cycles, kernel))
            .collect();
        estimated.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut kernels = vec![Kernel::of_valid(context, algorithm)];
        for (_, kernel) in estimated {
            let alike = kernels
                .iter()
                .filter(|other| other.algorithm().tile == kernel.algorithm().tile);
            if kernels.len() <= count && alike.count() < MOST_OF_ONE_TILE {
                kernels.push(kernel.clone());
            }
        }

        let program = Program::new("candidate", kernels);
        let harness = Harness::new(self, &program, start.target())?;
        let mut ranked = Vec::new();
        for (index, (kernel, resources)) in
            program.kernels().iter().zip(&harness.resources).enumerate()
        {
            let (step, fixed) = count_work(&harness, index, kernel, problem)?;
            let candidate = Candidate {
                kernel: kernel.clone(),
                algorithm: kernel.algorithm().clone(),
                is_start: index == 0,
                resources: resources.clone(),
                score: model::score(kernel, problem, resources.vgprs, step, fixed),
            };
            ranked.push((index, candidate));
        }
        ranked.sort_by(|a, b| a.1.score.model_cycles.total_cmp(&b.1.score.model_cycles));
        let (best, winner) = &ranked[0];
        Ok(Ranking {
            considered: others.len() + 1,
            check: harness.check(*best, &winner.resources, Some(problem))?,
            candidates: ranked.into_iter().map(|(_, candidate)| candidate).collect(),
        })
    }
}

/// Every valid combination but `start`, simplest pipelines first.
fn alternatives(context: Context, start: &Algorithm) -> Vec<Kernel> {
    let mut sizes: Vec<_> = context
        .instructions(Some(start.unit))
        .iter()
        .map(|each| [each.shape[0], each.shape[1]])
        .collect();
    sizes.dedup();
    let depths = DEPTH_BYTES.map(|bytes| bytes / context.element_bytes());
    let tiles = SIDES.into_iter().flat_map(|m| {
        SIDES
            .into_iter()
            .flat_map(move |n| depths.map(|k| [m, n, k]))
    });
    let mut kernels = Vec::new();
    for &pipeline in Pipeline::ALL {
        for (tile, block) in tiles
            .clone()
            .flat_map(|tile| BLOCKS.map(|block| (tile, block)))
        {
            for &instruction in &sizes {
                let choices = Choices {
                    unit: Some(start.unit),
                    specialization: Some(start.specialization),
                    block: Some(block),
                    tile: Some(tile),
                    instruction: Some(instruction),
                    pipeline: Some(pipeline),
                    ..Choices::default()
                };
                let (algorithm, broken) = rules::apply(context, &choices);
                let algorithm =
                    algorithm.filter(|algorithm| broken.is_empty() && algorithm != start);
                kernels.extend(algorithm.map(|algorithm| Kernel::of_valid(context, algorithm)));
            }
        }
    }
    kernels
}

/// Profiles one workgroup on two lengths of k. The difference is what the steps do.
fn count_work(
    harness: &Harness,
    index: usize,
    kernel: &Kernel,
    problem: &Problem,
) -> Result<(Work, Work)> {
    let ([m, n, k], operation) = (kernel.algorithm().tile, kernel.signature().operation);
    let run = |steps: u32| {
        // The code has no branch on the window, so a window of one pixel runs the same instructions.
        let window = Window {
            image: 1,
            filter: 1,
            stride: 1,
            dilation: 1,
            padding: [0, 0],
        };
        let mut small = Problem {
            windows: vec![window; problem.windows.len()],
            ..Problem::of_gemm_sizes(operation, [m, n, k * steps])
        };
        // The remainders decide whether vectors can be used.
        let keep_remainder =
            |size: &mut u32, real: u32| *size -= real.wrapping_neg() % gcd(gcd(gcd(m, n), k), 16);
        keep_remainder(&mut small.channels, problem.channels);
        keep_remainder(&mut small.filters, problem.filters);
        if operation == Operation::Gemm {
            keep_remainder(&mut small.batch, problem.batch);
        }
        match harness.run(index, small, false)? {
            (case, Some(profile)) if case.failure.is_none() => Ok(work(&profile)),
            (case, _) => Err(Error::WrongResult(format!(
                "{}; {case}",
                kernel.algorithm()
            ))),
        }
    };
    let steps = kernel.algorithm().stages();
    let (short, long) = (run(steps)?, run(2 * steps)?);
    let step = Work::default().plus(1.0 / f64::from(steps), long.plus(-1.0, short));
    Ok((step, short.plus(-f64::from(steps), step)))
}

fn work(profile: &KernelProfile) -> Work {
    use InstructionClass::*;
    let classes = [
        Vector,
        Transcendental,
        CrossLane,
        LdsShuffle,
        Lds,
        Global,
        Scratch,
    ];
    let counters = &profile.counters;
    Work {
        instructions: classes
            .iter()
            .filter_map(|class| profile.mix.classes.get(class))
            .sum::<u64>() as f64,
        lds_cycles: counters.lds_cycles as f64,
        conflict_cycles: counters.lds_conflict_cycles as f64,
        memory_bytes: (counters.global_read_bytes
            + counters.global_written_bytes
            + counters.scratch_traffic_bytes) as f64,
    }
}
