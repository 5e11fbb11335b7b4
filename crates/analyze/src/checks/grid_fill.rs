use super::{Drafts, HINT_SHARE, percent};
use crate::subject::{Subject, workgroups};

check! {
    "grid-leaves-cus-idle", Note,
    "Workgroups are dealt to compute units, so a count that is no multiple of theirs leaves some idle in \
the last round. The share of work that is useful is n / (ceil(n / CUs) x CUs); it is reported below 75%. \
It matters only if the program's real input gives the same grid."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some(run) = subject.run else { return };
    let count = workgroups(&run.main_launch().shape).max(1);
    let units = u64::from(run.compute_units);
    let room = count.div_ceil(units).saturating_mul(units);
    let used = count as f64 / room as f64;
    if used < 0.75 {
        let (share, product) = (percent(count, room), run.product.id);
        let cause = format!("a grid of {count} keeps the {units} CUs of an {product} {share} busy");
        let remedy = format!("launch a multiple of {units} workgroups, such as {room}");
        let weight = subject.cycles() * HINT_SHARE * (1.0 - used);
        drafts.kernel(weight, CODE.finding(cause, remedy));
    }
}
