//! Makes findings, folds their repeats and applies suppressions.

use std::{fmt, sync::Mutex};

use rustc_hash::FxHashSet;
use wavelift_codeobj::{DebugInfo, is_library_file};
use wavelift_diagnostic::{Code, Finding, Frame, Related};
use wavelift_emu::{Fault, FaultKind, Space};
use wavelift_protocol::sanitizer::Suppression;

use crate::{Allocation, Launch, Sanitizer, Shape, lock, order::Operation};

/// A file and a line, or else a function and an offset.
type Place = (Option<String>, Option<u32>, Option<String>);

pub(crate) struct Reports {
    suppressions: Vec<Suppression>,
    /// By code and pair of sites, which is cheap to ask.
    by_site: Mutex<FxHashSet<(&'static str, u32, u32)>>,
    /// By code and pair of source lines, since one line can be many instructions.
    by_line: Mutex<FxHashSet<(String, [Place; 2])>>,
}

impl Reports {
    pub fn new(suppressions: Vec<Suppression>) -> Self {
        Self {
            suppressions,
            by_site: Mutex::default(),
            by_line: Mutex::default(),
        }
    }

    pub fn has(&self, code: Code, site: u32, other: u32) -> bool {
        lock(&self.by_site).contains(&(code.name, site, other))
    }

    /// True the first time only.
    pub fn claim(&self, code: Code, site: u32, other: u32) -> bool {
        lock(&self.by_site).insert((code.name, site, other))
    }
}

/// The inline stack at `address`, innermost first. Without line tables it is the function alone.
pub fn frames_at(debug: &DebugInfo, address: u64) -> Vec<Frame> {
    /// An instruction that was moved or merged has no line, but its neighbours do.
    const NEIGHBOURS: u64 = 16;
    let function = debug.function_at(address);
    let nearby = (0..NEIGHBOURS).map(|back| address.wrapping_sub(4 * back));
    let mut nearby = nearby.take_while(|&at| at == address || debug.function_at(at) == function);
    let stack = debug.frames(nearby.find(|&at| debug.has_line(at)).unwrap_or(address));
    if stack.is_empty() {
        let function = format!("{} at {address:#x}", function.as_deref().unwrap_or("code"));
        return vec![Frame {
            function,
            ..Frame::default()
        }];
    }
    let frame = |frame: wavelift_codeobj::Frame| Frame {
        function: frame.function,
        file: Some(frame.file),
        line: Some(frame.line),
    };
    stack.into_iter().map(frame).collect()
}

/// A note at the user's own line of a stack.
pub(crate) fn note(message: impl Into<String>, stack: Vec<Frame>) -> Related {
    let is_users = |frame: &&Frame| {
        frame
            .file
            .as_deref()
            .is_some_and(|file| !is_library_file(file))
    };
    let with_line = || stack.iter().rfind(|frame| frame.file.is_some());
    let frame = stack.iter().find(is_users).or_else(with_line);
    Related {
        message: message.into(),
        file: frame.and_then(|frame| frame.file.clone()),
        line: frame.and_then(|frame| frame.line),
        stack,
    }
}

/// A finding at the user's own line of a stack.
pub(crate) fn finding(code: Code, stack: Vec<Frame>, cause: String, remedy: &str) -> Finding {
    let Related {
        file, line, stack, ..
    } = note("", stack);
    let hint = if file.is_none() {
        "; build with -g to see the line"
    } else {
        ""
    };
    Finding {
        file,
        line,
        stack,
        ..code.finding(cause, format!("{remedy}{hint}"))
    }
}

impl Sanitizer {
    /// `is_pair` says that the first related place is as much part of it as its own.
    pub(crate) fn emit(&self, finding: Finding, is_pair: bool) {
        let suppressions = &self.reports.suppressions;
        if !suppressions.iter().any(|one| one.covers(&finding)) && self.is_new(&finding, is_pair) {
            self.embedder.report(finding);
        }
    }

