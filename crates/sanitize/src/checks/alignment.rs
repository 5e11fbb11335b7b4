//! `misaligned-access`: a number at an address that is no multiple of four.
//!
//! A scalar load ignores the low bits of its address, and so reads the wrong bytes: that is an error.
//! A vector access works on these targets, and the compiler makes such accesses itself by merging
//! bytes. So it is only a warning, and only if the bytes are used as one number.

use wavelift_diagnostic::{Finding, Severity};
use wavelift_emu::{Access, MemoryAccess};
use wavelift_isa::{Body, Instruction, Operand, VectorAlu, VectorForm};
use wavelift_protocol::sanitizer::MISALIGNED_ACCESS;

use crate::{
    bits,
    code::{Plan, operands},
    probe::Actor,
    report::Here,
    values::{Cause, Effect, Origin},
};

const REMEDY: &str = "align the pointer to its type, or move the bytes with memcpy";

/// For a scalar access, the only register that could make it misaligned.
pub(crate) fn deciding_register(instruction: &Instruction) -> Option<u8> {
    let Body::ScalarMemory(access) = &instruction.body else {
        return None;
    };
    let is_fixed = matches!(access.scalar_offset, None | Some(Operand::Null));
    match access.base? {
        Operand::Sgpr { index, .. } if is_fixed && access.offset % 4 == 0 => Some(index),
        _ => None,
    }
}

#[inline]
pub(crate) fn check(actor: &mut Actor, plan: &Plan, access: &MemoryAccess) {
    if access.bytes < 4 {
        return;
    }
    if let Body::ScalarMemory(load) = &plan.instruction.body {
        let parts = actor
            .value_in(load.base, 0)
            .wrapping_add(actor.value_in(load.scalar_offset, 0));
        let ignored = parts.wrapping_add_signed(load.offset.into()) % 4;
        if ignored != 0 {
            scalar(actor, access, ignored);
        }
    } else if let Some(lane) =
        bits(access.lanes).find(|&lane| !access.addresses[lane].is_multiple_of(4))
        && plan.take_sample()
    {
        match access.access {
            Access::Read => actor.suspect(plan, access, lane, u64::MAX, Cause::Misaligned),
            Access::Write if stores_a_number(actor, plan) => {
                let origin = actor.origin(access, lane, Cause::Misaligned);
                finding(actor.here(), &origin, "write")
                    .into_iter()
                    .for_each(|found| actor.here().emit(found, false));
            }
            // The emulator faults on a misaligned atomic, as the hardware does.
            _ => {}
        }
    }
}

#[cold]
fn scalar(actor: &Actor, access: &MemoryAccess, ignored: u64) {
    let here = actor.here();
    if here.claim(MISALIGNED_ACCESS, 0) {
        let (place, allocation) = here.locate(access.space, access.addresses[0] + ignored);
        let what = format!(
            "{}-byte scalar read {place}; it ignores the address's low bits, and gets other bytes",
            access.bytes
        );
        let mut found = here.finding(MISALIGNED_ACCESS, None, &what, REMEDY);
        found.related.extend(allocation);
        here.emit(found, false);
    }
}

/// Whether what a store takes was made by arithmetic just before it.
fn stores_a_number(actor: &Actor, plan: &Plan) -> bool {
    let listing = actor.launch.kernel.listing(plan.pc);
    let Some(maker) =
        listing.and_then(|(listing, index)| listing.instructions.get(listing.partner(index)?))
    else {
        return false;
    };
    let makes_it = |name: &str, alu: &VectorAlu| {
        let data = alu.dst.zip(operands::data(&plan.instruction)[0]);
        data.is_some_and(|(result, data)| operands::overlap(result, data))
            && alu.form == VectorForm::Plain
            && Effect::of(name).makes_a_number()
    };
    match &maker.body {
        // Unoptimised code merges no bytes, and keeps its values in accumulators and on the stack.
        _ if ["v_accvgpr_read", "scratch_load", "buffer_load"]
            .iter()
            .any(|stem| maker.mnemonic.starts_with(stem)) =>
        {
            true
        }
        Body::Vector(alu) => makes_it(maker.mnemonic, alu),
        Body::Dual(both) => both.iter().any(|(name, alu)| makes_it(name, alu)),
        _ => false,
    }
}

pub(crate) fn finding(here: Here, origin: &Origin, verb: &str) -> Option<Finding> {
    if !here.claim(MISALIGNED_ACCESS, 0)
        || here
            .stack()
            .iter()
            .any(|frame| frame.function.contains("memcpy"))
    {
        return None;
    }
    let (place, allocation) = here.locate(origin.space, origin.address);
    let what = format!(
        "{}-byte {verb} {place}; AMD GPUs allow that, and C++ and CUDA do not",
        origin.bytes
    );
    let mut found = here.finding(MISALIGNED_ACCESS, Some(origin.lane.into()), &what, REMEDY);
    found.severity = Severity::Warning;
    found.related.extend(allocation);
    Some(found)
}
