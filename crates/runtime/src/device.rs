//! One GPU as the program sees it.

use std::sync::{
    Arc, Mutex, OnceLock, Weak,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use wavelift_arch::{Gpu, Product, Target};
use wavelift_codeobj::TargetId;

use crate::{
    Config, Error, Result, Runtime, Stream, StreamOptions, device_failure, graph,
    kernel::Services,
    lock,
    memory::{self, Pool, PoolOptions},
    queue::{Point, Queue},
    require,
    sanitizer::DevicePast,
};

pub struct Device {
    pub config: &'static Config,
    /// HIP's number for it.
    pub ordinal: usize,
    pub gpu: Gpu,
    pub product: &'static Product,
    pub target_id: TargetId,
    /// What the environment variables make of the GPU.
    view: wavelift_env::Device,
    /// A bit for each multiprocessor that may be used.
    pub(crate) cu_mask: Vec<u32>,
    options: Mutex<DeviceOptions>,
    /// A bit for each ordinal whose memory this device's kernels may touch.
    enabled_peers: AtomicU64,
    used_bytes: AtomicU64,
    /// Counts waits by the host; pools give memory back at each.
    pub(crate) synchronizations: AtomicU64,
    queues: Mutex<Vec<Weak<Queue>>>,
    null_stream: OnceLock<Arc<Stream>>,
    default_pool: OnceLock<Arc<Pool>>,
    graph_pool: OnceLock<Arc<Pool>>,
    chosen_pool: Mutex<Option<Arc<Pool>>>,
    pub(crate) services: Services,
    pub(crate) past: DevicePast,
}

/// What a program can set on a device.
#[derive(Clone, Copy, Debug)]
pub struct DeviceOptions {
    pub schedule_flags: u32,
    /// Per lane, for kernels whose stack depth is unknown.
    pub stack_bytes: u32,
    pub heap_bytes: u64,
}

impl DeviceOptions {
    fn new(config: &Config) -> Self {
        Self {
            schedule_flags: 0,
            stack_bytes: 1024,
            heap_bytes: config.variables.initial_heap_bytes,
        }
    }
}

/// A share of a device's memory, given back when dropped.
pub(crate) struct Charge(&'static Device, u64);

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.used_bytes.fetch_sub(self.1, Relaxed);
    }
}

impl Device {
    pub const MAX_WORKGROUP_SIZE: u32 = Target::MAX_WORKGROUP_SIZE;

    pub(crate) fn new(
        config: &'static Config,
        ordinal: usize,
        gpu: Gpu,
        view: wavelift_env::Device,
    ) -> Self {
        let count = (gpu.compute_units / gpu.target.cus_per_multiprocessor()).max(1);
        let word = |first: u32| u32::MAX >> (first + 32).saturating_sub(count);
        let all = || (0..count).step_by(32).map(word).collect();
        Self {
            cu_mask: view
                .global_cu_mask
                .as_ref()
                .map_or_else(all, |mask| mask.words()),
            config,
            ordinal,
            product: Product::find(&gpu.product).unwrap_or(Product::of(gpu.target)),
            target_id: TargetId {
                processor: view.processor.to_string(),
                sramecc: view.xnack.and(TargetId::of_device(gpu.target).sramecc),
                xnack: view.xnack,
            },
            gpu,
            view,
            options: Mutex::new(DeviceOptions::new(config)),
            enabled_peers: AtomicU64::new(0),
            used_bytes: AtomicU64::new(0),
            synchronizations: AtomicU64::new(0),
            queues: Mutex::default(),
            null_stream: OnceLock::new(),
            default_pool: OnceLock::new(),
            graph_pool: OnceLock::new(),
            chosen_pool: Mutex::default(),
            services: Services::default(),
            past: DevicePast::default(),
        }
    }

    pub fn target(&self) -> Target {
        self.gpu.target
    }

    /// The major, minor and stepping that it reports, which an override may have changed.
    pub fn version(&self) -> [u8; 3] {
        self.view.processor.0
    }

    /// False if an override makes it load code that its hardware cannot run.
    pub(crate) fn runs_its_code(&self) -> bool {
        self.view.processor.runs_on(self.target())
    }

    /// As reported.
    pub fn multiprocessors(&self) -> u32 {
        (self.view.compute_units / self.target().cus_per_multiprocessor()).max(1)
    }

    /// `HSA_CU_MASK` lowers this, and not the reported number.
    pub(crate) fn usable_multiprocessors(&self) -> u32 {
        (self.view.usable_compute_units / self.target().cus_per_multiprocessor()).max(1)
    }

