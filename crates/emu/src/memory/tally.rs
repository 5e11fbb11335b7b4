//! Counts that one thread adds up alone, so that threads do not fight over the counters.
//!
//! Only a wave's last instruction may be put off like this. Nothing follows it that could tell
//! another wave that it has happened, so all that can notice is a wait on the counter itself.

use super::span::Span;
use crate::Region;
use crate::wave::{Row, lanes};

/// Larger tables have little contention, and take long to add.
const MAX_BYTES: u64 = 1 << 16;
/// Fewer instructions than this in a launch are not worth a table.
const DIRECT_INSTRUCTIONS: u32 = 64;

#[derive(Default)]
pub(crate) struct Tally {
    region: Option<Region>,
    /// One for each dword of the region.
    amounts: Vec<u32>,
    direct_instructions: u32,
}

impl Tally {
    /// Offers the region that an instruction has just counted in directly.
    pub(super) fn consider(&mut self, region: Option<&Region>) {
        self.direct_instructions = self.direct_instructions.saturating_add(1);
        if self.direct_instructions == DIRECT_INSTRUCTIONS {
            // The host could be watching memory that it sees at the device's address.
            let suits = |region: &&Region| {
                region.writable
                    && region.len <= MAX_BYTES
                    && region.start.is_multiple_of(4)
                    && region.host.addr() as u64 != region.start
            };
            self.region = region.filter(suits).cloned();
            self.amounts = vec![
                0;
                self.region
                    .as_ref()
                    .map_or(0, |region| region.len as usize / 4)
            ];
        }
    }

    /// Takes the lanes whose dword at `base` plus their offset is in the table, and returns the rest.
    #[inline(always)]
    pub(super) fn count(&mut self, base: u64, offsets: &Row, amounts: &Row, wanted: u64) -> u64 {
        let Some(region) = &self.region else {
            return wanted;
        };
        let (base, table, mut outside) =
            (base.wrapping_sub(region.start), &mut self.amounts[..], 0);
        #[inline(always)]
        fn add(table: &mut [u32], base: u64, offset: u32, amount: u32) -> bool {
            // A misaligned place becomes a huge index.
            let sum = table.get_mut(base.wrapping_add(offset.into()).rotate_right(2) as usize);
            sum.map(|sum| *sum = sum.wrapping_add(amount)).is_some()
        }
        // The leading lanes, which are usually all of them, go first and need no search.
        let mut done = 0;
        for (&offset, &amount) in offsets[..wanted.trailing_ones() as usize]
            .iter()
            .zip(amounts.iter())
        {
            if !add(table, base, offset, amount) {
                break;
            }
            done += 1;
        }
        for lane in lanes(wanted & u64::MAX.unbounded_shl(done)) {
            outside |= u64::from(!add(table, base, offsets[lane], amounts[lane])) << lane;
        }
        outside
    }

    /// Adds the table to the counters.
    pub fn publish(&mut self) {
        let Some(region) = &self.region else { return };
        let places = (region.start..).step_by(4).zip(&mut self.amounts);
        for (address, amount) in places.filter(|(_, amount)| **amount != 0) {
            if let Some(counter) = Span::of_region(region).word(address, false) {
                counter.add(std::mem::take(amount).into());
            }
        }
    }
}
