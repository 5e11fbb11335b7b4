use super::{Drafts, percent};
use crate::InstructionClass as Class;
use crate::subject::Subject;

check! {
    "matrix-with-inactive-lanes", Warning,
    "A matrix instruction takes its operands from all lanes of the wave, and MFMA ignores EXEC. Under a divergent \
branch, or in a workgroup smaller than a wave, it multiplies registers that were never loaded and overwrites \
those of the inactive lanes."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (index, op) in subject.ops_of(Class::Matrix) {
        let Some(site) = subject.site(index) else {
            continue;
        };
        let slots = site.waves * u64::from(subject.wave_lanes());
        if site.active_lanes < slots {
            let share = percent(site.active_lanes, slots);
            let cause = format!("`{}` ran with {share} of its lanes active", op.name());
            let remedy = "let whole waves reach it, and give lanes without data zeros";
            drafts.at(index, subject.cycles(), CODE.finding(cause, remedy));
        }
    }
}
