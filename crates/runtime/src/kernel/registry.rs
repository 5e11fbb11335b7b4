//! The kernels and variables that a program registers as it starts.
//!
//! Registering only records names. A fat binary is first read when a device needs it, so linking a
//! huge library costs little.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, Mutex, OnceLock},
};

use wavelift_codeobj::demangle;
use wavelift_env::Environment;
use wavelift_protocol::{Event, codes};

use super::{Function, Module, Variable, module::Refusal};
use crate::{
    Device, Error, Result, Runtime, lock,
    memory::{self, Allocation, Kind, Pointer, Transfer},
    report,
};

type Loaded = std::result::Result<Arc<Module>, Refusal>;

/// The device code of one translation unit.
pub struct FatBinary {
    /// Starts with the bundle, and may run on past its end.
    bytes: &'static [u8],
    /// The executable or library that holds it.
    origin: &'static str,
    /// By device.
    modules: OnceLock<Vec<OnceLock<Loaded>>>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// What it added to [`SYMBOLS`].
    host_addresses: Vec<u64>,
    managed: Vec<(&'static str, Pointer)>,
}

#[derive(Clone)]
struct Symbol {
    binary: Arc<FatBinary>,
    name: &'static str,
    kind: SymbolKind,
}

#[derive(Clone, Copy)]
enum SymbolKind {
    Function,
    Variable,
    Managed(Variable),
}

/// By the address of the host's stand-in. A template kernel may be registered by several binaries.
static SYMBOLS: Mutex<BTreeMap<u64, Vec<Symbol>>> = Mutex::new(BTreeMap::new());
static UNANNOUNCED: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

impl FatBinary {
    /// `bytes` and the names that are added must stay valid until [`Self::unregister`].
    pub fn new(bytes: &'static [u8], origin: &'static str) -> Arc<Self> {
        Arc::new(Self {
            bytes,
            origin,
            modules: OnceLock::new(),
            contents: Mutex::default(),
        })
    }

    fn add(self: &Arc<Self>, host_address: u64, name: &'static str, kind: SymbolKind) {
        lock(&self.contents).host_addresses.push(host_address);
        let symbol = Symbol {
            binary: self.clone(),
            name,
            kind,
        };
        let mut symbols = lock(&SYMBOLS);
        symbols
            .entry(host_address)
            .or_insert_with(|| Vec::with_capacity(1))
            .push(symbol);
    }

    pub fn add_function(self: &Arc<Self>, host_address: u64, name: &'static str) {
        self.add(host_address, name, SymbolKind::Function);
        static IS_DEFERRED: LazyLock<bool> =
            LazyLock::new(|| Environment::of_process().settings().deferred_loading);
        if !*IS_DEFERRED {
            let mut devices = Runtime::get()
                .into_iter()
                .flat_map(|runtime| &runtime.devices);
            if devices.any(|device| function(host_address, device).is_err()) {
                // The real runtime aborts here.
                std::process::exit(1);
            }
        }
        // Nobody expects a program to run all the kernels of AMD's libraries.
        let file = self.origin.rsplit('/').next().unwrap_or_default();
        let is_vendors = ["libroc", "libhip", "librccl", "libMIOpen"]
            .iter()
            .any(|prefix| file.starts_with(prefix));
        if report::wants_events() && !is_vendors {
            lock(&UNANNOUNCED).push(name);
        }
    }

    pub fn add_variable(self: &Arc<Self>, host_address: u64, name: &'static str) {
        self.add(host_address, name, SymbolKind::Variable);
    }

    /// Allocates a managed variable now, since host code may use it before any HIP call.
    pub fn add_managed(
        self: &Arc<Self>,
        host_address: u64,
        name: &'static str,
        initial: Variable,
    ) -> Result<Pointer> {
        if let Ok(Symbol {
            kind: SymbolKind::Managed(shared),
            ..
        }) = symbol(host_address)
        {
            self.bind(name, shared.pointer);
            return Ok(shared.pointer);
        }
        let allocation = Allocation::new(None, Kind::Managed, initial.len.max(1))?;
        let pointer = memory::insert(allocation).pointer();
        Transfer::linear(pointer, initial.pointer, initial.len, 0).run(None);
        self.bind(name, pointer);
        for key in [host_address, pointer.address()] {
            self.add(
                key,
                name,
                SymbolKind::Managed(Variable { pointer, ..initial }),
            );
        }
        Ok(pointer)
    }

