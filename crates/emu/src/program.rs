//! A kernel's translated code, and the loop that runs a wave through it.
//!
//! Code is translated into traces: straight runs that go on past conditional branches. Each emulator
//! thread has its own copy, so nothing here is shared or locked.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavelift_isa::{Body, Instruction, decode};

use crate::lower::{Lowering, Refusal, Setting};
use crate::observer::{Hooks, Runs};
use crate::step::{Context, Flow, Place, Step};
use crate::vector::idioms;
use crate::wave::Wave;
use crate::{FaultKind, Watch, scalar};

/// A branch into the middle of a trace starts a new one, so long traces would be translated many
/// times over. A trace ends at its first branch past this many instructions.
const TRACE_INSTRUCTIONS: u32 = 48;
/// Bounds the work spent on a jump into data.
const MAX_TRACE_INSTRUCTIONS: u32 = 4096;
/// Taken branches in one turn of a wave.
const TURN_BRANCHES: u32 = 256;
const MAX_IDIOM_INSTRUCTIONS: u32 = 5;
const MAX_INSTRUCTION_BYTES: usize = 20;

/// A wave gives way after one in this many memory instructions of a seeded schedule.
const INTERLEAVING_ODDS: u8 = 4;

/// What a translation holds besides the kernel's own work.
#[derive(PartialEq, Eq)]
pub(crate) struct Variant {
    instruments: Vec<&'static str>,
    counts: bool,
    interleaves: bool,
}

impl Variant {
    pub fn of(watch: Watch) -> Self {
        Self {
            instruments: watch.instruments.iter().map(|one| one.name()).collect(),
            counts: watch.instruments.iter().any(|one| one.counts()),
            interleaves: watch.schedule_seed.is_some(),
        }
    }
}

pub(crate) struct Program {
    setting: Setting,
    pub variant: Variant,
    watched: FxHashMap<u64, Arc<crate::Site>>,
    pub runs: Runs,
    steps: Vec<Step>,
    /// The instruction behind each step.
    sites: Vec<Site>,
    exits: Vec<Exit>,
    traces: FxHashMap<Place, u32>,
    /// Some translated instruction could be part of a wait for another workgroup.
    pub polls: bool,
}

#[derive(Clone, Copy)]
struct Site {
    pc: u64,
    /// Instructions of the trace up to and including this one.
    retired: u32,
}

struct Exit {
    place: Place,
    retired: u32,
    /// The first step at `place`, once a wave has gone there.
    link: Option<u32>,
}

/// How far a wave has come.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    step: u32,
    branches_left: u32,
    /// The wave stands at a barrier, which it may have signalled long before.
    pub is_waiting: bool,
}

/// Why a wave's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    AtBarrier,
    Asleep,
    OutOfTurn,
    Ended,
    Faulted,
}

impl Program {
    pub fn new(setting: Setting, variant: Variant) -> Self {
        Self {
            setting,
            variant,
            watched: FxHashMap::default(),
            runs: Runs::default(),
            steps: Vec::new(),
            sites: Vec::new(),
            exits: Vec::new(),
            traces: FxHashMap::default(),
            polls: false,
        }
    }

    pub fn enter(&mut self, place: Place, context: &mut Context) -> Position {
        Position {
            step: self.trace(place, context),
            branches_left: TURN_BRANCHES,
            is_waiting: false,
        }
    }

    /// The address of the instruction that faulted, or that runs next.
    pub fn pc(&self, position: Position) -> u64 {
        self.sites[position.step as usize].pc
    }

    /// Runs a wave for one turn, adding the instructions that it finishes to `retired`.
    #[inline]
    pub fn run(
        &mut self,
        wave: &mut Wave,
        position: &mut Position,
        context: &mut Context,
        retired: &mut u64,
    ) -> Pause {
        let mut index = position.step as usize;
        let pause = loop {
            let flow;
            (index, flow) = run_steps(&self.steps, index, wave, context);
            index = match flow {
                Flow::Branch(exit) => {
                    let Exit {
                        place,
                        retired: count,
                        link,
                    } = self.exits[exit as usize];
                    *retired += u64::from(count);
                    link.unwrap_or_else(|| {
                        let link = self.trace(place, context);
                        *self.exits[exit as usize].link.insert(link)
                    })
                }
                Flow::Jump => {
                    *retired += u64::from(self.sites[index].retired);
                    self.trace(context.destination, context)
                }
                Flow::End => {
                    *retired += u64::from(self.sites[index].retired);
                    break Pause::Ended;
                }
                Flow::Fault => break Pause::Faulted,
                Flow::Retry => break Pause::Asleep,
                Flow::Next | Flow::Sleep | Flow::Wait => {
                    index += 1;
                    break if flow == Flow::Wait {
                        Pause::AtBarrier
                    } else {
                        Pause::Asleep
                    };
                }
            } as usize;
            position.branches_left -= 1;
            if position.branches_left == 0 {
                position.branches_left = TURN_BRANCHES;
                break Pause::OutOfTurn;
            }
        };
        position.step = index as u32;
        pause
    }

    fn trace(&mut self, place: Place, context: &mut Context) -> u32 {
        match self.traces.get(&place) {
            Some(&step) => step,
            None => self.translate(place, context),
        }
    }

