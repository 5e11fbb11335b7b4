//! Everything that changes how the runtime behaves.

use std::{sync::OnceLock, time::Duration};

use wavelift_arch::{Machine, Product};
use wavelift_env::Environment;
use wavelift_protocol::{SETTINGS_VARIABLE, Settings, VERSION};

/// The major version of HIP that the program was linked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Hip6,
    Hip7,
}

pub(crate) static ABI: OnceLock<Abi> = OnceLock::new();

impl Abi {
    pub fn current() -> Self {
        ABI.get().copied().unwrap_or(Self::Hip7)
    }

    /// What `hipRuntimeGetVersion` gives.
    pub fn version(self) -> i32 {
        match self {
            Self::Hip6 => 60_443_484,
            Self::Hip7 => 70_253_211,
        }
    }
}

/// Fixed at the first HIP call, as in the real runtime.
#[derive(Clone, Debug)]
pub struct Config {
    /// What HIP's environment variables ask for.
    pub variables: wavelift_env::Settings,
    pub(crate) environment: Environment,
    pub(crate) threads: usize,
    pub(crate) late_start: bool,
    pub(crate) schedule_seed: Option<u64>,
    pub(crate) kernel_timeout: Option<Duration>,
}

impl Config {
    pub fn get() -> &'static Self {
        static CONFIG: OnceLock<Config> = OnceLock::new();
        CONFIG.get_or_init(|| {
            let (settings, environment) = (settings().as_ref().ok(), Environment::of_process());
            let cores = || std::thread::available_parallelism().map_or(1, usize::from);
            let timeout = settings.and_then(|settings| settings.kernel_timeout_seconds);
            Self {
                variables: environment.settings(),
                environment,
                threads: settings
                    .and_then(|settings| settings.threads)
                    .unwrap_or_else(cores)
                    .max(1),
                late_start: settings.is_some_and(|settings| settings.late_start),
                schedule_seed: settings.and_then(|settings| settings.schedule_seed),
                kernel_timeout: timeout
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            }
        })
    }

    /// How long queued work rests unless something waits for it. Even the short rest pays: a thread
    /// that launches and then waits runs the kernel itself, with no hand-over.
    pub(crate) fn start_delay(&self) -> Duration {
        Duration::from_micros(if self.late_start { 1_000_000 } else { 200 })
    }
}

/// What `wavelift run` asked for, or why that cannot be read.
pub(crate) fn settings() -> &'static Result<Settings, String> {
    static SETTINGS: OnceLock<Result<Settings, String>> = OnceLock::new();
    SETTINGS.get_or_init(|| match std::env::var_os(SETTINGS_VARIABLE) {
        Some(path) => read(path.as_ref())
            .map_err(|why| format!("cannot use the settings in {}: {why}", path.display())),
        None => Ok(Settings {
            version: VERSION,
            machine: Machine::uniform(
                Product::find(Product::DEFAULT_ID).map_err(|error| error.to_string())?,
                1,
            ),
            threads: None,
            late_start: false,
            diagnosis: Default::default(),
            kernel_timeout_seconds: None,
            events: None,
            profile: None,
            sanitize: None,
            schedule_seed: None,
        }),
    })
}

fn read(path: &std::path::Path) -> Result<Settings, Box<dyn std::error::Error>> {
    let settings: Settings = serde_json::from_slice(&std::fs::read(path)?)?;
    if settings.version != VERSION {
        return Err(format!("its version is {}, not {VERSION}", settings.version).into());
    }
    if settings.machine.gpus.len() > Machine::MAX_GPUS {
        return Err(format!("it has more than {} GPUs", Machine::MAX_GPUS).into());
    }
    Ok(settings)
}
