//! `uninitialized-read`: a use of device memory or LDS that nothing has written.
//!
//! New device memory is usually zero and LDS holds what the last workgroup left, so such code often
//! passes its tests. The read is reported when its value is used. Memory that the host can write
//! directly is not tracked.

use wavelift_diagnostic::{Finding, Severity};
use wavelift_emu::Space;
use wavelift_protocol::sanitizer::UNINITIALIZED_READ;

use crate::{
    Transfer,
    probe::Actor,
    report::{self, Here},
    values::Origin,
};

pub(crate) fn is_reported(actor: &Actor) -> bool {
    actor
        .launch
        .sanitizer()
        .reports
        .has(UNINITIALIZED_READ, actor.site, 0)
}

pub(crate) fn finding(here: Here, origin: &Origin) -> Option<Finding> {
    here.claim(UNINITIALIZED_READ, 0).then(|| {
        let (place, allocation) = here.locate(origin.space, origin.address);
        let remedy = match origin.space {
            Space::Lds => "write it first, with __syncthreads() between; shared memory does not start as zero",
            _ => "write it first, with hipMemset, a copy or a kernel; new memory does not start as zero",
        };
        let what = format!("{}-byte read {place}, which holds no value yet", origin.bytes);
        let mut found = here.finding(UNINITIALIZED_READ, Some(origin.lane.into()), &what, remedy);
        found.related.extend(allocation);
        found
    })
}

/// What the host does with the bytes goes unseen, so this is a warning, and only if none has a value.
pub(crate) fn copied_to_host(transfer: &Transfer, address: u64) {
    let (sanitizer, operation) = (
        transfer.running.ticket.sanitizer,
        &transfer.running.operation,
    );
    let Some(block) = sanitizer.blocks.find(address) else {
        return;
    };
    let place = block.allocation.locate(address);
    let cause = format!(
        "nothing has written any of the bytes that are copied to the host, starting {place}"
    );
    let remedy = "check that the kernel which should fill them ran, and before this copy";
    let mut found = report::finding(UNINITIALIZED_READ, operation.origin.frames(), cause, remedy);
    found.severity = Severity::Warning;
    found.related.extend(block.allocation.note());
    sanitizer.emit(found, false);
}
