//! What half, single and double precision have in common, so that an operation is written once.

use std::ops::{Add, Div, Mul, Neg, Sub};

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float as SoftFloat, FloatConvert};

use super::F16;
use crate::formula::Compare;
use crate::operation::{Kind, Value};

/// What lane functions may do to a float that is also to be compiled.
pub(crate) trait Real:
    Compare
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    fn is_single(self) -> bool;
    /// `value` in the format of `self`.
    fn like(self, value: f64) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn is_nan(self) -> Self::Flag;
    fn is_negative(self) -> Self::Flag;
    fn is_signalling(self) -> Self::Flag;
    fn quieted(self) -> Self;
    fn flushed(self) -> Self;
}

pub(crate) trait Float: Value + PartialOrd + Real<Flag = bool> {
    /// The same format in software, for other roundings than to nearest.
    type Soft: SoftFloat + FloatConvert<Quad>;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const MIN_NORMAL: Self;
    /// The largest value below one.
    const ALMOST_ONE: Self;

    /// For a half, `value` must fit a single: the rounding happens when it is written back.
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
    fn narrow(value: Quad, round: rustc_apfloat::Round) -> Self::Soft;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_even(self) -> Self;
    fn copysign(self, sign: Self) -> Self;

    #[inline(always)]
    fn is_infinite(self) -> bool {
        self.abs() == Self::INFINITY
    }
}

/// `$inner` is the host type, `$get` reads it and `$wrap` builds `$type` from it.
macro_rules! float {
    ($type:ty, $inner:ty, $soft:ty, $wrap:expr, $get:expr, $min_normal:expr, $almost_one:expr) => {
        #[allow(clippy::unnecessary_cast)]
        impl Float for $type {
            type Soft = $soft;
            const ZERO: Self = $wrap(0.0);
            const ONE: Self = $wrap(1.0);
            const INFINITY: Self = $wrap(<$inner>::INFINITY);
            const MIN_NORMAL: Self = $wrap($min_normal);
            const ALMOST_ONE: Self = $wrap($almost_one);

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                $wrap(value as $inner)
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                $get(self) as f64
            }

            fn narrow(value: Quad, round: rustc_apfloat::Round) -> $soft {
                value.convert_r(round, &mut false).value
            }

            float!(@unary $inner, $wrap, $get, floor floor, ceil ceil, trunc trunc,
                round_even round_ties_even);

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                $wrap(<$inner>::copysign($get(self), $get(sign)))
            }
        }

        impl Real for $type {
            #[inline(always)]
            fn is_single(self) -> bool {
                Self::KIND == Kind::Single
            }

            #[inline(always)]
            fn like(self, value: f64) -> Self {
                Self::from_f64(value)
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            float!(@unary $inner, $wrap, $get, abs abs, sqrt sqrt);

            #[inline(always)]
            fn flushed(self) -> Self {
                if Real::abs(self) < <Self as Float>::MIN_NORMAL {
                    Float::copysign(<Self as Float>::ZERO, self)
                } else {
                    self
                }
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                <$inner>::is_nan($get(self))
            }

            #[inline(always)]
            fn is_negative(self) -> bool {
                $get(self).is_sign_negative()
            }

            #[inline(always)]
            fn is_signalling(self) -> bool {
                Real::is_nan(self) & ($get(self).to_bits() != $get(self.quieted()).to_bits())
            }

            #[inline(always)]
            fn quieted(self) -> Self {
                $wrap(<$inner>::from_bits($get(self).to_bits() | 1 << (<$inner>::MANTISSA_DIGITS - 2)))
            }
        }
    };
    (@unary $inner:ty, $wrap:expr, $get:expr, $($name:ident $host:ident),*) => {$(
        #[inline(always)]
        fn $name(self) -> Self {
            $wrap(<$inner>::$host($get(self)))
        }
    )*};
}

#[inline(always)]
const fn same<T>(value: T) -> T {
    value
}

#[inline(always)]
fn held(value: F16) -> f32 {
    value.0
}

float!(
    F16,
    f32,
    Half,
    F16,
    held,
    F16::MIN_NORMAL,
    1.0 - 1.0 / 2048.0
);
float!(
    f32,
    f32,
    Single,
    same,
    same,
    f32::MIN_POSITIVE,
    1f32.next_down()
);
float!(
    f64,
    f64,
    Double,
    same,
    same,
    f64::MIN_POSITIVE,
    1f64.next_down()
);
