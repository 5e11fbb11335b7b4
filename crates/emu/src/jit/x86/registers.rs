//! Gives host registers to values as they are computed. When none is free, the value that is
//! needed last moves to memory, unless it has a home there.

use std::mem::offset_of;

use iced_x86::Code;
use iced_x86::Register::{self, EAX, R12, R13, R14, R15, RAX, XMM0, YMM0, YMM15};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Operand, emit};
use super::frame::{Frame, SPILL_SLOTS, Slot};
use crate::jit::graph::{Graph, Home, Id, Kind};
use crate::jit::order::carrier;
use crate::wave::Row;

/// `eax`, `ecx`, `edx` and this are free within one node.
pub(super) const SPARE_VECTOR: Register = YMM15;
const SCALARS: [Register; 8] = {
    use Register::*;
    [EBX, EBP, ESI, EDI, R8D, R9D, R10D, R11D]
};
const VECTORS: [Register; 15] = {
    use Register::*;
    [
        YMM0, YMM1, YMM2, YMM3, YMM4, YMM5, YMM6, YMM7, YMM8, YMM9, YMM10, YMM11, YMM12, YMM13,
        YMM14,
    ]
};

pub(super) fn quad(register: Register) -> Register {
    RAX + (register as u32 - EAX as u32)
}

pub(super) fn lower_half(register: Register) -> Register {
    XMM0 + (register as u32 - YMM0 as u32)
}

pub(super) fn in_frame(offset: usize) -> Operand {
    Operand::Memory(R15, offset as i32)
}

/// A table or a window.
pub(super) fn in_data(slot: usize, offset: usize) -> Operand {
    Operand::Memory(R14, (slot * size_of::<Slot>() + offset) as i32)
}

