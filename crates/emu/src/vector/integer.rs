//! Vector integer and bit operations.

use std::ops::{Shl, Shr};

use wavelift_isa::Operand;

use super::Request;
use super::bits::{self, field_mask, found};
use super::halves::{Halves, Split};
use crate::formula::{Compare, Dword, Pick, Word};
use crate::lower::identity;
use crate::operation::{Operation, Value};

#[inline(always)]
fn u24<T: Word>(value: T) -> T {
    value & value.constant(0xff_ffff)
}

#[inline(always)]
fn i24<T: Shl<u32, Output = T> + Shr<u32, Output = T>>(value: T) -> T {
    value << 8 >> 8
}

/// Selectors 0 to 7 pick a byte, 8 to 11 repeat the sign of a word, 12 gives 0 and the rest 0xff.
#[inline(always)]
fn permute_byte(high: u32, low: u32, selector: u32) -> u32 {
    let byte = if selector & 4 == 0 { low } else { high } >> (selector % 4 * 8) & 0xff;
    let sign = if selector & 2 == 0 { low } else { high } >> (selector % 2 * 16 + 15) & 1;
    let filled = if selector < 12 {
        sign
    } else {
        u32::from(selector > 12)
    };
    if selector < 8 {
        byte
    } else {
        filled.wrapping_neg() & 0xff
    }
}

/// Bit `4a + 2b + c` of the table is the result for those input bits.
#[inline(always)]
fn truth_table(table: u32, [a, b, c]: [u32; 3]) -> u32 {
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let choose = |condition: u32, set: u32, clear: u32| condition & set | !condition & clear;
    let by_c = |index: u32| choose(c, entry(index + 1), entry(index));
    choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
}

