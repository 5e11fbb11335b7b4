//! Sorts the addresses of a wave's lanes into lines.
//!
//! An instruction nearly always spreads its lanes as it did the time before, so the answer is kept,
//! and using it again costs one vector comparison.

use wavelift_emu::MemoryAccess;

use super::{LINE_BYTES, Lanes};
use crate::{bits, low_bits};

/// The bytes of one line that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    /// From the line of the first lane, in bytes; it wraps.
    pub offset: u64,
    pub mask: u64,
    /// Packed [`Lanes`].
    pub lanes: u32,
}

/// From the first lane's address. Aligned, so that vector instructions can take them from memory.
#[repr(align(64))]
struct Distances([u64; 64]);

pub(super) struct Pattern {
    lanes: u64,
    /// The first lane's place in its line.
    start: u64,
    distances: Distances,
    pub pieces: Vec<Piece>,
    /// All lanes use one address.
    pub is_uniform: bool,
    /// Two lanes touch one byte.
    pub overlaps: bool,
    /// The bits that are set in any address.
    pub address_bits: u8,
}

/// Two, for the instructions that make two accesses.
#[derive(Default)]
pub(super) struct Patterns {
    kept: [Pattern; 2],
    last: usize,
    /// The one that was used before the last.
    expected: usize,
}

impl Patterns {
    /// `base` is the first lane's address.
    #[inline(always)]
    pub fn of(&mut self, access: &MemoryAccess, base: u64) -> &Pattern {
        // An instruction with two accesses alternates, and one with a single access repeats.
        let index = self.expected % 2;
        if !self.kept[index].fits(access, base) {
            return self.find(access, base);
        }
        (self.last, self.expected) = (index, self.last);
        &self.kept[index]
    }

    #[inline(never)]
    fn find(&mut self, access: &MemoryAccess, base: u64) -> &Pattern {
        let mut index = (self.expected + 1) % 2;
        if !self.kept[index].fits(access, base) {
            index = (self.last + 1) % 2;
            self.kept[index].learn(access, base);
        }
        (self.last, self.expected) = (index, self.last);
        &self.kept[index]
    }
}

impl Default for Pattern {
    /// It fits no access.
    fn default() -> Self {
        Self {
            lanes: 0,
            start: 0,
            distances: Distances([0; 64]),
            pieces: Vec::new(),
            is_uniform: false,
            overlaps: false,
            address_bits: 0,
        }
    }
}

impl Pattern {
    #[inline(always)]
    fn fits(&self, access: &MemoryAccess, base: u64) -> bool {
        if (self.lanes, self.start) != (access.lanes, base % LINE_BYTES) {
            return false;
        }
        if !matches!(access.lanes, u64::MAX | 0xffff_ffff) {
            return self.fits_some_lanes(access, base);
        }
        let mut differences = 0;
        for lane in 0..32 {
            differences |= access.addresses[lane].wrapping_sub(base) ^ self.distances.0[lane];
        }
        if access.lanes == u64::MAX {
            for lane in 32..64 {
                differences |= access.addresses[lane].wrapping_sub(base) ^ self.distances.0[lane];
            }
        }
        differences == 0
    }

    #[inline(never)]
    fn fits_some_lanes(&self, access: &MemoryAccess, base: u64) -> bool {
        bits(access.lanes)
            .all(|lane| access.addresses[lane].wrapping_sub(base) == self.distances.0[lane])
    }

    fn learn(&mut self, access: &MemoryAccess, base: u64) {
        (self.lanes, self.start, self.overlaps) = (access.lanes, base % LINE_BYTES, false);
        self.pieces.clear();
        if self.learn_table(access, base) {
            return;
        }
        let (ones, bytes) = (low_bits(access.bytes.into()), u64::from(access.bytes));
        let (mut spread, mut address_bits) = (0, 0);
        // A hash table of the pieces, by their number from 1.
        let mut slots = [0u8; 256];
        let mut open: Option<(u64, u64, Lanes)> = None;
        for lane in bits(access.lanes) {
            let distance = access.addresses[lane].wrapping_sub(base);
            self.distances.0[lane] = distance;
            let place = distance.wrapping_add(self.start);
            let (offset, start) = (place & !(LINE_BYTES - 1), place % LINE_BYTES);
            (spread, address_bits) = (spread | distance, address_bits | start);
            let (mask, lane) = (ones << start, lane as u8);
            let alone = |start| Lanes {
                first: lane,
                last: lane,
                start,
            };
            match &mut open {
                Some((line, touched, lanes)) if *line == offset => {
                    self.overlaps |= *touched & mask != 0;
                    let follows = start + u64::from(touched.leading_zeros()) == LINE_BYTES;
                    lanes.start.take_if(|_| !follows || lanes.last + 1 != lane);
                    (*touched, lanes.last) = (*touched | mask, lane);
                }
                _ => self.add(
                    open.replace((offset, mask, alone(Some(start as u8)))),
                    &mut slots,
                ),
            }
            if start + bytes > LINE_BYTES {
                let (next, rest) = (
                    offset.wrapping_add(LINE_BYTES),
                    ones >> (LINE_BYTES - start),
                );
                self.add(open.replace((next, rest, alone(None))), &mut slots);
            }
        }
        self.add(open, &mut slots);
        (self.is_uniform, self.address_bits) = (spread == 0, address_bits as u8);
    }

