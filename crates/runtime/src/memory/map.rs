//! Finding allocations by address, and saying where an address lies.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    ops::Range,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use super::{Allocation, Pointer, arena};
use crate::{Error, Result, lock, os, sanitizer};

const REMEMBERED_FREES: usize = 1 << 16;
/// An address further from any allocation is not blamed on one.
const NEAR: u64 = 1 << 32;

static LIVE: Mutex<BTreeMap<u64, Arc<Allocation>>> = Mutex::new(BTreeMap::new());
static FREED: Mutex<VecDeque<Landmark>> = Mutex::new(VecDeque::new());

pub(crate) fn insert(allocation: Allocation) -> Arc<Allocation> {
    let allocation = Arc::new(allocation);
    sanitizer::allocated(&allocation);
    lock(&LIVE).insert(allocation.start, allocation.clone());
    allocation
}

/// Kernels that are running keep the bytes alive.
pub(crate) fn remove(start: u64) {
    let Some(allocation) = lock(&LIVE).remove(&start) else {
        return;
    };
    sanitizer::removed(start);
    // Outside the arena, the C library will hand these addresses out again.
    if arena::contains(start) {
        let mut freed = lock(&FREED);
        if freed.len() == REMEMBERED_FREES {
            freed.pop_back();
        }
        freed.push_front(Landmark::of(&allocation));
    }
}

fn at_or_before(address: u64) -> Option<Arc<Allocation>> {
    Some(lock(&LIVE).range(..=address).next_back()?.1.clone())
}

/// The allocation that `pointer` points into.
pub fn find(pointer: Pointer) -> Option<Arc<Allocation>> {
    at_or_before(pointer.0).filter(|allocation| pointer.0 < allocation.end())
}

/// The allocation that holds all `len` bytes at `pointer`.
pub fn holding(pointer: Pointer, len: u64) -> Result<Arc<Allocation>> {
    let allocation = find(pointer).filter(|found| len > 0 && len <= found.end() - pointer.0);
    allocation.ok_or(Error::InvalidValue)
}

/// The allocation that a kernel's access at `address` falls in, padding included.
pub(crate) fn find_padded(address: u64) -> Option<Arc<Allocation>> {
    at_or_before(address).filter(|allocation| address < allocation.padded_end())
}

/// The allocations that start in `range`.
pub(super) fn within(range: Range<u64>) -> Vec<Arc<Allocation>> {
    lock(&LIVE)
        .range(range)
        .map(|(_, found)| found.clone())
        .collect()
}

pub(super) fn overlaps(range: Range<u64>) -> bool {
    at_or_before(range.end - 1).is_some_and(|allocation| allocation.end() > range.start)
}

/// Enough of an allocation to name it.
#[derive(Clone)]
pub(crate) struct Landmark {
    range: Range<u64>,
    noun: &'static str,
    device: Option<usize>,
}

impl Landmark {
    fn of(allocation: &Allocation) -> Self {
        let device = allocation
            .device
            .filter(|_| !allocation.kind.is_host_visible());
        Self {
            range: allocation.start..allocation.end(),
            noun: allocation.kind.noun(),
            device: device.map(|device| device.ordinal),
        }
    }
}

impl fmt::Display for Landmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.range;
        write!(f, "{} of {} bytes at {start:#x}", self.noun, end - start)?;
        self.device
            .map_or(Ok(()), |device| write!(f, " on device {device}"))
    }
}

/// Where an address lies. It prints as the end of "the address is ...".
pub(crate) enum Whereabouts {
    Inside(Arc<Allocation>, u64),
    Freed(Landmark),
    After(Landmark, u64),
    Before(Landmark, u64),
    Pageable,
    Null,
    Nowhere,
}

pub(crate) fn locate(address: u64) -> Whereabouts {
    if let Some(allocation) = find(Pointer(address)) {
        if !allocation.is_live.load(Relaxed) {
            return Whereabouts::Freed(Landmark::of(&allocation));
        }
        let offset = address - allocation.start;
        return Whereabouts::Inside(allocation, offset);
    }
    if let Some(freed) = lock(&FREED)
        .iter()
        .find(|freed| freed.range.contains(&address))
    {
        return Whereabouts::Freed(freed.clone());
    }
    let previous = at_or_before(address).map(|found| (address - found.end(), found));
    let next = lock(&LIVE)
        .range(address..)
        .next()
        .map(|(start, found)| (start - address, found.clone()));
    let reach = if arena::contains(address) {
        NEAR
    } else {
        arena::PAGE
    };
    let [previous, next] =
        [previous, next].map(|side| side.filter(|&(distance, _)| distance < reach));
    match (previous, next) {
        // Overruns are commoner than underruns, and go further.
        (Some((after, found)), next)
            if next.as_ref().is_none_or(|(before, _)| after / 8 <= *before) =>
        {
            Whereabouts::After(Landmark::of(&found), after)
        }
        (_, Some((before, found))) => Whereabouts::Before(Landmark::of(&found), before),
        _ if address < 1 << 20 => Whereabouts::Null,
        _ if os::readable_mapping(address).is_some() => Whereabouts::Pageable,
        _ => Whereabouts::Nowhere,
    }
}

impl fmt::Display for Whereabouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inside(found, offset) => {
                write!(f, "{offset} bytes into the {}", Landmark::of(found))
            }
            Self::Freed(freed) => write!(f, "in the freed {freed}"),
            Self::After(found, distance) => {
                write!(f, "{distance} bytes past the end of the {found}")
            }
            Self::Before(found, distance) => write!(f, "{distance} bytes before the {found}"),
            Self::Pageable => f.write_str("in pageable host memory"),
            Self::Null => f.write_str("a null pointer, or an offset from one"),
            Self::Nowhere => f.write_str("far from any allocation"),
        }
    }
}
