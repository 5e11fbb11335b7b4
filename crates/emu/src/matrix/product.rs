//! Multiplies: registers are unpacked to singles, summed a tile at a time, and packed again.
//!
//! Integers go through singles too. No sum of their products reaches 2^24, so that is exact.

use std::cell::Cell;

use super::element::{Element, Items, insert};
use super::layout::{Layout, WIDE_TILE};
use super::tiles::accumulate;
use crate::Cpu;
use crate::number::{F16, f32_to_bf16};
use crate::step::Source;
use crate::wave::{Row, Wave, join, split};

/// The most items that any operand has.
const MAX_ITEMS: usize = 32;
/// How many terms share a pair of scales.
const SCALED_TERMS: usize = 32;

pub(super) struct Product {
    pub a: Factor,
    pub b: Factor,
    pub scales: Option<[Scale; 2]>,
    pub sums: Sums,
    pub layout: Layout,
}

pub(super) struct Factor {
    pub rows: u16,
    pub element: Element,
    pub items: usize,
    /// The sign bits to flip in each register.
    pub negated: u32,
    pub flushes: bool,
    /// The lane that each lane reads.
    pub shuffle: Option<Box<Row>>,
    /// For a sparse factor, the row that holds its 2-bit indices, and their lowest bit.
    pub indices: Option<(u16, u32)>,
}

/// Where each lane has a power of two, as an exponent of eight bits.
pub(super) struct Scale {
    pub row: u16,
    pub shift: u32,
}

/// C and D.
pub(super) struct Sums {
    pub initial: Source,
    pub result: u16,
    pub element: Element,
    /// Whether a 16-bit sum that has a register to itself is in the high half.
    pub half: Option<bool>,
    /// The sign bit, if it is to be cleared or flipped in C.
    pub cleared: u32,
    pub negated: u32,
    pub flushes: bool,
    pub saturates: bool,
}

#[repr(C, align(64))]
struct Unpacked {
    a: [Items; MAX_ITEMS + 1],
    b: [Items; MAX_ITEMS + 1],
    sums: [Items; MAX_ITEMS + 1],
}

thread_local! {
    /// Clearing this much stack for every instruction would take as long as multiplying.
    static UNPACKED: Cell<Option<Box<Unpacked>>> = const { Cell::new(None) };
}

impl Product {
    #[inline(always)]
    pub fn run(&self, cpu: Cpu, wave: &mut Wave) {
        let mut unpacked = UNPACKED.take().unwrap_or_else(|| {
            let zeros = [[0.0; 64]; MAX_ITEMS + 1];
            Box::new(Unpacked {
                a: zeros,
                b: zeros,
                sums: zeros,
            })
        });
        let Unpacked { a, b, sums } = &mut *unpacked;
        let layout = &self.layout;
        for (factor, items) in [(&self.a, &mut *a), (&self.b, &mut *b)] {
            factor.unpack(cpu, wave, items);
        }
        let sums = &mut sums[..layout.sum_items];
        if self.scales.is_none() && self.sums.are_plain_singles() {
            let registers =
                start_in_place(wave, self.sums.initial, self.sums.result, sums.len(), 1);
            accumulate(layout, &layout.terms, [a, b], registers);
        } else {
            self.sums.unpack(wave, sums);
            match &self.scales {
                None => accumulate(layout, &layout.terms, [a, b], sums),
                Some(scales) => accumulate_scaled(layout, scales, wave, [a, b], sums),
            }
            self.sums.pack(wave, sums);
        }
        UNPACKED.set(Some(unpacked));
    }
}

#[inline(always)]
fn flush(items: &mut [Items], smallest_normal: f32) {
    for value in items.as_flattened_mut() {
        *value = if value.abs() < smallest_normal {
            0f32.copysign(*value)
        } else {
            *value
        };
    }
}

/// For whole numbers below 2^24. Unlike `as`, which must saturate, this is vectorised.
#[inline(always)]
fn exact_integer(value: f32) -> i32 {
    const LAST_DIGIT_IS_ONE: f64 = (3u64 << 51) as f64;
    (f64::from(value) + LAST_DIGIT_IS_ONE).to_bits() as i32
}

