//! A kernel's translated code, and the loop that runs a wave through it.
//!
//! Code is translated into traces: straight runs that go on past conditional branches. Each emulator
//! thread has its own copy, so nothing here is shared or locked.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavelift_isa::{Body, Instruction, decode};

use crate::code::{Code, Exit, StepSite};
use crate::form::Form;
#[cfg(target_arch = "x86_64")]
use crate::jit::Compiler;
use crate::lower::{Lowering, Refusal, Setting};
use crate::observer::{Hooks, Runs};
use crate::step::{Context, Flow, Place};
use crate::vector::idioms;
use crate::wave::Wave;
use crate::{Engine, FaultKind, Site, Watch, scalar};

/// A branch into the middle of a trace starts a new one, so long traces would be translated many
/// times over. A trace ends at its first branch past this many instructions.
const TRACE_INSTRUCTIONS: u32 = 48;
/// Bounds the work spent on a jump into data.
const MAX_TRACE_INSTRUCTIONS: u32 = 4096;
/// Taken branches in one turn of a wave.
const TURN_BRANCHES: u32 = 256;
const MAX_IDIOM_INSTRUCTIONS: u32 = 5;
const MAX_INSTRUCTION_BYTES: usize = 20;
const WARM_UP_TRACES: u32 = 10_000;
/// Larger kernels stay with the interpreter.
#[cfg(target_arch = "x86_64")]
const MAX_COMPILED_STEPS: usize = 200_000;

/// A wave gives way after one in this many memory instructions of a seeded schedule.
const INTERLEAVING_ODDS: u8 = 4;

/// What a translation holds besides the kernel's own work.
#[derive(PartialEq, Eq)]
pub(crate) struct Variant {
    instruments: Vec<&'static str>,
    counts: bool,
    interleaves: bool,
    may_compile: bool,
}

impl Variant {
    pub fn of(watch: Watch) -> Self {
        Self {
            instruments: watch.instruments.iter().map(|one| one.name()).collect(),
            counts: watch.instruments.iter().any(|one| one.counts()),
            interleaves: watch.schedule_seed.is_some(),
            may_compile: watch.instruments.iter().all(|one| one.keeps_to_operands()),
        }
    }
}

pub(crate) struct Program {
    setting: Setting,
    pub variant: Variant,
    watched: FxHashMap<u64, Arc<Site>>,
    pub runs: Runs,
    code: Code,
    traces: FxHashMap<Place, u32>,
    #[cfg(target_arch = "x86_64")]
    compiler: Option<Compiler>,
    /// Traces to interpret before compiling is worth its analysis.
    warm_up: u32,
    /// The steps that the compiler knows.
    explored: usize,
}

