//! Completes [`Choices`]. Whatever was chosen stays, even if it breaks a rule.

use std::iter::successors;

use wavelift_arch::Target;

use crate::{
    Algorithm, Choices, DataType, LdsLayout, Operation, Output, OutputChoices, Pipeline, Problem,
    Scheduler, Signature, Specialization, Transfer, TransferChoices, Unit, gcd,
    instruction::{self, Instruction},
    signature::Along,
};

/// The widest access to any memory, in bytes.
pub(crate) const VECTOR_BYTES: u32 = 16;
/// One wave for each SIMD of a CDNA compute unit.
const USUAL_BLOCK: u32 = 256;

/// What an algorithm is for.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub signature: &'a Signature,
    pub target: Target,
    pub problem: Option<&'a Problem>,
}

impl Context<'_> {
    pub fn lanes(self) -> u32 {
        self.target.facts().wave_size.lanes()
    }

    pub fn element_bytes(self) -> u32 {
        self.signature.types[0].bytes()
    }

    /// Those of the chosen unit, or else of the best one.
    pub fn instructions(self, unit: Option<Unit>) -> Vec<Instruction> {
        let [a, b] = self.signature.types;
        let mut all = instruction::all(a, b, self.target);
        let unit = unit.or(all.first().map(|best| best.unit));
        all.retain(|instruction| Some(instruction.unit) == unit);
        all
    }

    /// The type and the unit must be available, and every number in range.
    pub fn complete(self, choices: &Choices) -> Algorithm {
        let instructions = self.instructions(choices.unit);
        let unit = instructions[0].unit;
        let usual_tile = self.usual_tile(unit);
        let wanted = choices.tile.unwrap_or(usual_tile);
        let fitness = |candidate: &&Instruction| {
            let [m, n, k] = candidate.shape;
            let waves = choices.block.unwrap_or(USUAL_BLOCK) / self.lanes();
            let fits = wanted[0].is_multiple_of(m) && wanted[1].is_multiple_of(n);
            [
                choices.instruction.is_none_or(|chosen| chosen == [m, n]),
                choices.instruction_k.is_none_or(|chosen| chosen == k),
                choices.tile.is_none() || wanted[2].is_multiple_of(k),
                fits,
                wanted[0] / m * (wanted[1] / n) >= waves,
            ]
        };
        let best = instructions.iter().rev().max_by_key(fitness);
        let [m, n, depth] = best.unwrap_or(&instructions[0]).shape;
        let instruction = choices.instruction.unwrap_or([m, n]);
        let instruction_k = choices.instruction_k.unwrap_or(depth);

        let tile = choices.tile.unwrap_or_else(|| {
            let k = usual_tile[2].max(instruction_k);
            let Some(repeats) = choices.repeats else {
                return [usual_tile[0], usual_tile[1], k];
            };
            let waves = (choices.block.unwrap_or(USUAL_BLOCK) / self.lanes()).max(1);
            let waves_n = gcd(waves, 2);
            let side = |d: usize, waves: u32| waves * instruction[d] * repeats[d];
            [side(0, waves / waves_n), side(1, waves_n), k]
        });
        let blocks = [0, 1].map(|d| (tile[d] / instruction[d]).max(1));
        let repeats = choices.repeats.unwrap_or_else(|| {
            let waves = choices.block.unwrap_or(USUAL_BLOCK) / self.lanes();
            let mut counts = successors(Some(waves), |&n| (n > 1).then_some(n / 2));
            let shared = counts.find_map(|waves| share(blocks, instruction, waves));
            shared.unwrap_or(blocks)
        });
        let waves = [0, 1].map(|d| (blocks[d] / repeats[d]).max(1));
        let block = choices.block.unwrap_or(waves[0] * waves[1] * self.lanes());

        Algorithm {
            unit,
            block,
            tile,
            instruction,
            instruction_k,
            repeats,
            pipeline: choices.pipeline.unwrap_or(Pipeline::V1),
            prefetch: choices.prefetch.unwrap_or(2),
            scheduler: choices.scheduler.unwrap_or(Scheduler::Intrawave),
            specialization: choices.specialization.unwrap_or(Specialization::Default),
            a: self.transfer(&choices.a, 0, block, tile),
            b: self.transfer(&choices.b, 1, block, tile),
            output: self.output(&choices.output, block, tile, repeats),
        }
    }

    /// As large as leaves room for several waves on a SIMD, but no larger than the problem.
    fn usual_tile(self, unit: Unit) -> [u32; 3] {
        let [m, n, k] = match (self.signature.types[0], unit) {
            (DataType::F64, _) => [64, 64, 16],
            (_, Unit::Vector) => [128, 64, 64 / self.element_bytes()],
            _ => [128, 128, 64 / self.element_bytes()],
        };
        let Some(problem) = self.problem else {
            return [m, n, k];
        };
        let sizes = problem.gemm_sizes(self.signature.operation);
        let fit = |usual: u32, size: u64| (size.clamp(32, usual.into()) as u32).next_power_of_two();
        [fit(m, sizes[0]), fit(n, sizes[1]), k]
    }

    /// Of the operand's innermost axis in the problem, or else 0, which every width divides.
    fn contiguous_length(self, operand: usize) -> u32 {
        let tensor = self.signature.roles()[operand];
        let known = self.problem.zip(self.signature.innermost_axis(tensor));
        known
            .and_then(|(problem, axis)| problem.lengths(tensor).get(axis).copied())
            .unwrap_or(0) as u32
    }

    fn transfer(
        self,
        chosen: &TransferChoices,
        operand: usize,
        block: u32,
        tile: [u32; 3],
    ) -> Transfer {
        let (rows, widest) = (tile[operand], VECTOR_BYTES / self.element_bytes());
        let k1 = chosen.k1.unwrap_or(gcd(tile[2], widest));
        let k0 = (tile[2] / k1).max(1);
        let contiguous = self.signature.contiguous(operand);
        // Without vectors, neighbouring threads should still read neighbouring pixels.
        let has_pixel_rows = operand == 0 && self.signature.operation != Operation::BackwardWeight;
        let along = contiguous.unwrap_or(if has_pixel_rows {
            Along::Rows
        } else {
            Along::K
        });
        let vector_dim = chosen.vector_dim.unwrap_or(along as u32);
        let is_along_rows = vector_dim == Along::Rows as u32;
        let mut width = match contiguous.is_some_and(|along| along as u32 == vector_dim) {
            true => gcd(widest, self.contiguous_length(operand)),
            false => 1,
        };
        if is_along_rows {
            // A thread transposes `width` rows of k1. The swizzle keeps up to four free of conflicts.
            let busy = (rows / block.div_ceil(k0)).clamp(1, 4);
            width = gcd(gcd(width, rows), 1 << busy.ilog2());
        }
        let cluster = chosen.cluster.unwrap_or_else(|| {
            if is_along_rows {
                let threads = gcd((rows / chosen.global_width.unwrap_or(width)).max(1), block);
                [gcd(k0, block / threads), threads, 1]
            } else {
                let threads = gcd(k0, block);
                [threads, gcd(rows, block / threads), 1]
            }
        });
        let slice_k1 = (k1 / cluster[2]).max(1);
        let slice = if is_along_rows {
            (rows / cluster[1]).max(1)
        } else {
            slice_k1
        };
        let order = if is_along_rows { [0, 2, 1] } else { [1, 0, 2] };
        let lds_padding = chosen.lds_padding.unwrap_or(0);
        let lds_layout = if lds_padding == 0 {
            LdsLayout::Xor
        } else {
            LdsLayout::Plain
        };
        Transfer {
            k1,
            cluster,
            cluster_order: chosen.cluster_order.unwrap_or(order),
            access_order: chosen.access_order.unwrap_or(order),
            vector_dim,
            global_width: chosen.global_width.unwrap_or(gcd(width, slice)),
            lds_width: chosen.lds_width.unwrap_or(gcd(widest, slice_k1)),
            lds_padding,
            lds_layout: chosen.lds_layout.unwrap_or(lds_layout),
        }
    }

    fn output(
        self,
        chosen: &OutputChoices,
        block: u32,
        tile: [u32; 3],
        repeats: [u32; 2],
    ) -> Output {
        // A row of 64 elements fills whole cache lines.
        const COLUMNS: u32 = 64;
        let pitch = [0, 1].map(|d| (tile[d] / repeats[d]).max(1));
        let shuffle = chosen
            .shuffle
            .unwrap_or([1, gcd(repeats[1], (COLUMNS / pitch[1]).max(1))]);
        let [rows, columns] = [0, 1].map(|d| pitch[d].saturating_mul(shuffle[d]));
        let widest = gcd(
            (VECTOR_BYTES / self.signature.result.bytes()).min(8),
            columns,
        );
        let cluster = chosen.cluster.unwrap_or_else(|| {
            let vectors = (columns / chosen.width.unwrap_or(widest)).max(1);
            if self.signature.is_result_contiguous() {
                let threads = gcd(vectors, block);
                [gcd(rows, block / threads), threads]
            } else {
                let threads = gcd(rows, block);
                [threads, gcd(vectors, block / threads)]
            }
        });
        Output {
            shuffle,
            cluster,
            width: chosen
                .width
                .unwrap_or(gcd(widest, (columns / cluster[1]).max(1))),
        }
    }
}

/// The repeats that share `blocks` among `waves` with the fewest reads from LDS.
fn share(blocks: [u32; 2], instruction: [u32; 2], waves: u32) -> Option<[u32; 2]> {
    (1..=waves)
        .rev()
        .filter(|&along_m| waves.is_multiple_of(along_m))
        .map(|along_m| [along_m, waves / along_m])
        .filter(|split| (0..2).all(|d| blocks[d].is_multiple_of(split[d])))
        .map(|split| [0, 1].map(|d| blocks[d] / split[d]))
        .min_by_key(|repeats| repeats[0] * instruction[0] + repeats[1] * instruction[1])
}
