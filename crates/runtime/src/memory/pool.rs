//! Stream-ordered allocation: pools, and the memory of graphs.
//!
//! A pool keeps HIP's accounts but never hands an address out twice, so a use after the free shows.

use std::{
    os::fd::{OwnedFd, RawFd},
    sync::{Arc, Mutex, MutexGuard, atomic::Ordering::Relaxed},
};

use super::{Access, Allocation, Kind, Pointer, allocation::Grants, find, insert, remove};
use crate::{
    Abi, Device, Error, Result, Stream, Work,
    ipc::{Purpose, SharedFile},
    lock, require,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct PoolOptions {
    /// 0 for no limit.
    pub max_bytes: u64,
}

pub struct Pool {
    pub device: &'static Device,
    options: PoolOptions,
    grants: Grants,
    state: Mutex<PoolState>,
    /// What stands for it in other processes.
    file: Option<SharedFile>,
    is_imported: bool,
}

/// A pool's attributes, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct PoolState {
    /// The three reuse policies, in the order of their attribute numbers.
    pub reuse: [i32; 3],
    pub release_threshold: u64,
    pub reserved: u64,
    pub reserved_high: u64,
    pub used: u64,
    pub used_high: u64,
    seen_synchronizations: u64,
}

impl PoolState {
    pub fn trim(&mut self, keep: u64) {
        self.reserved = self.reserved.min(keep).max(self.used);
    }
}

impl Pool {
    pub fn new(device: &'static Device, options: PoolOptions) -> Arc<Self> {
        Arc::new(Self::private(device, options))
    }

    /// One whose allocations other processes may import.
    pub fn exportable(device: &'static Device, options: PoolOptions) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            file: Some(SharedFile::new(Purpose::Pool, device, 0, 0)?),
            ..Self::private(device, options)
        }))
    }

    pub fn export(&self) -> Result<OwnedFd> {
        self.file()?.descriptor()
    }

    /// The pool is on `device` if this process cannot see its own.
    pub fn import(descriptor: RawFd, device: &'static Device) -> Result<Arc<Self>> {
        let file = SharedFile::of_descriptor(descriptor, Purpose::Pool)?;
        let pool = Self::private(file.device(device), PoolOptions::default());
        Ok(Arc::new(Self {
            file: Some(file),
            is_imported: true,
            ..pool
        }))
    }

    pub(crate) fn file(&self) -> Result<&SharedFile> {
        self.file.as_ref().ok_or(Error::InvalidValue)
    }

    fn private(device: &'static Device, options: PoolOptions) -> Self {
        let grants = Grants::default();
        grants.set(device, Access::ReadWrite);
        let state = Mutex::new(PoolState {
            reuse: [1; 3],
            ..PoolState::default()
        });
        Self {
            device,
            options,
            grants,
            state,
            file: None,
            is_imported: false,
        }
    }

    pub(crate) fn for_graphs(device: &'static Device) -> Arc<Self> {
        let pool = Self::new(device, PoolOptions::default());
        pool.state().release_threshold = u64::MAX;
        pool
    }

    pub fn state(&self) -> MutexGuard<'_, PoolState> {
        let mut state = lock(&self.state);
        let now = self.device.synchronizations.load(Relaxed);
        if std::mem::replace(&mut state.seen_synchronizations, now) != now {
            let keep = state.release_threshold;
            state.trim(keep);
        }
        state
    }

    pub fn access(&self, device: &Device) -> Access {
        self.grants.of(device)
    }

    pub fn set_access(&self, device: &Device, access: Access) -> Result {
        if device == self.device {
            return require(access == Access::ReadWrite, Error::InvalidDevice);
        }
        require(
            access == Access::None || device.can_access(self.device),
            Error::InvalidDevice,
        )?;
        self.grants.set(device, access);
        Ok(())
    }

    pub(crate) fn take(&self, len: u64) {
        let mut state = self.state();
        state.used += len;
        state.used_high = state.used_high.max(state.used);
        state.reserved = state.reserved.max(state.used);
        state.reserved_high = state.reserved_high.max(state.reserved);
    }

    pub(super) fn give_back(&self, len: u64) {
        self.state().used -= len;
    }

    pub fn allocate(self: &Arc<Self>, len: u64, stream: &Stream) -> Result<Pointer> {
        require(!self.is_imported, Error::InvalidValue)?;
        if len == 0 {
            return Ok(Pointer::NULL);
        }
        if stream.capturing()?.is_some() {
            let memory = GraphMemory::new(self.device, len, &[])?;
            let pointer = memory.pointer();
            return stream.submit(Work::Allocate(memory)).map(|()| pointer);
        }
        let (limit, used) = (self.options.max_bytes, self.state().used);
        require(
            limit == 0 || used.saturating_add(len) <= limit,
            Error::OutOfMemory,
        )?;
        let allocate = || Allocation::new(Some(self.device), Kind::Pool(self.clone()), len);
        // Frees that are still queued may make the room.
        let allocation = allocate().or_else(|_| {
            stream.pending().iter().for_each(|point| point.wait());
            allocate()
        })?;
        self.take(len);
        Ok(insert(allocation).pointer())
    }
}

