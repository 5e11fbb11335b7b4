//! A value that records what is done to it. Its methods mirror those of the numbers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use super::{Arithmetic, Compare, Line, Op, Pick, Predicate, RECORDING, Type, Word, record};
use crate::number::Real;

const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(crate) struct Term {
    ty: Type,
    low: usize,
    /// Only for the 64-bit types.
    high: usize,
}

/// What a lane function may return.
pub(crate) trait Results {
    fn terms(self) -> Vec<Term>;
}

impl Results for Term {
    fn terms(self) -> Vec<Term> {
        vec![self]
    }
}

impl<R: Results> Results for (R, Term) {
    fn terms(self) -> Vec<Term> {
        [self.0.terms(), vec![self.1]].concat()
    }
}

impl From<u32> for Term {
    fn from(value: u32) -> Self {
        Self::new(Type::Unsigned, || record(Line::Constant(value)))
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Self {
        Self::from(u32::from(value).wrapping_neg()).cast(Type::Flag)
    }
}

impl Term {
    pub(super) fn new(ty: Type, mut line: impl FnMut() -> usize) -> Self {
        let low = line();
        let high = if ty.dwords() == 2 { line() } else { low };
        Self { ty, low, high }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = usize> {
        [self.low, self.high].into_iter().take(self.ty.dwords())
    }

    fn cast(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    fn is_wide(self) -> bool {
        self.ty.dwords() == 2
    }

    fn is_signed(self) -> bool {
        matches!(self.ty, Type::Signed | Type::Signed64)
    }

    pub fn halves(self) -> Self {
        self.unsigned()
    }

    pub fn low(self) -> Self {
        Self::new(Type::Unsigned, || self.low)
    }

    /// Zero for a 32-bit term.
    pub fn high(self) -> Self {
        match self.is_wide() {
            true => Self::new(
                if self.is_signed() {
                    Type::Signed
                } else {
                    Type::Unsigned
                },
                || self.high,
            ),
            false => 0.into(),
        }
    }

    pub fn with_high(self, high: Self) -> Self {
        Self {
            ty: Type::Unsigned64,
            low: self.low,
            high: high.low,
        }
    }

    fn apply(self, op: Op, b: Self, c: Self) -> Self {
        let low = record(Line::Apply(op, [self.low, b.low, c.low]));
        Self { low, ..self }
    }

    fn with(self, op: Op, other: impl Into<Self>) -> Self {
        self.apply(op, other.into(), self)
    }

    fn test(self, op: Op, other: impl Into<Self>) -> Self {
        self.with(op, other).cast(Type::Flag)
    }

    fn bitwise(self, op: Op, other: Self) -> Self {
        let mut result = self.with(op, other);
        if self.is_wide() {
            result.high = self.high().with(op, other.high()).low;
        }
        result
    }

    pub fn wrapping_add(self, other: impl Into<Self>) -> Self {
        match self.is_wide() {
            true => self.plus(other.into()).0,
            false => self.with(Op::Add, other),
        }
    }

    pub fn wrapping_sub(self, other: impl Into<Self>) -> Self {
        self.with(Op::Subtract, other)
    }

    pub fn wrapping_mul(self, other: impl Into<Self>) -> Self {
        self.with(Op::Multiply, other)
    }

    pub fn overflowing_add(self, other: Self) -> (Self, Self) {
        let sum = self.wrapping_add(other);
        match self.is_signed() {
            true => (sum, ((sum ^ self) & (sum ^ other)).is_negative()),
            false => (sum, self.carries(other)),
        }
    }

    pub fn overflowing_sub(self, other: Self) -> (Self, Self) {
        let difference = self.wrapping_sub(other);
        match self.is_signed() {
            true => (
                difference,
                ((self ^ other) & (self ^ difference)).is_negative(),
            ),
            false => (difference, self.less(other)),
        }
    }

    pub fn carries(self, other: Self) -> Self {
        self.test(Op::Carry, other)
    }

    pub fn add_with_carry(self, other: Self, carry: Self) -> (Self, Self) {
        let (sum, first) = self.overflowing_add(other);
        // A set flag is minus one.
        (
            sum.wrapping_sub(carry),
            first | carry & sum.equal(u32::MAX.into()),
        )
    }

    pub fn subtract_with_borrow(self, other: Self, borrow: Self) -> (Self, Self) {
        let (difference, first) = self.overflowing_sub(other);
        (
            difference.wrapping_add(borrow),
            first | borrow & self.equal(other),
        )
    }

    pub fn plus(self, other: Self) -> (Self, Self) {
        let (low, carry) = self.low().overflowing_add(other.low());
        let (high, carry) = self.high().low().add_with_carry(other.high(), carry);
        (low.with_high(high), carry)
    }

    pub fn wrapping_shl(self, by: impl Into<Self>) -> Self {
        let by = by.into();
        if !self.is_wide() {
            return self.with(Op::ShiftLeft, by & 31);
        }
        let near = self.shifted_left(by & 31);
        (by & 32)
            .equal(0.into())
            .pick(near, Self::from(0).with_high(near))
    }

    pub fn wrapping_shr(self, by: impl Into<Self>) -> Self {
        let (by, signed) = (by.into(), self.is_signed());
        if !self.is_wide() {
            return self.with(Op::ShiftRight { signed }, by & 31);
        }
        let (low, high) = (self.high().funnel(self.low(), by & 31), self.high() >> by);
        let fill = if signed { self.high() >> 31 } else { 0.into() };
        (by & 32)
            .equal(0.into())
            .pick(low.with_high(high), high.with_high(fill))
    }

    pub fn wrapping_shr_signed(self, by: Self) -> Self {
        self.signed().wrapping_shr(by)
    }

    /// `by` is less than 32.
    pub fn shifted_left(self, by: impl Into<Self>) -> Self {
        let by = by.into();
        let crossing = by
            .equal(0.into())
            .pick(0, self.low() >> Self::from(0).wrapping_sub(by));
        (self.low() << by).with_high((self.high() << by).wrapping_add(crossing))
    }

    /// The low dword of `self:low` shifted right by less than 32.
    pub fn funnel(self, low: Self, by: Self) -> Self {
        let crossing = by
            .equal(0.into())
            .pick(0, self << Self::from(0).wrapping_sub(by));
        (low >> by).wrapping_add(crossing)
    }

    pub fn min(self, other: Self) -> Self {
        self.with(
            Op::Min {
                signed: self.is_signed(),
            },
            other,
        )
    }

    pub fn max(self, other: Self) -> Self {
        self.with(
            Op::Max {
                signed: self.is_signed(),
            },
            other,
        )
    }

    pub fn count_ones(self) -> Self {
        let count = |half: Self| half.with(Op::CountOnes, half);
        count(self.low()).wrapping_add(count(self.high()))
    }

    pub fn trailing_zeros(self) -> Self {
        let count = |half: Self| half.with(Op::TrailingZeros, half);
        if !self.is_wide() {
            return count(self.low());
        }
        let in_high = count(self.high()).wrapping_add(32);
        self.low().equal(0.into()).pick(in_high, count(self.low()))
    }

    pub fn to_single(self) -> Self {
        let convert = |value: Self| value.with(Op::SingleFromSigned, value).cast(Type::Single);
        if self.is_signed() {
            return convert(self);
        }
        // Both parts are exact, so their sum rounds once.
        let high = convert(self >> 16);
        high.fma(high.like(65536.0), convert(self & 0xffff))
    }

    pub fn pick(self, if_set: impl Into<Self>, if_clear: impl Into<Self>) -> Self {
        let (a, b) = (if_set.into(), if_clear.into());
        let mut result = self.apply(Op::Select, a, b).cast(a.ty);
        if a.is_wide() {
            result.high = self.apply(Op::Select, a.high(), b.high()).low;
        }
        result
    }

    fn arithmetic(self, op: Arithmetic, b: Self, c: Self) -> Self {
        if self.ty == Type::Single {
            return self.apply(Op::Single(op), b, c);
        }
        let [lower, upper] = [false, true].map(|upper| {
            let [a, b, c] = [self, b, c].map(|x| x.with(Op::Zip { upper }, x.high()));
            a.apply(Op::Double(op), b, c)
        });
        let [low, high] = [false, true].map(|odd| lower.with(Op::Unzip { odd }, upper));
        low.with_high(high).cast(self.ty)
    }

    fn compare(self, predicate: Predicate, other: Self) -> Self {
        self.arithmetic(Arithmetic::Compare(predicate), other, other)
            .cast(Type::Flag)
    }

    fn is_float(self) -> bool {
        matches!(self.ty, Type::Single | Type::Double)
    }

    /// The dword that holds the sign.
    fn top(self) -> Self {
        if self.is_wide() {
            self.high().low()
        } else {
            self.low()
        }
    }

    fn with_top(self, top: Self) -> Self {
        if self.is_wide() {
            self.with_high(top)
        } else {
            top
        }
        .cast(self.ty)
    }

    /// The float that this is the negation of.
    fn negated(self) -> Option<Self> {
        let line = |index: usize| RECORDING.with_borrow(|lines| lines[index]);
        let Line::Apply(Op::Xor, [top, mask, _]) = line(self.top().low) else {
            return None;
        };
        matches!(line(mask), Line::Constant(SIGN))
            .then(|| self.with_top(Self::new(Type::Unsigned, || top)))
    }

    fn quiet_bit(self) -> u32 {
        if self.is_wide() { 1 << 19 } else { 1 << 22 }
    }
}

impl Pick<Term> for Term {
    fn pick(self, if_set: Self, if_clear: Self) -> Self {
        Self::pick(self, if_set, if_clear)
    }
}

impl Compare for Term {
    type Flag = Self;

    fn less(self, other: Self) -> Self {
        if self.is_float() {
            self.compare(Predicate::Less, other)
        } else if self.is_wide() {
            let (a, b) = (self.high(), other.high());
            a.less(b) | a.equal(b) & self.low().less(other.low())
        } else {
            self.test(
                Op::Less {
                    signed: self.is_signed(),
                },
                other,
            )
        }
    }

    fn equal(self, other: Self) -> Self {
        if self.is_float() {
            self.compare(Predicate::Equal, other)
        } else if self.is_wide() {
            let difference = self ^ other;
            (difference.low() | difference.high()).equal(0.into())
        } else {
            self.test(Op::Equal, other)
        }
    }

    fn at_most(self, other: Self) -> Self {
        match self.is_float() {
            true => self.compare(Predicate::AtMost, other),
            false => !other.less(self),
        }
    }
}

impl Word for Term {
    type Signed = Self;
    type Unsigned = Self;

    fn signed(self) -> Self {
        self.cast(if self.is_wide() {
            Type::Signed64
        } else {
            Type::Signed
        })
    }

    fn unsigned(self) -> Self {
        self.cast(if self.is_wide() {
            Type::Unsigned64
        } else {
            Type::Unsigned
        })
    }

    fn constant(self, value: u32) -> Self {
        Self::from(value).with_high(0.into()).cast(self.ty)
    }

    fn high_product(self, other: Self) -> Self {
        self.with(
            Op::HighProduct {
                signed: self.is_signed(),
            },
            other,
        )
    }

    fn tested(self) -> (Self, Self) {
        (self, !self.equal(0.into()))
    }
}

impl Real for Term {
    fn is_single(self) -> bool {
        self.ty == Type::Single
    }

    fn like(self, value: f64) -> Self {
        let [low, high] = crate::wave::split(value.to_bits());
        match self.is_wide() {
            true => Self::from(low).with_high(high.into()),
            false => (value as f32).to_bits().into(),
        }
        .cast(self.ty)
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        let negated = self.negated();
        let op = Arithmetic::MultiplyAdd {
            negates_product: negated.is_some(),
        };
        negated.unwrap_or(self).arithmetic(op, factor, addend)
    }

    fn abs(self) -> Self {
        self.with_top(self.top() & !SIGN)
    }

    fn sqrt(self) -> Self {
        self.arithmetic(Arithmetic::Root, self, self)
    }

    fn is_nan(self) -> Self {
        self.compare(Predicate::Unordered, self)
    }

    fn is_negative(self) -> Self {
        self.top().signed().less(0.into())
    }

    fn is_signalling(self) -> Self {
        self.is_nan() & (self.top() & self.quiet_bit()).equal(0.into())
    }

    fn quieted(self) -> Self {
        self.with_top(self.top() | self.quiet_bit())
    }

    fn flushed(self) -> Self {
        let least = if self.is_wide() {
            f64::MIN_POSITIVE
        } else {
            f32::MIN_POSITIVE.into()
        };
        let zero = self.like(0.0).with_top(self.top() & SIGN);
        self.abs().less(self.like(least)).pick(zero, self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Into<Term>> $trait<T> for Term {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let ($a, $b): (Self, Self) = (self, other.into());
                $body
            }
        }
    )*};
}

operators! {
    BitAnd bitand |a, b| a.bitwise(Op::And, b);
    BitOr bitor |a, b| a.bitwise(Op::Or, b);
    BitXor bitxor |a, b| a.bitwise(Op::Xor, b);
    Shl shl |a, b| a.wrapping_shl(b);
    Shr shr |a, b| a.wrapping_shr(b);
    Add add |a, b| a.arithmetic(Arithmetic::Add, b, b);
    Sub sub |a, b| a.arithmetic(Arithmetic::Subtract, b, b);
    Mul mul |a, b| a.arithmetic(Arithmetic::Multiply, b, b);
    Div div |a, b| a.arithmetic(Arithmetic::Divide, b, b);
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::from(u32::MAX).with_high(u32::MAX.into())
    }
}

impl Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        self.with_top(self.top() ^ SIGN)
    }
}
