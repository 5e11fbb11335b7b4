//! Follows the values that depend only on the lane, through the first pass of a kernel's first wave.
//! That gives the LDS addresses and shuffle patterns which are fixed in the code.

use wavelift_arch::{Generation, Target};
use wavelift_isa::{Body, KernelDescriptor, Operand, ScalarAlu, VectorAlu, VectorForm, sgpr};

use super::values::Value;
use super::{Code, Control, Op, vgprs};

/// The address operand of a `ds_` instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KnownAddress {
    pub op: usize,
    pub lanes: u64,
    /// Unless `is_exact`, all are off by the same number, or hold only in one pass of a loop.
    pub values: [u32; 64],
    pub is_exact: bool,
}

#[derive(Clone)]
struct State {
    vectors: Vec<Value>,
    /// With whether each is a guess.
    scalars: [(Option<u32>, bool); 128],
    is_wide: bool,
}

/// `width` is the workgroup's size in x, and `threads` the most threads that it has.
pub(crate) fn known_addresses(
    code: &Code,
    target: Target,
    descriptor: &KernelDescriptor,
    width: usize,
    threads: u32,
) -> Vec<KnownAddress> {
    let wave_lanes = descriptor.wave_size.lanes();
    let mut start = State {
        vectors: vec![Value::default(); descriptor.vgprs.clamp(2, 256) as usize],
        scalars: [(None, false); 128],
        is_wide: wave_lanes == 64,
    };
    let exec = !u64::MAX.unbounded_shl(wave_lanes.min(threads));
    start.set_mask(sgpr::EXEC, Some(exec), false);
    if target.generation() == Generation::Gfx10 {
        start.vectors[0] = Value::by_lane(|lane| (lane % width) as u32);
        start.vectors[1] = Value::by_lane(|lane| (lane / width) as u32);
    } else {
        start.vectors[0] = Value::by_lane(|lane| ((lane % width) | (lane / width) << 10) as u32);
    }

    let flow = &code.flow;
    let is_lds = |op: &Op| matches!(op.instruction.body, Body::Lds(_));
    let mut left = code.ops.iter().filter(|op| is_lds(op)).count();
    let mut entering: Vec<Option<Box<State>>> = vec![None; flow.blocks.len()];
    let mut is_done = vec![false; flow.blocks.len()];
    if let Some(first) = flow.blocks.iter().position(|b| b.ops.start == code.entry) {
        entering[first] = Some(start.into());
    }
    let (mut known, mut loops) = (Vec::new(), flow.loops.iter().peekable());
    for &number in &flow.order {
        let headed = loops.next_if(|one| one.header == number);
        is_done[number] = true;
        let Some(mut state) = entering[number].take().filter(|_| left > 0) else {
            continue;
        };
        for &inner in headed.iter().flat_map(|one| &one.blocks) {
            let ops = &code.ops[flow.blocks[inner].ops.clone()];
            ops.iter()
                .flat_map(Op::results)
                .for_each(|result| state.doubt(result));
        }
        for index in flow.blocks[number].ops.clone() {
            let op = &code.ops[index];
            left -= usize::from(is_lds(op));
            known.extend(state.address(index, op));
            state.step(op);
        }
        for &next in flow.blocks[number]
            .successors
            .iter()
            .filter(|&&next| !is_done[next])
        {
            match &mut entering[next] {
                Some(other) => other.merge(&state),
                empty => *empty = Some(state.clone()),
            }
        }
    }
    known.sort_unstable_by_key(|address| address.op);
    known
}

impl State {
    fn merge(&mut self, other: &Self) {
        for (own, other) in self.vectors.iter_mut().zip(&other.vectors) {
            if own.valid != 0 {
                own.merge(other);
            }
        }
        for (own, other) in self.scalars.iter_mut().zip(other.scalars) {
            *own = (own.0.filter(|_| own.0 == other.0), own.1 | other.1);
        }
    }

    /// The register changes around a loop.
    fn doubt(&mut self, operand: Operand) {
        self.vectors_of(operand)
            .for_each(|value| value.is_guess = true);
        self.scalars_of(operand).for_each(|value| value.1 = true);
    }

    fn forget(&mut self, operand: Operand) {
        self.vectors_of(operand)
            .for_each(|value| *value = Value::default());
        self.scalars_of(operand)
            .for_each(|value| *value = (None, false));
    }

    fn vectors_of(&mut self, operand: Operand) -> impl Iterator<Item = &mut Value> {
        let range = vgprs(Some(operand));
        (self.vectors.iter_mut().skip(range.start.into())).take(range.len())
    }