pub(super) fn at_home(home: Home) -> Operand {
    match home {
        Home::Scalar(index) => Operand::Memory(R12, 4 * i32::from(index)),
        Home::Row(row, group) => Operand::Memory(
            R13,
            (usize::from(row) * size_of::<Row>() + usize::from(group) * size_of::<Slot>()) as i32,
        ),
        Home::Base(row) => in_frame(offset_of!(Frame, bases) + 4 * usize::from(row)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kept {
    Home(Home),
    Table(u32),
    Spilled(usize),
}

#[derive(Clone, Default)]
struct Value {
    register: Option<Register>,
    kept: Option<Kept>,
    /// Positions in the order, the next one last.
    uses: Vec<u32>,
}

pub(super) struct Registers<'a> {
    pub code: Assembler,
    graph: &'a Graph,
    values: Vec<Value>,
    holders: Vec<(Register, Option<Id>)>,
    tenants: FxHashMap<Home, Id>,
    free_slots: Vec<usize>,
    slots: usize,
    /// The current node's operands, and the registers that it must keep.
    operands: Vec<Id>,
    locked: Vec<Register>,
}

impl<'a> Registers<'a> {
    pub fn new(graph: &'a Graph, order: &[Id]) -> Self {
        let mut values = vec![Value::default(); graph.nodes.len()];
        for (position, &id) in order.iter().enumerate().rev() {
            for &operand in graph[id].operands() {
                values[carrier(graph, operand).index()]
                    .uses
                    .push(position as u32);
            }
        }
        Self {
            code: Assembler::new(),
            graph,
            values,
            holders: SCALARS
                .into_iter()
                .chain(VECTORS)
                .map(|register| (register, None))
                .collect(),
            tenants: FxHashMap::default(),
            free_slots: Vec::new(),
            slots: 0,
            operands: Vec::new(),
            locked: Vec::new(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.slots <= SPILL_SLOTS
    }

    pub fn begin(&mut self, id: Id) {
        self.operands.clear();
        self.operands.extend(
            self.graph[id]
                .operands()
                .iter()
                .map(|&operand| carrier(self.graph, operand)),
        );
        self.locked.clear();
        self.locked.extend(
            self.operands
                .iter()
                .filter_map(|id| self.values[id.index()].register),
        );
        for operand in &self.operands {
            self.values[operand.index()].uses.pop();
        }
    }

    /// Frees what has had its last use.
    pub fn end(&mut self, id: Id) {
        for index in 0..=self.operands.len() {
            let id = self.operands.get(index).copied().unwrap_or(id);
            if self.values[id.index()].uses.is_empty() {
                self.release(id);
                if let Some(Kept::Spilled(slot)) = self.values[id.index()].kept.take() {
                    self.free_slots.push(slot);
                }
            }
        }
    }

    fn holder(&mut self, register: Register) -> &mut Option<Id> {
        let place = self.holders.iter_mut().find(|(own, _)| *own == register);
        &mut place
            .expect("it is one of the registers that are handed out")
            .1
    }

    fn release(&mut self, id: Id) {
        if let Some(register) = self.values[id.index()].register.take() {
            *self.holder(register) = None;
        }
    }

    fn memory(kept: Kept) -> Operand {
        match kept {
            Kept::Home(home) => at_home(home),
            Kept::Table(number) => in_data(number as usize, 0),
            Kept::Spilled(slot) => in_frame(offset_of!(Frame, spills) + slot * size_of::<Slot>()),
        }
    }

    /// Wherever it is.
    pub fn operand(&self, index: usize) -> Operand {
        self.place(self.operands[index])
    }

    fn place(&self, id: Id) -> Operand {
        match (self.graph[id].kind, &self.values[id.index()]) {
            (Kind::Constant(value), _) => Operand::Dword(value),
            (Kind::Table(number), Value { register: None, .. }) => {
                Self::memory(Kept::Table(number))
            }
            (
                _,
                Value {
                    register: Some(register),
                    ..
                },
            ) => (*register).into(),
            (_, Value { kept, .. }) => {
                Self::memory(kept.expect("a value with uses is kept somewhere"))
            }
        }
    }

    pub fn register(&mut self, index: usize) -> Register {
        self.load(self.operands[index])
    }

    fn load(&mut self, id: Id) -> Register {
        let from = self.place(id);
        if let Operand::Register(register) = from {
            return register;
        }
        let register = self.claim(id);
        match self.graph[id].kind {
            Kind::Locate { .. } => emit!(self.code, Code::Mov_r64_rm64, quad(register), from),
            _ => self.copy(register, from),
        }
        register
    }

    pub fn copy(&mut self, to: Register, from: Operand) {
        let code = match from {
            _ if from == to.into() => return,
            _ if VECTORS.contains(&to) || to == SPARE_VECTOR => Code::VEX_Vmovaps_ymm_ymmm256,
            Operand::Dword(_) => Code::Mov_r32_imm32,
            _ => Code::Mov_r32_rm32,
        };
        emit!(self.code, code, to, from);
    }

    /// The register for the result, which may be that of an operand. Operands must be taken first.
    pub fn result(&mut self, id: Id) -> Register {
        let mut reusable = 0..self.operands.len();
        match reusable.find(|&index| self.can_reuse(id, index)) {
            Some(index) => self.result_over(id, index),
            None => self.claim(id),
        }
    }

    fn can_reuse(&self, id: Id, index: usize) -> bool {
        let (operand, value) = (
            self.operands[index],
            &self.values[self.operands[index].index()],
        );
        value.uses.is_empty()
            && value.register.is_some()
            && self.graph[operand].is_vector() == self.graph[id].is_vector()
    }

    /// The register for the result, holding this operand. The other operands are left alone.
    pub fn result_over(&mut self, id: Id, index: usize) -> Register {
        let from = self.operand(index);
        if let (Operand::Register(register), true) = (from, self.can_reuse(id, index)) {
            self.release(self.operands[index]);
            (self.values[id.index()].register, *self.holder(register)) = (Some(register), Some(id));
            return register;
        }
        let register = self.claim(id);
        self.copy(register, from);
        register
    }

    pub fn claim(&mut self, id: Id) -> Register {
        let class = if self.graph[id].is_vector() {
            &self.holders[SCALARS.len()..]
        } else {
            &self.holders[..SCALARS.len()]
        };
        let wait = |holder: Option<Id>| {
            holder
                .and_then(|id| self.values[id.index()].uses.last().copied())
                .unwrap_or(u32::MAX)
        };
        let choices = class
            .iter()
            .filter(|(register, _)| !self.locked.contains(register));
        let &(register, holder) = choices
            .max_by_key(|(_, holder)| wait(*holder))
            .expect("a node locks few registers");
        holder.into_iter().for_each(|holder| self.evict(holder));
        (self.values[id.index()].register, *self.holder(register)) = (Some(register), Some(id));
        self.locked.push(register);
        register
    }

    fn evict(&mut self, id: Id) {
        if let Value {
            register: Some(register),
            kept: None,
            ..
        } = self.values[id.index()]
        {
            let slot = self.free_slots.pop().unwrap_or(self.slots);
            self.slots = self.slots.max(slot + 1);
            self.values[id.index()].kept = Some(Kept::Spilled(slot));
            match self.graph[id].is_vector() {
                true => emit!(
                    self.code,
                    Code::VEX_Vmovaps_ymmm256_ymm,
                    Self::memory(Kept::Spilled(slot)),
                    register
                ),
                false => emit!(
                    self.code,
                    Code::Mov_rm64_r64,
                    Self::memory(Kept::Spilled(slot)),
                    quad(register)
                ),
            }
        }
        self.release(id);
    }

    /// Before a call.
    pub fn evict_all(&mut self) {
        for index in 0..self.holders.len() {
            self.holders[index]
                .1
                .into_iter()
                .for_each(|holder| self.evict(holder));
        }
    }

    pub fn is_table(&mut self, id: Id, number: u32) {
        self.values[id.index()].kept = Some(Kept::Table(number));
    }

    /// `home` holds the value of `id`, or of the first operand.
    pub fn settle(&mut self, id: Option<Id>, home: Home) {
        let id = id.unwrap_or_else(|| self.operands[0]);
        if self.values[id.index()].kept.is_none() {
            self.values[id.index()].kept = Some(Kept::Home(home));
            self.tenants.insert(home, id);
        }
    }

    /// Saves the value that is kept only at `home`, which is about to change.
    pub fn vacate(&mut self, home: Home) {
        if let Some(id) = self.tenants.remove(&home)
            && self.values[id.index()].kept == Some(Kept::Home(home))
        {
            self.load(id);
            self.values[id.index()].kept = None;
        }
    }
}
