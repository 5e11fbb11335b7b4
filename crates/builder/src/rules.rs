//! The rules that an algorithm must meet.

use serde_json::Value;
use wavelift_diagnostic::Code;

use crate::{
    Algorithm, Choices, Pipeline, Scheduler, codes,
    defaults::Context,
    geometry::Geometry,
    nearest::{label, leaves},
};

/// Above any useful size, and small enough that products of two stay far from overflow.
const LARGEST: u64 = 4096;
const LARGEST_BLOCK: u32 = wavelift_arch::Target::MAX_WORKGROUP_SIZE;

/// A broken rule.
#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub code: Code,
    pub cause: String,
    /// JSON pointers to the parameters that could mend it. They also tell violations apart.
    pub knobs: Vec<String>,
}

#[derive(Default)]
struct Rules(Vec<Violation>);

impl Rules {
    fn require(
        &mut self,
        holds: bool,
        code: Code,
        knobs: &[&str],
        cause: impl FnOnce() -> String,
    ) -> bool {
        if !holds {
            self.0.push(Violation {
                code,
                cause: cause(),
                knobs: knobs.iter().map(|&knob| knob.to_owned()).collect(),
            });
        }
        holds
    }
}

/// The completed algorithm, if the numbers allow one, and the rules that it breaks.
pub(crate) fn apply(context: Context, choices: &Choices) -> (Option<Algorithm>, Vec<Violation>) {
    let mut rules = Rules::default();
    rules.ranges(choices);
    if !rules.0.is_empty() {
        return (None, rules.0);
    }
    let algorithm = context.complete(choices);
    // What was derived from large choices can be larger still.
    rules.ranges(&algorithm.clone().into());
    if rules.0.is_empty() {
        rules.instruction(context, &algorithm);
        let has_waves = rules.waves(context, &algorithm);
        for operand in 0..2 {
            rules.transfer(context, &algorithm, operand);
        }
        if has_waves {
            rules.output(context, &algorithm);
        }
        let (scheduler, pipeline) = (algorithm.scheduler, algorithm.pipeline);
        rules.require(
            scheduler == Scheduler::Intrawave || matches!(pipeline, Pipeline::V1 | Pipeline::V2),
            codes::PIPELINE,
            &["/scheduler"],
            || {
                format!(
                    "the interwave scheduler exists for pipelines v1 and v2, not for {pipeline}"
                )
            },
        );
    }
    if rules.0.is_empty() {
        rules.capacity(context, &algorithm);
    }
    (Some(algorithm), rules.0)
}

impl Rules {
    fn ranges(&mut self, choices: &Choices) {
        for (pointer, value) in leaves(choices, true) {
            let Value::Number(number) = value else {
                continue;
            };
            let number = number.as_u64().unwrap_or(u64::MAX);
            let range = match pointer.rsplit('/').next() {
                _ if pointer.contains("_order") => continue,
                Some("lds_padding") => 0..=LARGEST,
                Some("vector_dim") => 1..=2,
                Some("prefetch") => 2..=8,
                Some("block") => 1..=LARGEST_BLOCK.into(),
                _ => 1..=LARGEST,
            };
            self.require(range.contains(&number), codes::RANGE, &[&pointer], || {
                let (name, least, most) = (label(&pointer), range.start(), range.end());
                format!("{name} = {number} is not between {least} and {most}")
            });
        }
    }

    fn instruction(&mut self, context: Context, algorithm: &Algorithm) {
        let ([m, n], depth, k) = (
            algorithm.instruction,
            algorithm.instruction_k,
            algorithm.tile[2],
        );
        let all = context.instructions(Some(algorithm.unit));
        let has_size = all.iter().any(|each| each.shape[..2] == [m, n]);
        let knob = if has_size {
            "/instruction_k"
        } else {
            "/instruction"
        };
        let exists = all.iter().any(|each| each.shape == [m, n, depth]);
        let exists = self.require(exists, codes::INSTRUCTION, &[knob], || {
            let shapes = all
                .iter()
                .map(|each| each.shape.map(|n| n.to_string()).join("x"));
            let shape = if has_size {
                format!("{m}x{n}x{depth}")
            } else {
                format!("{m}x{n}")
            };
            format!(
                "{} has no {shape} {} instruction for {}; it has {}",
                context.target,
                algorithm.unit,
                context.signature.types[0],
                shapes.collect::<Vec<_>>().join(", ")
            )
        });
        self.require(
            !exists || k.is_multiple_of(depth),
            codes::INSTRUCTION,
            &["/tile/2", "/instruction_k"],
            || {
                format!(
                    "tile.k = {k} is not a multiple of the depth of the {m}x{n}x{depth} instruction"
                )
            },
        );
    }

