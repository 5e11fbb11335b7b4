//! Bounds-checked access to bytes that kernels share.
//!
//! Kernels race on memory by design, so it is only ever reached through raw pointers: a racing
//! read gives some mixture of the bytes written, as it does on the device.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::transmute;
use std::ptr;
use std::sync::atomic::{
    AtomicU32, AtomicU64,
    Ordering::{Relaxed, SeqCst},
};

use super::solo::Solo;
use crate::wave::{CHUNK_LANES, Chunk, Row, chunks, join, lanes, split};
use crate::{Cpu, Region};

/// Bytes at `start..start + len` in some address space.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    host: *mut u8,
    start: u64,
    len: u64,
    writable: bool,
    _borrow: PhantomData<&'a ()>,
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub fn of_region(region: &'a Region) -> Self {
        Self {
            host: region.host,
            start: region.start,
            len: region.len,
            writable: region.writable,
            _borrow: PhantomData,
        }
    }

    /// The first `len` bytes of `rows`, from address 0.
    #[inline(always)]
    pub fn of_rows(rows: &'a mut [Row], len: u32) -> Self {
        let len = size_of_val(rows).min(len as usize) as u64;
        Self {
            host: rows.as_mut_ptr().cast(),
            start: 0,
            len,
            writable: true,
            _borrow: PhantomData,
        }
    }

    #[inline(always)]
    fn locate(self, address: u64, bytes: usize, writes: bool) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        let fits = offset < self.len && bytes as u64 <= self.len - offset;
        (fits && (self.writable || !writes)).then(|| self.host.wrapping_add(offset as usize))
    }

    /// How many bytes there are from `address` on.
    pub fn remaining(self, address: u64) -> u64 {
        self.len.saturating_sub(address.wrapping_sub(self.start))
    }

    #[inline(always)]
    pub fn read<T: Plain>(self, address: u64, into: &mut [T]) -> Option<()> {
        let from = self.locate(address, size_of_val(into), false)?;
        // SAFETY: the bytes are in the span, `into` is not, and any bytes are a valid `T`.
        unsafe { ptr::copy_nonoverlapping(from, into.as_mut_ptr().cast(), size_of_val(into)) };
        Some(())
    }

    #[inline(always)]
    pub fn write<T: Plain>(self, address: u64, from: &[T]) -> Option<()> {
        let into = self.locate(address, size_of_val(from), true)?;
        // SAFETY: the bytes are in the span and writable, and `from` is not in it.
        unsafe { ptr::copy_nonoverlapping(from.as_ptr().cast(), into, size_of_val(from)) };
        Some(())
    }

    /// The 4 or 8 bytes at `address`, if they are writable and aligned.
    #[inline(always)]
    pub fn word(self, address: u64, is_wide: bool) -> Option<Word<'a>> {
        let bytes = if is_wide { 8 } else { 4 };
        let host = self
            .locate(address, bytes, true)
            .filter(|host| host.addr() & (bytes - 1) == 0)?;
        // SAFETY: the bytes are in the span, writable and aligned.
        Some(unsafe {
            if is_wide {
                Word::Wide(AtomicU64::from_ptr(host.cast()))
            } else {
                Word::Narrow(AtomicU32::from_ptr(host.cast()))
            }
        })
    }

    /// Adds each wanted lane's amount to the dword at `base` plus its offset. Returns the lanes for
    /// which the span has no such dword.
    #[inline(never)]
    pub fn count(self, base: u64, offsets: &Row, amounts: &Row, wanted: u64) -> u64 {
        let Some(window) = self.window::<4, true>(base, 0) else {
            return wanted;
        };
        // Host code can update only memory that it sees at the device's address.
        let is_device_only = self.host.addr() as u64 != self.start;
        match (is_device_only && wanted.count_ones() > 4)
            .then(Solo::begin)
            .flatten()
        {
            Some(_solo) => window.each_counter(offsets, amounts, wanted, |counter, amount| {
                counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
            }),
            None => window.each_counter(offsets, amounts, wanted, |counter, amount| {
                _ = counter.fetch_add(amount, SeqCst)
            }),
        }
    }

    /// The span as lanes see it whose address is `base + (offset + addend) as u32`.
    #[inline(always)]
    pub fn window<const BYTES: usize, const STORE: bool>(
        self,
        base: u64,
        addend: u32,
    ) -> Option<Window<'a, BYTES, STORE>> {
        let last = self
            .len
            .checked_sub(BYTES as u64)
            .filter(|_| self.writable || !STORE)?;
        Some(Window {
            host: self.host,
            base: base.wrapping_sub(self.start),
            addend,
            last,
            _borrow: PhantomData,
        })
    }
}

