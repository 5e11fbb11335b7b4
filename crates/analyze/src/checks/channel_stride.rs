use wavelift_arch::Target;

use super::{Drafts, LINE_CYCLES};
use crate::subject::Subject;

check! {
    "stride-overloads-channel", Note,
    "On MI300, rows that are a multiple of 512 bytes apart all use one channel of the tag memory. It is worst in \
a TN GEMM: for f16 with K % 256 == 0, AMD advises a leading dimension of K + 128. The channel hash is \
unpublished, so only the stride is tested, in accesses to at least four rows."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (op, memory) in subject
        .accesses()
        .filter(|_| subject.target == Target::Gfx942)
    {
        let (counts, stride) = (&memory.global, memory.global.stride);
        let is_usual = 2 * counts.strided_accesses > counts.accesses;
        if is_usual && stride.is_multiple_of(512) && counts.ranges >= 4 * counts.accesses {
            let name = subject.code.ops[op].name();
            let cause = format!("`{name}` touches rows {stride} bytes apart, a multiple of 512");
            let remedy = format!(
                "pad the leading dimension by 256 bytes, to {}",
                stride + 256
            );
            drafts.at(
                op,
                counts.lines as f64 * LINE_CYCLES / 4.0,
                CODE.finding(cause, remedy),
            );
        }
    }
}
