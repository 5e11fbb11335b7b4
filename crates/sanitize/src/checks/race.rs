//! `data-race`: two accesses to one byte, at least one a write, that nothing orders.
//!
//! It does not matter in which order the two happened to run. What orders accesses is described in
//! [`crate::order`] and [`crate::workgroup`], and which kinds race in [`Kind::conflicts_with`].
//! Writes of one and the same value are left alone.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Release},
        },
    },
    time::{Duration, Instant},
};

use wavelift_diagnostic::{Finding, Related, Severity};
use wavelift_emu::{MemoryAccess, Space};
use wavelift_protocol::{codes::USE_AFTER_FREE, sanitizer::DATA_RACE};

use crate::{
    Sanitizer, Transfer, bits, lock,
    memory::{Block, Conflict, Kind, Line, Op, Reach, Record, Rules, Standing, Who},
    order::{Operation, Work},
    probe::Actor,
    report::{self, Here, note},
};

const ORDER_STREAMS: &str =
    "order the two with an event or a synchronise, or queue them on one stream";

/// For each emulator thread, the wave whose store is in the shadow and perhaps not yet in memory.
#[derive(Default)]
pub(crate) struct Stores(Mutex<Vec<Arc<Slot>>>);

/// A cache line of its own, since it is written at every store.
#[derive(Default)]
#[repr(align(128))]
struct Slot(AtomicU64);

pub(crate) struct Store<'a> {
    own: Arc<Slot>,
    all: &'a Stores,
}

impl Stores {
    pub fn add(&self) -> Store<'_> {
        let own = Arc::<Slot>::default();
        lock(&self.0).push(own.clone());
        Store { own, all: self }
    }

    /// False if the store of `who` is still on its way after a short wait.
    fn has_landed(&self, who: Who) -> bool {
        let start = Instant::now();
        while lock(&self.0)
            .iter()
            .any(|slot| slot.0.load(Acquire) == who.0)
        {
            if start.elapsed() > Duration::from_millis(20) {
                return false;
            }
            std::thread::yield_now();
        }
        true
    }
}

