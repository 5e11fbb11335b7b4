//! Vector float arithmetic, written once for half, single and double precision.

use rustc_apfloat::Round;

use super::{Request, divide, transcendental};
use crate::formula::Pick;
use crate::mode::Mode;
use crate::number::{F16, Float, Real, directed};
use crate::operation::{Kind, Operation};

pub(super) fn find(name: &str, request: Request) -> Option<Operation> {
    match name.rsplit_once('_')? {
        (stem, "f32") => single(stem).or_else(|| common::<f32>(stem, request)),
        (stem, "f64") => common::<f64>(stem, request),
        (stem, "f16") if request.mode.saturates_small_floats() => {
            common::<F16>(stem, request).map(saturating_half)
        }
        (stem, "f16") => common::<F16>(stem, request),
        _ => None,
    }
}

/// The operation that does `name` with these sources negated, which saves a step for each.
pub(super) fn absorb_negation(name: &str, negated: u8, mode: Mode) -> Option<String> {
    let (stem, kind @ ("f32" | "f64")) = name.split_once('_')? else {
        return None;
    };
    let stem = match (stem, negated) {
        _ if Mode::ROUNDING_FIELD.get(mode.register) != 0 => return None,
        ("add", 0b01) => "subrev",
        ("add", 0b10) => "sub",
        ("fma", 0b001 | 0b010) => "fma_negated_product",
        ("fma", 0b100) => "fma_negated_addend",
        _ => return None,
    };
    Some(format!("{stem}_{kind}"))
}

/// Turns an overflow into the largest half. An infinity that an input caused stays one.
pub(super) fn saturating_half(operation: Operation) -> Operation {
    let signature = operation.signature;
    operation.then(move |arguments, result| {
        let is_special = |kind: Kind, bits: u32| match kind {
            Kind::Half => bits & 0x7c00 == 0x7c00,
            Kind::Single => !f32::from_bits(bits).is_finite(),
            _ => false,
        };
        let had_special = signature
            .sources
            .iter()
            .zip(arguments)
            .any(|(&kind, [bits, _])| is_special(kind, bits));
        let overflowed =
            signature.result == Some(Kind::Half) && result & 0x7fff == 0x7c00 && !had_special;
        if overflowed {
            result & 0x8000 | F16(F16::MAX).to_bits()
        } else {
            result
        }
    })
}

/// The lesser or greater number, with -0 below +0. A NaN is ignored unless `propagates` says so.
#[inline(always)]
fn extreme<const MAX: bool, F: Real>(a: F, b: F, propagates: impl Fn(F) -> F::Flag) -> F {
    let a_is_better = if MAX {
        b.less(a) | a.equal(b) & b.is_negative()
    } else {
        a.less(b) | a.equal(b) & a.is_negative()
    };
    let number = (a_is_better | b.is_nan()).pick(a, b);
    let nan = propagates(a).pick(a, b);
    propagates(nan).pick(nan.quieted(), number)
}

#[inline(always)]
fn min<F: Real>(a: F, b: F, ieee: bool) -> F {
    extreme::<false, F>(
        a,
        b,
        #[inline(always)]
        |x| x.is_signalling() & ieee.into(),
    )
}

#[inline(always)]
fn max<F: Real>(a: F, b: F, ieee: bool) -> F {
    extreme::<true, F>(
        a,
        b,
        #[inline(always)]
        |x| x.is_signalling() & ieee.into(),
    )
}

fn minimum<F: Float>(a: F, b: F) -> F {
    extreme::<false, F>(a, b, F::is_nan)
}

fn maximum<F: Float>(a: F, b: F) -> F {
    extreme::<true, F>(a, b, F::is_nan)
}

