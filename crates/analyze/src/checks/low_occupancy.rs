use super::{Drafts, HINT_SHARE};
use crate::subject::Subject;

check! {
    "low-occupancy", Note,
    "A SIMD hides the latency of memory by switching between its waves. Registers and LDS limit how many it \
holds, in steps. This kernel has at most half of the target's waves. That is often right for a matrix \
kernel, and seldom for one that waits for memory."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let occupancy = &subject.occupancy;
    let (waves, most) = (occupancy.waves_per_simd, occupancy.max_waves_per_simd);
    let Some(step) = occupancy.next_step.filter(|_| 2 * waves <= most) else {
        return;
    };
    let limits: Vec<_> = occupancy
        .limited_by
        .iter()
        .map(|limit| limit.name())
        .collect();
    let cause = format!(
        "{waves} of {most} waves per SIMD, limited by {}",
        limits.join(" and ")
    );
    let mut remedy = step.to_string();
    if step.fewer_vgprs > 0 && step.fewer_lds_bytes == 0 {
        remedy += &format!(
            "; `__launch_bounds__({}, {})` makes the compiler try",
            subject.footprint.workgroup_size, step.waves_per_simd
        );
    }
    let weight = subject.cycles() * HINT_SHARE * f64::from(most) / f64::from(waves.max(1));
    drafts.kernel(weight, CODE.finding(cause, remedy));
}
