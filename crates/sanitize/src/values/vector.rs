//! Carries marks through a vector instruction, lane by lane.

use smallvec::SmallVec;
use wavelift_emu::source_lane;
use wavelift_isa::{Operand, Select, UnusedBits, VectorAlu, VectorForm, sgpr};

use super::{
    Effect, Mark, Use,
    effect::{Bits, Rule, span},
    flow::{Source, high_half, pair, sgprs},
};
use crate::{bits, code::Plan, low_bits, probe::Actor};

/// What a vector instruction does to its destination's marks.
pub(super) struct Outcome {
    written: u64,
    marks: Vec<(usize, [Mark; 2])>,
}

impl Actor<'_> {
    /// The lane that each lane takes its first source from, and the lanes that are written.
    fn route(
        &self,
        plan: &Plan,
        alu: &VectorAlu,
    ) -> (impl Fn(usize) -> Option<usize> + use<>, u64) {
        let (exec, mut from) = (self.view.exec(), None);
        let mut written = exec & crate::checks::shuffle::enabled_lanes(alu.form);
        let keeps = matches!(alu.form, VectorForm::Dpp16(dpp) if !dpp.bound_ctrl);
        if matches!(alu.form, VectorForm::Dpp16(_) | VectorForm::Dpp8 { .. }) {
            let from = from.insert([None; 64]);
            for lane in bits(exec) {
                let source = source_lane(&plan.instruction, lane as u32);
                from[lane] = source
                    .map(|lane| lane as u8)
                    .filter(|lane| exec >> lane & 1 == 1);
                if keeps && from[lane].is_none() {
                    written &= !(1 << lane);
                }
            }
        }
        (
            move |lane: usize| from.map_or(Some(lane), |from| from[lane].map(usize::from)),
            written,
        )
    }

    pub(super) fn compute(&mut self, plan: &Plan, effect: &Effect, alu: &VectorAlu) -> Outcome {
        let (from, written) = self.route(plan, alu);
        let mut all = [
            alu.src[0],
            alu.src[1],
            alu.src[2],
            alu.dst.filter(|_| effect.accumulates),
        ];
        let flags = effect
            .takes_flag
            .then(|| all[2].take().or(sgprs(sgpr::VCC, self.mask_dwords())));
        let mut flags = self.source(flags.flatten(), 0);
        self.consume(&mut flags, Some(Use::Branch));
        let first = all[0].map_or(0, |operand| self.marked_lanes(operand));
        let marked = all[1..]
            .iter()
            .flatten()
            .fold(flags.bits().suspect, |any, &one| {
                any | self.marked_lanes(one)
            });
        let mut marks = Vec::new();
        for lane in bits(if first | marked == 0 { 0 } else { written }) {
            if marked >> lane & 1 == 0 && from(lane).is_none_or(|from| first >> from & 1 == 0) {
                continue;
            }
            let mut sources = all.map(|operand| self.source(operand, lane));
            if from(lane) != Some(lane) {
                sources[0] =
                    from(lane).map_or_else(Source::default, |from| self.source(all[0], from));
            }
            let flag = flags.marks[lane / 32].within(1 << (lane % 32));
            let is_moved = !matches!(alu.form, VectorForm::Sdwa(_)) && !effect.has_narrow_result;
            let half = |index: usize| sources[index].marks[usize::from(alu.op_sel >> index & 1)];
            let result = match effect.rule {
                Rule::Move if is_moved => sources[0].marks,
                _ if let Some(marks) = high_half(effect, &sources) => marks,
                Rule::PackedMove => [half(0), half(1)],
                Rule::Choose if is_moved && flag.is_clean() => {
                    sources[(flags.value >> lane & 1) as usize].marks
                }
                _ => {
                    let how = Self::usage(effect, &all, is_moved && effect.part == Select::Dword);
                    sources
                        .iter_mut()
                        .for_each(|source| self.consume(source, how));
                    let old = self.source(alu.dst, lane).marks[0];
                    combine(
                        effect,
                        alu,
                        &all,
                        sources,
                        (flag, flags.value >> lane & 1),
                        old,
                    )
                }
            };
            marks.push((lane, result));
        }
        Outcome { written, marks }
    }

    pub(super) fn write(
        &mut self,
        name: &str,
        alu: &VectorAlu,
        Outcome { written, marks }: Outcome,
    ) {
        if let Some(Operand::Vgpr { index, dwords }) = alu.dst {
            let first = self.launch.kernel.register(index);
            for dword in 0..u16::from(dwords) {
                self.wave.registers.clear_lanes(first + dword, written);
                for (lane, marks) in marks.iter().filter(|_| dword < 2) {
                    self.wave
                        .registers
                        .set_vector(first + dword, *lane, marks[usize::from(dword)]);
                }
            }
        } else {
            self.set_scalars(alu.dst, [Mark::CLEAN; 2]);
        }
        let mut mask = [Mark::CLEAN; 2];
        for (lane, marks) in marks.iter().filter(|_| name.starts_with("v_cmp")) {
            let bit = marks[0].with(u32::from(!marks[0].is_clean()) << (lane % 32));
            mask[lane / 32] = mask[lane / 32].or(bit);
        }
        self.set_scalars(alu.mask_dst, mask);
        if name.starts_with("v_cmpx") {
            self.set_scalars(sgprs(sgpr::EXEC, self.mask_dwords()), mask);
        }
    }
}