/// An integer type: it has no padding and no invalid values.
pub(super) trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for u32 {}

#[derive(Clone, Copy)]
pub(super) enum Word<'a> {
    Narrow(&'a AtomicU32),
    Wide(&'a AtomicU64),
}

impl Word<'_> {
    #[inline(always)]
    pub fn add(self, value: u64) -> u64 {
        match self {
            Self::Narrow(word) => word.fetch_add(value as u32, SeqCst).into(),
            Self::Wide(word) => word.fetch_add(value, SeqCst),
        }
    }

    /// Replaces the value with `new` of it, and returns the old one.
    #[inline(always)]
    pub fn update(self, new: impl Fn(u64) -> u64) -> u64 {
        match self {
            Self::Narrow(word) => word
                .update(SeqCst, SeqCst, |old| new(old.into()) as u32)
                .into(),
            Self::Wide(word) => word.update(SeqCst, SeqCst, new),
        }
    }

    /// [`Self::update`] for memory that no other thread uses.
    #[inline(always)]
    pub fn update_alone(self, new: impl Fn(u64) -> u64) -> u64 {
        let old = match self {
            Self::Narrow(word) => word.load(Relaxed).into(),
            Self::Wide(word) => word.load(Relaxed),
        };
        match self {
            Self::Narrow(word) => word.store(new(old) as u32, Relaxed),
            Self::Wide(word) => word.store(new(old), Relaxed),
        }
        old
    }
}

/// `BYTES` can be moved at `host + place` for every place up to `last`.
#[derive(Clone, Copy)]
pub(super) struct Window<'a, const BYTES: usize, const STORE: bool> {
    host: *mut u8,
    base: u64,
    addend: u32,
    last: u64,
    _borrow: PhantomData<&'a ()>,
}

impl Window<'_, 4, true> {
    /// Returns the lanes whose dword is outside the window or misaligned.
    #[inline(always)]
    fn each_counter(
        self,
        offsets: &Row,
        amounts: &Row,
        wanted: u64,
        add: impl Fn(&AtomicU32, u32),
    ) -> u64 {
        let mut outside = 0;
        for lane in lanes(wanted) {
            let place = self.place(offsets[lane]);
            let counter = self.host.wrapping_add(place as usize).cast::<u32>();
            if place <= self.last && counter.is_aligned() {
                // SAFETY: the dword is inside the window, writable and aligned.
                add(unsafe { AtomicU32::from_ptr(counter) }, amounts[lane]);
            } else {
                std::hint::cold_path();
                outside |= 1 << lane;
            }
        }
        outside
    }
}

/// One lane's data; the first `BYTES` count.
type Element = [u32; 4];

/// Sixteen bytes that the host moves with one instruction.
#[cfg(target_arch = "x86_64")]
type Vector = std::arch::x86_64::__m128i;
#[cfg(target_arch = "aarch64")]
type Vector = std::arch::aarch64::uint32x4_t;

