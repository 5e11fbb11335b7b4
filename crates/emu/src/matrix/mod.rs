//! Matrix instructions, and the conversions and loads that feed them.
//!
//! No opcode has code of its own. Its name gives a [`shape`], the target gives a [`layout`], and
//! one [`product`] step runs them all.

mod convert;
mod element;
mod layout;
mod product;
mod shape;
mod tiles;
mod transpose;

use wavelift_arch::{Generation, Target};
use wavelift_isa::{Mfma, Operand, VectorAlu, VectorForm};

pub(crate) use convert::lower as lower_scaled_conversion;
use element::Element;
use layout::Layout;
use product::{Doubles, Factor, Product, Scale, Sums};
use shape::Shape;
pub(crate) use transpose::{lower_transposing_global_load, lower_transposing_lds_load};

use crate::lower::{BAD_OPERAND, Lowered, Lowering, NOT_IMPLEMENTED, Refusal};
use crate::operation::Kind;
use crate::step::{Flow, Source};
use crate::wave::Row;

const SIGN: u32 = 1 << 31;

fn bit(bits: u8, index: usize) -> bool {
    bits >> index & 1 == 1
}

/// MFMA, SMFMAC, WMMA and SWMMAC. They ignore EXEC and the rounding mode.
pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, alu: &VectorAlu) -> Lowered {
    let mut controls = match alu.form {
        VectorForm::Mfma(mfma) => mfma,
        VectorForm::Plain => Mfma::default(),
        _ => return Err(BAD_OPERAND),
    };
    let (target, lanes) = (
        lowering.target(),
        lowering.setting.wave_size.lanes() as usize,
    );
    let shape = Shape::parse(mnemonic, target, alu, controls).ok_or(NOT_IMPLEMENTED)?;
    let mut layout = Layout::new(target.generation(), lanes, &shape);
    if shape.sum == Element::F64 {
        return lower_doubles(lowering, alu, controls, layout);
    }
    let mut index_set = alu.op_sel;
    if shape.is_sparse && target.is_cdna() {
        index_set = if controls.cbsz & 3 == 0 {
            controls.abid
        } else {
            0
        };
    }
    // In these forms the broadcast controls have other meanings.
    if shape.is_sparse || mnemonic.ends_with("f8f6f4") {
        (controls.cbsz, controls.abid, controls.blgp) = (0, 0, 0);
    }
    layout.broadcast_blocks(controls.cbsz, controls.abid);

    let mut a = factor(lowering, alu, 0, shape.a, layout.a_items)?;
    let mut b = factor(lowering, alu, 1, shape.b, layout.b_items)?;
    b.shuffle = lane_group_pattern(controls.blgp);
    if shape.is_sparse {
        let shift = u32::from(index_set) * 2 * layout.a_items as u32 % 32;
        a.indices = Some((lowering.rows(alu.src[2], 1)?, shift));
    }
    let scales = match controls.scales {
        Some([a, b]) => Some([scale(lowering, alu, 0, a)?, scale(lowering, alu, 1, b)?]),
        None => None,
    };
    let sums = sums(lowering, alu, &shape, &layout)?;
    let product = Product {
        a,
        b,
        scales,
        sums,
        layout,
    };
    lowering.push_wide(
        #[inline(always)]
        move |cpu, wave, _| {
            product.run(cpu, wave);
            Flow::Next
        },
    );
    Ok(())
}

/// gfx90a's matrix cores flush the denormals of 16-bit factors and of their sums.
fn flushes_halves(target: Target, element: Element) -> bool {
    target == Target::Gfx90a && matches!(element, Element::F16 | Element::Bf16)
}

fn factor(
    lowering: &Lowering,
    alu: &VectorAlu,
    index: usize,
    element: Element,
    items: usize,
) -> Lowered<Factor> {
    let flushes = flushes_halves(lowering.target(), element)
        || element == Element::F32 && lowering.mode.flushes_inputs(Kind::Single);
    let signs = u32::from(bit(alu.neg, index)) << 15 | u32::from(bit(alu.neg_hi, index)) << 31;
    Ok(Factor {
        rows: lowering.rows(alu.src[index], element.dwords(items))?,
        element,
        items,
        negated: if element.bits() == 16 { signs } else { 0 },
        flushes,
        shuffle: None,
        indices: None,
    })
}

