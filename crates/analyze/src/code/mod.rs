//! A kernel's machine code, decoded, with the functions that it calls.

mod flow;
mod lanes;
mod op;
mod traits;
mod values;

use std::{collections::BTreeMap, ops::Range};

use rustc_hash::FxHashMap;
use wavelift_arch::{Generation, Target, WaveSize};
use wavelift_isa::{Body, KernelDescriptor, Operand, decode};

pub(crate) use flow::Flow;
pub(crate) use lanes::{KnownAddress, known_addresses};
pub(crate) use op::{Op, vgprs};
pub(crate) use traits::{Control, MatrixShape, Traits, Work};

use crate::InstructionClass as Class;
use crate::object::Object;

pub(crate) struct Code<'a> {
    /// By address.
    pub ops: Vec<Op>,
    /// The index of the kernel's first instruction.
    pub entry: usize,
    pub flow: Flow,
    /// Places that waves can reach and that hold no instruction, with the bytes from there on.
    pub undecodable: Vec<(u64, &'a [u8])>,
}

struct Decoder<'a, 'b> {
    object: &'b Object<'a>,
    wave: WaveSize,
    traits: FxHashMap<(*const u8, usize), Traits>,
    undecodable: Vec<(u64, &'a [u8])>,
}

impl<'a> Code<'a> {
    /// `reached` are addresses known to run, which finds the targets of calls through pointers.
    pub fn read(
        object: &Object<'a>,
        descriptor: &KernelDescriptor,
        entry: u64,
        reached: impl Iterator<Item = u64>,
    ) -> Self {
        let mut decoder = Decoder {
            object,
            wave: descriptor.wave_size,
            traits: FxHashMap::default(),
            undecodable: Vec::new(),
        };
        let mut routines = BTreeMap::<u64, (u64, Vec<Op>)>::new();
        for address in std::iter::once(entry).chain(reached) {
            let mut pending = vec![address];
            while let Some(address) = pending.pop() {
                let before = routines.range(..=address).next_back();
                if before.is_some_and(|(_, (end, _))| address < *end) {
                    continue;
                }
                let mut range = object.routine_at(address);
                range.start = range.start.max(before.map_or(0, |(_, (end, _))| *end));
                let after = routines.range(address..).next();
                range.end = range.end.min(after.map_or(u64::MAX, |(start, _)| *start));
                if range.is_empty() {
                    continue;
                }
                let ops = decoder.routine(range.clone());
                let named = (0..ops.len()).filter_map(|index| computed_address(&ops[index..]));
                pending.extend(named.filter(|&address| object.is_code(address)));
                routines.insert(range.start, (range.end, ops));
            }
        }

        let (mut ops, mut entries) = (Vec::new(), Vec::new());
        for (_, mut routine) in routines.into_values() {
            entries.push(ops.len());
            match ops.is_empty() {
                true => ops = routine,
                false => ops.append(&mut routine),
            }
        }
        if !object.target.facts().architected_scratch && descriptor.scratch_bytes > 0 {
            mark_scratch_buffers(object.target, &mut ops);
        }
        let mut code = Self {
            entry: ops.partition_point(|op| op.address < entry),
            ops,
            flow: Flow::default(),
            undecodable: decoder.undecodable,
        };
        entries.push(code.entry);
        code.flow = Flow::of(&code, &entries);
        code
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        (self.ops.binary_search_by_key(&address, |op| op.address)).ok()
    }

    /// Where the instruction may go, other than on. Calls are not followed.
    fn branch_target(&self, index: usize) -> Option<usize> {
        let op = &self.ops[index];
        self.index_of(match op.traits.control {
            Control::Branch | Control::Jump => {
                let words = i64::from(op.immediate()? as i16);
                op.end().wrapping_add_signed(4 * words)
            }
            // A branch too long for 16 bits computes its target just before.
            Control::Leave => (index.saturating_sub(8)..index)
                .find_map(|start| computed_address(&self.ops[start..index]))?,
            _ => return None,
        })
    }

    pub fn loop_depth(&self, index: usize) -> u32 {
        self.flow.block_of(index).depth
    }

    /// The instructions that follow one if no branch is taken, up to a call.
    pub fn after(&self, index: usize) -> impl Iterator<Item = &Op> {
        let pairs = self.ops[index..].windows(2);
        pairs
            .take_while(|pair| runs_into(&pair[0], &pair[1]))
            .map(|pair| &pair[1])
    }

