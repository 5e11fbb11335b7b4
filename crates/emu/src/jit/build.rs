//! Follows the likely path from a step, and turns it into a graph with guards and exits.
//!
//! Nothing is written until a *checkpoint*, where the wave's state is brought up to date. A guard
//! that fails goes back to the last checkpoint, so it needs no state of its own.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_isa::sgpr;

use super::graph::{Graph, Home, Id, Kind};
use super::liveness::{Live, Liveness, Register, Usage};
use super::profile::{EntryProfile, Profile, StepProfile, as_row};
use super::state::Held;
use super::{Assumption, Departure, Entrance};
use crate::code::Code;
use crate::form::{Condition, Form};
use crate::formula::Op;
use crate::wave::slot;

const MAX_STEPS: usize = 800;
const MAX_NODES: usize = 40_000;

/// What a unit is made from.
#[derive(Clone, Copy)]
pub(super) struct Brief<'a> {
    pub code: &'a Code,
    pub liveness: &'a Liveness,
    pub profile: &'a Profile,
    pub lane_count: usize,
    pub entrance: Entrance,
    pub arrivals: &'a EntryProfile,
    /// Assumptions that failed too often.
    pub refuted: &'a dyn Fn(Assumption) -> bool,
    pub is_compiled: &'a dyn Fn(u32) -> bool,
}

/// What the interpreter would have counted since the unit began.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Progress {
    pub instructions: u32,
    pub branches: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Exit {
    pub departure: Departure,
    pub progress: Progress,
    /// The index in [`Unit::ramps`] of the rows that must be written first.
    pub ramps: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Item {
    Required(Id),
    /// Must come no later than here, if anything needs it.
    IfUsed(Id),
}

/// A row whose [`Home::Base`] is up to date, with the table of offsets for each group of lanes.
pub(super) type PendingRamp = (u16, Vec<u32>);

pub(super) struct Unit {
    pub graph: Graph,
    pub items: Vec<Item>,
    pub exits: Vec<Exit>,
    pub ramps: Vec<Vec<PendingRamp>>,
}

/// A node that touches memory.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub node: Id,
    pub is_global: bool,
}

pub(super) struct Builder<'a> {
    pub brief: Brief<'a>,
    pub graph: Graph,
    pub lane_count: usize,
    pub step: u32,
    /// What a guard made now would stand for; without one, none may be made.
    pub assumption: Option<Assumption>,
    pub scalars: BTreeMap<u8, Id>,
    pub rows: BTreeMap<u16, Held>,
    /// What each home is known to hold.
    pub contents: FxHashMap<Home, Id>,
    /// Guards go here at once, for they come before the next effect.
    pub items: Vec<Item>,
    /// Loads that no store has passed yet, and stores that wait for a checkpoint.
    pub loads: Vec<Touch>,
    pub stores: Vec<Touch>,
    pub ramps: Vec<Vec<PendingRamp>>,
    guards: FxHashMap<(Id, bool), Id>,
    exits: Vec<Exit>,
    progress: Progress,
    checkpoint: (u32, Progress),
    visited: FxHashSet<u32>,
}

pub(super) fn build(brief: Brief) -> Unit {
    let mut builder = Builder {
        brief,
        graph: Graph::default(),
        lane_count: brief.lane_count,
        step: brief.entrance.step,
        assumption: None,
        scalars: BTreeMap::new(),
        rows: BTreeMap::new(),
        contents: FxHashMap::default(),
        items: Vec::new(),
        loads: Vec::new(),
        stores: Vec::new(),
        ramps: vec![Vec::new()],
        guards: FxHashMap::default(),
        exits: Vec::new(),
        progress: Progress::default(),
        checkpoint: (brief.entrance.step, Progress::default()),
        visited: FxHashSet::default(),
    };
    builder.enter();
    let departure = loop {
        if let Some(departure) = builder.advance() {
            break departure;
        }
    };
    builder.flush(*builder.live(), |_| true);
    let exit = builder.exit(departure, builder.progress);
    builder.require(Kind::Leave(exit), &[]);
    Unit {
        graph: builder.graph,
        items: builder.items,
        exits: builder.exits,
        ramps: builder.ramps,
    }
}

