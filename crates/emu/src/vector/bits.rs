//! Bit functions that scalar and vector instructions share.

use crate::formula::{Pick, Word};

/// A bit search gives -1 if it finds nothing.
#[inline(always)]
pub(crate) fn found<T: Word>(position: T, width: u32) -> T {
    position
        .equal(position.constant(width))
        .pick(position.constant(u32::MAX), position)
}

#[inline(always)]
pub(crate) fn leading_sign_bits(value: i32) -> u32 {
    found((value ^ value >> 31).leading_zeros(), 32)
}

#[inline(always)]
pub(crate) fn field_mask(width: u32, position: u32) -> u32 {
    (1u32.wrapping_shl(width) - 1).wrapping_shl(position)
}

#[inline(always)]
pub(crate) fn pack(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}
