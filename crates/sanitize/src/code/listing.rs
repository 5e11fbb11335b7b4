//! The instructions of one function, and walks along its branches.

use std::hash::Hash;

use rustc_hash::FxHashSet;
use wavelift_isa::{Body, Instruction, ScalarAlu, decode};

use super::{Kernel, operands};

pub(crate) struct Listing {
    addresses: Vec<u64>,
    pub instructions: Vec<Instruction>,
}

/// What a walk does at an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Walk {
    On,
    /// Gives up this path.
    Stop,
    Found,
}

impl Listing {
    /// It ends at the first bytes that are no instruction.
    pub(super) fn decode(kernel: &Kernel, start: u64, code: &[u8]) -> Self {
        let (mut addresses, mut instructions, mut offset) = (Vec::new(), Vec::new(), 0);
        while let Ok(next) = decode(kernel.target, kernel.descriptor.wave_size, &code[offset..]) {
            addresses.push(start + offset as u64);
            offset += usize::from(next.size);
            instructions.push(next);
        }
        Self {
            addresses,
            instructions,
        }
    }

    pub(super) fn index_of(&self, pc: u64) -> Option<usize> {
        self.addresses.binary_search(&pc).ok()
    }

    pub(super) fn address(&self, index: usize) -> u64 {
        self.addresses[index]
    }

    /// The instruction that makes what a store takes, or the first to use what another gives.
    pub fn partner(&self, index: usize) -> Option<usize> {
        const REACH: usize = 64;
        let (all, own) = (&self.instructions, &self.instructions[index]);
        if let Some(data) = operands::data(own)[0] {
            let makes = |&other: &usize| {
                operands::results(&all[other]).any(|one| operands::overlap(one, data))
            };
            return (0..index).rev().take(REACH).find(makes);
        }
        let result = operands::results(own).next()?;
        let uses = |&other: &usize| {
            operands::sources(&all[other]).any(|one| operands::overlap(one, result))
        };
        (index + 1..all.len()).take(REACH).find(uses)
    }

    /// The instruction whose line this one has, if it has lost its own. All of a clause get the line
    /// of its first, which is surely wrong where an atomic and a plain access meet.
    pub fn lender_of_line(&self, index: usize) -> Option<usize> {
        let is_atomic = |index: usize| self.instructions[index].mnemonic.contains("_atomic_");
        let first = (1..index).rev().take(8).find(|&first| {
            let clause = &self.instructions[first - 1];
            let reaches = |alu: &ScalarAlu| {
                alu.immediate
                    .is_some_and(|more| first + usize::from(more % 64) >= index)
            };
            clause.mnemonic == "s_clause"
                && matches!(&clause.body, Body::Scalar(alu) if reaches(alu))
        });
        let first = first.filter(|&first| is_atomic(first) != is_atomic(index));
        first.or_else(|| self.pointer_load(index))
    }

    /// For a scalar load, the scalar load just before it that gave its address.
    fn pointer_load(&self, index: usize) -> Option<usize> {
        const REACH: usize = 16;
        let is_load =
            |index: &usize| matches!(self.instructions[*index].body, Body::ScalarMemory(_));
        let base = operands::addresses(&self.instructions[Some(index).filter(is_load)?])[0]?;
        let makes = |&other: &usize| {
            operands::results(&self.instructions[other]).any(|one| operands::overlap(one, base))
        };
        (0..index).rev().take(REACH).find(makes).filter(is_load)
    }

    /// Calls and returns have none: the calling convention settles everything there.
    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let Instruction {
            mnemonic,
            size,
            body,
            ..
        } = &self.instructions[index];
        let branches = *mnemonic == "s_branch" || mnemonic.starts_with("s_cbranch");
        let target = match body {
            Body::Scalar(alu) if branches => alu.immediate.and_then(|distance| {
                let next = self.addresses[index] + u64::from(*size);
                self.index_of(next.wrapping_add_signed(4 * i64::from(distance as i16)))
            }),
            _ => None,
        };
        let leaves = [
            "s_branch",
            "s_endpgm",
            "s_setpc_b64",
            "s_swappc_b64",
            "s_call_b64",
        ];
        let goes_on = !leaves.contains(mnemonic) && index + 1 < self.instructions.len();
        target.into_iter().chain(goes_on.then_some(index + 1))
    }

    /// Whether `step` finds something on any path after `start`, within `limit` instructions in all.
    pub fn search<State: Copy + Eq + Hash>(
        &self,
        start: usize,
        state: State,
        limit: usize,
        step: impl Fn(usize, &Instruction, &mut State) -> Walk,
    ) -> bool {
        let mut seen = FxHashSet::default();
        let mut open: std::collections::VecDeque<_> =
            self.successors(start).map(|next| (next, state)).collect();
        while let Some((index, mut state)) = open.pop_front().filter(|_| seen.len() < limit) {
            if !seen.insert((index, state)) {
                continue;
            }
            match step(index, &self.instructions[index], &mut state) {
                Walk::On => open.extend(self.successors(index).map(|next| (next, state))),
                Walk::Stop => {}
                Walk::Found => return true,
            }
        }
        false
    }
}
