//! Allocations and their shadows, which grow by the page as bytes are touched.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{LINE_BYTES, Line};
use crate::{Backtrace, HostPlace, Sanitizer, lock, low_bits};

pub(super) const PAGE_BYTES: u64 = 64 * LINE_BYTES;
const CHUNK_PAGES: u64 = 512;
/// The emulator lets a kernel touch an allocation up to a multiple of this, and faults beyond.
const PADDING: u64 = wavelift_arch::Target::ALLOCATION_PADDING;
const REMEMBERED_FREES: usize = 1 << 16;

/// Who reaches some memory without the sanitizer seeing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// No one, so a byte has no value until a kernel or a copy writes it.
    Device,
    /// A loader or another mapping may have filled it.
    Filled,
    /// The host, while no kernel uses it.
    Managed,
    /// The host, at any time.
    Host,
}

/// A named part of an allocation.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub addresses: Range<u64>,
}

/// Memory that kernels may be given.
pub struct Allocation {
    pub addresses: Range<u64>,
    pub residence: Residence,
    /// Such as "device allocation".
    pub noun: &'static str,
    pub device: Option<usize>,
    /// Where the program asked for it, if it did and so must also free it.
    pub origin: Option<Arc<dyn Backtrace>>,
    /// In order. The bytes just after each, unless they are another's, are out of bounds.
    pub variables: Vec<Variable>,
}

/// Copies out the bytes at an offset.
type Contents = Box<dyn Fn(u64, usize) -> Vec<u8> + Send + Sync>;

/// No line if it is untouched, and one for all while it has only been touched whole.
type Page = Mutex<Vec<Line>>;

pub(crate) struct Block {
    pub allocation: Arc<Allocation>,
    contents: Contents,
    /// Whether every write to it is seen.
    tracks_values: AtomicBool,
    /// Where the first page begins.
    base: u64,
    chunks: Box<[OnceLock<Box<[Page]>>]>,
}

impl Block {
    #[inline]
    pub fn holds(&self, address: u64) -> bool {
        self.allocation.addresses.contains(&address)
    }

    #[inline]
    pub fn tracks_values(&self) -> bool {
        self.tracks_values.load(Relaxed)
    }

    /// The bytes of a range inside it.
    pub fn read(&self, addresses: Range<u64>) -> Vec<u8> {
        let offset = addresses.start - self.allocation.addresses.start;
        (self.contents)(offset, (addresses.end - addresses.start) as usize)
    }

    /// A bit for each byte of the line at `address` that may be touched.
    #[inline]
    pub fn valid_bytes(&self, address: u64) -> u64 {
        let Allocation {
            addresses,
            variables,
            ..
        } = &*self.allocation;
        match variables.is_empty() {
            true => part_of_line(address, addresses),
            false => part_of_line(address, addresses) & !gaps(address, variables),
        }
    }

    /// Without making it, if `creates` is false and no page near it has been touched.
    #[inline(always)]
    pub(super) fn page(&self, address: u64, creates: bool) -> Option<MutexGuard<'_, Vec<Line>>> {
        let page = address.checked_sub(self.base)? / PAGE_BYTES;
        let chunk = self.chunks.get((page / CHUNK_PAGES) as usize)?;
        let make = || {
            let all = (self.allocation.addresses.end - self.base).div_ceil(PAGE_BYTES);
            let pages = (all - page / CHUNK_PAGES * CHUNK_PAGES).min(CHUNK_PAGES);
            (0..pages).map(|_| Page::default()).collect()
        };
        let pages = if creates {
            chunk.get_or_init(make)
        } else {
            chunk.get()?
        };
        pages.get((page % CHUNK_PAGES) as usize).map(lock)
    }

    /// Gives a page a line of its own for each that it covers.
    #[inline]
    pub(super) fn split(&self, page: &mut Vec<Line>, address: u64) {
        if page.len() <= 1 {
            let rest = self.allocation.addresses.end - address / PAGE_BYTES * PAGE_BYTES;
            let lines = rest.min(PAGE_BYTES).div_ceil(LINE_BYTES) as usize;
            page.reserve_exact(lines - page.len());
            page.resize(lines, page.first().cloned().unwrap_or_default());
        }
    }

    #[cfg(test)]
    pub(super) fn lines(&self) -> usize {
        let pages = self.chunks.iter().filter_map(OnceLock::get).flatten();
        pages.map(|page| lock(page).len()).sum()
    }
}

