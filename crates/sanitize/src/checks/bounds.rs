//! `out-of-bounds`: an access beyond the last byte of an allocation, of LDS or of scratch memory.
//!
//! Hardware rounds each of them up, so a small overrun reads or damages padding and goes unseen. A
//! write is reported at once. Compilers widen a load past the end of its object, and speculate loads
//! from LDS and scratch memory, so such a load is reported when its stray bytes are used.

use wavelift_diagnostic::Finding;
use wavelift_emu::{Access, MemoryAccess, Space};
use wavelift_protocol::codes::OUT_OF_BOUNDS;

use crate::{
    bits,
    code::Plan,
    low_bits,
    probe::Actor,
    report::Here,
    values::{Cause, Origin},
};

pub(crate) fn is_reported(actor: &Actor) -> bool {
    actor
        .launch
        .sanitizer()
        .reports
        .has(OUT_OF_BOUNDS, actor.site, 0)
}

/// `outside` has a bit for each stray byte of the lane.
pub(crate) fn check(
    actor: &mut Actor,
    plan: &Plan,
    access: &MemoryAccess,
    lane: usize,
    outside: u64,
) {
    let (address, blocks) = (access.addresses[lane], &actor.launch.sanitizer().blocks);
    let is_global = access.space == Space::Global;
    // Registered host ranges can lie side by side in one line.
    let is_valid = |byte: usize| {
        let at = address + byte as u64;
        blocks
            .find(at)
            .is_some_and(|block| block.valid_bytes(at) & 1 == 1)
    };
    if is_global && bits(outside).all(is_valid) {
        return;
    }
    if access.access == Access::Read && (!is_global || outside & 1 == 0) {
        return actor.suspect(plan, access, lane, outside, Cause::Outside);
    }
    let origin = actor.origin(access, lane, Cause::Outside);
    if let Some(found) = finding(actor.here(), &origin, &access.access.to_string()) {
        actor.here().emit(found, false);
    }
}

/// A lane's scratch memory is its own, so only its size and its marks matter.
#[inline]
pub(crate) fn in_scratch(actor: &mut Actor, plan: &Plan, access: &MemoryAccess) {
    actor.store_marks(access);
    if access.access == Access::Read && !actor.wave.scratch.is_empty() {
        actor.load_marks(plan, access);
    }
    let descriptor = &actor.launch.kernel.descriptor;
    let (limit, bytes) = (u64::from(descriptor.scratch_bytes), u64::from(access.bytes));
    let room = |address: u64| limit.wrapping_sub(address + bytes);
    let all = &access.addresses[..actor.view.lane_count()];
    if descriptor.uses_dynamic_stack
        || all.iter().fold(0, |any, &address| any | room(address)) >> 63 == 0
    {
        return;
    }
    for lane in bits(access.lanes) {
        let outside = low_bits(bytes) & !low_bits(limit.saturating_sub(access.addresses[lane]));
        if outside != 0 {
            check(actor, plan, access, lane, outside);
        }
    }
}

pub(crate) fn finding(here: Here, origin: &Origin, verb: &str) -> Option<Finding> {
    here.claim(OUT_OF_BOUNDS, 0).then(|| {
        let (place, allocation) = here.locate(origin.space, origin.address);
        let remedy = match origin.space {
            Space::Global => "check the index against the size that was allocated",
            Space::Lds => "check the index, and the size of dynamic shared memory in the launch",
            Space::Scratch => "check the indices of local arrays",
        };
        let what = format!("{}-byte {verb} {place}", origin.bytes);
        let mut found = here.finding(OUT_OF_BOUNDS, Some(origin.lane.into()), &what, remedy);
        found.related.extend(allocation);
        found
    })
}
