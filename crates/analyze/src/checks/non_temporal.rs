use wavelift_arch::{Generation, Target};
use wavelift_isa::Body;
use wavelift_profile::LINE_BYTES;

use super::{Drafts, LINE_CYCLES};
use crate::subject::Subject;

check! {
    "streaming-not-non-temporal", Note,
    "Data that is used once pushes other data out of the caches, unless its access is marked non-temporal. This \
is reported where a launch moves more than one L2 holds and next to none of it is used twice. The mark is a \
hint, and a later kernel that reads the same data may lose by it."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some(run) = subject.run else { return };
    let total = run.global();
    let cache_lines = u64::from(run.product.l2_bytes) / LINE_BYTES;
    let is_streaming = total.l2_misses > cache_lines * run.counts.launches()
        && 10 * total.memory_lines >= 9 * total.lines;
    for (index, memory) in subject.accesses().filter(|_| is_streaming) {
        let op = &subject.code.ops[index];
        let (cache, Some(transfer)) = (
            match &op.instruction.body {
                Body::Flat(access) => access.cache,
                Body::Buffer(access) => access.cache,
                _ => continue,
            },
            op.traits.transfer,
        ) else {
            continue;
        };
        let (is_marked, modifier) = match subject.target {
            Target::Gfx942 | Target::Gfx950 => (cache.slc, "nt"),
            target if target.generation() < Generation::Gfx12 => (cache.slc, "slc"),
            _ if transfer.is_write => (cache.glc, "th:TH_STORE_NT"),
            _ => (cache.glc, "th:TH_LOAD_NT"),
        };
        let lines = memory.global.memory_lines;
        if !is_marked && 10 * lines >= total.memory_lines {
            let mebibytes = (lines * LINE_BYTES) as f64 / f64::from(1 << 20);
            let cause = format!("`{}` moves {mebibytes:.1} MiB that it uses once", op.name());
            let verb = if transfer.is_write { "store" } else { "load" };
            let remedy = format!("use `__builtin_nontemporal_{verb}`, which sets `{modifier}`");
            drafts.at(
                index,
                lines as f64 * LINE_CYCLES / 8.0,
                CODE.finding(cause, remedy),
            );
        }
    }
}
