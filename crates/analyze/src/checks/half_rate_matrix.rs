use wavelift_arch::{Arithmetic::*, Target};

use super::Drafts;
use crate::InstructionClass as Class;
use crate::code::MatrixShape;
use crate::subject::Subject;

check! {
    "half-rate-matrix-shape", Note,
    "gfx950 keeps gfx942's matrix shapes for 16-bit and 8-bit inputs, at gfx942's speed. Its own shapes have a \
larger K and do twice the work in each cycle."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (index, op) in subject
        .ops_of(Class::Matrix)
        .filter(|_| subject.target == Target::Gfx950)
    {
        let is_plain = |shape: &MatrixShape| shape.blocks == 1 && !shape.is_sparse;
        let Some(shape) = MatrixShape::of(&op.instruction).filter(is_plain) else {
            continue;
        };
        let (name, MatrixShape { m, n, k, .. }) = (op.name(), shape);
        let doubled = || name.replace(&format!("x{k}_"), &format!("x{}_", 2 * k));
        let better = match (shape.input, m * k) {
            (MatrixF16, 256) => doubled(),
            (Matrix8Bit, 512) if name.ends_with("i8") => doubled(),
            (Matrix8Bit, 512) => format!("v_mfma_f32_{m}x{n}x{}_f8f6f4", 4 * k),
            _ => continue,
        };
        let cause = format!("`{name}` runs at half of this target's rate");
        let weight = subject.executions(index) * f64::from(m / 2);
        drafts.at(
            index,
            weight,
            CODE.finding(cause, format!("use `{better}`")),
        );
    }
}