/// The fraction in [0.5, 1) and the exponent. Infinities and NaNs have exponent 0.
#[inline(always)]
fn frexp(value: f64) -> (f64, i32) {
    const DENORMAL_SCALE: i32 = 64;
    let is_denormal = value.abs() < f64::MIN_POSITIVE;
    let bits = if is_denormal {
        value * power_of_two(DENORMAL_SCALE)
    } else {
        value
    }
    .to_bits();
    let exponent =
        (bits >> 52 & 0x7ff) as i32 - 1022 - if is_denormal { DENORMAL_SCALE } else { 0 };
    let fraction = f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52);
    if (value != 0.0) & value.is_finite() {
        (fraction, exponent)
    } else {
        (value, 0)
    }
}

/// For exponents of normal doubles.
#[inline(always)]
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(u64::from((exponent + 1023) as u32) << 52)
}

/// Rounds once, also into the denormals.
#[inline(always)]
fn ldexp<F: Float>(value: F, exponent: i32) -> F {
    if F::KIND != Kind::Double {
        return F::from_f64(value.to_f64() * power_of_two(exponent.clamp(-400, 400)));
    }
    let (fraction, own) = frexp(value.to_f64());
    let total = (own + exponent.clamp(-4000, 4000)).clamp(-1100, 1100);
    F::from_f64(fraction * power_of_two(total / 2) * power_of_two(total - total / 2))
}

fn common<F: Float>(stem: &str, request: Request) -> Option<Operation> {
    let round = request.mode.rounding(F::KIND);
    if round != Round::NearestTiesToEven
        && let Some(operation) = with_rounding::<F>(stem, round)
    {
        return Some(operation);
    }
    let ieee = request.mode.is_ieee();
    Some(match stem {
        "add" => compiled!([0b00, 0b01] |a: F, b: F| a + b),
        "sub" => compiled!([0b00, 0b01] |a: F, b: F| a - b),
        "subrev" => compiled!(|a: F, b: F| b - a),
        "fma_negated_product" if F::KIND != Kind::Half => {
            compiled!(|a: F, b: F, c: F| (-a).fma(b, c))
        }
        "fma_negated_addend" if F::KIND != Kind::Half => compiled!(|a: F, b: F, c: F| a.fma(b, -c)),
        "mul" => compiled!([0b00, 0b01] |a: F, b: F| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy" => {
            compiled!([0b000, 0b001] |a: F, b: F, c: F| a.fma(b, c))
        }
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => hot!(|a: F, b: F, c: F| {
            let product = F::decode((a.flushed() * b.flushed()).encode());
            (product.flushed() + c.flushed()).flushed()
        }),
        "min" => compiled!(move |a: F, b: F| min(a, b, ieee)),
        "max" => compiled!(move |a: F, b: F| max(a, b, ieee)),
        "min3" => compiled!(move |a: F, b: F, c: F| min(min(a, b, ieee), c, ieee)),
        "max3" => compiled!(move |a: F, b: F, c: F| max(max(a, b, ieee), c, ieee)),
        "minmax" => cold!(move |a: F, b: F, c: F| max(min(a, b, ieee), c, ieee)),
        "maxmin" => cold!(move |a: F, b: F, c: F| min(max(a, b, ieee), c, ieee)),
        "med3" => cold!(move |a: F, b: F, c: F| {
            let (low, high) = (min(a, b, ieee), max(a, b, ieee));
            if a.is_nan() || b.is_nan() || c.is_nan() {
                min(low, c, ieee)
            } else {
                max(low, min(high, c, ieee), ieee)
            }
        }),
        "minimum" => cold!(minimum::<F>),
        "maximum" => cold!(maximum::<F>),
        "minimum3" => cold!(|a: F, b: F, c: F| minimum(minimum(a, b), c)),
        "maximum3" => cold!(|a: F, b: F, c: F| maximum(maximum(a, b), c)),
        "minimummaximum" => cold!(|a: F, b: F, c: F| maximum(minimum(a, b), c)),
        "maximumminimum" => cold!(|a: F, b: F, c: F| minimum(maximum(a, b), c)),
        "floor" => hot!(|a: F| a.floor()),
        "ceil" => hot!(|a: F| a.ceil()),
        "trunc" => hot!(|a: F| a.trunc()),
        "rndne" => hot!(|a: F| a.round_even()),
        "fract" => hot!(|a: F| {
            let fraction = a - a.floor();
            if fraction > F::ALMOST_ONE {
                F::ALMOST_ONE
            } else {
                fraction
            }
        }),
        "frexp_mant" => hot!(|a: F| F::from_f64(frexp(a.to_f64()).0)),
        "frexp_exp_i32" => hot!(|a: F| frexp(a.to_f64()).1),
        "frexp_exp_i16" => cold!(|a: F| frexp(a.to_f64()).1 as i16),
        "ldexp" if F::KIND == Kind::Half => cold!(|a: F, by: i16| ldexp(a, by.into())),
        "ldexp" => hot!(|a: F, by: i32| ldexp(a, by)),
        _ => return divide::find::<F>(stem, round).or_else(|| transcendental::find::<F>(stem)),
    })
}

