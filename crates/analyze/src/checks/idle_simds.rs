use wavelift_arch::Target;

use super::{Drafts, HINT_SHARE};
use crate::subject::Subject;

check! {
    "workgroup-leaves-simds-idle", Note,
    "A compute unit of CDNA, or a pair of RDNA's, has four SIMDs, and a wave stays on one. A workgroup loads \
them evenly only if it has a multiple of four waves: 256 threads on CDNA. With fewer, other workgroups \
must fill the rest. Half that size idles two SIMDs, which can be wanted to save power."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let (threads, lanes) = (subject.footprint.workgroup_size, subject.wave_lanes());
    let even = lanes * Target::SIMDS_PER_MULTIPROCESSOR;
    if threads.is_multiple_of(lanes) && !threads.is_multiple_of(even) {
        let cause = format!("a workgroup of {threads} threads loads the four SIMDs unevenly");
        let remedy = format!("use a multiple of {even} threads");
        drafts.kernel(subject.cycles() * HINT_SHARE, CODE.finding(cause, remedy));
    }
}
