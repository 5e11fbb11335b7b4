//! The findings for each kind of race.

use std::sync::Arc;

use wavelift_diagnostic::{Finding, Related, Severity};
use wavelift_emu::MemoryAccess;
use wavelift_protocol::{codes::USE_AFTER_FREE, sanitizer::DATA_RACE};

use super::Race;
use crate::{
    Sanitizer, Transfer, bits,
    memory::{Block, Conflict, Kind, Op, Reach, Record, Standing},
    order::{Operation, Work},
    probe::Actor,
    report::{self, Here, note},
};

const ORDER_STREAMS: &str =
    "order the two with an event or a synchronise, or queue them on one stream";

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
    pub(super) fn report(&self, here: Here) {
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
