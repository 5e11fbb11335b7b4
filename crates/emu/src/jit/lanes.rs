//! A register's value across the wave. Most integers in a kernel are a scalar plus a fixed pattern,
//! so their arithmetic is done once for the wave, under guards that the pattern survives it.

use std::rc::Rc;

use super::build::Builder;
use super::graph::{Id, Kind, WIDTH};
use crate::formula::{Formula, Line, Op, Shortcut};
use crate::wave::Row;

const SIGN: u32 = 1 << 31;
const BELOW: Op = Op::Less { signed: false };

/// Lane `l` holds `base + offsets[l]`. The least offset is zero.
#[derive(Clone)]
pub(super) struct Ramp {
    pub base: Id,
    offsets: Option<Rc<Row>>,
}

impl Ramp {
    pub fn offset(&self, lane: usize) -> u32 {
        self.offsets.as_ref().map_or(0, |offsets| offsets[lane])
    }

    pub fn is_uniform(&self) -> bool {
        self.offsets.is_none()
    }

    pub fn span(&self) -> u32 {
        (0..64).map(|lane| self.offset(lane)).max().unwrap_or(0)
    }

    /// The bits that any offset has among those of `mask`, and the largest such part.
    fn within(&self, mask: u32) -> (u32, u32) {
        let parts = (0..64).map(|lane| self.offset(lane) & mask);
        parts.fold((0, 0), |(any, most), part| (any | part, most.max(part)))
    }
}

/// At least one of the two is known.
#[derive(Clone)]
pub(super) struct Lanes {
    pub ramp: Option<Ramp>,
    pub vectors: Option<Rc<[Id]>>,
}

impl From<Ramp> for Lanes {
    fn from(ramp: Ramp) -> Self {
        Self {
            ramp: Some(ramp),
            vectors: None,
        }
    }
}

impl FromIterator<Id> for Lanes {
    fn from_iter<I: IntoIterator<Item = Id>>(vectors: I) -> Self {
        Self {
            ramp: None,
            vectors: Some(vectors.into_iter().collect()),
        }
    }
}

impl Lanes {
    pub fn uniform(base: Id) -> Self {
        Ramp {
            base,
            offsets: None,
        }
        .into()
    }

    pub fn as_uniform(&self) -> Option<Id> {
        self.ramp
            .as_ref()
            .filter(|ramp| ramp.is_uniform())
            .map(|ramp| ramp.base)
    }
}