impl Factor {
    #[inline(always)]
    fn unpack(&self, cpu: Cpu, wave: &Wave, items: &mut [Items]) {
        let registers = &wave.rows[self.rows.into()..];
        if self.element == Element::F16 {
            for ([lower, upper], register) in items[..self.items]
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(registers)
            {
                let outputs = lower
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(upper.as_chunks_mut().0);
                for ((lower, upper), pairs) in
                    outputs.zip(register[..wave.lane_count()].as_chunks::<8>().0)
                {
                    let mut pairs = *pairs;
                    pairs.iter_mut().for_each(|pair| *pair ^= self.negated);
                    [*lower, *upper] = cpu.widen_halves(pairs);
                }
            }
        } else {
            for (item, values) in items[..self.items].iter_mut().enumerate() {
                self.element.decode(registers, item, self.negated, values);
            }
        }
        if let Some(shuffle) = &self.shuffle {
            for values in &mut items[..self.items] {
                *values = shuffle.map(|lane| values[lane as usize % 64]);
            }
        }
        if self.flushes {
            let is_half = self.element == Element::F16;
            flush(
                &mut items[..self.items],
                if is_half {
                    F16::MIN_NORMAL
                } else {
                    f32::MIN_POSITIVE
                },
            );
        }
        if let Some((row, shift)) = self.indices {
            // From the last pair down, so that nothing is overwritten before it is read.
            for pair in (0..self.items / 2).rev() {
                let [first, second] = [items[2 * pair], items[2 * pair + 1]];
                for (position, values) in (0..).zip(&mut items[4 * pair..4 * pair + 4]) {
                    for lane in 0..64 {
                        let indices = wave.row(row)[lane] >> (shift + 4 * pair as u32);
                        let first = if indices & 3 == position {
                            first[lane]
                        } else {
                            0.0
                        };
                        values[lane] = first
                            + if indices >> 2 & 3 == position {
                                second[lane]
                            } else {
                                0.0
                            };
                    }
                }
            }
        }
    }
}

/// Copies C to the registers of D, and gives those. Each of the `items` takes `dwords` registers.
#[inline(always)]
fn start_in_place(
    wave: &mut Wave,
    initial: Source,
    result: u16,
    items: usize,
    dwords: usize,
) -> &mut [Row] {
    let (result, count) = (usize::from(result), items * dwords);
    match initial {
        Source::Row(row) if usize::from(row) == result => {}
        Source::Row(row) => wave
            .rows
            .copy_within(row.into()..usize::from(row) + count, result),
        Source::Uniform(value) => {
            let halves = split(value.pair(wave));
            for (index, row) in wave.rows[result..][..count].iter_mut().enumerate() {
                row.fill(halves[index % dwords]);
            }
        }
    }
    &mut wave.rows[result..][..count]
}

impl Sums {
    #[inline(always)]
    fn are_plain_singles(&self) -> bool {
        self.element == Element::F32
            && self.cleared | self.negated == 0
            && !self.flushes
            && !self.saturates
    }

    /// Where a sum is among the entries of its width.
    #[inline(always)]
    fn position(&self, item: usize) -> usize {
        self.half
            .map_or(item, |is_high| 2 * item + usize::from(is_high))
    }

    #[inline(always)]
    fn unpack(&self, wave: &Wave, items: &mut [Items]) {
        match self.initial {
            // C may be too large for a single, so it is added at the end.
            _ if self.element == Element::I32 => items.fill([0.0; 64]),
            Source::Row(row) => {
                for (item, values) in items.iter_mut().enumerate() {
                    self.element
                        .decode(&wave.rows[row.into()..], self.position(item), 0, values);
                }
            }
            Source::Uniform(value) => {
                let mut values = [0.0; 64];
                self.element
                    .decode(&[Row([value.dword(wave); 64])], 0, 0, &mut values);
                items.fill(values);
            }
        }
        if self.cleared | self.negated != 0 {
            for value in items.as_flattened_mut() {
                *value = f32::from_bits(value.to_bits() & !self.cleared ^ self.negated);
            }
        }
    }

