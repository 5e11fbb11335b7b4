//! What a step does, for the compiler, which cannot look into a closure.

use std::ops::Range;
use std::sync::Arc;

use wavelift_isa::{Body, Instruction, Operand, Special, sgpr};

use crate::formula::{Recipe, Type};
use crate::lanewise::Wiring;
use crate::lower::Lowering;
use crate::operation::Operation;
use crate::step::Uniform;
use crate::vector::Missing;
use crate::wave::slot;

/// The compiler may call any step instead, so a form needs to be exact only about registers.
#[derive(Clone)]
pub(crate) enum Form {
    /// Reads and changes at most these registers.
    Opaque(Arc<Named>),
    /// Shows a probe these registers, and changes none.
    Looks(Arc<Named>),
    /// Does nothing unless a probe has just asked for it, which ends compiled code.
    OnRequest,
    /// May read and change any register, and may jump.
    Unbounded,
    Lanewise(Box<(Operation, Wiring)>),
    Scalar(Box<Scalar>),
    Memory(Box<Memory>),
    ScalarLoad(ScalarLoad),
    Permute(Box<Permute>),
    /// Without a lane, the first active one.
    ReadLane {
        row: u16,
        lane: Option<Uniform>,
        result: u8,
    },
    Branch {
        condition: Option<Condition>,
        exit: u32,
    },
    /// Ends the wave's turn and touches no register.
    Pause,
    End,
    Fault,
}

#[derive(Default)]
pub(crate) struct Named {
    pub rows: Vec<Range<u16>>,
    pub scalars: Vec<u8>,
}

/// A flag is SCC.
#[derive(Clone)]
pub(crate) struct Scalar {
    pub sources: Vec<(Uniform, Type)>,
    pub results: Vec<(u8, Type)>,
    pub recipe: Option<Recipe>,
}

#[derive(Clone)]
pub(crate) struct Memory {
    pub address: Address,
    pub enable: u8,
    pub bytes: u32,
    pub reads: Vec<u16>,
    pub writes: Range<u16>,
    /// It is a load or a store, and not one that watches other threads.
    pub is_plain: bool,
}

/// Each lane adds its value in the row `offsets`.
#[derive(Clone, Copy)]
pub(crate) enum Address {
    Lds {
        offsets: u16,
        addend: u32,
    },
    /// Without a base, the next row holds the high dwords.
    Global {
        offsets: u16,
        base: Option<Uniform>,
        addend: i64,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct ScalarLoad {
    pub base: u8,
    pub offset: Uniform,
    pub addend: i64,
    pub data: u8,
    pub dwords: u8,
}

/// The lane that a lane reads, from its number and its selector.
pub(crate) type SourceLane = dyn Fn(u32, u32) -> Option<u32> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Permute {
    pub to: u16,
    pub from: u16,
    pub selectors: Option<u16>,
    pub source: Arc<SourceLane>,
    pub missing: Missing,
    /// Where the mask of the lanes that count as written goes; `to` is then a temporary. Without
    /// it, only those lanes are written.
    pub written: Option<u8>,
}

/// A branch is taken if this register, a lane mask or SCC, is zero or is not.
#[derive(Clone, Copy)]
pub(crate) struct Condition {
    pub register: u8,
    pub if_zero: bool,
}

impl Address {
    pub fn offsets(self) -> u16 {
        let (Self::Lds { offsets, .. } | Self::Global { offsets, .. }) = self;
        offsets
    }
}

impl Form {
    /// For the steps of `instruction` that do not describe themselves.
    pub fn of_operands(instruction: &Instruction, lowering: &Lowering) -> Self {
        let name = instruction.mnemonic;
        let indexes = name.contains("movrel") || name.contains("swaprel");
        if indexes || lowering.mode.indexed_operands != 0 || !lowering.falls_through {
            return Self::Unbounded;
        }
        let (rows, slots) = lowering.temporaries();
        let mut named = Named {
            rows: vec![rows],
            scalars: slots.collect(),
        };
        named.scalars.push(sgpr::M0);
        if matches!(instruction.body, Body::Scalar(_)) {
            named.scalars.push(slot::SCC);
        }
        if name.starts_with("v_cmpx") || name.contains("exec_b") {
            named.scalars.extend([sgpr::EXEC, sgpr::EXEC + 1]);
        }
        if name.contains("div_fmas") {
            named.scalars.extend([sgpr::VCC, sgpr::VCC + 1]);
        }
        for operand in operands(instruction) {
            match operand {
                Operand::Sgpr { index, dwords } => {
                    named.scalars.extend(index..index.saturating_add(dwords))
                }
                Operand::Vgpr { dwords, .. } => match lowering.rows(Some(operand), dwords) {
                    Ok(first) => named.rows.push(first..first + u16::from(dwords)),
                    Err(_) => return Self::Unbounded,
                },
                Operand::Special(Special::Scc) => named.scalars.push(slot::SCC),
                Operand::Special(Special::Vccz) => named.scalars.extend([sgpr::VCC, sgpr::VCC + 1]),
                _ => {}
            }
        }
        Self::Opaque(Arc::new(named))
    }
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = Operand> {
    let of_vector = |alu: &wavelift_isa::VectorAlu| {
        let scales = match alu.form {
            wavelift_isa::VectorForm::Mfma(mfma) => {
                mfma.scales.map_or([None; 2], |scales| scales.map(Some))
            }
            _ => [None; 2],
        };
        [&[alu.dst, alu.mask_dst][..], &alu.src, &scales].concat()
    };
    let operands = match &instruction.body {
        Body::Scalar(alu) => [&[alu.dst][..], &alu.src].concat(),
        Body::Vector(alu) => of_vector(alu),
        Body::Dual(pair) => pair.iter().flat_map(|(_, alu)| of_vector(alu)).collect(),
        Body::ScalarMemory(access) => vec![access.data, access.base, access.scalar_offset],
        Body::Lds(access) => vec![access.dst, access.address, access.data[0], access.data[1]],
        Body::Flat(access) => vec![
            access.dst,
            access.address,
            access.scalar_address,
            access.data,
        ],
        Body::Buffer(access) => vec![
            access.data,
            access.address,
            access.descriptor,
            access.scalar_offset,
        ],
        Body::Graphics => Vec::new(),
    };
    operands.into_iter().flatten()
}