impl<const BYTES: usize, const STORE: bool> Window<'_, BYTES, STORE> {
    const DWORDS: usize = BYTES.div_ceil(4);

    #[inline(always)]
    fn place(&self, offset: u32) -> u64 {
        self.base
            .wrapping_add(offset.wrapping_add(self.addend).into())
    }

    /// Serves each chunk of `wanted` whose sixteen lanes are inside the window and evenly spaced
    /// in one of the usual ways. Returns the other lanes.
    #[inline(always)]
    pub fn regular_chunks(
        &self,
        cpu: Cpu,
        rows: &mut [Row],
        offsets: u16,
        data: u16,
        wanted: u64,
    ) -> u64 {
        let (offsets, data, mut left) = (usize::from(offsets), usize::from(data), 0);
        assert!(offsets < rows.len() && data + Self::DWORDS <= rows.len());
        if Self::DWORDS == 1 {
            let whole_wave = match wanted {
                u64::MAX => self.start_of::<BYTES>(cpu, &rows[offsets][..]),
                0xffff_ffff => self.start_of::<BYTES>(cpu, &rows[offsets][..32]),
                _ => None,
            };
            if let Some(start) = whole_wave {
                for (index, _) in chunks(wanted) {
                    // SAFETY: `start_of` found every lane's place inside the window.
                    unsafe {
                        self.strided::<BYTES>(
                            &mut rows[data..][..1],
                            index,
                            start + index * CHUNK_LANES * BYTES,
                        )
                    };
                }
                return 0;
            }
        }
        for (index, mask) in chunks(wanted) {
            let (offsets, data) = (rows[offsets].chunk(index), data..data + Self::DWORDS);
            if mask == 0xffff {
                if let Some(start) = self.start_of::<BYTES>(cpu, offsets) {
                    // SAFETY: `start_of` found every lane's place inside the window.
                    unsafe { self.strided::<BYTES>(&mut rows[data], index, start) };
                    continue;
                }
                if !STORE && let Some(start) = self.start_of::<0>(cpu, offsets) {
                    // SAFETY: as above.
                    unsafe { self.strided::<0>(&mut rows[data], index, start) };
                    continue;
                }
                // Compilers merge the loads of neighbouring elements, so lanes overlap.
                if !STORE
                    && BYTES > 4
                    && let Some(start) = self.start_of::<4>(cpu, offsets)
                {
                    for (dword, row) in rows[data].iter_mut().enumerate() {
                        // SAFETY: these are dwords of the lanes' elements, which are inside the window.
                        *row.chunk_mut(index) = unsafe {
                            self.host
                                .add(start + 4 * dword)
                                .cast::<Chunk>()
                                .read_unaligned()
                        };
                    }
                    continue;
                }
            }
            if STORE {
                // Where lanes store to the same place, the highest wins on every path.
                return wanted & u64::MAX << (index * CHUNK_LANES);
            }
            left |= u64::from(mask) << (index * CHUNK_LANES);
        }
        left
    }

    /// The first lane's place, if all are inside the window and `STRIDE` bytes apart.
    #[inline(always)]
    fn start_of<const STRIDE: usize>(&self, cpu: Cpu, offsets: &[u32]) -> Option<usize> {
        let last_lane = offsets.len() - 1;
        let (start, end) = (self.place(offsets[0]), self.place(offsets[last_lane]));
        let is_inside = end.wrapping_sub(start) == (last_lane * STRIDE) as u64
            && start <= end
            && end <= self.last;
        (is_inside && cpu.has_stride::<STRIDE>(offsets)).then_some(start as usize)
    }

    /// # Safety
    ///
    /// The place `start + lane * STRIDE` is inside the window for each lane of a chunk.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn strided<const STRIDE: usize>(&self, data: &mut [Row], index: usize, start: usize) {
        // A local copy tells the compiler that the registers and the memory do not overlap.
        let mut values = [[0; CHUNK_LANES]; 4];
        if STORE {
            for (values, row) in values.iter_mut().zip(&*data) {
                *values = *row.chunk(index);
            }
        }
        for lane in 0..CHUNK_LANES {
            let place = start + lane * STRIDE;
            if STORE {
                // SAFETY: passed on from the caller.
                unsafe {
                    self.store(
                        place,
                        [
                            values[0][lane],
                            values[1][lane],
                            values[2][lane],
                            values[3][lane],
                        ],
                    )
                };
            } else {
                // SAFETY: passed on from the caller.
                [
                    values[0][lane],
                    values[1][lane],
                    values[2][lane],
                    values[3][lane],
                ] = unsafe { self.load(place) };
            }
        }
        if !STORE {
            for (values, row) in values.iter().zip(data) {
                *row.chunk_mut(index) = *values;
            }
        }
    }

    /// Serves the `wanted` lanes that are inside the window, and returns the others. The host's
    /// gather instructions are no faster than this.
    #[inline(never)]
    pub fn single_lanes(self, rows: &mut [Row], offsets: u16, data: u16, wanted: u64) -> u64 {
        let (offsets, data, mut outside) = (usize::from(offsets), usize::from(data), 0);
        assert!(offsets < rows.len() && data + Self::DWORDS <= rows.len());
        for lane in lanes(wanted) {
            let place = self.place(rows[offsets][lane]);
            if place > self.last {
                std::hint::cold_path();
                outside |= 1 << lane;
            } else if STORE {
                let element = std::array::from_fn(|dword| {
                    if dword < Self::DWORDS {
                        rows[data + dword][lane]
                    } else {
                        0
                    }
                });
                // SAFETY: the place was just checked.
                unsafe { self.store_whole(place as usize, element) };
            } else {
                // SAFETY: the place was just checked.
                let element = unsafe { self.load_whole(place as usize) };
                for dword in 0..Self::DWORDS {
                    rows[data + dword][lane] = element[dword];
                }
            }
        }
        outside
    }

    /// Like [`Self::load`], but an aligned element is never a mixture of two stores. Atomic loads
    /// of 8 and 16 bytes are plain loads on the device, and look-back scans depend on this.
    ///
    /// # Safety
    ///
    /// As for [`Self::load`].
    #[inline(always)]
    unsafe fn load_whole(&self, place: usize) -> Element {
        // SAFETY: `BYTES` are readable there, the alignment is checked, and any bits are an element.
        unsafe {
            let from = self.host.add(place);
            match BYTES {
                8 if from.cast::<u64>().is_aligned() => {
                    let [low, high] = split(from.cast::<u64>().read_volatile());
                    [low, high, 0, 0]
                }
                16 if from.cast::<Vector>().is_aligned() => {
                    transmute::<Vector, Element>(from.cast::<Vector>().read_volatile())
                }
                _ => self.load(place),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::store`].
    #[inline(always)]
    unsafe fn store_whole(&self, place: usize, element: Element) {
        // SAFETY: `BYTES` are writable there, the alignment is checked, and any bits are a vector.
        unsafe {
            let into = self.host.add(place);
            match BYTES {
                8 if into.cast::<u64>().is_aligned() => into
                    .cast::<u64>()
                    .write_volatile(join(element[0], element[1])),
                16 if into.cast::<Vector>().is_aligned() => into
                    .cast::<Vector>()
                    .write_volatile(transmute::<Element, Vector>(element)),
                _ => self.store(place, element),
            }
        }
    }

    /// # Safety
    ///
    /// `place` is at most `last`.
    #[inline(always)]
    unsafe fn load(&self, place: usize) -> Element {
        let mut element = [0; 4];
        // SAFETY: `BYTES` are readable at each place of the window.
        unsafe {
            let from = self.host.add(place);
            match BYTES {
                1 => element[0] = from.read().into(),
                2 => element[0] = from.cast::<u16>().read_unaligned().into(),
                8 => [element[0], element[1]] = split(from.cast::<u64>().read_unaligned()),
                _ => {
                    for (index, dword) in element.iter_mut().enumerate().take(Self::DWORDS) {
                        *dword = from.cast::<u32>().add(index).read_unaligned();
                    }
                }
            }
        }
        element
    }

    /// # Safety
    ///
    /// `place` is at most `last`, and `STORE` is set.
    #[inline(always)]
    unsafe fn store(&self, place: usize, element: Element) {
        // SAFETY: a window for stores is made only of a writable span.
        unsafe {
            let into = self.host.add(place);
            match BYTES {
                1 => into.write(element[0] as u8),
                2 => into.cast::<u16>().write_unaligned(element[0] as u16),
                8 => into
                    .cast::<u64>()
                    .write_unaligned(join(element[0], element[1])),
                _ => {
                    for (index, &dword) in element.iter().enumerate().take(Self::DWORDS) {
                        into.cast::<u32>().add(index).write_unaligned(dword);
                    }
                }
            }
        }
    }
}
