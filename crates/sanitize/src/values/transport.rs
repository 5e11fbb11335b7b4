//! Marks on their way to and from memory, and between lanes.

use wavelift_emu::{Access, MemoryAccess, Space};
use wavelift_isa::Operand;

use super::{Cause, Class, Mark, Origin, Use, marks::bits_of_bytes};
use crate::{
    bits,
    checks::{bounds, shuffle, uninitialized},
    code::{Plan, operands},
    low_bits,
    memory::{Doubt, Kind, LINE_BYTES, Op},
    probe::Actor,
};

/// A lane's address, with the lane in it if each has memory of its own.
fn key(access: &MemoryAccess, lane: usize) -> u64 {
    let owner = if access.space == Space::Scratch {
        lane as u64
    } else {
        0
    };
    owner << 40 | access.addresses[lane]
}

/// The dwords of a lane's access: each one's number and bytes.
fn dwords(access: &MemoryAccess) -> impl Iterator<Item = (u16, u32)> + use<> {
    let bytes = access.bytes;
    (0..bytes.div_ceil(4)).map(move |dword| (dword as u16, bytes.min(4)))
}

impl Actor<'_> {
    fn use_operand(&mut self, operand: Operand, how: Use, counts: impl Fn(Mark) -> bool) {
        let (lanes, dwords) = match operand {
            Operand::Vgpr { dwords, .. } => (self.view.exec(), dwords),
            Operand::Sgpr { dwords, .. } => (1, dwords),
            _ => return,
        };
        for lane in bits(self.marked_lanes(operand) & lanes) {
            for dword in 0..dwords {
                let mark = self.mark_in(operand, dword, lane);
                if counts(mark) {
                    self.used(mark, how);
                }
            }
        }
    }

    /// What is loaded is marked later, when its addresses are known.
    pub(super) fn follow_memory(&mut self, plan: &Plan) {
        let instruction = &plan.instruction;
        if !instruction.mnemonic.contains("permute") {
            for operand in operands::addresses(instruction).into_iter().flatten() {
                self.use_operand(operand, Use::Address, |_| true);
            }
        }
        if instruction.mnemonic.contains("_atomic_") {
            // A compare-and-swap on part of a dword carries the other bytes along.
            let counts = |mark: Mark| mark.bits == u32::MAX;
            for operand in operands::data(instruction).into_iter().flatten() {
                self.use_operand(operand, Use::Store, counts);
            }
        }
        for result in operands::results(instruction) {
            match result {
                Operand::Vgpr { index, dwords } => {
                    let first = self.launch.kernel.register(index);
                    for register in first..first + u16::from(dwords) {
                        self.wave.registers.clear_lanes(register, self.view.exec());
                    }
                }
                Operand::Sgpr { index, dwords } => {
                    (index..index + dwords)
                        .for_each(|one| self.wave.registers.set_scalar(one, Mark::CLEAN));
                }
                _ => {}
            }
        }
    }

    pub(super) fn follow_shuffle(
        &mut self,
        plan: &Plan,
        from: Option<Operand>,
        to: Option<Operand>,
    ) {
        let (Some(from), Some(Operand::Vgpr { index, .. })) = (from, to) else {
            return;
        };
        let (exec, result) = (self.view.exec(), self.launch.kernel.register(index));
        if self.marked_lanes(from) & exec == 0 {
            return self.wave.registers.clear_lanes(result, exec);
        }
        let mark = |lane| match shuffle::source(self, plan, lane)
            .filter(|source| exec >> source & 1 == 1)
        {
            Some(source) => (lane, self.mark_in(from, 0, source)),
            None => (lane, Mark::CLEAN),
        };
        for (lane, mark) in bits(exec).map(mark).collect::<Vec<_>>() {
            self.wave.registers.set_vector(result, lane, mark);
        }
    }

    /// Adds a mark to one dword of what a lane loads.
    fn mark_loaded(
        &mut self,
        plan: &Plan,
        access: &MemoryAccess,
        lane: usize,
        dword: u16,
        mark: Mark,
    ) {
        let (name, registers) = (plan.instruction.mnemonic, &mut self.wave.registers);
        let (register, mark) = match (access.vgpr, operands::results(&plan.instruction).next()) {
            _ if mark.is_clean() => return,
            (Some(first), _) => (first + dword, mark),
            (_, Some(Operand::Sgpr { index, .. })) => {
                return registers.set_scalar(index + dword as u8, mark);
            }
            (_, Some(Operand::Vgpr { index, .. }))
                if name.contains("_d16") || access.access == Access::Atomic =>
            {
                let shift = if name.contains("_hi") { 16 } else { 0 };
                (
                    self.launch.kernel.register(index) + dword,
                    mark.with(mark.bits << shift),
                )
            }
            _ => return,
        };
        registers.set_vector(register, lane, mark.or(registers.vector(register, lane)));
    }

    /// Marks some bytes of what a lane loads.
    pub fn suspect(
        &mut self,
        plan: &Plan,
        access: &MemoryAccess,
        lane: usize,
        bytes: u64,
        cause: Cause,
    ) {
        let mark = self.suspects.mark(self.origin(access, lane, cause));
        for (dword, _) in dwords(access) {
            let part = mark.within(bits_of_bytes(bytes >> (4 * dword)));
            self.mark_loaded(plan, access, lane, dword, part);
        }
    }

    pub fn origin(&self, access: &MemoryAccess, lane: usize, cause: Cause) -> Origin {
        Origin {
            cause,
            space: access.space,
            site: self.site,
            wave: self.index as u8,
            lane: lane as u8,
            bytes: access.bytes as u8,
            address: access.addresses[lane],
        }
    }

    /// From LDS or scratch memory.
    pub fn load_marks(&mut self, plan: &Plan, access: &MemoryAccess) {
        for lane in bits(access.lanes) {
            for (dword, bytes) in dwords(access) {
                let memory = if access.space == Space::Lds {
                    &self.suspects.lds
                } else {
                    &self.wave.scratch
                };
                let mark = memory.get(key(access, lane) + 4 * u64::from(dword), bytes);
                self.mark_loaded(plan, access, lane, dword, mark);
            }
        }
    }

    #[inline]
    pub fn store_marks(&mut self, access: &MemoryAccess) {
        let is_kept = match access.space {
            Space::Global => false,
            Space::Lds => !self.suspects.lds.is_empty(),
            Space::Scratch => !self.wave.scratch.is_empty(),
        };
        if (is_kept || !self.wave.registers.is_empty()) && access.access == Access::Write {
            self.store_each_mark(access, is_kept);
        }
    }

    fn store_each_mark(&mut self, access: &MemoryAccess, overwrites: bool) {
        let registers = dwords(access).filter_map(|(dword, _)| Some(access.vgpr? + dword));
        let marked = registers.fold(0, |any, register| any | self.wave.registers.lanes(register));
        let full = low_bits(8 * u64::from(access.bytes.min(4))) as u32;
        for lane in bits(access.lanes & if overwrites { u64::MAX } else { marked }) {
            let mark_of = |actor: &Self, dword: u16| {
                let mark = access
                    .vgpr
                    .map(|first| actor.wave.registers.vector(first + dword, lane));
                mark.unwrap_or_default().within(full)
            };
            for (dword, bytes) in dwords(access) {
                let (mut mark, at) = (
                    mark_of(self, dword),
                    key(access, lane) + 4 * u64::from(dword),
                );
                if access.space == Space::Scratch {
                    self.wave.scratch.set(at, bytes, mark);
                    continue;
                }
                if mark.class() != Class::Undefined {
                    self.used(std::mem::take(&mut mark), Use::Store);
                }
                if access.space == Space::Lds {
                    self.suspects.lds.set(at, bytes, mark);
                } else if !mark.is_clean() {
                    // A structure may be copied with its padding, so a plain copy must be all unwritten.
                    let is_all =
                        || dwords(access).all(|(dword, _)| mark_of(self, dword).bits == full);
                    let may_be_padding = self.suspects.origins[mark.index()].cause
                        == Cause::Unwritten
                        && !mark.is_computed();
                    if !may_be_padding || is_all() {
                        self.used(mark, Use::Store);
                    }
                }
            }
        }
    }

    /// Finds the lanes behind the bytes that an access should not have touched.
    #[cold]
    pub fn resolve_doubts(
        &mut self,
        plan: &Plan,
        kind: Kind,
        access: &MemoryAccess,
        doubts: &[Doubt],
    ) {
        let wants_outside =
            doubts.iter().any(|doubt| doubt.outside != 0) && !bounds::is_reported(self);
        let wants_unwritten =
            doubts.iter().any(|doubt| doubt.unwritten != 0) && !uninitialized::is_reported(self);
        for lane in bits(if wants_outside || wants_unwritten {
            access.lanes
        } else {
            0
        }) {
            let (address, mut outside, mut unwritten) = (access.addresses[lane], 0, 0);
            for doubt in doubts {
                let own = |mask: u64| match doubt.line.wrapping_sub(address) {
                    ahead @ 1..LINE_BYTES => mask << ahead,
                    ahead => mask.unbounded_shr(ahead.wrapping_neg().min(64) as u32),
                } & low_bits(access.bytes.into());
                (outside, unwritten) = (
                    outside | own(doubt.outside),
                    unwritten | own(doubt.unwritten),
                );
            }
            if outside != 0 && wants_outside {
                bounds::check(self, plan, access, lane, outside);
            }
            match kind.op() {
                _ if unwritten == 0 || !wants_unwritten => {}
                Op::Update if !plan.swaps => self
                    .origin(access, lane, Cause::Unwritten)
                    .report(self.here(), None),
                _ => self.suspect(plan, access, lane, unwritten, Cause::Unwritten),
            }
        }
    }
}
