//! A thin layer over the encoder: operands as values, and labels.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    Memory(Register, i32),
    Byte(u8),
    Dword(u32),
    /// Sign-extended, for a 64-bit operation.
    Extended(i32),
    Quad(u64),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

pub(super) struct Assembler {
    encoder: Encoder,
    length: usize,
    labels: Vec<usize>,
    /// The ends of instructions whose last four bytes are the distance to a label.
    references: Vec<(usize, Label)>,
    has_failed: bool,
}

/// `emit!(assembler, Code, operands…)`, where a register may stand for an operand.
macro_rules! emit {
    ($assembler:expr, $code:expr $(, $operand:expr)*) => {{
        let operands: &[Operand] = &[$(Operand::from($operand)),*];
        $assembler.instruction($code, operands)
    }};
}
pub(super) use emit;

impl Assembler {
    pub fn new() -> Self {
        Self {
            encoder: Encoder::new(64),
            length: 0,
            labels: Vec::new(),
            references: Vec::new(),
            has_failed: false,
        }
    }

    pub fn instruction(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (index, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(register) => {
                    instruction.set_op_register(index, register);
                    OpKind::Register
                }
                Operand::Memory(base, offset) => {
                    instruction.set_memory_base(base);
                    instruction.set_memory_displacement64(i64::from(offset) as u64);
                    instruction.set_memory_displ_size(if i8::try_from(offset).is_ok() {
                        1
                    } else {
                        8
                    });
                    OpKind::Memory
                }
                Operand::Byte(value) => {
                    instruction.set_immediate8(value);
                    OpKind::Immediate8
                }
                Operand::Dword(value) => {
                    instruction.set_immediate32(value);
                    OpKind::Immediate32
                }
                Operand::Extended(value) => {
                    instruction.set_immediate32to64(value.into());
                    OpKind::Immediate32to64
                }
                Operand::Quad(value) => {
                    instruction.set_immediate64(value);
                    OpKind::Immediate64
                }
            };
            instruction.set_op_kind(index, kind);
        }
        self.encode(&instruction);
    }

    fn encode(&mut self, instruction: &Instruction) {
        match self.encoder.encode(instruction, 0) {
            Ok(length) => self.length += length,
            Err(error) => {
                debug_assert!(false, "{error}");
                self.has_failed = true;
            }
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.length;
    }

    /// `code` is a jump or call with a 32-bit distance.
    pub fn jump(&mut self, code: Code, label: Label) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        instruction.set_op0_kind(OpKind::NearBranch64);
        self.encode(&instruction);
        self.references.push((self.length, label));
    }

    pub fn finish(mut self) -> Option<Vec<u8>> {
        let mut bytes = Some(self.encoder.take_buffer()).filter(|_| !self.has_failed)?;
        for (end, label) in self.references {
            let distance = self.labels[label.0].wrapping_sub(end) as u32;
            bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        Some(bytes)
    }
}