impl Builder<'_> {
    pub fn ramp(&mut self, base: Id, offset: impl Fn(usize) -> u32) -> Ramp {
        let mut offsets = Row::from_fn(|lane| offset(lane % self.lane_count));
        let first = offsets[0];
        let least = offsets
            .iter()
            .map(|offset| offset.wrapping_sub(first) as i32)
            .min();
        let least = first.wrapping_add(least.unwrap_or(0) as u32);
        offsets.0 = offsets.map(|offset| offset.wrapping_sub(least));
        Ramp {
            base: self.graph.with_constant(Op::Add, base, least),
            offsets: (offsets.0 != [0; 64]).then(|| Rc::new(offsets)),
        }
    }

    pub fn constants(&mut self, value: impl Fn(usize) -> u32) -> Lanes {
        let zero = self.graph.constant(0);
        self.ramp(zero, value).into()
    }

    pub fn as_constants(&self, lanes: &Lanes) -> Option<Row> {
        let ramp = lanes.ramp.as_ref()?;
        let base = self.graph.known(ramp.base)?;
        Some(Row::from_fn(|lane| base.wrapping_add(ramp.offset(lane))))
    }

    pub fn groups(&self) -> std::ops::Range<usize> {
        0..self.lane_count / WIDTH
    }

    pub fn vector(&mut self, lanes: &Lanes, group: usize) -> Id {
        match (&lanes.vectors, &lanes.ramp) {
            (Some(vectors), _) => vectors[group],
            (None, ramp) => {
                let ramp = ramp.as_ref().expect("lanes are known in some form");
                let offsets = std::array::from_fn(|lane| ramp.offset(WIDTH * group + lane));
                if let Some(base) = self.graph.known(ramp.base) {
                    return self
                        .graph
                        .table(offsets.map(|offset| base.wrapping_add(offset)));
                }
                let operands = [self.graph.splat(ramp.base), self.graph.table(offsets)];
                self.graph.vector(Op::Add, &operands)
            }
        }
    }

    pub fn evaluate(&mut self, formula: &Formula, inputs: &[Lanes]) -> Vec<Lanes> {
        let mut values: Vec<Lanes> = Vec::with_capacity(formula.lines.len());
        for &line in &formula.lines {
            let value = match line {
                Line::Input(index) => inputs[index].clone(),
                Line::Constant(value) => Lanes::uniform(self.graph.constant(value)),
                Line::Apply(op, operands) => {
                    self.apply(op, &operands.map(|line| &values[line])[..op.arity()])
                }
            };
            values.push(value);
        }
        formula
            .outputs
            .iter()
            .map(|&line| values[line].clone())
            .collect()
    }

    pub fn apply(&mut self, op: Op, operands: &[&Lanes]) -> Lanes {
        let known = [0, 1, 2].map(|index| self.graph.known(operands.get(index)?.as_uniform()?));
        match op.shortcut(known) {
            Some(Shortcut::Operand(index)) => return operands[index].clone(),
            Some(Shortcut::Constant(value)) => return Lanes::uniform(self.graph.constant(value)),
            None => {}
        }
        let ramps: Option<Vec<&Ramp>> = operands.iter().map(|lanes| lanes.ramp.as_ref()).collect();
        if let Some(ramps) = ramps.filter(|_| op.is_integer()) {
            if ramps.iter().all(|ramp| ramp.is_uniform()) {
                let bases: Vec<Id> = ramps.iter().map(|ramp| ramp.base).collect();
                return Lanes::uniform(self.graph.scalar(op, &bases));
            }
            let rows: Option<Vec<Row>> = operands
                .iter()
                .map(|lanes| self.as_constants(lanes))
                .collect();
            if let Some(rows) = rows {
                let arguments =
                    |lane: usize| [0, 1, 2].map(|index| rows.get(index).map_or(0, |row| row[lane]));
                return self.constants(|lane| op.evaluate(arguments(lane)).unwrap_or_default());
            }
            if let [a, b] = ramps[..]
                && let Some(result) = self.on_ramps(op, a, b)
            {
                return result.into();
            }
        }
        (self.groups())
            .map(|group| {
                let vectors: Vec<Id> = operands
                    .iter()
                    .map(|lanes| self.vector(lanes, group))
                    .collect();
                self.graph.vector(op, &vectors)
            })
            .collect()
    }

    fn on_ramps(&mut self, op: Op, a: &Ramp, b: &Ramp) -> Option<Ramp> {
        if op.commutes() && a.is_uniform() {
            return self.on_ramps(op, b, a);
        }
        let constant = self.graph.known(b.base).filter(|_| b.is_uniform());
        let each = |x: u32, y: u32| op.evaluate([x, y, 0]).unwrap_or_default();
        match (op, constant) {
            (Op::Add | Op::Subtract, _) => {
                let base = self.graph.scalar(op, &[a.base, b.base]);
                Some(self.ramp(base, |lane| each(a.offset(lane), b.offset(lane))))
            }
            (Op::Multiply | Op::ShiftLeft, Some(constant)) => self.distributed(op, a, constant, 0),
            (Op::ShiftRight { .. }, Some(by)) => {
                let result = self.distributed(op, a, by, (1 << by) - 1)?;
                if by == 31 {
                    return Some(result);
                }
                let base = self.unwrapped(result.base, a, op == Op::ShiftRight { signed: true })?;
                Some(Ramp { base, ..result })
            }
            (Op::And, Some(mask)) if mask.wrapping_add(1).is_power_of_two() => {
                self.distributed(op, a, mask, mask)
            }
            (Op::And | Op::Or | Op::Xor, _) => self.bitwise(op, a, b),
            (Op::Carry, _) => {
                let sum = self.on_ramps(Op::Add, a, b)?;
                let highest = self.graph.with_constant(Op::Add, a.base, a.span());
                let other = self.graph.with_constant(Op::Add, b.base, b.span());
                let mut carry = self.graph.scalar(op, &[a.base, b.base]);
                if b.is_uniform() {
                    carry = self.unwrapped(carry, &sum, false)?;
                } else {
                    let last = self.graph.scalar(op, &[highest, other]);
                    carry = self.assuming(carry, Op::Equal, [carry, last], true)?;
                }
                self.throughout(carry, [a, b], false)
            }
            (Op::Less { signed }, _) => {
                let [a_most, b_most] =
                    [a, b].map(|ramp| self.graph.with_constant(Op::Add, ramp.base, ramp.span()));
                let always = self.graph.scalar(op, &[a_most, b.base]);
                let ever = self.graph.scalar(op, &[a.base, b_most]);
                let result = self.assuming(always, Op::Equal, [always, ever], true)?;
                self.throughout(result, [a, b], signed)
            }
            (Op::Equal, _) => {
                let difference = self.on_ramps(Op::Subtract, a, b)?;
                if difference.is_uniform() {
                    let base = self.graph.with_constant(op, difference.base, 0);
                    return Some(Ramp {
                        base,
                        offsets: None,
                    });
                }
                let highest = self
                    .graph
                    .with_constant(Op::Add, difference.base, difference.span());
                let (never, span) = (
                    self.graph.constant(0),
                    self.graph.constant(difference.span()),
                );
                let base = self.assuming(never, BELOW, [span, highest], true)?;
                Some(Ramp {
                    base,
                    offsets: None,
                })
            }
            (Op::HighProduct { signed }, _) if b.is_uniform() => {
                let highest = self.graph.with_constant(Op::Add, a.base, a.span());
                let ends = [a.base, highest].map(|end| self.graph.scalar(op, &[end, b.base]));
                let result = self.assuming(ends[0], Op::Equal, ends, true)?;
                self.throughout(result, [a, b], signed)
            }
            _ => None,
        }
    }

    /// Applies `op` to the base and the offsets apart, which is right if adding them carries
    /// nothing out of `low_bits`.
    fn distributed(&mut self, op: Op, a: &Ramp, constant: u32, low_bits: u32) -> Option<Ramp> {
        if matches!(op, Op::ShiftRight { .. }) && a.span() >= SIGN {
            return None;
        }
        let mut base = self.graph.with_constant(op, a.base, constant);
        let (_, largest) = a.within(low_bits);
        if largest > 0 {
            let operands = [
                self.graph.constant(low_bits - largest),
                self.graph.with_constant(Op::And, a.base, low_bits),
            ];
            base = self.assuming(base, BELOW, operands, false)?;
        }
        Some(self.ramp(base, |lane| {
            op.evaluate([a.offset(lane), constant, 0])
                .unwrap_or_default()
        }))
    }

    /// Right if the bases have none of the bits that the offsets use.
    fn bitwise(&mut self, op: Op, a: &Ramp, b: &Ramp) -> Option<Ramp> {
        let used = a.within(u32::MAX).0 | b.within(u32::MAX).0;
        // A constant's bits can move to its offsets.
        let [(a_base, a_part), (b_base, b_part)] =
            [a, b].map(|ramp| match self.graph.known(ramp.base) {
                Some(base) if ramp.is_uniform() => (self.graph.constant(base & !used), base & used),
                _ => (ramp.base, 0),
            });
        let both = self.graph.scalar(Op::Or, &[a_base, b_base]);
        let operands = [
            self.graph.with_constant(Op::And, both, used),
            self.graph.constant(0),
        ];
        let base = self.graph.scalar(op, &[a_base, b_base]);
        let base = self.assuming(base, Op::Equal, operands, true)?;
        Some(self.ramp(base, |lane| {
            op.evaluate([a.offset(lane) | a_part, b.offset(lane) | b_part, 0])
                .unwrap_or_default()
        }))
    }

    /// `value`, if the lanes of `ramp` do not wrap around as numbers of this kind.
    pub fn unwrapped(&mut self, value: Id, ramp: &Ramp, signed: bool) -> Option<Id> {
        if ramp.is_uniform() {
            return Some(value);
        }
        let last = self
            .graph
            .constant(!ramp.span() ^ if signed { SIGN } else { 0 });
        self.assuming(value, Op::Less { signed }, [last, ramp.base], false)
    }

    /// `value` in every lane, if neither ramp wraps around.
    fn throughout(&mut self, value: Id, ramps: [&Ramp; 2], signed: bool) -> Option<Ramp> {
        let base = ramps
            .into_iter()
            .try_fold(value, |value, ramp| self.unwrapped(value, ramp, signed))?;
        Some(Ramp {
            base,
            offsets: None,
        })
    }

    /// The lanes as a ramp with the offsets of `sample`, under a guard that they are one.
    pub fn discover(&mut self, lanes: &Lanes, sample: &Row) -> Option<Ramp> {
        let first = self.vector(lanes, 0);
        let base = self.graph.node(Kind::Extract(0), &[first]);
        let (splat, mut matches) = (self.graph.splat(base), self.graph.table([u32::MAX; WIDTH]));
        let offset = |lane: usize| sample[lane].wrapping_sub(sample[0]);
        for group in self.groups() {
            let offsets = self
                .graph
                .table(std::array::from_fn(|lane| offset(WIDTH * group + lane)));
            let operands = [
                self.graph.vector(Op::Add, &[splat, offsets]),
                self.vector(lanes, group),
            ];
            let equal = self.graph.vector(Op::Equal, &operands);
            matches = self.graph.vector(Op::And, &[matches, equal]);
        }
        let operands = [
            self.graph.node(Kind::Pack, &[matches]),
            self.graph.constant((1 << WIDTH) - 1),
        ];
        let base = self.assuming(base, Op::Equal, operands, true)?;
        Some(self.ramp(base, offset))
    }
}
