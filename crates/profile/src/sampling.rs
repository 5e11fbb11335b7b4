//! Watching an access costs ten times what running it does, so a long kernel is watched in part.
//! Instructions and active lanes are always counted in full.

use crate::{KernelCounts, SiteCounts};

/// How many accesses of a kernel are watched before sampling begins. Scattered ones count more.
pub(crate) const ALLOWANCE: u64 = 400_000;
/// After that, one workgroup in this many is watched. A prime does not beat with a grid's width.
pub(crate) const PERIOD: u64 = 37;

/// How closely a workgroup is watched.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Attention {
    #[default]
    None,
    /// Without the L2, in which a lone workgroup would find none of its neighbours' lines.
    Sample,
    Full,
}

impl KernelCounts {
    /// Scales what was counted on some waves up to all that ran the same instruction. Gives the
    /// share of those executions that were watched, which is 1 if no count is an estimate.
    pub fn extrapolate(&mut self) -> f64 {
        if self.sampled_workgroups == 0 {
            return 1.0;
        }
        let (mut watched, mut all) = (0.0, 0.0);
        for site in self
            .sites
            .values_mut()
            .filter(|site| site.watched_waves > 0)
        {
            (watched, all) = (watched + site.watched_waves as f64, all + site.waves as f64);
            site.extrapolate();
        }
        (watched / all.max(1.0)).min(0.999)
    }
}

impl SiteCounts {
    fn extrapolate(&mut self) {
        let waves = u128::from(self.waves);
        let scale = |count: &mut u64, seen: u64| {
            *count =
                ((u128::from(*count) * waves + u128::from(seen / 2)) / u128::from(seen)) as u64;
        };
        for sample in &mut self.shuffles {
            scale(&mut sample.count, self.watched_waves);
        }
        let Some(memory) = self.memory.as_deref_mut() else {
            return;
        };
        let (global, lds) = (&mut memory.global, &mut memory.lds);
        for count in [
            &mut global.accesses,
            &mut global.read_bytes,
            &mut global.written_bytes,
            &mut global.ranges,
            &mut global.lines,
            &mut global.needed_lines,
            &mut global.strided_accesses,
            &mut lds.bytes,
            &mut lds.cycles,
            &mut lds.conflict_cycles,
            &mut memory.scratch_bytes,
        ] {
            scale(count, self.watched_waves);
        }
        for count in [&mut global.l2_misses, &mut global.memory_lines] {
            match self.cached_waves {
                0 => *count = global.lines,
                seen => scale(count, seen),
            }
        }
    }
}
