//! Gives turns to waves and workgroups, and spreads workgroups over threads.
//!
//! A thread normally finishes one workgroup before it starts the next. If a workgroup outlasts its
//! turn while it may be waiting for others, the thread starts another beside it, up to what the
//! device would hold. So spin-waits, look-back scans and grid barriers make progress.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::cpu::DefaultFloatState;
use crate::memory::Running;
use crate::program::{Pause, Position, Program, Variant};
use crate::start::Start;
use crate::step::{Barrier, Context, Group};
use crate::wave::Wave;
use crate::{Fault, FaultKind, Host, Kernel, Launch, Statistics, Watch, WaveView, WorkgroupView};

/// Shorter launches end before another thread would have started.
const SOLO_TIME: Duration = Duration::from_micros(150);
/// A workgroup is set aside after this many rounds in which a wave slept or used up its turn.
const SLOW_ROUNDS: u32 = 4;
const TURNS_PER_YIELD: u64 = 256;
/// While workgroups finish in one turn, the host is asked whether to stop only this often.
const TURNS_PER_CHECK: u64 = 16;
const MAX_BATCH: u64 = 64;
/// Workgroups that a seeded schedule runs side by side, if the kernel waits for no more.
const INTERLEAVED_WORKGROUPS: usize = 8;

thread_local! {
    /// Saves the next launch on this thread from allocating registers.
    static SPARE: Cell<Option<Box<Workgroup>>> = const { Cell::new(None) };
}

#[derive(Default)]
struct Workgroup {
    group: Group,
    waves: Vec<Wave>,
    /// One for each wave in use; `None` once it has ended.
    positions: Vec<Option<Position>>,
}

impl Workgroup {
    fn view(&self) -> WorkgroupView {
        WorkgroupView {
            id: self.group.id,
            slot: self.group.slot,
            waves: self.positions.len() as u32,
        }
    }
}

/// What the threads of a launch share.
struct Dispatch<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch,
    start: Start<'a>,
    host: &'a dyn Host,
    watch: Watch<'a>,
    batch: u64,
    claimed: AtomicU64,
    finished: AtomicU64,
    grid_arrivals: AtomicU64,
    instructions: AtomicU64,
    fault: OnceLock<Fault>,
}

pub(crate) fn run(
    kernel: &Kernel,
    launch: &Launch,
    host: &dyn Host,
    watch: Watch,
) -> Result<Statistics, Fault> {
    let start = Start::new(kernel, launch, host).map_err(|kind| Fault {
        kind,
        pc: kernel.entry,
        workgroup: [0; 3],
        wave: 0,
    })?;
    let threads = match watch.schedule_seed {
        Some(_) => 1,
        None => (launch.threads as u64).clamp(1, start.group_count.max(1)),
    };
    let dispatch = &Dispatch {
        kernel,
        launch,
        batch: (start.group_count / threads / 64).clamp(1, MAX_BATCH),
        start,
        host,
        watch,
        claimed: AtomicU64::new(0),
        finished: AtomicU64::new(0),
        grid_arrivals: AtomicU64::new(0),
        instructions: AtomicU64::new(0),
        fault: OnceLock::new(),
    };
    thread::scope(|scope| {
        let mut alone_since = (threads > 1).then(Instant::now);
        dispatch.work(&mut || {
            if alone_since
                .take_if(|since| since.elapsed() > SOLO_TIME)
                .is_some()
            {
                for _ in 0..dispatch.unclaimed().min(threads - 1) {
                    // If the system refuses a thread, the others do its share.
                    let _ =
                        thread::Builder::new().spawn_scoped(scope, || dispatch.work(&mut || ()));
                }
            }
        });
    });
    match dispatch.fault.get() {
        Some(fault) => Err(fault.clone()),
        None => Ok(Statistics {
            wave_instructions: dispatch.instructions.load(Relaxed),
        }),
    }
}

