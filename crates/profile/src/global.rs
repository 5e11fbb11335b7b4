//! Counts one instruction's accesses to global memory.

use rustc_hash::FxHashMap;
use wavelift_emu::{Access, MemoryAccess};

use crate::l2::L2;
use crate::pattern::{self, Pattern};
use crate::{GlobalCounts, LINE_BYTES, lanes_of};

/// The arrangement of an instruction's latest access.
pub(crate) struct Footprint {
    pattern: Pattern,
    /// The contiguous ranges, in rising order, from the pattern's base.
    ranges: Vec<(i64, i64)>,
    bytes: u64,
    /// The distance between ranges, if it is always the same.
    stride: u64,
}

/// The caches as one workgroup sees them.
pub(crate) struct Caches<'a> {
    /// `None` for a workgroup that is only a sample.
    pub l2: Option<&'a L2>,
    pub die: usize,
    pub l1_sets: &'a mut [u64; 4],
    pub sample: &'a mut MissSample,
}

/// The misses of one line in sixteen.
#[derive(Default)]
pub(crate) struct MissSample {
    /// A bit for each die that fetched the line.
    pub dies: FxHashMap<u64, u8>,
    pub misses: u64,
}

impl Footprint {
    pub fn new() -> Self {
        Self {
            pattern: Pattern::NONE,
            ranges: Vec::new(),
            bytes: 0,
            stride: 0,
        }
    }

    fn learn(&mut self, access: &MemoryAccess) {
        self.pattern = Pattern::of(access);
        let base = pattern::base(access);
        let (mut starts, mut count) = ([0; 64], 0);
        for lane in lanes_of(access.lanes) {
            starts[count % 64] = access.addresses[lane].wrapping_sub(base) as i64;
            count += 1;
        }
        starts[..count].sort_unstable();
        self.ranges.clear();
        for &start in &starts[..count] {
            let end = start.saturating_add(access.bytes.into());
            match self.ranges.last_mut() {
                Some((_, last_end)) if start <= *last_end => *last_end = end,
                _ => self.ranges.push((start, end)),
            }
        }
        let lengths = self.ranges.iter().map(|&(start, end)| end.abs_diff(start));
        self.bytes = lengths.sum();
        let mut distances = (self.ranges.windows(2)).map(|pair| pair[1].0.abs_diff(pair[0].0));
        let first = distances.next().unwrap_or(0);
        self.stride = first * u64::from(distances.all(|distance| distance == first));
    }

    #[inline]
    pub fn count(&mut self, access: &MemoryAccess, caches: &mut Caches, counts: &mut GlobalCounts) {
        if !self.pattern.matches(access) {
            self.learn(access);
        }
        let (reads, writes) = (
            access.access != Access::Write,
            access.access != Access::Read,
        );
        let base = pattern::base(access);
        let line_at = |offset| base.wrapping_add_signed(offset) / LINE_BYTES;
        let (mut lines, mut next_line) = (0, 0);
        for &(start, end) in &self.ranges {
            let last = line_at(end - 1);
            for line in line_at(start).max(next_line)..last + 1 {
                caches.l1_sets[line as usize % 4] += 1;
                caches.touch(line, reads, writes, counts);
                lines += 1;
            }
            next_line = last + 1;
        }
        let directions = u64::from(reads) + u64::from(writes);
        counts.accesses += 1;
        counts.read_bytes += self.bytes * u64::from(reads);
        counts.written_bytes += self.bytes * u64::from(writes);
        counts.ranges += self.ranges.len() as u64 * directions;
        counts.lines += lines * directions;
        counts.needed_lines += self.bytes.div_ceil(LINE_BYTES) * directions;
        if self.stride == counts.stride {
            counts.strided_accesses += u64::from(self.stride != 0);
        } else if self.stride != 0 {
            (counts.stride, counts.strided_accesses) = (self.stride, 1);
        }
    }
}

impl Caches<'_> {
    #[inline]
    pub fn touch(&mut self, line: u64, reads: bool, writes: bool, counts: &mut GlobalCounts) {
        let Some(l2) = self.l2 else { return };
        let outcome = l2.touch(self.die, line, writes);
        counts.memory_lines += u64::from(outcome.missed && reads) + u64::from(outcome.dirtied);
        if outcome.missed {
            counts.l2_misses += 1;
            if line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 == 0 {
                *self.sample.dies.entry(line).or_default() |= 1 << (self.die % 8);
                self.sample.misses += 1;
            }
        }
    }
}
