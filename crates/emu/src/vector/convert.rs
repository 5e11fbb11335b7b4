//! Conversions between number formats.

use rustc_apfloat::Round;
use wavelift_arch::Generation;

use super::Request;
use super::bits::pack;
use super::float::saturating_half;
use super::integer::saturate;
use crate::formula::Dword;
use crate::number::{F16, Minifloat, bf16_to_f32, directed, f32_to_bf16};
use crate::operation::{Kind, Operation};

/// The magnitude, truncated and saturated; NaN gives 0. Unlike `as`, this is vectorised.
#[inline(always)]
fn magnitude(value: f32) -> u32 {
    let exponent = value.to_bits() >> 23 & 0xff;
    let digits = (value.to_bits() << 8 | 1 << 31).wrapping_shr(158u32.wrapping_sub(exponent));
    let large = if exponent > 158 { u32::MAX } else { digits };
    if value.abs() >= 1.0 { large } else { 0 }
}

#[inline(always)]
fn to_u32(value: f32) -> u32 {
    if value > 0.0 { magnitude(value) } else { 0 }
}

#[inline(always)]
fn to_i32(value: f32) -> u32 {
    let size = magnitude(value);
    if value < 0.0 {
        size.min(1 << 31).wrapping_neg()
    } else {
        size.min(i32::MAX as u32)
    }
}

