use wavelift_arch::Generation;
use wavelift_isa::{Operand, VectorForm, layout::Encoding};

use super::{Drafts, VECTOR_CYCLES};
use crate::InstructionClass as Class;
use crate::code::vgprs;
use crate::subject::Subject;

check! {
    "unfolded-dpp-move", Note,
    "DPP is a modifier, so an addition can read another lane by itself. The compiler starts from v_mov_b32_dpp \
and folds it into its one user where it can prove that lanes without a source come out the same."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (index, op) in subject.ops_of(Class::CrossLane) {
        let Some(alu) = op
            .alu()
            .filter(|_| op.name() == "v_mov_b32" && op.dpp().is_some())
        else {
            continue;
        };
        let (moved, mut users) = (vgprs(alu.dst), Vec::new());
        for next in subject.code.after(index).take(64) {
            users.extend(next.reads(&moved).then_some(next));
            if next.writes(&moved) {
                // A second masked move finishes what this one began.
                users.extend(next.dpp().map(|_| next));
                break;
            }
        }
        let [user] = users[..] else { continue };
        let has_dpp_form = user.instruction.origin.opcode().encoding == Encoding::Vop2
            || subject.target.generation() >= Generation::Gfx11;
        let fits = user.alu().is_some_and(|user| {
            let is_wide = matches!(user.dst, Some(Operand::Vgpr { dwords: 2.., .. }));
            let uses = user.src.iter().filter(|&&source| source == alu.dst).count();
            user.form == VectorForm::Plain && !is_wide && uses == 1
        });
        let is_arithmetic = user.traits.class == Class::Vector
            && !["v_cndmask", "v_mov", "v_cmp"]
                .iter()
                .any(|name| user.name().starts_with(name));
        let mut between = subject
            .code
            .after(index)
            .take_while(|op| op.address < user.address);
        if has_dpp_form && fits && is_arithmetic && !between.any(|op| op.writes_exec()) {
            let cause = format!("`v_mov_b32_dpp` feeds only `{}`", user.name());
            let remedy = "use full row and bank masks with zero fill (`bound_ctrl`), or for \
                          integers pass the operation's identity as the old value";
            drafts.at(
                index,
                subject.executions(index) * VECTOR_CYCLES,
                CODE.finding(cause, remedy),
            );
        }
    }
}