    #[cold]
    fn translate(&mut self, start: Place, context: &mut Context) -> u32 {
        let first_step = self.steps.len() as u32;
        self.traces.insert(start, first_step);
        let (mut place, mut retired) = (start, 0);
        self.runs.close();
        loop {
            let (lowering, instructions) = self.lower(place, context);
            retired += instructions;
            let site = Site {
                pc: place.pc,
                retired,
            };
            let (falls_through, branches) = (lowering.falls_through, lowering.exit.is_some());
            place = Place {
                pc: lowering.next_pc,
                mode: lowering.mode,
            };
            self.append(lowering, site);
            if branches {
                self.runs.close();
            }
            if !falls_through {
                return first_step;
            }
            let limit = if branches {
                TRACE_INSTRUCTIONS
            } else {
                MAX_TRACE_INSTRUCTIONS
            };
            if retired >= limit || self.traces.contains_key(&place) {
                let mut onward = self.lowering(place, 0);
                let flow = onward.branch_to(place.pc);
                onward.push(move |_, _| flow);
                self.append(
                    onward,
                    Site {
                        pc: place.pc,
                        retired,
                    },
                );
                return first_step;
            }
        }
    }

    fn lowering(&self, place: Place, size: u8) -> Lowering {
        let next_pc = place.pc.wrapping_add(size.into());
        Lowering::new(self.setting, place.mode, next_pc, self.exits.len() as u32)
    }

    /// The steps for the code at `place`, and how many instructions they stand for.
    fn lower(&mut self, place: Place, context: &mut Context) -> (Lowering, u32) {
        let lowered = self.fetch(place.pc, context).and_then(|instruction| {
            let mut lowering = self.lowering(place, instruction.size);
            let hooks = self.hooks(&instruction, place, context);
            if hooks.is_none()
                && !self.variant.counts
                && let Some(together) = self.lower_idiom(&instruction, place, context)
            {
                return Ok(together);
            }
            if self.variant.counts {
                let site = self.site(&instruction, place.pc);
                self.runs.add(&site, &mut lowering);
            }
            hooks
                .iter()
                .for_each(|hooks| hooks.push_before(&mut lowering));
            lowering.hooks = hooks;
            let mnemonic = instruction.mnemonic;
            lowering
                .instruction(&instruction)
                .map_err(|Refusal(reason)| FaultKind::Unsupported { mnemonic, reason })?;
            if let Some(hooks) = lowering.hooks.take() {
                hooks.push_after(&mut lowering);
                if hooks.may_switch() {
                    self.runs.close();
                }
            }
            let is_shared = matches!(
                instruction.body,
                Body::Lds(_) | Body::Flat(_) | Body::Buffer(_)
            );
            if self.variant.interleaves && is_shared {
                lowering.push(|_, context| match context.by_chance(INTERLEAVING_ODDS) {
                    true => Flow::Sleep,
                    false => Flow::Next,
                });
            }
            Ok((lowering, 1))
        });
        lowered.unwrap_or_else(|fault| {
            let mut lowering = self.lowering(place, 0);
            lowering.fault(fault);
            (lowering, 1)
        })
    }

    fn site(&mut self, instruction: &Instruction, pc: u64) -> Arc<crate::Site> {
        let index = self.watched.len();
        let new = || {
            Arc::new(crate::Site {
                index,
                pc,
                instruction: instruction.clone(),
            })
        };
        Arc::clone(self.watched.entry(pc).or_insert_with(new))
    }

    fn hooks(
        &mut self,
        instruction: &Instruction,
        place: Place,
        context: &Context,
    ) -> Option<Hooks> {
        if context.instruments.is_empty() {
            return None;
        }
        let site = self.site(instruction, place.pc);
        Some(Hooks::new(&site, context.instruments, place.mode.is_traced))
            .filter(|hooks| !hooks.is_empty())
    }

    /// Tries `first` with the next instruction that has an effect.
    fn lower_idiom(
        &mut self,
        first: &Instruction,
        place: Place,
        context: &mut Context,
    ) -> Option<(Lowering, u32)> {
        let mut size = idioms::may_begin(first).then_some(first.size)?;
        for instructions in 2..=MAX_IDIOM_INSTRUCTIONS {
            let pc = place.pc.wrapping_add(size.into());
            let next = self.fetch(pc, context).ok()?;
            if self.hooks(&next, Place { pc, ..place }, context).is_some() {
                return None;
            }
            size += next.size;
            if !scalar::has_no_effect(next.mnemonic) {
                let mut lowering = self.lowering(place, size);
                idioms::lower(&mut lowering, first, &next)?.ok()?;
                return Some((lowering, instructions));
            }
        }
        None
    }

    fn fetch(&self, pc: u64, context: &mut Context) -> Result<Instruction, FaultKind> {
        let mut bytes = [0; MAX_INSTRUCTION_BYTES];
        let length = context.global.read_prefix(pc, &mut bytes);
        if length == 0 || !pc.is_multiple_of(4) {
            return Err(FaultKind::WildJump { address: pc });
        }
        decode(
            self.setting.target,
            self.setting.wave_size,
            &bytes[..length],
        )
        .map_err(FaultKind::Undecodable)
    }

    fn append(&mut self, lowering: Lowering, site: Site) {
        self.polls |= lowering.polls;
        self.exits.extend(lowering.exit.map(|place| Exit {
            place,
            retired: site.retired,
            link: None,
        }));
        self.steps.extend(lowering.steps);
        self.sites.resize(self.steps.len(), site);
    }
}

/// Runs steps from `first` until one does something else than go on, and gives that one. Kept
/// apart so that its few variables stay in registers.
#[inline(never)]
fn run_steps(
    steps: &[Step],
    first: usize,
    wave: &mut Wave,
    context: &mut Context,
) -> (usize, Flow) {
    let mut rest = steps[first..].iter();
    loop {
        let step = rest
            .next()
            .expect("every trace ends in a step that leaves it");
        let flow = step(wave, context);
        if flow != Flow::Next {
            return (steps.len() - rest.len() - 1, flow);
        }
    }
}
