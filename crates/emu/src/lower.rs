//! Turns one instruction into steps: operands become rows and slots, and each family does the rest.

use std::ops::Range;

use wavelift_arch::{Target, WaveSize};
use wavelift_isa::{Body, FIRST_AGPR, InlineFloat, Instruction, Operand, Special, sgpr};

use crate::cpu::WideStep;
use crate::form::{Condition, Form};
use crate::lanewise::Wiring;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::mode::Mode;
use crate::number::F16;
use crate::observer::Hooks;
use crate::operation::{Kind, MAX_SOURCES, Operation};
use crate::step::{Context, Flow, Place, Source, Step, Uniform};
use crate::wave::{Wave, join, row, slot, split};
use crate::{Cpu, FaultKind, memory, scalar, vector};

/// Why an instruction cannot run. It becomes a fault if a wave reaches the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Refusal(pub &'static str);

pub(crate) type Lowered<T = ()> = Result<T, Refusal>;

pub(crate) const NOT_IMPLEMENTED: Refusal = Refusal("it is not implemented");
pub(crate) const BAD_OPERAND: Refusal = Refusal("it cannot take one of its operands");
pub(crate) const GRAPHICS: Refusal = Refusal("image and graphics instructions are not emulated");

/// What a kernel's code is translated for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setting {
    pub target: Target,
    pub wave_size: WaveSize,
    pub vgprs: u32,
    pub accum_offset: u32,
    pub cpu: Cpu,
}

impl Setting {
    /// For an instruction on its own, outside any kernel.
    pub fn with_every_register(target: Target, wave_size: WaveSize, cpu: Cpu) -> Self {
        let accum_offset = FIRST_AGPR.into();
        Self {
            target,
            wave_size,
            vgprs: 2 * accum_offset,
            accum_offset,
            cpu,
        }
    }
}

/// The translation of one instruction, while it is made.
pub(crate) struct Lowering {
    pub setting: Setting,
    /// Instructions that set the mode change it here, for those that follow.
    pub mode: Mode,
    pub next_pc: u64,
    /// The lane mask that vector work obeys.
    pub enable: u8,
    pub steps: Vec<Step>,
    /// Where the instruction may branch to, as exit number [`Self::exit_number`].
    pub exit: Option<Place>,
    exit_number: u32,
    pub falls_through: bool,
    /// The instruction could be part of a wait for another workgroup.
    pub polls: bool,
    /// The wave ends after the instruction, and nothing watches it.
    pub is_last: bool,
    pub hooks: Option<Hooks>,
    /// For the steps that have described themselves.
    forms: Vec<Option<Form>>,
    next_row: u16,
    next_slot: u8,
}

/// Lets a temporary row stand where an operand is expected.
const FIRST_INTERNAL_VGPR: u16 = 2 * FIRST_AGPR;

impl Lowering {
    pub fn new(setting: Setting, mode: Mode, next_pc: u64, exit_number: u32) -> Self {
        Self {
            setting,
            mode,
            next_pc,
            enable: sgpr::EXEC,
            steps: Vec::new(),
            exit: None,
            exit_number,
            falls_through: true,
            polls: false,
            is_last: false,
            hooks: None,
            forms: Vec::new(),
            next_row: row::FIRST_TEMPORARY,
            next_slot: slot::FIRST_TEMPORARY,
        }
    }

    pub fn instruction(&mut self, instruction: &Instruction) -> Lowered {
        let name = instruction.mnemonic;
        match &instruction.body {
            Body::Scalar(alu) => scalar::lower(self, name, alu),
            Body::Vector(alu) => vector::lower(self, name, alu),
            Body::Dual(pair) => vector::lower_dual(self, pair),
            Body::ScalarMemory(access) => memory::scalar::lower(self, name, access),
            Body::Lds(access) => memory::lds::lower(self, name, access),
            Body::Flat(access) => memory::flat::lower(self, name, access),
            Body::Buffer(access) => memory::buffer::lower(self, name, access),
            Body::Graphics => Err(GRAPHICS),
        }
    }

