//! An anonymous file: a page that says what it is, and then the shared bytes.

use std::{
    fs::{File, OpenOptions},
    os::{
        fd::{AsRawFd, OwnedFd, RawFd},
        unix::fs::{FileExt, MetadataExt},
    },
    sync::Arc,
};

use crate::{
    Device, Error, Result, Runtime,
    memory::{Backing, GRANULE},
    os, require,
};

/// Ends in the version of the header and of the ticket.
const MAGIC: u64 = u64::from_le_bytes(*b"wvlfipc1");

/// The 64 bytes that a program passes to another, as `hipIpcMemHandle_t` and its kin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Ticket([u64; 8]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Allocation,
    Physical,
    Pool,
    Event,
}

pub(crate) struct SharedFile {
    file: File,
    /// The same in every process, and no other open file's.
    pub id: u64,
    pub len: u64,
    /// The id of the pool that it came from, or 0.
    pub pool: u64,
    gpu: u64,
}

impl SharedFile {
    pub fn new(purpose: Purpose, device: &Device, len: u64, pool: u64) -> Result<Self> {
        let header = [MAGIC, purpose as u64, len, pool, device.gpu.unique_id];
        let create = || {
            let file = os::anonymous_file()?;
            file.set_len(GRANULE + len.next_multiple_of(GRANULE))?;
            file.write_all_at(header.map(u64::to_le_bytes).as_flattened(), 0)
                .map(|()| file)
        };
        Self::read(create().or(Err(Error::OutOfMemory))?, purpose)
    }

    /// The descriptor stays the program's to close.
    pub fn of_descriptor(descriptor: RawFd, purpose: Purpose) -> Result<Self> {
        Self::open("self", descriptor as u64, purpose)
    }

    /// As in HIP, a process cannot open its own ticket.
    pub fn of_ticket(ticket: Ticket, purpose: Purpose) -> Result<Self> {
        let [magic, pid, descriptor, id, ..] = ticket.0;
        require(magic == MAGIC, Error::InvalidValue)?;
        let is_own = pid == u64::from(std::process::id());
        let file = Self::open(&pid.to_string(), descriptor, purpose)?;
        require(!is_own || file.pool != 0, Error::InvalidContext)?;
        // The exporter may have freed it, and used the descriptor's number again.
        require(file.id == id, Error::InvalidValue).map(|()| file)
    }

    fn open(process: &str, descriptor: u64, purpose: Purpose) -> Result<Self> {
        let path = format!("/proc/{process}/fd/{descriptor}");
        // Opening a pipe or a device has effects of its own.
        let is_ours = std::fs::read_link(&path)
            .is_ok_and(|link| link.to_string_lossy().starts_with("/memfd:"));
        require(is_ours, Error::InvalidValue)?;
        let file = OpenOptions::new().read(true).write(true).open(path);
        Self::read(file.or(Err(Error::InvalidValue))?, purpose)
    }

    fn read(file: File, purpose: Purpose) -> Result<Self> {
        let mut header = [[0; 8]; 5];
        let read = file.read_exact_at(header.as_flattened_mut(), 0);
        let metadata = read.and(file.metadata()).or(Err(Error::InvalidValue))?;
        let [magic, found, len, pool, gpu] = header.map(u64::from_le_bytes);
        let is_whole = len <= metadata.len().saturating_sub(GRANULE);
        require(
            magic == MAGIC && found == purpose as u64 && is_whole,
            Error::InvalidValue,
        )?;
        Ok(Self {
            file,
            id: metadata.ino(),
            len,
            pool,
            gpu,
        })
    }

    pub fn ticket(&self) -> Ticket {
        let (pid, descriptor) = (std::process::id().into(), self.file.as_raw_fd() as u64);
        Ticket([MAGIC, pid, descriptor, self.id, 0, 0, 0, 0])
    }

    pub fn descriptor(&self) -> Result<OwnedFd> {
        let copy = self.file.try_clone();
        copy.map(Into::into).or(Err(Error::OutOfMemory))
    }

    /// The device that holds it, or `otherwise` if this process cannot see that one.
    pub fn device(&self, otherwise: &'static Device) -> &'static Device {
        let devices = Runtime::if_started().map_or(&[][..], |runtime| &runtime.devices);
        let mut candidates = std::iter::once(otherwise).chain(devices);
        let owner = candidates.find(|device| device.gpu.unique_id == self.gpu);
        owner.unwrap_or(otherwise)
    }

    pub fn map(&self) -> Result<Arc<Backing>> {
        // The atomics of another process must not be lost.
        wavelift_emu::expect_other_processes();
        Backing::of_file(&self.file, GRANULE, self.len.next_multiple_of(GRANULE))
    }
}
