//! The path of a copy, a fill or a queued free through shadow memory.

use std::{hash::Hasher, ops::Range, sync::atomic::Ordering::Relaxed};

use rustc_hash::FxHasher;

use super::{
    Block, Conflict, Kind, LINE_BYTES, Lanes, Line, Op, Reach, Record, Residence, Rules, Standing,
    Who,
    block::{PAGE_BYTES, part_of_line},
};
use crate::{
    Ticket, bits,
    checks::{race, uninitialized},
    lock,
    order::{Recent, Running, Work},
};

/// A write of no more than this may set a flag that a running kernel waits for.
const FLAG_BYTES: u64 = 8;

/// Memory work that a stream does itself. Tell it of each row before that is moved.
pub struct Transfer<'a> {
    pub(crate) running: Running<'a>,
    recent: Recent,
    /// The earlier sites that it has been found to race with, and their operations.
    pub(crate) reported: Vec<(u32, crate::order::Id)>,
    pub(crate) is_free: bool,
    /// Of the bytes read for the host: the first, and whether any had a value.
    for_host: Option<(u64, bool)>,
}

impl<'a> Ticket<'a> {
    /// Notes what an asynchronous copy will read, in case the host changes it too early.
    pub fn expect_source(&mut self, addresses: Range<u64>) {
        let block = self.sanitizer.blocks.find(addresses.start);
        let block = block.filter(|block| block.allocation.residence == Residence::Host);
        self.source_digest = block.map(|block| digest(&block, addresses));
    }

    /// `noun` is what reports call it, such as "copy".
    pub fn transfer(self, noun: &'static str) -> Transfer<'a> {
        Transfer {
            running: self.start(Work::Transfer(noun), 1),
            recent: Recent::default(),
            reported: Vec::new(),
            is_free: false,
            for_host: None,
        }
    }
}

fn digest(block: &Block, addresses: Range<u64>) -> u64 {
    const STEP: u64 = 1 << 16;
    let (mut hasher, end) = (
        FxHasher::default(),
        addresses.end.min(block.allocation.addresses.end),
    );
    for start in (addresses.start..end).step_by(STEP as usize) {
        hasher.write(&block.read(start..end.min(start + STEP)));
    }
    hasher.finish()
}

impl Transfer<'_> {
    /// A copy passes on which bytes have no value.
    pub fn copy(&mut self, to: u64, from: u64, len: u64) {
        let sanitizer = self.running.ticket.sanitizer;
        let (mut unwritten, mut devices_wrote) = (Vec::<Range<u64>>::new(), false);
        let host = self
            .running
            .ticket
            .source_digest
            .map(|_| self.running.ticket.host.clone());
        let mut known_group = 0;
        self.touch(
            from..from + len,
            Some(Kind::READ),
            |block, line, address, mask, bytes| {
                for earlier in line.records.iter().filter(|record| record.kind().writes()) {
                    let group = earlier.who().group();
                    if let Some(host) = host
                        .as_ref()
                        .filter(|_| !devices_wrote && group != known_group)
                    {
                        devices_wrote = !sanitizer.history.operation_of(group).id.is_in(host);
                        known_group = group;
                    }
                }
                let mut add = |range: Range<u64>| match unwritten.last_mut() {
                    Some(last) if last.end == range.start => last.end = range.end,
                    _ => unwritten.push(range),
                };
                match mask & !line.written {
                    _ if !block.tracks_values() => {}
                    u64::MAX => add(address..address + bytes),
                    some => bits(some)
                        .for_each(|byte| add(address + byte as u64..address + byte as u64 + 1)),
                }
            },
        );
        if let Some(expected) = self.running.ticket.source_digest.take()
            && !devices_wrote
            && !sanitizer.history.waits_for_host.load(Relaxed)
            && let Some(block) = sanitizer.blocks.find(from)
            && digest(&block, from..from + len) != expected
        {
            race::with_host(self, &block);
        }
        self.fill(to, len);
        if !sanitizer
            .blocks
            .find(to)
            .is_some_and(|block| block.tracks_values())
        {
            let has_value = unwritten.first() != Some(&(from..from + len));
            self.for_host.get_or_insert((from, false)).1 |= has_value;
            return;
        }
        for range in unwritten {
            let range = range.start - from + to..range.end - from + to;
            self.touch(range, None, |_, line, _, mask, _| line.written &= !mask);
        }
    }

    pub fn fill(&mut self, to: u64, len: u64) {
        if len <= FLAG_BYTES {
            let ticket = &self.running.ticket;
            let mut news = ticket.before.clone();
            ticket.id.add_to(&mut news);
            let mut flags = lock(&ticket.sanitizer.history.flags);
            flags.entry(to / 4).or_default().join(&news);
        }
        self.touch(to..to + len, Some(Kind::WRITE), |_, line, _, mask, _| {
            line.written |= mask
        });
    }

    /// An atomic write of one word.
    pub fn signal(&mut self, to: u64, len: u64) {
        let kind = Kind::new(Op::Write, Reach::Device);
        let ticket = &self.running.ticket;
        let mut flags = lock(&ticket.sanitizer.history.flags);
        flags.entry(to / 4).or_default().join(&ticket.before);
        drop(flags);
        self.touch(to..to + len, Some(kind), |_, line, _, mask, _| {
            line.written |= mask
        });
    }