    fn scalars_of(&mut self, operand: Operand) -> impl Iterator<Item = &mut (Option<u32>, bool)> {
        let (index, dwords) = match operand {
            Operand::Sgpr { index, dwords } => (index, dwords),
            _ => (0, 0),
        };
        (self.scalars.iter_mut().skip(index.into())).take(dwords.into())
    }

    fn value(&self, operand: Option<Operand>) -> Value {
        match operand {
            Some(Operand::Vgpr { index, .. }) => {
                (self.vectors.get(usize::from(index)).cloned()).unwrap_or_default()
            }
            Some(Operand::Sgpr { index, .. }) => {
                let (base, is_guess) = self.scalars[usize::from(index) % 128];
                Value {
                    is_guess,
                    ..Value::uniform(base)
                }
            }
            Some(Operand::Integer(number)) => Value::uniform(Some(i32::from(number) as u32)),
            Some(Operand::Literal(bits)) => Value::uniform(Some(bits)),
            Some(Operand::Null) => Value::uniform(Some(0)),
            Some(_) => Value::uniform(None),
            None => Value::default(),
        }
    }

    fn mask(&self, operand: Option<Operand>) -> Option<u64> {
        match operand? {
            Operand::Sgpr { index, .. } => {
                let half = |index: u8| self.scalars[usize::from(index) % 128].0.map(u64::from);
                Some(
                    half(index)?
                        | if self.is_wide {
                            half(index + 1)? << 32
                        } else {
                            0
                        },
                )
            }
            Operand::Integer(number) => Some(i64::from(number) as u64),
            Operand::Literal(bits) if !self.is_wide => Some(bits.into()),
            _ => None,
        }
    }

    fn set_mask(&mut self, index: u8, mask: Option<u64>, is_guess: bool) {
        for half in 0..=usize::from(self.is_wide) {
            let bits = mask.map(|mask| (mask >> (32 * half)) as u32);
            self.scalars[(usize::from(index) + half) % 128] = (bits, is_guess);
        }
    }

    fn exec(&self) -> Option<u64> {
        self.mask(Some(Operand::Sgpr {
            index: sgpr::EXEC,
            dwords: 2,
        }))
    }

    fn address(&self, op: usize, instruction: &Op) -> Option<KnownAddress> {
        let Body::Lds(access) = &instruction.instruction.body else {
            return None;
        };
        let (value, lanes) = (self.value(access.address), self.exec()?);
        (lanes != 0 && lanes & !value.valid == 0).then(|| KnownAddress {
            op,
            lanes,
            values: std::array::from_fn(|lane| value.at(lane)),
            is_exact: value.base.is_some() && !value.is_guess,
        })
    }

    fn step(&mut self, op: &Op) {
        match &op.instruction.body {
            _ if op.traits.control == Control::Call => {
                self.vectors.fill(Value::default());
                self.scalars[..sgpr::EXEC.into()].fill((None, false));
            }
            Body::Scalar(alu) if alu.dst.is_some() => self.scalar(op, alu),
            Body::Vector(alu) if alu.mask_dst.is_some() && alu.dst.is_none() => {
                self.compare(op, alu);
            }
            Body::Vector(alu) => {
                let value = self.vector(&op.name()[2..], alu);
                op.results().for_each(|result| self.forget(result));
                self.assign(alu.dst, value);
                if op.name().starts_with("v_swap") || op.name().ends_with("swap_b32") {
                    op.sources().for_each(|source| self.forget(source));
                }
            }
            Body::Dual(halves) => {
                let half = |(name, alu): &(&str, VectorAlu)| {
                    (
                        alu.dst,
                        self.vector(name.trim_start_matches("v_dual_"), alu),
                    )
                };
                for (result, value) in halves.each_ref().map(half) {
                    self.assign(result, value);
                }
            }
            _ => op.results().for_each(|result| self.forget(result)),
        }
    }

    fn assign(&mut self, result: Option<Operand>, mut value: Value) {
        value.valid &= self.exec().unwrap_or(0);
        if let Some(register) = result.and_then(|result| self.vectors_of(result).next()) {
            *register = value;
        }
    }

