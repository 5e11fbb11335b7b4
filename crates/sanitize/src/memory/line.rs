//! The shadow of 64 bytes.
//!
//! A record has a mask of bytes, so a wave that touches adjacent addresses leaves one record in each
//! line and not one for each lane, and races are still exact to the byte.

use smallvec::SmallVec;

use super::{Kind, Record};

pub(crate) const LINE_BYTES: u64 = 64;

#[derive(Clone, Default)]
pub(crate) struct Line {
    /// A bit for each byte that holds a value.
    pub written: u64,
    /// Bytes for which one more access of the kind in `tag` would show nothing new.
    crowded: u64,
    /// An epoch, and below it a kind.
    tag: u64,
    pub records: SmallVec<[Record; 2]>,
}

/// How an earlier access stands to a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It lies before the whole launch.
    Settled,
    Ordered,
    /// It was handed over, but the reader has not fenced since.
    Unacquired,
    /// It was handed over, but the writer had not fenced.
    Unreleased,
    Concurrent,
}

#[derive(Clone, Copy)]
pub(crate) struct Conflict {
    /// Its mask is cut down to the bytes that both touch.
    pub earlier: Record,
    pub standing: Standing,
}

/// What a line needs to know about the access that it is given.
pub(crate) trait Rules {
    fn standing(&mut self, earlier: &Record, new: &Record) -> Standing;

    /// Names the unit behind an access that is concurrent with `new`, if nothing short of a hand-off
    /// could order both that unit and the new access before a third.
    fn rival(&self, earlier: &Record, new: &Record) -> Option<u64>;

    /// Reports what it finds to be races. It may change the kind that `new` is remembered as.
    fn judge(&mut self, conflicts: &[Conflict], line: &Line, new: &mut Record);
}

impl Line {
    /// Forgets the accesses of other epochs.
    #[inline]
    pub fn enter(&mut self, epoch: u64) {
        if self.tag >> 4 != epoch {
            (self.tag, self.crowded) = (epoch << 4, 0);
            self.records.clear();
        }
    }

    /// Checks an access against those remembered, and remembers it. In one `epoch` the same
    /// accesses are settled for everyone.
    #[inline(always)]
    pub fn access(&mut self, new: Record, epoch: u64, rules: &mut impl Rules) {
        let tag = epoch << 4 | new.kind().number();
        if self.tag != tag {
            (self.tag, self.crowded) = (tag, 0);
        }
        if self.records.is_empty() {
            self.records.push(new);
        } else if new.mask & !self.crowded != 0 {
            self.compare(new, rules);
        }
    }

    #[inline]
    fn compare(&mut self, mut new: Record, rules: &mut impl Rules) {
        /// From here on any concurrent access counts as a rival, which bounds the list.
        const MANY: usize = 24;
        let (kind, has_many) = (new.kind(), self.records.len() > MANY);
        let mut conflicts = Vec::new();
        // A later write races with at least one of two rival reads, so a third is not kept.
        let (mut once, mut twice, mut last_rival) = (0, 0, None);
        let (mut unsettled, mut emptied, mut free, mut may_absorb) = (0, 0, 0, false);
        for (index, earlier) in self.records.iter_mut().enumerate() {
            may_absorb |= earlier.site == new.site && earlier.who() == new.who();
            let (shared, is_alike) = (earlier.mask & new.mask, earlier.kind() == kind);
            if shared == 0 {
                continue;
            }
            let standing = rules.standing(earlier, &new);
            if !is_alike && standing != Standing::Settled {
                unsettled |= if earlier.kind().writes() || kind.writes() {
                    shared
                } else {
                    0
                };
            }
            let is_replaced = if matches!(standing, Standing::Settled | Standing::Ordered) {
                is_alike || kind == Kind::WRITE
            } else if earlier
                .kind()
                .conflicts_with(kind, earlier.who().group() == new.who().group())
            {
                let mut earlier = *earlier;
                earlier.mask = shared;
                conflicts.push(Conflict { earlier, standing });
                unsettled |= shared;
                is_alike || kind == Kind::WRITE
            } else {
                let rival = rules.rival(earlier, &new);
                if is_alike && (rival.is_some() || has_many) {
                    twice |= if rival != last_rival || has_many {
                        once & shared
                    } else {
                        0
                    };
                    (once, last_rival) = (once | shared, rival);
                }
                false
            };
            if is_replaced {
                earlier.mask &= !shared;
                if earlier.mask == 0 {
                    (emptied, free) = (emptied + 1, index);
                }
            }
        }
        if !conflicts.is_empty() {
            rules.judge(&conflicts, self, &mut new);
        }
        self.crowded |= twice & !unsettled;
        new.mask &= !twice;
        let is_kept = new.mask != 0
            && !(may_absorb
                && self
                    .records
                    .iter_mut()
                    .any(|old| old.mask != 0 && old.absorb(&new)));
        match (emptied, is_kept) {
            (0, false) => {}
            (0, true) => self.records.push(new),
            (1, true) => self.records[free] = new,
            _ => {
                self.records.retain(|record| record.mask != 0);
                self.records.extend(is_kept.then_some(new));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Who;

    /// Every workgroup is concurrent with every other.
    struct Strangers(u64);

    impl Rules for Strangers {
        fn standing(&mut self, earlier: &Record, new: &Record) -> Standing {
            match earlier.who() == new.who() {
                true => Standing::Ordered,
                false => Standing::Concurrent,
            }
        }

        fn rival(&self, earlier: &Record, _: &Record) -> Option<u64> {
            Some(earlier.who().group())
        }

        fn judge(&mut self, conflicts: &[Conflict], _: &Line, _: &mut Record) {
            conflicts.iter().for_each(|one| self.0 |= one.earlier.mask);
        }
    }

    fn raced(line: &mut Line, group: u64, kind: Kind, mask: u64) -> u64 {
        let (new, mut rules) = (Record::new(Who::new(group, 0), kind, 0, 1), Strangers(0));
        line.access(new.covering(mask, 0), 1, &mut rules);
        rules.0
    }

    #[test]
    fn a_write_races_with_exactly_the_bytes_that_others_read() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (mut line, mut read_by_others) = (Line::default(), 0);
            for group in 1..random.u64(2..200) {
                let mask = random.u64(..) & random.u64(..) & random.u64(..) | 1;
                assert_eq!(raced(&mut line, group, Kind::READ, mask), 0);
                read_by_others |= if group == 1 { 0 } else { mask };
            }
            assert!(line.records.len() <= 128);
            let mask = random.u64(..) | 1;
            assert_eq!(
                raced(&mut line, 1, Kind::WRITE, mask),
                mask & read_by_others
            );
        }
    }
}