    /// Lanes that jump about in a small table, as those of a histogram do, defeat the prediction of
    /// branches. So this has none. It gives false for any other access.
    fn learn_table(&mut self, access: &MemoryAccess, base: u64) -> bool {
        const LINES: u64 = 64;
        let (first, count) = (access.lanes.trailing_zeros(), access.lanes.count_ones());
        let addresses = &access.addresses[..count as usize];
        let jumps = |pair: &[u64; 2]| pair[1].abs_diff(pair[0]) > LINE_BYTES;
        if first != 0
            || access.lanes.trailing_ones() != count
            || count < 16
            || addresses[..8]
                .array_windows()
                .filter(|pair| jumps(pair))
                .count()
                < 4
        {
            return false;
        }
        let origin = (base / LINE_BYTES * LINE_BYTES).wrapping_sub(LINES / 2 * LINE_BYTES);
        let (mut masks, mut overlap, mut used) = ([0u64; LINES as usize], 0, 0u64);
        let (ones, mut place_bits) = (low_bits(access.bytes.into()), 0);
        for (distance, address) in self.distances.0.iter_mut().zip(addresses) {
            let place = address.wrapping_sub(origin);
            let (line, mask) = (place / LINE_BYTES % LINES, ones << (place % LINE_BYTES));
            overlap |= masks[line as usize] & mask;
            masks[line as usize] |= mask;
            (*distance, used, place_bits) = (
                address.wrapping_sub(base),
                used | 1 << line,
                place_bits | place,
            );
        }
        // Aligned accesses of such a size stay in their lines.
        if place_bits >= LINES * LINE_BYTES
            || !access.bytes.is_power_of_two()
            || !place_bits.is_multiple_of(access.bytes.into())
        {
            return false;
        }
        let lanes = Lanes {
            last: count as u8 - 1,
            ..Lanes::NONE
        }
        .pack();
        self.pieces.extend(bits(used).map(|line| {
            Piece {
                offset: (line as u64)
                    .wrapping_sub(LINES / 2)
                    .wrapping_mul(LINE_BYTES),
                mask: masks[line],
                lanes,
            }
        }));
        (self.overlaps, self.is_uniform, self.address_bits) =
            (overlap != 0, false, place_bits as u8);
        true
    }

    #[inline]
    fn add(&mut self, run: Option<(u64, u64, Lanes)>, slots: &mut [u8; 256]) {
        let Some((offset, mask, lanes)) = run else {
            return;
        };
        let mut slot = (offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
        while let Some(index) = slots[usize::from(slot)].checked_sub(1) {
            let piece = &mut self.pieces[usize::from(index)];
            if piece.offset == offset {
                self.overlaps |= piece.mask & mask != 0;
                piece.mask |= mask;
                let (first, start) = (piece.lanes as u8 % 64, None);
                piece.lanes = Lanes {
                    first,
                    start,
                    ..lanes
                }
                .pack();
                return;
            }
            slot = slot.wrapping_add(1);
        }
        let lanes = lanes.pack();
        self.pieces.push(Piece {
            offset,
            mask,
            lanes,
        });
        slots[usize::from(slot)] = self.pieces.len() as u8;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use wavelift_emu::{Access, Space};

    use super::*;

    #[test]
    fn pieces_hold_exactly_the_bytes_of_the_active_lanes() {
        let mut random = fastrand::Rng::with_seed(3);
        for bytes in [1, 4, 12, 16] {
            let mut patterns = Patterns::default();
            for _ in 0..300 {
                let (start, stride) = (4096 + 62 * random.u64(..3), 4 * random.u64(..3));
                let mut addresses = std::array::from_fn(|lane| start + stride * lane as u64);
                let is_table = random.bool();
                let scattered = |random: &mut fastrand::Rng| {
                    if is_table {
                        4096 + 16 * random.u64(..64)
                    } else {
                        random.u64(..100_000)
                    }
                };
                for _ in 0..random.choice([0, 0, 1, 600]).unwrap() {
                    addresses[random.usize(..64)] = scattered(&mut random);
                }
                let some = random.u64(1..);
                let access = MemoryAccess {
                    space: Space::Global,
                    access: Access::Read,
                    bytes,
                    lanes: random.choice([u64::MAX, 0xffff_ffff, some]).unwrap(),
                    addresses: &addresses,
                    vgpr: None,
                };
                let each = bits(access.lanes).map(|lane| addresses[lane]);
                let all: Vec<_> = each.flat_map(|at| at..at + u64::from(bytes)).collect();
                let (base, expected) = (all[0], BTreeSet::from_iter(all.iter().copied()));
                let pattern = patterns.of(&access, base);
                let found = pattern.pieces.iter().flat_map(|piece| {
                    let line = (base / 64 * 64).wrapping_add(piece.offset);
                    bits(piece.mask).map(move |byte| line + byte as u64)
                });
                assert_eq!(BTreeSet::from_iter(found), expected);
                assert_eq!(pattern.overlaps, expected.len() < all.len());
            }
        }
    }
}