impl Dispatch<'_> {
    fn unclaimed(&self) -> u64 {
        self.start
            .group_count
            .saturating_sub(self.claimed.load(Relaxed))
    }

    fn work(&self, between_turns: &mut dyn FnMut()) {
        let _state = (DefaultFloatState::enter(), Running::enter());
        self.kernel
            .with_program(Variant::of(self.watch), |program| {
                let mut context =
                    Context::new(self.host, self.watch.instruments, &self.grid_arrivals);
                context.dice = self.watch.schedule_seed.map(fastrand::Rng::with_seed);
                let entry = program.enter(self.start.entry, &mut context);
                let mut worker = Worker {
                    dispatch: self,
                    program,
                    context,
                    entry,
                    batch: 0..0,
                    free: Vec::new(),
                    slots: 0,
                    finished: 0,
                    instructions: 0,
                };
                if let Err(fault) = worker.run(between_turns) {
                    self.fault.get_or_init(|| fault);
                }
                worker.context.tally.publish();
                let Context { probes, counts, .. } = &mut worker.context;
                for (probe, instrument) in probes.iter_mut().zip(self.watch.instruments) {
                    if instrument.counts() {
                        worker.program.runs.report(counts, &mut **probe);
                    }
                }
                self.instructions.fetch_add(worker.instructions, Relaxed);
                self.finished.fetch_add(worker.finished, Relaxed);
                SPARE.set(worker.free.pop());
            });
    }
}

struct Worker<'a> {
    dispatch: &'a Dispatch<'a>,
    program: &'a mut Program,
    context: Context<'a>,
    entry: Position,
    /// Claimed workgroups that have not started.
    batch: Range<u64>,
    #[allow(clippy::vec_box, reason = "they move between lists at every turn")]
    free: Vec<Box<Workgroup>>,
    slots: usize,
    /// Not yet added to the dispatch's counts.
    finished: u64,
    instructions: u64,
}

enum Turn {
    Finished,
    Unfinished { slept: bool },
}

