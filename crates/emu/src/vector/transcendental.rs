//! Reciprocals, roots, exponentials and angles. The hardware approximates them to about one unit in
//! the last place; these are at least as close, and the same on every host.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use crate::formula::Pick;
use crate::number::{Float, Real};
use crate::operation::{Kind, Operation};

/// The single-precision unit neither takes nor gives denormals.
#[inline(always)]
fn unit<F: Real>(value: F) -> F {
    if value.is_single() {
        value.flushed()
    } else {
        value
    }
}

/// Adding this rounds a double to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, highest_first: [f64; N]) -> f64 {
    let mut sum = highest_first[0];
    for &coefficient in &highest_first[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// `1/n!` for `n` = `first`, `first + step` and so on, highest first.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut term, mut n) = ([0.0; N], 1.0, 0);
    while n < first + step * N {
        if n >= first && (n - first).is_multiple_of(step) {
            terms[N - 1 - (n - first) / step] = term;
        }
        n += 1;
        term /= n as f64;
    }
    terms
}

// Each series below is cut where its error is far under the last digit of a single.

#[inline(always)]
fn exp2(x: f64) -> f64 {
    let x = x.clamp(-300.0, 300.0);
    let shifted = x + ROUNDER;
    let fraction = x - (shifted - ROUNDER);
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    polynomial(fraction * LN_2, const { inverse_factorials::<10>(0, 1) }) * scale
}

#[inline(always)]
fn log2(x: f64) -> f64 {
    // Splits `x` into a power of two and a factor between the square roots of 1/2 and 2.
    let exponent_bits = x
        .to_bits()
        .wrapping_add(1f64.to_bits() - (SQRT_2 / 2.0).to_bits())
        >> 52;
    let factor = f64::from_bits(
        x.to_bits()
            .wrapping_sub(exponent_bits.wrapping_sub(1023) << 52),
    );
    let exponent = f64::from_bits(ROUNDER.to_bits() | exponent_bits) - (ROUNDER + 1023.0);
    let s = (factor - 1.0) / (factor + 1.0);
    let series = polynomial(
        s * s,
        [
            1.0 / 13.0,
            1.0 / 11.0,
            1.0 / 9.0,
            1.0 / 7.0,
            1.0 / 5.0,
            1.0 / 3.0,
            1.0,
        ],
    );
    let mut result = (2.0 * LOG2_E * s).mul_add(series, exponent);
    result = if x.is_finite() { result } else { x };
    result = if x == 0.0 { f64::NEG_INFINITY } else { result };
    if x < 0.0 { -f64::NAN } else { result }
}

/// The sine of up to a quarter of a turn.
#[inline(always)]
fn quarter_sine(turns: f64) -> f64 {
    let angle = turns * TAU;
    angle * polynomial(-angle * angle, const { inverse_factorials::<8>(1, 2) })
}

#[inline(always)]
fn sin(turns: f64) -> f64 {
    let rest = turns - turns.round_ties_even();
    let folded = if rest.abs() > 0.25 {
        0.5f64.copysign(rest) - rest
    } else {
        rest
    };
    if turns == 0.0 {
        turns
    } else {
        quarter_sine(folded)
    }
}

#[inline(always)]
fn cos(turns: f64) -> f64 {
    quarter_sine(0.25 - (turns - turns.round_ties_even()).abs())
}

/// The first 1201 bits of 2/π after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// 53 bits of 2/π, starting past those that only add whole turns to a multiple of `x`.
fn two_over_pi_segment(x: f64, segment: u32) -> f64 {
    let exponent = (x.to_bits() >> 52 & 0x7ff) as usize;
    let skipped = (segment % 32) as usize * 53 + exponent.saturating_sub(1077);
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let digits =
        (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    let against_underflow = if exponent >= 1968 { 128 } else { 0 };
    libm::scalbn(digits as f64, against_underflow - 53 - skipped as i32)
}

pub(super) fn find<F: Float>(stem: &str) -> Option<Operation> {
    macro_rules! in_double {
        ($function:expr) => {
            hot!(|x: F| unit(F::from_f64($function(unit(x).to_f64()))))
        };
    }
    Some(match stem {
        "rcp" | "rcp_iflag" => compiled!(|x: F| unit(x.like(1.0) / unit(x))),
        "sqrt" => compiled!(|x: F| unit(x).sqrt()),
        "rsq" => compiled!(|x: F| reciprocal_root(unit(x))),
        "trig_preop" => cold!(two_over_pi_segment),
        _ if F::KIND == Kind::Double => return None,
        "exp" | "exp_legacy" => in_double!(exp2),
        "log" | "log_legacy" => in_double!(log2),
        "sin" => hot!(|x: F| F::from_f64(sin(x.to_f64()))),
        "cos" => hot!(|x: F| F::from_f64(cos(x.to_f64()))),
        _ => return None,
    })
}

/// A root and a division round twice; one step of Newton's method takes the error back under one unit.
#[inline(always)]
fn reciprocal_root<F: Real>(x: F) -> F {
    let (root, one) = (x.sqrt(), x.like(1.0));
    let estimate = one / root;
    if !x.is_single() {
        return estimate;
    }
    let root_error = (-root).fma(root, x) * estimate * estimate * x.like(0.5);
    let refined = estimate.fma((-root).fma(estimate, one) - root_error, estimate);
    refined.is_nan().pick(estimate, refined)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn singles() -> impl Iterator<Item = f32> {
        (0..u32::MAX).step_by(40_009).map(f32::from_bits).chain([
            0.0,
            1.0,
            f32::INFINITY,
            f32::NEG_INFINITY,
        ])
    }

    fn assert_close(name: &str, x: f32, ours: f32, exact: f64) {
        let rounded = exact as f32;
        let spacing = f64::from(rounded.abs().next_up() - rounded.abs());
        let is_close = ours == rounded || (f64::from(ours) - exact).abs() < 0.6 * spacing;
        assert!(
            is_close || ours.is_nan() && exact.is_nan(),
            "{name}({x:e}) = {ours:e}, not {exact:e}"
        );
    }

    #[test]
    fn results_are_within_six_tenths_of_a_unit() {
        for x in singles() {
            let wide = f64::from(x);
            assert_close("exp2", x, exp2(wide) as f32, wide.exp2());
            assert_close("log2", x, log2(wide) as f32, wide.log2());
            if x.abs() > 1e-30 {
                assert_close("rsq", x, reciprocal_root(x), 1.0 / wide.sqrt());
            }
            if x.abs() < 256.0 && (x * 4.0).fract() != 0.0 {
                assert_close("sin", x, sin(wide) as f32, (wide.fract() * TAU).sin());
                assert_close("cos", x, cos(wide) as f32, (wide.fract() * TAU).cos());
            }
        }
    }
}
