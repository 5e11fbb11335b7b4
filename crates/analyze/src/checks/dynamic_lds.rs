use wavelift_arch::Footprint;

use super::{Drafts, HINT_SHARE};
use crate::model::occupancy::{Size, occupancy};
use crate::subject::Subject;

check! {
    "dynamic-lds-limits-occupancy", Note,
    "A kernel's metadata holds only its fixed LDS. What a launch adds for `extern __shared__` counts against \
occupancy too, and neither the compiler's report nor `wavelift inspect` can see it."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let fixed = Footprint {
        lds_bytes: subject.resources.lds_bytes,
        ..subject.footprint
    };
    let added = subject.footprint.lds_bytes - fixed.lds_bytes;
    let Some(step) = subject.occupancy.next_step.filter(|_| added > 0) else {
        return;
    };
    let (without, with) = (occupancy(&fixed, Size::Launched), &subject.occupancy);
    if with.waves_per_simd < without.waves_per_simd {
        let cause = format!(
            "the launch's {added} bytes of LDS lower its waves per SIMD from {} to {}",
            without.waves_per_simd, with.waves_per_simd
        );
        drafts.kernel(
            subject.cycles() * HINT_SHARE,
            CODE.finding(cause, step.to_string()),
        );
    }
}
