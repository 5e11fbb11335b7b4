//! Surrounds an operation with the steps that its encoding and the float mode ask for.

use wavelift_isa::{Operand, Sdwa, Select, UnusedBits, VectorAlu, VectorForm, sgpr};

use super::halves::Halves;
use super::{dpp, movement};
use crate::formula::{Compare, Dword, Pick, Word};
use crate::lower::{Lowered, Lowering};
use crate::mode::Mode;
use crate::number::{F16, Float, Real};
use crate::operation::{Kind, Operation};
use crate::step::Source;
use crate::wave::slot;

/// Picks the instance of a generic function for a float kind.
macro_rules! for_float {
    ($kind:expr, $function:ident($($argument:expr),*)) => {
        match $kind {
            Kind::Half => $function::<F16>($($argument),*),
            Kind::Double => $function::<f64>($($argument),*),
            _ => $function::<f32>($($argument),*),
        }
    };
}

pub(super) fn apply(
    lowering: &mut Lowering,
    name: &str,
    operation: &Operation,
    alu: &VectorAlu,
) -> Lowered {
    let inputs = inputs(lowering, name, operation, alu)?;
    let flags = if operation.signature.has_flag {
        lowering.scalar_destination(alu.mask_dst)?
    } else {
        slot::SINK
    };
    let Some(kind) = operation.signature.result else {
        lowering.wire(operation, &inputs, 0, flags, lowering.enable);
        return Ok(());
    };
    let register = lowering.rows(alu.dst, kind.dwords())?;
    let is_indexed = lowering.mode.indexed_operands & 8 != 0;
    let destination = if is_indexed {
        lowering.temporary(kind.dwords())?
    } else {
        register
    };
    let finish = finishing(lowering.mode, kind, alu);
    let merge = match alu.form {
        VectorForm::Sdwa(sdwa) => sdwa_merge(sdwa),
        _ if kind.bits() != 16 => None,
        _ if alu.op_sel & 8 != 0 => Some(insert(Select::Word(1))),
        _ => preserves_high_half(lowering, name, operation).then(|| insert(Select::Word(0))),
    };
    if finish.is_empty() && merge.is_none() {
        lowering.wire(operation, &inputs, destination, flags, lowering.enable);
    } else {
        // The flags may overwrite the mask that enables lanes, so they are published last.
        let (value, pending_flags) = (
            lowering.temporary(kind.dwords())?,
            lowering.temporary_slot(),
        );
        lowering.wire(operation, &inputs, value, pending_flags, lowering.enable);
        let steps: Vec<_> = finish.into_iter().chain(merge).collect();
        for (index, step) in steps.iter().enumerate() {
            let result = if index + 1 == steps.len() {
                destination
            } else {
                value
            };
            let inputs = [Source::Row(value), Source::Row(destination)];
            lowering.assign(result, step, &inputs[..step.signature.sources.len()]);
        }
        if operation.signature.has_flag {
            lowering.effect(move |wave| wave.set_mask(flags, wave.mask(pending_flags)));
        }
    }
    if is_indexed {
        movement::write_indexed(
            lowering,
            register,
            destination,
            kind.dwords(),
            movement::gpr_index,
        );
    }
    Ok(())
}