    fn waves(&mut self, context: Context, algorithm: &Algorithm) -> bool {
        let mut is_whole = true;
        for (d, name) in ["m", "n"].into_iter().enumerate() {
            let (tile, size, repeats) = (
                algorithm.tile[d],
                algorithm.instruction[d],
                algorithm.repeats[d],
            );
            is_whole &= self.require(
                tile.is_multiple_of(size * repeats),
                codes::WAVES,
                &[&format!("/tile/{d}"), &format!("/repeats/{d}")],
                || format!("tile.{name} = {tile} is not a multiple of instruction.{name} x repeats.{name} = {size} x {repeats}"),
            );
        }
        let ([m, n], lanes, block) = (algorithm.waves(), context.lanes(), algorithm.block);
        is_whole
            && self.require(
                m * n * lanes == block,
                codes::WAVES,
                &["/block", "/repeats/0", "/repeats/1", "/tile/0", "/tile/1"],
                || format!("block = {block}, but the tile takes {m} x {n} waves of {lanes} lanes, which is {} threads", m * n * lanes),
            )
    }

    fn transfer(&mut self, context: Context, algorithm: &Algorithm, operand: usize) {
        let (side, transfer, rows) = algorithm.operands()[operand];
        let knob = |name: &str| format!("/{side}/{name}");
        for (name, order) in [
            ("cluster_order", transfer.cluster_order),
            ("access_order", transfer.access_order),
        ] {
            let is_permutation = (0..3).all(|d| order.contains(&d));
            self.require(is_permutation, codes::ORDER, &[&knob(name)], || {
                format!("{side}.{name} = {order:?} is not a permutation of 0, 1 and 2")
            });
        }
        let (k, k1) = (algorithm.tile[2], transfer.k1);
        let cause = || format!("{side}.k1 = {k1} does not divide tile.k = {k}");
        if !self.require(
            k.is_multiple_of(k1),
            codes::K1,
            &[&knob("k1"), "/tile/2"],
            cause,
        ) {
            return;
        }
        let lengths = [k / k1, rows, k1];
        if !self.cluster(side, &transfer.cluster, &lengths, algorithm.block) {
            return;
        }
        let slice = |d: u32| lengths[d as usize] / transfer.cluster[d as usize];
        let (bytes, width) = (context.element_bytes(), transfer.lds_width);
        self.global_width(
            &knob("global_width"),
            transfer.global_width,
            bytes,
            slice(transfer.vector_dim),
        );
        let bits = width * bytes * 8;
        let cause = || {
            format!(
                "{side}.lds_width = {width} makes an LDS access of {bits} bits; there are 8, 16, 32, 64, 96 and 128"
            )
        };
        if self.require(
            [8, 16, 32, 64, 96, 128].contains(&bits),
            codes::WIDTH,
            &[&knob("lds_width")],
            cause,
        ) {
            self.divides_slice(&knob("lds_width"), width, slice(2));
        }
    }

    fn cluster(&mut self, side: &str, cluster: &[u32], lengths: &[u32], block: u32) -> bool {
        let knobs: Vec<_> = (0..cluster.len())
            .map(|d| format!("/{side}/cluster/{d}"))
            .collect();
        let mut holds = true;
        for ((&threads, &length), knob) in cluster.iter().zip(lengths).zip(&knobs) {
            holds &= self.require(length.is_multiple_of(threads), codes::CLUSTER, &[knob], || {
                format!("{side}.cluster = {cluster:?} does not divide its tile, {lengths:?}: {length} is no multiple of {threads}")
            });
        }
        let threads: u64 = cluster.iter().map(|&n| u64::from(n)).product();
        let knobs: Vec<_> = knobs.iter().map(String::as_str).collect();
        holds
            & self.require(threads <= block.into(), codes::CLUSTER, &knobs, || {
                format!(
                    "{side}.cluster = {cluster:?} has {threads} threads, and the block has {block}"
                )
            })
    }

