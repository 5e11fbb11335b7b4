//! The values and effects of one unit of compiled code. Equal computations share a node, and what
//! constants decide is folded as the graph is built.

use rustc_hash::FxHashMap;

use crate::formula::{Op, Shortcut};

/// The lanes of one host vector.
pub(super) const WIDTH: usize = 8;
pub(super) type Eight = [u32; WIDTH];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Id(u32);

impl Id {
    const NONE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a value is kept outside compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    Scalar(u8),
    /// A row, and a group of [`WIDTH`] lanes in it.
    Row(u16, u8),
    /// The scalar part of a row that is written out only if the wave leaves the unit.
    Base(u16),
}

/// How a vector is filled from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fetch {
    /// Neighbouring elements of this many bytes, zero-extended.
    Run(u8),
    Repeat,
    /// The upper sixteen bytes come from this other offset.
    Halves(i32),
}

/// Operations of the host's vector unit that formulas do not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shuffle {
    /// Takes the second operand's lanes where the bit is set.
    Blend(u8),
    /// The second operand's lanes, as the first one numbers them.
    Permute,
    /// Like [`Op::Zip`], on pairs of lanes.
    ZipPairs {
        upper: bool,
    },
    UpperHalf,
    OddsToEvens,
    /// The 64-bit products of the even lanes.
    EvenProducts {
        signed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant(u32),
    Scalar(Op),
    /// The top bit of each lane of up to four vectors.
    Pack,
    /// One of the lower four lanes.
    Extract(u8),
    /// The first operand, which is right only if the second, a guard, has passed.
    After,
    /// The host's address of `span` bytes. In global memory they start at the sum of the first two
    /// operands as a pair, the third, and `addend`; in LDS, at the only operand.
    Locate {
        is_global: bool,
        is_store: bool,
        addend: i32,
        span: u32,
        exit: u32,
    },
    LoadScalar(i32),

    Table(u32),
    Splat,
    Vector(Op),
    /// The shift count is a constant.
    Shift(Op, u8),
    Shuffle(Shuffle),
    Load(Fetch, i32),

    Read(Home),
    Write(Home),
    /// The next call may change it.
    Clobber(Home),
    /// Stores `bytes` of the vector from byte `from` on, which is in its lower half.
    Store {
        offset: i32,
        bytes: u8,
        from: u8,
    },
    /// Leaves unless the test of the two operands has this outcome.
    Guard {
        test: Op,
        holds: bool,
        exit: u32,
    },
    /// Runs a step of the interpreter, and leaves unless the wave simply goes on.
    Call {
        step: u32,
        exit: u32,
    },
    Leave(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kind: Kind,
    operands: [Id; 4],
    /// The longest chain of operands.
    pub depth: u32,
    /// Each lane is all ones or all zeros.
    is_flag: bool,
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        let count = self
            .operands
            .iter()
            .take_while(|&&id| id != Id::NONE)
            .count();
        &self.operands[..count]
    }

    pub fn is_vector(&self) -> bool {
        use Kind::*;
        matches!(
            self.kind,
            Table(_) | Splat | Vector(_) | Shift(..) | Shuffle(_) | Load(..) | Read(Home::Row(..))
        )
    }
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub tables: Vec<Eight>,
    shared: FxHashMap<(Kind, [Id; 4]), Id>,
    table_numbers: FxHashMap<Eight, u32>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

fn padded(operands: &[Id]) -> [Id; 4] {
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Id::NONE))
}

impl Graph {
    /// A node that is never shared.
    pub fn fresh(&mut self, kind: Kind, operands: &[Id]) -> Id {
        let are_flags = |ids: &[Id]| ids.iter().all(|&id| self[id].is_flag);
        let is_flag = match kind {
            Kind::Constant(value) => [0, u32::MAX].contains(&value),
            Kind::Scalar(Op::Equal | Op::Less { .. } | Op::Carry) => true,
            Kind::Scalar(Op::And | Op::Or | Op::Xor | Op::Select) => are_flags(operands),
            Kind::After => are_flags(&operands[..1]),
            _ => false,
        };
        let depth = operands
            .iter()
            .map(|&id| self[id].depth + 1)
            .max()
            .unwrap_or(0);
        self.nodes.push(Node {
            kind,
            operands: padded(operands),
            depth,
            is_flag,
        });
        Id(self.nodes.len() as u32 - 1)
    }