    fn is_new(&self, finding: &Finding, is_pair: bool) -> bool {
        let place = |file: &Option<String>, line, stack: &[Frame]| {
            let function = stack.first().filter(|_| file.is_none());
            (
                file.clone(),
                line,
                function.map(|frame| frame.function.clone()),
            )
        };
        let other = finding.related.first().filter(|_| is_pair);
        let mut places = [
            place(&finding.file, finding.line, &finding.stack),
            other.map_or_else(Place::default, |other| {
                place(&other.file, other.line, &other.stack)
            }),
        ];
        places.sort();
        let kind = format!("{}[{}]", finding.severity, finding.code);
        lock(&self.reports.by_line).insert((kind, places))
    }

    /// Where the memory at or near `address` was allocated, and freed.
    pub(crate) fn history_of(&self, address: u64) -> Vec<Related> {
        let live = self.blocks.find(address);
        if let Some((allocation, freed)) = self.blocks.freed(address) {
            let notes = [
                Some(note("it was freed here", freed.frames())),
                allocation.note(),
            ];
            return notes.into_iter().flatten().collect();
        }
        // As far as the runtime blames an allocation for an address beside it.
        const NEAR: u64 = 1 << 32;
        let before = self.blocks.at_or_before(address);
        let before = before.map(|block| {
            (
                address.saturating_sub(block.allocation.addresses.end) / 8,
                block,
            )
        });
        let after = self
            .blocks
            .after(address)
            .map(|block| (block.allocation.addresses.start - address, block));
        let nearest = before
            .into_iter()
            .chain(after)
            .min_by_key(|(distance, _)| *distance);
        let block = live.or(nearest
            .filter(|(distance, _)| *distance < NEAR / 8)
            .map(|(_, block)| block));
        block
            .and_then(|block| block.allocation.note())
            .into_iter()
            .collect()
    }

    /// Reports a crash of host code at `address`, with `stack` and that memory's history. It is
    /// never suppressed.
    pub fn report_host_fault(&self, found: Finding, address: u64, stack: Vec<Frame>) {
        let Related {
            file, line, stack, ..
        } = note("", stack);
        self.embedder.report(Finding {
            file,
            line,
            stack,
            related: self.history_of(address),
            ..found
        });
    }
}

impl Allocation {
    pub(crate) fn note(&self) -> Option<Related> {
        let frames = self.origin.as_ref()?.frames();
        Some(note(format!("the {self} was made here"), frames))
    }

    /// As the end of "a read ...".
    pub(crate) fn locate(&self, address: u64) -> String {
        let after = self
            .variables
            .partition_point(|one| one.addresses.start <= address);
        let (range, name) = match after.checked_sub(1).map(|index| &self.variables[index]) {
            Some(variable) => {
                let len = variable.addresses.end - variable.addresses.start;
                (
                    &variable.addresses,
                    format!("variable `{}` of {len} bytes", variable.name),
                )
            }
            None => (&self.addresses, self.to_string()),
        };
        format!(
            "at offset {} of the {name}",
            address.wrapping_sub(range.start) as i64
        )
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} of {} bytes",
            self.noun,
            self.addresses.end - self.addresses.start
        )?;
        self.device
            .map_or(Ok(()), |device| write!(f, " on device {device}"))
    }
}

impl Operation {
    pub fn note(&self, what: &str) -> Related {
        note(
            format!("{what} was queued here, on {}", self.queue),
            self.origin.frames(),
        )
    }
}

