//! `inactive-lane`: a shuffle whose source lane is not running it.
//!
//! CUDA and HIP leave the result undefined, and AMD GPUs give zero, which a sum forgives and a
//! minimum does not. The upper lanes of a correct reduction also read lanes that are not there, so
//! the shuffle is reported only when such a result is used.

use wavelift_diagnostic::Finding;
use wavelift_emu::{Space, source_lane};
use wavelift_isa::{
    Body, Operand, VectorForm,
    lanes::{dpp_enabled_lanes, permute_lane},
};
use wavelift_protocol::sanitizer::INACTIVE_LANE;

use crate::{
    bits,
    checks::lanes,
    code::{Plan, operands},
    low_bits,
    probe::Actor,
    report::Here,
    values::{Cause, Origin},
};

/// The lane that `lane` reads, if any.
pub(crate) fn source(actor: &Actor, plan: &Plan, lane: usize) -> Option<usize> {
    match &plan.instruction.body {
        Body::Lds(access) if access.data[0].is_some() => {
            let address = actor.value_in(access.address, lane) as u32;
            let (target, lanes) = (actor.launch.kernel.target, actor.view.lane_count() as u32);
            Some(
                permute_lane(
                    target,
                    lanes,
                    lane as u32,
                    address.wrapping_add(access.offset.into()),
                )
                .into(),
            )
        }
        Body::Vector(alu) if plan.instruction.mnemonic.starts_with("v_permlane") => {
            let other_row = if plan.instruction.mnemonic.contains("x16") {
                16
            } else {
                0
            };
            let selectors = actor.value_in(alu.src[1 + lane / 8 % 2], lane) as usize;
            Some((lane & !15 ^ other_row) | selectors >> (lane % 8 * 4) & 15)
        }
        _ => source_lane(&plan.instruction, lane as u32).map(|lane| lane as usize),
    }
}

pub(crate) fn enabled_lanes(form: VectorForm) -> u64 {
    match form {
        VectorForm::Dpp16(dpp) => dpp_enabled_lanes(dpp.row_mask, dpp.bank_mask),
        _ => u64::MAX,
    }
}

#[inline]
pub(crate) fn check(actor: &mut Actor, plan: &Plan) {
    let exec = actor.view.exec();
    if exec >> 32 != 0 {
        lanes::shuffled(actor, plan);
    }
    if exec != low_bits(actor.view.lane_count() as u64) {
        mark(actor, plan, exec);
    }
}

fn mark(actor: &mut Actor, plan: &Plan, exec: u64) {
    let Some(Operand::Vgpr { index, .. }) = operands::results(&plan.instruction).next() else {
        return;
    };
    // Libraries count on the zeros that DPP and swizzles give, so those count only inside a shuffle.
    let is_named = || {
        let stack = || actor.here().stack();
        plan.instruction.mnemonic == "ds_bpermute_b32"
            || stack().iter().any(|frame| frame.function.contains("shfl"))
    };
    if !plan.is_named_shuffle.get_or_init(is_named)
        || actor
            .launch
            .sanitizer()
            .reports
            .has(INACTIVE_LANE, actor.site, 0)
    {
        return;
    }
    let enabled = match &plan.instruction.body {
        Body::Vector(alu) => enabled_lanes(alu.form),
        _ => u64::MAX,
    };
    for lane in bits(exec & enabled) {
        if let Some(source) = source(actor, plan, lane).filter(|source| exec >> source & 1 == 0) {
            let mark = actor.suspects.mark(Origin {
                cause: Cause::InactiveLane,
                space: Space::Lds,
                site: actor.site,
                wave: actor.index as u8,
                lane: lane as u8,
                bytes: 4,
                address: source as u64,
            });
            actor
                .wave
                .registers
                .set_vector(actor.launch.kernel.register(index), lane, mark);
        }
    }
}

/// The upper lanes of a reduction may branch on what they read, as an unoptimised `min` does.
pub(crate) fn is_reduction_step(origin: &Origin) -> bool {
    origin.cause == Cause::InactiveLane
        && origin
            .address
            .wrapping_sub(origin.lane.into())
            .is_power_of_two()
}

pub(crate) fn finding(here: Here, origin: &Origin) -> Option<Finding> {
    here.claim(INACTIVE_LANE, 0).then(|| {
        let what = format!("a shuffle reads lane {}, which is not running it", origin.address);
        let remedy = "let every lane take part, with a neutral value where it has none, or ignore results from lanes that do not";
        here.finding(INACTIVE_LANE, Some(origin.lane.into()), &what, remedy)
    })
}
