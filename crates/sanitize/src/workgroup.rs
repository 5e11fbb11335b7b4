//! Happens-before inside a launch.
//!
//! A wave runs in lock step, so it is one party. The waves of a workgroup stamp their accesses with
//! one shared time. A barrier orders all earlier times; a hand-off through a flag passes on a
//! [`Clock`]. A workgroup shares its caches, so fences matter only between workgroups: there the
//! writer must *release* its writes before it sets the flag, and the reader must *acquire* after it.

use rustc_hash::FxHashMap;

use crate::{
    clock::{Clock, Times},
    memory::{Record, Standing, Who},
};

/// What has been handed to a wave.
#[derive(Clone, Default)]
struct Knowledge {
    seen: Clock,
    /// What it had seen when its caches were last invalidated.
    acquired: Clock,
}

#[derive(Clone, Default)]
pub(crate) struct WaveOrder {
    /// `None` while it knows just what its workgroup knew at the last barrier.
    own: Option<Knowledge>,
    /// The time of its first plain store that may still be in a cache.
    dirty_since: Option<u32>,
    /// It has passed a device-wide fence since its last plain store.
    pub is_fenced: bool,
    /// It has waited for its stores, and neither stored nor passed a barrier since.
    pub is_flushed: bool,
}

#[derive(Default)]
pub(crate) struct Order {
    /// The workgroup's number in the process.
    pub group: u64,
    pub time: u32,
    /// Earlier times lie before the last barrier.
    barrier_time: u32,
    shared: Knowledge,
    pub waves: Vec<WaveOrder>,
    /// What has been published at each dword of LDS since the last barrier.
    pub flags: FxHashMap<u64, Clock>,
}

impl Order {
    pub fn reset(&mut self, group: u64, waves: usize) {
        (self.group, self.time, self.barrier_time) = (group, 0, 0);
        self.shared = Knowledge::default();
        self.waves.clear();
        self.waves.resize(waves, WaveOrder::default());
        self.flags.clear();
    }

    /// `flushes` is for a target on which one wave's wait covers its whole workgroup's stores.
    pub fn pass_barrier(&mut self, flushes: bool) {
        self.time += 1;
        self.barrier_time = self.time;
        self.flags.clear();
        for wave in &mut self.waves {
            wave.is_flushed = false;
            wave.dirty_since.take_if(|_| flushes);
            if let Some(own) = wave.own.take() {
                self.shared.seen.join(&own.seen);
                self.shared.acquired.join(&own.acquired);
            }
        }
    }

    pub fn barrier_time(&self) -> u32 {
        self.barrier_time
    }

    fn knowledge(&self, wave: usize) -> &Knowledge {
        self.waves[wave].own.as_ref().unwrap_or(&self.shared)
    }

    fn knowledge_mut(&mut self, wave: usize) -> &mut Knowledge {
        self.waves[wave]
            .own
            .get_or_insert_with(|| self.shared.clone())
    }

    pub fn seen(&self, wave: usize) -> &Clock {
        &self.knowledge(wave).seen
    }

    /// The time for a plain store to global memory, apart from that of any store already released.
    pub fn time_of_store(&mut self, wave: usize) -> u32 {
        self.time += u32::from(self.waves[wave].dirty_since.is_none());
        self.time
    }

    pub fn stored(&mut self, wave: usize, time: u32) {
        let wave = &mut self.waves[wave];
        wave.dirty_since.get_or_insert(time);
        (wave.is_fenced, wave.is_flushed) = (false, false);
    }

    /// The wave has waited for its stores. Says whether it had any.
    pub fn flush(&mut self, wave: usize) -> bool {
        let wave = &mut self.waves[wave];
        let was_dirty = wave.dirty_since.take().is_some();
        wave.is_flushed |= was_dirty;
        was_dirty
    }

    /// The wave has written back the cache that its workgroup shares.
    pub fn write_back(&mut self, wave: usize) {
        self.waves
            .iter_mut()
            .for_each(|wave| wave.dirty_since = None);
        self.waves[wave].is_fenced = true;
    }

    pub fn invalidate(&mut self, wave: usize) {
        self.waves[wave].is_fenced = true;
        if !self.seen(wave).is_empty() {
            let knowledge = self.knowledge_mut(wave);
            knowledge.acquired = knowledge.seen.clone();
        }
    }

    /// The wave ends, in a kernel where no barrier could pass on what it knows.
    pub fn forget(&mut self, wave: usize) {
        self.waves[wave].own = None;
    }

    pub fn receive(&mut self, wave: usize, clock: &Clock) {
        self.knowledge_mut(wave).seen.join(clock);
    }

    /// What a flag that the wave sets now tells its reader. The access to the flag is part of it.
    pub fn publish(&mut self, wave: usize) -> Clock {
        self.time += 1;
        let times_of = |index: usize, ordered: u32| Times {
            ordered,
            released: ordered.min(self.waves[index].dirty_since.unwrap_or(u32::MAX)),
        };
        let at_barrier = (0..self.waves.len()).map(|index| times_of(index, self.barrier_time));
        let common = at_barrier.clone().min_by_key(|times| times.released);
        let mut news = Clock::default();
        news.raise(Who::group_key(self.group), common.unwrap_or_default());
        for (index, times) in at_barrier.enumerate() {
            if Some(times) != common {
                news.raise(Who::new(self.group, index).key(), times);
            }
        }
        news.raise(Who::new(self.group, wave).key(), times_of(wave, self.time));
        news.join(self.seen(wave));
        news
    }

    /// How an access by this workgroup stands to what `wave` does now.
    #[inline]
    pub fn standing_of_own(&self, wave: usize, earlier: &Record) -> Standing {
        if earlier.time < self.barrier_time {
            return Standing::Ordered;
        }
        let who = earlier.who();
        match who.wave() == wave || earlier.time < self.seen(wave).get(who.key()).ordered {
            true => Standing::Ordered,
            false => Standing::Concurrent,
        }
    }

    /// How an access by another workgroup stands to `new`.
    pub fn standing_of_other(&self, earlier: &Record, new: &Record) -> Standing {
        let (knowledge, who) = (self.knowledge(new.who().wave()), earlier.who());
        let known = |clock: &Clock| {
            clock
                .get(who.key())
                .max(clock.get(Who::group_key(who.group())))
        };
        let seen = known(&knowledge.seen);
        if earlier.time >= seen.ordered {
            Standing::Concurrent
        } else if earlier.kind().is_cached_write() && earlier.time >= seen.released {
            Standing::Unreleased
        } else if new.kind().is_plain_read()
            && earlier.kind().writes()
            && earlier.time >= known(&knowledge.acquired).ordered
        {
            Standing::Unacquired
        } else {
            Standing::Ordered
        }
    }
}
