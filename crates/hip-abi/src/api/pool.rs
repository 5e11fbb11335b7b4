//! Memory pools.

use wavelift_runtime::memory::{self, Access, Pool, PoolOptions, PoolState};

use super::prelude::*;

impl hipMemLocation {
    pub(super) fn of(device: &Device) -> Self {
        Self {
            r#type: hipMemLocationTypeDevice,
            id: device.ordinal as i32,
        }
    }

    pub(super) fn device(self) -> Result<&'static Device> {
        valid(self.r#type == hipMemLocationTypeDevice)?;
        device(self.id).or(Err(Error::InvalidValue))
    }
}

impl hipMemAccessDesc {
    pub(super) fn grant(self) -> Result<(&'static Device, Access)> {
        let levels = [Access::None, Access::Read, Access::ReadWrite];
        let access = levels
            .into_iter()
            .find(|&access| access_flags(access) == self.flags);
        Ok((self.location.device()?, access.ok_or(Error::InvalidValue)?))
    }
}

pub(super) fn access_flags(access: Access) -> u32 {
    match access {
        Access::None => hipMemAccessFlagsProtNone,
        Access::Read => hipMemAccessFlagsProtRead,
        Access::ReadWrite => hipMemAccessFlagsProtReadWrite,
    }
}

impl hipMemPoolProps {
    pub(super) fn device(&self) -> Result<&'static Device> {
        valid(self.allocType == hipMemAllocationTypePinned)?;
        valid(self.handleTypes <= hipMemHandleTypePosixFileDescriptor)?;
        self.location.device()
    }
}

pub fn hipMemPoolCreate(pool: Ptr<Handle<Pool>>, properties: Ptr<hipMemPoolProps>) -> Result {
    let properties = properties.get()?;
    let options = PoolOptions {
        max_bytes: properties.maxSize,
    };
    pool.set_with(|| match properties.handleTypes {
        0 => Ok(Handle::own(Pool::new(properties.device()?, options))),
        _ => Pool::exportable(properties.device()?, options).map(Handle::own),
    })
}

pub fn hipMemPoolDestroy(pool: Handle<Pool>) -> Result {
    let pool = pool.destroy(Error::InvalidValue)?;
    if Arc::ptr_eq(&pool, &pool.device.pool()) {
        pool.device.choose_pool(None);
    }
    Ok(())
}

pub fn hipDeviceGetDefaultMemPool(pool: Ptr<Handle<Pool>>, ordinal: i32) -> Result {
    pool.set_with(|| Ok(Handle::borrow(device(ordinal)?.default_pool())))
}

pub fn hipDeviceGetMemPool(pool: Ptr<Handle<Pool>>, ordinal: i32) -> Result {
    pool.set(Handle::borrow(
        &device(ordinal).or(Err(Error::InvalidValue))?.pool(),
    ))
}

pub fn hipDeviceSetMemPool(ordinal: i32, pool: Handle<Pool>) -> Result {
    let (device, pool) = (device(ordinal).or(Err(Error::InvalidValue))?, pool.get()?);
    require(pool.device == device, Error::InvalidDevice)?;
    device.choose_pool(Some(pool));
    Ok(())
}

pub fn hipMallocAsync(pointer: Ptr<Pointer>, len: u64, stream: StreamHandle) -> Result {
    let stream = stream.get()?;
    pointer.set_with(|| stream.device.pool().allocate(len, &stream))
}

pub fn hipMallocFromPoolAsync(
    pointer: Ptr<Pointer>,
    len: u64,
    pool: Handle<Pool>,
    stream: StreamHandle,
) -> Result {
    pointer.set_with(|| pool.get()?.allocate(len, &*stream.get()?))
}

pub fn hipFreeAsync(pointer: Pointer, stream: StreamHandle) -> Result {
    memory::free_async(pointer, &*stream.get()?)
}

pub fn hipMemPoolTrimTo(pool: Handle<Pool>, keep: u64) -> Result {
    pool.get().map(|pool| pool.state().trim(keep))
}