/// Names some lanes of a wave, from the first to the last.
pub(crate) fn position(
    shape: &Shape,
    width: u32,
    workgroup: [u32; 3],
    wave: usize,
    lanes: Option<(usize, usize)>,
) -> String {
    let [x, y, z] = workgroup;
    match lanes {
        Some((lane, last)) if lane == last => {
            let [i, j, k] = shape.item_at(workgroup, (wave * width as usize + lane) as u64);
            format!("block {x},{y},{z}, thread {i},{j},{k}, wave {wave}, lane {lane}")
        }
        Some((first, last)) => {
            format!("block {x},{y},{z}, wave {wave}, one of lanes {first} to {last}")
        }
        None => format!("block {x},{y},{z}, wave {wave}"),
    }
}

/// A wave at a site.
#[derive(Clone, Copy)]
pub(crate) struct Here<'a> {
    pub launch: &'a Launch<'a>,
    pub site: u32,
    pub workgroup: [u32; 3],
    pub wave: usize,
}

impl Here<'_> {
    pub fn at(self, site: u32) -> Self {
        Self { site, ..self }
    }

    /// True the first time that `code` is found here together with `other`.
    pub fn claim(self, code: Code, other: u32) -> bool {
        self.launch
            .sanitizer()
            .reports
            .claim(code, self.site, other)
    }

    pub fn stack(self) -> Vec<Frame> {
        self.launch.sanitizer().sites.stack(self.site)
    }

    pub fn position(self, lane: Option<usize>) -> String {
        let width = self.launch.kernel.descriptor.wave_size.lanes();
        position(
            &self.launch.shape,
            width,
            self.workgroup,
            self.wave,
            lane.map(|lane| (lane, lane)),
        )
    }

    pub fn finding(self, code: Code, lane: Option<usize>, what: &str, remedy: &str) -> Finding {
        let cause = format!(
            "kernel `{}`: {what} ({})",
            self.launch.kernel.name,
            self.position(lane)
        );
        finding(code, self.stack(), cause, remedy)
    }

    /// Where an address lies, as the end of "a read ...", and the note on its allocation.
    pub fn locate(self, space: Space, address: u64) -> (String, Option<Related>) {
        let offset = address as i32;
        let text = match space {
            Space::Lds => format!(
                "at offset {offset} of the block's {} bytes of LDS",
                self.launch.shape.lds_bytes
            ),
            Space::Scratch => {
                let len = self.launch.kernel.descriptor.scratch_bytes;
                format!("at offset {offset} of the thread's {len} bytes of scratch memory")
            }
            Space::Global => match self.launch.sanitizer().blocks.find(address) {
                Some(block) => return (block.allocation.locate(address), block.allocation.note()),
                None => format!("at address {address:#x}"),
            },
        };
        (text, None)
    }

    pub fn emit(self, mut finding: Finding, is_pair: bool) {
        finding
            .related
            .push(self.launch.running.operation.note("the kernel"));
        self.launch.sanitizer().emit(finding, is_pair);
    }
}

impl Launch<'_> {
    /// Reports the fault that ended the kernel, with its calls and its memory's history. It is
    /// never suppressed, but one that the checks have reported already is left out.
    pub fn report_fault(&self, mut found: Finding, fault: &Fault) {
        let sanitizer = self.sanitizer();
        if self.is_deadlocked() {
            return;
        }
        let caller = lock(&self.callers)
            .get(&(fault.workgroup, fault.wave))
            .copied();
        let site = sanitizer
            .sites
            .number(caller.unwrap_or(0), fault.pc, &self.kernel, None);
        let place = note("", sanitizer.sites.stack(site));
        // An assertion's message has given a better line.
        if found.file.is_none() || !matches!(fault.kind, FaultKind::Trap { .. }) {
            (found.file, found.line) = (place.file, place.line);
        }
        found.stack = place.stack;
        if let FaultKind::Memory {
            space: Space::Global,
            address,
            ..
        }
        | FaultKind::MisalignedAtomic { address, .. } = fault.kind
        {
            found.related = sanitizer.history_of(address);
        }
        found
            .related
            .push(self.running.operation.note("the kernel"));
        if sanitizer.is_new(&found, false) {
            sanitizer.embedder.report(found);
        }
    }
}
