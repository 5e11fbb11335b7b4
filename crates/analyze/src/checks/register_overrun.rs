use super::Drafts;
use crate::subject::Subject;

check! {
    "registers-exceed-descriptor", Error,
    "An instruction names a vector register beyond those that the kernel descriptor allocates. The hardware drops \
such writes, and reads give another register. It comes from hand-written assembly."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let (used, allocated) = (
        subject.resources.used_vgprs,
        subject.resources.allocated_vgprs,
    );
    if used > allocated {
        let cause = format!("its instructions use {used} VGPRs, and it allocates {allocated}");
        let remedy = format!("set `.amdhsa_next_free_vgpr` to {used}, or list the `asm` clobbers");
        drafts.kernel(0.0, CODE.finding(cause, remedy));
    }
}
