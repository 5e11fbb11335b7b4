//! One address space for the host and all devices.
//!
//! Allocations get addresses from a reserved [`arena`], far apart and not reused for a long time,
//! so a stray or stale pointer hits nothing and can be explained.

mod advice;
mod allocation;
mod arena;
mod backing;
mod guard;
mod map;
mod pool;
mod transfer;
mod virtual_memory;

pub use advice::Hint;
pub use allocation::{Access, Allocation, Kind};
pub(crate) use backing::Backing;
pub use backing::Pointer;
pub(crate) use map::{Whereabouts, find_padded, insert, locate, remove};
pub use map::{find, holding};
pub(crate) use pool::release;
pub use pool::{GraphMemory, Pool, PoolOptions, PoolState, free_async};
pub use transfer::{Fill, Place, Transfer};
pub(crate) use transfer::{Word, report_stale};
pub use virtual_memory::{
    GRANULE, Physical, free_range, map_physical, reserve_range, set_access, unmap,
};

use crate::{Device, Error, Result, Runtime, graph, require, sanitizer};

/// Allocates device, pinned or managed memory. `flags` are only kept, for the program to read back.
pub fn allocate(device: &'static Device, kind: Kind, len: u64, flags: u32) -> Result<Pointer> {
    graph::forbid_during_capture()?;
    if len == 0 {
        return Ok(Pointer::NULL);
    }
    let mut allocation = Allocation::new(Some(device), kind, len)?;
    allocation.flags = flags;
    Ok(insert(allocation).pointer())
}

/// Waits for the devices, as HIP does, and frees the allocation that starts at `pointer`.
pub fn free(pointer: Pointer, may_free: impl Fn(&Kind) -> bool) -> Result {
    graph::forbid_during_capture()?;
    if pointer.is_null() {
        return Ok(());
    }
    let allocation =
        find(pointer).filter(|found| found.pointer() == pointer && may_free(&found.kind));
    let is_accepted = allocation.is_some_and(|allocation| {
        Runtime::drain();
        allocation.claim_for_freeing()
    });
    accept_free(pointer, is_accepted)?;
    release(pointer);
    Ok(())
}

fn accept_free(pointer: Pointer, is_accepted: bool) -> Result {
    match is_accepted {
        true => sanitizer::given_up(pointer),
        false => sanitizer::refused_free(pointer),
    }
    require(is_accepted, Error::InvalidValue)
}

/// Lets devices reach memory that the program already has.
pub fn register(device: &'static Device, pointer: Pointer, len: u64, flags: u32) -> Result {
    require(!pointer.is_null() && len > 0, Error::InvalidValue)?;
    let end = pointer
        .address()
        .checked_add(len)
        .ok_or(Error::InvalidValue)?;
    require(!arena::contains(pointer.address()), Error::InvalidValue)?;
    require(
        !map::overlaps(pointer.address()..end),
        Error::HostMemoryAlreadyRegistered,
    )?;
    require(
        crate::readable_end(pointer.address()) >= end,
        Error::InvalidValue,
    )?;
    let mut allocation = Allocation::registered(device, pointer, len);
    allocation.flags = flags;
    insert(allocation);
    Ok(())
}

pub fn unregister(pointer: Pointer) -> Result {
    require(!pointer.is_null(), Error::InvalidValue)?;
    free(pointer, |kind| matches!(kind, Kind::Registered)).map_err(|error| match error {
        Error::InvalidValue => Error::HostMemoryNotRegistered,
        other => other,
    })
}

/// Frees what the program allocated while `device` was current.
pub(crate) fn free_all(device: &Device) {
    for allocation in map::within(0..u64::MAX) {
        let is_the_programs = !matches!(allocation.kind, Kind::Code { .. } | Kind::Mapped(_));
        if allocation.device == Some(device) && is_the_programs {
            allocation.claim_for_freeing();
            sanitizer::given_up(allocation.pointer());
            release(allocation.pointer());
        }
    }
}
