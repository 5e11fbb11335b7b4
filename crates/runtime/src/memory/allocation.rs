//! One allocation, and which devices may touch it.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use wavelift_emu::Region;

use super::{
    Backing, Pointer, Pool,
    advice::Advice,
    arena::{self, Reservation},
    virtual_memory::Mapping,
};
use crate::{Device, Error, Result, device::Charge, ipc::SharedFile};

const PADDING: u64 = wavelift_arch::Target::ALLOCATION_PADDING;

pub enum Kind {
    Device,
    Pinned,
    Managed,
    Registered,
    Pool(Arc<Pool>),
    /// Made by a graph's node; usable from that node to the one that frees it.
    Graph(Grants),
    Mapped(Mapping),
    /// Another process's device memory.
    Imported,
    /// Slabs of device-side `malloc`.
    Heap,
    /// A loaded code object. Its variables start at this offset.
    Code {
        writable_from: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    ReadWrite,
}

/// What each device has been allowed, as a bit for each ordinal.
#[derive(Default)]
pub struct Grants {
    read: AtomicU64,
    write: AtomicU64,
}

impl Grants {
    pub fn of(&self, device: &Device) -> Access {
        let has = |set: &AtomicU64| set.load(Relaxed) & device.bit() != 0;
        match (has(&self.read), has(&self.write)) {
            (false, _) => Access::None,
            (true, false) => Access::Read,
            (true, true) => Access::ReadWrite,
        }
    }

    pub(super) fn set(&self, device: &Device, access: Access) {
        for (set, needed) in [(&self.read, Access::Read), (&self.write, Access::ReadWrite)] {
            if access >= needed {
                set.fetch_or(device.bit(), Relaxed);
            } else {
                set.fetch_and(!device.bit(), Relaxed);
            }
        }
    }
}

pub struct Allocation {
    pub id: u64,
    pub kind: Kind,
    /// `None` for a managed variable, which exists before any device.
    pub device: Option<&'static Device>,
    pub len: u64,
    pub flags: u32,
    pub(crate) start: u64,
    pub(crate) backing: Arc<Backing>,
    /// Where it starts in its backing.
    pub(crate) offset: u64,
    pub(super) advice: Mutex<Advice>,
    /// Whether kernels may use it now. Only a graph's memory is ever dormant.
    pub(super) is_live: AtomicBool,
    /// Whether the program has asked to free it; a queued free takes effect later.
    pub(super) is_given_up: AtomicBool,
    /// Whether a graph can still bring it back to life.
    pub(super) has_node: AtomicBool,
    /// What other processes open, if it is shared.
    pub(crate) file: Mutex<Option<SharedFile>>,
    _addresses: Option<Reservation>,
    _charge: Option<Charge>,
}

impl Kind {
    pub fn is_host_visible(&self) -> bool {
        matches!(self, Self::Pinned | Self::Managed | Self::Registered)
    }

    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Device => "device allocation",
            Self::Pinned => "pinned host allocation",
            Self::Managed => "managed allocation",
            Self::Registered => "registered host range",
            Self::Pool(_) => "pool allocation",
            Self::Graph(_) => "graph allocation",
            Self::Mapped(_) => "virtual memory mapping",
            Self::Imported => "imported allocation",
            Self::Heap => "device heap block",
            Self::Code { .. } => "code object",
        }
    }
}

impl Allocation {
    pub(crate) fn new(device: Option<&'static Device>, kind: Kind, len: u64) -> Result<Self> {
        let padded = len
            .checked_next_multiple_of(PADDING)
            .ok_or(Error::OutOfMemory)?;
        if kind.is_host_visible() {
            // Lazy commit would let any size succeed.
            let on_device = device
                .filter(|_| matches!(kind, Kind::Managed))
                .map_or(0, Device::total_bytes);
            crate::require(
                len <= crate::os::memory_bytes() + on_device,
                Error::OutOfMemory,
            )?;
            let backing = Backing::host_visible(padded)?;
            return Ok(Self::over(
                device,
                kind,
                backing.host_address(),
                len,
                backing,
                0,
            ));
        }
        // The device library finds a slab's header by rounding an address down.
        let alignment = if len >= 2 << 20 { 2 << 20 } else { 0 };
        let charge = device.map(|device| device.charge(padded)).transpose()?;
        let addresses = arena::reserve_device(padded, alignment)?;
        let start = addresses.start;
        Ok(Self {
            _addresses: Some(addresses),
            _charge: charge,
            ..Self::over(device, kind, start, len, Backing::zeroed(padded)?, 0)
        })
    }

