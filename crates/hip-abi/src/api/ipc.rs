//! Sharing between processes.

use std::os::fd::{IntoRawFd, RawFd};

use wavelift_runtime::{
    Event,
    ipc::{self, Ticket},
    memory::{Physical, Pool},
};

use super::prelude::*;

pub fn hipIpcGetMemHandle(ticket: Ptr<Ticket>, pointer: Pointer) -> Result {
    ticket.set_with(|| ipc::export(pointer))
}

pub fn hipIpcOpenMemHandle(pointer: Ptr<Pointer>, ticket: Ticket, flags: u32) -> Result {
    valid(flags == hipIpcMemLazyEnablePeerAccess)?;
    pointer.set_with(|| ipc::import(ticket, current_device()?))
}

pub fn hipIpcCloseMemHandle(pointer: Pointer) -> Result {
    ipc::close(pointer)
}

pub fn hipIpcGetEventHandle(ticket: Ptr<Ticket>, event: Handle<Event>) -> Result {
    ticket.set_with(|| event.get()?.export())
}

pub fn hipIpcOpenEventHandle(event: Ptr<Handle<Event>>, ticket: Ticket) -> Result {
    event.set_with(|| Event::import(current_device()?, ticket).map(Handle::own))
}

fn require_descriptor(handle_type: u32, flags: u64) -> Result {
    valid(handle_type == hipMemHandleTypePosixFileDescriptor && flags == 0)
}

pub fn hipMemPoolExportToShareableHandle(
    descriptor: Ptr<RawFd>,
    pool: Handle<Pool>,
    handle_type: u32,
    flags: u32,
) -> Result {
    require_descriptor(handle_type, flags.into())?;
    descriptor.set_with(|| Ok(pool.get()?.export()?.into_raw_fd()))
}

/// The descriptor is passed as the value of a pointer.
pub fn hipMemPoolImportFromShareableHandle(
    pool: Ptr<Handle<Pool>>,
    descriptor: u64,
    handle_type: u32,
    flags: u32,
) -> Result {
    require_descriptor(handle_type, flags.into())?;
    pool.set_with(|| Pool::import(descriptor as RawFd, current_device()?).map(Handle::own))
}

pub fn hipMemPoolExportPointer(ticket: Ptr<Ticket>, pointer: Pointer) -> Result {
    ticket.set_with(|| ipc::export_from_pool(pointer))
}

pub fn hipMemPoolImportPointer(
    pointer: Ptr<Pointer>,
    pool: Handle<Pool>,
    ticket: Ptr<Ticket>,
) -> Result {
    pointer.set_with(|| ipc::import_into_pool(ticket.get()?, &pool.get()?))
}

pub fn hipMemExportToShareableHandle(
    descriptor: Ptr<RawFd>,
    handle: Handle<Physical>,
    handle_type: u32,
    flags: u64,
) -> Result {
    require_descriptor(handle_type, flags)?;
    descriptor.set_with(|| Ok(handle.get()?.export()?.into_raw_fd()))
}

/// HIP 6 takes a pointer to the descriptor, and HIP 7.2 the descriptor itself.
pub fn hipMemImportFromShareableHandle(
    handle: Ptr<Handle<Physical>>,
    descriptor: Ptr<RawFd>,
    handle_type: u32,
) -> Result {
    require_descriptor(handle_type, 0)?;
    let descriptor = match Abi::current() {
        Abi::Hip6 => descriptor.get()?,
        _ => descriptor.address() as RawFd,
    };
    handle.set_with(|| Physical::import(descriptor, current_device()?).map(Handle::own))
}
