//! A code object loaded on one device.

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use wavelift_arch::Footprint;
use wavelift_codeobj::{Bundle, CodeObject, KernelMetadata, SymbolKind, TargetId, demangle};
use wavelift_diagnostic::Finding;
use wavelift_emu::Kernel;
use wavelift_isa::KernelDescriptor;
use wavelift_protocol::codes;

use super::{Arguments, Call, Shape, printf};
use crate::{
    Device, Error, Result, Runtime,
    memory::{self, Allocation, Kind, Pointer},
    report,
};

/// `None` if the kernel's descriptor is missing.
type LazyFunction = OnceLock<Option<Arc<Function>>>;

pub struct Module {
    image: Arc<Image>,
    /// In the code object's order.
    kernels: Vec<(Arc<KernelMetadata>, LazyFunction)>,
    kernel_indices: HashMap<String, usize>,
    variables: HashMap<String, Variable>,
}

/// The loaded bytes. Queued launches keep them after their module is unloaded.
pub(super) struct Image {
    pub device: &'static Device,
    pub allocation: Arc<Allocation>,
    /// The file, for symbols and line tables when a kernel faults.
    pub file: Vec<u8>,
    pub formats: printf::Formats,
    sanitized: OnceLock<Arc<wavelift_sanitize::Image>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub pointer: Pointer,
    pub len: u64,
}

/// A kernel on one device.
pub struct Function {
    pub metadata: Arc<KernelMetadata>,
    /// The mangled name, for the program to borrow.
    pub c_name: std::ffi::CString,
    pub(super) image: Arc<Image>,
    pub(super) kernel: Kernel,
    pub(super) has_run: AtomicBool,
    sanitized: OnceLock<Arc<wavelift_sanitize::Kernel>>,
    pub(super) profile: OnceLock<Option<Arc<wavelift_profile::KernelRecorder>>>,
    pub(super) coverage: OnceLock<std::sync::Mutex<super::diagnosis::Coverage>>,
}

/// Why device code cannot be used. Whoever asked for it decides how grave that is.
#[derive(Clone)]
pub(super) struct Refusal {
    pub error: Error,
    pub finding: Finding,
}

impl From<wavelift_codeobj::Error> for Refusal {
    fn from(error: wavelift_codeobj::Error) -> Self {
        let cause = format!("the device code cannot be loaded, because {error}");
        Self {
            error: Error::InvalidImage,
            finding: codes::INVALID_CODE_OBJECT
                .finding(cause, "build it again, or fetch an intact copy"),
        }
    }
}

impl Refusal {
    fn wrong_override(device: &Device) -> Self {
        let (claimed, real) = (&device.target_id.processor, device.target());
        Self {
            error: Error::InvalidImage,
            finding: codes::NO_DEVICE_CODE.finding(
                format!("HSA_OVERRIDE_GFX_VERSION loads {claimed} code on a {real}, where it would fault"),
                format!("unset it, and build with --offload-arch={real}"),
            ),
        }
    }

    fn no_code(bundle: &Bundle, device: &TargetId) -> Self {
        let held: Vec<_> = bundle
            .entries()
            .iter()
            .map(|entry| entry.target_id.to_string())
            .collect();
        let held = if held.is_empty() {
            "no target".to_owned()
        } else {
            held.join(", ")
        };
        Self {
            error: Error::NoBinaryForGpu,
            finding: codes::NO_DEVICE_CODE.finding(
                format!("the device is {device}, and the code was built for {held}"),
                format!(
                    "build with --offload-arch={}, or choose another --gpu",
                    device.processor
                ),
            ),
        }
    }
}

impl Module {
    /// Loads a bundle or a code object that the program supplies. Libraries try several in turn, so
    /// a refusal is only a warning.
    pub fn load(device: &'static Device, bytes: &[u8], origin: Option<&str>) -> Result<Arc<Self>> {
        let module = Self::try_load(device, bytes).map_err(|Refusal { error, finding }| {
            let mut warning = codes::CALL_REFUSED.finding(finding.cause, finding.remedy);
            warning.file = origin.map(str::to_owned);
            report::finding(warning);
            error
        })?;
        module.construct();
        Ok(module)
    }

