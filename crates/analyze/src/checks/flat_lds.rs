use wavelift_isa::{Operand, Special};

use super::{Drafts, VECTOR_CYCLES};
use crate::subject::Subject;

check! {
    "flat-access-to-lds", Warning,
    "Where the compiler cannot tell that a pointer is to LDS, it uses flat_ instructions. Those carry 64-bit \
addresses, pass the address unit of global memory and make the wave wait for both kinds of memory, so ds_ \
instructions are faster. Without a run, this is reported where a kernel both makes a flat pointer to LDS and \
has flat accesses."
}

const REMEDY: &str = "let the pointer be only to `__shared__` memory: inline the function that takes \
it, do not choose between it and a global pointer, and do not store it or make it `volatile`";

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let is_flat = |op: usize| subject.code.ops[op].name().starts_with("flat_");
    let mut raise = |op: usize, verb: &str| {
        let cause = format!("`{}` {verb} LDS", subject.code.ops[op].name());
        let weight = subject.executions(op) * 4.0 * VECTOR_CYCLES;
        drafts.at(op, weight, CODE.finding(cause, REMEDY));
    };
    if subject.run.is_some() {
        let reaches = subject
            .accesses()
            .filter(|&(op, memory)| memory.lds.bytes > 0 && is_flat(op));
        return reaches.for_each(|(op, _)| raise(op, "reaches"));
    }
    let mut flat = (0..subject.code.ops.len())
        .filter(|&op| is_flat(op))
        .peekable();
    let mut sources = subject.ops().flat_map(|(_, op)| op.sources());
    if flat.peek().is_some() && sources.any(|one| one == Operand::Special(Special::SharedBase)) {
        flat.for_each(|op| raise(op, "may reach"));
    }
}
