use super::{Drafts, LINE_CYCLES};
use crate::subject::Subject;

check! {
    "tiles-split-across-dies", Note,
    "Workgroups go to the compute dies (XCDs) in turn, and each die has its own L2. In a 2-D grid whose width \
is a multiple of the number of dies, a column of tiles stays on one die and shares its L2. With another \
width, every die fetches every column's data. The copies are counted in a model, on one line in sixteen."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some(run) = subject.run else { return };
    let ([width, height, _], dies) = (run.main_launch().shape.workgroups, run.dies());
    let sample = run.counts.l2_sample;
    let copies = sample.copies as f64 / sample.lines as f64;
    if height > 1 && !width.is_multiple_of(dies) && sample.lines >= 16 && copies >= 2.0 {
        let cause = format!("in a grid {width} wide, {copies:.1} of {dies} dies fetch each line");
        let remedy = format!(
            "make gridDim.x, or the factor that maps tiles to workgroups, a multiple of {dies}, such as {}",
            u64::from(width).next_multiple_of(dies.into())
        );
        let weight = run.global().l2_misses as f64 * (1.0 - 1.0 / copies) * LINE_CYCLES;
        drafts.kernel(weight, CODE.finding(cause, remedy));
    }
}
