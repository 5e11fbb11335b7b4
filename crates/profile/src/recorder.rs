//! Keeps one process's counts, and appends them to a folder that other processes share.

use std::{
    fs::{self, OpenOptions},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, Write},
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use wavelift_arch::{Gpu, Product};

use crate::l2::L2;
use crate::{COUNTS_FILE, COUNTS_VERSION, EXACT_FILE, Identity, KernelCounts, Record};

pub struct Recorder {
    folder: PathBuf,
    kernels: Mutex<Vec<Arc<KernelRecorder>>>,
}

/// The counts of one loaded kernel that have not been written yet.
pub struct KernelRecorder {
    pub(crate) identity: Identity,
    pub(crate) load_address: u64,
    pub(crate) dies: u32,
    pub(crate) counts: Mutex<KernelCounts>,
    /// What has been spent of the allowance, which an exact profile does not have.
    pub(crate) spent: Option<AtomicU64>,
    /// Whether the first instruction is a branch, after which a wave cannot change its code.
    pub(crate) begins_with_branch: AtomicBool,
    l2_bytes: u32,
    launches: AtomicU64,
    counts_file: PathBuf,
}

/// Models that no launch is using, by their dies and size.
static IDLE_CACHES: Mutex<Vec<((u32, u32), L2)>> = Mutex::new(Vec::new());

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// `folder` must exist.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            kernels: Mutex::default(),
        }
    }

    /// Starts counting for the kernel `symbol` of a code object that is loaded at `load_address`.
    pub fn kernel(
        &self,
        code_object: &[u8],
        load_address: u64,
        symbol: &str,
        gpu: &Gpu,
    ) -> io::Result<Arc<KernelRecorder>> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(code_object);
        let name = format!("{hash:016x}.co");
        let mut kernels = lock(&self.kernels);
        if !self.folder.join(&name).exists() {
            let draft = self.folder.join(format!("{name}.{}", std::process::id()));
            fs::write(&draft, code_object)?;
            fs::rename(draft, self.folder.join(&name))?;
        }
        let product = Product::find(&gpu.product).unwrap_or(Product::of(gpu.target));
        let kernel = Arc::new(KernelRecorder {
            identity: Identity {
                code_object: name,
                symbol: symbol.to_owned(),
                target: gpu.target,
                product: product.id.to_owned(),
                compute_units: gpu.compute_units,
            },
            load_address,
            dies: gpu.target.compute_dies(gpu.compute_units),
            counts: Mutex::default(),
            spent: (!self.folder.join(EXACT_FILE).exists()).then(AtomicU64::default),
            begins_with_branch: AtomicBool::new(false),
            l2_bytes: product.l2_bytes,
            launches: AtomicU64::new(0),
            counts_file: self.folder.join(COUNTS_FILE),
        });
        kernels.push(kernel.clone());
        Ok(kernel)
    }

    /// Writes whatever has not been written. Call it before the process exits.
    pub fn flush(&self) -> io::Result<()> {
        let kernels = lock(&self.kernels);
        kernels.iter().try_for_each(|kernel| kernel.flush())
    }
}

impl KernelRecorder {
    pub(crate) fn launches(&self) -> u64 {
        self.launches.load(Relaxed)
    }

    pub(crate) fn borrow_l2(&self) -> L2 {
        let size = (self.dies, self.l2_bytes);
        let idle = (lock(&IDLE_CACHES).extract_if(.., |idle| idle.0 == size)).next();
        let mut cache = idle.map_or_else(|| L2::new(self.dies, self.l2_bytes), |idle| idle.1);
        cache.clear();
        cache
    }

    pub(crate) fn launch_ended(&self, cache: L2) -> io::Result<()> {
        lock(&IDLE_CACHES).push(((self.dies, self.l2_bytes), cache));
        // So a program that crashes loses less than half of a kernel's launches.
        match (self.launches.fetch_add(1, Relaxed) + 1).is_power_of_two() {
            true => self.flush(),
            false => Ok(()),
        }
    }

    fn flush(&self) -> io::Result<()> {
        let counts = std::mem::take(&mut *lock(&self.counts));
        if counts == KernelCounts::default() {
            return Ok(());
        }
        let mut line = serde_json::to_vec(&Record {
            version: COUNTS_VERSION,
            kernel: self.identity.clone(),
            counts,
        })?;
        line.push(b'\n');
        let mut options = OpenOptions::new();
        let mut file = options.append(true).create(true).open(&self.counts_file)?;
        file.write_all(&line)
    }
}