    pub(super) fn try_load(
        device: &'static Device,
        bytes: &[u8],
    ) -> std::result::Result<Arc<Self>, Refusal> {
        let bundle = Bundle::parse(bytes)?;
        let entry = bundle.select(&device.target_id);
        let file = bundle.code(entry.ok_or_else(|| Refusal::no_code(&bundle, &device.target_id))?);
        let code = CodeObject::parse(file)?;
        let metadata = code.metadata()?;
        if !device.runs_its_code() {
            return Err(Refusal::wrong_override(device));
        }
        if device.config.variables.dump_code_objects {
            static DUMPED: AtomicU32 = AtomicU32::new(0);
            report::dump(
                &format!("_code_object{:04}.o", DUMPED.fetch_add(1, Relaxed)),
                file,
            );
        }

        let writable = code.segments().iter().filter(|segment| segment.is_writable);
        // The instruction fetch and widened loads of constants both read ahead.
        let len = code.loaded_len() + 256;
        let writable_from = writable
            .map(|segment| segment.address / 64 * 64)
            .min()
            .unwrap_or(len);
        let allocation = Allocation::new(Some(device), Kind::Code { writable_from }, len);
        let mut allocation = allocation.map_err(|error| Refusal {
            error,
            finding: codes::INVALID_CODE_OBJECT.finding(
                format!("the device has no room for {len} bytes of code and variables"),
                "choose a --gpu with more memory",
            ),
        })?;
        let base = allocation.pointer();
        let backing = Arc::get_mut(&mut allocation.backing).expect("the allocation is new");
        code.load(base.address(), backing.bytes_mut())?;

        crate::sanitizer::loaded(&allocation, &code);

        let is_loaded =
            |symbol: &wavelift_codeobj::Symbol| symbol.address.saturating_add(symbol.len) <= len;
        let variables = code
            .symbols()
            .filter(|symbol| symbol.kind == SymbolKind::Variable && is_loaded(symbol))
            .map(|symbol| {
                let pointer = base.offset(symbol.address);
                (
                    symbol.name.to_owned(),
                    Variable {
                        pointer,
                        len: symbol.len,
                    },
                )
            });
        let names = metadata.kernels.iter().map(|kernel| kernel.name.clone());
        Ok(Arc::new(Self {
            variables: variables.collect(),
            kernel_indices: names.zip(0..).collect(),
            kernels: metadata
                .kernels
                .into_iter()
                .map(|kernel| (kernel.into(), OnceLock::new()))
                .collect(),
            image: Arc::new(Image {
                device,
                allocation: memory::insert(allocation),
                file: file.to_vec(),
                formats: printf::Formats::new(&metadata.printf_formats),
                sanitized: OnceLock::new(),
            }),
        }))
    }