/// On gfx9 the 16-bit operations that gfx8 already had clear the rest of their register.
fn preserves_high_half(lowering: &Lowering, name: &str, operation: &Operation) -> bool {
    let is_ternary = operation.signature.sources.len() == 3 && !name.contains("legacy");
    let is_newer = ["add_i16", "sub_i16", "cvt_pk_", "cvt_sr_"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    !lowering.target().is_cdna() || is_ternary || is_newer
}

/// The operation's sources, ready to use. One that the instruction does not name is its
/// accumulator, or VCC.
pub(super) fn inputs(
    lowering: &mut Lowering,
    name: &str,
    operation: &Operation,
    alu: &VectorAlu,
) -> Lowered<Vec<Source>> {
    let mut inputs = Vec::with_capacity(operation.signature.sources.len());
    for (index, &kind) in operation.signature.sources.iter().enumerate() {
        let named = alu.src.get(index).copied().flatten();
        let implied = if kind == Kind::Flag {
            Some(Operand::Sgpr {
                index: sgpr::VCC,
                dwords: 2,
            })
        } else {
            alu.dst
        };
        let mut source = read(lowering, alu, index, named.or(implied), kind)?;
        if kind != Kind::Flag {
            let bit = |mask: u8| mask >> index & 1 == 1;
            let high_half = if named.is_some() {
                bit(alu.op_sel)
            } else {
                alu.op_sel & 8 != 0
            };
            source = match alu.form {
                VectorForm::Sdwa(sdwa) if index < 2 => {
                    select(lowering, source, sdwa.src[index], sdwa.sign_extend[index])?
                }
                _ if kind == Kind::HalfPair && name.starts_with("dot2_f32") => {
                    super::packed::arrange(lowering, source, alu, index)?
                }
                _ if kind.bits() == 16 && high_half => {
                    select(lowering, source, Select::Word(1), false)?
                }
                _ => source,
            };
            // Elsewhere those bits say something else, such as whether an input is signed.
            if kind.is_float() || name.starts_with("cndmask") || name.starts_with("mov_") {
                source = sign(lowering, source, kind, bit(alu.abs), bit(alu.neg))?;
            }
            if !operation.keeps_denormals {
                source = flush_input(lowering, source, kind)?;
            }
        }
        inputs.push(source);
    }
    Ok(inputs)
}

/// A source as it arrives from the register file, through indexing and DPP.
pub(super) fn read(
    lowering: &mut Lowering,
    alu: &VectorAlu,
    index: usize,
    operand: Option<Operand>,
    kind: Kind,
) -> Lowered<Source> {
    let source = lowering.source(operand, kind)?;
    let Source::Row(mut row) = source else {
        return Ok(source);
    };
    if index < 3 && lowering.mode.indexed_operands >> index & 1 == 1 {
        row = movement::read_indexed(lowering, row, kind.dwords(), movement::gpr_index)?;
    }
    if index == 0 {
        row = dpp::permute(lowering, alu.form, row, kind.dwords())?;
    }
    Ok(Source::Row(row))
}

/// The position and width of a part, in bits.
fn extent(part: Select) -> (u32, u32) {
    match part {
        Select::Byte(index) => (8 * u32::from(index % 4), 8),
        Select::Word(index) => (16 * u32::from(index % 2), 16),
        Select::Dword => (0, 32),
    }
}

/// Moves a part of a register to its low bits.
pub(crate) fn extract(part: Select, signed: bool) -> Operation {
    let (position, width) = extent(part);
    let (up, down) = (32 - position - width, 32 - width);
    let kept = if signed { u32::MAX } else { u32::MAX >> down };
    compiled!(move |x: i32| x.wrapping_shl(up).wrapping_shr(down).unsigned() & kept)
}

/// Puts the low bits of its first source into a part of its second.
pub(crate) fn insert(part: Select) -> Operation {
    let (position, width) = extent(part);
    let mask = u32::MAX >> (32 - width) << position;
    compiled!(move |new: u32, old: u32| new.wrapping_shl(position) & mask | old & !mask)
}

pub(super) fn select(
    lowering: &mut Lowering,
    source: Source,
    part: Select,
    signed: bool,
) -> Lowered<Source> {
    if part == Select::Dword {
        Ok(source)
    } else {
        lowering.compute(&extract(part, signed), &[source])
    }
}

fn sdwa_merge(sdwa: Sdwa) -> Option<Operation> {
    let (position, width) = extent(sdwa.dst);
    let (up, down) = (32 - width, 32 - width - position);
    let kept = if sdwa.unused == UnusedBits::SignExtend {
        u32::MAX
    } else {
        u32::MAX >> down
    };
    match sdwa.unused {
        _ if sdwa.dst == Select::Dword => None,
        UnusedBits::Preserve => Some(insert(sdwa.dst)),
        _ => Some(hot!(move |x: i32| x.wrapping_shl(up).wrapping_shr(down)
            as u32
            & kept)),
    }
}

pub(super) fn sign(
    lowering: &mut Lowering,
    source: Source,
    kind: Kind,
    abs: bool,
    neg: bool,
) -> Lowered<Source> {
    if !abs && !neg {
        return Ok(source);
    }
    let sign_bit = 1u32 << ((kind.bits() - 1) % 32);
    let (keep, flip) = (
        if abs { !sign_bit } else { u32::MAX },
        if neg { sign_bit } else { 0 },
    );
    let operation = if kind.is_wide() {
        compiled!(move |x: Halves| x.low().with_high(x.high() & keep ^ flip))
    } else {
        compiled!(move |x: u32| x & keep ^ flip)
    };
    lowering.compute(&operation, &[source])
}

fn flush<F: Float>() -> Operation {
    compiled!(|x: F| x.flushed())
}

/// A half is rounded only when it is written, so flushing a result must be a step of its own.
pub(super) fn flush_input(lowering: &mut Lowering, source: Source, kind: Kind) -> Lowered<Source> {
    if lowering.mode.flushes_inputs(kind) {
        lowering.compute(&for_float!(kind, flush()), &[source])
    } else {
        Ok(source)
    }
}

fn scale<F: Float>(omod: u8) -> Operation {
    let factor = F::from_f64([1.0, 2.0, 4.0, 0.5][usize::from(omod % 4)]);
    cold!(move |x: F| x * factor)
}

fn clamp<F: Float>(nan_to_zero: bool) -> Operation {
    compiled!(move |x: F| {
        let (zero, one) = (x.like(0.0), x.like(1.0));
        let low = (zero.less(x) | x.is_nan() & !nan_to_zero).pick(x, zero);
        one.less(low).pick(one, low)
    })
}

/// What happens to a float result before it is written. Integer operations clamp by themselves.
pub(super) fn finishing(mode: Mode, kind: Kind, alu: &VectorAlu) -> Vec<Operation> {
    let mut steps = Vec::new();
    if kind.is_float() {
        steps.extend((alu.omod != 0).then(|| for_float!(kind, scale(alu.omod))));
        steps.extend(
            mode.flushes_results(kind)
                .then(|| for_float!(kind, flush())),
        );
        steps.extend(
            alu.clamp
                .then(|| for_float!(kind, clamp(mode.clamps_nan_to_zero()))),
        );
    }
    steps
}
