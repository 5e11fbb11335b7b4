//! The registers of one wave.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use wavelift_arch::WaveSize;
use wavelift_isa::sgpr;

pub(crate) const CHUNK_LANES: usize = 16;

/// The lanes that host vector code handles at once: one cache line.
pub(crate) type Chunk = [u32; CHUNK_LANES];

/// One vector register. A 32-lane wave uses the first half.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [u32; 64]);

impl Row {
    pub const ZERO: Self = Self([0; 64]);

    #[inline(always)]
    pub fn from_fn(lane: impl FnMut(usize) -> u32) -> Self {
        Self(std::array::from_fn(lane))
    }

    #[inline(always)]
    pub fn chunk(&self, index: usize) -> &Chunk {
        &self.0.as_chunks().0[index % 4]
    }

    #[inline(always)]
    pub fn chunk_mut(&mut self, index: usize) -> &mut Chunk {
        &mut self.0.as_chunks_mut().0[index % 4]
    }

    /// Takes the lanes of `mask` from `new`.
    #[inline(always)]
    pub fn merge(&mut self, new: &Row, mask: u64) {
        if mask == u64::MAX {
            *self = *new;
            return;
        }
        for (index, mask) in chunks(mask) {
            merge_chunk(self.chunk_mut(index), new.chunk(index), mask);
        }
    }
}

impl Deref for Row {
    type Target = [u32; 64];

    #[inline(always)]
    fn deref(&self) -> &[u32; 64] {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u32; 64] {
        &mut self.0
    }
}

/// Each byte of a lane mask, spread over eight lanes.
pub(crate) static SPREAD_MASKS: [[u32; 8]; 256] = {
    let (mut table, mut bit) = ([[0; 8]; 256], 0);
    while bit < 256 * 8 {
        table[bit / 8][bit % 8] = ((bit / 8) as u32 >> (bit % 8) & 1).wrapping_neg();
        bit += 1;
    }
    table
};

/// The table hides the selection from the compiler, which would use AVX2's masked store: on AMD
/// hosts that is many times slower than a blend.
#[inline(always)]
pub(crate) fn merge_chunk(old: &mut Chunk, new: &Chunk, mask: u32) {
    let take = [mask, mask >> 8].map(|byte| &SPREAD_MASKS[byte as usize % 256]);
    let mut merged = *old;
    for lane in 0..CHUNK_LANES {
        merged[lane] ^= (merged[lane] ^ new[lane]) & take[lane / 8][lane % 8];
    }
    *old = merged;
}

pub(crate) use wavelift_isa::lanes::bits as lanes;

/// Each chunk up to the last active one, with its 16 bits of the mask.
#[inline(always)]
pub(crate) fn chunks(mut mask: u64) -> impl Iterator<Item = (usize, u32)> {
    let mut index = 0;
    std::iter::from_fn(move || {
        let chunk = (mask != 0).then_some((index, mask as u32 & 0xffff));
        mask >>= CHUNK_LANES;
        index += 1;
        chunk
    })
}

/// The layout of a wave's rows: the emulator's own, then the kernel's registers.
pub(crate) mod row {
    /// Holds each lane's number.
    pub const LANE_ID: u16 = 0;
    pub const FIRST_TEMPORARY: u16 = 1;
    pub const FIRST_VGPR: u16 = 40;
}

/// Scalar registers of the emulator's own, above the hardware's 128. Each is at least a pair.
pub(crate) mod slot {
    pub const ZERO: u8 = 128;
    pub const SCC: u8 = 130;
    /// Lane masks for work that ignores EXEC.
    pub const ALL_LANES: u8 = 132;
    pub const FIRST_LANE: u8 = 134;
    /// Takes writes to the null register, up to 16 dwords.
    pub const SINK: u8 = 136;
    pub const FIRST_TEMPORARY: u8 = 152;
}

