//! Stored numbers, as the host sees them.

use wavelift_arch::Target;

use crate::{DataType, types::FloatFormat};

#[derive(Clone, Copy)]
pub(super) struct Codec {
    pub bytes: usize,
    float: Option<FloatFormat>,
}

impl Codec {
    pub fn new(data_type: DataType, target: Target) -> Self {
        Self {
            bytes: data_type.bytes() as usize,
            float: data_type.float_format(target),
        }
    }

    fn sign_bit(self) -> u64 {
        1 << (8 * self.bytes - 1)
    }

    /// A float of either sign between 1/8 and 2 with every digit random, or an integer up to `reach`.
    pub fn random(self, rng: &mut fastrand::Rng, reach: i64) -> u64 {
        let Some(format) = self.float else {
            return rng.i64(-reach..=reach) as u64 & (self.sign_bit() | (self.sign_bit() - 1));
        };
        let bits = rng.u64(..);
        let exponent = (format.bias as u64 - (bits >> 60 & 3)) << format.mantissa_bits;
        ((bits >> 63) * self.sign_bit()) | exponent | (bits & ((1 << format.mantissa_bits) - 1))
    }

    /// Infinities and IEEE NaNs come out beyond the largest number, and so are never near a result.
    pub fn value(self, bits: u64) -> f64 {
        let (is_negative, magnitude) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let Some(format) = self.float else {
            return magnitude as f64
                - if is_negative {
                    self.sign_bit() as f64
                } else {
                    0.0
                };
        };
        if self.bytes == 8 {
            return f64::from_bits(bits);
        }
        if format.is_fnuz && is_negative && magnitude == 0 {
            return f64::NAN;
        }
        let one = 1 << format.mantissa_bits;
        let (exponent, fraction) = ((magnitude / one) as i32, magnitude % one);
        let digits = if exponent == 0 {
            fraction
        } else {
            one + fraction
        };
        let value =
            digits as f64 * 2f64.powi(exponent.max(1) - format.bias - format.mantissa_bits as i32);
        if is_negative { -value } else { value }
    }

    pub fn saturate(self, value: f64) -> f64 {
        match self.float {
            None => value.clamp(-(self.sign_bit() as f64), self.sign_bit() as f64 - 1.0),
            Some(format) => format
                .largest
                .map_or(value, |largest| value.clamp(-largest, largest)),
        }
    }

    /// The most that rounding to nearest moves a number up to `magnitude`.
    pub fn rounding(self, magnitude: f64) -> f64 {
        let Some(format) = self.float else { return 0.5 };
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(1 - format.bias);
        2f64.powi(exponent - format.mantissa_bits as i32 - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use {DataType::*, Target::*};

    #[test]
    fn known_patterns_have_their_values() {
        for (data_type, target, bits, value) in [
            (Fp8, Gfx942, 0x7f, 240.0),
            (Fp8, Gfx950, 0x7e, 448.0),
            (Fp8, Gfx1201, 0xb8, -1.0),
            (Bf8, Gfx942, 0x7f, 57344.0),
            (Bf8, Gfx950, 0x7b, 57344.0),
            (F16, Gfx942, 0x0001, 2f64.powi(-24)),
            (Bf16, Gfx942, 0xc049, -3.140625),
            (F32, Gfx942, 0.1f32.to_bits().into(), 0.1f32.into()),
            (I8, Gfx942, 0x80, -128.0),
        ] {
            assert_eq!(
                Codec::new(data_type, target).value(bits),
                value,
                "{data_type} on {target}"
            );
        }
        assert!(Codec::new(Fp8, Gfx942).value(0x80).is_nan());
        assert_eq!(Codec::new(F16, Gfx942).rounding(1.5), 2f64.powi(-11));
    }
}
