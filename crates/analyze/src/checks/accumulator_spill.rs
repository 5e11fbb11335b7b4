use super::{Drafts, VECTOR_CYCLES};
use crate::InstructionClass as Class;
use crate::subject::Subject;

check! {
    "accumulator-spill", Note,
    "CDNA's accumulation registers (AGPRs) are for matrix instructions. A kernel that has none and still moves \
values with v_accvgpr_ is probably spilling to them. That is far cheaper than scratch memory, but each move \
takes an instruction, and the registers count against occupancy."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    if subject.resources.agprs == 0 || subject.ops_of(Class::Matrix).next().is_some() {
        return;
    }
    let moves = subject
        .ops()
        .filter(|(_, op)| op.name().starts_with("v_accvgpr"));
    let count = moves.clone().count();
    if count > 0 {
        let agprs = subject.resources.agprs;
        let cause = format!("{count} moves use {agprs} AGPRs, and it has no matrix instruction");
        let remedy =
            "keep fewer than 256 values alive: unroll less, or give each thread a smaller tile";
        let weight = moves
            .map(|(op, _)| subject.executions(op) * VECTOR_CYCLES)
            .sum();
        drafts.kernel(weight, CODE.finding(cause, remedy));
    }
}
