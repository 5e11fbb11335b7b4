//! Happens-before between operations: launches, copies, fills and frees.
//!
//! It follows from the order in which the host queued and waited, and never from the order in which
//! the work happened to run.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

use rustc_hash::FxHashMap;

use crate::{
    Backtrace, HostPlace, Kernel, Sanitizer, Shape,
    clock::{Clock, Times},
    lock,
};

/// A set of operations that have all ended: the past of a stream, an event or the host.
#[derive(Clone, Default)]
pub struct Moment {
    pub(crate) clock: Clock,
    /// The operation that led here.
    last: Option<(Arc<Strand>, u32)>,
}

/// A chain of operations, each after the one before, which takes one entry in a clock.
struct Strand {
    key: u64,
    length: AtomicU32,
}

impl Moment {
    /// Adds the past of `other`.
    pub fn join(&mut self, other: &Self) {
        self.clock.join(&other.clock);
    }

    /// Adds one operation. If a copy of this moment has gone on already, the two branch.
    fn advance(&mut self) -> Id {
        // The keys of waves have the top bit clear.
        static NEXT_KEY: AtomicU64 = AtomicU64::new(1 << 63);
        let goes_on = |(strand, length): &(Arc<Strand>, u32)| {
            let longer = strand
                .length
                .compare_exchange(*length, length + 1, Relaxed, Relaxed);
            longer.is_ok()
        };
        let (strand, length) = self.last.take().filter(goes_on).unwrap_or_else(|| {
            let (key, length) = (NEXT_KEY.fetch_add(1, Relaxed), AtomicU32::new(1));
            (Arc::new(Strand { key, length }), 0)
        });
        let id = Id(strand.key, length + 1);
        self.last = Some((strand, id.1));
        id.add_to(&mut self.clock);
        id
    }
}

/// An operation's strand, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(u64, u32);

impl Id {
    pub fn is_in(self, clock: &Clock) -> bool {
        clock.get(self.0).ordered >= self.1
    }

    pub fn add_to(self, clock: &mut Clock) {
        let (ordered, released) = (self.1, self.1);
        clock.raise(self.0, Times { ordered, released });
    }
}

/// An operation that is queued. Drop it when that has ended.
pub struct Ticket<'a> {
    pub(crate) sanitizer: &'a Sanitizer,
    pub(crate) id: Id,
    /// What ends before it starts.
    pub(crate) before: Clock,
    /// What the host knew to have ended when it queued this.
    pub(crate) host: Clock,
    queue: Arc<str>,
    origin: HostPlace,
    /// A hash of the host memory that it will read, as that was when it was queued.
    pub(crate) source_digest: Option<u64>,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        lock(&self.sanitizer.history.unfinished).remove(&self.id);
    }
}

/// An operation that has started.
pub(crate) struct Operation {
    pub id: Id,
    /// Its workgroups' numbers, which are unique in the process. A copy takes one.
    pub groups: Range<u64>,
    pub work: Work,
    pub queue: Arc<str>,
    pub origin: HostPlace,
}

pub(crate) enum Work {
    Kernel(Arc<Kernel>, Shape),
    Transfer(&'static str),
}

#[derive(Default)]
pub(crate) struct History {
    /// One for all host threads, since they can also order each other in ways that go unseen.
    host: Mutex<Moment>,
    started: Mutex<Started>,
    /// What each queued operation follows.
    unfinished: Mutex<FxHashMap<Id, Clock>>,
    /// What has been published at each dword of global memory that served as a flag.
    pub flags: Mutex<FxHashMap<u64, Clock>>,
    /// Queued work has waited for the host in a way that moments do not show.
    pub waits_for_host: AtomicBool,
}

#[derive(Default)]
struct Started {
    all: Vec<Arc<Operation>>,
    /// Those that no other is known to follow.
    latest: Vec<Id>,
    /// Workgroups with lower numbers are taken to precede everything that starts from now on.
    assumed: u64,
}

impl History {
    pub fn operation_of(&self, group: u64) -> Arc<Operation> {
        let all = &lock(&self.started).all;
        all[all.partition_point(|operation| operation.groups.end <= group)].clone()
    }

