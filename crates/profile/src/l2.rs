//! A model of the L2: one cache for each compute die, least recently used, empty at each launch.
//!
//! Threads share it without locks. A race loses or doubles one line, which a model can bear.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::LINE_BYTES;

const SET_BITS: u32 = 11;
const SETS: usize = 1 << SET_BITS;
const DIRTY: u32 = 1;

pub(crate) struct L2 {
    /// By die, set and way; the latest use first.
    tags: Box<[AtomicU32]>,
    ways: usize,
    /// Part of every tag, so that a new value empties the cache.
    epoch: u32,
}

/// What one use of a line did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Use {
    pub missed: bool,
    pub dirtied: bool,
}

impl L2 {
    pub fn new(dies: u32, bytes_per_die: u32) -> Self {
        let ways = (bytes_per_die as usize / LINE_BYTES as usize / SETS).max(1);
        let tags = (0..dies as usize * SETS * ways).map(|_| AtomicU32::new(u32::MAX));
        Self {
            tags: tags.collect(),
            ways,
            epoch: 0,
        }
    }

    pub fn clear(&mut self) {
        self.epoch = self.epoch.wrapping_add(0x9e37_79b1);
    }

    #[inline]
    pub fn touch(&self, die: usize, line: u64, is_write: bool) -> Use {
        // AMD's hash is unpublished. This one keeps strides of a power of two apart.
        let upper = line >> SET_BITS;
        let set = (line ^ upper ^ upper >> SET_BITS) as usize % SETS;
        let ways = &self.tags[(die * SETS + set) * self.ways..][..self.ways];
        let tag = (upper as u32).wrapping_add(self.epoch) << 1;
        let (mut carried, mut found) = (ways[0].load(Relaxed), None);
        if carried & !DIRTY == tag {
            let dirtied = is_write && carried & DIRTY == 0;
            if dirtied {
                ways[0].store(tag | DIRTY, Relaxed);
            }
            return Use {
                missed: false,
                dirtied,
            };
        }
        for way in &ways[1..] {
            let next = way.load(Relaxed);
            way.store(carried, Relaxed);
            if next & !DIRTY == tag {
                found = Some(next);
                break;
            }
            carried = next;
        }
        let old = found.unwrap_or(tag);
        ways[0].store(old | u32::from(is_write), Relaxed);
        Use {
            missed: found.is_none(),
            dirtied: is_write && old & DIRTY == 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_its_size_for_each_die_until_it_is_cleared() {
        const LINES: u64 = (1 << 20) / LINE_BYTES;
        let mut cache = L2::new(2, 1 << 20);
        let misses = |cache: &L2, die, lines| {
            let missed = |&line: &u64| cache.touch(die, line, false).missed;
            (0..lines).filter(missed).count() as u64
        };
        assert_eq!(misses(&cache, 0, LINES), LINES);
        assert_eq!(misses(&cache, 0, LINES), 0);
        assert_eq!(misses(&cache, 1, 2 * LINES), 2 * LINES);
        assert_eq!(misses(&cache, 1, 2 * LINES), 2 * LINES);
        assert!(cache.touch(0, 5, true).dirtied);
        assert!(!cache.touch(0, 5, true).dirtied);
        cache.clear();
        assert_eq!(misses(&cache, 0, LINES), LINES);
    }
}
