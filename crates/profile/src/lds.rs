//! Counts one instruction's accesses to LDS.

use wavelift_arch::Target;
use wavelift_emu::{Access, MemoryAccess};

use crate::pattern::Pattern;
use crate::{LdsCost, LdsCounts, LdsRequest, LdsSample, MAX_SAMPLES, lanes_of};

/// The patterns that an instruction has shown.
#[derive(Default)]
pub(crate) struct Patterns {
    known: Vec<Known>,
    latest: usize,
    /// How many are kept without a conflict, and with one.
    kept: [usize; 2],
}

struct Known {
    pattern: Pattern,
    request: LdsRequest,
    cost: LdsCost,
    count: u64,
}

impl Patterns {
    #[inline]
    pub fn count(&mut self, target: Target, access: &MemoryAccess, counts: &mut LdsCounts) {
        let cost = match self.known.get_mut(self.latest) {
            Some(known) if known.pattern.matches(access) => {
                known.count += 1;
                known.cost
            }
            _ => self.find(target, access),
        };
        counts.bytes += u64::from(access.bytes * access.lanes.count_ones());
        counts.cycles += u64::from(cost.cycles);
        counts.conflict_cycles += u64::from(cost.conflict_cycles());
    }

    #[inline(never)]
    fn find(&mut self, target: Target, access: &MemoryAccess) -> LdsCost {
        let mut known = self.known.iter_mut().enumerate();
        if let Some((index, known)) = known.find(|(_, known)| known.pattern.matches(access)) {
            self.latest = index;
            known.count += 1;
            return known.cost;
        }
        let request = LdsRequest {
            bytes: access.bytes,
            is_write: access.access != Access::Read,
            lanes: access.lanes,
            addresses: access.addresses.map(|address| address as u32),
        };
        let cost = request.cost(target);
        let kept = &mut self.kept[usize::from(cost.conflict_cycles() > 0)];
        if *kept < MAX_SAMPLES {
            *kept += 1;
            self.latest = self.known.len();
            self.known.push(Known {
                pattern: Pattern::of(access),
                request,
                cost,
                count: 1,
            });
        }
        cost
    }

    pub fn samples(&self) -> Vec<LdsSample> {
        let sample = |known: &Known| LdsSample::of(&known.request, known.count);
        self.known.iter().map(sample).collect()
    }
}

/// Which wave and lane last wrote each dword of one workgroup's LDS.
pub(crate) struct Writers {
    by_dword: Vec<Option<(u8, u8)>>,
    /// Following every lane is slow, and the first accesses tell enough.
    accesses_left: u32,
}

impl Writers {
    const MAX_DWORDS: usize = 1 << 16;

    pub fn new(is_wanted: bool) -> Self {
        Self {
            by_dword: Vec::new(),
            accesses_left: if is_wanted { 4096 } else { 0 },
        }
    }

    pub fn follow(&mut self, wave: u32, access: &MemoryAccess, counts: &mut LdsCounts) {
        let Some(left) = self.accesses_left.checked_sub(1) else {
            return;
        };
        self.accesses_left = left;
        for lane in lanes_of(access.lanes) {
            let first = (access.addresses[lane] / 4) as usize % Self::MAX_DWORDS;
            let end = first + access.bytes.div_ceil(4) as usize;
            self.by_dword.resize(self.by_dword.len().max(end), None);
            let own = (wave as u8, lane as u8);
            for writer in &mut self.by_dword[first..end] {
                match (access.access, *writer) {
                    (Access::Write, _) => *writer = Some(own),
                    (Access::Read, Some(other)) if other.0 == own.0 => {
                        counts.reads_own_wave |= other != own;
                    }
                    (Access::Read, _) => counts.reads_other_waves = true,
                    _ => *writer = None,
                }
            }
        }
    }
}