    fn global_width(&mut self, knob: &str, width: u32, element_bytes: u32, slice: u32) {
        let widths: &[u32] = match element_bytes {
            8 => &[1, 2, 4, 8],
            2 => &[1, 2, 4, 6, 8, 16, 32],
            _ => &[1, 2, 4, 8, 16],
        };
        let cause = || {
            format!(
                "{} = {width} is not one of this type's widths, {widths:?}",
                label(knob)
            )
        };
        if self.require(widths.contains(&width), codes::WIDTH, &[knob], cause) {
            self.divides_slice(knob, width, slice);
        }
    }

    fn divides_slice(&mut self, knob: &str, width: u32, slice: u32) {
        self.require(slice.is_multiple_of(width), codes::WIDTH, &[knob], || {
            format!(
                "{} = {width} does not divide the thread's slice of {slice} elements",
                label(knob)
            )
        });
    }

    fn output(&mut self, context: Context, algorithm: &Algorithm) {
        let output = &algorithm.output;
        let mut holds = true;
        for (d, name) in ["m", "n"].into_iter().enumerate() {
            let (shuffle, repeats) = (output.shuffle[d], algorithm.repeats[d]);
            holds &= self.require(repeats.is_multiple_of(shuffle), codes::SHUFFLE, &[&format!("/output/shuffle/{d}")], || {
                format!("output.shuffle.{name} = {shuffle} does not divide repeats.{name} = {repeats}")
            });
        }
        let tile = algorithm.shuffle_tile();
        if holds && self.cluster("output", &output.cluster, &tile, algorithm.block) {
            let bytes = context.signature.result.bytes();
            self.global_width(
                "/output/width",
                output.width,
                bytes,
                tile[1] / output.cluster[1],
            );
        }
    }

    fn capacity(&mut self, context: Context, algorithm: &Algorithm) {
        const SIZES: [&str; 5] = ["/tile/2", "/tile/0", "/tile/1", "/pipeline", "/prefetch"];
        let (geometry, target) = (Geometry::new(context, algorithm), context.target);
        let (buffers, bytes, limit) = (
            algorithm.lds_buffers(),
            geometry.buffer_bytes,
            target.facts().max_lds_bytes,
        );
        let knobs = [&SIZES[..], &["/a/lds_padding", "/b/lds_padding"]].concat();
        self.require(buffers * bytes <= limit, codes::LDS, &knobs, || {
            format!("the tiles of A and B take {buffers} x {bytes} bytes of LDS, and {target} has {limit}")
        });
        let bytes = geometry.shuffle_bytes;
        self.require(
            bytes <= limit,
            codes::LDS,
            &["/output/shuffle/0", "/output/shuffle/1"],
            || format!("one shuffle's sums take {bytes} bytes of LDS, and {target} has {limit}"),
        );

        // CDNA has as many accumulation registers again, until a block puts several waves on a SIMD.
        let facts = target.facts();
        let pool = facts.vgpr_pool * 64 / context.lanes();
        let available =
            (pool / algorithm.block.div_ceil(4 * context.lanes())).min(target.max_vgprs());
        let [m, n, _] = algorithm.tile;
        let sums = m * n / algorithm.block * geometry.sums.element_bytes / 4;
        let room = (available * 3 / 4).min(256);
        self.require(sums <= room, codes::REGISTERS, &["/block", "/tile/0", "/tile/1"], || {
            format!("a lane's sums take {sums} registers, and {target} has room for {room} in a block of this size")
        });
        let registers = geometry.operands.map(|operand| {
            operand.loads()
                * u64::from((operand.global_width * context.element_bytes()).div_ceil(4))
        });
        let staged = (registers[0] + registers[1]) * u64::from(algorithm.stages());
        self.require(staged <= available.into(), codes::REGISTERS, &SIZES, || {
            format!("a lane's loads in flight take {staged} registers, and it has {available}")
        });
    }
}
