//! One instruction in its place, and the registers that it reads and writes.

use std::ops::Range;

use wavelift_isa::{Body, Dpp16, Instruction, Operand, VectorAlu, VectorForm, sgpr};

use super::{Control, Traits};
use crate::InstructionClass as Class;

pub(crate) struct Op {
    pub address: u64,
    pub instruction: Instruction,
    pub traits: Traits,
}

/// The vector registers of an operand; empty for any other.
pub(crate) fn vgprs(operand: Option<Operand>) -> Range<u16> {
    match operand {
        Some(Operand::Vgpr { index, dwords }) => index..index + u16::from(dwords),
        _ => 0..0,
    }
}

fn overlap(a: &Range<u16>, b: &Range<u16>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Op {
    pub fn name(&self) -> &'static str {
        self.instruction.mnemonic
    }

    pub fn end(&self) -> u64 {
        self.address + u64::from(self.instruction.size)
    }

    pub fn falls_through(&self) -> bool {
        matches!(
            self.traits.control,
            Control::Next | Control::Branch | Control::Call
        )
    }

    /// The operands of a vector instruction that is not dual.
    pub fn alu(&self) -> Option<&VectorAlu> {
        match &self.instruction.body {
            Body::Vector(alu) => Some(alu),
            _ => None,
        }
    }

    pub fn dpp(&self) -> Option<Dpp16> {
        match self.alu()?.form {
            VectorForm::Dpp16(dpp) => Some(dpp),
            _ => None,
        }
    }

    pub fn immediate(&self) -> Option<u16> {
        match &self.instruction.body {
            Body::Scalar(alu) => alu.immediate,
            _ => None,
        }
    }

    pub fn is_vector_alu(&self) -> bool {
        matches!(self.instruction.body, Body::Vector(_) | Body::Dual(_))
    }

    /// Whether EXEC decides which lanes it works for.
    pub fn is_per_lane(&self) -> bool {
        !matches!(
            self.instruction.body,
            Body::Scalar(_) | Body::ScalarMemory(_)
        ) && self.traits.class != Class::Other
    }

    /// The size for each lane of a load from global memory.
    pub fn global_load_bytes(&self) -> Option<u32> {
        let transfer = self.traits.transfer?;
        (self.traits.class == Class::Global && !transfer.is_write).then_some(transfer.bytes)
    }

    /// How many wait states it puts between the instructions around it.
    pub fn wait_states(&self) -> u32 {
        match self.name() {
            "s_nop" => 1 + u32::from(self.immediate().unwrap_or(0) % 128),
            _ => 1,
        }
    }

    /// Its source operands. An accumulator is among the results alone.
    pub fn sources(&self) -> impl Iterator<Item = Operand> + use<> {
        let padded = |a, b, c, d| [a, b, c, d, None, None];
        let operands = match &self.instruction.body {
            Body::Scalar(alu) => padded(alu.src[0], alu.src[1], alu.src[2], None),
            Body::ScalarMemory(access) => padded(access.base, access.scalar_offset, None, None),
            Body::Vector(alu) => padded(alu.src[0], alu.src[1], alu.src[2], None),
            Body::Dual(halves) => std::array::from_fn(|at| halves[at / 3].1.src[at % 3]),
            Body::Lds(access) => padded(access.address, access.data[0], access.data[1], None),
            Body::Flat(access) => padded(access.address, access.scalar_address, access.data, None),
            Body::Buffer(access) => {
                let data = access.data.filter(|_| !self.is_load());
                padded(
                    access.address,
                    access.descriptor,
                    access.scalar_offset,
                    data,
                )
            }
            Body::Graphics => [None; 6],
        };
        operands.into_iter().flatten()
    }

    pub fn results(&self) -> impl Iterator<Item = Operand> + use<> {
        let operands = match &self.instruction.body {
            Body::Scalar(alu) => [alu.dst, None],
            Body::ScalarMemory(access) => [access.data, None],
            Body::Vector(alu) => [alu.dst, alu.mask_dst],
            Body::Dual(halves) => [halves[0].1.dst, halves[1].1.dst],
            Body::Lds(access) => [access.dst, None],
            Body::Flat(access) => [access.dst, None],
            Body::Buffer(access) => {
                let returns = self.is_load() || self.traits.transfer.is_none() && access.cache.glc;
                [access.data.filter(|_| returns), None]
            }
            Body::Graphics => [None; 2],
        };
        operands.into_iter().flatten()
    }

    fn is_load(&self) -> bool {
        self.name().contains("_load_")
    }

    pub fn reads(&self, registers: &Range<u16>) -> bool {
        let accumulates = || {
            let name = self.name();
            (name.contains("mac_") || name.contains("2c_")) && self.alu().is_some()
        };
        (self.sources()).any(|source| overlap(&vgprs(Some(source)), registers))
            || self.writes(registers) && accumulates()
    }

    pub fn writes(&self, registers: &Range<u16>) -> bool {
        (self.results()).any(|result| overlap(&vgprs(Some(result)), registers))
    }

    pub fn writes_exec(&self) -> bool {
        let is_exec = |result| matches!(result, Operand::Sgpr { index, .. } if index >= sgpr::EXEC);
        self.traits.saves_exec || self.results().any(is_exec) || self.name().starts_with("v_cmpx")
    }
}
