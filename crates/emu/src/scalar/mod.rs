//! Scalar instructions.

/// A lane function with its recipe, for [`define`].
macro_rules! with_recipe {
    ($($function:tt)*) => {
        ($($function)*, recipe!($($function)*))
    };
}

mod arithmetic;
mod control;
mod logic;
mod state;

use wavelift_isa::{Operand, ScalarAlu, Special, VectorAlu};

use crate::form::{Form, Scalar};
use crate::formula::{Recipe, Type};
use crate::lower::{BAD_OPERAND, Lowered, Lowering, NOT_IMPLEMENTED};
use crate::operation::{Arguments, Kind, LaneFunction, MAX_SOURCES, Outcome};
use crate::step::Uniform;
use crate::vector;
use crate::wave::{join, slot, split};

pub(crate) fn has_no_effect(mnemonic: &str) -> bool {
    mnemonic
        .strip_prefix("s_")
        .is_some_and(control::has_no_effect)
}

type Family = fn(&mut Lowering, &str, &ScalarAlu) -> Option<Lowered>;

pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, alu: &ScalarAlu) -> Lowered {
    let name = mnemonic.strip_prefix("s_").ok_or(NOT_IMPLEMENTED)?;
    let families: [Family; 5] = [
        control::lower,
        logic::lower,
        arithmetic::lower,
        state::lower,
        float,
    ];
    families
        .iter()
        .find_map(|family| family(lowering, name, alu))
        .unwrap_or(Err(NOT_IMPLEMENTED))
}

/// Scalar float instructions are the vector ones of the same name, on one lane.
fn float(lowering: &mut Lowering, name: &str, alu: &ScalarAlu) -> Option<Lowered> {
    if !name.contains("_f16") && !name.contains("_f32") {
        return None;
    }
    let high_half = name == "cvt_hi_f32_f16";
    let vector = VectorAlu {
        dst: alu.dst,
        mask_dst: Some(Operand::Special(Special::Scc)),
        src: alu.src,
        op_sel: high_half.into(),
        ..VectorAlu::default()
    };
    let name = if high_half { "cvt_f32_f16" } else { name };
    Some(vector::lower_on_one_lane(lowering, name, &vector))
}

/// Adds a step for `function`. Its `bool` argument and result are SCC, and an argument beyond
/// `operands` is the old value of the destination.
fn define<A, F: LaneFunction<A>>(
    lowering: &mut Lowering,
    dst: Option<Operand>,
    operands: &[Option<Operand>],
    (function, recipe): (F, Option<Recipe>),
) -> Lowered {
    let sources = sources(lowering, F::SOURCES, dst, operands)?;
    let result = if F::Output::RESULT.is_some() {
        lowering.scalar_destination(dst)?
    } else {
        slot::SINK
    };
    lowering.effect(move |wave| {
        let mut arguments = Arguments::default();
        for (index, kind) in F::SOURCES.iter().enumerate() {
            let source = sources[index];
            arguments[index] = if kind.is_wide() {
                split(source.pair(wave))
            } else {
                [source.dword(wave), 0]
            };
        }
        let ([low, high], flag) = function.apply(arguments);
        match F::Output::RESULT {
            Some(kind) if kind.is_wide() => wave.set_pair(result, join(low, high)),
            Some(_) => wave.set_scalar(result, low),
            None => {}
        }
        if F::Output::HAS_FLAG {
            wave.set_scalar(slot::SCC, flag.into());
        }
    });
    let results = [
        F::Output::RESULT.map(|kind| (result, kind.as_type())),
        F::Output::HAS_FLAG.then_some((slot::SCC, Type::Flag)),
    ];
    lowering.describe(Form::Scalar(Box::new(Scalar {
        sources: sources
            .into_iter()
            .zip(F::SOURCES.iter().map(|kind| kind.as_type()))
            .collect(),
        results: results.into_iter().flatten().collect(),
        recipe,
    })));
    Ok(())
}

fn sources(
    lowering: &mut Lowering,
    kinds: &[Kind],
    dst: Option<Operand>,
    operands: &[Option<Operand>],
) -> Lowered<[Uniform; MAX_SOURCES]> {
    let mut given = operands.iter().copied().flatten().chain(dst);
    let mut sources = [Uniform::register(slot::SCC); MAX_SOURCES];
    for (source, &kind) in sources
        .iter_mut()
        .zip(kinds)
        .filter(|(_, kind)| **kind != Kind::Flag)
    {
        *source = lowering.uniform(given.next(), kind)?;
    }
    Ok(sources)
}

fn immediate(alu: &ScalarAlu) -> Lowered<u16> {
    alu.immediate.ok_or(BAD_OPERAND)
}
