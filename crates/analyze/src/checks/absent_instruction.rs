use wavelift_arch::Target;
use wavelift_diagnostic::Finding;
use wavelift_isa::decode;

use super::{Drafts, dpp_control::absent_control};
use crate::subject::Subject;

check! {
    "instruction-unavailable", Error,
    "The code has an instruction that its target lacks, so a wave that reaches it faults; or the compiler refused \
one. Matrix instructions differ most: xf32 exists only on gfx942, fp8 from gfx942 on, MFMA only on CDNA, WMMA \
only from gfx1100 on, and gfx1030 has none."
}

fn remedy(target: Target) -> String {
    format!("use another instruction under `#ifdef __{target}__`, or do not build for {target}")
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for &(address, bytes) in &subject.code.undecodable {
        if absent_control(subject, bytes).is_some() {
            continue;
        }
        let kin = Target::ALL
            .into_iter()
            .filter(|other| other.is_cdna() == subject.target.is_cdna());
        let mut meanings = kin.rev().filter_map(|other| {
            Some((
                other,
                decode(other, subject.descriptor.wave_size, bytes)
                    .ok()?
                    .mnemonic,
            ))
        });
        let cause = match (meanings.next(), bytes.first_chunk()) {
            (Some((other, name)), _) => format!("`{name}` exists on {other}, and not here"),
            (None, Some(word)) => format!("{:#010x} is no instruction", u32::from_le_bytes(*word)),
            (None, None) => "the code ends inside an instruction".into(),
        };
        drafts
            .kernel(0.0, CODE.finding(cause, remedy(subject.target)))
            .address = Some(address);
    }
}

/// `message` is one of the compiler's errors.
pub(super) fn refusal(target: Target, message: &str) -> Option<Finding> {
    let signs = [
        "needs target feature",
        "Cannot select",
        "not supported on this GPU",
        "not supported on subtarget",
    ];
    let is_refused = signs.iter().any(|sign| message.contains(sign));
    is_refused.then(|| CODE.finding(format!("for {target}: {message}"), remedy(target)))
}