    pub fn node(&mut self, kind: Kind, operands: &[Id]) -> Id {
        let key = (kind, padded(operands));
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = self.fresh(kind, operands);
        self.shared.insert(key, id);
        id
    }

    pub fn constant(&mut self, value: u32) -> Id {
        self.node(Kind::Constant(value), &[])
    }

    pub fn table_number(&mut self, lanes: Eight) -> u32 {
        *self.table_numbers.entry(lanes).or_insert_with(|| {
            self.tables.push(lanes);
            self.tables.len() as u32 - 1
        })
    }

    pub fn table(&mut self, lanes: Eight) -> Id {
        let number = self.table_number(lanes);
        self.node(Kind::Table(number), &[])
    }

    pub fn as_table(&self, id: Id) -> Option<Eight> {
        match self[id].kind {
            Kind::Table(number) => Some(self.tables[number as usize]),
            _ => None,
        }
    }

    /// The value of a constant scalar, or of a vector that has it in every lane.
    pub fn known(&self, id: Id) -> Option<u32> {
        match self[id].kind {
            Kind::Constant(value) => Some(value),
            _ => self
                .as_table(id)
                .filter(|lanes| *lanes == [lanes[0]; WIDTH])
                .map(|lanes| lanes[0]),
        }
    }

    pub fn is_flag(&self, id: Id) -> bool {
        self[id].is_flag
    }

    /// The operands, if the node is this scalar operation.
    pub fn as_scalar(&self, id: Id, op: Op) -> Option<[Id; 2]> {
        (self[id].kind == Kind::Scalar(op)).then(|| [0, 1].map(|index| self[id].operands[index]))
    }

    fn known_operands(&self, operands: &[Id]) -> [Option<u32>; 3] {
        [0, 1, 2].map(|index| self.known(*operands.get(index)?))
    }

    pub fn with_constant(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let constant = self.constant(constant);
        self.scalar(op, &[value, constant])
    }

    /// `x - x` is not folded: `x` may carry the guard that a ramp's offsets rest on.
    pub fn scalar(&mut self, op: Op, operands: &[Id]) -> Id {
        let known = self.known_operands(operands);
        match op.shortcut(known) {
            Some(Shortcut::Operand(index)) => return operands[index],
            Some(Shortcut::Constant(value)) => return self.constant(value),
            None => {}
        }
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        if op.commutes() && known[0].is_some() {
            return self.scalar(op, &[b, a]);
        }
        match (op, known[1]) {
            (Op::And | Op::Or, _) if a == b => return a,
            (Op::Select, _) if b == operands[2] => return b,
            (Op::Subtract, Some(amount)) => {
                return self.with_constant(Op::Add, a, amount.wrapping_neg());
            }
            (Op::Add | Op::And | Op::Or | Op::Xor, Some(outer)) => {
                if let Some([inner, constant]) = self.as_scalar(a, op)
                    && let Some(both) = self
                        .known(constant)
                        .and_then(|constant| op.evaluate([constant, outer, 0]))
                {
                    return self.with_constant(op, inner, both);
                }
            }
            // This is how SCC, which holds 0 or 1, is read back.
            (Op::Equal, Some(0)) => {
                let flag = match self.as_scalar(a, Op::And) {
                    Some([flag, bits]) if self.known(bits).is_some() => flag,
                    _ => a,
                };
                if self.is_flag(flag) {
                    return self.with_constant(Op::Xor, flag, u32::MAX);
                }
            }
            _ => {}
        }
        self.node(Kind::Scalar(op), operands)
    }

    pub fn splat(&mut self, scalar: Id) -> Id {
        match self.known(scalar) {
            Some(value) => self.table([value; WIDTH]),
            None => self.node(Kind::Splat, &[scalar]),
        }
    }

    pub fn shuffle(&mut self, shuffle: Shuffle, operands: &[Id]) -> Id {
        match shuffle {
            Shuffle::Blend(0) => operands[0],
            Shuffle::Blend(bits) if bits == u8::MAX || operands[0] == operands[1] => operands[1],
            Shuffle::Permute
                if self.as_table(operands[0]) == Some(std::array::from_fn(|lane| lane as u32)) =>
            {
                operands[1]
            }
            _ => self.node(Kind::Shuffle(shuffle), operands),
        }
    }

    fn with_table(&mut self, op: Op, vector: Id, constant: u32) -> Id {
        let table = self.table([constant; WIDTH]);
        self.vector(op, &[vector, table])
    }

