//! The three helpers around Newton's method that make a division correctly rounded.

use rustc_apfloat::Round;

use super::float::power_of_two;
use crate::formula::{Compare, Pick};
use crate::number::{Float, Real, directed};
use crate::operation::{Kind, Operation};

/// In powers of two.
struct Limits {
    /// By how much an operand is scaled.
    scale: i32,
    /// A quotient this large could overflow on the way.
    huge_quotient: i32,
    /// A numerator with no larger exponent field would leave a denormal remainder.
    tiny_numerator: i32,
}

const fn limits(kind: Kind) -> Limits {
    match kind {
        Kind::Double => Limits {
            scale: 128,
            huge_quotient: 768,
            tiny_numerator: 53,
        },
        _ => Limits {
            scale: 64,
            huge_quotient: 96,
            tiny_numerator: 23,
        },
    }
}

#[inline(always)]
fn exponent_field<F: Float>(value: F) -> i32 {
    let [low, high] = value.encode();
    (if F::KIND == Kind::Double {
        high >> 20 & 0x7ff
    } else {
        low >> 23 & 0xff
    }) as i32
}

/// Scales `value`, which is the denominator or the numerator, and says whether the two are scaled
/// differently.
#[inline(always)]
fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let limits = limits(F::KIND);
    let (up, down) = (
        F::from_f64(power_of_two(limits.scale)),
        F::from_f64(power_of_two(-limits.scale)),
    );
    let only = |operand: F, factor: F| if value == operand { factor } else { F::ONE };
    let huge_quotient =
        exponent_field(numerator) - exponent_field(denominator) >= limits.huge_quotient;
    let tiny_denominator = denominator.abs() < F::MIN_NORMAL;
    let huge_denominator = denominator.abs() > F::ONE / F::MIN_NORMAL;
    let tiny_quotient = (numerator / denominator).abs() < F::MIN_NORMAL;
    // Each case overrides those before it.
    let mut factor = if exponent_field(numerator) <= limits.tiny_numerator {
        up
    } else {
        F::ONE
    };
    factor = if tiny_quotient {
        only(numerator, up)
    } else {
        factor
    };
    factor = if huge_denominator { down } else { factor };
    factor = if huge_denominator & tiny_quotient {
        only(denominator, down)
    } else {
        factor
    };
    factor = if tiny_denominator { up } else { factor };
    factor = if huge_quotient {
        only(denominator, up)
    } else {
        factor
    };
    let has_zero = (numerator == F::ZERO) | (denominator == F::ZERO);
    let differs = huge_quotient | tiny_quotient & !tiny_denominator;
    (
        if has_zero {
            F::from_f64(f64::NAN)
        } else {
            value * factor
        },
        differs & !has_zero,
    )
}

/// Replaces the quotient where an operand was special or the iteration overflowed.
#[inline(always)]
fn fix_up<F: Real>(quotient: F, denominator: F, numerator: F) -> F {
    let (zero, infinity) = (quotient.like(0.0), quotient.like(f64::INFINITY));
    let to_infinity = denominator.equal(zero) | numerator.abs().equal(infinity);
    let to_zero = numerator.equal(zero) | denominator.abs().equal(infinity);
    let size = to_zero.pick(
        zero,
        (to_infinity | quotient.is_nan()).pick(infinity, quotient.abs()),
    );
    let signed = (numerator.is_negative() ^ denominator.is_negative()).pick(-size, size);
    let result = (to_infinity & to_zero).pick(quotient.like(-f64::NAN), signed);
    let result = denominator.is_nan().pick(denominator.quieted(), result);
    numerator.is_nan().pick(numerator.quieted(), result)
}

/// Whether [`scale`] might change an operand. Between these bounds, no quotient is huge or tiny.
#[inline(always)]
fn may_scale<F: Real>(denominator: F, numerator: F, kind: Kind) -> F::Flag {
    let bound = limits(kind).huge_quotient / 2 - 1;
    let (least, most) = (
        numerator.like(power_of_two(-bound)),
        numerator.like(power_of_two(bound)),
    );
    let (d, n) = (denominator.abs(), numerator.abs());
    !(least.at_most(d)
        & d.at_most(most)
        & (least.at_most(n) | n.equal(n.like(0.0)))
        & n.at_most(most))
}

pub(super) fn find<F: Float>(stem: &str, round: Round) -> Option<Operation> {
    Some(match stem {
        "div_scale" if F::KIND != Kind::Half => hot!(|value: F, d: F, n: F| scale(value, d, n))
            .with_usual_case(
                compiled!(|_: F, d: F, n: F| may_scale(d, n, F::KIND)),
                compiled!(|value: F, _: F, n: F| {
                    (
                        n.equal(n.like(0.0))
                            .pick(n.like(f64::NAN), value * n.like(1.0)),
                        n.flag(false),
                    )
                }),
            ),
        "div_fmas" => last_step::<F>(round).keeping_denormals(),
        "div_fixup" | "div_fixup_legacy" => compiled!(|q: F, d: F, n: F| fix_up(q, d, n)),
        _ => return None,
    })
}

/// The last multiply-add, which undoes unequal scaling in the lanes that VCC marks.
fn last_step<F: Float>(round: Round) -> Operation {
    let is_nearest = round == Round::NearestTiesToEven;
    let general = cold!(move |a: F, b: F, quotient: F, scaled: bool| {
        let scale = limits(F::KIND).scale;
        let exponent = if quotient.abs() >= F::ONE {
            scale
        } else {
            -scale
        };
        match (scaled, is_nearest) {
            (true, _) => directed::scaled_fma(a, b, quotient, exponent, round),
            (false, false) => directed::fma(a, b, quotient, round),
            (false, true) => a.fma(b, quotient),
        }
    });
    if !is_nearest {
        return general;
    }
    general.with_usual_case(
        compiled!(|_: F, _: F, _: F, scaled: bool| scaled),
        compiled!(|a: F, b: F, c: F| a.fma(b, c)),
    )
}
