//! Turns the emulator's fault into a finding that names the kernel, the line and the allocation.

use wavelift_codeobj::{CodeObject, SourceLine, SymbolKind, demangle, is_library_file};
use wavelift_diagnostic::Code;
use wavelift_diagnostic::Finding;
use wavelift_emu::{Fault, FaultKind, Space};
use wavelift_protocol::codes;

use super::Function;
use crate::{
    Device, Error,
    memory::{self, Access, Kind, Whereabouts},
};

/// `last_words` is what the kernel last printed on standard error.
pub(super) fn fault(
    function: &Function,
    fault: &Fault,
    last_words: Option<String>,
) -> (Finding, Error) {
    let assertion = last_words
        .filter(|text| matches!(fault.kind, FaultKind::Trap { .. }) && text.contains("ssertion"));
    let mut what = match &assertion {
        Some(text) => text
            .trim_end()
            .rsplit_once(": Device-side ")
            .map_or(&**text, |(_, rest)| rest)
            .trim_end_matches('.')
            .to_owned(),
        None => fault.kind.to_string(),
    };
    let (code, remedy, error) = match fault.kind {
        FaultKind::Memory {
            space: Space::Global,
            address,
            bytes,
            ..
        } => {
            let (code, whereabouts, remedy) = global_access(function.device(), address, bytes);
            what += &format!(", which is {whereabouts}");
            (code, remedy, Error::IllegalAddress)
        }
        FaultKind::Memory {
            space: Space::Lds, ..
        } => (
            codes::OUT_OF_BOUNDS,
            "check the index, and the size of dynamic shared memory in the launch",
            Error::IllegalAddress,
        ),
        FaultKind::Memory {
            space: Space::Scratch,
            ..
        } => (
            codes::OUT_OF_BOUNDS,
            "check the indices of local arrays; for recursion, raise hipLimitStackSize",
            Error::IllegalAddress,
        ),
        FaultKind::MisalignedAtomic { .. } => (
            codes::INVALID_ACCESS,
            "align the value to its size",
            Error::IllegalAddress,
        ),
        FaultKind::WildJump { .. } => (
            codes::INVALID_ACCESS,
            "take function pointers and build objects with virtual functions in device code",
            Error::IllegalAddress,
        ),
        FaultKind::Trap { .. } => (
            codes::DEVICE_TRAP,
            "find why the kernel gave up here",
            Error::LaunchFailure,
        ),
        FaultKind::Undecodable(_) | FaultKind::Unsupported { .. } => (
            codes::UNSUPPORTED_INSTRUCTION,
            "check this kernel on hardware, and please report the instruction",
            Error::LaunchFailure,
        ),
        FaultKind::Stopped { .. } => {
            let limit = function.device().config.kernel_timeout.unwrap_or_default();
            what += &format!(" after {} s", limit.as_secs_f64());
            let remedy = "look for a wait that never ends; if it was progressing, use a smaller input or a longer time limit";
            (codes::HUNG_KERNEL, remedy, Error::LaunchTimeOut)
        }
        FaultKind::InvalidLaunch(_) => (
            codes::LAUNCH_REFUSED,
            "check the launch's sizes",
            Error::LaunchFailure,
        ),
    };
    let site = Site::of(function, fault.pc);
    let line = assertion.as_deref().and_then(asserted_line).or(site.line);
    let [x, y, z] = fault.workgroup;
    let cause = format!(
        "kernel `{}`: {what} (block {x},{y},{z}, wave {}, {})",
        function.name(),
        fault.wave,
        site.place
    );
    let finding = match line {
        Some(SourceLine { file, line }) => code.finding(cause, remedy).at(file, line),
        None if site.has_line_tables => code.finding(cause, remedy),
        None => code.finding(cause, format!("{remedy}; build with -g to see the line")),
    };
    (finding, error)
}

fn global_access(device: &Device, address: u64, bytes: u32) -> (Code, Whereabouts, &'static str) {
    const CHECK_BOUNDS: &str = "check the index against the size that was allocated";
    let whereabouts = memory::locate(address);
    let (code, remedy) = match &whereabouts {
        Whereabouts::Inside(allocation, _) => match (allocation.access(device), &allocation.kind) {
            (Access::None, Kind::Mapped(_)) => {
                (codes::PEER_ACCESS, "grant access with hipMemSetAccess")
            }
            (Access::None, Kind::Pool(_) | Kind::Graph(_)) => (
                codes::PEER_ACCESS,
                "grant access with hipMemPoolSetAccess, or in the allocation node",
            ),
            (Access::None, _) => (
                codes::PEER_ACCESS,
                "call hipDeviceEnablePeerAccess on the kernel's device first, or allocate there",
            ),
            _ if address + u64::from(bytes) > allocation.end() => {
                (codes::OUT_OF_BOUNDS, CHECK_BOUNDS)
            }
            _ => (
                codes::INVALID_ACCESS,
                "do not write to constant or read-only memory",
            ),
        },
        Whereabouts::Freed(_) => (codes::USE_AFTER_FREE, "free the memory after its last use"),
        Whereabouts::Pageable => (
            codes::HOST_POINTER,
            "pass memory from hipMalloc, hipMallocManaged or hipHostMalloc, or register it with hipHostRegister",
        ),
        Whereabouts::After(..) | Whereabouts::Before(..) => (codes::OUT_OF_BOUNDS, CHECK_BOUNDS),
        Whereabouts::Null | Whereabouts::Nowhere => (
            codes::OUT_OF_BOUNDS,
            "check that the pointer is set and that its allocation succeeded",
        ),
    };
    (code, whereabouts, remedy)
}

/// The trap is in the device library, but its message starts with `FILE:LINE: `.
fn asserted_line(message: &str) -> Option<SourceLine> {
    let (file, line) = message.split_once(": ")?.0.rsplit_once(':')?;
    Some(SourceLine {
        file: file.to_owned(),
        line: line.parse().ok()?,
    })
}

/// Where an instruction is.
struct Site {
    place: String,
    line: Option<SourceLine>,
    has_line_tables: bool,
}

impl Site {
    fn of(function: &Function, pc: u64) -> Self {
        let address = pc.wrapping_sub(function.image.allocation.start);
        let code = CodeObject::parse(&function.image.file).ok();
        let symbol = code.iter().flat_map(CodeObject::symbols).find(|symbol| {
            symbol.kind == SymbolKind::Function && address.wrapping_sub(symbol.address) < symbol.len
        });
        let place = match symbol {
            Some(symbol) if symbol.name != function.metadata.name => {
                format!(
                    "offset {:#x} in `{}`",
                    address - symbol.address,
                    demangle(symbol.name)
                )
            }
            _ => format!("offset {:#x}", pc.wrapping_sub(function.kernel.entry)),
        };
        let lines = code
            .map(|code| code.source_lines(address))
            .unwrap_or_default();
        let is_users = |line: &&SourceLine| !is_library_file(&line.file);
        Self {
            place,
            line: lines.iter().find(is_users).or(lines.last()).cloned(),
            has_line_tables: !lines.is_empty(),
        }
    }
}
