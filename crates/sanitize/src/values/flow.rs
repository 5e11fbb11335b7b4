//! Carries marks through one instruction of a traced wave, just before it runs.

use smallvec::SmallVec;
use wavelift_isa::{Body, Operand, ScalarAlu, Special, VectorAlu, VectorForm, sgpr};

use super::{
    Class, Effect, Mark, Use,
    effect::{Bits, Rule},
    marks::SCC,
};
use crate::{
    code::{Plan, Role, operands},
    low_bits,
    probe::Actor,
};

/// One lane of an operand of up to two dwords.
#[derive(Clone, Copy, Default)]
pub(super) struct Source {
    pub marks: [Mark; 2],
    pub value: u64,
}

pub(super) fn pair(suspect: u64, origin: Mark) -> [Mark; 2] {
    [
        origin.with(suspect as u32),
        origin.with((suspect >> 32) as u32),
    ]
}

pub(super) fn sgprs(index: u8, dwords: u8) -> Option<Operand> {
    Some(Operand::Sgpr { index, dwords })
}

impl Source {
    pub(super) fn bits(self) -> Bits {
        Bits {
            suspect: u64::from(self.marks[1].bits) << 32 | u64::from(self.marks[0].bits),
            value: self.value,
        }
    }

    pub(super) fn origin(self) -> Mark {
        self.marks[0].or(self.marks[1])
    }
}