pub(super) fn find(name: &str, request: Request) -> Option<Operation> {
    let alu = request.alu;
    if alu.clamp
        && let Some(operation) = saturating(name)
    {
        return Some(operation);
    }
    // A shift by a constant is faster on the host, so the commonest have entries of their own.
    let is = |source: usize, constant: i8| alu.src[source] == Some(Operand::Integer(constant));
    let table = u32::from(alu.truth_table());
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => identity(),
        "mov_b64" => compiled!(|a: u64| a),
        "mov_b16" => hot!(|a: u16| a),
        "cndmask_b32" => {
            compiled!([0b00, 0b01, 0b11] |a: u32, b: u32, take_b: bool| take_b.pick(b, a))
        }
        "cndmask_b16" => hot!(|a: u16, b: u16, take_b: bool| if take_b { b } else { a }),

        "add_u32" | "add_i32" => compiled!([0b00, 0b01] |a: u32, b: u32| a.wrapping_add(b)),
        "sub_u32" | "sub_i32" => compiled!([0b00, 0b01] |a: u32, b: u32| a.wrapping_sub(b)),
        "subrev_u32" => compiled!(|a: u32, b: u32| b.wrapping_sub(a)),
        "add_co_u32" => {
            compiled!([0b00, 0b01] |a: u32, b: u32| (a.wrapping_add(b), a.carries(b)))
        }
        "sub_co_u32" => compiled!(|a: u32, b: u32| (a.wrapping_sub(b), a.less(b))),
        "subrev_co_u32" => compiled!(|a: u32, b: u32| (b.wrapping_sub(a), b.less(a))),
        "addc_co_u32" | "add_co_ci_u32" => {
            compiled!([0b00, 0b01] |a: u32, b: u32, c: bool| a.add_with_carry(b, c))
        }
        "subb_co_u32" | "sub_co_ci_u32" => {
            compiled!(|a: u32, b: u32, c: bool| a.subtract_with_borrow(b, c))
        }
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            compiled!(|a: u32, b: u32, c: bool| b.subtract_with_borrow(a, c))
        }
        "add3_u32" => compiled!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => compiled!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "lshl_add_u32" => {
            compiled!([0b010] |a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c))
        }
        "add_lshl_u32" => {
            compiled!([0b100] |a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by))
        }
        // gfx942 has no other 64-bit addition.
        "lshl_add_u64" if is(1, 0) => {
            compiled!([0b010, 0b011, 0b110] |a: Halves, _: u32, c: Halves| a.plus(c).0)
        }
        "lshl_add_u64" if is(1, 2) => {
            compiled!([0b110] |a: Halves, _: u32, c: Halves| a.shifted_left(2).plus(c).0)
        }
        "lshl_add_u64" => {
            compiled!(|a: Halves, by: u32, c: Halves| a.shifted_left(by & 7).plus(c).0)
        }

        "mul_lo_u32" => compiled!([0b00, 0b10] |a: u32, b: u32| a.wrapping_mul(b)),
        "mul_hi_u32" => compiled!(|a: u32, b: u32| a.high_product(b)),
        "mul_hi_i32" => compiled!(|a: i32, b: i32| a.high_product(b)),
        "mul_u32_u24" => compiled!(|a: u32, b: u32| u24(a).wrapping_mul(u24(b))),
        "mul_i32_i24" => compiled!(|a: i32, b: i32| i24(a).wrapping_mul(i24(b))),
        "mul_hi_u32_u24" => compiled!(|a: u32, b: u32| u24(a).high_product(u24(b))),
        "mul_hi_i32_i24" => compiled!(|a: i32, b: i32| i24(a).high_product(i24(b))),
        "mad_u32_u24" => {
            compiled!(|a: u32, b: u32, c: u32| u24(a).wrapping_mul(u24(b)).wrapping_add(c))
        }
        "mad_i32_i24" => {
            compiled!(|a: i32, b: i32, c: i32| i24(a).wrapping_mul(i24(b)).wrapping_add(c))
        }
        "mad_u32_u16" => {
            hot!(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c))
        }
        "mad_i32_i16" => {
            hot!(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c))
        }
        "mad_u64_u32" | "mad_co_u64_u32" => {
            compiled!([0b010, 0b011, 0b110] |a: u32, b: u32, c: Halves| {
                a.wrapping_mul(b).with_high(a.high_product(b)).plus(c)
            })
        }
        "mad_i64_i32" | "mad_co_i64_i32" => compiled!(|a: i32, b: i32, c: i64| {
            let (product, c) = (a.wrapping_mul(b).with_high(a.high_product(b)), c.halves());
            let (sum, _) = product.plus(c);
            // The flag is bit 64 of the exact sum.
            let [p, c, s] = [product.high(), c.high(), sum.high()];
            (sum, (p & c | (p ^ c) & s).signed().less(a.constant(0)))
        }),

        "and_b32" => compiled!([0b00, 0b01] |a: u32, b: u32| a & b),
        "or_b32" => compiled!([0b00, 0b01] |a: u32, b: u32| a | b),
        "xor_b32" => compiled!([0b00, 0b01] |a: u32, b: u32| a ^ b),
        "xnor_b32" => compiled!(|a: u32, b: u32| !(a ^ b)),
        "not_b32" => compiled!(|a: u32| !a),
        "or3_b32" => compiled!(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => compiled!(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => compiled!(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => compiled!([0b010] |a: u32, by: u32, c: u32| a.wrapping_shl(by) | c),
        "bfi_b32" => compiled!(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bitop3_b32" => hot!(move |a: u32, b: u32, c: u32| truth_table(table, [a, b, c])),
        "lshlrev_b32" if is(0, 2) => compiled!([0b01] |_: u32, a: u32| a << 2),
        "ashrrev_i32" if is(0, 31) => compiled!([0b01] |_: u32, a: i32| a >> 31),
        "lshlrev_b32" => compiled!([0b01] |by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => compiled!([0b01] |by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => compiled!([0b01] |by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => compiled!([0b01] |by: u32, a: Halves| a.wrapping_shl(by)),
        "lshrrev_b64" => compiled!(|by: u32, a: Halves| a.wrapping_shr(by)),
        "ashrrev_i64" => compiled!(|by: u32, a: i64| a.halves().wrapping_shr_signed(by)),
        "alignbit_b32" if alu.op_sel == 0 => {
            compiled!(|high: u32, low: u32, by: u32| high.funnel(low, by & 31))
        }
        "alignbit_b32" => hot!(|high: u32, low: u32, by: u16| high.funnel(low, u32::from(by) % 32)),
        "alignbyte_b32" => {
            hot!(|high: u32, low: u32, by: u16| high.funnel(low, u32::from(by) % 4 * 8))
        }
        "bfe_u32" => compiled!([0b110] |a: u32, at: u32, width: u32| {
            a.wrapping_shr(at) & !a.constant(u32::MAX).wrapping_shl(width)
        }),
        "bfe_i32" => hot!(|a: i32, at: u32, width: u32| {
            let unused = width.wrapping_neg();
            if width.is_multiple_of(32) {
                0
            } else {
                a.wrapping_shr(at).wrapping_shl(unused).wrapping_shr(unused)
            }
        }),
        "bfm_b32" => hot!(|width: u32, at: u32| field_mask(width, at)),
        "bfrev_b32" => hot!(|a: u32| a.reverse_bits()),
        "bcnt_u32_b32" => hot!(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "ffbh_u32" | "clz_i32_u32" => hot!(|a: u32| found(a.leading_zeros(), 32)),
        "ffbl_b32" | "ctz_i32_b32" => hot!(|a: u32| found(a.trailing_zeros(), 32)),
        "ffbh_i32" | "cls_i32" => hot!(|a: i32| bits::leading_sign_bits(a)),
        "perm_b32" => hot!(|high: u32, low: u32, selectors: u32| {
            let byte = |at: u32| permute_byte(high, low, selectors >> at & 0xff) << at;
            byte(0) | byte(8) | byte(16) | byte(24)
        }),
        "prng_b32" => cold!(crate::number::next_random),

        "add_u16" | "add_i16" => hot!(|a: u16, b: u16| a.wrapping_add(b)),
        "sub_u16" | "sub_i16" => hot!(|a: u16, b: u16| a.wrapping_sub(b)),
        "subrev_u16" => hot!(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => hot!(|a: u16, b: u16| a.wrapping_mul(b)),
        "mad_u16" | "mad_i16" | "mad_legacy_u16" | "mad_legacy_i16" => {
            hot!(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        "lshlrev_b16" => hot!(|by: u16, a: u16| (u32::from(a) << (by % 16)) as u16),
        "lshrrev_b16" => hot!(|by: u16, a: u16| (u32::from(a) >> (by % 16)) as u16),
        "ashrrev_i16" => hot!(|by: u16, a: i16| (i32::from(a) >> (by % 16)) as i16),
        "and_b16" => hot!(|a: u16, b: u16| a & b),
        "or_b16" => hot!(|a: u16, b: u16| a | b),
        "xor_b16" => hot!(|a: u16, b: u16| a ^ b),
        "not_b16" => cold!(|a: u16| !a),
        "bitop3_b16" => {
            cold!(move |a: u16, b: u16, c: u16| truth_table(table, [a, b, c].map(u32::from)) as u16)
        }

        _ => match name.rsplit_once('_')? {
            (stem, "i32") => ordering::<i32>(stem)?,
            (stem, "u32") => ordering::<u32>(stem)?,
            (stem, "i16") => ordering::<i16>(stem)?,
            (stem, "u16") => ordering::<u16>(stem)?,
            _ => return None,
        },
    })
}

fn ordering<T: Value + Ord>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "min" => compiled!(|a: T, b: T| a.min(b)),
        "max" => compiled!(|a: T, b: T| a.max(b)),
        "min3" => compiled!(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => compiled!(|a: T, b: T, c: T| a.max(b).max(c)),
        "med3" => compiled!(|a: T, b: T, c: T| a.min(b).max(a.max(b).min(c))),
        "minmax" => cold!(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" => cold!(|a: T, b: T, c: T| a.max(b).min(c)),
        _ => return None,
    })
}

/// The nearest value of `T`.
pub(super) fn saturate<T: Bounded>(value: impl Into<i128>) -> T {
    let value = value.into();
    T::try_from(value).unwrap_or(if value < 0 { T::MIN } else { T::MAX })
}

pub(super) trait Bounded: TryFrom<i128> {
    const MIN: Self;
    const MAX: Self;
}

macro_rules! bounded {
    ($($type:ty),*) => {$(
        impl Bounded for $type {
            const MIN: Self = <$type>::MIN;
            const MAX: Self = <$type>::MAX;
        }
    )*};
}

bounded!(u8, i8, u16, i16, u32, i32, u64, i64);

fn exact_mad(a: impl Into<i128>, b: impl Into<i128>, c: impl Into<i128>) -> i128 {
    a.into() * b.into() + c.into()
}

fn saturating_carry(exact: i128) -> (u32, bool) {
    (saturate(exact), u32::try_from(exact).is_err())
}

/// The operations on which the clamp modifier has an effect.
fn saturating(name: &str) -> Option<Operation> {
    Some(match name {
        "add_u32" => hot!(|a: u32, b: u32| a.saturating_add(b)),
        "sub_u32" => hot!(|a: u32, b: u32| a.saturating_sub(b)),
        "subrev_u32" => cold!(|a: u32, b: u32| b.saturating_sub(a)),
        "add_i32" => cold!(i32::saturating_add),
        "sub_i32" => cold!(i32::saturating_sub),
        "add_u16" => cold!(u16::saturating_add),
        "sub_u16" => cold!(u16::saturating_sub),
        "subrev_u16" => cold!(|a: u16, b: u16| b.saturating_sub(a)),
        "add_i16" => cold!(i16::saturating_add),
        "sub_i16" => cold!(i16::saturating_sub),
        "add_co_u32" => cold!(|a: u32, b: u32| saturating_carry(exact_mad(1, b, a))),
        "sub_co_u32" => cold!(|a: u32, b: u32| saturating_carry(exact_mad(-1, b, a))),
        "subrev_co_u32" => cold!(|a: u32, b: u32| saturating_carry(exact_mad(-1, a, b))),
        "addc_co_u32" | "add_co_ci_u32" => {
            cold!(|a: u32, b: u32, c: bool| saturating_carry(exact_mad(1, b, a) + i128::from(c)))
        }
        "subb_co_u32" | "sub_co_ci_u32" => {
            cold!(|a: u32, b: u32, c: bool| saturating_carry(exact_mad(-1, b, a) - i128::from(c)))
        }
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            cold!(|a: u32, b: u32, c: bool| saturating_carry(exact_mad(-1, a, b) - i128::from(c)))
        }
        "mul_u32_u24" => cold!(|a: u32, b: u32| u24(a).saturating_mul(u24(b))),
        "mul_i32_i24" => cold!(|a: i32, b: i32| i24(a).saturating_mul(i24(b))),
        "mad_u32_u24" => {
            cold!(|a: u32, b: u32, c: u32| saturate::<u32>(exact_mad(u24(a), u24(b), c)))
        }
        "mad_i32_i24" => {
            cold!(|a: i32, b: i32, c: i32| saturate::<i32>(exact_mad(i24(a), i24(b), c)))
        }
        "mad_u32_u16" => cold!(|a: u16, b: u16, c: u32| saturate::<u32>(exact_mad(a, b, c))),
        "mad_i32_i16" => cold!(|a: i16, b: i16, c: i32| saturate::<i32>(exact_mad(a, b, c))),
        "mad_u16" | "mad_legacy_u16" => {
            cold!(|a: u16, b: u16, c: u16| saturate::<u16>(exact_mad(a, b, c)))
        }
        "mad_i16" | "mad_legacy_i16" => {
            cold!(|a: i16, b: i16, c: i16| saturate::<i16>(exact_mad(a, b, c)))
        }
        "mad_u64_u32" | "mad_co_u64_u32" => cold!(|a: u32, b: u32, c: u64| {
            (
                saturate::<u64>(exact_mad(a, b, c)),
                exact_mad(a, b, c) >> 64 != 0,
            )
        }),
        "mad_i64_i32" | "mad_co_i64_i32" => {
            cold!(|a: i32, b: i32, c: i64| (
                saturate::<i64>(exact_mad(a, b, c)),
                exact_mad(a, b, c) < 0
            ))
        }
        _ => return None,
    })
}
