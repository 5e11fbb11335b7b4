//! Vector compares.

use super::Request;
use super::halves::Halves;
use crate::formula::{Compare, Word};
use crate::number::{F16, Float, Real};
use crate::operation::{Operation, Value};

/// The outcomes of a comparison for which a compare is true.
#[derive(Clone, Copy)]
pub(crate) struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    pub fn named(name: &str) -> Option<Self> {
        // In the order of their truth tables.
        const NAMES: [&str; 16] = [
            "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq",
            "nlt", "t",
        ];
        let name = match name {
            "ne" => "lg",
            "tru" => "t",
            _ => name,
        };
        let table = NAMES.iter().position(|&known| known == name)?;
        let [less, equal, greater, unordered] = [1, 2, 4, 8].map(|bit| table & bit != 0);
        Some(Self {
            less,
            equal,
            greater,
            unordered,
        })
    }

    #[inline(always)]
    pub fn holds<T: Compare>(self, a: T, b: T) -> T::Flag {
        a.less(b) & self.less.into()
            | a.equal(b) & self.equal.into()
            | b.less(a) & self.greater.into()
    }
}

/// Every relation is one host compare, perhaps with its result inverted.
macro_rules! by_relation {
    ($relation:expr, $type:ty, $uniform:tt, $($less:literal $equal:literal $greater:literal => |$a:ident, $b:ident| $test:expr,)*) => {{
        let Relation { less, equal, greater, unordered: inverted } = $relation;
        match [less ^ inverted, equal ^ inverted, greater ^ inverted] {
            $([$less, $equal, $greater] => compiled!($uniform move |$a: $type, $b: $type| $test ^ inverted),)*
            _ => cold!(move |_: $type, _: $type| inverted),
        }
    }};
}

fn integer<T: Value + Ord>(relation: Relation) -> Operation {
    // Integers are never unordered, so that case is free to halve the number of instances.
    let inverted = [relation.less, relation.equal, relation.greater]
        .iter()
        .filter(|&&set| set)
        .count()
        > 1;
    by_relation!(Relation { unordered: inverted, ..relation }, T, [0b01],
        true false false => |a, b| a.less(b),
        false true false => |a, b| a.equal(b),
        false false true => |a, b| b.less(a),
    )
}

fn float<F: Float>(relation: Relation) -> Operation {
    by_relation!(relation, F, [],
        true false false => |a, b| a.less(b),
        false true false => |a, b| a.equal(b),
        true true false => |a, b| a.at_most(b),
        false false true => |a, b| b.less(a),
        true false true => |a, b| (a.less(b) | b.less(a)),
        false true true => |a, b| b.at_most(a),
        true true true => |a, b| !(a.is_nan() | b.is_nan()),
    )
}

/// Bits 0 and 1 of the mask stand for signalling and quiet NaNs; 2 to 9 run from minus infinity
/// through normal, denormal and both zeros to plus infinity.
fn class<F: Float>() -> Operation {
    hot!(|x: F, classes: u16| {
        let size = u32::from(x.abs() > F::ZERO)
            + u32::from(x.abs() >= F::MIN_NORMAL)
            + u32::from(x.is_infinite());
        let number = if x.is_negative() { 5 - size } else { 6 + size };
        u32::from(classes)
            >> if x.is_nan() {
                u32::from(!x.is_signalling())
            } else {
                number
            }
            & 1
            == 1
    })
    .keeping_denormals()
}

pub(super) fn find(name: &str, _: Request) -> Option<Operation> {
    let (relation, kind) = name.strip_prefix("cmp_")?.split_once('_')?;
    Some(match (relation, kind) {
        ("class", "f16") => class::<F16>(),
        ("class", "f32") => class::<f32>(),
        ("class", "f64") => class::<f64>(),
        ("eq" | "ne", "u64") => {
            let inverted = relation == "ne";
            compiled!(
                move |a: Halves, b: Halves| !(a.low() ^ b.low() | a.high() ^ b.high()).tested().1
                    ^ inverted
            )
        }
        _ => (match kind {
            "i16" => integer::<i16>,
            "u16" => integer::<u16>,
            "i32" => integer::<i32>,
            "u32" => integer::<u32>,
            "i64" => integer::<i64>,
            "u64" => integer::<u64>,
            "f16" => float::<F16>,
            "f32" => float::<f32>,
            "f64" => float::<f64>,
            _ => return None,
        })(Relation::named(relation)?),
    })
}
