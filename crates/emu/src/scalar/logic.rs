//! Two-input logic on scalar registers and on EXEC. Each operation is a truth table.

use wavelift_isa::{ScalarAlu, sgpr};

use super::define;
use crate::form::{Form, Scalar};
use crate::formula::{Recipe, Term, Type, Word};
use crate::lower::{Lowered, Lowering};
use crate::operation::{Kind, Value};
use crate::step::Uniform;
use crate::wave::slot;

fn function<T: Word>(name: &str) -> Option<fn(T, T) -> T> {
    Some(match name {
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        "nand" => |a, b| !(a & b),
        "nor" => |a, b| !(a | b),
        "xnor" => |a, b| !(a ^ b),
        "andn1" | "and_not0" => |a, b| !a & b,
        "andn2" | "and_not1" => |a, b| a & !b,
        "orn1" | "or_not0" => |a, b| !a | b,
        "orn2" | "or_not1" => |a, b| a | !b,
        _ => return None,
    })
}

/// The result as an exclusive or of 1, `a`, `b` and `a & b`; a mask keeps each term that it has.
#[derive(Clone, Copy)]
struct Logic([u64; 4]);

impl Logic {
    fn named(name: &str) -> Option<Self> {
        let function = function::<u64>(name)?;
        let [neither, a, b, both] =
            [(0, 0), (!0, 0), (0, !0), (!0, !0)].map(|(a, b)| function(a, b));
        Some(Self([
            neither,
            neither ^ a,
            neither ^ b,
            neither ^ a ^ b ^ both,
        ]))
    }

    #[inline(always)]
    fn wide(self, a: u64, b: u64) -> (u64, bool) {
        let [one, only_a, only_b, both] = self.0;
        let result = one ^ a & only_a ^ b & (only_b ^ a & both);
        (result, result != 0)
    }

    #[inline(always)]
    fn narrow(self, a: u32, b: u32) -> (u32, bool) {
        let result = self.wide(a.into(), b.into()).0 as u32;
        (result, result != 0)
    }
}

pub(super) fn lower(lowering: &mut Lowering, name: &str, alu: &ScalarAlu) -> Option<Lowered> {
    let (stem, width) = name.rsplit_once('_')?;
    let is_wide = width == "b64";
    let ty = if is_wide { u64::TYPE } else { u32::TYPE };
    if let Some((stem, variant @ ("saveexec" | "wrexec"))) = stem.rsplit_once('_') {
        let (saves, on_terms) = (variant == "saveexec", function::<Term>(stem)?);
        let recipe = Recipe::new([ty; 2], move |[source, old]| {
            let (new, any) = on_terms(source, old).tested();
            ((if saves { old } else { new }, new), any)
        });
        return Some(on_exec(
            lowering,
            alu,
            (Logic::named(stem)?, recipe),
            is_wide,
            saves,
        ));
    }
    let (logic, on_terms) = (Logic::named(stem)?, function::<Term>(stem)?);
    let recipe = Recipe::new([ty; 2], move |[a, b]| on_terms(a, b).tested());
    Some(if is_wide {
        define(
            lowering,
            alu.dst,
            &alu.src,
            (move |a: u64, b: u64| logic.wide(a, b), recipe),
        )
    } else {
        define(
            lowering,
            alu.dst,
            &alu.src,
            (move |a: u32, b: u32| logic.narrow(a, b), recipe),
        )
    })
}

/// Combines the source with EXEC into EXEC. The destination gets the old mask or the new one.
fn on_exec(
    lowering: &mut Lowering,
    alu: &ScalarAlu,
    (logic, recipe): (Logic, Option<Recipe>),
    is_wide: bool,
    saves: bool,
) -> Lowered {
    let kind = if is_wide { Kind::Int64 } else { Kind::Int32 };
    let source = lowering.uniform(alu.src[0], kind)?;
    let result = lowering.scalar_destination(alu.dst)?;
    lowering.effect(move |wave| {
        let any = if is_wide {
            let old = wave.pair(sgpr::EXEC);
            let (new, any) = logic.wide(source.pair(wave), old);
            wave.set_pair(result, if saves { old } else { new });
            wave.set_pair(sgpr::EXEC, new);
            any
        } else {
            let old = wave.scalar(sgpr::EXEC);
            let (new, any) = logic.narrow(source.dword(wave), old);
            wave.set_scalar(result, if saves { old } else { new });
            wave.set_scalar(sgpr::EXEC, new);
            any
        };
        wave.set_scalar(slot::SCC, any.into());
    });
    let ty = kind.as_type();
    lowering.describe(Form::Scalar(Box::new(Scalar {
        sources: vec![(source, ty), (Uniform::register(sgpr::EXEC), ty)],
        results: vec![(result, ty), (sgpr::EXEC, ty), (slot::SCC, Type::Flag)],
        recipe,
    })));
    Ok(())
}