    /// Also rewrites the operations that the host lacks.
    pub fn vector(&mut self, op: Op, operands: &[Id]) -> Id {
        let known = self.known_operands(operands);
        match op.shortcut(known) {
            Some(Shortcut::Operand(index)) => return operands[index],
            Some(Shortcut::Constant(value)) => return self.table([value; WIDTH]),
            None => {}
        }
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        if op.commutes() && known[0].is_some() {
            return self.vector(op, &[b, a]);
        }
        match (op, known[1]) {
            (Op::Select, _) if b == operands[2] => b,
            (Op::Select, _) if let Some(flags) = self.as_table(a) => {
                let bits = (0..WIDTH).fold(0, |bits, lane| bits | (flags[lane] as u8 & 1) << lane);
                self.shuffle(Shuffle::Blend(bits), &[operands[2], b])
            }
            (Op::ShiftLeft | Op::ShiftRight { .. }, Some(by)) => {
                self.node(Kind::Shift(op, by as u8), &[a])
            }
            (Op::Multiply, Some(factor)) if factor.count_ones() <= 2 => {
                let lowest = self.with_table(Op::ShiftLeft, a, factor.trailing_zeros());
                let rest = self.with_table(op, a, factor & (factor - 1));
                self.vector(Op::Add, &[lowest, rest])
            }
            (Op::Less { signed: false }, _) => {
                let flipped = [a, b].map(|value| self.with_table(Op::Xor, value, 1 << 31));
                self.vector(Op::Less { signed: true }, &flipped)
            }
            (Op::Carry, _) => {
                let sum = self.vector(Op::Add, operands);
                self.vector(Op::Less { signed: false }, &[sum, b])
            }
            (Op::HighProduct { signed }, _) => {
                let odds = [a, b].map(|value| self.shuffle(Shuffle::OddsToEvens, &[value]));
                let [even, odd] = [[a, b], odds]
                    .map(|pair| self.shuffle(Shuffle::EvenProducts { signed }, &pair));
                let even = self.shuffle(Shuffle::OddsToEvens, &[even]);
                self.shuffle(Shuffle::Blend(0b1010_1010), &[even, odd])
            }
            (Op::Zip { upper }, _) if self.are_parts(a, b, |odd| Op::Unzip { odd }) => {
                self[a].operands[usize::from(upper)]
            }
            (Op::Unzip { odd }, _) if self.are_parts(a, b, |upper| Op::Zip { upper }) => {
                self[a].operands[usize::from(odd)]
            }
            _ => self.node(Kind::Vector(op), operands),
        }
    }

    /// Whether `a` and `b` are the two results of one rearrangement.
    fn are_parts(&self, a: Id, b: Id, part: impl Fn(bool) -> Op) -> bool {
        let (a, b) = (&self[a], &self[b]);
        a.kind == Kind::Vector(part(false))
            && b.kind == Kind::Vector(part(true))
            && a.operands == b.operands
    }

    /// Byte `group` of a mask, as a flag in each lane.
    pub fn spread(&mut self, mask: Id, group: usize) -> Id {
        const LOOK_BACK: u32 = 3;
        if self.comes_from_vectors(mask, LOOK_BACK) {
            let node = self[mask];
            let Kind::Scalar(op) = node.kind else {
                return node.operands[group];
            };
            let operands = [0, 1].map(|index| self.spread(node.operands[index], group));
            return self.vector(op, &operands);
        }
        let bits: Eight = std::array::from_fn(|lane| 1 << (WIDTH * group + lane));
        if let Some(mask) = self.known(mask) {
            return self.table(bits.map(|bit| u32::from(mask & bit != 0).wrapping_neg()));
        }
        let all = self.splat(mask);
        if self.is_flag(mask) {
            return all;
        }
        let bits = self.table(bits);
        let own = self.vector(Op::And, &[all, bits]);
        self.vector(Op::Equal, &[own, bits])
    }

    /// Logic on the vectors themselves is quicker than a round trip through a scalar.
    fn comes_from_vectors(&self, mask: Id, depth: u32) -> bool {
        match self[mask].kind {
            Kind::Pack => true,
            Kind::Scalar(Op::And | Op::Or | Op::Xor) if depth > 0 => self[mask]
                .operands()
                .iter()
                .any(|&operand| self.comes_from_vectors(operand, depth - 1)),
            _ => false,
        }
    }
}
