//! How many waves and workgroups of a kernel the hardware holds at once.

use crate::{Target, WaveSize};

/// What one workgroup of a kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub target: Target,
    pub wave_size: WaveSize,
    /// Accumulation registers included, as in the metadata's `.vgpr_count`.
    pub vgprs: u32,
    pub sgprs: u32,
    /// Static and dynamic.
    pub lds_bytes: u32,
    pub workgroup_size: u32,
}

impl Target {
    /// HIP's multiprocessor is four SIMDs with one LDS: a CU on CDNA, and a pair of them on RDNA.
    pub const SIMDS_PER_MULTIPROCESSOR: u32 = 4;

    pub const fn cus_per_multiprocessor(self) -> u32 {
        Self::SIMDS_PER_MULTIPROCESSOR / self.facts().simds_per_cu
    }
}

impl Footprint {
    /// The limit on waves per SIMD that vector registers set.
    pub fn waves_by_vgprs(&self) -> u32 {
        let facts = self.target.facts();
        let scale = 64 / self.wave_size.lanes();
        let allocated = self.vgprs.max(1).div_ceil(facts.vgpr_granule * scale);
        (facts.vgpr_pool / facts.vgpr_granule / allocated).min(facts.max_waves_per_simd)
    }

    /// The limit on waves per SIMD that scalar registers set.
    pub fn waves_by_sgprs(&self) -> u32 {
        if self.target.is_cdna() && self.sgprs > 100 {
            7
        } else {
            self.target.facts().max_waves_per_simd
        }
    }

    /// The limit on workgroups per multiprocessor that LDS sets, if the kernel uses any.
    pub fn workgroups_by_lds(&self) -> Option<u32> {
        let facts = self.target.facts();
        if self.lds_bytes > facts.max_lds_bytes {
            return Some(0);
        }
        let pool = facts.max_lds_bytes * self.target.cus_per_multiprocessor();
        pool.checked_div(self.lds_bytes.next_multiple_of(facts.lds_granule_bytes))
    }

    pub fn waves_per_workgroup(&self) -> u32 {
        self.workgroup_size.max(1).div_ceil(self.wave_size.lanes())
    }

    pub fn workgroups_per_multiprocessor(&self) -> u32 {
        let waves = self.waves_by_vgprs().min(self.waves_by_sgprs());
        let by_registers = waves * Target::SIMDS_PER_MULTIPROCESSOR / self.waves_per_workgroup();
        by_registers.min(self.workgroups_by_lds().unwrap_or(u32::MAX))
    }

    /// Waves in the fullest SIMD, in a launch of workgroups of this very size.
    pub fn resident_waves_per_simd(&self) -> u32 {
        let waves = self.workgroups_per_multiprocessor() * self.waves_per_workgroup();
        waves.div_ceil(Target::SIMDS_PER_MULTIPROCESSOR)
    }

    /// The occupancy that compilers report, which take the workgroup size for an upper bound: the
    /// better of the smallest and the largest workgroup, under the limits of registers.
    pub fn waves_per_simd(&self) -> u32 {
        let [smallest, largest] = [1, self.workgroup_size].map(|workgroup_size| {
            let without_registers = Self {
                vgprs: 1,
                sgprs: 1,
                workgroup_size,
                ..*self
            };
            without_registers.resident_waves_per_simd()
        });
        smallest
            .max(largest)
            .min(self.waves_by_vgprs())
            .min(self.waves_by_sgprs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lds_limits_whole_workgroups() {
        let workgroups = |lds_bytes| {
            let kernel = Footprint {
                target: Target::Gfx942,
                wave_size: WaveSize::Wave64,
                vgprs: 8,
                sgprs: 16,
                lds_bytes,
                workgroup_size: 256,
            };
            kernel.workgroups_per_multiprocessor()
        };
        assert_eq!(
            [0, 16384, 16385, 65536, 65537].map(workgroups),
            [8, 4, 3, 1, 0]
        );
    }
}
