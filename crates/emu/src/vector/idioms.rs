//! Pairs of instructions that compilers emit for nearly every address, and that are cheaper to run
//! together. A pair leaves the same registers as its two instructions.

use wavelift_isa::{Body, Instruction, Operand, VectorAlu, VectorForm};

use super::halves::Halves;
use crate::formula::Dword;
use crate::lower::{Lowered, Lowering};
use crate::operation::{Kind, Operation};
use crate::step::Source;

/// Whether looking at the next instruction is worth while.
pub(crate) fn may_begin(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic, "v_add_co_u32" | "v_ashrrev_i32")
}

/// Gives `None`, having added no step, if the two are no idiom.
pub(crate) fn lower(
    lowering: &mut Lowering,
    first: &Instruction,
    second: &Instruction,
) -> Option<Lowered> {
    let (one, two) = (unmodified(first)?, unmodified(second)?);
    match (first.mnemonic, second.mnemonic) {
        _ if lowering.mode.indexed_operands != 0 => None,
        ("v_add_co_u32", "v_addc_co_u32" | "v_add_co_ci_u32") => {
            is_wide_sum(one, two).then(|| wide_sum(lowering, one, two))
        }
        ("v_ashrrev_i32", "v_lshlrev_b64") => {
            scaled_index(lowering, first, two, [two.src[1], two.src[0], None])
        }
        ("v_ashrrev_i32", "v_lshl_add_u64") => scaled_index(lowering, first, two, two.src),
        _ => None,
    }
}

fn unmodified(instruction: &Instruction) -> Option<&VectorAlu> {
    match &instruction.body {
        Body::Vector(alu) if alu.form == VectorForm::Plain && !alu.clamp => Some(alu),
        _ => None,
    }
}

fn first_vgpr(operand: Option<Operand>) -> Option<u16> {
    match operand? {
        Operand::Vgpr { index, .. } => Some(index),
        _ => None,
    }
}

/// The second adds the first one's carry into the next register, and reads nothing else of it.
fn is_wide_sum(low: &VectorAlu, high: &VectorAlu) -> bool {
    let (
        Some(result),
        Some(Operand::Sgpr {
            index: carry,
            dwords,
        }),
    ) = (first_vgpr(low.dst), low.mask_dst)
    else {
        return false;
    };
    let is_independent = |source: &Option<Operand>| match *source {
        Some(Operand::Vgpr { index, .. }) => index != result,
        Some(Operand::Sgpr { index, .. }) => !(carry..carry + dwords).contains(&index),
        source => !matches!(source, Some(Operand::Special(_))),
    };
    first_vgpr(high.dst) == Some(result + 1)
        && carry + dwords <= wavelift_isa::sgpr::EXEC
        && high.src[2] == low.mask_dst
        && [low.mask_dst, Some(Operand::Null)].contains(&high.mask_dst)
        && high.src[..2].iter().all(is_independent)
}

fn wide_sum(lowering: &mut Lowering, low: &VectorAlu, high: &VectorAlu) -> Lowered {
    let mut inputs = Vec::new();
    for operand in [low.src[0], high.src[0], low.src[1], high.src[1]] {
        inputs.push(lowering.source(operand, Kind::Int32)?);
    }
    let operation = if high.mask_dst == low.mask_dst {
        compiled!([0b0000, 0b0001, 0b0011] |a: u32, a_high: u32, b: u32, b_high: u32| {
            a.with_high(a_high).plus(b.with_high(b_high))
        })
    } else {
        compiled!([0b0000, 0b0011] |a: u32, a_high: u32, b: u32, b_high: u32| {
            let (sum, _) = a.with_high(a_high).plus(b.with_high(b_high));
            (sum, a.carries(b))
        })
    };
    let (result, carry) = (
        lowering.rows(low.dst, 2)?,
        lowering.scalar_destination(low.mask_dst)?,
    );
    lowering.wire(&operation, &inputs, result, carry, lowering.enable);
    Ok(())
}

/// A 32-bit index is sign-extended into the next register, scaled, and perhaps added to a base.
fn scaled_index(
    lowering: &mut Lowering,
    extension: &Instruction,
    scaling: &VectorAlu,
    [value, shift, base]: [Option<Operand>; 3],
) -> Option<Lowered> {
    let (sign, index) = (unmodified(extension)?, first_vgpr(value)?);
    let extends = sign.src[0] == Some(Operand::Integer(31))
        && first_vgpr(sign.src[1]) == Some(index)
        && first_vgpr(sign.dst) == Some(index + 1);
    let operation = match shift? {
        _ if !extends => return None,
        Operand::Integer(2) => scale::<2>(base.is_some()),
        Operand::Integer(3) => scale::<3>(base.is_some()),
        _ => return None,
    };
    let base_reads_sign =
        first_vgpr(base).is_some_and(|base| (base..base + 2).contains(&(index + 1)));
    let is_overwritten =
        first_vgpr(scaling.dst).is_some_and(|result| (result..result + 2).contains(&(index + 1)));
    Some((|| {
        if base_reads_sign || !is_overwritten {
            lowering.instruction(extension)?;
        }
        let mut inputs = vec![Source::Row(lowering.rows(value, 2)?)];
        inputs.extend(
            base.map(|base| lowering.source(Some(base), Kind::Int64))
                .transpose()?,
        );
        lowering.assign(lowering.rows(scaling.dst, 2)?, &operation, &inputs);
        Ok(())
    })())
}

fn scale<const SHIFT: u32>(adds_base: bool) -> Operation {
    if adds_base {
        compiled!([0b10] |index: i32, base: Halves| (index << SHIFT).with_high(index >> (32 - SHIFT)).plus(base).0)
    } else {
        compiled!(|index: i32| (index << SHIFT).with_high(index >> (32 - SHIFT)))
    }
}