/// How far a wave has come.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub step: u32,
    pub branches_left: u32,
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
    pub fn new(setting: Setting, engine: Engine, variant: Variant) -> Self {
        Self {
            setting,
            watched: FxHashMap::default(),
            runs: Runs::default(),
            code: Code::default(),
            traces: FxHashMap::default(),
            #[cfg(target_arch = "x86_64")]
            compiler: Compiler::new(engine, setting).filter(|_| variant.may_compile),
            variant,
            warm_up: if engine == Engine::EagerCompiler {
                0
            } else {
                WARM_UP_TRACES
            },
            explored: 0,
        }
    }

    /// Begins a launch.
    pub fn enter(&mut self, place: Place, context: &mut Context) -> Position {
        #[cfg(target_arch = "x86_64")]
        self.compiler.iter_mut().for_each(Compiler::forget_regions);
        Position {
            step: self.trace(place, context),
            branches_left: TURN_BRANCHES,
            is_waiting: false,
        }
    }

    /// The address of the instruction that faulted, or that runs next.
    pub fn pc(&self, position: Position) -> u64 {
        self.code.sites[position.step as usize].pc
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
        let mut index;
        let pause = loop {
            let flow;
            (index, flow) = self.advance(wave, position, context, retired);
            position.step = match flow {
                Flow::Branch(exit) => {
                    *retired += u64::from(self.code.exits[exit as usize].retired);
                    position.branches_left -= self.code.exits[exit as usize].branches;
                    self.link(exit as usize, context)
                }
                Flow::Jump => {
                    *retired += u64::from(self.code.sites[index].retired);
                    position.branches_left -= 1;
                    self.trace(context.destination, context)
                }
                Flow::End => {
                    *retired += u64::from(self.code.sites[index].retired);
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
            };
            if position.branches_left == 0 {
                position.branches_left = TURN_BRANCHES;
                return Pause::OutOfTurn;
            }
        };
        position.step = index as u32;
        pause
    }

    /// Runs until a step does something else than go on, and gives that step.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn advance(
        &mut self,
        wave: &mut Wave,
        position: &mut Position,
        context: &mut Context,
        retired: &mut u64,
    ) -> (usize, Flow) {
        #[cfg(target_arch = "x86_64")]
        if self.warm_up == 0 {
            if self.explored < self.code.steps.len() {
                self.explore(context);
            }
            if let Some(compiler) = &mut self.compiler {
                return compiler.run(&self.code, wave, position, context, retired);
            }
        }
        self.warm_up = self.warm_up.saturating_sub(1);
        self.code.run(position.step as usize, wave, context)
    }

    /// Translates all that branches can reach, so that the compiler can tell what is live.
    #[cfg(target_arch = "x86_64")]
    #[cold]
    fn explore(&mut self, context: &mut Context) {
        let mut exit = 0;
        while self.compiler.is_some() && exit < self.code.exits.len() {
            self.link(exit, context);
            self.compiler
                .take_if(|_| self.code.steps.len() > MAX_COMPILED_STEPS);
            exit += 1;
        }
        self.compiler
            .iter_mut()
            .for_each(|compiler| compiler.extend(&self.code));
        self.explored = self.code.steps.len();
    }

    #[inline(always)]
    fn link(&mut self, exit: usize, context: &mut Context) -> u32 {
        self.code.exits[exit].link.unwrap_or_else(|| {
            let link = self.trace(self.code.exits[exit].place, context);
            *self.code.exits[exit].link.insert(link)
        })
    }

    fn trace(&mut self, place: Place, context: &mut Context) -> u32 {
        match self.traces.get(&place) {
            Some(&step) => step,
            None => self.translate(place, context),
        }
    }

    #[cold]
    fn translate(&mut self, start: Place, context: &mut Context) -> u32 {
        let first_step = self.code.steps.len() as u32;
        self.traces.insert(start, first_step);
        let (mut place, mut retired) = (start, 0);
        self.runs.close();
        loop {
            let (lowering, instructions) = self.lower(place, context);
            retired += instructions;
            let pc = place.pc;
            let (falls_through, branches) = (lowering.falls_through, lowering.exit.is_some());
            place = Place {
                pc: lowering.next_pc,
                mode: lowering.mode,
            };
            self.append(lowering, pc, retired, 1);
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
                onward.branch(place.pc, None);
                self.append(onward, place.pc, retired, 0);
                return first_step;
            }
        }
    }

    fn lowering(&self, place: Place, size: u8) -> Lowering {
        let next_pc = place.pc.wrapping_add(size.into());
        Lowering::new(
            self.setting,
            place.mode,
            next_pc,
            self.code.exits.len() as u32,
        )
    }

    /// The steps for the code at `place`, and how many instructions they stand for.
    fn lower(&mut self, place: Place, context: &mut Context) -> (Lowering, u32) {
        let lowered = self.fetch(place.pc, context).and_then(|instruction| {
            let mut lowering = self.lowering(place, instruction.size);
            let hooks = self.hooks(&instruction, place, context);
            if hooks.is_none()
                && (!self.variant.counts || self.runs.is_open())
                && let Some(mut together) = self.lower_idiom(&instruction, place, context)
            {
                // No idiom writes EXEC, so its instructions join the open run.
                let mut pc = place.pc;
                while self.variant.counts && pc != together.0.next_pc {
                    let part = self.fetch(pc, context)?;
                    let site = self.site(&part, pc);
                    self.runs.add(&site, &mut together.0);
                    pc = pc.wrapping_add(part.size.into());
                }
                return Ok(together);
            }
            if self.variant.counts {
                let site = self.site(&instruction, place.pc);
                self.runs.add(&site, &mut lowering);
            }
            hooks
                .iter()
                .for_each(|hooks| hooks.push_before(&mut lowering));
            lowering.is_last = hooks.is_none()
                && instruction.mnemonic.starts_with("global_atomic")
                && self.ends_at(lowering.next_pc, context);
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
            let form = Form::of_operands(&instruction, &lowering);
            lowering.describe_the_rest(&form);
            Ok((lowering, 1))
        });
        lowered.unwrap_or_else(|fault| {
            let mut lowering = self.lowering(place, 0);
            lowering.fault(fault);
            (lowering, 1)
        })
    }

    fn site(&mut self, instruction: &Instruction, pc: u64) -> Arc<Site> {
        let index = self.watched.len();
        let new = || {
            Arc::new(Site {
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

    /// Whether a wave at `pc` does nothing more.
    fn ends_at(&self, mut pc: u64, context: &mut Context) -> bool {
        for _ in 0..MAX_IDIOM_INSTRUCTIONS {
            match self.fetch(pc, context) {
                Ok(next) if scalar::has_no_effect(next.mnemonic) => pc += u64::from(next.size),
                next => return next.is_ok_and(|next| next.mnemonic == "s_endpgm"),
            }
        }
        false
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

    fn append(&mut self, mut lowering: Lowering, pc: u64, retired: u32, branches: u32) {
        let forms = lowering.finish();
        self.code.exits.extend(lowering.exit.map(|place| Exit {
            place,
            retired,
            branches,
            link: None,
        }));
        self.code.steps.extend(lowering.steps);
        let sites = forms.into_iter().enumerate().map(|(index, form)| StepSite {
            pc,
            retired,
            begins_instruction: index == 0,
            form,
        });
        self.code.sites.extend(sites);
    }
}
