//! Vector arithmetic: finds an instruction's operation and hands it to [`modifiers`].

pub(crate) mod bits;
mod compare;
mod convert;
pub(crate) mod cross_lane;
mod divide;
mod dot;
pub(crate) mod dpp;
mod float;
mod gather;
mod halves;
pub(crate) mod idioms;
mod integer;
mod modifiers;
mod movement;
mod packed;
mod transcendental;

pub(crate) use compare::Relation;
pub(crate) use gather::Missing;
pub(crate) use halves::Halves;
pub(crate) use modifiers::{extract, insert};
use wavelift_arch::Target;
use wavelift_isa::{Operand, VectorAlu, sgpr};

use crate::lower::{GRAPHICS, Lowered, Lowering, NOT_IMPLEMENTED, Refusal};
use crate::matrix;
use crate::mode::Mode;
use crate::operation::Operation;
use crate::step::Source;
use crate::wave::slot;

/// What decides an operation, besides its name.
#[derive(Clone, Copy)]
struct Request<'a> {
    target: Target,
    mode: Mode,
    alu: &'a VectorAlu,
}

/// Drops the words that later generations added to unchanged operations.
fn canonical(name: &str) -> String {
    let words = name
        .split('_')
        .filter(|word| !["dual", "nc", "num"].contains(word));
    words.collect::<Vec<_>>().join("_")
}

fn operation(lowering: &Lowering, name: &str, alu: &VectorAlu) -> Lowered<Operation> {
    let request = Request {
        target: lowering.target(),
        mode: lowering.mode,
        alu,
    };
    let tables = [
        integer::find,
        float::find,
        compare::find,
        convert::find,
        dot::find,
    ];
    tables
        .iter()
        .find_map(|find| find(name, request))
        .ok_or(NOT_IMPLEMENTED)
}

pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, alu: &VectorAlu) -> Lowered {
    let name = canonical(mnemonic.strip_prefix("v_").ok_or(NOT_IMPLEMENTED)?);
    let (family, rest) = name.split_once('_').unwrap_or((&name, ""));
    match family {
        "nop" | "pipeflush" | "clrexcp" => Ok(()),
        "illegal" => Err(Refusal(
            "it is the encoding reserved for illegal instructions",
        )),
        "interp" | "screen" => Err(GRAPHICS),
        "mfma" | "smfmac" | "wmma" | "swmmac" => matrix::lower(lowering, mnemonic, alu),
        "cvt" if rest.starts_with("scalef32") => {
            matrix::lower_scaled_conversion(lowering, mnemonic, alu)
        }
        "s" => lower_on_one_lane(lowering, rest, alu),
        "pk" => packed::lower(lowering, rest, alu),
        "fma" if rest.starts_with("mix") => packed::lower_mixed(lowering, rest, alu),
        "mqsad" if rest == "u32_u8" => dot::lower_wide_sad(lowering, alu),
        "cmpx" => {
            // It writes EXEC, and on gfx9 its mask operand as well.
            let exec = Operand::Sgpr {
                index: sgpr::EXEC,
                dwords: 2,
            };
            lower_named(
                lowering,
                &format!("cmp_{rest}"),
                &VectorAlu {
                    mask_dst: Some(exec),
                    ..alu.clone()
                },
            )?;
            if alu.mask_dst.is_some() && lowering.target().is_cdna() {
                let mask = lowering.scalar_destination(alu.mask_dst)?;
                lowering.effect(move |wave| wave.set_mask(mask, wave.exec()));
            }
            Ok(())
        }
        _ => cross_lane::lower(lowering, &name, alu)
            .or_else(|| movement::lower(lowering, &name, alu))
            .unwrap_or_else(|| lower_named(lowering, &name, alu)),
    }
}

fn lower_named(lowering: &mut Lowering, name: &str, alu: &VectorAlu) -> Lowered {
    if let Some(name) = float::absorb_negation(name, alu.neg, lowering.mode) {
        return lower_named(
            lowering,
            &name,
            &VectorAlu {
                neg: 0,
                ..alu.clone()
            },
        );
    }
    let operation = operation(lowering, name, alu)?;
    modifiers::apply(lowering, name, &operation, alu)
}

/// Runs the vector operation `name` with scalar operands and results, whatever EXEC is.
pub(crate) fn lower_on_one_lane(lowering: &mut Lowering, name: &str, alu: &VectorAlu) -> Lowered {
    lowering.enable = slot::FIRST_LANE;
    if alu.dst.is_none() {
        return lower_named(lowering, &canonical(name), alu);
    }
    // The old value is there for accumulation; the upper half of a 16-bit result is cleared.
    let result = lowering.scalar_destination(alu.dst)?;
    let row = lowering.snapshot(Source::register(result))?;
    let name = canonical(name);
    let alu = &VectorAlu {
        dst: Some(Lowering::operand_for_row(row, 1)),
        ..alu.clone()
    };
    let operation = operation(lowering, &name, alu)?;
    modifiers::apply(lowering, &name, &operation, alu)?;
    let kept = u32::MAX
        >> (32
            - operation
                .signature
                .result
                .map_or(32, |kind| kind.bits().min(32)));
    lowering.effect(move |wave| wave.set_scalar(result, wave.row(row)[0] & kept));
    Ok(())
}

pub(crate) fn lower_dual(
    lowering: &mut Lowering,
    pair: &[(&'static str, VectorAlu); 2],
) -> Lowered {
    let [first, second] = pair;
    let overwrites = |writer: &VectorAlu, reader: &VectorAlu| reader.src.contains(&writer.dst);
    let (first, mut second) = if overwrites(&first.1, &second.1) {
        (second, first.clone())
    } else {
        (first, second.clone())
    };
    if overwrites(&first.1, &second.1) {
        let old = lowering.snapshot(Source::Row(lowering.rows(first.1.dst, 1)?))?;
        for source in second
            .1
            .src
            .iter_mut()
            .filter(|source| **source == first.1.dst)
        {
            *source = Some(Lowering::operand_for_row(old, 1));
        }
    }
    lower(lowering, first.0, &first.1)?;
    lower(lowering, second.0, &second.1)
}
