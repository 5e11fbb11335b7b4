//! Address ranges and physical memory that the program joins itself.

use std::{
    collections::BTreeMap,
    os::fd::{OwnedFd, RawFd},
    sync::{Arc, Mutex},
};

use super::{
    Access, Allocation, Backing, Kind, Pointer,
    allocation::Grants,
    arena::{self, Reservation},
    insert, map, remove,
};
use crate::{
    Device, Error, Result, Runtime,
    device::Charge,
    ipc::{Purpose, SharedFile},
    lock, require,
};

/// Sizes and addresses are multiples of this.
pub const GRANULE: u64 = arena::PAGE;

/// Memory with no address. It lives while a handle or a mapping holds it.
pub struct Physical {
    pub device: &'static Device,
    len: u64,
    pages: Arc<Backing>,
    /// What other processes open, if they may.
    file: Option<SharedFile>,
    _charge: Option<Charge>,
}

pub struct Mapping {
    pub physical: Arc<Physical>,
    pub(super) grants: Grants,
}

struct ReservedRange {
    len: u64,
    /// The host's view of the range, so that adjacent mappings are adjacent there too.
    window: Arc<Backing>,
    _addresses: Reservation,
}

static RANGES: Mutex<BTreeMap<u64, ReservedRange>> = Mutex::new(BTreeMap::new());

fn check_size(len: u64) -> Result {
    require(len > 0 && len.is_multiple_of(GRANULE), Error::InvalidValue)
}

impl Physical {
    pub fn new(device: &'static Device, len: u64) -> Result<Arc<Self>> {
        check_size(len)?;
        Ok(Arc::new(Self {
            device,
            len,
            _charge: Some(device.charge(len)?),
            pages: Backing::shareable(len)?,
            file: None,
        }))
    }

    pub fn exportable(device: &'static Device, len: u64) -> Result<Arc<Self>> {
        check_size(len)?;
        let charge = device.charge(len)?;
        Self::in_file(
            SharedFile::new(Purpose::Physical, device, len, 0)?,
            device,
            Some(charge),
        )
    }

    pub fn is_exportable(&self) -> bool {
        self.file.is_some()
    }

    pub fn export(&self) -> Result<OwnedFd> {
        self.file.as_ref().ok_or(Error::InvalidValue)?.descriptor()
    }

    /// The memory is on `device` if this process cannot see its own.
    pub fn import(descriptor: RawFd, device: &'static Device) -> Result<Arc<Self>> {
        Self::in_file(
            SharedFile::of_descriptor(descriptor, Purpose::Physical)?,
            device,
            None,
        )
    }

    fn in_file(
        file: SharedFile,
        device: &'static Device,
        charge: Option<Charge>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            device: file.device(device),
            len: file.len,
            pages: file.map()?,
            file: Some(file),
            _charge: charge,
        }))
    }
}

pub fn reserve_range(len: u64, alignment: u64) -> Result<Pointer> {
    check_size(len)?;
    require(
        alignment == 0 || alignment.is_power_of_two(),
        Error::InvalidValue,
    )?;
    let addresses = arena::reserve_device(len, alignment)?;
    let start = addresses.start;
    let range = ReservedRange {
        len,
        window: Backing::window(len)?,
        _addresses: addresses,
    };
    lock(&RANGES).insert(start, range);
    Ok(Pointer(start))
}

pub fn free_range(pointer: Pointer, len: u64) -> Result {
    let mut ranges = lock(&RANGES);
    let is_whole = ranges.get(&pointer.0).is_some_and(|range| range.len == len);
    require(
        is_whole && !map::overlaps(pointer.0..pointer.0 + len),
        Error::InvalidValue,
    )?;
    ranges.remove(&pointer.0);
    Ok(())
}

/// No device may use the mapping until [`set_access`] says so.
pub fn map_physical(pointer: Pointer, len: u64, physical: Arc<Physical>) -> Result {
    check_size(len)?;
    let ranges = lock(&RANGES);
    let (start, range) = ranges
        .range(..=pointer.0)
        .next_back()
        .ok_or(Error::InvalidValue)?;
    let offset = pointer.0 - start;
    let fits = len <= physical.len && offset + len <= range.len && offset.is_multiple_of(GRANULE);
    require(
        fits && !map::overlaps(pointer.0..pointer.0 + len),
        Error::InvalidValue,
    )?;
    range.window.show(offset, len, Some(&physical.pages))?;
    let device = Some(physical.device);
    let kind = Kind::Mapped(Mapping {
        physical,
        grants: Grants::default(),
    });
    insert(Allocation::over(
        device,
        kind,
        pointer.0,
        len,
        range.window.clone(),
        offset,
    ));
    Ok(())
}

/// The mappings that exactly cover a range.
fn mappings(pointer: Pointer, len: u64) -> Result<Vec<Arc<Allocation>>> {
    check_size(len)?;
    let end = pointer.0.checked_add(len).ok_or(Error::InvalidValue)?;
    let found = map::within(pointer.0..end);
    let covered_to = found.iter().try_fold(pointer.0, |next, allocation| {
        (allocation.start == next && matches!(allocation.kind, Kind::Mapped(_)))
            .then(|| allocation.end())
    });
    require(covered_to == Some(end), Error::InvalidValue).map(|()| found)
}

pub fn unmap(pointer: Pointer, len: u64) -> Result {
    let mappings = mappings(pointer, len)?;
    Runtime::drain();
    for mapping in mappings {
        remove(mapping.start);
        mapping.backing.show(mapping.offset, mapping.len, None)?;
    }
    Ok(())
}

pub fn set_access(pointer: Pointer, len: u64, device: &Device, access: Access) -> Result {
    let mappings = mappings(pointer, len)?;
    // Work that is queued was promised the old rights.
    if mappings
        .iter()
        .any(|mapping| mapping.access(device) > access)
    {
        device.drain();
    }
    for allocation in mappings {
        if let Kind::Mapped(mapping) = &allocation.kind {
            let owner = mapping.physical.device;
            require(
                device == owner || device.can_access(owner),
                Error::InvalidDevice,
            )?;
            mapping.grants.set(device, access);
        }
    }
    Ok(())
}
