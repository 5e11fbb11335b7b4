//! Scalar integer arithmetic, shifts, bit fields and compares.

use wavelift_isa::{Operand, ScalarAlu};

use super::define;
use crate::formula::{Compare, Dword, Pick, Word};
use crate::lower::{Lowered, Lowering};
use crate::vector::{Relation, bits};

/// The operand of `s_bfe` holds the offset in its low bits and the width from bit 16.
fn extract(value: i128, field: u32, size: u32, signed: bool) -> i128 {
    let width = (field >> 16 & 0x7f).min(size);
    let bits = value >> (field % size) & ((1 << width) - 1);
    if signed && width > 0 {
        bits << (128 - width) >> (128 - width)
    } else {
        bits
    }
}

/// One bit for each group of four that has any set.
fn quads(mask: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| mask >> (4 * quad) & 0xf != 0)
}

fn shifted_sum(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

pub(super) fn lower(lowering: &mut Lowering, name: &str, alu: &ScalarAlu) -> Option<Lowered> {
    // The `k` forms take a 16-bit constant, and those with two inputs read their destination.
    let (stem, suffix) = name.split_once('_')?;
    let constant = alu.immediate.map(|bits| {
        Operand::Literal(if suffix.ends_with("u32") {
            bits.into()
        } else {
            bits as i16 as u32
        })
    });
    let (name, operands) = match stem {
        "movk" => ("mov_b32", [constant, None, None]),
        "cmovk" => ("cmov_b32", [constant, None, None]),
        "addk" => ("add_i32", [alu.dst, constant, None]),
        "mulk" => ("mul_i32", [alu.dst, constant, None]),
        "cmpk" => return compare(lowering, suffix, [alu.dst, constant, None]),
        "cmp" => return compare(lowering, suffix, alu.src),
        _ => (name, alu.src),
    };
    macro_rules! scalar {
        ($function:expr) => {
            define(lowering, alu.dst, &operands, ($function, None))
        };
    }
    macro_rules! compiled_scalar {
        ($($function:tt)*) => {
            define(lowering, alu.dst, &operands, with_recipe!($($function)*))
        };
    }
    Some(match name {
        "mov_b32" => compiled_scalar!(|a: u32| a),
        "mov_b64" => compiled_scalar!(|a: u64| a),
        "cmov_b32" => compiled_scalar!(|a: u32, old: u32, scc: bool| scc.pick(a, old)),
        "cmov_b64" => compiled_scalar!(|a: u64, old: u64, scc: bool| scc.pick(a, old)),
        "cselect_b32" => compiled_scalar!(|a: u32, b: u32, scc: bool| scc.pick(a, b)),
        "cselect_b64" => compiled_scalar!(|a: u64, b: u64, scc: bool| scc.pick(a, b)),

        "add_u32" | "add_co_u32" => compiled_scalar!(|a: u32, b: u32| a.overflowing_add(b)),
        "sub_u32" | "sub_co_u32" => compiled_scalar!(|a: u32, b: u32| a.overflowing_sub(b)),
        "add_i32" | "add_co_i32" => compiled_scalar!(|a: i32, b: i32| a.overflowing_add(b)),
        "sub_i32" | "sub_co_i32" => compiled_scalar!(|a: i32, b: i32| a.overflowing_sub(b)),
        "addc_u32" | "add_co_ci_u32" => {
            compiled_scalar!(|a: u32, b: u32, scc: bool| a.add_with_carry(b, scc))
        }
        "subb_u32" | "sub_co_ci_u32" => {
            compiled_scalar!(|a: u32, b: u32, scc: bool| a.subtract_with_borrow(b, scc))
        }
        "add_nc_u64" => compiled_scalar!(|a: u64, b: u64| a.wrapping_add(b)),
        "sub_nc_u64" => scalar!(|a: u64, b: u64| a.wrapping_sub(b)),
        "lshl1_add_u32" => scalar!(|a: u32, b: u32| shifted_sum(a, 1, b)),
        "lshl2_add_u32" => scalar!(|a: u32, b: u32| shifted_sum(a, 2, b)),
        "lshl3_add_u32" => scalar!(|a: u32, b: u32| shifted_sum(a, 3, b)),
        "lshl4_add_u32" => scalar!(|a: u32, b: u32| shifted_sum(a, 4, b)),
        "mul_i32" => compiled_scalar!(|a: u32, b: u32| a.wrapping_mul(b)),
        "mul_u64" => scalar!(|a: u64, b: u64| a.wrapping_mul(b)),
        "mul_hi_u32" => compiled_scalar!(|a: u32, b: u32| a.high_product(b)),
        "mul_hi_i32" => compiled_scalar!(|a: i32, b: i32| a.high_product(b)),
        "abs_i32" => scalar!(|a: i32| Word::tested(a.wrapping_abs())),
        "absdiff_i32" => scalar!(|a: i32, b: i32| Word::tested(a.wrapping_sub(b).wrapping_abs())),
        "min_i32" => compiled_scalar!(|a: i32, b: i32| (a.min(b), a.less(b))),
        "min_u32" => compiled_scalar!(|a: u32, b: u32| (a.min(b), a.less(b))),
        "max_i32" => compiled_scalar!(|a: i32, b: i32| (a.max(b), b.less(a))),
        "max_u32" => compiled_scalar!(|a: u32, b: u32| (a.max(b), b.less(a))),
        "sext_i32_i8" => scalar!(|a: u32| i32::from(a as i8)),
        "sext_i32_i16" => scalar!(|a: u32| i32::from(a as i16)),

        "not_b32" => compiled_scalar!(|a: u32| Word::tested(!a)),
        "not_b64" => compiled_scalar!(|a: u64| Word::tested(!a)),
        "lshl_b32" => compiled_scalar!(|a: u32, by: u32| Word::tested(a.wrapping_shl(by))),
        "lshl_b64" => compiled_scalar!(|a: u64, by: u32| Word::tested(a.wrapping_shl(by))),
        "lshr_b32" => compiled_scalar!(|a: u32, by: u32| Word::tested(a.wrapping_shr(by))),
        "lshr_b64" => compiled_scalar!(|a: u64, by: u32| Word::tested(a.wrapping_shr(by))),
        "ashr_i32" => compiled_scalar!(|a: i32, by: u32| Word::tested(a.wrapping_shr(by))),
        "ashr_i64" => compiled_scalar!(|a: i64, by: u32| Word::tested(a.wrapping_shr(by))),
        "bfm_b32" => scalar!(bits::field_mask),
        "bfm_b64" => scalar!(|width: u32, at: u32| (1u64.wrapping_shl(width) - 1).wrapping_shl(at)),
        "bfe_u32" => {
            scalar!(|a: u32, field: u32| Word::tested(extract(a.into(), field, 32, false) as u32))
        }
        "bfe_i32" => {
            scalar!(|a: i32, field: u32| Word::tested(extract(a.into(), field, 32, true) as u32))
        }
        "bfe_u64" => {
            scalar!(|a: u64, field: u32| Word::tested(extract(a.into(), field, 64, false) as u64))
        }
        "bfe_i64" => {
            scalar!(|a: i64, field: u32| Word::tested(extract(a.into(), field, 64, true) as u64))
        }
        "brev_b32" => scalar!(u32::reverse_bits),
        "brev_b64" => scalar!(u64::reverse_bits),
        "bcnt0_i32_b32" => scalar!(|a: u32| Word::tested(a.count_zeros())),
        "bcnt0_i32_b64" => scalar!(|a: u64| Word::tested(a.count_zeros())),
        "bcnt1_i32_b32" => compiled_scalar!(|a: u32| Word::tested(a.count_ones())),
        "bcnt1_i32_b64" => compiled_scalar!(|a: u64| Word::tested(a.count_ones())),
        "ff0_i32_b32" => scalar!(|a: u32| bits::found(a.trailing_ones(), 32)),
        "ff0_i32_b64" => scalar!(|a: u64| bits::found(a.trailing_ones(), 64)),
        "ff1_i32_b32" | "ctz_i32_b32" => {
            compiled_scalar!(|a: u32| bits::found(a.trailing_zeros(), 32))
        }
        "ff1_i32_b64" | "ctz_i32_b64" => {
            compiled_scalar!(|a: u64| bits::found(a.trailing_zeros(), 64))
        }
        "flbit_i32_b32" | "clz_i32_u32" => scalar!(|a: u32| bits::found(a.leading_zeros(), 32)),
        "flbit_i32_b64" | "clz_i32_u64" => scalar!(|a: u64| bits::found(a.leading_zeros(), 64)),
        "flbit_i32" | "cls_i32" => scalar!(bits::leading_sign_bits),
        "flbit_i32_i64" | "cls_i32_i64" => {
            scalar!(|a: i64| bits::found((a ^ a >> 63).leading_zeros(), 64))
        }
        "bitset0_b32" => scalar!(|bit: u32, old: u32| old & !1u32.wrapping_shl(bit)),
        "bitset0_b64" => scalar!(|bit: u32, old: u64| old & !1u64.wrapping_shl(bit)),
        "bitset1_b32" => scalar!(|bit: u32, old: u32| old | 1u32.wrapping_shl(bit)),
        "bitset1_b64" => scalar!(|bit: u32, old: u64| old | 1u64.wrapping_shl(bit)),
        "bitcmp0_b32" => scalar!(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "bitcmp0_b64" => scalar!(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "bitcmp1_b32" => scalar!(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "bitcmp1_b64" => scalar!(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "bitreplicate_b64_b32" => {
            scalar!(|a: u32| (0..32)
                .map(|bit| u64::from(a >> bit & 1) * 3 * (1 << (2 * bit)))
                .sum::<u64>())
        }
        "wqm_b32" => {
            scalar!(|a: u32| Word::tested(
                quads(a.into()).map(|quad| 0xf << (4 * quad)).sum::<u32>()
            ))
        }
        "wqm_b64" => {
            scalar!(|a: u64| Word::tested(quads(a).map(|quad| 0xf << (4 * quad)).sum::<u64>()))
        }
        "quadmask_b32" => {
            scalar!(|a: u32| Word::tested(quads(a.into()).map(|quad| 1 << quad).sum::<u32>()))
        }
        "quadmask_b64" => {
            scalar!(|a: u64| Word::tested(quads(a).map(|quad| 1 << quad).sum::<u64>()))
        }
        "pack_ll_b32_b16" => scalar!(|a: u32, b: u32| bits::pack(a, b)),
        "pack_lh_b32_b16" => scalar!(|a: u32, b: u32| bits::pack(a, b >> 16)),
        "pack_hl_b32_b16" => scalar!(|a: u32, b: u32| bits::pack(a >> 16, b)),
        "pack_hh_b32_b16" => scalar!(|a: u32, b: u32| bits::pack(a >> 16, b >> 16)),
        _ => return None,
    })
}

fn compare(lowering: &mut Lowering, name: &str, operands: [Option<Operand>; 3]) -> Option<Lowered> {
    let (relation, kind) = name.split_once('_')?;
    let relation = Relation::named(relation)?;
    Some(match kind {
        "i32" => define(
            lowering,
            None,
            &operands,
            with_recipe!(move |a: i32, b: i32| relation.holds(a, b)),
        ),
        "u32" => define(
            lowering,
            None,
            &operands,
            with_recipe!(move |a: u32, b: u32| relation.holds(a, b)),
        ),
        "u64" => define(
            lowering,
            None,
            &operands,
            with_recipe!(move |a: u64, b: u64| relation.holds(a, b)),
        ),
        _ => return None,
    })
}
