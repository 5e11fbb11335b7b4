//! The one table of data types, and what each target does with them.

use std::fmt;

use serde::Serialize;
use wavelift_arch::{Fp8Encoding, Target};

use crate::{Unit, instruction};

named! {
    /// What a kernel multiplies or stores.
    DataType {
        /// IEEE double precision.
        F64 = "f64", "fp64";
        /// IEEE single precision.
        F32 = "f32", "fp32";
        /// Stored as f32, and multiplied without the low 13 bits.
        Tf32 = "tf32", "tf32";
        /// IEEE half precision.
        F16 = "f16", "fp16";
        /// The high half of an f32.
        Bf16 = "bf16", "bf16";
        /// Signed bytes, summed as i32.
        I8 = "i8", "s8";
        /// For results only.
        I32 = "i32", "s32";
        /// E4M3, in the target's encoding.
        Fp8 = "fp8", "fp8";
        /// E5M2, in the target's encoding.
        Bf8 = "bf8", "bf8";
    }
}

/// How a target multiplies a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Availability {
    /// An instruction takes the type as it is.
    Native,
    /// Instructions for another type do the work.
    Emulated,
    /// No kernel can be built.
    Unavailable,
}

/// What one target does with one type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Support {
    /// Native, emulated or unavailable.
    pub availability: Availability,
    /// The unit and the encoding, or the reason.
    pub detail: String,
}

/// The bits of a stored float.
#[derive(Clone, Copy)]
pub(crate) struct FloatFormat {
    pub mantissa_bits: u32,
    pub bias: i32,
    /// Where stores saturate.
    pub largest: Option<f64>,
    /// The pattern of minus zero means NaN.
    pub is_fnuz: bool,
}

impl DataType {
    /// The types that A and B may have.
    pub fn inputs() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|&each| each != Self::I32)
    }

    /// The size of a stored element.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::F64 => 8,
            Self::F32 | Self::Tf32 | Self::I32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::I8 | Self::Fp8 | Self::Bf8 => 1,
        }
    }

    /// The type in memory.
    pub const fn stored(self) -> Self {
        match self {
            Self::Tf32 => Self::F32,
            other => other,
        }
    }

    /// The type of sums.
    pub const fn accumulator(self) -> Self {
        match self {
            Self::F64 => Self::F64,
            Self::I8 | Self::I32 => Self::I32,
            Self::F32 | Self::Tf32 | Self::F16 | Self::Bf16 | Self::Fp8 | Self::Bf8 => Self::F32,
        }
    }

    pub(crate) const fn is_float8(self) -> bool {
        matches!(self, Self::Fp8 | Self::Bf8)
    }

    /// None for integers.
    pub(crate) fn float_format(self, target: Target) -> Option<FloatFormat> {
        let is_fnuz = self.is_float8() && target.facts().fp8 == Some(Fp8Encoding::Fnuz);
        let (mantissa_bits, bias, largest) = match self {
            Self::F64 => (52, 1023, None),
            Self::F32 | Self::Tf32 => (23, 127, None),
            Self::F16 => (10, 15, None),
            Self::Bf16 => (7, 127, None),
            Self::Fp8 => (3, 7, Some(if is_fnuz { 240.0 } else { 448.0 })),
            Self::Bf8 => (2, 15, Some(57344.0)),
            Self::I8 | Self::I32 => return None,
        };
        Some(FloatFormat {
            mantissa_bits,
            bias: bias + i32::from(is_fnuz),
            largest,
            is_fnuz,
        })
    }

    /// Whether `target` multiplies this type natively, by emulation or not at all.
    pub fn support(self, target: Target) -> Support {
        let instructions = instruction::all(self, self, target);
        let Some(best) = instructions.first() else {
            let reason = match self {
                Self::Tf32 => "it has no xf32 MFMA, nor gfx950's bf16 MFMA that stands in for it",
                Self::I32 => "i32 is a type of results only",
                _ => "it has no 8-bit float instructions, and so no encoding for them",
            };
            return Support {
                availability: Availability::Unavailable,
                detail: reason.to_owned(),
            };
        };
        let mut detail = match best.unit {
            Unit::Vector => "vector",
            Unit::Mfma => "MFMA",
            Unit::Wmma => "WMMA",
        }
        .to_owned();
        if let Some(format) = self.float_format(target).filter(|_| self.is_float8()) {
            detail += if format.is_fnuz { ", FNUZ" } else { ", OCP" };
        }
        match best.emulation {
            Some(how) => Support {
                availability: Availability::Emulated,
                detail: how.to_owned(),
            },
            None => Support {
                availability: Availability::Native,
                detail,
            },
        }
    }
}

impl fmt::Display for Availability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Emulated => "emulated",
            Self::Unavailable => "unavailable",
        })
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.availability, self.detail)
    }
}
