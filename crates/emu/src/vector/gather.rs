//! Fills a row from other lanes of another: the work behind DPP, swizzles and permutes.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crate::Cpu;
use crate::form::{Form, Permute};
use crate::lower::{Lowered, Lowering};
use crate::step::{Context, Flow};
use crate::wave::{Row, Wave, lanes};

const GROUP_LANES: usize = 8;
const FROM_SECOND_GROUP: u32 = 1 << 31;

/// Where eight neighbouring lanes read.
#[derive(Clone, Copy)]
enum Pattern {
    /// Eight neighbours, from this lane on.
    Run(u8),
    /// Rotations and butterflies stay within two aligned groups, which the host can permute at once.
    Groups([u8; 2]),
    Scattered,
}

/// The lane that each lane reads.
pub(super) struct LaneMap {
    /// The source lane in the low six bits, and [`FROM_SECOND_GROUP`].
    selectors: Row,
    groups: [Pattern; 8],
    /// The lanes that have a source.
    valid: u64,
    /// An EXEC mask, and the lanes whose source is active under it.
    last_active: Cell<(u64, u64)>,
}

impl LaneMap {
    pub fn new(source: impl Fn(u32) -> Option<u32>) -> Self {
        let mut map = Self::unprepared(Row::from_fn(|lane| {
            source(lane as u32).unwrap_or(lane as u32)
        }));
        map.valid = (0..64)
            .filter(|&lane| source(lane).is_some())
            .fold(0, |valid, lane| valid | 1 << lane);
        map.find_groups();
        map
    }

    #[inline(always)]
    fn unprepared(selectors: Row) -> Self {
        Self {
            selectors,
            groups: [Pattern::Scattered; 8],
            valid: u64::MAX,
            last_active: Cell::default(),
        }
    }

    #[inline(never)]
    fn find_groups(&mut self) {
        for (selectors, groups) in self
            .selectors
            .as_chunks_mut::<GROUP_LANES>()
            .0
            .iter_mut()
            .zip(&mut self.groups)
        {
            let wanted = selectors.map(|lane| (lane as usize % 64 / GROUP_LANES) as u8);
            let [first, second] = wanted.iter().fold([u8::MAX, 0], |[low, high], &group| {
                [low.min(group), high.max(group)]
            });
            let start = selectors[0] % 64;
            *groups = if (start..)
                .zip(&*selectors)
                .all(|(lane, selector)| selector % 64 == lane)
            {
                Pattern::Run(start as u8)
            } else if wanted
                .iter()
                .all(|&group| group == first || group == second)
            {
                Pattern::Groups([first, second])
            } else {
                Pattern::Scattered
            };
            for (selector, group) in selectors.iter_mut().zip(wanted) {
                *selector = (*selector % 64) | if group == first { 0 } else { FROM_SECOND_GROUP };
            }
        }
    }

    #[inline(never)]
    fn with_active_source(&self, exec: u64) -> u64 {
        if self.last_active.get().0 != exec {
            let active = lanes(exec).fold(0, |active, lane| {
                active | (exec >> (self.selectors[lane] % 64) & 1) << lane
            });
            self.last_active.set((exec, active));
        }
        self.last_active.get().1
    }

    #[inline(always)]
    fn permute(&self, cpu: Cpu, to: &mut Row, from: &Row, lane_count: usize) {
        let (inputs, selectors) = (
            from.as_chunks::<GROUP_LANES>().0,
            self.selectors.as_chunks::<GROUP_LANES>().0,
        );
        let outputs = to.as_chunks_mut::<GROUP_LANES>().0;
        for group in 0..lane_count / GROUP_LANES {
            match self.groups[group] {
                Pattern::Run(start) => {
                    outputs[group].copy_from_slice(&from[start.into()..][..GROUP_LANES])
                }
                Pattern::Groups([first, second]) => {
                    outputs[group] = cpu.permute_pair(
                        &inputs[usize::from(first) % 8],
                        &inputs[usize::from(second) % 8],
                        &selectors[group],
                    );
                }
                Pattern::Scattered => {
                    for (output, &selector) in outputs[group].iter_mut().zip(&selectors[group]) {
                        *output = from[selector as usize % 64];
                    }
                }
            }
        }
    }

    /// Fills the row `to`, which is not `from`, and returns the lanes that count as written.
    #[inline(always)]
    fn gather(&self, cpu: Cpu, wave: &mut Wave, to: u16, from: u16, missing: Missing) -> u64 {
        let (exec, lane_count) = (wave.exec(), wave.lane_count());
        let sees_all = exec == wave.all_lanes || missing.fetch_inactive;
        let valid = self.valid
            & if sees_all {
                u64::MAX
            } else {
                self.with_active_source(exec)
            };
        let [to, from] = two_rows(wave, to, from);
        self.permute(cpu, to, from, lane_count);
        if missing.reads_zero && exec & !valid != 0 {
            to.merge(&Row::ZERO, exec & !valid);
        }
        exec & missing.writable & if missing.reads_zero { u64::MAX } else { valid }
    }
}

