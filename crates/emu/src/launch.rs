//! A kernel, and one launch of it.

use std::sync::{Mutex, PoisonError};

use wavelift_arch::Target;
use wavelift_isa::KernelDescriptor;

use crate::lower::Setting;
use crate::observer::EveryInstruction;
use crate::program::{Program, Variant};
use crate::{Cpu, Engine, Fault, Host, Observer, Watch, schedule};

/// A loaded kernel. It keeps its translated code between launches, so keep it as long as its
/// code object stays loaded.
pub struct Kernel {
    pub target: Target,
    pub entry: u64,
    pub descriptor: KernelDescriptor,
    cpu: Cpu,
    engine: Engine,
    /// Translations that no thread is using.
    idle: Mutex<Vec<Program>>,
}

/// The shape and the inputs of one launch.
#[derive(Clone, Debug)]
pub struct Launch {
    /// In work-items. The last workgroup in a dimension may be partial.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Device addresses of the arguments, the AQL dispatch packet and the HSA queue.
    pub kernarg: u64,
    pub dispatch_packet: u64,
    pub queue: u64,
    pub dispatch_id: u64,
    /// Added to the LDS that the descriptor asks for.
    pub dynamic_lds_bytes: u32,
    /// Per lane; added to the scratch memory of a kernel whose stack depth is unknown.
    pub dynamic_stack_bytes: u32,
    /// How many workgroups the device holds at once, and so may wait for each other.
    pub resident_workgroups: u32,
    /// Host threads, the calling one included. One thread gives the same schedule every time.
    pub threads: usize,
}

/// What a finished launch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub wave_instructions: u64,
}

impl Kernel {
    /// `address` is where the descriptor is loaded on the device.
    pub fn new(target: Target, descriptor: KernelDescriptor, address: u64) -> Self {
        // Code that preloads arguments begins with a loader for firmware that cannot.
        let loader_bytes = if descriptor.preloaded_kernarg.is_empty() {
            0
        } else {
            256
        };
        let entry = address
            .wrapping_add_signed(descriptor.entry_offset)
            .wrapping_add(loader_bytes);
        Self {
            target,
            entry,
            descriptor,
            cpu: Cpu::preferred(),
            engine: Engine::preferred(),
            idle: Mutex::default(),
        }
    }

    /// Uses this level of host vector instructions in place of [`Cpu::preferred`].
    #[must_use]
    pub fn on_cpu(self, cpu: Cpu) -> Self {
        Self {
            cpu,
            idle: Mutex::default(),
            ..self
        }
    }

    /// Uses this engine in place of [`Engine::preferred`].
    #[must_use]
    pub fn with_engine(self, engine: Engine) -> Self {
        Self {
            engine,
            idle: Mutex::default(),
            ..self
        }
    }

    /// Runs every workgroup and returns when all have ended. Launches may overlap.
    pub fn run(&self, launch: &Launch, host: &dyn Host) -> Result<Statistics, Fault> {
        self.run_watched(launch, host, Watch::default())
    }

    /// Like [`Self::run`], and shows every instruction to `observer`.
    pub fn run_observed(
        &self,
        launch: &Launch,
        host: &dyn Host,
        observer: &dyn Observer,
    ) -> Result<Statistics, Fault> {
        let watch = Watch {
            instruments: &[&EveryInstruction(observer)],
            schedule_seed: None,
        };
        self.run_watched(launch, host, watch)
    }

    /// Like [`Self::run`], under instruments or a seeded schedule.
    pub fn run_watched(
        &self,
        launch: &Launch,
        host: &dyn Host,
        watch: Watch,
    ) -> Result<Statistics, Fault> {
        schedule::run(self, launch, host, watch)
    }

    /// Lends one thread a translation.
    pub(crate) fn with_program<T>(
        &self,
        variant: Variant,
        work: impl FnOnce(&mut Program) -> T,
    ) -> T {
        let KernelDescriptor {
            wave_size,
            vgprs,
            accum_offset,
            ..
        } = self.descriptor;
        let setting = Setting {
            target: self.target,
            wave_size,
            vgprs,
            accum_offset,
            cpu: self.cpu,
        };
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = idle().extract_if(.., |kept| kept.variant == variant).next();
        let mut program = kept.unwrap_or_else(|| Program::new(setting, self.engine, variant));
        let result = work(&mut program);
        idle().push(program);
        result
    }
}