#[derive(Clone)]
pub(crate) struct Wave {
    /// Long enough that no `u8` index and operand width can leave it.
    pub scalars: [u32; 256 + 16],
    pub rows: Vec<Row>,
    /// A bit for each lane that this size of wave has.
    pub all_lanes: u64,
    /// Private memory: row `n` holds dword `n` of every lane. It grows as it is used.
    pub scratch: Vec<Row>,
    pub scratch_limit_bytes: u32,
    /// The barrier phase that must begin before this wave goes on.
    pub awaited_phase: u32,
    /// What probes have asked for. The wave's mode follows at its next `after` hook.
    pub is_traced: Cell<bool>,
    /// A probe has asked to be called after this instruction.
    pub wants_after: Cell<bool>,
}

impl Wave {
    pub fn new() -> Self {
        Self {
            scalars: [0; _],
            rows: vec![Row::from_fn(|lane| lane as u32)],
            all_lanes: 0,
            scratch: Vec::new(),
            scratch_limit_bytes: 0,
            awaited_phase: 0,
            is_traced: Cell::new(false),
            wants_after: Cell::new(false),
        }
    }

    /// Fits the wave to a kernel. Like real registers, these keep what their last user left.
    pub fn configure(&mut self, size: WaveSize, vgprs: u32, scratch_limit_bytes: u32) {
        let rows = usize::from(row::FIRST_VGPR) + vgprs as usize;
        self.rows.resize(rows.max(self.rows.len()), Row::ZERO);
        self.all_lanes = u64::MAX >> (64 - size.lanes());
        self.scratch_limit_bytes = scratch_limit_bytes;
        self.set_pair(slot::ALL_LANES, self.all_lanes);
        self.set_pair(slot::FIRST_LANE, 1);
    }

    #[inline(always)]
    pub fn is_wide(&self) -> bool {
        self.all_lanes == u64::MAX
    }

    #[inline(always)]
    pub fn lane_count(&self) -> usize {
        if self.is_wide() { 64 } else { 32 }
    }

    #[inline(always)]
    pub fn scalar(&self, index: u8) -> u32 {
        self.scalars[usize::from(index)]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, index: u8, value: u32) {
        self.scalars[usize::from(index)] = value;
    }

    #[inline(always)]
    pub fn pair(&self, index: u8) -> u64 {
        join(
            self.scalars[usize::from(index)],
            self.scalars[usize::from(index) + 1],
        )
    }

    #[inline(always)]
    pub fn set_pair(&mut self, index: u8, value: u64) {
        let index = usize::from(index);
        self.scalars[index..index + 2].copy_from_slice(&split(value));
    }

    /// A lane mask, which takes one register in a 32-lane wave and two in a 64-lane wave.
    #[inline(always)]
    pub fn mask(&self, index: u8) -> u64 {
        if self.is_wide() {
            self.pair(index)
        } else {
            self.scalar(index).into()
        }
    }

    #[inline(always)]
    pub fn set_mask(&mut self, index: u8, mask: u64) {
        if self.is_wide() {
            self.set_pair(index, mask)
        } else {
            self.set_scalar(index, mask as u32)
        }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(sgpr::EXEC)
    }

    #[inline(always)]
    pub fn row(&self, index: u16) -> &Row {
        &self.rows[usize::from(index)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, index: u16) -> &mut Row {
        &mut self.rows[usize::from(index)]
    }

    /// One lane of a 32-bit or 64-bit register.
    #[inline(always)]
    pub fn lane(&self, row: u16, lane: usize, wide: bool) -> u64 {
        join(
            self.row(row)[lane],
            if wide { self.row(row + 1)[lane] } else { 0 },
        )
    }

    #[inline(always)]
    pub fn set_lane(&mut self, row: u16, lane: usize, wide: bool, value: u64) {
        self.row_mut(row)[lane] = value as u32;
        if wide {
            self.row_mut(row + 1)[lane] = (value >> 32) as u32;
        }
    }
}

#[inline(always)]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub(crate) fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
