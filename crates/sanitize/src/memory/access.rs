//! The path of a kernel's access to global memory or LDS.

use std::sync::Arc;

use wavelift_emu::{MemoryAccess, Space};

use super::{
    Block, Kind, LINE_BYTES, Line, Op, Reach, Record, Who,
    block::PAGE_BYTES,
    pattern::{Pattern, Patterns, Piece},
};
use crate::{
    checks::{alignment, race},
    code::Plan,
    low_bits,
    probe::Actor,
};

/// What an instruction did the last time, and will probably do again.
#[derive(Default)]
pub(crate) struct Habits {
    pub(super) patterns: Patterns,
    pub(super) block: Option<Arc<Block>>,
    /// Its space and kind, if they do not depend on its addresses and it reads no flag.
    pub(super) routine: Option<(Space, Kind)>,
}

/// The bytes of one line that an access should not have touched.
#[derive(Clone, Copy)]
pub(crate) struct Doubt {
    pub line: u64,
    pub outside: u64,
    pub unwritten: u64,
}

impl Actor<'_> {
    #[inline]
    pub fn access(
        &mut self,
        plan: &Plan,
        habits: &mut Habits,
        lds: &mut [Line],
        access: &MemoryAccess,
    ) {
        let base = access.addresses[access.lanes.trailing_zeros() as usize % 64];
        let pattern = habits.patterns.of(access, base);
        let kind = plan.kind(access, pattern.is_uniform);
        let is_routine = [Kind::READ, Kind::WRITE].contains(&kind) || kind.op() == Op::Update;
        habits.routine = (is_routine
            && kind == plan.kind(access, !pattern.is_uniform)
            && !plan.acquires
            && !plan.is_scalar)
            .then_some((access.space, kind));
        let new = if kind.writes() {
            self.begin_write(plan, kind, pattern, access)
        } else {
            if kind.is_plain_read() && !self.launch.shape.own_memory.contains(&base) {
                self.wave.last_read = Some(self.site);
            }
            self.record(kind, self.order.time)
        };
        let line = base / LINE_BYTES * LINE_BYTES;
        let mut doubts = Vec::new();
        if access.space == Space::Lds {
            self.in_lds(lds, new, line, &pattern.pieces, access, &mut doubts);
        } else if !self.launch.shape.own_memory.contains(&base) {
            self.in_global(
                &mut habits.block,
                new,
                line,
                &pattern.pieces,
                access,
                &mut doubts,
            );
        }
        if kind.op() == Op::Read && access.space == Space::Lds && !self.suspects.lds.is_empty() {
            self.load_marks(plan, access);
        }
        if !doubts.is_empty() {
            self.resolve_doubts(plan, kind, access, &doubts);
        }
        if plan.is_scalar || !pattern.address_bits.is_multiple_of(4) {
            alignment::check(self, plan, access);
        }
        if plan.acquires && kind.reach() != Reach::Plain {
            self.expect_hand_off(kind, pattern, access, habits.block.as_deref());
        }
    }

    #[inline]
    fn record(&self, kind: Kind, time: u32) -> Record {
        Record::new(
            Who::new(self.order.group, self.index),
            kind,
            time,
            self.site,
        )
    }

    fn begin_write(
        &mut self,
        plan: &Plan,
        mut kind: Kind,
        pattern: &Pattern,
        access: &MemoryAccess,
    ) -> Record {
        self.store_marks(access);
        let here = self.here();
        self.wave.halves.stored(access.lanes, here);
        self.wave.has_written = true;
        if kind.op() == Op::Exchange {
            race::exchanges(self);
        }
        if kind == Kind::WRITE && pattern.overlaps {
            race::between_lanes(self, access);
        }
        let is_cached = access.space == Space::Global && kind.is_cached_write();
        let time = match is_cached {
            true => self.order.time_of_store(self.index),
            false => self.order.time,
        };
        let is_flag = self.publish(plan, kind, pattern, access);
        if is_flag {
            kind = Kind::new(Op::Write, Reach::Device);
        }
        let new = self.record(kind, time);
        if is_cached {
            self.order.stored(self.index, time);
            self.store.begin(new.who());
        }
        new
    }

    #[inline]
    fn in_lds(
        &mut self,
        lds: &mut [Line],
        new: Record,
        first_line: u64,
        pieces: &[Piece],
        access: &MemoryAccess,
        doubts: &mut Vec<Doubt>,
    ) {
        let (limit, epoch) = (self.launch.shape.lds_bytes, self.epoch);
        for piece in pieces {
            let address = first_line.wrapping_add(piece.offset);
            let valid = low_bits(u64::from(limit).saturating_sub(address));
            let mut unwritten = 0;
            if let Some(line) = lds.get_mut((address / LINE_BYTES) as usize) {
                let new = new.covering(piece.mask & valid, piece.lanes);
                line.enter(epoch);
                unwritten = visit(
                    line,
                    new,
                    epoch,
                    &mut race::Judge::new(self, access, address, None),
                );
            }
            doubt(doubts, address, piece.mask & !valid, unwritten);
        }
    }

    #[inline]
    fn in_global(
        &mut self,
        recent: &mut Option<Arc<Block>>,
        new: Record,
        first_line: u64,
        mut pieces: &[Piece],
        access: &MemoryAccess,
        doubts: &mut Vec<Doubt>,
    ) {
        let line_of = |piece: &Piece| first_line.wrapping_add(piece.offset);
        let first_byte = |piece: &Piece| line_of(piece) + u64::from(piece.mask.trailing_zeros());
        let epoch = self.launch.running.operation.groups.start;
        while let Some(first) = pieces.first() {
            let start = first_byte(first);
            if !recent.as_ref().is_some_and(|block| block.holds(start)) {
                *recent = self.launch.sanitizer().blocks.find(start);
            }
            // Other memory is the runtime's own, or else the emulator faults.
            let Some(block) = recent.as_deref() else {
                pieces = &pieces[1..];
                continue;
            };
            let Some(mut page) = block.page(start, true).filter(|_| block.holds(start)) else {
                doubt(doubts, line_of(first), first.mask, 0);
                pieces = &pieces[1..];
                continue;
            };
            block.split(&mut page, start);
            let is_near = |piece: &&Piece| {
                line_of(piece) / PAGE_BYTES == start / PAGE_BYTES && block.holds(first_byte(piece))
            };
            while let Some(piece) = pieces.first().filter(is_near) {
                let address = line_of(piece);
                let (line, valid) = (
                    &mut page[(address % PAGE_BYTES / LINE_BYTES) as usize],
                    block.valid_bytes(address),
                );
                let mut judge = race::Judge::new(self, access, address, Some(block));
                let unwritten = visit(
                    line,
                    new.covering(piece.mask & valid, piece.lanes),
                    epoch,
                    &mut judge,
                );
                let unwritten = if block.tracks_values() { unwritten } else { 0 };
                doubt(doubts, address, piece.mask & !valid, unwritten);
                pieces = &pieces[1..];
            }
        }
    }
}

/// Gives the bytes that the access reads and that had no value.
#[inline(always)]
fn visit(line: &mut Line, new: Record, epoch: u64, judge: &mut race::Judge) -> u64 {
    if new.mask == 0 {
        return 0;
    }
    line.access(new, epoch, judge);
    let unwritten = new.mask & !line.written;
    if new.kind().writes() {
        line.written |= new.mask;
    }
    if new.kind().op() == Op::Write {
        0
    } else {
        unwritten
    }
}

#[inline(always)]
fn doubt(doubts: &mut Vec<Doubt>, line: u64, outside: u64, unwritten: u64) {
    if outside | unwritten != 0 {
        doubts.push(Doubt {
            line,
            outside,
            unwritten,
        });
    }
}
