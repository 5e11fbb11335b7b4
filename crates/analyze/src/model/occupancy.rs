//! Waves per SIMD, what limits them, and what would give more.

use wavelift_arch::{Footprint, Target};

use crate::{NextStep, Occupancy, Resource, Step};

/// Whether a footprint's workgroup size is that of a launch, or only the most that one may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    Launched,
    AtMost,
}

fn waves(footprint: &Footprint, size: Size) -> u32 {
    match size {
        Size::Launched => footprint.resident_waves_per_simd(),
        Size::AtMost => footprint.waves_per_simd(),
    }
}

/// The largest amount up to `limit` for which `allows` holds, as it does for all smaller ones.
fn most(limit: u32, allows: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, limit);
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if allows(middle) {
            (middle, high)
        } else {
            (low, middle - 1)
        };
    }
    low
}

fn steps(limit: u32, waves_at: impl Fn(u32) -> u32) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    while steps.last().is_none_or(|step| step.at_most < limit) {
        let waves_per_simd = waves_at(steps.last().map_or(0, |step| step.at_most + 1));
        steps.push(Step {
            at_most: most(limit, |amount| waves_at(amount) >= waves_per_simd),
            waves_per_simd,
        });
    }
    steps
}

/// The most vector registers that a kernel can have if one workgroup must fit.
pub(crate) fn vgpr_budget(footprint: &Footprint) -> u32 {
    let needed = (footprint.waves_per_workgroup()).div_ceil(Target::SIMDS_PER_MULTIPROCESSOR);
    most(footprint.target.max_vgprs(), |vgprs| {
        Footprint {
            vgprs,
            ..*footprint
        }
        .waves_by_vgprs()
            >= needed
    })
}

pub(crate) fn occupancy(footprint: &Footprint, size: Size) -> Occupancy {
    let facts = footprint.target.facts();
    let light = Footprint {
        vgprs: 1,
        sgprs: 1,
        lds_bytes: 0,
        ..*footprint
    };
    let by_vgprs = |vgprs| waves(&Footprint { vgprs, ..light }, size);
    let by_sgprs = |sgprs| waves(&Footprint { sgprs, ..light }, size);
    let by_lds = |lds_bytes| waves(&Footprint { lds_bytes, ..light }, size);
    let (now, best) = (waves(footprint, size), waves(&light, size));

    let excess =
        |amount: u32, by: &dyn Fn(u32) -> u32| amount - most(amount, |less| by(less) > now);
    let next_step = (now < best).then(|| {
        let mut step = NextStep {
            waves_per_simd: 0,
            fewer_vgprs: excess(footprint.vgprs, &by_vgprs),
            fewer_sgprs: excess(footprint.sgprs, &by_sgprs),
            fewer_lds_bytes: excess(footprint.lds_bytes, &by_lds),
        };
        let lighter = Footprint {
            vgprs: footprint.vgprs - step.fewer_vgprs,
            sgprs: footprint.sgprs - step.fewer_sgprs,
            lds_bytes: footprint.lds_bytes - step.fewer_lds_bytes,
            ..*footprint
        };
        step.waves_per_simd = waves(&lighter, size);
        step
    });
    let limits = next_step.iter().flat_map(|step| {
        [
            (Resource::Vgprs, step.fewer_vgprs),
            (Resource::Sgprs, step.fewer_sgprs),
            (Resource::Lds, step.fewer_lds_bytes),
        ]
    });
    let mut limited_by: Vec<_> = (limits.filter(|(_, excess)| *excess > 0))
        .map(|(resource, _)| resource)
        .collect();
    if now == best && best < facts.max_waves_per_simd {
        limited_by.push(Resource::WorkgroupSize);
    }
    Occupancy {
        waves_per_simd: now,
        max_waves_per_simd: facts.max_waves_per_simd,
        limited_by,
        next_step,
        vgpr_steps: steps(footprint.target.max_vgprs(), by_vgprs),
        lds_steps: steps(facts.max_lds_bytes, by_lds),
    }
}

#[cfg(test)]
mod tests {
    use wavelift_arch::{Target::*, WaveSize::*};

    use super::*;

    const SMALL: Footprint = Footprint {
        target: Gfx942,
        wave_size: Wave64,
        vgprs: 8,
        sgprs: 16,
        lds_bytes: 0,
        workgroup_size: 256,
    };

    #[test]
    fn register_staircases_are_the_known_ones() {
        let cdna = "64:8 72:7 80:6 96:5 128:4 168:3 256:2 512:1";
        let gfx1030 = "32:16 40:12 48:10 56:9 64:8 72:7 80:6 96:5 128:4 168:3 256:2";
        let narrow = "96:16 120:12 144:10 168:9 192:8 216:7 240:6 256:5";
        let wide = "48:16 60:12 72:10 84:9 96:8 108:7 120:6 144:5 192:4 252:3 256:2";
        for (targets, wave_size, expected) in [
            (&[Gfx90a, Gfx942, Gfx950][..], Wave64, cdna),
            (
                &[Gfx1030],
                Wave32,
                "64:16 80:12 96:10 112:9 128:8 144:7 160:6 192:5 256:4",
            ),
            (&[Gfx1030], Wave64, gfx1030),
            (&[Gfx1100, Gfx1201], Wave32, narrow),
            (&[Gfx1100, Gfx1201], Wave64, wide),
        ] {
            for &target in targets {
                let footprint = Footprint {
                    target,
                    wave_size,
                    ..SMALL
                };
                let steps = occupancy(&footprint, Size::AtMost).vgpr_steps;
                let step = |step: &Step| format!("{}:{}", step.at_most, step.waves_per_simd);
                let steps: Vec<_> = steps.iter().map(step).collect();
                assert_eq!(steps.join(" "), expected, "{target}");
            }
        }
    }

    #[test]
    fn the_next_step_needs_every_limiter_lifted() {
        let both = Footprint {
            vgprs: 100,
            lds_bytes: 16384,
            ..SMALL
        };
        let found = occupancy(&both, Size::AtMost);
        assert_eq!(found.waves_per_simd, 4);
        assert_eq!(found.limited_by, [Resource::Vgprs, Resource::Lds]);
        let step = NextStep {
            waves_per_simd: 5,
            fewer_vgprs: 4,
            fewer_sgprs: 0,
            fewer_lds_bytes: 16384 - 12800,
        };
        assert_eq!(found.next_step, Some(step));
    }

    #[test]
    fn a_launch_holds_whole_workgroups() {
        let awkward = Footprint {
            workgroup_size: 768,
            ..SMALL
        };
        assert_eq!(occupancy(&awkward, Size::AtMost).waves_per_simd, 8);
        let launched = occupancy(&awkward, Size::Launched);
        assert_eq!(launched.waves_per_simd, 6);
        assert_eq!(launched.limited_by, [Resource::WorkgroupSize]);
    }
}
