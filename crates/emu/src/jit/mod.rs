//! Compiles hot paths to x86-64 with AVX2. The interpreter runs everything else, is called for the
//! steps that have no formula, and is the oracle: both leave the same memory, counts and schedule.
//!
//! [`profile`] samples a hot step, [`build`] follows the likely path from it into a [`graph`],
//! [`order`] picks the nodes that are needed, and [`x86`] assembles and runs them.

mod arithmetic;
mod build;
mod cross_lane;
mod graph;
mod lanes;
mod liveness;
mod memory;
mod order;
mod profile;
mod state;
#[cfg(test)]
mod tests;
mod x86;

use rustc_hash::FxHashMap;

use crate::Engine;
use crate::code::Code;
use crate::lower::Setting;
use crate::program::Position;
use crate::step::{Context, Flow};
use crate::wave::{Wave, row};
use build::Brief;
use liveness::Liveness;
use profile::{EntryProfile, Profile};
use x86::{Frame, Link, Native};

/// How many traces one sample follows.
const SAMPLED_TRACES: u8 = 12;
/// A unit is made again if more than one run in this many ends at a guard.
const RUNS_PER_FAILURE: u64 = 8;
/// The first failure of an assumption may only mean that the launch has changed.
const STRIKES: u8 = 2;

/// A place where compiled code begins. A cautious unit assumes nothing about values, and takes
/// the waves that a bold one turns away.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Entrance {
    step: u32,
    is_cautious: bool,
}

impl Entrance {
    fn bold(step: u32) -> Self {
        Self {
            step,
            is_cautious: false,
        }
    }

    fn cautious(step: u32) -> Self {
        Self {
            step,
            is_cautious: true,
        }
    }

    fn index(self) -> usize {
        2 * self.step as usize + usize::from(self.is_cautious)
    }
}

/// What a guard stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Assumption {
    /// On entering at a step, EXEC or a row's pattern is the usual one.
    Exec(u32),
    Row(u32, u16),
    /// A step's values or addresses are regular.
    Step(u32),
}

/// Why compiled code returned, and the step that it concerns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Departure {
    /// Nothing is compiled there yet.
    Enter(Entrance),
    Interpret(u32),
    End(u32),
    /// The step was called, and did something else than go on, or its probe wants another call.
    Called(u32),
    Refuted {
        step: u32,
        assumption: Assumption,
        unit: Entrance,
    },
}

#[derive(Default)]
struct Entry {
    link: Link,
    native: Option<Native>,
    visits: u32,
    arrivals: EntryProfile,
    /// Since the link's runs were last counted from zero.
    failures: Vec<Assumption>,
    compilations: u32,
}

/// When to sample and to compile.
#[derive(Clone, Copy)]
struct Pace {
    /// Prime, so that samples fall on every wave of a workgroup.
    visits_per_sample: u32,
    samples: u32,
    failures_per_review: usize,
}

pub(crate) struct Compiler {
    pace: Pace,
    lane_count: usize,
    rows: u16,
    liveness: Liveness,
    profile: Profile,
    /// By [`Entrance::index`]. Compiled code knows their addresses.
    entries: Vec<Option<Box<Entry>>>,
    compiled: Vec<Entrance>,
    departures: Vec<Departure>,
    strikes: FxHashMap<Assumption, u8>,
    sampled_traces_left: u8,
    frame: Box<Frame>,
}

fn entry(entries: &mut [Option<Box<Entry>>], entrance: Entrance) -> &mut Entry {
    entries[entrance.index()].get_or_insert_default()
}

impl Compiler {
    /// Gives `None` if `engine` or the host rules compiling out.
    pub fn new(engine: Engine, setting: Setting) -> Option<Self> {
        let (visits_per_sample, samples, failures_per_review) = match engine {
            _ if setting.cpu == crate::Cpu::BASELINE => return None,
            Engine::Interpreter => return None,
            Engine::Compiler => (37, 14, 128),
            Engine::EagerCompiler => (1, 1, 4),
        };
        let rows = (usize::from(row::FIRST_VGPR) + setting.vgprs as usize).min(liveness::MAX_ROWS);
        Some(Self {
            pace: Pace {
                visits_per_sample,
                samples,
                failures_per_review,
            },
            lane_count: setting.wave_size.lanes() as usize,
            rows: rows as u16,
            liveness: Liveness::default(),
            profile: Profile::default(),
            entries: Vec::new(),
            compiled: Vec::new(),
            departures: Vec::new(),
            strikes: FxHashMap::default(),
            sampled_traces_left: 0,
            frame: Frame::new(rows),
        })
    }

    /// Takes in new steps, whose exits must all be linked.
    pub fn extend(&mut self, code: &Code) {
        self.liveness.extend(code, self.lane_count as u8 / 32);
        self.entries.resize_with(2 * code.steps.len(), || None);
    }

    /// Memory may have been freed since the last launch.
    pub fn forget_regions(&mut self) {
        for &entrance in &self.compiled {
            entry(&mut self.entries, entrance)
                .native
                .iter_mut()
                .for_each(Native::forget_regions);
        }
    }

