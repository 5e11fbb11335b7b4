//! A short path for the accesses that show nothing and hand nothing over, which are nearly all.
//!
//! It may give up at any point: the full path in [`super::access`] then comes to the same shadow.

use wavelift_emu::{MemoryAccess, Space};

use super::{
    Block, Habits, Kind, LINE_BYTES, Line, Record, Who, block::PAGE_BYTES, hand_off, pattern::Piece,
};
use crate::{
    Launch,
    checks::race::Store,
    low_bits,
    probe::{Group, Local},
};

/// What is in the past of a wave that has been handed nothing.
#[derive(Clone, Copy)]
pub(super) struct Horizon {
    /// Workgroups with lower numbers precede the launch.
    pub settled: u64,
    /// The launch's first workgroup, and how many it has.
    pub launch: (u64, u64),
    /// The workgroup's earlier times lie before its last barrier.
    pub barrier_time: u32,
    pub is_lds: bool,
    /// See [`super::Rules::mates_are_alike`].
    pub mates_are_alike: bool,
}

impl Horizon {
    #[inline(always)]
    pub fn precedes(&self, earlier: &Record, new: &Record) -> bool {
        let (who, own) = (earlier.who(), new.who());
        who.group() < self.settled
            || who == own
            || who.group() == own.group() && earlier.time < self.barrier_time
    }

    #[inline(always)]
    pub fn is_in_launch(&self, group: u64) -> bool {
        group.wrapping_sub(self.launch.0) < self.launch.1
    }
}

/// Checks and remembers an access by wave `index` of `group`, or gives false.
#[inline(always)]
pub(crate) fn take(
    launch: &Launch,
    local: &mut Local,
    group: &mut Group,
    index: usize,
    store: &Store,
    access: &MemoryAccess,
) -> bool {
    let base = access.addresses[access.lanes.trailing_zeros() as usize % 64];
    let Habits {
        patterns,
        block,
        routine: Some((space, kind)),
    } = &mut local.habits
    else {
        return false;
    };
    let (kind, is_lds) = (*kind, access.space == Space::Lds);
    let (wave, order) = (&mut group.waves[index], &mut group.order);
    let is_marked = wave.is_traced || is_lds && !group.suspects.lds.is_empty();
    if *space != access.space || is_marked || !order.seen(index).is_empty() {
        return false;
    }
    let pattern = patterns.of(access, base);
    if access.bytes >= 4 && !pattern.address_bits.is_multiple_of(4) {
        return false;
    }
    let (who, mut time) = (Who::new(order.group, index), order.time);
    if kind.writes() {
        if kind == Kind::WRITE && pattern.overlaps
            || wave.halves.awaits_store()
            || hand_off::may_set_flag(
                launch,
                &order.waves[index],
                &local.plan,
                kind,
                pattern,
                access,
            )
        {
            return false;
        }
        wave.has_written = true;
        if !is_lds && kind.is_cached_write() {
            time = order.time_of_store(index);
            order.stored(index, time);
            store.begin(who);
        }
    }
    let groups = &launch.running.operation.groups;
    let horizon = Horizon {
        settled: launch.running.settled,
        launch: (groups.start, groups.end - groups.start),
        barrier_time: order.barrier_time(),
        is_lds,
        mates_are_alike: !launch.facts.may_hand_over(),
    };
    let (new, first_line) = (
        Record::new(who, kind, time, local.site),
        base / LINE_BYTES * LINE_BYTES,
    );
    let is_taken = if is_lds {
        let limit = launch.shape.lds_bytes.into();
        in_lds(
            &mut group.lds,
            limit,
            group.epoch,
            new,
            first_line,
            &pattern.pieces,
            &horizon,
        )
    } else {
        match block {
            Some(block) if block.allocation.variables.is_empty() => {
                in_global(block, new, first_line, &pattern.pieces, &horizon)
            }
            _ => false,
        }
    };
    if is_taken && !kind.writes() {
        wave.last_read = Some(local.site);
    }
    is_taken
}

#[inline(always)]
fn in_lds(
    lds: &mut [Line],
    limit: u64,
    epoch: u64,
    new: Record,
    first_line: u64,
    pieces: &[Piece],
    horizon: &Horizon,
) -> bool {
    for piece in pieces {
        let address = first_line.wrapping_add(piece.offset);
        let Some(line) = lds.get_mut((address / LINE_BYTES) as usize) else {
            return false;
        };
        line.enter(epoch);
        let is_inside =
            address + LINE_BYTES <= limit || piece.mask & !low_bits(limit - address) == 0;
        if !is_inside || !line.pass(new.covering(piece.mask, piece.lanes), epoch, horizon, true) {
            return false;
        }
    }
    true
}

#[inline(always)]
fn in_global(
    block: &Block,
    new: Record,
    first_line: u64,
    mut pieces: &[Piece],
    horizon: &Horizon,
) -> bool {
    let (addresses, tracks_values) = (&block.allocation.addresses, block.tracks_values());
    // A line that the allocation holds only in part is left to the full path.
    let whole_lines = (addresses.end - addresses.start).saturating_sub(LINE_BYTES - 1);
    let line_of = |piece: &Piece| first_line.wrapping_add(piece.offset);
    let is_inside = |line: u64| line.wrapping_sub(addresses.start) < whole_lines;
    while let Some(start) = pieces.first().map(line_of) {
        if !is_inside(start) {
            return false;
        }
        let Some(mut page) = block.page(start, true) else {
            return false;
        };
        block.split(&mut page, start);
        while let [piece, rest @ ..] = pieces
            && let address = line_of(piece)
            && address / PAGE_BYTES == start / PAGE_BYTES
        {
            let new = new.covering(piece.mask, piece.lanes);
            let Some(line) = page.get_mut((address % PAGE_BYTES / LINE_BYTES) as usize) else {
                return false;
            };
            if !is_inside(address) || !line.pass(new, horizon.launch.0, horizon, tracks_values) {
                return false;
            }
            pieces = rest;
        }
    }
    true
}
