//! One launch, as an instrument of the emulator.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use rustc_hash::FxHashMap;
use wavelift_emu::{Instrument, Interest, Probe, Site};
use wavelift_isa::Instruction;

use crate::{
    Kernel, Sanitizer, Ticket,
    checks::deadlock::Progress,
    clock::Clock,
    code::{Facts, Role},
    order::{Running, Work},
    probe::Watcher,
};

/// The sizes of a launch.
#[derive(Clone, Debug)]
pub struct Shape {
    /// In work-items.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Static and dynamic together.
    pub lds_bytes: u32,
    /// The kernel's arguments and what else the runtime made for this launch alone.
    pub own_memory: Range<u64>,
}

impl Shape {
    fn counts(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.workgroup[axis].max(1)).into())
    }

    pub(crate) fn number_of(&self, [x, y, z]: [u32; 3]) -> u64 {
        let [width, height, _] = self.counts();
        (u64::from(z) * height + u64::from(y)) * width + u64::from(x)
    }

    pub(crate) fn workgroup_at(&self, number: u64) -> [u32; 3] {
        coordinates(number, self.counts())
    }

    /// A work-item's place in a workgroup, which may be a partial one.
    pub(crate) fn item_at(&self, workgroup: [u32; 3], number: u64) -> [u32; 3] {
        let size = |axis: usize| {
            let rest = self.grid[axis] - workgroup[axis] * self.workgroup[axis];
            rest.min(self.workgroup[axis]).into()
        };
        coordinates(number, [0, 1, 2].map(size))
    }
}

fn coordinates(number: u64, [width, height, _]: [u64; 3]) -> [u32; 3] {
    [
        number % width,
        number / width % height,
        number / width / height,
    ]
    .map(|n| n as u32)
}

/// Checks one launch. Drop it when the kernel has ended.
pub struct Launch<'a> {
    pub(crate) running: Running<'a>,
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) facts: Facts,
    pub(crate) shape: Shape,
    pub(crate) grid_barrier: Mutex<Clock>,
    pub(crate) progress: Progress,
    /// The innermost call of each wave that a fault left unfinished.
    pub(crate) callers: Mutex<FxHashMap<([u32; 3], u32), u32>>,
}

impl<'a> Ticket<'a> {
    pub fn launch(self, kernel: Arc<Kernel>, shape: Shape) -> Launch<'a> {
        /// No launch gets further, and a record has no room for many more.
        const MAX_GROUPS: u64 = 1 << 33;
        let groups = shape.counts().into_iter().fold(1, u64::saturating_mul);
        let work = Work::Kernel(kernel.clone(), shape.clone());
        Launch {
            running: self.start(work, groups.min(MAX_GROUPS)),
            facts: kernel.facts(),
            kernel,
            shape,
            grid_barrier: Mutex::default(),
            progress: Progress::default(),
            callers: Mutex::default(),
        }
    }
}

impl<'a> Launch<'a> {
    pub(crate) fn sanitizer(&self) -> &'a Sanitizer {
        self.running.ticket.sanitizer
    }
}

impl Instrument for Launch<'_> {
    fn name(&self) -> &'static str {
        "sanitizer"
    }

    fn interest(&self, _: &Instruction) -> Interest {
        Role::Memory.interest(true)
    }

    fn interest_at(&self, site: &Site, is_traced: bool) -> Interest {
        let role = Role::of(&self.kernel, site);
        let mut interest = role.interest(is_traced);
        interest.after |=
            matches!(role, Role::Memory | Role::Shuffle) && self.kernel.plan(site).may_be_unwaited;
        interest
    }

    fn asks_for_after(&self) -> bool {
        true
    }

    fn keeps_to_operands(&self) -> bool {
        true
    }

    fn probe(&self) -> Box<dyn Probe + '_> {
        Box::new(Watcher::new(self))
    }
}