    /// Runs from `position` until a step does something else than go on, and gives that step. It
    /// may pass branches, and counts them as the interpreter would, but never the turn's last.
    #[inline]
    pub fn run(
        &mut self,
        code: &Code,
        wave: &mut Wave,
        position: &mut Position,
        context: &mut Context,
        retired: &mut u64,
    ) -> (usize, Flow) {
        let mut entrance = Entrance::bold(position.step);
        loop {
            let entry = entry(&mut self.entries, entrance);
            let Some(native) = entry
                .native
                .as_ref()
                .filter(|_| self.sampled_traces_left == 0)
            else {
                return self.interpret(code, entrance, wave, context);
            };
            let exit = self.frame.run(
                native,
                &code.steps,
                wave,
                context,
                &mut position.branches_left,
                retired,
            );
            entrance = match self.departures[exit] {
                Departure::End(step) => return (step as usize, Flow::End),
                Departure::Interpret(step) => return code.run(step as usize, wave, context),
                Departure::Called(step) => {
                    return match self.frame.take_flow() {
                        Flow::Next => code.run(step as usize + 1, wave, context),
                        flow => (step as usize, flow),
                    };
                }
                Departure::Enter(next) => next,
                Departure::Refuted {
                    step,
                    assumption,
                    unit,
                } => {
                    self.review(unit, assumption);
                    if unit.is_cautious {
                        return code.run(step as usize, wave, context);
                    }
                    Entrance::cautious(step)
                }
            };
        }
    }

    #[inline(never)]
    fn interpret(
        &mut self,
        code: &Code,
        entrance: Entrance,
        wave: &mut Wave,
        context: &mut Context,
    ) -> (usize, Flow) {
        let Pace {
            visits_per_sample,
            samples,
            ..
        } = self.pace;
        let entry = entry(&mut self.entries, entrance);
        entry.visits = entry.visits.saturating_add(1);
        let last_sample = visits_per_sample * samples;
        if entry.visits <= last_sample && entry.visits.is_multiple_of(visits_per_sample) {
            entry
                .arrivals
                .sample(wave, self.liveness.before(entrance.step), self.rows);
            self.sampled_traces_left = SAMPLED_TRACES;
        } else if entry.visits == last_sample + 1 {
            self.compile(code, entrance);
        }
        if self.sampled_traces_left == 0 {
            return code.run(entrance.step as usize, wave, context);
        }
        let (step, flow) = self
            .profile
            .run(code, entrance.step as usize, wave, context);
        self.sampled_traces_left = if matches!(flow, Flow::Branch(_)) {
            self.sampled_traces_left - 1
        } else {
            0
        };
        (step, flow)
    }

    /// A unit that cannot be made is left to the interpreter.
    #[cold]
    fn compile(&mut self, code: &Code, entrance: Entrance) {
        let arrivals = std::mem::take(&mut entry(&mut self.entries, entrance).arrivals);
        let unit = build::build(Brief {
            code,
            liveness: &self.liveness,
            profile: &self.profile,
            lane_count: self.lane_count,
            entrance,
            arrivals: &arrivals,
            refuted: &|assumption| {
                self.strikes
                    .get(&assumption)
                    .is_some_and(|&strikes| strikes >= STRIKES)
            },
            is_compiled: &|step| {
                self.entries[Entrance::bold(step).index()]
                    .as_ref()
                    .is_some_and(|entry| entry.native.is_some())
            },
        });
        let mut link = |entrance| entry(&mut self.entries, entrance).link.address();
        let Some(native) = x86::assemble(
            &unit,
            &order::order(&unit),
            entrance,
            self.departures.len(),
            &mut link,
        ) else {
            return;
        };
        self.departures
            .extend(unit.exits.iter().map(|exit| exit.departure));
        self.departures.push(Departure::Interpret(entrance.step));
        let entry = entry(&mut self.entries, entrance);
        entry.link.lead_to(Some(&native));
        entry.native = Some(native);
        if entry.compilations == 0 {
            self.compiled.push(entrance);
        }
        entry.compilations += 1;
    }

    /// Drops a unit whose guards fail often, so that it is sampled and made again.
    #[cold]
    fn review(&mut self, unit: Entrance, failed: Assumption) {
        let entry = entry(&mut self.entries, unit);
        entry.failures.push(failed);
        // Each compilation doubles the evidence that the next one needs.
        if entry.failures.len() < self.pace.failures_per_review << entry.compilations.min(8) {
            return;
        }
        let failures = std::mem::take(&mut entry.failures);
        if entry.link.take_runs() > RUNS_PER_FAILURE * failures.len() as u64 {
            return;
        }
        let mut counts: FxHashMap<Assumption, usize> = FxHashMap::default();
        failures
            .iter()
            .for_each(|&failed| *counts.entry(failed).or_default() += 1);
        for (&failed, _) in counts
            .iter()
            .filter(|&(_, &count)| count * counts.len() >= failures.len())
        {
            *self.strikes.entry(failed).or_default() += 1;
        }
        entry.link.lead_to(None);
        (entry.native, entry.visits) = (None, 0);
    }
}