    /// Runs the constructors of device variables.
    pub(super) fn construct(&self) {
        let constructors = self
            .kernels
            .iter()
            .filter(|(kernel, _)| kernel.kind == "init");
        for (kernel, _) in constructors {
            let call = self.function(&kernel.name).and_then(|function| {
                let shape = Shape::in_workgroups([1; 3], [1; 3], 0);
                Call::new(function, shape, Arguments::Packed(&[]))
            });
            call.inspect(|call| call.run(1, None)).ok();
        }
    }

    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.kernels.iter().map(|(kernel, _)| kernel.name.as_str())
    }

    pub fn function(&self, name: &str) -> Result<Arc<Function>> {
        let (metadata, function) =
            &self.kernels[*self.kernel_indices.get(name).ok_or(Error::NotFound)?];
        let function = function.get_or_init(|| {
            let address = self.variables.get(&metadata.symbol)?.pointer.address();
            let (allocation, target) = (&self.image.allocation, self.image.device.target());
            let len = KernelDescriptor::SIZE as u64;
            (address + len <= allocation.end()).then_some(())?;
            let bytes = allocation.backing.read(address - allocation.start, len);
            let descriptor = KernelDescriptor::parse(target, bytes.as_array()?);
            Some(Arc::new(Function {
                metadata: metadata.clone(),
                c_name: std::ffi::CString::new(name).ok()?,
                image: self.image.clone(),
                kernel: Kernel::new(target, descriptor, address),
                has_run: AtomicBool::new(false),
                sanitized: OnceLock::new(),
                profile: OnceLock::new(),
                coverage: OnceLock::new(),
            }))
        });
        function.clone().ok_or(Error::InvalidImage)
    }

    pub fn variable(&self, name: &str) -> Result<Variable> {
        self.variables.get(name).copied().ok_or(Error::NotFound)
    }

    /// Device code reaches a managed variable through a pointer of the same name.
    pub(super) fn bind_managed(&self, name: &str, memory: Pointer) {
        if let Some(slot) = self.variables.get(name).filter(|slot| slot.len == 8) {
            let image = &self.image.allocation;
            let offset = slot.pointer.address() - image.start;
            image.backing.write(offset, &memory.address().to_le_bytes());
        }
    }

    /// Waits for the work that may use its variables.
    pub fn unload(self: Arc<Self>) {
        Runtime::drain();
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        memory::remove(self.allocation.start);
    }
}

impl Function {
    pub fn device(&self) -> &'static Device {
        self.image.device
    }

    /// Demangled.
    pub fn name(&self) -> String {
        demangle(&self.metadata.name)
    }

    /// What the sanitizer keeps between launches.
    pub(super) fn sanitized(&self) -> Arc<wavelift_sanitize::Kernel> {
        let Image {
            file,
            allocation,
            sanitized,
            ..
        } = &*self.image;
        let image =
            sanitized.get_or_init(|| wavelift_sanitize::Image::new(file.clone(), allocation.start));
        let new = || wavelift_sanitize::Kernel::new(image.clone(), self.name(), &self.kernel);
        self.sanitized.get_or_init(new).clone()
    }

    pub fn max_workgroup_size(&self) -> u32 {
        self.metadata
            .max_workgroup_size
            .min(Device::MAX_WORKGROUP_SIZE)
    }

    pub fn max_dynamic_lds_bytes(&self) -> u32 {
        let limit = self.device().target().facts().max_lds_bytes;
        limit.saturating_sub(self.kernel.descriptor.lds_bytes)
    }

    /// How many workgroups one multiprocessor holds at once.
    pub fn occupancy(&self, workgroup_size: u32, dynamic_lds_bytes: u64) -> u32 {
        if workgroup_size > Device::MAX_WORKGROUP_SIZE {
            return 0;
        }
        let descriptor = &self.kernel.descriptor;
        let lds_bytes = dynamic_lds_bytes.saturating_add(descriptor.lds_bytes.into());
        let footprint = Footprint {
            target: self.device().target(),
            wave_size: descriptor.wave_size,
            vgprs: self.metadata.vgprs,
            sgprs: self.metadata.sgprs,
            lds_bytes: lds_bytes.try_into().unwrap_or(u32::MAX),
            workgroup_size,
        };
        footprint.workgroups_per_multiprocessor()
    }

    /// The largest workgroup size up to `limit` that keeps most lanes busy.
    pub fn best_workgroup_size(&self, limit: u32, dynamic_lds_bytes: u64) -> u32 {
        let limit = limit.min(self.max_workgroup_size());
        let lanes = self.kernel.descriptor.wave_size.lanes();
        let sizes = (lanes..limit).step_by(lanes as usize).chain([limit]);
        let busy_lanes = |&size: &u32| size * self.occupancy(size, dynamic_lds_bytes);
        sizes.max_by_key(busy_lanes).unwrap_or(limit)
    }
}
