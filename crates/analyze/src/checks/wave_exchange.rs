use wavelift_profile::{LdsRequest, lanes_of};

use super::{Drafts, LDS_SHUFFLE_CYCLES};
use crate::subject::Subject;

check! {
    "lds-exchange-within-wave", Note,
    "An LDS write, a barrier and a read move values only between lanes of one wave, as in the last steps of a tree \
reduction. A shuffle does that with no memory and no barrier. A profile follows the first workgroup's accesses; \
without a run, this is seen only where __launch_bounds__ allows a single wave."
}

fn addresses(request: &LdsRequest) -> impl Iterator<Item = (usize, u32)> + Clone {
    lanes_of(request.lanes).map(|lane| (lane, request.addresses[lane]))
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let uses = &subject.lanes.lds;
    let is_one_wave = subject.footprint.waves_per_workgroup() == 1;
    for own in uses.chunk_by(|a, b| a.op == b.op) {
        let (op, read) = (own[0].op, &own[0].request);
        let is_exchange = match subject.site(op).and_then(|site| site.memory.as_deref()) {
            _ if read.is_write || read.bytes > 8 => false,
            Some(memory) => memory.lds.reads_own_wave && !memory.lds.reads_other_waves,
            // The nearest write before it has every value that it reads.
            None => {
                let mut writes = uses
                    .iter()
                    .rev()
                    .filter(|one| one.op < op && one.request.is_write);
                is_one_wave
                    && writes.next().is_some_and(|write| {
                        let writer =
                            |address| addresses(&write.request).find(|one| one.1 == address);
                        addresses(read).all(|(_, address)| writer(address).is_some())
                            && addresses(read).any(|own| writer(own.1) != Some(own))
                    })
            }
        };
        // Lanes that share a value are reusing it, which is what LDS is for.
        let is_shared =
            |(lane, address)| addresses(read).any(|one| one.0 < lane && one.1 == address);
        if is_exchange && !addresses(read).any(is_shared) {
            let name = subject.code.ops[op].name();
            let cause = format!("`{name}` reads only what other lanes of its own wave wrote");
            let remedy = "pass the values with a shuffle, or with `wavelift::dpp::reduce`";
            let weight = subject.executions(op) * LDS_SHUFFLE_CYCLES;
            drafts.at(op, weight, CODE.finding(cause, remedy));
        }
    }
}
