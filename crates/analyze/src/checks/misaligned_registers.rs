use wavelift_isa::{FIRST_AGPR, Operand};

use super::Drafts;
use crate::subject::Subject;

check! {
    "misaligned-register-tuple", Error,
    "From gfx90a on, an operand of several vector registers must begin at an even one. Code that was written for \
gfx908 or for RDNA need not, and computes wrong values here."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (at, op) in subject.ops().filter(|_| subject.target.is_cdna()) {
        let odd = op
            .sources()
            .chain(op.results())
            .find_map(|operand| match operand {
                Operand::Vgpr { index, dwords } if dwords > 1 && index % 2 == 1 => {
                    Some((index, dwords))
                }
                _ => None,
            });
        // The one instruction that the hardware exempts.
        if let Some((index, dwords)) = odd.filter(|_| op.name() != "ds_read_b96_tr_b6") {
            let (file, first) = (
                if index < FIRST_AGPR { 'v' } else { 'a' },
                index % FIRST_AGPR,
            );
            let last = first + u16::from(dwords) - 1;
            let cause = format!("`{}` names `{file}[{first}:{last}]`", op.name());
            drafts.at(
                at,
                0.0,
                CODE.finding(cause, "begin the tuple at an even register"),
            );
        }
    }
}
