use wavelift_isa::Body;

use super::{Drafts, LINE_CYCLES};
use crate::subject::Subject;

check! {
    "split-load-clause", Note,
    "AMD's guide says that on MI300 up to four adjacent 16-byte loads form a clause, which the fabric serves as \
one transaction. Here a load of the next 16 bytes has other instructions before it. The JSON's wide_load_runs \
has the lengths of all runs."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    if !subject.target.is_cdna() {
        return;
    }
    let code = &subject.code;
    let place = |index: usize| match &code.ops[index].instruction.body {
        Body::Flat(access) => Some(((access.address, access.scalar_address), access.offset)),
        _ => None,
    };
    for pair in code.wide_load_runs().windows(2) {
        let [(first, len), (next, _)] = [pair[0], pair[1]];
        let last = first + len as usize - 1;
        let Some(((base, offset), (next_base, next_offset))) = place(last).zip(place(next)) else {
            continue;
        };
        let continues = base == next_base && offset.abs_diff(next_offset) == 16;
        if continues && len < 4 && code.flow.block_of(first).ops.contains(&next) {
            let cause = format!("a run of 16-byte loads ends after {len} of 4, and then goes on");
            let remedy = "load all the values into variables before using or storing any; \
                          `__restrict__` lets the compiler do so";
            drafts.at(
                next,
                subject.executions(next) * LINE_CYCLES,
                CODE.finding(cause, remedy),
            );
        }
    }
}
