use wavelift_isa::Body;

use super::{Drafts, VECTOR_CYCLES};
use crate::InstructionClass as Class;
use crate::subject::Subject;

check! {
    "narrow-lds-access", Note,
    "An LDS instruction moves up to 16 bytes for each lane, and one that moves less than 4 still takes a whole \
bank. Adjacent narrow accesses stay apart when the compiler cannot prove their alignment."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let mut previous = None;
    for (index, op) in subject.ops_of(Class::Lds) {
        let (Body::Lds(access), Some(transfer)) = (&op.instruction.body, op.traits.transfer) else {
            continue;
        };
        let (name, bytes) = (op.name(), transfer.bytes);
        let (first, second) = (
            u32::from(access.offset & 255),
            u32::from(access.offset >> 8),
        );
        let range = match transfer.pair_stride {
            None => Some(u32::from(access.offset)..u32::from(access.offset) + bytes),
            Some(1) if second == first + 1 => Some(first * bytes..(second + 1) * bytes),
            Some(_) => None,
        };
        let kind = (
            subject.code.flow.block_of(index).ops.start,
            name,
            access.address,
        );
        let own = range
            .filter(|range| range.len() < 16)
            .map(|range| (kind, range));
        let is_adjacent = (own.as_ref().zip(previous.as_ref())).is_some_and(
            |((kind, range), (other, before)): (_, &(_, std::ops::Range<u32>))| {
                kind == other && (range.start == before.end || range.end == before.start)
            },
        );
        previous = own;
        let finding = if bytes < 4 {
            let remedy = "pack elements so that each lane moves 4, 8 or 16 bytes, as with `half2`";
            CODE.finding(
                format!("`{name}` moves {bytes} of a bank's 4 bytes"),
                remedy,
            )
        } else if is_adjacent {
            let remedy = "align the array and its rows to 16 bytes, and move them as `float4`";
            CODE.finding(format!("adjacent `{name}` could be one access"), remedy)
        } else {
            continue;
        };
        drafts.at(
            index,
            subject.executions(index) * VECTOR_CYCLES / 2.0,
            finding,
        );
    }
}
