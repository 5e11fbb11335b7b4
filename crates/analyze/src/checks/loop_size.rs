use super::{Drafts, LINE_CYCLES};
use crate::subject::Subject;

check! {
    "loop-exceeds-icache", Warning,
    "MI300's instruction cache holds 64 KiB for two compute units, and no other target's holds more. A longer \
loop is fetched again in every pass."
}

const CACHE_BYTES: u64 = 64 << 10;

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let (ops, flow) = (&subject.code.ops, &subject.code.flow);
    for one in &flow.loops {
        let blocks = one.blocks.iter().map(|&block| &flow.blocks[block].ops);
        let ran = blocks.filter(|block| subject.executions(block.start) > 0.0);
        let bytes: u64 = (ran.map(|block| &ops[block.clone()]))
            .map(|block| block[block.len() - 1].end() - block[0].address)
            .sum();
        if bytes > CACHE_BYTES {
            let header = flow.blocks[one.header].ops.start;
            let cause = format!(
                "a loop of {} KiB exceeds the 64 KiB instruction cache",
                bytes >> 10
            );
            let remedy = "unroll less (`#pragma unroll N`), or split the loop";
            let weight = subject.executions(header) * (bytes / 128) as f64 * LINE_CYCLES;
            drafts.at(header, weight, CODE.finding(cause, remedy));
        }
    }
}
