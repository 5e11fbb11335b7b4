//! `deadlock`: a kernel that can never end.
//!
//! A wave whose registers come back to a state that they had before is spinning. If every wave that
//! is not at a barrier spins, no more workgroups fit, and no other work can run, then nothing will
//! ever change what they wait for. A loop that counts its tries never repeats a state, and is left
//! to the time limit.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use rustc_hash::FxHashSet;
use wavelift_emu::WaveView;
use wavelift_protocol::sanitizer::DEADLOCK;

use crate::{Launch, lock, probe::Group, report::Here};

/// One turn in this many is looked at.
const SAMPLED_TURNS: u32 = 4;
const REMEMBERED_STATES: usize = 512;
/// For each wave of a workgroup, so that every one has had its turns.
const REPEATS: usize = 8;
/// Gives another host thread the time to queue what the kernel waits for.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Progress {
    pub started: AtomicU64,
    pub ended: AtomicU64,
    new_states: AtomicU64,
    /// At which count of progress how many workgroups were stalled, and since when all have been.
    stalled: Mutex<(u64, u64, Option<Instant>)>,
    is_deadlocked: AtomicBool,
}

/// How long one workgroup has only repeated itself.
#[derive(Default)]
pub(crate) struct Stall {
    progress: u64,
    repeats: usize,
}

#[derive(Default)]
pub(crate) struct Spin {
    turns: u32,
    states: FxHashSet<u64>,
    poll: Option<Poll>,
}

/// The last place where a wave read a flag.
#[derive(Clone, Copy)]
struct Poll {
    site: u32,
    lanes: u64,
    /// The lanes that have read it there before, and no longer do.
    gone: u64,
    is_hosts: bool,
}

impl Spin {
    pub fn polled(&mut self, site: u32, lanes: u64, is_hosts: bool) {
        let earlier = self.poll.filter(|poll| poll.site == site);
        let gone = earlier.map_or(0, |poll| poll.gone | poll.lanes) & !lanes;
        self.poll = Some(Poll {
            site,
            lanes,
            gone,
            is_hosts,
        });
    }

    fn repeats(&mut self, view: &WaveView) -> bool {
        if self.states.len() == REMEMBERED_STATES {
            self.states.clear();
        }
        !self.poll.is_some_and(|poll| poll.is_hosts) && !self.states.insert(view.fingerprint())
    }
}

impl Launch<'_> {
    /// Whether the kernel has been reported as deadlocked, and should be stopped.
    pub fn is_deadlocked(&self) -> bool {
        self.progress.is_deadlocked.load(Relaxed)
    }
}

pub(crate) fn turn_ended(launch: &Launch, group: &mut Group, view: &WaveView) {
    let (progress, spin) = (&launch.progress, &mut group.waves[view.index as usize].spin);
    spin.turns += 1;
    if !spin.turns.is_multiple_of(SAMPLED_TURNS) {
        return;
    }
    if !spin.repeats(view) {
        progress.new_states.fetch_add(1, Relaxed);
        return;
    }
    let (ended, started) = (progress.ended.load(Relaxed), progress.started.load(Relaxed));
    let now = started + ended + progress.new_states.load(Relaxed);
    if group.stall.progress != now {
        group.stall = Stall {
            progress: now,
            repeats: 0,
        };
    }
    group.stall.repeats += 1;
    let Some(beyond) = group.stall.repeats.checked_sub(REPEATS * group.waves.len()) else {
        return;
    };
    let mut stalled = lock(&progress.stalled);
    if stalled.0 < now {
        *stalled = (now, 0, None);
    }
    stalled.1 += u64::from(beyond == 0 && stalled.0 == now);
    let sanitizer = launch.sanitizer();
    let is_alone = || {
        sanitizer.embedder.host_is_waiting()
            && !sanitizer.history.has_rival(launch.running.ticket.id)
    };
    if stalled.0 != now
        || stalled.1 < started.saturating_sub(ended)
        || launch.is_deadlocked()
        || !is_alone()
    {
        return;
    }
    if stalled.2.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
        drop(stalled);
        return std::thread::sleep(PATIENCE / 10);
    }
    progress.is_deadlocked.store(true, Relaxed);
    report(launch, group, view);
}

fn report(launch: &Launch, group: &Group, view: &WaveView) {
    let polls = group.waves.iter().map(|wave| wave.spin.poll).enumerate();
    let split = polls
        .clone()
        .find(|(_, poll)| poll.is_some_and(|poll| poll.gone != 0));
    let (wave, poll) = split.unwrap_or((
        view.index as usize,
        group.waves[view.index as usize].spin.poll,
    ));
    let own_site = || {
        launch
            .sanitizer()
            .sites
            .number(group.waves[wave].caller, view.pc, &launch.kernel, None)
    };
    let here = Here {
        launch,
        site: poll.map_or_else(own_site, |poll| poll.site),
        workgroup: view.workgroup,
        wave,
    };
    let (lanes, gone) = poll.map_or((view.exec(), 0), |poll| (poll.lanes, poll.gone));
    let lane = lanes.trailing_zeros() as usize;
    let other_half = if lane < 32 { !0 << 32 } else { !0 >> 32 };
    let in_one_wave =
        "do the work and the unlocking inside the loop, in the branch that takes the lock";
    let (why, remedy) = if gone != 0 {
        let relation = if gone & !other_half == 0 {
            "the other 32-lane warp of this wave"
        } else {
            "this wave"
        };
        let left = gone.trailing_zeros();
        (
            format!(
                "lane {left}, of {relation}, has left the loop and cannot go on until all lanes have"
            ),
            in_one_wave,
        )
    } else if launch.kernel.is_wide() && lanes & other_half == 0 && lanes.count_ones() > 1 {
        let why = "the other 32-lane warp of this wave cannot run while this one loops";
        (
            why.to_owned(),
            "let warps that wait for each other be 64 threads apart, or use __syncthreads()",
        )
    } else {
        let why = "every wave that can run is waiting too";
        (
            why.to_owned(),
            "check who should end the wait; lanes of one wave cannot wait for each other, nor a block for one that has no room to start",
        )
    };
    let what = format!("this loop never ends: {why}");
    let mut found = here.finding(DEADLOCK, Some(lane % 64), &what, remedy);
    found
        .related
        .push(launch.running.operation.note("the kernel"));
    // The kernel is stopped, so this is never suppressed.
    launch.sanitizer().embedder.report(found);
}
