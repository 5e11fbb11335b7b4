//! Wave state that changes what instructions mean. It is settled at translation, so it costs
//! nothing while they run.

use rustc_apfloat::Round;

use crate::operation::Kind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mode {
    /// The MODE register.
    pub register: u32,
    /// Under `s_set_gpr_idx_on`: bits 0 to 2 index the sources by M0, and bit 3 the destination.
    pub indexed_operands: u8,
    /// A probe has asked to see more of the wave; see [`crate::WaveView::set_traced`].
    pub is_traced: bool,
}

impl Mode {
    pub const ROUNDING_FIELD: Field = Field {
        offset: 0,
        width: 4,
    };
    pub const DENORMAL_FIELD: Field = Field {
        offset: 4,
        width: 4,
    };

    /// Single precision has two bits in each field; half and double precision share the other two.
    fn bits_for(self, field: Field, kind: Kind) -> u32 {
        field.get(self.register) >> if kind == Kind::Single { 0 } else { 2 } & 3
    }

    pub fn rounding(self, result: Kind) -> Round {
        match self.bits_for(Self::ROUNDING_FIELD, result) {
            0 => Round::NearestTiesToEven,
            1 => Round::TowardPositive,
            2 => Round::TowardNegative,
            _ => Round::TowardZero,
        }
    }

    pub fn flushes_inputs(self, kind: Kind) -> bool {
        kind.is_float() && self.bits_for(Self::DENORMAL_FIELD, kind) & 1 == 0
    }

    pub fn flushes_results(self, kind: Kind) -> bool {
        kind.is_float() && self.bits_for(Self::DENORMAL_FIELD, kind) & 2 == 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.register & 1 << 8 != 0
    }

    /// Whether `min` and `max` turn a signalling NaN into a quiet result.
    pub fn is_ieee(self) -> bool {
        self.register & 1 << 9 != 0
    }

    /// Whether half and 8-bit results stop at their largest finite value.
    pub fn saturates_small_floats(self) -> bool {
        self.register & 1 << 23 != 0
    }

    #[must_use]
    pub fn with(self, field: Field, value: u32) -> Self {
        let mask = field.mask() << field.offset;
        Self {
            register: self.register & !mask | value << field.offset & mask,
            ..self
        }
    }
}

/// Some bits of a hardware register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: u32,
    pub width: u32,
}

impl Field {
    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    pub fn get(self, register: u32) -> u32 {
        register >> self.offset & self.mask()
    }
}
