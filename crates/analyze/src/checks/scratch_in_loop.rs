use super::{Drafts, SCRATCH_CYCLES};
use crate::InstructionClass as Class;
use crate::subject::Subject;

check! {
    "scratch-in-loop", Warning,
    "A loop reads or writes scratch memory: a spilled register, or a local array that is indexed by a variable. \
These are scratch_ instructions, or on gfx90a and gfx1030 buffer_ instructions through the scratch descriptor."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let scratch = subject.ops_of(Class::Scratch);
    let in_loops = scratch.filter(|&(index, _)| subject.code.loop_depth(index) > 0);
    let weigh = |&(index, _): &(usize, _)| subject.executions(index) * SCRATCH_CYCLES;
    // Spills land on many lines and have one cure, so they make one finding.
    let Some((index, op)) = in_loops
        .clone()
        .max_by(|a, b| weigh(a).total_cmp(&weigh(b)))
    else {
        return;
    };
    let cause = match in_loops.clone().count() - 1 {
        0 => format!("`{}` reaches scratch memory in a loop", op.name()),
        more => format!(
            "`{}` and {more} more reach scratch memory in loops",
            op.name()
        ),
    };
    let remedy = match subject.resources.spilled_vgprs {
        0 => {
            "unroll the loop so that local arrays have constant indices, or move them to `__shared__`"
        }
        _ => "end the spill that register-spill reports",
    };
    let weight = in_loops.map(|one| weigh(&one)).sum();
    drafts.at(index, weight, CODE.finding(cause, remedy));
}
