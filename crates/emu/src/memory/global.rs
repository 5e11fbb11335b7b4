//! The regions of global memory that one thread has met in this launch.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::span::Span;
use crate::{Host, Region};

pub(crate) struct GlobalMemory<'a> {
    host: &'a dyn Host,
    regions: Vec<Region>,
    by_start: BTreeMap<u64, usize>,
}

/// The region that an instruction used last. It is only a guess, checked at each use.
#[derive(Default)]
pub(super) struct Hint(Cell<usize>);

impl<'a> GlobalMemory<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self {
            host,
            regions: Vec::new(),
            by_start: BTreeMap::new(),
        }
    }

    #[inline(always)]
    fn holds(&self, index: usize, address: u64) -> bool {
        self.regions
            .get(index)
            .is_some_and(|region| address.wrapping_sub(region.start) < region.len)
    }

    #[inline(always)]
    pub(super) fn span(&mut self, address: u64, hint: &Hint) -> Option<Span<'_>> {
        if !self.holds(hint.0.get(), address) {
            hint.0.set(self.find(address)?);
        }
        self.recent_span(hint)
    }

    /// The region that `hint` names, whatever addresses it holds.
    #[inline(always)]
    pub(super) fn recent_span(&self, hint: &Hint) -> Option<Span<'_>> {
        self.recent_region(hint).map(Span::of_region)
    }

    #[inline(always)]
    pub(super) fn recent_region(&self, hint: &Hint) -> Option<&Region> {
        self.regions.get(hint.0.get())
    }

    #[cfg(target_arch = "x86_64")]
    pub fn region_at(&mut self, address: u64) -> Option<&Region> {
        let index = self.find(address)?;
        self.regions.get(index)
    }

    #[cold]
    fn find(&mut self, address: u64) -> Option<usize> {
        let nearest = self
            .by_start
            .range(..=address)
            .next_back()
            .map(|(_, &index)| index);
        nearest
            .filter(|&index| self.holds(index, address))
            .or_else(|| {
                let (region, index) = (self.host.region(address)?, self.regions.len());
                self.by_start.insert(region.start, index);
                self.regions.push(region);
                self.holds(index, address).then_some(index)
            })
    }

    /// Fills as much of `into` as the region at `address` can, and says how much that was.
    pub fn read_prefix(&mut self, address: u64, into: &mut [u8]) -> usize {
        let Some(span) = self.span(address, &Hint::default()) else {
            return 0;
        };
        let length = span.remaining(address).min(into.len() as u64) as usize;
        span.read(address, &mut into[..length])
            .map_or(0, |()| length)
    }

    /// Moves bytes one at a time, because mapped ranges can lie side by side.
    #[cold]
    pub(super) fn across_regions(
        &mut self,
        address: u64,
        bytes: &mut [u8],
        is_store: bool,
    ) -> Option<()> {
        let hint = Hint::default();
        (0..)
            .zip(bytes.chunks_mut(1))
            .try_for_each(|(offset, byte)| {
                let address = address.wrapping_add(offset);
                let span = self.span(address, &hint)?;
                if is_store {
                    span.write(address, byte)
                } else {
                    span.read(address, byte)
                }
            })
    }
}