    fn vector(&self, name: &str, alu: &VectorAlu) -> Value {
        let is_bitop = name == "bitop3_b32";
        let is_modified = alu.neg | alu.abs | alu.op_sel != 0 || alu.clamp;
        if alu.form != VectorForm::Plain || is_modified && !is_bitop {
            return Value::default();
        }
        let mut sources = alu.src.map(|source| self.value(source));
        if sources[0].valid == 0 {
            return Value::default();
        }
        if name == "cndmask_b32" {
            let Some(mask) = self.mask(alu.src[2]).filter(|_| sources[1].valid != 0) else {
                return Value::default();
            };
            sources[2] = Value {
                is_guess: sources[2].is_guess,
                ..Value::by_lane(|lane| (mask >> lane & 1) as u32)
            };
        }
        if !is_bitop {
            return Value::of_operation(name, &sources);
        }
        Value::compute(sources.each_ref(), false, |[a, b, c]| {
            let literal = |bits: u32, is_set: bool| if is_set { bits } else { !bits };
            let rows = (0..8).filter(|row| alu.truth_table() >> row & 1 == 1);
            rows.fold(0, |sum, row| {
                sum | literal(a, row & 4 != 0) & literal(b, row & 2 != 0) & literal(c, row & 1 != 0)
            })
        })
    }

    fn compare(&mut self, op: &Op, alu: &VectorAlu) {
        let (a, b) = (self.value(alu.src[0]), self.value(alu.src[1]));
        let mut words = op.name().split('_').skip(2);
        let (relation, kind) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
        let is_plain = alu.form == VectorForm::Plain && matches!(kind, "i32" | "u32");
        let is_exact = is_plain && a.base.is_some() && b.base.is_some();
        let is_bound = matches!(relation, "lt" | "le" | "gt" | "ge") && !kind.starts_with('f');
        let holds = |lane: &usize| {
            let widen = |bits: u32| match kind {
                "i32" => i64::from(bits as i32),
                _ => bits.into(),
            };
            let order = widen(a.at(*lane)).cmp(&widen(b.at(*lane)));
            match relation {
                "lt" => order.is_lt(),
                "le" => order.is_le(),
                "gt" => order.is_gt(),
                "ge" => order.is_ge(),
                "eq" => order.is_eq(),
                _ => order.is_ne(),
            }
        };
        let mask = self
            .exec()
            .and_then(|exec| match exec & !(a.valid & b.valid) {
                0 if is_exact => {
                    Some(exec & (0..64).filter(holds).fold(0, |m, lane| m | 1 << lane))
                }
                // Most waves pass a test such as `i < n` whole.
                _ if is_bound && a.valid | b.valid != 0 => Some(exec),
                _ => None,
            });
        let is_guess = !is_exact || a.is_guess || b.is_guess;
        if let Some(Operand::Sgpr { index, .. }) = alu.mask_dst {
            self.set_mask(index, mask, is_guess);
        }
        if op.name().starts_with("v_cmpx") {
            self.set_mask(sgpr::EXEC, mask, is_guess);
        }
    }

    fn scalar(&mut self, op: &Op, alu: &ScalarAlu) {
        let (Some(result @ Operand::Sgpr { index, dwords }), name) = (alu.dst, &op.name()[2..])
        else {
            return;
        };
        if name.starts_with("cmpk") {
            return;
        }
        let sources = alu.src.map(|source| self.value(source));
        let is_guess = sources.iter().any(|source| source.is_guess);
        let (a, exec) = (self.mask(alu.src[0]), self.exec());
        let b = match op.traits.saves_exec {
            true => exec,
            false => self.mask(alu.src[1]),
        };
        let both = |operation: fn(u64, u64) -> u64| Some(operation(a?, b?));
        let operation = name
            .rsplit_once('_')
            .map_or(name, |(operation, _)| operation);
        let mask = match operation.trim_end_matches("_saveexec") {
            _ if dwords != 1 + u8::from(self.is_wide) => None,
            "mov" => a,
            "and" => both(|a, b| a & b),
            "andn2" | "and_not1" => both(|a, b| a & !b),
            "xor" => both(|a, b| a ^ b),
            // Lanes that were set aside come back, whichever of them went on.
            "or" if index == sgpr::EXEC => both(|a, b| a | b).or(b),
            "or" => both(|a, b| a | b),
            _ => None,
        };
        self.forget(result);
        if op.traits.saves_exec {
            self.set_mask(index, exec, false);
            self.set_mask(sgpr::EXEC, mask, is_guess);
        } else if mask.is_some() {
            self.set_mask(index, mask, is_guess);
        } else if dwords == 1 {
            let value = match (name, alu.immediate) {
                ("movk_i32", Some(bits)) => Some(bits as i16 as u32),
                _ => Value::of_operation(name, &sources).base,
            };
            self.scalars[usize::from(index) % 128] = (value, is_guess);
        }
    }
}
