//! The operations that formulas are made of.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Add,
    Subtract,
    Multiply,
    HighProduct {
        signed: bool,
    },
    And,
    Or,
    Xor,
    /// Shift counts are below 32.
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    /// Tests give a flag.
    Equal,
    Less {
        signed: bool,
    },
    /// Whether the unsigned sum overflows.
    Carry,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    /// The second operand if the first, a flag, is set, or else the third.
    Select,
    /// These two are for scalar instructions only.
    CountOnes,
    TrailingZeros,

    Single(Arithmetic),
    SingleFromSigned,
    /// On four doubles, as [`Self::Zip`] makes them.
    Double(Arithmetic),
    /// In each group of four lanes, takes the lower or upper two of both operands in turn.
    Zip {
        upper: bool,
    },
    /// Undoes [`Self::Zip`]: in each group, the even or odd lanes of one operand, then the other's.
    Unzip {
        odd: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Root,
    MultiplyAdd { negates_product: bool },
    Compare(Predicate),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Predicate {
    Equal,
    Less,
    AtMost,
    Unordered,
}

/// A result that needs no computing.
#[derive(Clone, Copy)]
pub(crate) enum Shortcut {
    Operand(usize),
    Constant(u32),
}

impl Op {
    pub fn arity(self) -> usize {
        use Arithmetic::{MultiplyAdd, Root};
        match self {
            Self::CountOnes | Self::TrailingZeros | Self::SingleFromSigned => 1,
            Self::Single(Root) | Self::Double(Root) => 1,
            Self::Select | Self::Single(MultiplyAdd { .. }) | Self::Double(MultiplyAdd { .. }) => 3,
            _ => 2,
        }
    }

    pub fn is_integer(self) -> bool {
        self.evaluate([0; 3]).is_some()
    }

    /// For integer operations.
    pub fn evaluate(self, [a, b, c]: [u32; 3]) -> Option<u32> {
        let flag = |holds: bool| u32::from(holds).wrapping_neg();
        let widen = |value: u32, signed: bool| match signed {
            true => i128::from(value as i32),
            false => i128::from(value),
        };
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::HighProduct { signed } => ((widen(a, signed) * widen(b, signed)) >> 32) as u32,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b),
            Self::ShiftRight { signed } => (widen(a, signed) >> (b % 32)) as u32,
            Self::Equal => flag(a == b),
            Self::Less { signed } => flag(widen(a, signed) < widen(b, signed)),
            Self::Carry => flag(a.checked_add(b).is_none()),
            Self::Min { signed } => widen(a, signed).min(widen(b, signed)) as u32,
            Self::Max { signed } => widen(a, signed).max(widen(b, signed)) as u32,
            Self::Select => a & b | !a & c,
            Self::CountOnes => a.count_ones(),
            Self::TrailingZeros => a.trailing_zeros(),
            _ => return None,
        })
    }

    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Multiply | HighProduct { .. } | And | Or | Xor | Equal | Carry
        )
    }

    /// What the operands that are known to be constant decide.
    pub fn shortcut(self, known: [Option<u32>; 3]) -> Option<Shortcut> {
        use Op::*;
        use Shortcut::{Constant, Operand};
        if known[..self.arity()].iter().all(Option::is_some) {
            return self
                .evaluate(known.map(Option::unwrap_or_default))
                .map(Constant);
        }
        let by_constant = |constant: Option<u32>, other: usize| match (self, constant?) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight { .. }, 0) => Some(Operand(other)),
            (And, u32::MAX) | (Multiply, 1) => Some(Operand(other)),
            (And | Multiply | HighProduct { .. } | Carry | Less { signed: false }, 0) => {
                Some(Constant(0))
            }
            (Or, u32::MAX) => Some(Constant(u32::MAX)),
            _ => None,
        };
        match (self, known[0]) {
            (Select, flag) => flag.map(|flag| Operand(if flag == 0 { 2 } else { 1 })),
            (ShiftLeft | ShiftRight { .. }, Some(0)) => Some(Constant(0)),
            _ => by_constant(known[1], 0)
                .or_else(|| by_constant(known[0].filter(|_| self.commutes()), 1)),
        }
    }
}
