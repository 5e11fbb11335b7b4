use super::{Drafts, HINT_SHARE};
use crate::subject::{Subject, workgroups};

check! {
    "grid-leaves-dies-idle", Note,
    "An MI300 or MI350 has several compute dies (XCDs), and a workgroup runs on one. Peak bandwidth needs \
all of them, and all the I/O dies behind them, to be busy."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some(run) = subject.run else { return };
    let (count, dies) = (workgroups(&run.main_launch().shape), run.dies());
    if count < dies.into() && run.global().memory_lines > 0 {
        let cause = format!("a grid of {count} reaches memory from {count} of {dies} compute dies");
        let remedy = format!("split the work over at least {dies} workgroups");
        drafts.kernel(subject.cycles() * HINT_SHARE, CODE.finding(cause, remedy));
    }
}