/// A bit for each byte of the line at `address` that lies in `range`.
#[inline]
pub(super) fn part_of_line(address: u64, range: &Range<u64>) -> u64 {
    low_bits(range.end.saturating_sub(address)) & !low_bits(range.start.saturating_sub(address))
}

fn gaps(address: u64, variables: &[Variable]) -> u64 {
    let first = variables.partition_point(|one| one.addresses.end + PADDING <= address);
    let near = variables[first..].iter().map(|one| &one.addresses);
    let (mut after, mut inside) = (0, 0);
    for range in near.take_while(|range| range.start < address + LINE_BYTES) {
        after |= part_of_line(address, &(range.end..range.end + PADDING));
        inside |= part_of_line(address, range);
    }
    after & !inside
}

/// Memory that is gone, and where it was freed.
pub(crate) type Freed = (Arc<Allocation>, HostPlace);

#[derive(Default)]
pub(crate) struct Blocks {
    live: Mutex<BTreeMap<u64, Arc<Block>>>,
    /// Latest first. A queued free is here already.
    freed: Mutex<VecDeque<Freed>>,
}

impl Blocks {
    /// The last block that starts at or before `address`.
    pub fn at_or_before(&self, address: u64) -> Option<Arc<Block>> {
        Some(lock(&self.live).range(..=address).next_back()?.1.clone())
    }

    pub fn after(&self, address: u64) -> Option<Arc<Block>> {
        Some(lock(&self.live).range(address..).next()?.1.clone())
    }

    /// The block that holds `address`, or in whose padding it lies.
    pub fn find(&self, address: u64) -> Option<Arc<Block>> {
        let reaches =
            |block: &Arc<Block>| address < block.allocation.addresses.end.next_multiple_of(PADDING);
        self.at_or_before(address).filter(reaches)
    }

    pub fn freed(&self, address: u64) -> Option<Freed> {
        let freed = lock(&self.freed);
        freed
            .iter()
            .find(|(gone, _)| gone.addresses.contains(&address))
            .cloned()
    }

    /// What the program has not asked to free.
    pub fn kept(&self) -> Vec<Arc<Allocation>> {
        lock(&self.live)
            .values()
            .map(|block| block.allocation.clone())
            .collect()
    }
}

impl Sanitizer {
    /// `contents` gives some bytes from an offset.
    pub fn allocated(
        &self,
        allocation: Allocation,
        contents: impl Fn(u64, usize) -> Vec<u8> + Send + Sync + 'static,
    ) {
        let Range { start, end } = allocation.addresses;
        let base = start / PAGE_BYTES * PAGE_BYTES;
        let chunks = (end - base).div_ceil(PAGE_BYTES * CHUNK_PAGES);
        let block = Block {
            tracks_values: (allocation.residence == Residence::Device).into(),
            allocation: Arc::new(allocation),
            contents: Box::new(contents),
            base,
            chunks: (0..chunks).map(|_| OnceLock::new()).collect(),
        };
        lock(&self.blocks.live).insert(start, Arc::new(block));
    }

    /// Another process may write to the allocation at `start`.
    pub fn shared(&self, start: u64) {
        if let Some(block) = self.blocks.find(start) {
            block.tracks_values.store(false, Relaxed);
        }
    }

    /// The program has asked to free the allocation at `start`, now or in the order of a stream.
    pub fn given_up(&self, start: u64, origin: Arc<dyn Backtrace>) {
        if let Some(block) = self.blocks.find(start) {
            let mut freed = lock(&self.blocks.freed);
            freed.truncate(REMEMBERED_FREES - 1);
            freed.push_front((block.allocation.clone(), origin));
        }
    }

    /// The allocation at `start` is gone.
    pub fn removed(&self, start: u64) {
        lock(&self.blocks.live).remove(&start);
    }
}
