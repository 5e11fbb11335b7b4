//! `data-race`: two accesses to one byte, at least one a write, that nothing orders.
//!
//! It does not matter in which order the two happened to run. What orders accesses is described in
//! [`crate::order`] and [`crate::workgroup`], and which kinds race in [`Kind::conflicts_with`].
//! Writes of one and the same value are left alone.

mod describe;
mod stores;

use wavelift_emu::{MemoryAccess, Space};
use wavelift_protocol::sanitizer::DATA_RACE;

use crate::{
    bits,
    memory::{Block, Conflict, Kind, Line, Op, Reach, Record, Rules, Standing},
    probe::Actor,
};
pub(crate) use describe::{between_lanes, with_host, with_transfer};
pub(crate) use stores::{Store, Stores};

pub(crate) struct Race {
    conflict: Conflict,
    /// The later access.
    site: u32,
    kind: Kind,
    lane: usize,
    space: Space,
    /// The line.
    address: u64,
}

/// Judges a kernel's access to one line.
pub(crate) struct Judge<'a, 'b> {
    actor: &'a mut Actor<'b>,
    access: &'a MemoryAccess<'a>,
    address: u64,
    /// `None` in LDS.
    block: Option<&'a Block>,
}

impl<'a, 'b> Judge<'a, 'b> {
    #[inline(always)]
    pub fn new(
        actor: &'a mut Actor<'b>,
        access: &'a MemoryAccess<'a>,
        address: u64,
        block: Option<&'a Block>,
    ) -> Self {
        Self {
            actor,
            access,
            address,
            block,
        }
    }

    #[inline(never)]
    fn standing_of_stranger(&mut self, earlier: &Record, new: &Record) -> Standing {
        let Actor {
            launch,
            order,
            recent,
            index,
            ..
        } = &mut *self.actor;
        let group = earlier.who().group();
        if !launch.running.operation.groups.contains(&group) {
            match recent.look_up(&launch.running, group) {
                (_, true) => return Standing::Settled,
                (id, _) if id.is_in(order.seen(*index)) => return Standing::Ordered,
                _ => {}
            }
        }
        order.standing_of_other(earlier, new)
    }

    /// The bytes of `mask` that this store changes, as far as that is known.
    fn changes(&self, mask: u64) -> u64 {
        let (first, end) = (
            u64::from(mask.trailing_zeros()),
            u64::from(64 - mask.leading_zeros()),
        );
        let global = self
            .block
            .map(|block| block.read(self.address + first..self.address + end));
        let mut changed = 0;
        for lane in bits(self.access.lanes) {
            let start = self.access.addresses[lane].wrapping_sub(self.address);
            for offset in 0..self.access.bytes {
                let byte = start.wrapping_add(offset.into());
                if byte < 64 && mask >> byte & 1 == 1 {
                    let old = match &global {
                        Some(bytes) => Some(bytes[(byte - first) as usize]),
                        None => self.actor.view.lds_byte(self.address + byte),
                    };
                    let new = stored_byte(self.actor, self.access, lane, offset);
                    changed |= u64::from(new.is_some() && new != old) << byte;
                }
            }
        }
        changed
    }

    /// Whether the store writes what `earlier` did.
    fn repeats(&self, earlier: &Record) -> bool {
        let stores = &self.actor.launch.sanitizer().stores;
        self.changes(earlier.mask) == 0
            || self.block.is_some()
                && (!stores.has_landed(earlier.who()) || self.changes(earlier.mask) == 0)
    }

    fn lane_at(&self, byte: u64) -> usize {
        let holds = |lane: &usize| {
            (self.address + byte).wrapping_sub(self.access.addresses[*lane])
                < self.access.bytes.into()
        };
        bits(self.access.lanes).find(holds).unwrap_or(0)
    }
}

fn stored_byte(actor: &Actor, access: &MemoryAccess, lane: usize, offset: u32) -> Option<u8> {
    let row = actor.view.vgpr(access.vgpr? + offset as u16 / 4)?;
    Some(row[lane].to_le_bytes()[offset as usize % 4])
}

