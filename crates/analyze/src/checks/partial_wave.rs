use super::Drafts;
use crate::subject::Subject;

check! {
    "partial-wave", Warning,
    "A workgroup is cut into waves of 64 lanes on CDNA and of 32 on RDNA. If its size is no multiple of \
that, its last wave pays for lanes that never work. CUDA's common blocks of 32 or 96 threads do this on \
CDNA. Without a run, the size is that of __launch_bounds__."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let (threads, lanes) = (subject.footprint.workgroup_size, subject.wave_lanes());
    let room = threads.next_multiple_of(lanes);
    // A kernel of one thread is serial on purpose.
    if threads < room && threads > 1 {
        let idle = room - threads;
        let cause = format!("a workgroup of {threads} threads leaves {idle} of {room} lanes idle");
        let remedy = format!("use a multiple of {lanes} threads, such as {room}");
        let weight = subject.cycles() * f64::from(idle) / f64::from(room);
        drafts.kernel(weight, CODE.finding(cause, remedy));
    }
}