    fn bind(&self, name: &'static str, memory: Pointer) {
        lock(&self.contents).managed.push((name, memory));
        let loaded = self
            .modules
            .get()
            .into_iter()
            .flatten()
            .filter_map(OnceLock::get);
        loaded
            .flatten()
            .for_each(|module| module.bind_managed(name, memory));
    }

    pub fn unregister(self: &Arc<Self>) {
        if self.modules.get().is_some() && !Runtime::is_inherited() {
            Runtime::drain();
        }
        announce_kernels();
        let host_addresses = std::mem::take(&mut lock(&self.contents).host_addresses);
        let mut symbols = lock(&SYMBOLS);
        for address in host_addresses {
            if let Some(owners) = symbols.get_mut(&address) {
                owners.retain(|symbol| !Arc::ptr_eq(&symbol.binary, self));
            }
        }
    }

    fn module(&self, device: &'static Device, wanted: &str) -> Result<Arc<Module>> {
        let devices = &Runtime::get()?.devices;
        let modules = self
            .modules
            .get_or_init(|| devices.iter().map(|_| OnceLock::new()).collect());
        let loaded = modules[device.ordinal].get_or_init(|| {
            announce_kernels();
            let module = Module::try_load(device, self.bytes)?;
            for &(name, memory) in &lock(&self.contents).managed {
                module.bind_managed(name, memory);
            }
            module.construct();
            Ok(module)
        });
        loaded.clone().map_err(|Refusal { error, mut finding }| {
            finding.cause = format!("`{}` is unavailable: {}", demangle(wanted), finding.cause);
            report::finding(finding.in_file(self.origin));
            error
        })
    }
}

fn symbol(host_address: u64) -> Result<Symbol> {
    let symbols = lock(&SYMBOLS);
    let symbol = symbols.get(&host_address).and_then(|owners| owners.first());
    symbol.cloned().ok_or(Error::InvalidSymbol)
}

/// The kernel that a host stub stands for.
pub fn function(host_address: u64, device: &'static Device) -> Result<Arc<Function>> {
    let Ok(Symbol {
        binary,
        name,
        kind: SymbolKind::Function,
    }) = symbol(host_address)
    else {
        return Err(Error::InvalidDeviceFunction);
    };
    binary.module(device, name)?.function(name).map_err(|_| {
        let cause = format!(
            "the code for {} has no kernel `{}`",
            device.target_id,
            demangle(name)
        );
        let remedy =
            "define and instantiate the kernel in the device compilation as well as the host's";
        report::finding(
            codes::NO_DEVICE_CODE
                .finding(cause, remedy)
                .in_file(binary.origin),
        );
        Error::InvalidDeviceFunction
    })
}

/// The device variable that a host variable stands for.
pub fn variable(host_address: u64, device: &'static Device) -> Result<Variable> {
    let Symbol { binary, name, kind } = symbol(host_address)?;
    match kind {
        SymbolKind::Function => Err(Error::InvalidSymbol),
        SymbolKind::Variable => binary
            .module(device, name)?
            .variable(name)
            .or(Err(Error::InvalidSymbol)),
        SymbolKind::Managed(variable) => Ok(variable),
    }
}

/// Lists the kernels that were registered since the last call.
pub(crate) fn announce_kernels() {
    let mut names = std::mem::take(&mut *lock(&UNANNOUNCED));
    names.sort_unstable();
    names.dedup();
    if !names.is_empty() {
        let names = names.into_iter().map(demangle).collect();
        report::event(&Event::KernelsBuilt { names });
    }
}