    /// The instructions that lead to one if no branch is taken, the nearest first.
    pub fn before(&self, index: usize) -> impl Iterator<Item = &Op> {
        let pairs = self.ops[..=index].windows(2).rev();
        pairs
            .take_while(|pair| runs_into(&pair[0], &pair[1]))
            .map(|pair| &pair[0])
    }

    /// The first instructions of runs of adjacent 16-byte global loads, with their lengths.
    pub fn wide_load_runs(&self) -> Vec<(usize, u32)> {
        let mut runs: Vec<(usize, u32)> = Vec::new();
        for (index, op) in self.ops.iter().enumerate() {
            match (op.global_load_bytes(), runs.last_mut()) {
                (Some(16), Some((first, len))) if *first + *len as usize == index => *len += 1,
                (Some(16), _) => runs.push((index, 1)),
                _ => {}
            }
        }
        runs
    }
}

fn runs_into(op: &Op, next: &Op) -> bool {
    matches!(op.traits.control, Control::Next | Control::Branch) && op.end() == next.address
}

/// The address that `ops` begin to compute with `s_getpc` and an addition.
fn computed_address(ops: &[Op]) -> Option<u64> {
    let first = ops.first().filter(|op| op.name() == "s_getpc_b64")?;
    let mut additions = ops
        .iter()
        .take(5)
        .filter(|op| op.name().starts_with("s_add"));
    let distance = additions.next()?.sources().find_map(|source| match source {
        Operand::Literal(bits) => Some(bits as i32),
        _ => None,
    });
    Some(first.end().wrapping_add_signed(distance?.into()))
}

/// Older targets reach scratch memory with buffer instructions, through a descriptor that the
/// kernel is given in `s[0:3]` and may move.
fn mark_scratch_buffers(target: Target, ops: &mut [Op]) {
    debug_assert!(target.generation() <= Generation::Gfx10);
    let mut homes = vec![0];
    for op in ops {
        match &op.instruction.body {
            Body::Scalar(alu) if op.name() == "s_mov_b64" => {
                if let (Some(Operand::Sgpr { index, .. }), Some(Operand::Sgpr { index: 0, .. })) =
                    (alu.dst, alu.src[0])
                    && homes.len() == 1
                {
                    homes.push(index);
                }
            }
            Body::Buffer(access) => {
                if let Some(Operand::Sgpr { index, .. }) = access.descriptor
                    && homes.contains(&index)
                {
                    op.traits.class = Class::Scratch;
                }
            }
            _ => {}
        }
    }
}

impl<'a> Decoder<'a, '_> {
    fn routine(&mut self, range: Range<u64>) -> Vec<Op> {
        let bytes = self.object.text_in(range.clone());
        let mut ops: Vec<Op> = Vec::with_capacity(bytes.len() / 5);
        let (mut offset, mut is_reached, mut farthest_target) = (0, true, 0);
        while let Some(rest) = bytes.get(offset..).filter(|rest| !rest.is_empty()) {
            let address = range.start + offset as u64;
            is_reached |= address <= farthest_target;
            let Ok(instruction) = decode(self.object.target, self.wave, rest) else {
                if is_reached {
                    self.undecodable.push((address, rest));
                }
                let foreign = Target::ALL.into_iter().find_map(|other| {
                    let is_kin = other.generation() == self.object.target.generation();
                    is_kin.then(|| decode(other, self.wave, rest).ok())?
                });
                // Its length is a guess, so what follows is not blamed.
                is_reached = foreign.is_some();
                offset += foreign.map_or(4, |instruction| instruction.size.into());
                continue;
            };
            offset += usize::from(instruction.size);
            let key = (instruction.mnemonic.as_ptr(), instruction.mnemonic.len());
            let traits = *(self.traits.entry(key)).or_insert_with(|| Traits::of(&instruction));
            let mut op = Op {
                address,
                instruction,
                traits,
            };
            if op.dpp().is_some() {
                op.traits.class = Class::CrossLane;
            }
            if let (Control::Branch | Control::Jump, Some(words)) = (traits.control, op.immediate())
            {
                let target = op.end().wrapping_add_signed(4 * i64::from(words as i16));
                farthest_target = farthest_target.max(target);
            }
            is_reached &= op.falls_through();
            ops.push(op);
        }
        // A symbol without a size runs on into the padding.
        while (ops.pop_if(|op| matches!(op.name(), "s_nop" | "s_code_end"))).is_some() {}
        ops
    }
}
