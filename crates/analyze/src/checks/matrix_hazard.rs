use wavelift_arch::{Arithmetic::*, Target};

use super::Drafts;
use crate::InstructionClass as Class;
use crate::code::{MatrixShape, vgprs};
use crate::subject::Subject;

check! {
    "mfma-hazard", Error,
    "An MFMA takes many cycles, and a vector instruction that reads its result too soon gets stale values: the \
hardware does not wait. Each instruction between counts as one wait state, and s_nop N as N + 1. For f16 \
16x16x16 and 32x32x8, gfx90a needs 11 and 19, gfx942 7 and 11, and gfx950 8 and 12. The compiler handles this, \
except in inline assembly. Shapes whose figures LLVM was not seen to use are not checked."
}

/// The wait states before a vector instruction may read the result.
fn needed(target: Target, shape: MatrixShape) -> Option<u32> {
    let MatrixShape { m, k, input, .. } = shape;
    let [gfx90a, gfx942, gfx950] = match (input, m, k) {
        _ if shape.is_sparse || shape.blocks != 1 => return None,
        (MatrixF16 | Matrix8Bit, 16, 16) | (Matrix8Bit, 16, 32) | (MatrixXf32, 16, 8) => [11, 7, 8],
        (MatrixF16 | Matrix8Bit, 32, 8) | (Matrix8Bit, 32, 16) | (MatrixXf32, 32, 4) => {
            [19, 11, 12]
        }
        (MatrixF32, 16, 4) => [11, 10, 10],
        (MatrixF32, 32, 2) => [19, 18, 18],
        _ => return None,
    };
    match target {
        Target::Gfx90a => Some(gfx90a),
        Target::Gfx942 => Some(gfx942),
        Target::Gfx950 => Some(gfx950),
        _ => None,
    }
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (index, op) in subject.ops_of(Class::Matrix) {
        let shape = MatrixShape::of(&op.instruction);
        let Some(needed) = shape.and_then(|shape| needed(subject.target, shape)) else {
            continue;
        };
        let (result, mut states) = (vgprs(op.results().next()), 0);
        for (distance, next) in subject.code.after(index).enumerate() {
            let is_matrix = next.traits.class == Class::Matrix;
            if states >= needed || is_matrix && next.writes(&result) {
                break;
            } else if next.is_vector_alu() && !is_matrix && next.reads(&result) {
                let cause = format!(
                    "`{}` reads the result of `{}` after {states} of {needed} wait states",
                    next.name(),
                    op.name()
                );
                let remedy = format!("put {} more between them, with `s_nop`", needed - states);
                drafts.at(index + 1 + distance, 0.0, CODE.finding(cause, remedy));
                break;
            }
            states += next.wait_states();
        }
    }
}
