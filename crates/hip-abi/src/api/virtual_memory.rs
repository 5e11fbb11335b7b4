//! Virtual memory management.

use wavelift_runtime::memory::{self, GRANULE, Kind, Physical};

use super::{pool::access_flags, prelude::*};

impl hipMemAllocationProp {
    fn device(self) -> Result<&'static Device> {
        valid(matches!(
            self.r#type,
            hipMemAllocationTypePinned | hipMemAllocationTypeUncached
        ))?;
        valid(self.location.r#type == hipMemLocationTypeDevice)?;
        device(self.location.id)
    }
}

pub fn hipMemGetAllocationGranularity(
    granule: Ptr<u64>,
    properties: Ptr<hipMemAllocationProp>,
    option: u32,
) -> Result {
    valid(properties.get()?.device().is_ok() && option <= hipMemAllocationGranularityRecommended)?;
    granule.set(GRANULE)
}

pub fn hipMemAddressReserve(
    pointer: Ptr<Pointer>,
    len: u64,
    alignment: u64,
    _hint: Pointer,
    flags: u64,
) -> Result {
    valid(flags == 0)?;
    pointer.set_with(|| memory::reserve_range(len, alignment))
}

pub fn hipMemAddressFree(pointer: Pointer, len: u64) -> Result {
    memory::free_range(pointer, len)
}

pub fn hipMemCreate(
    handle: Ptr<Handle<Physical>>,
    len: u64,
    properties: Ptr<hipMemAllocationProp>,
    flags: u64,
) -> Result {
    valid(flags == 0)?;
    let create = match properties.get()?.requestedHandleType {
        hipMemHandleTypePosixFileDescriptor => Physical::exportable,
        _ => Physical::new,
    };
    handle.set_with(|| create(properties.get()?.device()?, len).map(Handle::own))
}

pub fn hipMemRelease(handle: Handle<Physical>) -> Result {
    handle.destroy(Error::InvalidValue).map(drop)
}

pub fn hipMemRetainAllocationHandle(handle: Ptr<Handle<Physical>>, pointer: Pointer) -> Result {
    handle.set_with(|| match &memory::holding(pointer, 1)?.kind {
        Kind::Mapped(mapping) => Ok(Handle::own(mapping.physical.clone())),
        _ => Err(Error::InvalidValue),
    })
}

pub fn hipMemGetAllocationPropertiesFromHandle(
    properties: Ptr<hipMemAllocationProp>,
    handle: Handle<Physical>,
) -> Result {
    let physical = handle.get()?;
    properties.set(hipMemAllocationProp {
        r#type: hipMemAllocationTypePinned,
        requestedHandleType: u32::from(physical.is_exportable())
            * hipMemHandleTypePosixFileDescriptor,
        location: hipMemLocation::of(physical.device),
        ..Plain::zeroed()
    })
}

pub fn hipMemMap(
    pointer: Pointer,
    len: u64,
    offset: u64,
    handle: Handle<Physical>,
    flags: u64,
) -> Result {
    valid(offset == 0 && flags == 0)?;
    memory::map_physical(pointer, len, handle.get()?)
}

pub fn hipMemUnmap(pointer: Pointer, len: u64) -> Result {
    memory::unmap(pointer, len)
}

pub fn hipMemSetAccess(
    pointer: Pointer,
    len: u64,
    grants: Ptr<hipMemAccessDesc>,
    count: usize,
) -> Result {
    valid(count > 0)?;
    grants.get_all(count)?.into_iter().try_for_each(|grant| {
        let (device, access) = grant.grant()?;
        memory::set_access(pointer, len, device, access)
    })
}

pub fn hipMemGetAccess(flags: Ptr<u64>, location: Ptr<hipMemLocation>, pointer: Pointer) -> Result {
    let found = memory::holding(pointer, 1)?;
    valid(matches!(found.kind, Kind::Mapped(_)))?;
    flags.set(access_flags(found.access(location.get()?.device()?)).into())
}