impl<'a> Builder<'a> {
    pub fn live(&self) -> &'a Live {
        self.brief.liveness.before(self.step)
    }

    pub fn live_after(&self) -> &'a Live {
        self.brief.liveness.before(self.step + 1)
    }

    pub fn seen(&self) -> Option<&'a StepProfile> {
        self.brief.profile.of(self.step)
    }

    pub fn usage(&self) -> Usage {
        Usage::of(
            &self.brief.code.sites[self.step as usize].form,
            self.mask_dwords() as u8,
        )
    }

    pub fn require(&mut self, kind: Kind, operands: &[Id]) -> Id {
        let node = self.graph.fresh(kind, operands);
        self.items.push(Item::Required(node));
        node
    }

    fn exit(&mut self, departure: Departure, progress: Progress) -> u32 {
        let exit = Exit {
            departure,
            progress,
            ramps: self.ramps.len() - 1,
        };
        if self.exits.last() != Some(&exit) {
            self.exits.push(exit);
        }
        self.exits.len() as u32 - 1
    }

    /// The exit for a guard that fails.
    pub fn retreat(&mut self, assumption: Assumption) -> u32 {
        let (step, progress) = self.checkpoint;
        self.exit(
            Departure::Refuted {
                step,
                assumption,
                unit: self.brief.entrance,
            },
            progress,
        )
    }

    /// Lets guards be made for `assumption`, unless this unit or its history forbids it.
    pub fn dare(&mut self, assumption: Assumption) {
        self.assumption = Some(assumption)
            .filter(|_| !self.brief.entrance.is_cautious && !(self.brief.refuted)(assumption));
    }

    /// `value`, under a guard that `test` has this outcome. The guard is dropped with the value.
    pub fn assuming(&mut self, value: Id, test: Op, operands: [Id; 2], holds: bool) -> Option<Id> {
        let flag = self.graph.scalar(test, &operands);
        if let Some(flag) = self.graph.known(flag) {
            return ((flag != 0) == holds).then_some(value);
        }
        let guard = match self.guards.get(&(flag, holds)) {
            Some(&guard) => guard,
            None => {
                let exit = self.retreat(self.assumption?);
                let guard = self.guard(flag, holds, exit);
                self.items.push(Item::IfUsed(guard));
                self.guards.insert((flag, holds), guard);
                guard
            }
        };
        Some(self.graph.node(Kind::After, &[value, guard]))
    }

    /// The constant `expected`, under a guard that `value` is that.
    pub fn pin(&mut self, value: Id, expected: u32) -> Option<Id> {
        let expected = self.graph.constant(expected);
        let proof = self.assuming(value, Op::Equal, [value, expected], true)?;
        self.items.push(Item::Required(proof));
        Some(expected)
    }

    fn guard(&mut self, flag: Id, holds: bool, exit: u32) -> Id {
        let node = self.graph[flag];
        match (node.kind, node.operands()) {
            (Kind::Scalar(Op::Xor), &[inner, bits]) if self.graph.known(bits) == Some(u32::MAX) => {
                self.guard(inner, !holds, exit)
            }
            (Kind::Scalar(test @ (Op::Equal | Op::Less { .. })), operands) => self
                .graph
                .fresh(Kind::Guard { test, holds, exit }, operands),
            _ => {
                let zero = self.graph.constant(0);
                self.graph.fresh(
                    Kind::Guard {
                        test: Op::Equal,
                        holds: !holds,
                        exit,
                    },
                    &[flag, zero],
                )
            }
        }
    }

    /// Makes `self.step` the checkpoint.
    pub fn commit(&mut self, must_write: impl Fn(u16) -> bool) {
        self.flush(*self.live(), must_write);
        self.checkpoint = (self.step, self.progress);
    }

    fn enter(&mut self) {
        self.dare(Assumption::Exec(self.step));
        if let Some(&expected) = self.brief.arrivals.exec.winner() {
            let actual = self.mask(sgpr::EXEC);
            if actual
                .iter()
                .zip(crate::wave::split(expected))
                .all(|(&half, expected)| self.pin(half, expected).is_some())
            {
                self.know_exec(expected);
            }
        }
        for (row, vote) in &self.brief.arrivals.rows {
            self.dare(Assumption::Row(self.step, *row));
            if let (Some(pattern), Some(_)) = (vote.winner(), self.assumption) {
                let mut lanes = self.row(*row, false);
                lanes.ramp = self.discover(&lanes, &as_row(pattern));
                self.rows.insert(*row, lanes.into());
            }
        }
    }

    /// EXEC is up to date at home, and has been found to be this.
    fn know_exec(&mut self, exec: u64) {
        for (index, half) in (sgpr::EXEC..).zip(&crate::wave::split(exec)[..self.mask_dwords()]) {
            let half = self.graph.constant(*half);
            self.scalars.insert(index, half);
            self.contents.insert(Home::Scalar(index), half);
        }
    }

    /// Takes in one step, or says how the unit ends before it.
    fn advance(&mut self) -> Option<Departure> {
        let (step, code) = (self.step, self.brief.code);
        let is_full = self.visited.len() >= MAX_STEPS || self.graph.nodes.len() >= MAX_NODES;
        if is_full || !self.visited.insert(step) {
            return Some(Departure::Enter(Entrance::bold(step)));
        }
        self.dare(Assumption::Step(step));
        let done = match &code.sites[step as usize].form {
            Form::End => return Some(Departure::End(step)),
            Form::Pause | Form::Unbounded | Form::Fault => return Some(Departure::Interpret(step)),
            &Form::Branch { condition, exit } => return self.branch(condition, exit),
            Form::Opaque(_) | Form::Looks(_) => None,
            Form::OnRequest => Some(()),
            Form::Lanewise(lanewise) => self.lanewise(&lanewise.0, &lanewise.1),
            Form::Scalar(scalar) => self.scalar_operation(scalar),
            Form::Memory(memory) => self.memory(memory),
            Form::ScalarLoad(load) => self.scalar_load(load),
            Form::Permute(permute) => self.permute(permute),
            &Form::ReadLane { row, lane, result } => self.read_lane(row, lane, result),
        };
        let usage = self.usage();
        if done.is_none() {
            self.call(&usage);
        }
        let expected = self.seen().and_then(|seen| seen.exec_after.winner());
        self.step += 1;
        if let Some(&expected) = expected.filter(|_| usage.writes_exec()) {
            self.expect_exec(expected);
        }
        None
    }

    fn call(&mut self, usage: &Usage) {
        self.commit(|row| {
            usage
                .registers
                .iter()
                .any(|&(register, _)| register == Register::Row(row))
        });
        self.finish_loads(|_| true);
        if usage.writes_exec() {
            self.merge_inactive_lanes();
        }
        usage.written().for_each(|register| self.forget(register));
        let exit = self.exit(Departure::Called(self.step), self.progress);
        self.require(
            Kind::Call {
                step: self.step,
                exit,
            },
            &[],
        );
        self.checkpoint.0 += 1;
    }

    /// Waves with another EXEC go on in a unit of their own.
    fn expect_exec(&mut self, expected: u64) {
        if self.brief.entrance.is_cautious || self.known_mask(sgpr::EXEC).is_some() {
            return;
        }
        let mut differences = self.graph.constant(0);
        for (half, expected) in self
            .mask(sgpr::EXEC)
            .into_iter()
            .zip(crate::wave::split(expected))
        {
            let difference = self.graph.with_constant(Op::Xor, half, expected);
            differences = self.graph.scalar(Op::Or, &[differences, difference]);
        }
        let is_expected = self.graph.with_constant(Op::Equal, differences, 0);
        self.commit(|_| false);
        let exit = self.exit(
            Departure::Enter(Entrance::cautious(self.step)),
            self.progress,
        );
        let guard = self.guard(is_expected, true, exit);
        self.items.push(Item::Required(guard));
        self.know_exec(expected);
    }

    fn branch(&mut self, condition: Option<Condition>, exit: u32) -> Option<Departure> {
        let (code, here) = (self.brief.code, self.step);
        let taken = (
            code.target(exit),
            Progress {
                instructions: self.progress.instructions + code.exits[exit as usize].retired,
                branches: self.progress.branches + code.exits[exit as usize].branches,
            },
        );
        let passed = (here + 1, self.progress);
        let is_backward = code.sites[taken.0 as usize].pc <= code.sites[here as usize].pc;
        let joins_unit =
            self.visited.contains(&taken.0) || is_backward && (self.brief.is_compiled)(taken.0);
        let flag = self.is_taken(condition);
        let known = self.graph.known(flag).map(|flag| flag != 0);
        let goes = known.unwrap_or(self.seen().is_some_and(|seen| seen.taken > 0));
        let (stay, leave) = if goes {
            (taken, passed)
        } else {
            (passed, taken)
        };
        if known.is_none() {
            let [staying, leaving] =
                [stay.0, leave.0].map(|step| *self.brief.liveness.before(step));
            self.flush(staying.union(leaving), |_| goes && joins_unit);
            let exit = self.exit(Departure::Enter(Entrance::bold(leave.0)), leave.1);
            let guard = self.guard(flag, goes, exit);
            self.items.push(Item::Required(guard));
            self.checkpoint = stay;
        }
        (self.step, self.progress) = stay;
        (goes && joins_unit).then_some(Departure::Enter(Entrance::bold(self.step)))
    }

    fn is_taken(&mut self, condition: Option<Condition>) -> Id {
        let Some(Condition { register, if_zero }) = condition else {
            return self.graph.constant(u32::MAX);
        };
        let mut any = self.scalar(register);
        if register != slot::SCC && self.mask_dwords() == 2 {
            let high = self.scalar(register + 1);
            any = self.graph.scalar(Op::Or, &[any, high]);
        }
        let is_zero = self.graph.with_constant(Op::Equal, any, 0);
        self.graph
            .with_constant(Op::Xor, is_zero, if if_zero { 0 } else { u32::MAX })
    }
}