    pub fn target(&self) -> Target {
        self.setting.target
    }

    pub fn push(&mut self, step: impl Fn(&mut Wave, &mut Context) -> Flow + Send + 'static) {
        self.steps.push(Box::new(step));
    }

    /// Adds a step that is compiled for the host's vector units.
    pub fn push_wide(&mut self, step: impl WideStep) {
        self.steps.push(self.setting.cpu.step(step));
    }

    /// Says what the last step does.
    pub fn describe(&mut self, form: Form) {
        self.forms.resize(self.steps.len() - 1, None);
        self.forms.push(Some(form));
    }

    /// `form` also names the registers for the steps that only look.
    pub fn describe_the_rest(&mut self, form: &Form) {
        self.forms.resize(self.steps.len(), None);
        for own in &mut self.forms {
            match (&own, form) {
                (Some(Form::Looks(_)), Form::Opaque(named)) => {
                    *own = Some(Form::Looks(named.clone()));
                }
                (None | Some(Form::Looks(_)), _) => *own = Some(form.clone()),
                _ => {}
            }
        }
    }

    /// Completes the steps, and gives the form of each.
    pub fn finish(&mut self) -> Vec<Form> {
        if self.polls {
            let noting = |step: Step| -> Step {
                Box::new(move |wave, context| {
                    context.has_polled = true;
                    step(wave, context)
                })
            };
            self.steps = self.steps.drain(..).map(noting).collect();
        }
        self.forms.resize(self.steps.len(), None);
        let forms = self.forms.drain(..);
        forms.map(|form| form.unwrap_or(Form::Unbounded)).collect()
    }

    /// Adds a step that only changes registers.
    pub fn effect(&mut self, effect: impl Fn(&mut Wave) + Send + 'static) {
        self.push(move |wave, _| {
            effect(wave);
            Flow::Next
        });
    }

    pub fn fault(&mut self, fault: FaultKind) {
        self.falls_through = false;
        self.push(move |_, context| context.fail(fault.clone()));
        self.describe(Form::Fault);
    }

    /// The steps that `build` adds, as one step that another can run or skip.
    pub fn detached(&mut self, build: impl FnOnce(&mut Self) -> Lowered) -> Lowered<Step> {
        let start = self.steps.len();
        build(self)?;
        let steps = self.steps.split_off(start);
        self.forms.truncate(start);
        Ok(match <[Step; 1]>::try_from(steps) {
            Ok([only]) => only,
            Err(steps) => Box::new(move |wave, context| {
                let mut flows = steps.iter().map(|step| step(wave, context));
                flows.find(|&flow| flow != Flow::Next).unwrap_or(Flow::Next)
            }),
        })
    }

    /// Adds a step that takes a wave to `pc` in the current mode, if the condition holds.
    pub fn branch(&mut self, pc: u64, condition: Option<Condition>) {
        self.exit = Some(Place {
            pc,
            mode: self.mode,
        });
        let exit = self.exit_number;
        let flow = move |is_taken: bool| {
            if is_taken {
                Flow::Branch(exit)
            } else {
                Flow::Next
            }
        };
        match condition {
            None => self.push(move |_, _| flow(true)),
            Some(Condition {
                register: slot::SCC,
                if_zero,
            }) => self.push(move |wave, _| flow((wave.scalar(slot::SCC) == 0) == if_zero)),
            Some(Condition { register, if_zero }) => {
                self.push(move |wave, _| flow((wave.mask(register) == 0) == if_zero))
            }
        }
        self.falls_through = condition.is_some();
        self.describe(Form::Branch { condition, exit });
    }