/// One lane's result, with the parts that the instruction selects. `flag` is the mark and the value
/// of its bit of a lane mask.
fn combine(
    effect: &Effect,
    alu: &VectorAlu,
    operands: &[Option<Operand>; 4],
    sources: [Source; 4],
    flag: (Mark, u64),
    old: Mark,
) -> [Mark; 2] {
    let sdwa = match alu.form {
        VectorForm::Sdwa(sdwa) => Some(sdwa),
        _ => None,
    };
    let (mut inputs, mut origin) = (SmallVec::<[Bits; 4]>::new(), flag.0);
    for (index, source) in sources
        .into_iter()
        .enumerate()
        .filter(|(index, _)| operands[*index].is_some())
    {
        let mut input = source.bits().select(
            if index == 0 {
                effect.part
            } else {
                Select::Dword
            },
            false,
        );
        if let Some(sdwa) = sdwa.filter(|_| index < 2) {
            input = input.select(sdwa.src[index], sdwa.sign_extend[index]);
        }
        if effect.has_narrow_sources {
            input = input.select(Select::Word(alu.op_sel >> index & 1), false);
        }
        if let Rule::Packed(width) = effect.rule {
            let part = |select: u8| {
                input.suspect >> (width * (select >> index & 1)) & low_bits(width.into())
            };
            input.suspect = part(alu.op_sel) | part(alu.op_sel_hi) << width;
        }
        if input.suspect != 0 {
            origin = origin.or(source.origin());
        }
        inputs.push(input);
    }
    let suspect = match effect.rule {
        _ if !flag.0.is_clean() => u64::MAX,
        Rule::Move => inputs[0].suspect,
        Rule::Choose => inputs[flag.1 as usize].suspect,
        _ => effect.apply(&inputs).suspect,
    };
    let origin = if effect.computes() || !flag.0.is_clean() {
        origin.computed()
    } else {
        origin
    };
    let (part, keeps_rest) = match sdwa {
        _ if alu.dst.is_none() => return pair(suspect, origin),
        Some(sdwa) if sdwa.dst != Select::Dword => (sdwa.dst, sdwa.unused == UnusedBits::Preserve),
        _ if effect.has_narrow_result => (Select::Word(alu.op_sel >> 3 & 1), alu.op_sel >> 3 == 1),
        _ => return pair(suspect, origin),
    };
    let (offset, len) = span(part);
    let place = (low_bits(len.into()) << offset) as u32;
    let rest = old.within(if keeps_rest { !place } else { 0 });
    [
        origin.with((suspect << offset) as u32 & place).or(rest),
        Mark::CLEAN,
    ]
}
