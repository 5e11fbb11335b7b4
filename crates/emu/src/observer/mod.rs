//! The hooks for checks and counters. Only the instructions that an [`Instrument`] is interested in
//! are translated with a hook, so the rest of a launch keeps its speed.

mod count;
mod every;
mod hooks;
mod view;

use wavelift_isa::Instruction;

pub(crate) use count::{Count, Runs};
pub(crate) use every::EveryInstruction;
pub use every::Observer;
pub(crate) use hooks::{Hooks, Touch};
pub use view::{MemoryAccess, WaveView, WorkgroupView, source_lane};

/// How a launch is watched. The default is not at all.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    pub instruments: &'a [&'a dyn Instrument],
    /// Interleaves waves and workgroups at random on one thread, in the same way for the same seed.
    pub schedule_seed: Option<u64>,
}

/// A check or a counter, shared by the threads of a launch.
pub trait Instrument: Sync {
    /// Translations are kept between launches under this name. So instruments of one name must
    /// give the same answers to [`Self::interest`] and [`Self::counts`].
    fn name(&self) -> &'static str;

    /// Which calls an instruction causes. Asked when it is translated.
    fn interest(&self, instruction: &Instruction) -> Interest;

    /// Like [`Self::interest`], for an instrument that looks at the code around an instruction, or
    /// that sets [`WaveView::set_traced`]. Code is translated apart for traced waves.
    #[allow(unused_variables)]
    fn interest_at(&self, site: &Site, is_traced: bool) -> Interest {
        self.interest(&site.instruction)
    }

    /// Whether [`Probe::executed`] is wanted. Counting costs one step for each straight run of code.
    fn counts(&self) -> bool {
        false
    }

    /// Whether its probes look only at EXEC and at the operands of the instruction that calls them.
    /// Only then is the launch compiled, for compiled code lets other registers go stale. Equal
    /// fingerprints at the ends of turns still mean equal waves.
    fn keeps_to_operands(&self) -> bool {
        false
    }

    /// Whether its probes use [`WaveView::ask_for_after`]. Where that is rare, it is much cheaper
    /// than [`Interest::after`].
    fn asks_for_after(&self) -> bool {
        false
    }

    /// Makes one thread's state. It is dropped when that thread is done with the launch, also after
    /// a fault, which is the time to merge it.
    fn probe(&self) -> Box<dyn Probe + '_>;
}

/// The methods of a [`Probe`] that an instruction calls, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interest {
    pub before: bool,
    pub memory: bool,
    pub after: bool,
}

/// A translated instruction.
#[derive(Debug)]
pub struct Site {
    /// Small, and unique within the life of a probe, so a probe can index a table with it.
    pub index: usize,
    pub pc: u64,
    pub instruction: Instruction,
}

/// What an instrument does on one thread. A workgroup stays on the thread that started it.
#[allow(unused_variables)]
pub trait Probe {
    fn workgroup_started(&mut self, workgroup: &WorkgroupView) {}

    /// All its waves have ended.
    fn workgroup_ended(&mut self, workgroup: &WorkgroupView) {}

    fn before(&mut self, site: &Site, wave: &WaveView) {}

    /// Called just before each access that the instruction makes, valid or not. Two-address LDS
    /// forms, loads into LDS and flat accesses to several spaces make more than one.
    fn memory(&mut self, site: &Site, wave: &WaveView, access: &MemoryAccess) {}

    /// For a barrier, called when the wave goes on. Not called if the instruction branches, ends
    /// the wave or faults.
    fn after(&mut self, site: &Site, wave: &WaveView) {}

    /// The wave slept or used up its turn, which only a loop does again and again.
    fn turn_ended(&mut self, wave: &WaveView) {}

    /// Called at the end for each site: how many times it ran, and the sum of its active lanes.
    /// The lanes of a scalar instruction may be those from before the latest change of EXEC.
    fn executed(&mut self, site: &Site, waves: u64, active_lanes: u64) {}
}
