use wavelift_profile::LINE_BYTES;

use super::{Drafts, LINE_CYCLES, percent};
use crate::subject::Subject;

check! {
    "uncoalesced-access", Warning,
    "Global memory moves in lines of 128 bytes, so a wave should touch one contiguous range. The figure is the \
bytes that lanes asked for, over 128 for each line touched. It is reported where an instruction touches at \
least twice the lines that its bytes need, in pieces of less than half a line."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (op, memory) in subject.accesses() {
        let counts = &memory.global;
        let useful = counts.read_bytes + counts.written_bytes;
        let is_scattered = counts.lines >= 2 * counts.needed_lines
            && counts.ranges >= counts.lines
            && useful < counts.ranges * LINE_BYTES / 2;
        if !is_scattered {
            continue;
        }
        let name = subject.code.ops[op].name();
        let directions = u64::from(counts.read_bytes > 0) + u64::from(counts.written_bytes > 0);
        let mut cause = format!(
            "`{name}` uses {} of the {:.0} lines that it touches in a wave",
            percent(useful, counts.lines * LINE_BYTES),
            counts.lines as f64 / (counts.accesses * directions) as f64
        );
        let stride = (2 * counts.strided_accesses >= counts.accesses).then_some(counts.stride);
        if let Some(stride) = stride {
            cause += &format!("; its lanes are {stride} bytes apart");
        }
        let remedy = match stride {
            Some(..=LINE_BYTES) => {
                "give adjacent threads adjacent elements: use a structure of arrays, or step \
                 through the data by the number of threads"
            }
            Some(_) => {
                "let threadIdx.x walk along a row, not down a column; where both are needed, as in a \
                 transpose, pass a tile through `__shared__` memory"
            }
            None => "sort or bin the indices, so that the lanes of a wave fall in few lines",
        };
        let weight = (counts.lines - counts.needed_lines) as f64 * LINE_CYCLES;
        drafts.at(op, weight, CODE.finding(cause, remedy));
    }
}
