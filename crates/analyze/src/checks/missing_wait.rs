use wavelift_arch::{Generation, Target};
use wavelift_isa::{Body, WaitCounts};

use super::Drafts;
use crate::code::{Op, vgprs};
use crate::subject::Subject;

check! {
    "missing-lds-wait", Error,
    "The result of a ds_ instruction arrives later, and the hardware does not wait for it: the code must, with \
s_waitcnt lgkmcnt, or s_wait_dscnt on gfx12. Until then the register holds its old value. The emulator \
finishes each instruction at once, so a run does not show this. It comes from inline assembly."
}

const MAX_DISTANCE: usize = 512;

/// How many LDS instructions may still be under way after `op`, if it waits for them.
fn waits_until(target: Target, op: &Op) -> Option<u16> {
    let count = op.immediate()?;
    match op.name() {
        "s_waitcnt" => Some(WaitCounts::decode(target, count).lgkm)
            .filter(|&count| count < WaitCounts::unlimited(target).lgkm),
        name => (name == "s_waitcnt_lgkmcnt" || name.ends_with("dscnt")).then_some(count & 63),
    }
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for (index, op) in subject.ops() {
        let Body::Lds(access) = &op.instruction.body else {
            continue;
        };
        // Half of a register can be read while the other is loaded.
        if access.dst.is_none() || op.name().contains("d16") {
            continue;
        }
        // They finish in order.
        let (result, mut later) = (vgprs(access.dst), 0);
        for (distance, next) in subject.code.after(index).take(MAX_DISTANCE).enumerate() {
            let is_done = waits_until(subject.target, next).is_some_and(|left| left <= later);
            if is_done || next.name() == "s_wait_idle" {
                break;
            } else if next.reads(&result) {
                let cause = format!(
                    "`{}` uses the result of `{}` before any wait",
                    next.name(),
                    op.name()
                );
                let wait = match subject.target.generation() {
                    Generation::Gfx12 => "s_wait_dscnt 0",
                    _ => "s_waitcnt lgkmcnt(0)",
                };
                let finding = CODE.finding(cause, format!("put `{wait}` between them"));
                drafts.at(index + 1 + distance, 0.0, finding);
                break;
            } else if next.writes(&result) {
                break;
            }
            later += u16::from(matches!(next.instruction.body, Body::Lds(_)));
        }
    }
}
