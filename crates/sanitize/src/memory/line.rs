//! The shadow of 64 bytes.
//!
//! A record has a mask of bytes, so a wave that touches adjacent addresses leaves one record in each
//! line and not one for each lane, and races are still exact to the byte.

use smallvec::SmallVec;

use super::{Kind, Record, routine::Horizon};

pub(crate) const LINE_BYTES: u64 = 64;
/// With more records, any concurrent access counts as a rival, which bounds the list.
const MANY: usize = 24;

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

    /// Whether only a barrier could order waves of one workgroup, and so orders all of them or none.
    fn mates_are_alike(&self) -> bool {
        false
    }

    /// Reports what it finds to be races. It may change the kind that `new` is remembered as.
    fn judge(&mut self, conflicts: &[Conflict], line: &Line, new: &mut Record);
}

/// The bytes that at least two parties have touched. A later write races with one of them, so a
/// third access of the same kind need not be kept.
#[derive(Default)]
struct Twice {
    once: u64,
    twice: u64,
    /// A bit for the hash of each party so far. A collision only keeps a record more.
    parties: u64,
}

impl Twice {
    #[inline(always)]
    fn add(&mut self, party: u64, bytes: u64) {
        let bit = 1 << (party.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
        if self.parties & bit == 0 {
            self.twice |= self.once & bytes;
        }
        (self.once, self.parties) = (self.once | bytes, self.parties | bit);
    }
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
        self.expect(new.kind(), epoch);
        if self.records.is_empty() {
            self.records.push(new);
        } else if new.mask & !self.crowded != 0 {
            self.compare(new, rules);
        }
    }

    #[inline(always)]
    fn expect(&mut self, kind: Kind, epoch: u64) {
        let tag = epoch << 4 | kind.number();
        if self.tag != tag {
            (self.tag, self.crowded) = (tag, 0);
        }
    }

    /// Like [`Self::access`], but gives false where there may be something to report.
    #[inline(always)]
    pub(super) fn pass(
        &mut self,
        new: Record,
        epoch: u64,
        horizon: &Horizon,
        needs_values: bool,
    ) -> bool {
        let kind = new.kind();
        if kind != Kind::WRITE && needs_values && new.mask & !self.written != 0 {
            return false;
        }
        self.expect(kind, epoch);
        match kind {
            Kind::WRITE => self.pass_write(new, horizon),
            _ if new.mask & !self.crowded == 0 => true,
            Kind::READ if self.records.len() <= MANY => self.pass_read(new, horizon),
            _ => false,
        }
    }

    #[inline(always)]
    fn pass_write(&mut self, new: Record, horizon: &Horizon) -> bool {
        let mut left = 0;
        for earlier in &self.records {
            if earlier.mask & new.mask != 0 && !horizon.precedes(earlier, &new) {
                return false;
            }
            left |= earlier.mask & !new.mask;
        }
        self.written |= new.mask;
        match &mut self.records[..] {
            [first, ..] if left == 0 => {
                *first = new;
                self.records.truncate(1);
            }
            [] => self.records.push(new),
            all => {
                all.iter_mut().for_each(|earlier| earlier.mask &= !new.mask);
                self.remember(new, true);
            }
        }
        true
    }

    #[inline(always)]
    fn pass_read(&mut self, mut new: Record, horizon: &Horizon) -> bool {
        let (mut mates, mut rivals) = (Twice::default(), Twice::default());
        let (mut known, mut unsettled, mut emptied, mut may_absorb) = (0, 0, None, false);
        let mut is_sparse = false;
        for (index, earlier) in self.records.iter_mut().enumerate() {
            let (shared, who) = (earlier.mask & new.mask, earlier.who());
            may_absorb |= who == new.who() && earlier.site == new.site;
            if shared == 0 {
                continue;
            }
            if earlier.kind() != Kind::READ {
                if who.group() >= horizon.settled {
                    unsettled |= shared;
                    if !horizon.precedes(earlier, &new) {
                        return false;
                    }
                }
            } else if who == new.who() && earlier.time == new.time {
                known |= shared;
            } else if horizon.precedes(earlier, &new) {
                // The full path comes to the same if it finds them gone. It sweeps out the empty.
                earlier.mask &= !shared;
                if earlier.mask == 0 {
                    is_sparse |= emptied.replace(index).is_some();
                }
            } else if who.group() == new.who().group() {
                mates.add(who.0, shared);
            } else if horizon.is_in_launch(who.group()) {
                rivals.add(who.group(), shared);
            } else {
                return false;
            }
        }
        // Only in LDS are two waves of one workgroup strangers to everyone.
        let crowded = if horizon.is_lds {
            mates.twice
        } else {
            rivals.twice
        };
        self.crowded |= crowded & !unsettled;
        let among_mates = if horizon.mates_are_alike {
            mates.twice
        } else {
            0
        };
        new.mask &= !(known | crowded | among_mates);
        match emptied {
            _ if is_sparse || may_absorb || emptied.is_some() && new.mask == 0 => {
                self.remember(new, may_absorb)
            }
            Some(index) => self.records[index] = new,
            None if new.mask != 0 => self.records.push(new),
            None => {}
        }
        true
    }

    /// Also drops the records that have no bytes left.
    fn remember(&mut self, new: Record, may_absorb: bool) {
        self.records.retain(|record| record.mask != 0);
        let is_known =
            new.mask == 0 || may_absorb && self.records.iter_mut().any(|old| old.absorb(&new));
        if !is_known {
            self.records.push(new);
        }
    }

    #[inline]
    fn compare(&mut self, mut new: Record, rules: &mut impl Rules) {
        let (kind, has_many) = (new.kind(), self.records.len() > MANY);
        let mut conflicts = SmallVec::<[Conflict; 4]>::new();
        let (mut mates, mut rivals) = (Twice::default(), Twice::default());
        let (mut unsettled, mut is_sparse, mut may_absorb) = (0, false, false);
        for earlier in &mut self.records {
            is_sparse |= earlier.mask == 0;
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
                match rules.rival(earlier, &new) {
                    _ if !is_alike => {}
                    _ if has_many => rivals.add(earlier.who().0, shared),
                    Some(rival) => rivals.add(rival, shared),
                    None if earlier.who().group() == new.who().group() => {
                        mates.add(earlier.who().0, shared)
                    }
                    None => {}
                }
                false
            };
            if is_replaced {
                earlier.mask &= !shared;
                is_sparse |= earlier.mask == 0;
            }
        }
        if !conflicts.is_empty() {
            rules.judge(&conflicts, self, &mut new);
        }
        self.crowded |= rivals.twice & !unsettled;
        let among_mates = if rules.mates_are_alike() {
            mates.twice
        } else {
            0
        };
        new.mask &= !(among_mates | rivals.twice);
        if is_sparse || may_absorb {
            self.remember(new, may_absorb);
        } else if new.mask != 0 {
            self.records.push(new);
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