    pub fn options(&self) -> std::sync::MutexGuard<'_, DeviceOptions> {
        lock(&self.options)
    }

    pub fn total_bytes(&self) -> u64 {
        self.view.memory_bytes
    }

    pub fn free_bytes(&self) -> u64 {
        let free = self.total_bytes() - self.used_bytes.load(Relaxed);
        free.saturating_sub(self.config.variables.hidden_free_bytes)
    }

    pub(crate) fn charge(&'static self, bytes: u64) -> Result<Charge> {
        require(bytes <= self.view.max_allocation_bytes, Error::OutOfMemory)?;
        let add = |used: u64| {
            used.checked_add(bytes)
                .filter(|&sum| sum <= self.total_bytes())
        };
        let charged = self.used_bytes.fetch_update(Relaxed, Relaxed, add);
        charged
            .map(|_| Charge(self, bytes))
            .or(Err(Error::OutOfMemory))
    }

    /// This device's bit in a set of devices.
    pub(crate) fn bit(&self) -> u64 {
        1 << self.ordinal
    }

    pub fn can_access(&self, peer: &Self) -> bool {
        self.gpu.peers.contains(&peer.view.physical)
    }

    pub(crate) fn has_enabled(&self, peer: &Self) -> bool {
        self.enabled_peers.load(Relaxed) & peer.bit() != 0
    }

    pub fn enable_peer(&self, peer: &Self) -> Result {
        require(self.can_access(peer), Error::InvalidDevice)?;
        let before = self.enabled_peers.fetch_or(peer.bit(), Relaxed);
        require(before & peer.bit() == 0, Error::PeerAccessAlreadyEnabled)
    }

    pub fn disable_peer(&self, peer: &Self) -> Result {
        require(self.can_access(peer), Error::InvalidDevice)?;
        self.drain();
        let before = self.enabled_peers.fetch_and(!peer.bit(), Relaxed);
        require(before & peer.bit() != 0, Error::PeerAccessNotEnabled)
    }

    pub fn null_stream(&'static self) -> &'static Arc<Stream> {
        self.null_stream
            .get_or_init(|| Stream::null(self, StreamOptions::default()))
    }

    pub(crate) fn new_queue(&self, is_blocking: bool) -> Arc<Queue> {
        let queue = Queue::new(self.config.start_delay(), is_blocking);
        let mut queues = lock(&self.queues);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        queue
    }

    /// The ends of the queues that have work, latest first. Running the latest first brings out a
    /// missing dependency between streams.
    pub(crate) fn pending(&self, only_blocking: bool) -> Vec<Point> {
        let queues = lock(&self.queues);
        let mut points: Vec<_> = queues
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|queue| queue.is_blocking || !only_blocking)
            .filter_map(|queue| queue.end())
            .collect();
        points.sort_by_key(|point| std::cmp::Reverse(point.queued_at));
        points
    }

    pub(crate) fn drain(&self) {
        self.past
            .all
            .wait(|| self.pending(false).iter().for_each(Point::wait));
    }

    pub fn synchronize(&self) -> Result {
        graph::forbid_during_capture()?;
        self.drain();
        self.synchronizations.fetch_add(1, Relaxed);
        device_failure()
    }

    /// Frees the device's memory and forgets its settings. Loaded code stays.
    pub fn reset(&'static self) {
        Runtime::drain();
        self.services.reset();
        memory::free_all(self);
        self.enabled_peers.store(0, Relaxed);
        *lock(&self.chosen_pool) = None;
        *self.options() = DeviceOptions::new(self.config);
    }

    pub fn default_pool(&'static self) -> &'static Arc<Pool> {
        self.default_pool
            .get_or_init(|| Pool::new(self, PoolOptions::default()))
    }

    /// Accounts for the memory of graphs.
    pub fn graph_pool(&'static self) -> &'static Arc<Pool> {
        self.graph_pool.get_or_init(|| Pool::for_graphs(self))
    }

    /// The pool that `hipMallocAsync` uses.
    pub fn pool(&'static self) -> Arc<Pool> {
        let chosen = lock(&self.chosen_pool).clone();
        chosen.unwrap_or_else(|| self.default_pool().clone())
    }

    pub fn choose_pool(&self, pool: Option<Arc<Pool>>) {
        *lock(&self.chosen_pool) = pool;
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal == other.ordinal
    }
}