    /// Rows that are free until the instruction ends.
    pub fn temporary(&mut self, dwords: u8) -> Lowered<u16> {
        let first = self.next_row;
        self.next_row += u16::from(dwords);
        if self.next_row > row::FIRST_VGPR {
            return Err(Refusal("its modifiers need too many temporary registers"));
        }
        Ok(first)
    }

    /// The rows and scalar registers that the instruction has taken.
    pub fn temporaries(&self) -> (Range<u16>, Range<u8>) {
        (
            row::FIRST_TEMPORARY..self.next_row,
            slot::FIRST_TEMPORARY..self.next_slot,
        )
    }

    /// A pair of scalar registers that is free until the instruction ends.
    pub fn temporary_slot(&mut self) -> u8 {
        self.next_slot += 2;
        self.next_slot - 2
    }

    pub fn operand_for_row(row: u16, dwords: u8) -> Operand {
        Operand::Vgpr {
            index: FIRST_INTERNAL_VGPR + row,
            dwords,
        }
    }

    /// The first of `dwords` rows of a vector operand.
    pub fn rows(&self, operand: Option<Operand>, dwords: u8) -> Lowered<u16> {
        let Some(Operand::Vgpr { index, .. }) = operand else {
            return Err(BAD_OPERAND);
        };
        let register = match index {
            FIRST_INTERNAL_VGPR.. => return Ok(index - FIRST_INTERNAL_VGPR),
            FIRST_AGPR.. => u32::from(index - FIRST_AGPR) + self.setting.accum_offset,
            _ => index.into(),
        };
        if register + u32::from(dwords) > self.setting.vgprs {
            return Err(Refusal(
                "it uses a register that the kernel did not allocate",
            ));
        }
        Ok(row::FIRST_VGPR + register as u16)
    }

    /// The slot that a scalar result goes to.
    pub fn scalar_destination(&self, operand: Option<Operand>) -> Lowered<u8> {
        match operand {
            Some(Operand::Sgpr { index, dwords }) if index.saturating_add(dwords) <= slot::ZERO => {
                Ok(index)
            }
            Some(Operand::Special(Special::Scc)) => Ok(slot::SCC),
            Some(Operand::Null) => Ok(slot::SINK),
            _ => Err(BAD_OPERAND),
        }
    }

    pub fn source(&mut self, operand: Option<Operand>, kind: Kind) -> Lowered<Source> {
        match operand {
            Some(Operand::Vgpr { .. }) if kind != Kind::Flag => {
                self.rows(operand, kind.dwords()).map(Source::Row)
            }
            _ => self.uniform(operand, kind).map(Source::Uniform),
        }
    }

    pub fn uniform(&mut self, operand: Option<Operand>, kind: Kind) -> Lowered<Uniform> {
        Ok(Uniform::constant(match operand.ok_or(BAD_OPERAND)? {
            Operand::Sgpr { index, .. } => return Ok(Uniform::register(index)),
            Operand::Special(special) => return self.special(special),
            Operand::Vgpr { .. } => return Err(BAD_OPERAND),
            Operand::Null => 0,
            Operand::Integer(value) => i64::from(value) as u64,
            Operand::Float(value) => inline_float(value, kind),
            Operand::Literal(value) if kind == Kind::Double => join(0, value),
            Operand::Literal(value) if kind == Kind::SignedInt64 => i64::from(value as i32) as u64,
            Operand::Literal(value) => value.into(),
        }))
    }

    /// Like [`Self::uniform`], but an absent operand is zero.
    pub fn uniform_or_zero(&mut self, operand: Option<Operand>, kind: Kind) -> Lowered<Uniform> {
        self.uniform(operand.or(Some(Operand::Null)), kind)
    }

