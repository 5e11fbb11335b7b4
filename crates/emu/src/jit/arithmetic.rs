//! Steps that apply a formula.

use wavelift_isa::sgpr;

use super::build::Builder;
use super::graph::{Id, Kind as Node};
use super::lanes::Lanes;
use super::liveness::Register;
use crate::form::Scalar;
use crate::formula::{Formula, Line, Op, Recipe, Type};
use crate::lanewise::Wiring;
use crate::operation::{Arguments, Kind, Operation};
use crate::step::Source;
use crate::wave::{Row, slot};

impl Builder<'_> {
    pub fn scalar_operation(&mut self, scalar: &Scalar) -> Option<()> {
        let formula = scalar.recipe.as_ref()?.formula();
        let mut inputs = Vec::new();
        for &(source, ty) in &scalar.sources {
            for dword in 0..ty.dwords() {
                let mut value = self.uniform(source, dword);
                if ty == Type::Flag {
                    let is_clear = self.graph.with_constant(Op::Equal, value, 0);
                    value = self.graph.with_constant(Op::Xor, is_clear, u32::MAX);
                }
                inputs.push(Lanes::uniform(value));
            }
        }
        let outputs: Option<Vec<Id>> = self
            .evaluate(&formula, &inputs)
            .iter()
            .map(Lanes::as_uniform)
            .collect();
        let places = scalar
            .results
            .iter()
            .flat_map(|&(first, ty)| (first..).take(ty.dwords()).map(move |index| (index, ty)));
        for ((index, ty), value) in places.zip(outputs?) {
            let value = self.graph.with_constant(
                Op::And,
                value,
                if ty == Type::Flag { 1 } else { u32::MAX },
            );
            self.set_scalar(index, value);
        }
        Some(())
    }

    pub fn lanewise(&mut self, operation: &Operation, wiring: &Wiring) -> Option<()> {
        let signature = operation.signature;
        let mut inputs = self.inputs(operation, wiring);
        let rows: Option<Vec<Row>> = inputs
            .iter()
            .map(|input| self.as_constants(input))
            .collect();
        let mut outputs = match rows {
            Some(rows) => self.fold(operation, &rows),
            None => {
                let formula = self.quickest(operation, &inputs, wiring.enable)?.formula();
                if !self.seen().is_some_and(|seen| seen.has_regular_result()) {
                    self.assumption = None;
                }
                self.pin_factor(&formula, &mut inputs);
                self.evaluate(&formula, &inputs)
            }
        };
        let enabled = self.mask(wiring.enable);
        let flags = outputs.pop_if(|_| signature.has_flag);
        for (row, value) in (wiring.result..).zip(outputs) {
            self.set_row(row, value, wiring.enable);
        }
        if let Some(flags) = flags {
            for (half, enabled) in enabled.into_iter().enumerate() {
                let set = self.pack(&flags, half);
                let mask = self.graph.scalar(Op::And, &[set, enabled]);
                self.set_scalar(wiring.flags + half as u8, mask);
            }
        }
        Some(())
    }

    /// The recipe of the usual case, under a guard that it applies, or else the operation's own.
    fn quickest<'o>(
        &mut self,
        operation: &'o Operation,
        inputs: &[Lanes],
        enable: u8,
    ) -> Option<&'o Recipe> {
        let Some(usual) = &operation.usual_case else {
            return operation.recipe.as_ref();
        };
        let flags = self
            .evaluate(&usual.is_exception.recipe.as_ref()?.formula(), inputs)
            .pop()?;
        let mut exceptions = self.graph.constant(0);
        for (half, enabled) in self.mask(enable).into_iter().enumerate() {
            let set = self.pack(&flags, half);
            let set = self.graph.scalar(Op::And, &[set, enabled]);
            exceptions = self.graph.scalar(Op::Or, &[exceptions, set]);
        }
        self.pin(exceptions, 0)?;
        usual.operation.recipe.as_ref()
    }

    /// One for each dword of each source.
    fn inputs(&mut self, operation: &Operation, wiring: &Wiring) -> Vec<Lanes> {
        let all_lanes = match wiring.enable {
            sgpr::EXEC => false,
            slot::ALL_LANES => {
                !self.usage().follows_result()
                    || self
                        .live_after()
                        .in_inactive_lanes(Register::Row(wiring.result))
            }
            _ => true,
        };
        let mut inputs = Vec::new();
        for (source, &kind) in wiring.sources.into_iter().zip(operation.signature.sources) {
            let dwords = 0..kind.dwords();
            match source {
                Source::Row(first) => {
                    inputs.extend(dwords.map(|dword| self.row(first + u16::from(dword), all_lanes)))
                }
                Source::Uniform(mask) if kind == Kind::Flag => {
                    let halves =
                        self.mask(wiring.enable)
                            .into_iter()
                            .enumerate()
                            .map(|(half, enabled)| {
                                // Lanes that are not enabled do not matter.
                                let mask = self.uniform(mask, half);
                                match self.graph.as_scalar(mask, Op::And) {
                                    Some([set, other]) if other == enabled => set,
                                    _ => mask,
                                }
                            });
                    let halves: Vec<Id> = halves.collect();
                    inputs.push(self.flags(&halves));
                }
                Source::Uniform(value) => inputs
                    .extend(dwords.map(|dword| Lanes::uniform(self.uniform(value, dword.into())))),
            }
        }
        inputs
    }

    /// Constants need no formula.
    fn fold(&mut self, operation: &Operation, inputs: &[Row]) -> Vec<Lanes> {
        let signature = operation.signature;
        let evaluate = |lane: usize| {
            let (mut arguments, mut inputs) = (Arguments::default(), inputs.iter());
            for (argument, kind) in arguments.iter_mut().zip(signature.sources) {
                for (dword, input) in argument[..kind.dwords().into()].iter_mut().zip(&mut inputs) {
                    *dword = input[lane];
                }
            }
            operation.evaluate(arguments)
        };
        let results: Vec<_> = (0..self.lane_count).map(evaluate).collect();
        let dwords = 0..signature.result.map_or(0, Kind::dwords).into();
        let mut outputs: Vec<Lanes> = dwords
            .map(|dword: usize| self.constants(|lane| results[lane].0[dword]))
            .collect();
        if signature.has_flag {
            outputs.push(self.constants(|lane| u32::from(results[lane].1).wrapping_neg()));
        }
        outputs
    }

    /// A ramp times a scalar, such as a row number times a width, is a ramp while the scalar stays.
    fn pin_factor(&mut self, formula: &Formula, inputs: &mut [Lanes]) {
        if !formula
            .lines
            .iter()
            .any(|line| matches!(line, Line::Apply(Op::Multiply, _)))
        {
            return;
        }
        for (factor, other) in [(0, 1), (1, 0)] {
            if inputs[other]
                .ramp
                .as_ref()
                .is_some_and(|ramp| !ramp.is_uniform())
                && let Some(value) = inputs[factor].as_uniform()
                && let Some(&expected) = self.seen().and_then(|seen| seen.inputs[factor].winner())
                && let Some(constant) = self.pin(value, expected)
            {
                inputs[factor] = Lanes::uniform(constant);
            }
        }
    }

    /// A bit for each of 32 lanes.
    fn pack(&mut self, flags: &Lanes, half: usize) -> Id {
        if let Some(row) = self.as_constants(flags) {
            let bits = (0..32).fold(0, |bits, lane| bits | (row[32 * half + lane] & 1) << lane);
            return self.graph.constant(bits);
        }
        flags.as_uniform().unwrap_or_else(|| {
            let vectors = [0, 1, 2, 3].map(|group| self.vector(flags, 4 * half + group));
            self.graph.node(Node::Pack, &vectors)
        })
    }
}
