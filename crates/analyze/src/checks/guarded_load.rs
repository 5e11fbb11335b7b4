use super::{Drafts, VECTOR_CYCLES};
use crate::InstructionClass as Class;
use crate::code::{Control, Op};
use crate::subject::Subject;

check! {
    "branch-guards-load", Note,
    "A branch does nothing but keep a load within bounds, as in `i < n ? p[i] : 0`. A buffer_ load checks the \
bound itself and gives 0 beyond it, so it needs no branch and can be issued beside other loads. It reaches \
4 GB from its base."
}

const MAX_GUARDED_INSTRUCTIONS: usize = 12;

fn is_bounds_test(op: &Op) -> bool {
    let mut words = op.name().split('_').skip(1);
    words.next().is_some_and(|word| word.starts_with("cmp"))
        && matches!(words.next(), Some("lt" | "le" | "gt" | "ge"))
        && words.next().is_some_and(|kind| !kind.starts_with('f'))
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let code = &subject.code;
    for (index, op) in subject.ops_of(Class::Global) {
        if op.global_load_bytes().is_none() || !op.name().starts_with("global_") {
            continue;
        }
        let is_plain = |op: &&Op| {
            let is_skip = op.name() == "s_cbranch_execz";
            let is_idle = matches!(op.traits.class, Class::Vector | Class::Scalar | Class::Wait);
            (is_skip || op.traits.control == Control::Next && is_idle) && !op.writes_exec()
        };
        let mut before = code
            .before(index)
            .take(MAX_GUARDED_INSTRUCTIONS)
            .skip_while(is_plain);
        let is_guarded = before
            .next()
            .is_some_and(|opens| match opens.traits.saves_exec {
                true => before.take(4).any(is_bounds_test),
                false => is_bounds_test(opens),
            });
        let closes = code.after(index).take(4).find(|op| !is_plain(op));
        if is_guarded && closes.is_some_and(|op| op.writes_exec() && op.name().starts_with("s_or"))
        {
            let cause = format!("a branch guards nothing but this `{}`", op.name());
            let remedy = "load with `__builtin_amdgcn_raw_buffer_load_b32` or a wider one, from a \
                          `__builtin_amdgcn_make_buffer_rsrc` that has the array's size";
            drafts.at(
                index,
                subject.executions(index) * VECTOR_CYCLES,
                CODE.finding(cause, remedy),
            );
        }
    }
}