/// The lane that each lane takes its part of B from.
fn lane_group_pattern(blgp: u8) -> Option<Box<Row>> {
    let from = |lane: u32| match blgp {
        1 | 2 => lane % 32 + 32 * u32::from(blgp - 1),
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * u32::from(blgp - 4),
    };
    (blgp != 0).then(|| Box::new(Row::from_fn(|lane| from(lane as u32))))
}

fn scale(
    lowering: &mut Lowering,
    alu: &VectorAlu,
    index: usize,
    operand: Operand,
) -> Lowered<Scale> {
    let byte = u32::from(bit(alu.op_sel, index)) + 2 * u32::from(bit(alu.op_sel_hi, index));
    let source = lowering.source(Some(operand), Kind::Single)?;
    Ok(Scale {
        row: lowering.as_row(source)?,
        // An inline float gives its exponent.
        shift: if matches!(operand, Operand::Float(_)) {
            23
        } else {
            8 * byte
        },
    })
}

fn sums(lowering: &mut Lowering, alu: &VectorAlu, shape: &Shape, layout: &Layout) -> Lowered<Sums> {
    let target = lowering.target();
    let is_half = shape.sum.bits() == 16;
    // gfx11 gives each 16-bit sum a register, and uses one half of it.
    let half = (is_half && target.generation() == Generation::Gfx11).then(|| bit(alu.op_sel, 2));
    let dwords = match half {
        Some(_) => layout.sum_items as u8,
        None => shape.sum.dwords(layout.sum_items),
    };
    let result = lowering.rows(alu.dst, dwords)?;
    let initial = match alu.src[2] {
        _ if shape.is_sparse => Source::Row(result),
        Some(Operand::Vgpr { .. }) => Source::Row(lowering.rows(alu.src[2], dwords)?),
        constant if is_half => {
            let kind = if shape.sum == Element::F16 {
                Kind::Half
            } else {
                Kind::Single
            };
            let bits = lowering
                .uniform(constant, kind)?
                .as_constant()
                .ok_or(BAD_OPERAND)?;
            let is_upper = kind == Kind::Single && matches!(constant, Some(Operand::Float(_)));
            Source::constant((if is_upper { bits >> 16 } else { bits & 0xffff }) * 0x1_0001)
        }
        constant => lowering.source(constant, Kind::Single)?,
    };
    Ok(Sums {
        initial,
        result,
        element: shape.sum,
        half,
        cleared: if bit(alu.neg_hi, 2) { SIGN } else { 0 },
        negated: if bit(alu.neg, 2) { SIGN } else { 0 },
        flushes: flushes_halves(target, shape.a),
        saturates: alu.clamp || target.is_cdna() && lowering.mode.saturates_small_floats(),
    })
}

fn lower_doubles(
    lowering: &mut Lowering,
    alu: &VectorAlu,
    controls: Mfma,
    layout: Layout,
) -> Lowered {
    if lowering.target() == Target::Gfx90a && controls.blgp != 0 {
        return Err(Refusal(
            "its `blgp` has no meaning for doubles on this target",
        ));
    }
    let dwords = 2 * layout.sum_items as u8;
    let initial = match alu.src[2] {
        Some(Operand::Vgpr { .. }) => Source::Row(lowering.rows(alu.src[2], dwords)?),
        constant => lowering.source(constant, Kind::Double)?,
    };
    let doubles = Doubles {
        factors: [lowering.rows(alu.src[0], 2)?, lowering.rows(alu.src[1], 2)?],
        initial,
        result: lowering.rows(alu.dst, dwords)?,
        negated: [0, 1, 2].map(|index| u64::from(bit(controls.blgp, index)) << 63),
        layout,
    };
    lowering.push_wide(
        #[inline(always)]
        move |_, wave, _| {
            doubles.run(wave);
            Flow::Next
        },
    );
    Ok(())
}
