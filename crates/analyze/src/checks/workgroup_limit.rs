use wavelift_arch::Target;

use super::Drafts;
use crate::subject::Subject;

check! {
    "workgroup-too-large", Error,
    "A workgroup has at most 1024 threads, and a launch with more is refused. This kernel's metadata \
promises more."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let threads = subject.resources.max_workgroup_size;
    if threads > Target::MAX_WORKGROUP_SIZE {
        let cause = format!("it is built for {threads} threads in a workgroup");
        drafts.kernel(
            0.0,
            CODE.finding(cause, "build and launch it for at most 1024"),
        );
    }
}
