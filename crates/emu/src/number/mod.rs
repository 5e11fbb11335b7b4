//! Float formats, as lane functions see them.

pub(crate) mod directed;
mod float;
mod half;
mod minifloat;

pub(crate) use float::{Float, Real};
pub(crate) use half::{F16, HalfPair, bf16_to_f32, f32_to_bf16};
pub(crate) use minifloat::Minifloat;

/// The step of `v_prng_b32`, which stochastic rounding also takes between values.
pub(crate) fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 == 1 { 197 } else { 0 }
}