impl Actor<'_> {
    pub fn follow(&mut self, plan: &Plan) {
        if self.wave.registers.is_empty() {
            return;
        }
        let [effect, second] = plan.effects();
        match &plan.instruction.body {
            Body::Scalar(alu) => self.follow_scalar(plan.instruction.mnemonic, effect, alu),
            Body::Vector(alu) if matches!(effect.rule, Rule::ReadLane | Rule::WriteLane) => {
                self.move_lane(effect, alu)
            }
            Body::Vector(alu) if plan.role == Role::Shuffle && alu.form == VectorForm::Plain => {
                self.follow_shuffle(plan, alu.src[0], alu.dst);
            }
            Body::Vector(alu) => {
                let outcome = self.compute(plan, effect, alu);
                self.write(plan.instruction.mnemonic, alu, outcome);
            }
            Body::Dual(both) => {
                let outcomes = [
                    self.compute(plan, effect, &both[0].1),
                    self.compute(plan, second, &both[1].1),
                ];
                for ((name, alu), outcome) in both.iter().zip(outcomes) {
                    self.write(name, alu, outcome);
                }
            }
            Body::Lds(access) if plan.role == Role::Shuffle => {
                self.follow_shuffle(plan, access.data[0].or(access.address), access.dst);
            }
            _ => self.follow_memory(plan),
        }
    }

    pub(super) fn mask_dwords(&self) -> u8 {
        (self.view.lane_count() / 32) as u8
    }

    /// The lanes in which an operand holds a mark.
    pub(super) fn marked_lanes(&self, operand: Operand) -> u64 {
        let registers = &self.wave.registers;
        match operand {
            Operand::Vgpr { index, dwords } => {
                let first = self.launch.kernel.register(index);
                (first..first + u16::from(dwords))
                    .fold(0, |any, register| any | registers.lanes(register))
            }
            Operand::Sgpr { index, dwords }
                if (index..index + dwords).any(|one| !registers.scalar(one).is_clean()) =>
            {
                u64::MAX
            }
            _ => 0,
        }
    }

    pub(super) fn mark_in(&self, operand: Operand, dword: u8, lane: usize) -> Mark {
        let registers = &self.wave.registers;
        match operand {
            Operand::Vgpr { index, dwords } if dword < dwords => {
                registers.vector(self.launch.kernel.register(index) + u16::from(dword), lane)
            }
            Operand::Sgpr { index, dwords } if dword < dwords => registers.scalar(index + dword),
            Operand::Special(Special::Scc) if dword == 0 => registers.scalar(SCC),
            _ => Mark::CLEAN,
        }
    }

    /// The low two dwords. Constants that are no integers count as all ones.
    pub fn value_in(&self, operand: Option<Operand>, lane: usize) -> u64 {
        let dword = |dword: u8| match operand {
            Some(Operand::Vgpr { index, dwords }) if dword < dwords => {
                let row = self
                    .view
                    .vgpr(self.launch.kernel.register(index) + u16::from(dword));
                row.and_then(|row| row.get(lane).copied())
            }
            Some(Operand::Sgpr { index, dwords }) if dword < dwords => {
                self.view.sgpr(index + dword)
            }
            _ => None,
        };
        match operand {
            Some(Operand::Integer(value)) => i64::from(value) as u64,
            Some(Operand::Literal(value)) => value.into(),
            Some(Operand::Special(Special::Scc)) => self.view.scc().into(),
            Some(Operand::Float(_) | Operand::Special(_)) => u64::MAX,
            _ => u64::from(dword(1).unwrap_or(0)) << 32 | u64::from(dword(0).unwrap_or(0)),
        }
    }

    pub(super) fn source(&self, operand: Option<Operand>, lane: usize) -> Source {
        Source {
            marks: [0, 1].map(|dword| {
                operand.map_or(Mark::CLEAN, |operand| self.mark_in(operand, dword, lane))
            }),
            value: self.value_in(operand, lane),
        }
    }

    /// Settles the marks that do not survive a computation.
    pub(super) fn consume(&mut self, source: &mut Source, how: Option<Use>) {
        for mark in &mut source.marks {
            if mark.class() != Class::Undefined {
                let counts = how.or((mark.class() == Class::HighHalf).then_some(Use::Branch));
                counts.inspect(|&how| self.used(*mark, how));
                *mark = Mark::CLEAN;
            }
        }
    }

    /// How an instruction uses the marks that stop at it. To pick out fixed bits is no use.
    pub(super) fn usage(
        effect: &Effect,
        sources: &[Option<Operand>],
        is_whole: bool,
    ) -> Option<Use> {
        let has_constant = sources
            .iter()
            .flatten()
            .any(|&source| operands::is_constant(source));
        match effect.rule {
            Rule::And(_) | Rule::ShiftRight { .. } | Rule::Field { .. } if has_constant => None,
            Rule::Carry | Rule::Whole | Rule::Packed(32)
                if is_whole && !effect.has_narrow_sources =>
            {
                Some(Use::Arithmetic)
            }
            _ => Some(Use::Branch),
        }
    }

    pub(super) fn set_scalars(&mut self, operand: Option<Operand>, marks: [Mark; 2]) {
        let Some(Operand::Sgpr { index, dwords }) = operand else {
            return;
        };
        for dword in 0..dwords {
            let mark = marks.get(usize::from(dword)).copied().unwrap_or_default();
            match index + dword {
                sgpr::EXEC.. => self.used(mark, Use::Branch),
                register => self.wave.registers.set_scalar(register, mark),
            }
        }
    }

    fn follow_scalar(&mut self, name: &str, effect: &Effect, alu: &ScalarAlu) {
        let scc = Some(Operand::Special(Special::Scc));
        if let Some(condition) = name.strip_prefix("s_cbranch_") {
            let tested = match &condition[..3] {
                "scc" => scc,
                "vcc" => sgprs(sgpr::VCC, self.mask_dwords()),
                _ => None,
            };
            let tested = self.source(tested, 0);
            // A known bit that is set decides it.
            if tested.value & !tested.bits().suspect == 0
                || tested.origin().class() != Class::Undefined
            {
                tested
                    .marks
                    .into_iter()
                    .for_each(|mark| self.used(mark, Use::Branch));
            }
            return;
        }
        let compares = name.starts_with("s_cmp") || name.starts_with("s_bitcmp");
        if alu.dst.is_none() && !compares {
            return;
        }
        let exec = sgprs(sgpr::EXEC, self.mask_dwords());
        let sets_exec = name.contains("exec_b");
        let mut all = [
            alu.src[0],
            if sets_exec { exec } else { alu.src[1] },
            alu.src[2],
            None,
        ];
        all[3] = alu
            .dst
            .filter(|_| effect.accumulates)
            .or(scc.filter(|_| effect.takes_flag));
        let mut sources = all.map(|operand| self.source(operand, 0));
        if let Some(marks) = high_half(effect, &sources) {
            self.wave.registers.set_scalar(SCC, Mark::CLEAN);
            return self.set_scalars(alu.dst, marks);
        }
        let marks = match effect.rule {
            Rule::Move => return self.set_scalars(alu.dst, sources[0].marks),
            Rule::Choose if sources[3].origin().is_clean() => {
                return self.set_scalars(alu.dst, sources[usize::from(!self.view.scc())].marks);
            }
            Rule::Choose => return self.set_scalars(alu.dst, pair(u64::MAX, sources[3].origin())),
            _ => {
                let how = Self::usage(effect, &all, true);
                sources
                    .iter_mut()
                    .for_each(|source| self.consume(source, how));
                let present = all
                    .iter()
                    .zip(sources)
                    .filter(|(operand, _)| operand.is_some());
                let inputs: SmallVec<[Bits; 4]> =
                    present.map(|(_, source)| source.bits()).collect();
                let origin = sources
                    .iter()
                    .fold(Mark::CLEAN, |first, source| first.or(source.origin()));
                let (result, width) = (
                    effect.apply(&inputs),
                    low_bits(if effect.is_wide { 64 } else { 32 }),
                );
                let origin = if effect.computes() {
                    origin.computed()
                } else {
                    origin
                };
                let is_unsure =
                    result.suspect & width != 0 && result.value & !result.suspect & width == 0;
                let sets_scc = compares || matches!(effect.rule, Rule::And(_) | Rule::Or(_));
                self.wave
                    .registers
                    .set_scalar(SCC, origin.with((is_unsure && sets_scc).into()));
                pair(result.suspect, origin)
            }
        };
        if sets_exec {
            self.set_scalars(exec, marks);
        }
        if !compares {
            self.set_scalars(alu.dst, if sets_exec { [Mark::CLEAN; 2] } else { marks });
        }
    }

    fn move_lane(&mut self, effect: &Effect, alu: &VectorAlu) {
        let lane = match alu.src[1] {
            Some(_) => self.value_in(alu.src[1], 0) as usize,
            None => self.view.exec().trailing_zeros() as usize,
        } % self.view.lane_count();
        let marks = self.source(alu.src[0], lane).marks;
        match (effect.rule, alu.dst) {
            (Rule::WriteLane, Some(Operand::Vgpr { index, .. })) => {
                self.wave.registers.set_vector(index, lane, marks[0])
            }
            _ => self.set_scalars(alu.dst, marks),
        }
    }
}

/// A shift of 64 bits down by 32 only moves a dword.
pub(super) fn high_half(effect: &Effect, sources: &[Source; 4]) -> Option<[Mark; 2]> {
    let (value, amount) = (
        usize::from(effect.is_reversed),
        usize::from(!effect.is_reversed),
    );
    let shifts = effect.is_wide && effect.rule == Rule::ShiftRight { is_signed: false };
    (shifts && sources[amount].value == 32).then_some([sources[value].marks[1], Mark::CLEAN])
}
