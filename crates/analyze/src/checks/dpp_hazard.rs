use super::Drafts;
use crate::InstructionClass as Class;
use crate::code::vgprs;
use crate::subject::Subject;

check! {
    "dpp-hazard", Error,
    "On CDNA, a DPP instruction needs 2 wait states after a vector instruction writes its source, and 5 after one \
writes EXEC. The hardware does not insert them, and otherwise reads stale values. Each instruction between \
counts as one, and s_nop N as N + 1. RDNA needs none. The compiler handles this, except in inline assembly."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (index, op) in subject
        .ops_of(Class::CrossLane)
        .filter(|_| subject.target.is_cdna())
    {
        let Some(alu) = op.dpp().and(op.alu()) else {
            continue;
        };
        let (source, mut states) = (vgprs(alu.src[0]), 0);
        for earlier in subject.code.before(index).take(5) {
            let (needed, what) = match earlier.is_vector_alu() {
                true if earlier.writes_exec() => (5, "EXEC"),
                true if earlier.writes(&source) => (2, "its source"),
                _ => (0, ""),
            };
            if states < needed {
                let cause = format!(
                    "DPP in `{}` has {states} of {needed} wait states after `{}` writes {what}",
                    op.name(),
                    earlier.name()
                );
                let remedy = format!("put `s_nop {}` before it", needed - states - 1);
                drafts.at(index, 0.0, CODE.finding(cause, remedy));
                break;
            }
            states += earlier.wait_states();
        }
    }
}