    /// The process that exported it has paid for the memory.
    pub(crate) fn imported(device: &'static Device, kind: Kind, file: SharedFile) -> Result<Self> {
        let addresses = arena::reserve_device(file.len.next_multiple_of(PADDING), 0)?;
        let allocation = Self::over(
            Some(device),
            kind,
            addresses.start,
            file.len,
            file.map()?,
            0,
        );
        Ok(Self {
            file: Mutex::new(Some(file)),
            _addresses: Some(addresses),
            ..allocation
        })
    }

    pub(super) fn registered(device: &'static Device, pointer: Pointer, len: u64) -> Self {
        // The padding ends on the page that the range ends on.
        let padded = (pointer.0 + len).next_multiple_of(PADDING) - pointer.0;
        let backing = Backing::of_program(pointer, padded);
        Self::over(Some(device), Kind::Registered, pointer.0, len, backing, 0)
    }

    pub(super) fn over(
        device: Option<&'static Device>,
        kind: Kind,
        start: u64,
        len: u64,
        backing: Arc<Backing>,
        offset: u64,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            kind,
            device,
            len,
            flags: 0,
            start,
            backing,
            offset,
            advice: Mutex::default(),
            is_live: AtomicBool::new(true),
            is_given_up: AtomicBool::new(false),
            has_node: AtomicBool::new(false),
            file: Mutex::default(),
            _addresses: None,
            _charge: None,
        }
    }

    pub fn pointer(&self) -> Pointer {
        Pointer(self.start)
    }

    pub(crate) fn contents(&self) -> Vec<u8> {
        self.backing.read(self.offset, self.len)
    }

    pub(crate) fn end(&self) -> u64 {
        self.start + self.len
    }

    pub(super) fn padded_end(&self) -> u64 {
        self.end().next_multiple_of(PADDING)
    }

    /// What kernels on `device` may do with it.
    pub fn access(&self, device: &Device) -> Access {
        let Some(owner) = self.device.filter(|_| !self.kind.is_host_visible()) else {
            return Access::ReadWrite;
        };
        match &self.kind {
            Kind::Pool(pool) => pool.access(device),
            Kind::Graph(grants) => grants.of(device),
            Kind::Mapped(mapping) => mapping.grants.of(device),
            _ if owner == device || device.has_enabled(owner) => Access::ReadWrite,
            _ => Access::None,
        }
    }

    /// The part around `address` as a kernel on `device` sees it.
    pub(crate) fn region(&self, device: &Device, address: u64) -> Option<Region> {
        let access = self.access(device);
        if access == Access::None || !self.is_live.load(Relaxed) {
            return None;
        }
        let len = self.padded_end() - self.start;
        let (part, is_writable) = match self.kind {
            Kind::Code { writable_from } if address - self.start < writable_from => {
                (0..writable_from.min(len), false)
            }
            Kind::Code { writable_from } => (writable_from..len, true),
            _ => (0..len, access == Access::ReadWrite),
        };
        let (start, offset) = (self.start + part.start, self.offset + part.start);
        Some(
            self.backing
                .region(start, offset, part.end - part.start, is_writable),
        )
    }

    /// False if it has been freed already.
    pub(super) fn claim_for_freeing(&self) -> bool {
        let is_first = !self.is_given_up.swap(true, Relaxed);
        if let (Kind::Pool(pool), true) = (&self.kind, is_first) {
            pool.give_back(self.len);
        }
        is_first
    }
}