    #[inline(always)]
    fn pack(&self, wave: &mut Wave, items: &mut [Items]) {
        if self.flushes {
            flush(items, f32::MIN_POSITIVE);
        }
        if self.element == Element::I32 {
            for (item, values) in items.iter_mut().enumerate() {
                let initial = match self.initial {
                    Source::Row(row) => wave.row(row + item as u16),
                    Source::Uniform(value) => &Row([value.dword(wave); 64]),
                };
                for (value, &initial) in values.iter_mut().zip(initial.iter()) {
                    let (initial, sum) = (initial as i32, exact_integer(*value));
                    let total = if self.saturates {
                        initial.saturating_add(sum)
                    } else {
                        initial.wrapping_add(sum)
                    };
                    *value = f32::from_bits(total as u32);
                }
            }
        } else if self.saturates {
            for value in items.as_flattened_mut() {
                *value = value.clamp(f32::MIN, f32::MAX);
            }
        }
        let registers = &mut wave.rows[self.result.into()..];
        for (item, values) in items.iter().enumerate() {
            if self.element.bits() == 32 {
                for (bits, value) in registers[item].iter_mut().zip(values) {
                    *bits = value.to_bits();
                }
                continue;
            }
            let mut codes = Row::ZERO;
            for (code, &value) in codes.iter_mut().zip(values) {
                *code = if self.element == Element::F16 {
                    F16(value).to_bits()
                } else {
                    f32_to_bf16(value)
                };
            }
            insert(registers, 16, self.position(item), &codes);
        }
    }
}

/// The scales multiply each block's sum, since alone either could take a single out of range.
#[inline(always)]
fn accumulate_scaled(
    layout: &Layout,
    scales: &[Scale; 2],
    wave: &Wave,
    [a, b]: [&[Items]; 2],
    sums: &mut [Items],
) {
    let [a_scales, b_scales] = scales.each_ref().map(|scale| {
        wave.row(scale.row)
            .map(|bits| super::convert::power_of_two(bits >> scale.shift))
    });
    for (block, terms) in layout.terms.chunks(SCALED_TERMS).enumerate() {
        let mut partial = [[0.0; 64]; 16];
        accumulate(layout, terms, [a, b], &mut partial);
        let [a_scales, b_scales] =
            [&a_scales, &b_scales].map(|scales| &scales[block * layout.size..]);
        for tile in &layout.tiles {
            let (lane, columns) = (
                usize::from(tile.lane),
                &b_scales[tile.column.into()..][..WIDE_TILE[1]],
            );
            for (item, row) in (usize::from(tile.item)..).zip(tile.rows) {
                let entries = sums[item][lane..].iter_mut().zip(&partial[item][lane..]);
                for ((sum, &partial), column) in entries.zip(columns) {
                    let scale = a_scales[usize::from(row)] * column;
                    *sum = f64::from(partial).mul_add(scale, (*sum).into()) as f32;
                }
            }
        }
    }
}

/// A product of doubles, where each factor has one item.
pub(super) struct Doubles {
    pub factors: [u16; 2],
    pub initial: Source,
    pub result: u16,
    /// The sign bit, if it is to be flipped in A, in B and in C.
    pub negated: [u64; 3],
    pub layout: Layout,
}

impl Doubles {
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        #[inline(always)]
        fn read(wave: &Wave, row: u16, negated: u64) -> Items<f64> {
            let (low, high, mut values) = (wave.row(row), wave.row(row + 1), [0.0; 64]);
            for (lane, value) in values.iter_mut().enumerate() {
                *value = f64::from_bits(join(low[lane], high[lane]) ^ negated);
            }
            values
        }
        let a = [read(wave, self.factors[0], self.negated[0]), [0.0; 64]];
        let b = [read(wave, self.factors[1], self.negated[1]), [0.0; 64]];
        let registers = start_in_place(wave, self.initial, self.result, self.layout.sum_items, 2);
        let (sums, _) = registers.as_chunks_mut::<2>();
        if self.negated[2] != 0 {
            for bits in sums.iter_mut().flat_map(|[_, high]| high.iter_mut()) {
                *bits ^= (self.negated[2] >> 32) as u32;
            }
        }
        accumulate(&self.layout, &self.layout.terms, [&a, &b], sums);
    }
}