fn with_rounding<F: Float>(stem: &str, round: Round) -> Option<Operation> {
    Some(match stem {
        "add" => cold!(move |a: F, b: F| directed::add(a, b, round)),
        "sub" => cold!(move |a: F, b: F| directed::add(a, -b, round)),
        "subrev" => cold!(move |a: F, b: F| directed::add(b, -a, round)),
        "mul" => cold!(move |a: F, b: F| directed::mul(a, b, round)),
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy" => {
            cold!(move |a: F, b: F, c: F| directed::fma(a, b, c, round))
        }
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => cold!(move |a: F, b: F, c: F| {
            let product = directed::mul(a.flushed(), b.flushed(), round);
            directed::add(product.flushed(), c.flushed(), round).flushed()
        }),
        "ldexp" if F::KIND == Kind::Half => {
            cold!(move |a: F, by: i16| directed::ldexp(a, by.into(), round))
        }
        "ldexp" => cold!(move |a: F, by: i32| directed::ldexp(a, by, round)),
        _ => return None,
    })
}

/// In the Direct3D 9 rules, zero times anything is zero.
fn legacy_factors(a: f32, b: f32) -> (f32, f32) {
    if a == 0.0 || b == 0.0 {
        (0.0, 0.0)
    } else {
        (a, b)
    }
}

/// The face of a cube map that a direction hits: its number, the two coordinates on it, and twice
/// the major axis.
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    let signed = |axis: f32, value: f32| if axis < 0.0 { -value } else { value };
    let face = |first: f32, axis: f32| first + f32::from(axis < 0.0);
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), signed(z, x), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), x, signed(y, z), 2.0 * y]
    } else {
        [face(0.0, x), signed(x, -z), -y, 2.0 * x]
    }
}

/// Operations that exist only in single precision, or mean something else there.
fn single(stem: &str) -> Option<Operation> {
    Some(match stem {
        "mul_legacy" | "mul_dx9_zero" => cold!(|a: f32, b: f32| {
            let (a, b) = legacy_factors(a, b);
            a * b
        }),
        "fma_legacy" | "fmac_legacy" | "fma_dx9_zero" | "fmac_dx9_zero" => {
            cold!(|a: f32, b: f32, c: f32| {
                let (a, b) = legacy_factors(a, b);
                a.mul_add(b, c)
            })
        }
        "mad_legacy" => cold!(|a: f32, b: f32, c: f32| {
            let (a, b) = legacy_factors(a.flushed(), b.flushed());
            ((a * b).flushed() + c.flushed()).flushed()
        }),
        "mullit" => cold!(|a: f32, b: f32, c: f32| {
            let (x, y) = legacy_factors(a, b);
            if b > f32::MIN && c > 0.0 {
                x * y
            } else {
                f32::MIN
            }
        }),
        "cubeid" => cold!(|x: f32, y: f32, z: f32| cube(x, y, z)[0]),
        "cubesc" => cold!(|x: f32, y: f32, z: f32| cube(x, y, z)[1]),
        "cubetc" => cold!(|x: f32, y: f32, z: f32| cube(x, y, z)[2]),
        "cubema" => cold!(|x: f32, y: f32, z: f32| cube(x, y, z)[3]),
        _ => return None,
    })
}
