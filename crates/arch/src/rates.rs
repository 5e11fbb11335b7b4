//! Peak rates, from AMD's specifications. RDNA's double-precision rates are third-party figures.

use serde::{Deserialize, Serialize};

use crate::{Product, Target};

/// A kind of arithmetic with a peak rate of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arithmetic {
    F64,
    F32,
    /// With bf16.
    F16,
    MatrixF64,
    MatrixF32,
    MatrixXf32,
    /// With bf16.
    MatrixF16,
    /// Floats and integers of 8 bits.
    Matrix8Bit,
    /// Floats and integers of 6 or 4 bits.
    Matrix4Bit,
}

impl Target {
    /// Dense operations in one clock of one compute unit; 0 where the target has no such unit.
    pub const fn operations_per_clock(self, arithmetic: Arithmetic) -> u32 {
        // In the order of `Arithmetic`.
        let rates = match self {
            Self::Gfx90a => [128, 256, 256, 256, 256, 0, 1024, 1024, 0],
            Self::Gfx942 => [128, 256, 256, 256, 256, 1024, 2048, 4096, 0],
            Self::Gfx950 => [128, 256, 256, 128, 256, 0, 4096, 8192, 16384],
            Self::Gfx1030 => [8, 128, 256, 0, 0, 0, 0, 0, 0],
            Self::Gfx1100 => [4, 256, 512, 0, 0, 0, 512, 512, 1024],
            Self::Gfx1201 => [4, 256, 512, 0, 0, 0, 1024, 2048, 4096],
        };
        rates[arithmetic as usize]
    }

    /// How many compute dies (XCDs), each with an L2 of its own, hold this many compute units.
    pub const fn compute_dies(self, compute_units: u32) -> u32 {
        match self.facts().cus_per_die {
            Some(per_die) if compute_units > 8 * per_die => 8,
            Some(per_die) if compute_units > 0 => compute_units.div_ceil(per_die),
            _ => 1,
        }
    }
}

impl Product {
    pub fn peak_bytes_per_second(&self) -> f64 {
        let transfers_per_clock = match self.target {
            Target::Gfx90a => 2.0,
            Target::Gfx942 | Target::Gfx950 => 4.0,
            Target::Gfx1030 | Target::Gfx1100 | Target::Gfx1201 => 16.0,
        };
        let bus_bytes = f64::from(self.memory_bus_bits / 8);
        f64::from(self.memory_clock_mhz) * 1e6 * transfers_per_clock * bus_bytes
    }

    pub fn peak_operations_per_second(&self, arithmetic: Arithmetic) -> f64 {
        let per_clock = self.target.operations_per_clock(arithmetic) * self.compute_units;
        f64::from(self.clock_mhz) * 1e6 * f64::from(per_clock)
    }
}

#[cfg(test)]
mod tests {
    use super::{Arithmetic::*, *};

    #[test]
    fn peaks_match_the_published_ones() {
        let is_near = |peak: f64, tera: f64| (peak / 1e12 / tera - 1.0).abs() < 0.03;
        for (id, terabytes, arithmetic, teraflops) in [
            ("mi250", 3.2 / 2.0, MatrixF16, 362.1 / 2.0),
            ("mi300x", 5.3, F64, 81.7),
            ("mi300x", 5.3, MatrixXf32, 653.7),
            ("mi300x", 5.3, Matrix8Bit, 2614.9),
            ("mi355x", 8.0, MatrixF64, 78.6),
            ("mi355x", 8.0, Matrix4Bit, 10000.0),
            ("rx6900xt", 0.512, F32, 23.0),
            ("rx7900xtx", 0.96, F16, 122.9),
            ("rx9070xt", 0.64, F32, 48.7),
        ] {
            let product = Product::find(id).unwrap();
            assert!(is_near(product.peak_bytes_per_second(), terabytes), "{id}");
            let peak = product.peak_operations_per_second(arithmetic);
            assert!(is_near(peak, teraflops), "{id} {arithmetic:?}");
        }
    }
}
