//! Allocations that another process maps.

use std::sync::Arc;

use super::{Purpose, SharedFile, Ticket};
use crate::{
    Device, Error, Result, Runtime, lock,
    memory::{self, Allocation, Kind, Pointer, Pool},
    queue::Point,
    require, sanitizer,
};

/// The ticket is for the whole allocation that `pointer` points into.
pub fn export(pointer: Pointer) -> Result<Ticket> {
    let allocation = memory::holding(pointer, 1)?;
    require(matches!(allocation.kind, Kind::Device), Error::InvalidValue)?;
    share(&allocation, 0)
}

pub fn export_from_pool(pointer: Pointer) -> Result<Ticket> {
    let allocation = memory::holding(pointer, 1)?;
    match &allocation.kind {
        Kind::Pool(pool) => share(&allocation, pool.file()?.id),
        _ => Err(Error::InvalidValue),
    }
}

/// Few allocations are ever shared, so one moves into its file only now.
fn share(allocation: &Allocation, pool: u64) -> Result<Ticket> {
    if let Some(file) = &*lock(&allocation.file) {
        return Ok(file.ticket());
    }
    // No kernel may hold the old bytes. HIP does not wait here, so the sanitizer is not told.
    for device in &Runtime::get()?.devices {
        device.pending(false).iter().for_each(Point::wait);
    }
    let device = allocation.device.ok_or(Error::InvalidValue)?;
    let mut shared = lock(&allocation.file);
    let file = match &mut *shared {
        Some(file) => file,
        none => {
            let file = SharedFile::new(Purpose::Allocation, device, allocation.len, pool)?;
            allocation.backing.move_to(file.map()?);
            none.insert(file)
        }
    };
    sanitizer::shared(allocation);
    Ok(file.ticket())
}

/// Gives `device` access to the memory's owner, as `hipIpcMemLazyEnablePeerAccess` asks.
pub fn import(ticket: Ticket, device: &'static Device) -> Result<Pointer> {
    let file = SharedFile::of_ticket(ticket, Purpose::Allocation)?;
    require(file.pool == 0, Error::InvalidValue)?;
    let owner = file.device(device);
    if owner != device && !device.has_enabled(owner) {
        device.enable_peer(owner)?;
    }
    place(file, owner, Kind::Imported)
}

pub fn import_into_pool(ticket: Ticket, pool: &Arc<Pool>) -> Result<Pointer> {
    let file = SharedFile::of_ticket(ticket, Purpose::Allocation)?;
    require(file.pool == pool.file()?.id, Error::InvalidValue)?;
    let len = file.len;
    place(file, pool.device, Kind::Pool(pool.clone())).inspect(|_| pool.take(len))
}

fn place(file: SharedFile, owner: &'static Device, kind: Kind) -> Result<Pointer> {
    let allocation = memory::insert(Allocation::imported(owner, kind, file)?);
    sanitizer::shared(&allocation);
    Ok(allocation.pointer())
}

pub fn close(pointer: Pointer) -> Result {
    require(!pointer.is_null(), Error::InvalidValue)?;
    memory::free(pointer, |kind| matches!(kind, Kind::Imported))
}