    /// Every earlier use of the allocation at `start` must be ordered before this.
    pub fn free(&mut self, start: u64) {
        self.is_free = true;
        if let Some(block) = self.running.ticket.sanitizer.blocks.find(start) {
            self.touch(
                block.allocation.addresses.clone(),
                Some(Kind::WRITE),
                |_, _, _, _, _| {},
            );
        }
    }

    /// Checks an access, if `kind` names one, and shows `visit` each line with its address, the mask
    /// of the bytes touched and how many bytes it stands for.
    fn touch(
        &mut self,
        mut range: Range<u64>,
        kind: Option<Kind>,
        mut visit: impl FnMut(&Block, &mut Line, u64, u64, u64),
    ) {
        let group = self.running.operation.groups.start;
        let blocks = &self.running.ticket.sanitizer.blocks;
        while let Some(block) = blocks
            .find(range.start)
            .filter(|block| block.holds(range.start))
        {
            let end = range.end.min(block.allocation.addresses.end);
            for first in (range.start / PAGE_BYTES * PAGE_BYTES..end).step_by(PAGE_BYTES as usize) {
                let page = block.page(first, !self.is_free);
                let Some(mut page) = page.filter(|page| !self.is_free || !page.is_empty()) else {
                    continue;
                };
                let is_whole = range.start <= first && first + PAGE_BYTES <= end && page.len() <= 1;
                match is_whole {
                    true => page.resize(1, Line::default()),
                    false => block.split(&mut page, first),
                }
                let bytes = if is_whole { PAGE_BYTES } else { LINE_BYTES };
                let skipped = range.start.saturating_sub(first) / LINE_BYTES;
                let addresses = (first + skipped * LINE_BYTES..end).step_by(LINE_BYTES as usize);
                for (line, address) in page[skipped as usize..].iter_mut().zip(addresses) {
                    let mask = part_of_line(address, &(range.start..end));
                    visit(&block, line, address, mask, bytes);
                    if let Some(kind) = kind {
                        let new = Record::new(Who::new(group, 0), kind, 0, 0);
                        let mut rules = Visit(self, &block, address);
                        line.access(new.covering(mask, Lanes::NONE.pack()), group, &mut rules);
                    }
                }
            }
            // Adjacent mappings can be copied as one.
            range.start = end;
            if range.is_empty() {
                break;
            }
        }
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        if let Some((address, false)) = self.for_host {
            uninitialized::copied_to_host(self, address);
        }
    }
}

struct Visit<'a, 'b>(&'a mut Transfer<'b>, &'a Block, u64);

impl Rules for Visit<'_, '_> {
    #[inline]
    fn standing(&mut self, earlier: &Record, new: &Record) -> Standing {
        let Transfer {
            running, recent, ..
        } = &mut *self.0;
        let (who, group) = (earlier.who(), earlier.who().group());
        if group < running.settled || who == new.who() || recent.look_up(running, group).1 {
            return Standing::Settled;
        }
        // A kernel that is still running may have told the host how far it has come.
        let before = &running.ticket.before;
        match earlier.time
            < before
                .get(who.key())
                .max(before.get(Who::group_key(group)))
                .ordered
        {
            true => Standing::Ordered,
            false => Standing::Concurrent,
        }
    }

    fn rival(&self, _: &Record, _: &Record) -> Option<u64> {
        None
    }

    fn judge(&mut self, conflicts: &[Conflict], _: &Line, new: &mut Record) {
        for conflict in conflicts {
            let (id, _) = self
                .0
                .recent
                .look_up(&self.0.running, conflict.earlier.who().group());
            if !self.0.reported.contains(&(conflict.earlier.site, id)) {
                self.0.reported.push((conflict.earlier.site, id));
                race::with_transfer(self.0, new.kind(), &conflict.earlier, self.1, self.2);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use wavelift_diagnostic::{Finding, Frame};

    use crate::{Allocation, Backtrace, Embedder, Moment, Residence, Sanitizer};

    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<String>>>);

    impl Embedder for Log {
        fn report(&self, finding: Finding) {
            self.0.lock().unwrap().push(finding.code);
        }

        fn host_is_waiting(&self) -> bool {
            false
        }
    }

    impl Backtrace for Log {
        fn frames(&self) -> Vec<Frame> {
            Vec::new()
        }
    }

    const START: u64 = 1 << 40;

    #[test]
    fn the_shadow_of_a_huge_allocation_grows_only_where_it_is_touched() {
        let log = Log::default();
        let sanitizer = Sanitizer::new(log.clone(), Vec::new());
        let allocation = Allocation {
            addresses: START..START + (192 << 30),
            residence: Residence::Device,
            noun: "allocation",
            device: None,
            origin: None,
            variables: Vec::new(),
        };
        sanitizer.allocated(allocation, |_, len| vec![0; len]);
        let fill = |moment: &mut Moment, offset: u64, len: u64| {
            let ticket = sanitizer.enqueue(moment, "stream".into(), Arc::new(log.clone()));
            ticket.transfer("fill").fill(START + offset, len);
            sanitizer.blocks.find(START).unwrap().lines()
        };
        let (mut first, mut second) = (Moment::default(), Moment::default());
        assert_eq!(fill(&mut first, 100 << 30, 1), 64);
        assert_eq!(fill(&mut first, 0, 1 << 20), 64 + 256);
        assert_eq!(fill(&mut second, (100 << 30) + 1, 1), 64 + 256);
        assert!(log.0.lock().unwrap().is_empty());
        fill(&mut second, (1 << 20) - 1, 2);
        assert_eq!(*log.0.lock().unwrap(), ["data-race"]);
    }
}