    fn special(&mut self, special: Special) -> Lowered<Uniform> {
        let is_empty = |lowering: &mut Self, mask: u8| {
            let result = lowering.temporary_slot();
            lowering.effect(move |wave| wave.set_pair(result, (wave.mask(mask) == 0).into()));
            Uniform::register(result)
        };
        Ok(match special {
            Special::SharedBase => Uniform::constant(join(0, SHARED_APERTURE)),
            Special::SharedLimit => Uniform::constant(join(u32::MAX, SHARED_APERTURE)),
            Special::PrivateBase => Uniform::constant(join(0, PRIVATE_APERTURE)),
            Special::PrivateLimit => Uniform::constant(join(u32::MAX, PRIVATE_APERTURE)),
            Special::Scc => Uniform::register(slot::SCC),
            Special::Vccz => is_empty(self, sgpr::VCC),
            Special::Execz => is_empty(self, sgpr::EXEC),
            Special::PopsExitingWaveId | Special::LdsDirect => return Err(GRAPHICS),
        })
    }

    /// Runs `operation` on the lanes of `enable`.
    pub fn wire(
        &mut self,
        operation: &Operation,
        inputs: &[Source],
        result: u16,
        flags: u8,
        enable: u8,
    ) {
        let mut sources = [Source::constant(0); MAX_SOURCES];
        sources[..inputs.len()].copy_from_slice(inputs);
        let wiring = Wiring {
            sources,
            result,
            flags,
            enable,
        };
        self.steps.push(operation.step(self.setting.cpu, &wiring));
        self.describe(Form::Lanewise(Box::new((operation.clone(), wiring))));
    }

    /// Writes the result of `operation` to the enabled lanes of `result`.
    pub fn assign(&mut self, result: u16, operation: &Operation, inputs: &[Source]) {
        self.wire(operation, inputs, result, slot::SINK, self.enable);
    }

    pub fn copy(&mut self, result: u16, from: Source) {
        self.assign(result, &identity(), &[from]);
    }

    /// The result of `operation` in every lane: a constant if its inputs are, or else a temporary.
    pub fn compute(&mut self, operation: &Operation, inputs: &[Source]) -> Lowered<Source> {
        if let [Source::Uniform(input)] = inputs
            && let Some(constant) = input.as_constant()
        {
            let ([low, high], _) = operation.evaluate([split(constant); _]);
            return Ok(Source::constant(join(low, high)));
        }
        self.compute_row(operation, inputs).map(Source::Row)
    }

    pub fn compute_row(&mut self, operation: &Operation, inputs: &[Source]) -> Lowered<u16> {
        let result = self.temporary(operation.signature.result.map_or(0, Kind::dwords))?;
        self.wire(operation, inputs, result, slot::SINK, slot::ALL_LANES);
        Ok(result)
    }

    /// A private copy of a 32-bit source.
    pub fn snapshot(&mut self, source: Source) -> Lowered<u16> {
        self.compute_row(&identity(), &[source])
    }

    /// A 32-bit source as a row, spreading it if it is uniform.
    pub fn as_row(&mut self, source: Source) -> Lowered<u16> {
        match source {
            Source::Row(row) => Ok(row),
            Source::Uniform(_) => self.snapshot(source),
        }
    }
}

pub(crate) fn identity() -> Operation {
    compiled!([0b0, 0b1] |x: u32| x)
}

fn inline_float(constant: InlineFloat, kind: Kind) -> u64 {
    let value: f64 = match constant {
        InlineFloat::Half => 0.5,
        InlineFloat::MinusHalf => -0.5,
        InlineFloat::One => 1.0,
        InlineFloat::MinusOne => -1.0,
        InlineFloat::Two => 2.0,
        InlineFloat::MinusTwo => -2.0,
        InlineFloat::Four => 4.0,
        InlineFloat::MinusFour => -4.0,
        // The hardware's constant is truncated, so it is one below the nearest double.
        InlineFloat::InverseTwoPi => f64::from_bits(0x3fc4_5f30_6dc9_c882),
    };
    match kind {
        Kind::Half | Kind::HalfPair => F16(value as f32).to_bits().into(),
        _ if kind.is_wide() => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}