impl Store<'_> {
    #[inline]
    pub fn begin(&self, who: Who) {
        self.own.0.store(who.0, Release);
    }

    #[inline]
    pub fn end(&self) {
        self.own.0.store(0, Release);
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        lock(&self.all.0).retain(|slot| !Arc::ptr_eq(slot, &self.own));
    }
}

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
        for &(mut conflict) in conflicts.iter().filter(is_new) {
            conflict.earlier.mask &= !excused;
            if conflict.earlier.mask == 0 {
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
            if conflict.earlier.kind().op() == Op::Exchange && kind.is_plain_read() {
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

fn noun(kind: Kind) -> &'static str {
    match (kind.op(), kind.reach()) {
        (Op::Read, Reach::Workgroup) => "block-scope atomic read",
        (Op::Write, Reach::Workgroup) => "block-scope atomic write",
        (_, Reach::Workgroup) => "block-scope atomic update",
        (Op::Read, _) => "read",
        (Op::Write, _) => "write",
        _ => "atomic update",
    }
}

/// Says who made an earlier access to a line, and where.
fn describe(sanitizer: &Sanitizer, operation: &Operation, earlier: &Record) -> Related {
    let (who, what) = (earlier.who(), noun(earlier.kind()));
    let (kernel, shape) = match &operation.work {
        Work::Kernel(kernel, shape) => (kernel, shape),
        Work::Transfer(name) => {
            return note(
                format!(
                    "the other access is the {what} by this {name}, on {}",
                    operation.queue
                ),
                operation.origin.frames(),
            );
        }
    };
    let lanes = earlier.lanes();
    let (first, last) = (usize::from(lanes.first), usize::from(lanes.last));
    let exact = lanes.start.zip(sanitizer.sites.bytes(earlier.site));
    let exact = exact.map(|(start, bytes)| {
        first + (earlier.mask.trailing_zeros().saturating_sub(start.into()) / bytes) as usize
    });
    let position = report::position(
        shape,
        kernel.descriptor.wave_size.lanes(),
        shape.workgroup_at(who.group() - operation.groups.start),
        who.wave(),
        Some(exact.map_or((first, last), |lane| (lane, lane))),
    );
    let message = format!(
        "the other access is the {what} by kernel `{}` ({position})",
        kernel.name
    );
    note(message, sanitizer.sites.stack(earlier.site))
}

impl Race {
    fn report(&self, here: Here) {
        let (here, Conflict { earlier, standing }) = (here.at(self.site), self.conflict);
        let (sanitizer, own) = (here.launch.sanitizer(), &here.launch.running.operation);
        // All copies share site 0, so one is told from another by its place in the host's code.
        let other = sanitizer.history.operation_of(earlier.who().group());
        let key = if earlier.site == 0 {
            !(Arc::as_ptr(&other.origin).addr() as u32 >> 4)
        } else {
            earlier.site
        };
        if !here.claim(DATA_RACE, key) {
            return;
        }
        let in_block =
            own.groups.start + here.launch.shape.number_of(here.workgroup) == earlier.who().group();
        let is_narrow = [self.kind, earlier.kind()]
            .iter()
            .any(|kind| kind.reach() == Reach::Workgroup);
        let (whose, remedy) = match standing {
            Standing::Unreleased => (
                "that was handed over without a fence, and so may still be in the writer's cache",
                "call __threadfence() between the write and setting the flag, or set it with release order at device scope",
            ),
            Standing::Unacquired => (
                "that was handed over, but this wave has not fenced since, and so may read a stale cache",
                "call __threadfence() between reading the flag and reading the data, or read the flag with acquire order",
            ),
            _ if other.id != own.id => (
                "on another stream, or in another branch of a graph",
                ORDER_STREAMS,
            ),
            _ if in_block => (
                "by another wave of the block",
                "put __syncthreads() between the two, or make both atomic",
            ),
            _ if is_narrow => (
                "by another block",
                "use atomics with device scope between blocks",
            ),
            _ => (
                "by another block",
                "split the kernel in two, give each block its own memory, or make both atomic",
            ),
        };
        let (place, allocation) = here.locate(
            self.space,
            self.address + u64::from(earlier.mask.trailing_zeros()),
        );
        let what = format!(
            "the {} {place} races with the {} {whose}",
            noun(self.kind),
            noun(earlier.kind())
        );
        let mut found = here.finding(DATA_RACE, Some(self.lane), &what, remedy);
        if standing == Standing::Unacquired {
            found.severity = Severity::Warning;
        }
        found.related.push(describe(sanitizer, &other, &earlier));
        found.related.extend(allocation);
        if other.id != own.id && earlier.site != 0 {
            found.related.push(other.note("the other kernel"));
        }
        here.emit(found, true);
    }
}

/// Lanes of one store that write different values to one address; which of them stays is undefined.
#[cold]
pub(crate) fn between_lanes(actor: &Actor, access: &MemoryAccess) {
    let mut lanes: smallvec::SmallVec<[usize; 64]> = bits(access.lanes).collect();
    lanes.sort_by_key(|&lane| access.addresses[lane]);
    let dword = |lane: usize, dword: u32| {
        let value = actor.view.vgpr(access.vgpr? + dword as u16)?[lane];
        Some(value << (32 - 8 * access.bytes.min(4)))
    };
    let differ = |&&[a, b]: &&[usize; 2]| {
        access.addresses[a] == access.addresses[b]
            && (0..access.bytes.div_ceil(4)).any(|index| dword(a, index) != dword(b, index))
    };
    let here = actor.here();
    let Some(&[other, lane]) = lanes
        .array_windows()
        .find(differ)
        .filter(|_| here.claim(DATA_RACE, u32::MAX))
    else {
        return;
    };
    let remedy = match lane - other {
        32 => {
            "the two lanes are 32 apart, so the index may assume 32 lanes in a wave; use warpSize"
        }
        _ => "let one thread write it, give each its own element, or use an atomic",
    };
    let (place, allocation) = here.locate(access.space, access.addresses[lane]);
    let what = format!(
        "the write {place} races with a write of another value by lane {other} of the same wave"
    );
    let mut found = here.finding(DATA_RACE, Some(lane), &what, remedy);
    let message = format!(
        "the other access is the same instruction ({})",
        here.position(Some(other))
    );
    found.related.push(note(message, here.stack()));
    found.related.extend(allocation);
    here.emit(found, true);
}

fn transfer_finding(transfer: &Transfer, what: &str, remedy: &str) -> Finding {
    let Operation {
        work,
        queue,
        origin,
        ..
    } = &*transfer.running.operation;
    let name = if let Work::Transfer(name) = work {
        name
    } else {
        "kernel"
    };
    let code = if transfer.is_free {
        USE_AFTER_FREE
    } else {
        DATA_RACE
    };
    report::finding(
        code,
        origin.frames(),
        format!("this {name}, on {queue}, {what}"),
        remedy,
    )
}

pub(crate) fn with_transfer(
    transfer: &Transfer,
    kind: Kind,
    earlier: &Record,
    block: &Block,
    line: u64,
) {
    let sanitizer = transfer.running.ticket.sanitizer;
    let other = sanitizer.history.operation_of(earlier.who().group());
    let place = block
        .allocation
        .locate(line + u64::from(earlier.mask.trailing_zeros()));
    let what = match (transfer.is_free, kind.writes()) {
        (true, _) => format!(
            "is not ordered after another stream's {} {place}",
            noun(earlier.kind())
        ),
        (_, true) => format!(
            "writes {place}, and races with another stream's {}",
            noun(earlier.kind())
        ),
        (_, false) => format!(
            "reads {place}, and races with another stream's {}",
            noun(earlier.kind())
        ),
    };
    let mut found = transfer_finding(transfer, &what, ORDER_STREAMS);
    found.related.push(describe(sanitizer, &other, earlier));
    found.related.extend(block.allocation.note());
    if earlier.site != 0 {
        found.related.push(other.note("the kernel"));
    }
    sanitizer.emit(found, true);
}

pub(crate) fn with_host(transfer: &Transfer, block: &Block) {
    let what = format!(
        "reads the {}, which the host changed after it queued the copy",
        block.allocation
    );
    let mut found = transfer_finding(
        transfer,
        &what,
        "synchronise with the copy before the host writes its source again",
    );
    found.related.extend(block.allocation.note());
    transfer.running.ticket.sanitizer.emit(found, false);
}
