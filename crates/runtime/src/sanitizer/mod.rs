//! Tells the sanitizer what the program does. Without `--sanitize` every function here does nothing.

mod backtrace;
mod order;

use std::sync::{Arc, LazyLock};

use wavelift_codeobj::{CodeObject, SymbolKind, demangle};
use wavelift_diagnostic::Finding;
use wavelift_sanitize::{Embedder, Residence, Sanitizer, Variable};

use crate::{
    config, device_failure,
    memory::{Allocation, Kind, Pointer},
    queue, report,
};
pub(crate) use order::{Branches, DevicePast, Past, before_host_code, enqueue};

pub(crate) type Ticket = wavelift_sanitize::Ticket<'static>;

struct Runtime;

impl Embedder for Runtime {
    fn report(&self, finding: Finding) {
        report::finding(finding);
    }

    fn host_is_waiting(&self) -> bool {
        queue::host_is_waiting()
    }
}

pub(crate) fn get() -> Option<&'static Sanitizer> {
    static SANITIZER: LazyLock<Option<Sanitizer>> = LazyLock::new(|| {
        let settings = config::settings().as_ref().ok()?.sanitize.clone()?;
        Some(Sanitizer::new(Runtime, settings.suppressions))
    });
    SANITIZER.as_ref()
}

pub(crate) fn allocated(allocation: &Allocation) {
    let (residence, must_be_freed) = match allocation.kind {
        // The device library divides its heap by itself, and code comes with its variables.
        Kind::Heap | Kind::Code { .. } => return,
        Kind::Device | Kind::Pool(_) => (Residence::Device, true),
        Kind::Graph(_) | Kind::Imported => (Residence::Device, false),
        Kind::Managed => (Residence::Managed, allocation.device.is_some()),
        Kind::Pinned => (Residence::Host, true),
        Kind::Registered => (Residence::Host, false),
        Kind::Mapped(_) => (Residence::Filled, false),
    };
    add(allocation, residence, must_be_freed, Vec::new());
}

pub(crate) fn loaded(allocation: &Allocation, code: &CodeObject) {
    if get().is_none() {
        return;
    }
    // Only the last segment is all named; the others also hold strings and tables.
    let last = code
        .segments()
        .last()
        .filter(|segment| segment.is_writable && !code.is_stripped());
    let is_named = |symbol: &wavelift_codeobj::Symbol| {
        symbol.kind == SymbolKind::Variable
            && last
                .is_some_and(|segment| symbol.address.wrapping_sub(segment.address) < segment.len)
            && !["__hip_cuid", "_ZT"]
                .iter()
                .any(|prefix| symbol.name.starts_with(prefix))
    };
    let variable = |symbol: wavelift_codeobj::Symbol| {
        let start = allocation.start + symbol.address;
        Variable {
            name: demangle(symbol.name),
            addresses: start..start + symbol.len.min(allocation.len),
        }
    };
    let mut variables: Vec<_> = code.symbols().filter(is_named).map(variable).collect();
    variables.sort_by_key(|variable| variable.addresses.start);
    add(allocation, Residence::Filled, false, variables);
}

fn add(
    allocation: &Allocation,
    residence: Residence,
    must_be_freed: bool,
    variables: Vec<Variable>,
) {
    let Some(sanitizer) = get() else { return };
    let owner = allocation
        .device
        .filter(|_| !allocation.kind.is_host_visible());
    let description = wavelift_sanitize::Allocation {
        addresses: allocation.start..allocation.end(),
        residence,
        noun: allocation.kind.noun(),
        device: owner.map(|device| device.ordinal),
        origin: must_be_freed.then(backtrace::here),
        variables,
    };
    let (backing, start) = (Arc::clone(&allocation.backing), allocation.offset);
    sanitizer.allocated(description, move |offset, len| {
        backing.read(start + offset, len as u64)
    });
}

pub(crate) fn shared(allocation: &Allocation) {
    get().inspect(|sanitizer| sanitizer.shared(allocation.start));
}

pub(crate) fn given_up(pointer: Pointer) {
    get().inspect(|sanitizer| sanitizer.given_up(pointer.address(), backtrace::here()));
}

pub(crate) fn removed(start: u64) {
    get().inspect(|sanitizer| sanitizer.removed(start));
}

pub(crate) fn refused_free(pointer: Pointer) {
    get().inspect(|sanitizer| sanitizer.refused_free(pointer.address(), &*backtrace::here()));
}

/// Reports that the host instruction at `pc` touched `address`, with its calls if they are wanted.
pub(crate) fn report_host_fault(finding: Finding, address: u64, pc: u64) {
    match get() {
        Some(sanitizer) => sanitizer.report_host_fault(finding, address, backtrace::of_signal(pc)),
        None => report::finding(finding),
    }
}

/// After a device fault no free succeeds, so there is nothing to learn from what is left.
pub(crate) fn report_leaks() {
    get()
        .filter(|_| device_failure().is_ok())
        .inspect(|sanitizer| sanitizer.report_leaks());
}
