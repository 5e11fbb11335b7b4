//! Tells a launch that is slow from one that is stuck. It hooks no instruction.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wavelift_emu::{Instrument, Interest, Probe, WaveView, WorkgroupView};
use wavelift_isa::Instruction;
use wavelift_protocol::Progress;

use crate::kernel::Call;

/// One wave is followed in this many turns. A prime, so that it is not always the same wave.
const TURNS_PER_SAMPLE: u64 = 4093;
/// A loop with several branches ends its turns at several places before it repeats one.
const TURNS_FOLLOWED: u32 = 16;
/// After this many, a thread adds its workgroups in batches, to leave the shared count alone.
const COUNTED_SINGLY: u64 = 256;
const BATCH: u64 = 16;

#[derive(Default)]
pub(super) struct Watchman {
    finished: AtomicU64,
    /// Where a wave was seen to wait since the last report, or 0.
    waiting_at: AtomicU64,
}

impl Watchman {
    pub fn report(&self, call: &Call) -> Progress {
        let pc = Some(self.waiting_at.swap(0, Relaxed)).filter(|&pc| pc != 0);
        Progress {
            finished_workgroups: self.finished.load(Relaxed),
            workgroups: call.shape.workgroups(),
            is_waiting: pc.is_some(),
            waiting_at: pc.and_then(|pc| super::line_at(&call.function, pc)),
        }
    }
}

impl Instrument for Watchman {
    fn name(&self) -> &'static str {
        "progress"
    }

    fn interest(&self, _: &Instruction) -> Interest {
        Interest::default()
    }

    fn keeps_to_operands(&self) -> bool {
        true
    }

    fn probe(&self) -> Box<dyn Probe + '_> {
        Box::new(Round {
            watchman: self,
            finished: 0,
            turns: 0,
            followed: None,
        })
    }
}

struct Round<'a> {
    watchman: &'a Watchman,
    finished: u64,
    turns: u64,
    followed: Option<Followed>,
}

struct Followed {
    wave: ([u32; 3], u32),
    fingerprint: u64,
    turns_left: u32,
}

impl Probe for Round<'_> {
    fn workgroup_ended(&mut self, workgroup: &WorkgroupView) {
        self.followed.take_if(|one| one.wave.0 == workgroup.id);
        self.finished += 1;
        if self.finished <= COUNTED_SINGLY {
            self.watchman.finished.fetch_add(1, Relaxed);
        } else if self.finished.is_multiple_of(BATCH) {
            self.watchman.finished.fetch_add(BATCH, Relaxed);
        }
    }

    fn turn_ended(&mut self, view: &WaveView) {
        self.turns += 1;
        let wave = (view.workgroup, view.index);
        if let Some(followed) = self.followed.as_mut().filter(|one| one.wave == wave) {
            followed.turns_left -= 1;
            let has_repeated = followed.fingerprint == view.fingerprint();
            if has_repeated {
                self.watchman.waiting_at.store(view.pc, Relaxed);
            }
            self.followed
                .take_if(|one| has_repeated || one.turns_left == 0);
        } else if self.turns.is_multiple_of(TURNS_PER_SAMPLE) {
            self.followed = Some(Followed {
                wave,
                fingerprint: view.fingerprint(),
                turns_left: TURNS_FOLLOWED,
            });
        }
    }
}