    /// Whether any unfinished operation could run before `id` ends.
    pub fn has_rival(&self, id: Id) -> bool {
        let unfinished = lock(&self.unfinished);
        let mut others = unfinished.iter().filter(|(other, _)| **other != id);
        others.any(|(_, before)| !id.is_in(before))
    }

    pub fn host(&self) -> Clock {
        lock(&self.host).clock.clone()
    }

    pub fn tell_host(&self, clock: &Clock) {
        lock(&self.host).clock.join(clock);
    }
}

impl Sanitizer {
    /// Queues an operation after `moment` and after all that the host has waited for, and moves
    /// `moment` past it. `queue` names the stream in reports.
    pub fn enqueue(
        &self,
        moment: &mut Moment,
        queue: Arc<str>,
        origin: Arc<dyn Backtrace>,
    ) -> Ticket<'_> {
        let host = self.history.host();
        moment.clock.join(&host);
        let before = moment.clock.clone();
        let id = moment.advance();
        lock(&self.history.unfinished).insert(id, before.clone());
        Ticket {
            sanitizer: self,
            id,
            before,
            host,
            queue,
            origin,
            source_digest: None,
        }
    }

    /// The host knows that `moment` has come.
    pub fn waited_for(&self, moment: &Moment) {
        self.history.tell_host(&moment.clock);
    }

    /// Adds to `moment` all that the host has waited for.
    pub fn follow_host(&self, moment: &mut Moment) {
        moment.clock.join(&self.history.host());
    }

    /// A stream's wait for a value in memory has ended. Who wrote it is unknown, so all that has
    /// started is taken to precede all that has not.
    pub fn order_all_started(&self) {
        let mut started = lock(&self.history.started);
        started.assumed = started.all.last().map_or(0, |last| last.groups.end);
    }

    /// Queued work runs host code or waits on memory, so the host may order itself with it unseen.
    pub fn expect_host_signals(&self) {
        self.history.waits_for_host.store(true, Relaxed);
    }
}

impl<'a> Ticket<'a> {
    pub(crate) fn start(self, work: Work, groups: u64) -> Running<'a> {
        let history = &self.sanitizer.history;
        let mut started = lock(&history.started);
        let first = started.all.last().map_or(1, |last| last.groups.end);
        started.latest.retain(|id| !id.is_in(&self.before));
        let follows_all = started.latest.is_empty();
        if follows_all {
            lock(&history.flags).clear();
        }
        let operation = Arc::new(Operation {
            id: self.id,
            groups: first..first + groups,
            work,
            queue: self.queue.clone(),
            origin: self.origin.clone(),
        });
        started.latest.push(self.id);
        started.all.push(operation.clone());
        Running {
            ticket: self,
            operation,
            settled: if follows_all { first } else { started.assumed },
        }
    }
}

/// An operation while it runs.
pub(crate) struct Running<'a> {
    pub ticket: Ticket<'a>,
    pub operation: Arc<Operation>,
    /// Workgroups with lower numbers are all in its past.
    pub settled: u64,
}

/// The operations that one thread has looked up lately, and whether each is in the past.
#[derive(Default)]
pub(crate) struct Recent(Vec<(Range<u64>, Id, bool)>);

impl Recent {
    pub fn look_up(&mut self, running: &Running, group: u64) -> (Id, bool) {
        const KEPT: usize = 8;
        if let Some(&(_, id, is_past)) = self.0.iter().find(|known| known.0.contains(&group)) {
            return (id, is_past);
        }
        let operation = running.ticket.sanitizer.history.operation_of(group);
        let (id, is_past) = (operation.id, operation.id.is_in(&running.ticket.before));
        self.0.truncate(KEPT - 1);
        self.0.insert(0, (operation.groups.clone(), id, is_past));
        (id, is_past)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_moment_branch_and_join_again() {
        let mut left = Moment::default();
        let root = left.advance();
        let mut right = left.clone();
        let (on_left, on_right) = (left.advance(), right.advance());
        assert!(root.is_in(&left.clock) && root.is_in(&right.clock));
        assert!(!on_left.is_in(&right.clock) && !on_right.is_in(&left.clock));
        left.join(&right);
        assert!(on_left.is_in(&left.clock) && on_right.is_in(&left.clock));
    }
}
