//! Marks, and the registers and memory that hold them.

use rustc_hash::FxHashMap;

use crate::{bits, low_bits};

/// What a mark stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// It passes into everything that is computed from it. The others survive only moves.
    Undefined,
    Misaligned,
    /// The halves of a 64-lane ballot.
    LowHalf,
    HighHalf,
}

/// The suspect bits of one dword, and where they came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    pub bits: u32,
    /// From the top: whether it was computed, the class, and an index.
    origin: u32,
}

impl Mark {
    pub const CLEAN: Self = Self { bits: 0, origin: 0 };
    const COMPUTED: u32 = 1 << 31;

    pub fn new(class: Class, index: usize) -> Self {
        Self {
            bits: u32::MAX,
            origin: (class as u32) << 29 | index as u32,
        }
    }

    pub fn is_clean(self) -> bool {
        self.bits == 0
    }

    pub fn class(self) -> Class {
        use Class::*;
        [Undefined, Misaligned, LowHalf, HighHalf][self.origin as usize >> 29 & 3]
    }

    pub fn index(self) -> usize {
        self.origin as usize % (1 << 29)
    }

    /// Whether it has been through arithmetic, and so is no padding that was merely copied.
    pub fn is_computed(self) -> bool {
        self.origin & Self::COMPUTED != 0
    }

    pub fn computed(self) -> Self {
        let origin = self.origin | Self::COMPUTED;
        Self { origin, ..self }
    }

    pub fn with(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub fn within(self, bits: u32) -> Self {
        self.with(self.bits & bits)
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_clean() {
            other
        } else {
            self.with(self.bits | other.bits)
        }
    }
}

/// Stands for SCC among the scalar registers.
pub(super) const SCC: u8 = 128;

struct Row {
    lanes: u64,
    marks: [Mark; 64],
}

/// The marks in one wave's registers.
#[derive(Default)]
pub(crate) struct Registers {
    rows: Vec<Option<Box<Row>>>,
    scalars: Vec<Mark>,
    /// How many rows and scalars hold any.
    marked: u32,
}

impl Registers {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.marked == 0
    }

    fn row(&self, register: u16) -> Option<&Row> {
        self.rows.get(usize::from(register))?.as_deref()
    }

    /// The lanes of a vector register that hold a mark.
    pub fn lanes(&self, register: u16) -> u64 {
        self.row(register).map_or(0, |row| row.lanes)
    }

    pub fn vector(&self, register: u16, lane: usize) -> Mark {
        let row = self.row(register).filter(|row| row.lanes >> lane & 1 == 1);
        row.map_or(Mark::CLEAN, |row| row.marks[lane])
    }

    pub fn clear_lanes(&mut self, register: u16, lanes: u64) {
        if let Some(Some(row)) = self.rows.get_mut(usize::from(register)) {
            self.marked -= u32::from(row.lanes != 0 && row.lanes & !lanes == 0);
            row.lanes &= !lanes;
        }
    }

    pub fn set_vector(&mut self, register: u16, lane: usize, mark: Mark) {
        if mark.is_clean() {
            return self.clear_lanes(register, 1 << lane);
        }
        let index = usize::from(register);
        if self.rows.len() <= index {
            self.rows.resize_with(index + 1, || None);
        }
        let row = self.rows[index].get_or_insert_with(|| {
            let marks = [Mark::CLEAN; 64];
            Box::new(Row { lanes: 0, marks })
        });
        self.marked += u32::from(row.lanes == 0);
        (row.lanes, row.marks[lane]) = (row.lanes | 1 << lane, mark);
    }

    pub fn scalar(&self, register: u8) -> Mark {
        self.scalars
            .get(usize::from(register))
            .copied()
            .unwrap_or_default()
    }

    pub fn set_scalar(&mut self, register: u8, mark: Mark) {
        let was_marked = !self.scalar(register).is_clean();
        if was_marked || !mark.is_clean() {
            self.scalars.resize(256, Mark::CLEAN);
            self.scalars[usize::from(register)] = mark;
            self.marked = self.marked + u32::from(!mark.is_clean()) - u32::from(was_marked);
        }
    }
}

/// The marks in LDS or scratch memory, by dword.
#[derive(Default)]
pub(crate) struct SparseMarks(FxHashMap<u64, Mark>);

impl SparseMarks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The dwords that hold `bytes` at `address`: each one's number, its bits, and how far up they
    /// move on their way from memory to a register.
    fn parts(address: u64, bytes: u32) -> impl Iterator<Item = (u64, u32, i32)> {
        let shift = 8 * (address % 4) as i32;
        let mask = low_bits(8 * u64::from(bytes)) << shift;
        let parts = [
            (address / 4, mask as u32, -shift),
            (address / 4 + 1, (mask >> 32) as u32, 32 - shift),
        ];
        parts.into_iter().filter(|part| part.1 != 0)
    }

    /// Of up to four bytes.
    pub fn get(&self, address: u64, bytes: u32) -> Mark {
        let part = |(dword, mask, up)| {
            let mark = self.0.get(&dword)?;
            Some(mark.with(shifted(mark.bits & mask, up)))
        };
        Self::parts(address, bytes)
            .filter_map(part)
            .fold(Mark::CLEAN, Mark::or)
    }

    pub fn set(&mut self, address: u64, bytes: u32, mark: Mark) {
        for (dword, mask, up) in Self::parts(address, bytes) {
            let old = self.0.remove(&dword).unwrap_or_default().within(!mask);
            let new = mark.with(shifted(mark.bits, -up) & mask).or(old);
            if !new.is_clean() {
                self.0.insert(dword, new);
            }
        }
    }
}

fn shifted(bits: u32, up: i32) -> u32 {
    if up < 0 { bits >> -up } else { bits << up }
}

/// Eight bits for each of the low four.
pub(super) fn bits_of_bytes(bytes: u64) -> u32 {
    bits(bytes % 16).fold(0, |all, byte| all | 0xff << (8 * byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sparse_marks_behave_as_bytes_do() {
        let (mut random, mut marks, mut plain) = (
            fastrand::Rng::with_seed(4),
            SparseMarks::default(),
            [0u8; 20],
        );
        for _ in 0..2000 {
            let (address, len) = (random.usize(..16), random.usize(1..=4));
            let mut bytes = [0; 4];
            bytes[..len].copy_from_slice(&plain[address..][..len]);
            assert_eq!(
                marks.get(address as u64, len as u32).bits,
                u32::from_le_bytes(bytes)
            );
            let new = if random.bool() { random.u32(..) } else { 0 };
            marks.set(address as u64, len as u32, Mark::CLEAN.with(new));
            plain[address..][..len].copy_from_slice(&new.to_le_bytes()[..len]);
        }
    }
}
