use wavelift_arch::Target;
use wavelift_diagnostic::Finding;
use wavelift_isa::{Body, Operand, VectorForm, decode};

use super::Drafts;
use crate::InstructionClass as Class;
use crate::model::cross_lane::control_name;
use crate::subject::Subject;

check! {
    "dpp-control-unavailable", Error,
    "CDNA and RDNA have different DPP controls. Only CDNA has row_bcast, the wave shifts and row_newbcast; only \
RDNA has row_share, row_xmask and dpp8. An instruction on 64-bit values takes only row_newbcast."
}

fn remedy(target: Target) -> &'static str {
    match target.is_cdna() {
        true => "use quad_perm, row_ror or row_newbcast, or let wavelift/dpp.h choose",
        false => "use row_xmask, row_share or v_permlanex16, or let wavelift/dpp.h choose",
    }
}

/// The control of what would be a DPP instruction, if only the target had that control.
pub(super) fn absent_control(subject: &Subject, bytes: &[u8]) -> Option<u16> {
    [4, 8].into_iter().find_map(|dword| {
        let mut patched = bytes.get(..dword + 4)?.to_vec();
        let control = u16::from(patched[dword + 1]) | u16::from(patched[dword + 2] & 1) << 8;
        (patched[dword + 1], patched[dword + 2]) = (0, patched[dword + 2] & !1);
        let instruction = decode(subject.target, subject.descriptor.wave_size, &patched).ok()?;
        let is_dpp = matches!(&instruction.body, Body::Vector(alu) if matches!(alu.form, VectorForm::Dpp16(_)));
        (is_dpp && usize::from(instruction.size) == patched.len()).then_some(control)
    })
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let target = subject.target;
    for &(address, bytes) in &subject.code.undecodable {
        if let Some(control) = absent_control(subject, bytes) {
            let name = control_name(target, control);
            let cause = format!("the DPP control `{name}` does not exist on this target");
            drafts
                .kernel(0.0, CODE.finding(cause, remedy(target)))
                .address = Some(address);
        }
    }
    for (index, op) in subject.ops_of(Class::CrossLane) {
        if let Some((dpp, alu)) = op.dpp().zip(op.alu())
            && matches!(alu.src[0], Some(Operand::Vgpr { dwords: 2, .. }))
            && !(target.is_cdna() && (0x150..0x160).contains(&dpp.control))
        {
            let name = control_name(target, dpp.control);
            let cause = format!("the 64-bit `{}` cannot take `{name}`", op.name());
            drafts.at(
                index,
                0.0,
                CODE.finding(cause, "move each half with `v_mov_b32_dpp` first"),
            );
        }
    }
}

/// `message` is one of the compiler's `errors`.
pub(super) fn refusal(target: Target, message: &str, errors: &str) -> Option<Finding> {
    let names_control = ["row_", "wave_sh", "wave_ro", "dpp8"]
        .iter()
        .any(|name| errors.contains(name));
    let is_refused = message.contains("dpp_ctrl")
        || message.contains("DPP")
        || message.contains("dpp")
        || message.contains("not a valid operand") && names_control;
    is_refused.then(|| CODE.finding(format!("for {target}: {message}"), remedy(target)))
}