/// Frees memory when `stream` gets that far.
pub fn free_async(pointer: Pointer, stream: &Stream) -> Result {
    if pointer.is_null() {
        return require(Abi::current() == Abi::Hip7, Error::InvalidValue);
    }
    let allocation = find(pointer).filter(|found| found.pointer() == pointer);
    let Some(allocation) = allocation else {
        return super::accept_free(pointer, false);
    };
    let is_accepted = match allocation.kind {
        Kind::Graph(_) => true,
        Kind::Device | Kind::Pool(_) => {
            stream.capturing()?.is_none() && allocation.claim_for_freeing()
        }
        _ => false,
    };
    super::accept_free(pointer, is_accepted)?;
    stream.submit(Work::Free(pointer))
}

/// Frees an allocation now. A graph's memory keeps its address for the next launch.
pub(crate) fn release(pointer: Pointer) {
    let Some(allocation) = find(pointer) else {
        return;
    };
    if let (Kind::Graph(_), Some(device)) = (&allocation.kind, allocation.device) {
        allocation.is_given_up.store(true, Relaxed);
        if allocation.is_live.swap(false, Relaxed) {
            device.graph_pool().give_back(allocation.len);
        }
        if !allocation.has_node.load(Relaxed) {
            remove(allocation.start);
        }
    } else {
        remove(allocation.start);
    }
}

/// The memory of an allocation node. Its address is fixed when the node is made.
pub struct GraphMemory {
    pub device: &'static Device,
    pub peers: Vec<(&'static Device, Access)>,
    allocation: Arc<Allocation>,
}

impl GraphMemory {
    pub fn new(
        device: &'static Device,
        len: u64,
        peers: &[(&'static Device, Access)],
    ) -> Result<Arc<Self>> {
        require(len > 0, Error::InvalidValue)?;
        let grants = Grants::default();
        for &(device, access) in peers.iter().chain(&[(device, Access::ReadWrite)]) {
            grants.set(device, access);
        }
        let allocation = Allocation::new(Some(device), Kind::Graph(grants), len)?;
        allocation.is_live.store(false, Relaxed);
        allocation.is_given_up.store(true, Relaxed);
        allocation.has_node.store(true, Relaxed);
        Ok(Arc::new(Self {
            device,
            peers: peers.to_vec(),
            allocation: insert(allocation),
        }))
    }

    pub fn pointer(&self) -> Pointer {
        self.allocation.pointer()
    }

    pub fn bytes(&self) -> u64 {
        self.allocation.len
    }

    pub(crate) fn is_live(&self) -> bool {
        self.allocation.is_live.load(Relaxed)
    }

    pub(crate) fn revive(&self) {
        self.allocation.is_given_up.store(false, Relaxed);
        if !self.allocation.is_live.swap(true, Relaxed) {
            self.device.graph_pool().take(self.allocation.len);
        }
    }
}

impl Drop for GraphMemory {
    /// Memory that a launch left allocated outlives its graph.
    fn drop(&mut self) {
        self.allocation.has_node.store(false, Relaxed);
        if !self.is_live() {
            remove(self.allocation.start);
        }
    }
}