impl Worker<'_> {
    fn run(&mut self, between_turns: &mut dyn FnMut()) -> Result<(), Fault> {
        let (mut resident, mut idle_turns) = (VecDeque::new(), 0u64);
        let (mut turns, mut has_finished) = (0u64, false);
        while let Some(mut workgroup) = self.next(&mut resident) {
            mem::swap(&mut workgroup.group, &mut self.context.group);
            let is_due = turns.is_multiple_of(TURNS_PER_CHECK) || !has_finished;
            let checked = if is_due {
                self.check_stop(&workgroup)
            } else {
                Ok(())
            };
            let turn = checked.and_then(|()| self.turn(&mut workgroup));
            (turns, has_finished) = (turns + 1, matches!(turn, Ok(Turn::Finished)));
            mem::swap(&mut workgroup.group, &mut self.context.group);
            match turn? {
                Turn::Finished => {
                    self.finished += 1;
                    for probe in &mut self.context.probes {
                        probe.workgroup_ended(&workgroup.view());
                    }
                    self.free.push(workgroup);
                }
                Turn::Unfinished { slept } => {
                    self.context.tally.publish();
                    resident.push_back(workgroup);
                    let has_room =
                        mem::take(&mut self.context.has_polled) && self.device_has_room();
                    match has_room.then(|| self.admit()).flatten() {
                        Some(another) => resident.push_back(another),
                        None if slept => {
                            // Each yield can cost a whole time slice on a busy host.
                            idle_turns += 1;
                            if idle_turns.is_multiple_of(TURNS_PER_YIELD) {
                                thread::yield_now();
                            }
                        }
                        None => {}
                    }
                }
            }
            if self.dispatch.fault.get().is_some() {
                break;
            }
            between_turns();
        }
        Ok(())
    }

    fn next(&mut self, resident: &mut VecDeque<Box<Workgroup>>) -> Option<Box<Workgroup>> {
        if self.context.dice.is_some() {
            while resident.len() < INTERLEAVED_WORKGROUPS
                && self.device_has_room()
                && let Some(another) = self.admit()
            {
                resident.push_back(another);
            }
            let dice = self.context.dice.as_mut()?;
            resident.rotate_left(dice.usize(..=resident.len()));
        }
        resident.pop_front().or_else(|| self.admit())
    }

    /// Whether a workgroup that others may be waiting for could start. The device starts them in
    /// order, so a wait for one that it has no room for must hang here too, on any number of threads.
    fn device_has_room(&mut self) -> bool {
        let Dispatch {
            launch,
            claimed,
            finished,
            ..
        } = self.dispatch;
        let own = mem::take(&mut self.finished);
        let finished = finished.fetch_add(own, Relaxed) + own;
        let next = self
            .batch
            .clone()
            .next()
            .unwrap_or_else(|| claimed.load(Relaxed));
        next < finished + u64::from(launch.resident_workgroups)
    }

    fn check_stop(&self, workgroup: &Workgroup) -> Result<(), Fault> {
        if !self.dispatch.host.should_stop() {
            return Ok(());
        }
        let finished = self.dispatch.finished.load(Relaxed) + self.finished;
        let kind = FaultKind::Stopped {
            finished,
            total: self.dispatch.start.group_count,
        };
        // A wave that waits at a barrier is seldom the one that is stuck.
        let live = (0..)
            .zip(&workgroup.positions)
            .filter_map(|(index, position)| Some((index, (*position)?)));
        let stuck = live
            .min_by_key(|&(index, _)| self.context.group.barrier.holds(&workgroup.waves[index]));
        let (index, position) = stuck.unwrap_or((0, self.entry));
        Err(self.fault(kind, index, position))
    }

    fn fault(&self, kind: FaultKind, wave: usize, position: Position) -> Fault {
        Fault {
            kind,
            pc: self.program.pc(position),
            workgroup: self.context.group.id,
            wave: wave as u32,
        }
    }

    fn admit(&mut self) -> Option<Box<Workgroup>> {
        let Dispatch {
            start,
            batch,
            claimed,
            finished,
            ..
        } = self.dispatch;
        if self.batch.is_empty() && self.dispatch.unclaimed() > 0 {
            finished.fetch_add(mem::take(&mut self.finished), Relaxed);
            let first = claimed.fetch_add(*batch, Relaxed);
            self.batch = first..start.group_count.min(first + batch);
        }
        let id = start.group_id(self.batch.next()?);
        let mut workgroup = self.free.pop().unwrap_or_else(|| {
            let mut spare = SPARE.take().unwrap_or_default();
            spare.waves.resize_with(start.wave_count(), Wave::new);
            spare.waves = spare
                .waves
                .into_iter()
                .map(|wave| start.new_wave(wave))
                .collect();
            spare.group.lds.resize(start.lds_bytes);
            spare.group.slot = self.slots;
            self.slots += 1;
            spare
        });
        let wave_count = start.begin(id, workgroup.waves.iter_mut());
        workgroup.positions.clear();
        workgroup.positions.resize(wave_count, Some(self.entry));
        workgroup.group.id = id;
        workgroup.group.barrier = Barrier {
            live_waves: wave_count as u32,
            ..Barrier::default()
        };
        for probe in &mut self.context.probes {
            probe.workgroup_started(&workgroup.view());
        }
        Some(workgroup)
    }

    fn turn(&mut self, workgroup: &mut Workgroup) -> Result<Turn, Fault> {
        let (mut slow_rounds, mut slept) = (0, false);
        while slow_rounds < SLOW_ROUNDS {
            let (mut slow, mut moved) = (false, false);
            for (index, (wave, slot)) in workgroup
                .waves
                .iter_mut()
                .zip(&mut workgroup.positions)
                .enumerate()
            {
                let Some(position) = slot else { continue };
                if position.is_waiting && self.context.group.barrier.holds(wave)
                    || self.context.by_chance(2)
                {
                    continue;
                }
                moved = true;
                self.context.wave_index = index as u32;
                let pause =
                    self.program
                        .run(wave, position, &mut self.context, &mut self.instructions);
                position.is_waiting = pause == Pause::AtBarrier;
                if matches!(pause, Pause::OutOfTurn | Pause::Asleep) {
                    let Context { probes, group, .. } = &mut self.context;
                    for probe in probes {
                        let pc = self.program.pc(*position);
                        probe.turn_ended(&WaveView::new(pc, wave, group, index as u32));
                    }
                }
                match pause {
                    Pause::AtBarrier => {}
                    Pause::OutOfTurn => slow = true,
                    Pause::Asleep => {
                        self.context.host.serve();
                        (slow, slept) = (true, true);
                    }
                    Pause::Ended => {
                        self.context.group.barrier.leave(wave);
                        *slot = None;
                    }
                    Pause::Faulted => {
                        let kind = self
                            .context
                            .fault
                            .take()
                            .expect("a step that faults says why");
                        return Err(self.fault(kind, index, *position));
                    }
                }
            }
            if self.context.group.barrier.live_waves == 0 {
                return Ok(Turn::Finished);
            }
            slow_rounds += u32::from(slow || !moved);
        }
        Ok(Turn::Unfinished { slept })
    }
}