#[inline(always)]
fn two_rows(wave: &mut Wave, first: u16, second: u16) -> [&mut Row; 2] {
    wave.rows
        .get_disjoint_mut([first.into(), usize::from(second)])
        .expect("they are different rows of the wave")
}

/// What a lane does when its source does not exist or is inactive.
#[derive(Clone, Copy)]
pub(crate) struct Missing {
    pub fetch_inactive: bool,
    /// Otherwise the lane is not written.
    pub reads_zero: bool,
    /// Other lanes are never written.
    pub writable: u64,
}

impl Missing {
    pub const READS_ZERO: Self = Self {
        fetch_inactive: false,
        reads_zero: true,
        writable: u64::MAX,
    };
}

/// Reads `from` through a fixed map into a temporary. The rest of the instruction is enabled on
/// the lanes that count as written.
pub(super) fn gather(
    lowering: &mut Lowering,
    map: LaneMap,
    missing: Missing,
    from: u16,
    dwords: u8,
) -> Lowered<u16> {
    let (to, enable) = (lowering.temporary(dwords)?, lowering.temporary_slot());
    lowering.enable = enable;
    let (selectors, valid) = (map.selectors, map.valid);
    lowering.push_wide(
        #[inline(always)]
        move |cpu: Cpu, wave: &mut Wave, _: &mut Context| {
            for dword in 0..dwords.into() {
                let written = map.gather(cpu, wave, to + dword, from + dword, missing);
                wave.set_mask(enable, written);
            }
            Flow::Next
        },
    );
    if dwords == 1 {
        let source =
            move |lane: u32, _| (valid >> lane & 1 == 1).then(|| selectors[lane as usize] % 64);
        lowering.describe(Form::Permute(Box::new(Permute {
            to,
            from,
            selectors: None,
            source: Arc::new(source),
            missing,
            written: Some(enable),
        })));
    }
    Ok(to)
}

/// A map that a register selects. Most are the same for every wave, so the last one is kept, and
/// prepared when it comes again.
struct Recent {
    register: Row,
    map: LaneMap,
    /// How often it was used, up to 2.
    uses: u8,
}

impl Recent {
    #[inline(always)]
    fn map_for(
        &mut self,
        register: &Row,
        is_wide: bool,
        source: impl Fn(u32, u32) -> u32,
    ) -> &LaneMap {
        let differences = |half: usize| {
            (32 * half..32 * half + 32)
                .fold(0, |any, lane| any | register[lane] ^ self.register[lane])
        };
        if self.uses == 0 || differences(0) != 0 || is_wide && differences(1) != 0 {
            (self.register, self.map, self.uses) = (*register, LaneMap::unprepared(*register), 1);
            for (lane, selector) in (0..).zip(self.map.selectors.iter_mut()) {
                *selector = source(lane, *selector);
            }
        } else if self.uses == 1 {
            self.map.find_groups();
            self.uses = 2;
        }
        &self.map
    }
}

/// Copies `from` to `result`, each lane reading the lane that `source` computes from its own number
/// and its value in the row `selectors`.
pub(super) fn shuffle(
    lowering: &mut Lowering,
    result: u16,
    from: u16,
    missing: Missing,
    selectors: u16,
    source: impl Fn(u32, u32) -> u32 + Copy + Send + Sync + 'static,
) -> Lowered {
    let aside = lowering.temporary(1)?;
    let recent = RefCell::new(Recent {
        register: Row::ZERO,
        map: LaneMap::unprepared(Row::ZERO),
        uses: 0,
    });
    lowering.push_wide(
        #[inline(always)]
        move |cpu: Cpu, wave: &mut Wave, _: &mut Context| {
            let mut recent = recent.borrow_mut();
            let map = recent.map_for(wave.row(selectors), wave.is_wide(), source);
            let writes_all = wave.exec() == wave.all_lanes && result != from;
            let written = map.gather(
                cpu,
                wave,
                if writes_all { result } else { aside },
                from,
                missing,
            );
            if !writes_all {
                let [result, aside] = two_rows(wave, result, aside);
                result.merge(aside, written);
            }
            Flow::Next
        },
    );
    lowering.describe(Form::Permute(Box::new(Permute {
        to: result,
        from,
        selectors: Some(selectors),
        source: Arc::new(move |lane, selector| Some(source(lane, selector))),
        missing,
        written: None,
    })));
    Ok(())
}