/// Reads the pool's byte count `attribute`.
fn counter(state: &mut PoolState, attribute: u32) -> Result<&mut u64> {
    match attribute {
        hipMemPoolAttrReleaseThreshold => Ok(&mut state.release_threshold),
        hipMemPoolAttrReservedMemCurrent => Ok(&mut state.reserved),
        hipMemPoolAttrReservedMemHigh => Ok(&mut state.reserved_high),
        hipMemPoolAttrUsedMemCurrent => Ok(&mut state.used),
        hipMemPoolAttrUsedMemHigh => Ok(&mut state.used_high),
        _ => Err(Error::InvalidValue),
    }
}

fn get_attribute(pool: &Pool, attribute: u32, value: Untyped) -> Result {
    let mut state = pool.state();
    match state.reuse.get(attribute.wrapping_sub(1) as usize) {
        Some(&policy) => value.cast().set(policy),
        None => value.cast().set(*counter(&mut state, attribute)?),
    }
}

fn set_attribute(pool: &Pool, attribute: u32, value: Untyped) -> Result {
    let mut state = pool.state();
    if let Some(policy) = state.reuse.get_mut(attribute.wrapping_sub(1) as usize) {
        return value.cast().get().map(|value| *policy = value);
    }
    let value = value.cast().get()?;
    // A high-water mark can only be reset.
    let is_mark = matches!(
        attribute,
        hipMemPoolAttrReservedMemHigh | hipMemPoolAttrUsedMemHigh
    );
    valid(attribute == hipMemPoolAttrReleaseThreshold || is_mark && value == 0)?;
    counter(&mut state, attribute).map(|counter| *counter = value)
}

pub fn hipMemPoolGetAttribute(pool: Handle<Pool>, attribute: u32, value: Untyped) -> Result {
    get_attribute(&*pool.get()?, attribute, value)
}

pub fn hipMemPoolSetAttribute(pool: Handle<Pool>, attribute: u32, value: Untyped) -> Result {
    set_attribute(&*pool.get()?, attribute, value)
}

pub fn hipMemPoolSetAccess(
    pool: Handle<Pool>,
    grants: Ptr<hipMemAccessDesc>,
    count: usize,
) -> Result {
    let pool = pool.get()?;
    require(
        count <= wavelift_runtime::Runtime::get()?.devices.len(),
        Error::InvalidDevice,
    )?;
    grants
        .required()?
        .get_all(count)?
        .into_iter()
        .try_for_each(|grant| {
            device(grant.location.id)?;
            let (device, access) = grant.grant()?;
            pool.set_access(device, access)
        })
}

pub fn hipMemPoolGetAccess(
    flags: Ptr<u32>,
    pool: Handle<Pool>,
    location: Ptr<hipMemLocation>,
) -> Result {
    flags.set(access_flags(pool.get()?.access(location.get()?.device()?)))
}

fn pool_attribute(graph_attribute: u32) -> Result<u32> {
    match graph_attribute {
        hipGraphMemAttrUsedMemCurrent => Ok(hipMemPoolAttrUsedMemCurrent),
        hipGraphMemAttrUsedMemHigh => Ok(hipMemPoolAttrUsedMemHigh),
        hipGraphMemAttrReservedMemCurrent => Ok(hipMemPoolAttrReservedMemCurrent),
        hipGraphMemAttrReservedMemHigh => Ok(hipMemPoolAttrReservedMemHigh),
        _ => Err(Error::InvalidValue),
    }
}

pub fn hipDeviceGetGraphMemAttribute(ordinal: i32, attribute: u32, value: Untyped) -> Result {
    get_attribute(
        device(ordinal)?.graph_pool(),
        pool_attribute(attribute)?,
        value,
    )
}

pub fn hipDeviceSetGraphMemAttribute(ordinal: i32, attribute: u32, value: Untyped) -> Result {
    set_attribute(
        device(ordinal)?.graph_pool(),
        pool_attribute(attribute)?,
        value,
    )
}

pub fn hipDeviceGraphMemTrim(ordinal: i32) -> Result {
    device(ordinal).map(|device| device.graph_pool().state().trim(0))
}
