use super::{Drafts, VECTOR_CYCLES};
use crate::InstructionClass as Class;
use crate::subject::Subject;

check! {
    "narrow-global-access", Note,
    "Global memory is fastest at 16 bytes for each lane (global_load_dwordx4), which is 1 KiB for a 64-lane \
wave. This kernel's loops have only narrower accesses. A profile reports only those that are contiguous, and so \
can be widened."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let in_loops = subject.ops_of(Class::Global).filter_map(|(index, op)| {
        let bytes = op.traits.transfer?.bytes;
        (subject.code.loop_depth(index) > 0).then_some((index, op.name(), bytes))
    });
    if in_loops.clone().any(|(.., bytes)| bytes >= 16) {
        return;
    }
    for (index, name, bytes) in in_loops {
        let counted = subject.site(index).and_then(|site| site.memory.as_deref());
        let is_contiguous = counted.map(|memory| memory.global).is_none_or(|global| {
            let moved = global.read_bytes + global.written_bytes;
            global.ranges == global.accesses && moved > global.accesses * u64::from(bytes)
        });
        if is_contiguous {
            let cause = format!("`{name}` moves {bytes} bytes for each lane in a loop; 16 is best");
            let remedy = "give each thread 16 adjacent, aligned bytes at a time, as with `float4`";
            let saved = VECTOR_CYCLES * (1.0 - f64::from(bytes) / 16.0);
            drafts.at(
                index,
                subject.executions(index) * saved,
                CODE.finding(cause, remedy),
            );
        }
    }
}
