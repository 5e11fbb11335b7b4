//! 64-bit integer arithmetic on pairs of 32-bit lanes.

use crate::formula::{Dword, Type};
use crate::operation::{Kind, Value};

/// A 64-bit integer left in its two registers. Address arithmetic is the most common vector work,
/// and this form needs no shuffling of lanes on the host.
#[derive(Clone, Copy)]
pub(crate) struct Halves {
    low: u32,
    high: u32,
}

impl Value for Halves {
    const KIND: Kind = u64::KIND;
    const TYPE: Option<Type> = u64::TYPE;

    #[inline(always)]
    fn decode([low, high]: [u32; 2]) -> Self {
        Self { low, high }
    }

    #[inline(always)]
    fn encode(self) -> [u32; 2] {
        [self.low, self.high]
    }
}

impl Halves {
    #[inline(always)]
    pub fn low(self) -> u32 {
        self.low
    }

    #[inline(always)]
    pub fn high(self) -> u32 {
        self.high
    }

    #[inline(always)]
    pub fn wrapping_shl(self, by: u32) -> Self {
        let near = self.shifted_left(by % 32);
        if by & 32 == 0 {
            near
        } else {
            0u32.with_high(near.low)
        }
    }

    #[inline(always)]
    pub fn wrapping_shr(self, by: u32) -> Self {
        self.shifted_right(by, 0)
    }

    #[inline(always)]
    pub fn wrapping_shr_signed(self, by: u32) -> Self {
        self.shifted_right(by, (self.high as i32 >> 31) as u32)
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> (Self, bool) {
        let low = self.low.wrapping_add(other.low);
        let (high, carry) = self.high.add_with_carry(other.high, low < self.low);
        (Self { low, high }, carry)
    }

    /// `by` is less than 32.
    #[inline(always)]
    pub fn shifted_left(self, by: u32) -> Self {
        Self {
            low: self.low << by,
            high: self.high << by | self.low >> 1 >> (31 - by),
        }
    }

    #[inline(always)]
    fn shifted_right(self, by: u32, fill: u32) -> Self {
        let (low, high) = (
            self.high.funnel(self.low, by % 32),
            fill.funnel(self.high, by % 32),
        );
        if by & 32 == 0 {
            Self { low, high }
        } else {
            Self {
                low: high,
                high: fill,
            }
        }
    }
}

/// For operands whose literals are sign-extended.
pub(super) trait Split {
    fn halves(self) -> Halves;
}

impl Split for i64 {
    #[inline(always)]
    fn halves(self) -> Halves {
        Halves::decode(self.encode())
    }
}
