//! What lane functions write in place of `<`, `if` and casts, which a [`super::Term`] cannot record.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use crate::operation::Value;
use crate::vector::Halves;

pub(crate) trait Compare: Copy {
    type Flag: Copy
        + From<bool>
        + Pick<Self>
        + BitAnd<Output = Self::Flag>
        + BitOr<Output = Self::Flag>
        + BitXor<Output = Self::Flag>
        + Not<Output = Self::Flag>;

    #[inline(always)]
    fn flag(self, is_set: bool) -> Self::Flag {
        is_set.into()
    }

    fn less(self, other: Self) -> Self::Flag;
    fn equal(self, other: Self) -> Self::Flag;
    fn at_most(self, other: Self) -> Self::Flag;
}

impl<T: Copy + PartialOrd> Compare for T {
    type Flag = bool;

    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self < other
    }

    #[inline(always)]
    fn equal(self, other: Self) -> bool {
        self == other
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }
}

pub(crate) trait Pick<T> {
    fn pick(self, if_set: T, if_clear: T) -> T;
}

impl<T> Pick<T> for bool {
    #[inline(always)]
    fn pick(self, if_set: T, if_clear: T) -> T {
        if self { if_set } else { if_clear }
    }
}

/// An integer.
pub(crate) trait Word:
    Compare + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    type Signed;
    type Unsigned;

    fn signed(self) -> Self::Signed;
    fn unsigned(self) -> Self::Unsigned;
    /// `value` in the type of `self`.
    fn constant(self, value: u32) -> Self;
    /// The upper half of the exact product.
    fn high_product(self, other: Self) -> Self;
    /// With whether it is not zero, which is what most scalar operations put in SCC.
    fn tested(self) -> (Self, Self::Flag);
}

macro_rules! words {
    ($($type:ty: $signed:ty, $unsigned:ty, $double:ty;)*) => {$(
        impl Word for $type {
            type Signed = $signed;
            type Unsigned = $unsigned;

            #[inline(always)]
            fn signed(self) -> $signed {
                self as $signed
            }

            #[inline(always)]
            fn unsigned(self) -> $unsigned {
                self as $unsigned
            }

            #[inline(always)]
            fn constant(self, value: u32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn high_product(self, other: Self) -> Self {
                ((<$double>::from(self) * <$double>::from(other)) >> Self::BITS) as Self
            }

            #[inline(always)]
            fn tested(self) -> (Self, bool) {
                (self, self != 0)
            }
        }
    )*};
}

words! {
    u32: i32, u32, u64;
    i32: i32, u32, i64;
    u64: i64, u64, u128;
    i64: i64, u64, i128;
}

/// A 32-bit integer. These are written so that the host's compiler vectorises them well.
pub(crate) trait Dword: Value {
    fn to_single(self) -> f32;

    #[inline(always)]
    fn bits(self) -> u32 {
        self.encode()[0]
    }

    #[inline(always)]
    fn with_high(self, high: impl Dword) -> Halves {
        Halves::decode([self.bits(), high.bits()])
    }

    #[inline(always)]
    fn add_with_carry(self, other: u32, carry: bool) -> (u32, bool) {
        let (a, b) = (self.bits(), other);
        let sum = a.wrapping_add(b).wrapping_add(carry.into());
        (sum, (a & b | (a | b) & !sum) >> 31 == 1)
    }

    #[inline(always)]
    fn subtract_with_borrow(self, other: u32, borrow: bool) -> (u32, bool) {
        let (a, b) = (self.bits(), other);
        let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
        (difference, (!a & b | (!a | b) & difference) >> 31 == 1)
    }

    /// Whether the sum overflows.
    #[inline(always)]
    fn carries(self, other: u32) -> bool {
        self.bits().wrapping_add(other) < other
    }

    /// The low dword of `self:low` shifted right by less than 32.
    #[inline(always)]
    fn funnel(self, low: u32, by: u32) -> u32 {
        low >> by | self.bits() << 1 << (31 - by)
    }
}

impl Dword for u32 {
    #[inline(always)]
    fn to_single(self) -> f32 {
        self as f32
    }
}

impl Dword for i32 {
    #[inline(always)]
    fn to_single(self) -> f32 {
        self as f32
    }
}
