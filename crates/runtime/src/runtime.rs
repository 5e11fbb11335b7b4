//! The process's one runtime.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use wavelift_protocol::{Event, VERSION, codes};

use crate::{
    Abi, Config, Device, Error, Result, config, kernel,
    log::{self, Log},
    report,
};

pub struct Runtime {
    /// In HIP's order.
    pub devices: Vec<Device>,
    /// The process that started it.
    pid: u32,
}

static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
static FAILURE: OnceLock<Error> = OnceLock::new();
static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static WAVE_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);

impl Runtime {
    /// Starts the runtime on first use.
    pub fn get() -> Result<&'static Self> {
        RUNTIME
            .get_or_init(Self::start)
            .as_ref()
            .map_err(|&error| error)
    }

    pub(crate) fn if_started() -> Option<&'static Self> {
        RUNTIME.get()?.as_ref().ok()
    }

    fn start() -> Result<Self> {
        let refuse = |why: &str, remedy: &str| {
            report::finding(codes::RUNTIME_FAILURE.finding(why, remedy));
            Error::NotInitialized
        };
        let settings = config::settings().as_ref();
        let machine = &settings
            .map_err(|why| refuse(why, "start the program with `wavelift run`"))?
            .machine;
        let config = Config::get();
        log::open(&config.variables.log).map_err(|why| {
            refuse(
                &why,
                "correct AMD_LOG_LEVEL_FILE, on which the real runtime crashes",
            )
        })?;
        let visible = config.environment.devices(machine).map_err(|finding| {
            report::finding(finding);
            Error::NoDevice
        })?;
        let device = |(ordinal, view): (usize, wavelift_env::Device)| {
            Device::new(config, ordinal, machine.gpus[view.physical].clone(), view)
        };
        let devices: Vec<_> = visible.into_iter().enumerate().map(device).collect();
        let count = devices.len();
        log::write(
            log::INFO,
            Log::START_UP,
            format_args!("Initialized {count} emulated GPU agents"),
        );
        crate::require(count > 0, Error::NoDevice)?;
        Ok(Self {
            devices,
            pid: std::process::id(),
        })
    }

    pub fn device(&'static self, ordinal: i32) -> Result<&'static Device> {
        let device = self.devices.get(ordinal as usize);
        device.ok_or(Error::InvalidDevice)
    }

    /// A forked child has a copy of its parent's queues, and none of the threads that serve them.
    pub(crate) fn is_inherited() -> bool {
        Self::if_started().is_some_and(|runtime| runtime.pid != std::process::id())
    }

    /// Waits for all queued work, as freeing memory or code must.
    pub(crate) fn drain() {
        for device in Self::if_started()
            .iter()
            .flat_map(|runtime| &runtime.devices)
        {
            device.drain();
        }
    }
}

/// Called when the library is loaded. It reads no HIP variable, since programs still set them.
pub fn attach(abi: Abi) {
    config::ABI.get_or_init(|| abi);
    report::event(&Event::Attached {
        version: VERSION,
        pid: std::process::id(),
    });
}

/// Called when the process exits. Work that nothing waited for still runs, so its faults show.
pub fn shut_down() {
    if Runtime::is_inherited() {
        return;
    }
    Runtime::drain();
    crate::sanitizer::report_leaks();
    kernel::announce_kernels();
    kernel::flush_profile();
    report::event(&Event::Totals {
        launches: LAUNCHES.load(Relaxed),
        wave_instructions: WAVE_INSTRUCTIONS.load(Relaxed),
    });
}

pub(crate) fn count_launch(wave_instructions: u64) {
    LAUNCHES.fetch_add(1, Relaxed);
    WAVE_INSTRUCTIONS.fetch_add(wave_instructions, Relaxed);
}

/// After a device fault, every later call fails with the same error.
pub fn device_failure() -> Result {
    FAILURE.get().map_or(Ok(()), |&error| Err(error))
}

/// Records a device fault that has been reported.
pub(crate) fn fail(error: Error) {
    if Abi::current() == Abi::Hip6 {
        std::process::abort();
    }
    FAILURE.get_or_init(|| error);
}