/// The low dword of a double that is already a whole number in range; NaN gives 0.
#[inline(always)]
fn low_dword(value: f64) -> u32 {
    let whole = if value.is_nan() { 0.0 } else { value.trunc() };
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

/// Narrowing must not turn a NaN into a signalling one.
#[inline(always)]
fn to_half(value: f32) -> F16 {
    F16(if value.is_nan() {
        f32::from_bits(value.to_bits() | 1 << 22)
    } else {
        value
    })
}

fn signed_fraction(value: f32) -> u32 {
    (f64::from(value).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u32
}

fn unsigned_fraction(value: f32) -> u32 {
    (f64::from(value).clamp(0.0, 1.0) * 65535.0).round_ties_even() as u32
}

fn half_bits(value: f32, round: Round) -> u32 {
    directed::convert::<f32, F16>(value, round).to_bits()
}

pub(super) fn find(name: &str, request: Request) -> Option<Operation> {
    let operation = match name {
        "pack_b32_f16" => hot!(|low: F16, high: F16| pack(low.to_bits(), high.to_bits())),
        "sat_pk_u8_i16" => {
            cold!(|a: u32| u16::from_le_bytes([saturate(a as i16), saturate((a >> 16) as i16)]))
        }
        "ashr_pk_u8_i32" => cold!(|a: i32, b: i32, by: u32| u16::from_le_bytes(
            [a, b].map(|x| saturate(x.wrapping_shr(by)))
        )),
        "ashr_pk_i8_i32" => cold!(|a: i32, b: i32, by: u32| {
            u16::from_le_bytes([a, b].map(|x| saturate::<i8>(x.wrapping_shr(by)) as u8))
        }),
        _ => {
            let name = name.strip_prefix("cvt_")?;
            with_rounding(name, request)
                .or_else(|| plain(name, request))
                .or_else(|| eight_bit(name, request))?
        }
    };
    Some(if request.mode.saturates_small_floats() {
        saturating_half(operation)
    } else {
        operation
    })
}

fn with_rounding(name: &str, request: Request) -> Option<Operation> {
    let round = request.mode.rounding(if name.starts_with("f32") {
        Kind::Single
    } else {
        Kind::Half
    });
    Some(match name {
        _ if round == Round::NearestTiesToEven => return None,
        "f32_f64" => cold!(move |a: f64| directed::convert::<f64, f32>(a, round)),
        "f32_i32" => cold!(move |a: i32| directed::convert::<f64, f32>(a.into(), round)),
        "f32_u32" => cold!(move |a: u32| directed::convert::<f64, f32>(a.into(), round)),
        "f16_f32" => cold!(move |a: f32| directed::convert::<f32, F16>(a, round)),
        "f16_i16" => cold!(move |a: i16| directed::convert::<f32, F16>(a.into(), round)),
        "f16_u16" => cold!(move |a: u16| directed::convert::<f32, F16>(a.into(), round)),
        "pk_f16_f32" => cold!(move |a: f32, b: f32| pack(half_bits(a, round), half_bits(b, round))),
        _ => return None,
    })
}

fn plain(name: &str, request: Request) -> Option<Operation> {
    Some(match name {
        "f32_i32" => compiled!(|a: i32| a.to_single()),
        "f32_u32" => compiled!(|a: u32| a.to_single()),
        "f64_i32" => hot!(|a: i32| f64::from(a)),
        "f64_u32" => hot!(|a: u32| f64::from(a)),
        "f16_i16" => cold!(|a: i16| F16(a.into())),
        "f16_u16" => cold!(|a: u16| F16(a.into())),
        "i32_f32" => hot!(|a: f32| to_i32(a)),
        "u32_f32" => hot!(|a: f32| to_u32(a)),
        "i32_f64" => hot!(|a: f64| low_dword(a.clamp(i32::MIN.into(), i32::MAX.into()))),
        "u32_f64" => hot!(|a: f64| low_dword(a.clamp(0.0, u32::MAX.into()))),
        "i16_f16" => cold!(|a: F16| a.0 as i16),
        "u16_f16" => cold!(|a: F16| a.0 as u16),
        "flr_i32_f32" | "floor_i32_f32" => hot!(|a: f32| to_i32(a.floor())),
        "rpi_i32_f32" | "nearest_i32_f32" => cold!(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        "i32_i16" => hot!(|a: i16| i32::from(a)),
        "u32_u16" => hot!(|a: u16| u32::from(a)),
        "f64_f32" => hot!(|a: f32| f64::from(a)),
        "f32_f64" => hot!(|a: f64| a as f32),
        "f32_f16" => hot!(|a: F16| to_half(a.0).0),
        "f16_f32" => hot!(|a: f32| to_half(a)),
        "f32_bf16" => hot!(|a: u16| bf16_to_f32(a.into())),
        "f32_ubyte0" | "f32_ubyte1" | "f32_ubyte2" | "f32_ubyte3" => {
            let at = 8 * name[name.len() - 1..].parse::<u32>().ok()?;
            hot!(move |a: u32| (a.wrapping_shr(at) & 0xff) as i32 as f32)
        }
        "off_f32_i4" => cold!(|a: i32| (a << 28 >> 28) as f32 / 16.0),

        "pk_f16_f32" => hot!(|a: f32, b: f32| pack(to_half(a).to_bits(), to_half(b).to_bits())),
        "pk_bf16_f32" => hot!(|a: f32, b: f32| pack(f32_to_bf16(a), f32_to_bf16(b))),
        "pkrtz_f16_f32" | "pk_rtz_f16_f32" => {
            cold!(|a: f32, b: f32| pack(
                half_bits(a, Round::TowardZero),
                half_bits(b, Round::TowardZero)
            ))
        }
        "pk_i16_i32" => {
            cold!(|a: i32, b: i32| pack(saturate::<i16>(a) as u32, saturate::<i16>(b) as u32))
        }
        "pk_u16_u32" => cold!(|a: u32, b: u32| pack(a.min(0xffff), b.min(0xffff))),
        "pk_i16_f32" => cold!(|a: f32, b: f32| pack(a as i16 as u32, b as i16 as u32)),
        "pk_u16_f32" => cold!(|a: f32, b: f32| pack((a as u16).into(), (b as u16).into())),
        "pk_u8_f32" | "pkaccum_u8_f32" => cold!(|a: f32, byte: u32, old: u32| {
            replace_byte(old, byte, (a.round_ties_even() as u8).into())
        }),
        "norm_i16_f16" => cold!(|a: F16| signed_fraction(a.0) as u16),
        "norm_u16_f16" => cold!(|a: F16| unsigned_fraction(a.0) as u16),
        "pknorm_i16_f32" | "pk_norm_i16_f32" => {
            cold!(|a: f32, b: f32| pack(signed_fraction(a), signed_fraction(b)))
        }
        "pknorm_u16_f32" | "pk_norm_u16_f32" => {
            cold!(|a: f32, b: f32| pack(unsigned_fraction(a), unsigned_fraction(b)))
        }
        "pknorm_i16_f16" | "pk_norm_i16_f16" => {
            cold!(|a: F16, b: F16| pack(signed_fraction(a.0), signed_fraction(b.0)))
        }
        "pknorm_u16_f16" | "pk_norm_u16_f16" => {
            cold!(|a: F16, b: F16| pack(unsigned_fraction(a.0), unsigned_fraction(b.0)))
        }

        // Random bits are added below the last digit, and the sum is truncated.
        "sr_f16_f32" => {
            let saturates = request.mode.saturates_small_floats();
            cold!(move |a: f32, random: u32| {
                let spacing =
                    f32::from_bits(a.to_bits() & 0x7f80_0000).max(F16::MIN_NORMAL) / 1024.0;
                let sum =
                    f64::from(a.abs()) + f64::from(spacing) * f64::from(random >> 19) / 8192.0;
                let overflows = !saturates && sum >= 65536.0;
                let size = directed::convert::<f64, F16>(
                    if overflows { f64::INFINITY } else { sum },
                    Round::TowardZero,
                );
                F16(size.0.copysign(a))
            })
        }
        "sr_bf16_f32" => cold!(|a: f32, random: u32| {
            (if a.is_finite() {
                (a.to_bits() + (random >> 16)) >> 16
            } else {
                f32_to_bf16(a)
            }) as u16
        }),
        _ => return None,
    })
}

fn replace_byte(old: u32, index: u32, byte: u32) -> u32 {
    let at = index % 4 * 8;
    old & !(0xff << at) | byte << at
}

/// fp8 and bf8, in the target's encoding. `op_sel` picks bytes here, not halves.
fn eight_bit(name: &str, request: Request) -> Option<Operation> {
    let format = name
        .split('_')
        .find_map(|word| Minifloat::named(word, request.target.facts().fp8))?;
    let (op_sel, saturates) = (
        u32::from(request.alu.op_sel),
        request.mode.saturates_small_floats(),
    );
    let source_byte = if request.target.generation() >= Generation::Gfx12 {
        op_sel >> 1 & 1 | (op_sel & 1) << 1
    } else {
        0
    };
    Some(match name.replace("bf8", "fp8").as_str() {
        "f32_fp8" => cold!(move |a: u32| format.decode(a >> (8 * source_byte))),
        "pk_f32_fp8" => cold!(move |a: u16| {
            let [low, high] = a
                .to_le_bytes()
                .map(|code| format.decode(code.into()).to_bits());
            crate::wave::join(low, high)
        }),
        "pk_fp8_f32" => cold!(move |a: f32, b: f32| u16::from_le_bytes(
            [a, b].map(|x| format.encode(x, saturates) as u8)
        )),
        "sr_fp8_f32" => cold!(move |a: f32, random: u32, old: u32| {
            replace_byte(
                old,
                op_sel >> 2,
                format.encode_stochastic(a, saturates, random),
            )
        }),
        _ => return None,
    })
}
