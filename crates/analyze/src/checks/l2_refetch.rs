use super::{Drafts, LINE_CYCLES};
use crate::subject::Subject;

check! {
    "l2-refetch", Warning,
    "A miss in the L2 crosses the data fabric, which costs time and power. This kernel fetches the same lines into \
the same L2 again and again, because it reads more than that holds before it comes back to them. Misses are \
counted in a model: one L2 for each compute die, empty at each launch, with workgroups in the emulator's order."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some(run) = subject.run else { return };
    let sample = run.counts.l2_sample;
    let fetches = sample.misses as f64 / sample.copies as f64;
    let worst = subject
        .accesses()
        .max_by_key(|(_, memory)| memory.global.l2_misses);
    if let Some((op, _)) = worst.filter(|_| sample.copies >= 16 && fetches >= 1.5) {
        let (misses, mebibytes) = (run.global().l2_misses, run.product.l2_bytes >> 20);
        let cause =
            format!("it misses the L2 {misses} times, and fetches each line {fetches:.1} times");
        let remedy = format!("work in blocks whose data fits the L2's {mebibytes} MiB");
        let weight = misses as f64 * (1.0 - 1.0 / fetches) * 2.0 * LINE_CYCLES;
        drafts.at(op, weight, CODE.finding(cause, remedy));
    }
}
