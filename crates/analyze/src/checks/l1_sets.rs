use wavelift_arch::Target;

use super::{Drafts, HINT_SHARE, percent};
use crate::subject::Subject;

check! {
    "l1-set-imbalance", Note,
    "The L1 of MI300 and MI350 has four sets, and a workgroup should use all at once. The set is taken to be \
(address / 128) mod 4, which AMD has not confirmed. Rows that are a multiple of 512 bytes apart then share one."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let is_known = matches!(subject.target, Target::Gfx942 | Target::Gfx950);
    let Some(run) = subject.run.filter(|_| is_known) else {
        return;
    };
    let (sets, total) = (run.counts.l1_sets, run.counts.l1_sets.iter().sum());
    if 5 * sets[0] > 3 * total {
        let shares = sets.map(|lines| percent(lines, total)).join(", ");
        let cause = format!("a workgroup's lines fall on the four L1 sets as {shares}");
        let remedy = "let a workgroup touch 512 contiguous bytes, or add 128 bytes to each row";
        drafts.kernel(subject.cycles() * HINT_SHARE, CODE.finding(cause, remedy));
    }
}
