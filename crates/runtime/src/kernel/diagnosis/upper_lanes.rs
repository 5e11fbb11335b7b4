//! Which warp operations have run with lanes 32 to 63 active. Code that takes a warp to be a wave
//! goes wrong only there, so a test that never gets there shows little.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use wavelift_codeobj::{CodeObject, Frame, SymbolKind, is_library_file};
use wavelift_emu::{Instrument, Interest, Probe, Site, WaveView};
use wavelift_isa::{Body, Instruction, VectorForm, decode};
use wavelift_protocol::{Event, WarpOperation};

use crate::{kernel::Function, lock, report};

/// A kernel is translated again, with fewer hooks, under each of these names.
const GENERATIONS: [&str; 4] = ["lanes 1", "lanes 2", "lanes 3", "lanes 4"];
/// Parts of the names of functions that compile to an ordinary comparison or lane read.
const VOTES_AND_SHUFFLES: [&str; 8] = [
    "ballot",
    "__any",
    "__all",
    "_any_sync",
    "_all_sync",
    "activemask",
    "shfl",
    "read_lane",
];

/// By address.
type Operations = BTreeMap<u64, WarpOperation>;

/// What is known of one kernel, kept between its launches.
pub(crate) struct Coverage {
    uncovered: Operations,
    generation: usize,
    /// Those that this generation hooks.
    hooked: Arc<Operations>,
}

/// Watches one launch.
pub(super) struct LaneWatch {
    name: &'static str,
    hooked: Arc<Operations>,
    covered: Mutex<Vec<u64>>,
}

impl LaneWatch {
    /// `None` once there is nothing left to watch.
    pub fn of(function: &Function) -> Option<Self> {
        if function.metadata.wave_lanes != 64 {
            return None;
        }
        let coverage = lock(function.coverage.get_or_init(|| {
            let uncovered = operations(function).unwrap_or_default();
            announce(uncovered.values(), false);
            Mutex::new(Coverage {
                hooked: Arc::new(uncovered.clone()),
                uncovered,
                generation: 0,
            })
        }));
        (!coverage.uncovered.is_empty()).then(|| Self {
            name: GENERATIONS[coverage.generation],
            hooked: coverage.hooked.clone(),
            covered: Mutex::default(),
        })
    }

    pub fn finish(&self, function: &Function) {
        let Some(mut coverage) = function.coverage.get().map(lock) else {
            return;
        };
        let addresses = lock(&self.covered);
        let covered = addresses.iter().filter_map(|pc| coverage.uncovered.get(pc));
        let covered: BTreeSet<_> = covered.cloned().collect();
        if covered.is_empty() {
            return;
        }
        announce(covered.iter(), true);
        coverage.uncovered.retain(|_, one| !covered.contains(one));
        if coverage.generation + 1 < GENERATIONS.len() {
            coverage.generation += 1;
            coverage.hooked = Arc::new(coverage.uncovered.clone());
        }
    }
}

fn announce<'a>(operations: impl Iterator<Item = &'a WarpOperation>, ran_in_upper_lanes: bool) {
    let operations: BTreeSet<_> = operations.cloned().collect();
    if !operations.is_empty() {
        report::event(&Event::WarpOperations {
            operations: operations.into_iter().collect(),
            ran_in_upper_lanes,
        });
    }
}

/// The warp operations of the user's lines, in a kernel and in the functions that it might call.
fn operations(function: &Function) -> Option<Operations> {
    let code = CodeObject::parse(&function.image.file).ok()?;
    let (debug_info, base) = (code.debug_info(), function.image.allocation.start);
    debug_info
        .frames(function.kernel.entry.wrapping_sub(base))
        .first()?;
    let kernels = code
        .symbols()
        .filter_map(|symbol| symbol.name.strip_suffix(".kd"));
    let others: BTreeSet<_> = kernels
        .filter(|&name| name != function.metadata.name)
        .collect();
    let (target, wave_size) = (
        function.device().target(),
        function.kernel.descriptor.wave_size,
    );

    let mut found = Operations::new();
    let functions = code
        .symbols()
        .filter(|symbol| symbol.kind == SymbolKind::Function);
    for symbol in functions.filter(|symbol| !others.contains(symbol.name)) {
        let bytes = code
            .bytes_at(symbol.address, symbol.len)
            .unwrap_or_default();
        let mut offset = 0;
        while let Some(Ok(instruction)) = bytes.get(offset..).map(|b| decode(target, wave_size, b))
        {
            let address = symbol.address + offset as u64;
            let operation = operation(&instruction, || debug_info.frames(address));
            found.extend(operation.map(|operation| (base + address, operation)));
            offset += usize::from(instruction.size);
        }
    }
    Some(found)
}

fn operation(instruction: &Instruction, frames: impl Fn() -> Vec<Frame>) -> Option<WarpOperation> {
    let is_any_of = |starts: &[&str]| starts.iter().any(|s| instruction.mnemonic.starts_with(s));
    let crosses_lanes = is_any_of(&["ds_bpermute", "ds_permute", "ds_swizzle", "v_permlane"])
        || matches!(&instruction.body, Body::Vector(alu) if matches!(alu.form, VectorForm::Dpp16(_)));
    if !crosses_lanes && !is_any_of(&["v_cmp", "v_readlane"]) {
        return None;
    }
    let frames = frames();
    let users = frames
        .iter()
        .position(|frame| !is_library_file(&frame.file))?;
    let is_warp_function = |frame: &Frame| {
        VOTES_AND_SHUFFLES
            .iter()
            .any(|part| frame.function.contains(part))
    };
    if !crosses_lanes && !frames[..users].iter().any(is_warp_function) {
        return None;
    }
    let called = frames[..users]
        .last()
        .map(|frame| plain_name(&frame.function));
    Some(WarpOperation {
        place: super::line_of(&frames[users]),
        name: called.unwrap_or_else(|| instruction.mnemonic.to_owned()),
    })
}

/// Without a result type, template arguments or parameters.
fn plain_name(function: &str) -> String {
    let mut depth = 0;
    let mut outside_brackets = function.to_owned();
    outside_brackets.retain(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0 && c != '>'
    });
    let declarator = outside_brackets.split('(').next().unwrap_or_default();
    declarator.rsplit(' ').next().unwrap_or_default().to_owned()
}

impl Instrument for LaneWatch {
    fn name(&self) -> &'static str {
        self.name
    }

    fn interest(&self, _: &Instruction) -> Interest {
        Interest::default()
    }

    fn interest_at(&self, site: &Site, _: bool) -> Interest {
        Interest {
            before: self.hooked.contains_key(&site.pc),
            ..Interest::default()
        }
    }

    fn keeps_to_operands(&self) -> bool {
        true
    }

    fn probe(&self) -> Box<dyn Probe + '_> {
        Box::new(Lanes {
            watch: self,
            is_covered: Vec::new(),
        })
    }
}

struct Lanes<'a> {
    watch: &'a LaneWatch,
    /// By the index of the site.
    is_covered: Vec<bool>,
}

impl Probe for Lanes<'_> {
    fn before(&mut self, site: &Site, wave: &WaveView) {
        if wave.exec() >> 32 != 0 && self.is_covered.get(site.index) != Some(&true) {
            self.is_covered
                .resize(self.is_covered.len().max(site.index + 1), false);
            self.is_covered[site.index] = true;
            lock(&self.watch.covered).push(site.pc);
        }
    }
}