impl Rules for Judge<'_, '_> {
    #[inline(always)]
    fn standing(&mut self, earlier: &Record, new: &Record) -> Standing {
        let (group, actor) = (earlier.who().group(), &*self.actor);
        if group == actor.order.group {
            actor.order.standing_of_own(actor.index, earlier)
        } else if group < actor.launch.running.settled {
            Standing::Settled
        } else {
            self.standing_of_stranger(earlier, new)
        }
    }

    #[inline(always)]
    fn rival(&self, earlier: &Record, new: &Record) -> Option<u64> {
        let (who, groups) = (earlier.who(), &self.actor.launch.running.operation.groups);
        match self.block {
            None => Some(who.0),
            Some(_) => Some(who.group())
                .filter(|group| *group != new.who().group() && groups.contains(group)),
        }
    }

    fn mates_are_alike(&self) -> bool {
        !self.actor.launch.facts.may_hand_over()
    }

    #[cold]
    fn judge(&mut self, conflicts: &[Conflict], line: &Line, new: &mut Record) {
        let reports = &self.actor.launch.sanitizer().reports;
        let site = new.site;
        let is_new = |conflict: &&Conflict| {
            !reports.has(DATA_RACE, site, conflict.earlier.site) || conflict.earlier.site == 0
        };
        let (kind, mut excused) = (new.kind(), 0);
        if kind.op() == Op::Write && conflicts.iter().any(|conflict| is_new(&conflict)) {
            let writes = conflicts.iter().map(|conflict| &conflict.earlier);
            for earlier in
                writes.filter(|earlier| earlier.kind().op() == Op::Write && earlier.site != 0)
            {
                excused |= if self.repeats(earlier) {
                    earlier.mask
                } else {
                    0
                };
            }
            if excused != 0 {
                new.set_kind(Kind::REDUNDANT_WRITE);
            }
            // Where atomic stores look plain, a location that is also read atomically gets the benefit.
            if self.block.is_some() && self.actor.launch.kernel.hides_atomic_stores() {
                let flags = line
                    .records
                    .iter()
                    .filter(|record| record.kind() == Kind::new(Op::Read, Reach::Device));
                let only_writes = conflicts
                    .iter()
                    .all(|conflict| conflict.earlier.kind().writes());
                excused |= flags
                    .filter(|_| only_writes)
                    .fold(0, |all, record| all | record.mask);
            }
        }
        for &(mut conflict) in conflicts {
            conflict.earlier.mask &= !excused;
            let may_begin_retry =
                conflict.earlier.kind().op() == Op::Exchange && kind.is_plain_read();
            let is_noted = may_begin_retry && self.actor.wave.read_of_exchanged.is_some();
            if conflict.earlier.mask == 0 || is_noted || !is_new(&&conflict) {
                continue;
            }
            let race = Race {
                conflict,
                site: new.site,
                kind,
                lane: self.lane_at(conflict.earlier.mask.trailing_zeros().into()),
                space: self.access.space,
                address: self.address,
            };
            if may_begin_retry {
                // It is the first read of a retry loop if the wave goes on to exchange too.
                self.actor
                    .wave
                    .read_of_exchanged
                    .get_or_insert_with(|| Box::new(race));
            } else {
                race.report(self.actor.here());
            }
        }
    }
}

/// Stands for the other site where a read is noted as the first of a retry loop.
const BEGINS_RETRY: u32 = u32::MAX - 1;

/// The wave compares and swaps, so its last plain read began a retry loop. Other waves may read
/// there and find that they need not try.
pub(crate) fn exchanges(actor: &mut Actor) {
    actor.wave.read_of_exchanged = None;
    if let Some(site) = actor.wave.last_read.take() {
        actor.here().at(site).claim(DATA_RACE, BEGINS_RETRY);
    }
}

/// The wave ends.
pub(crate) fn finish(actor: &mut Actor) {
    let reports = &actor.launch.sanitizer().reports;
    if let Some(race) = actor.wave.read_of_exchanged.take()
        && !reports.has(DATA_RACE, race.site, BEGINS_RETRY)
    {
        race.report(actor.here());
    }
}
