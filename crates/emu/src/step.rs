//! The unit of execution, and what it can reach besides its wave.

use std::sync::atomic::AtomicU64;

use crate::memory::{GlobalMemory, Lds, Tally};
use crate::mode::Mode;
use crate::observer::Count;
use crate::wave::{Row, Wave, slot};
use crate::{FaultKind, Host, Instrument, Probe};

pub(crate) type Step = Box<dyn Fn(&mut Wave, &mut Context) -> Flow + Send>;

/// What a wave does after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// Leaves the trace by the exit with this number.
    Branch(u32),
    /// Leaves the trace for [`Context::destination`].
    Jump,
    /// Goes on when the barrier reaches [`Wave::awaited_phase`].
    Wait,
    /// Lets others run first.
    Sleep,
    /// Sleeps, then runs the same step again.
    Retry,
    End,
    /// The cause is in [`Context::fault`].
    Fault,
}

/// An address, with the state that decides how the code there is translated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub pc: u64,
    pub mode: Mode,
}

/// An input of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Row(u16),
    Uniform(Uniform),
}

/// A scalar register or a constant. One of the two parts is zero, so reading needs no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Uniform {
    register: u8,
    constant: u64,
}

impl Uniform {
    pub const fn register(register: u8) -> Self {
        Self {
            register,
            constant: 0,
        }
    }

    pub const fn constant(constant: u64) -> Self {
        Self {
            register: slot::ZERO,
            constant,
        }
    }

    pub fn as_register(self) -> Option<u8> {
        (self.register != slot::ZERO).then_some(self.register)
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.register == slot::ZERO).then_some(self.constant)
    }

    #[inline(always)]
    pub fn dword(self, wave: &Wave) -> u32 {
        wave.scalar(self.register) | self.constant as u32
    }

    #[inline(always)]
    pub fn pair(self, wave: &Wave) -> u64 {
        wave.pair(self.register) | self.constant
    }

    #[inline(always)]
    pub fn mask(self, wave: &Wave) -> u64 {
        wave.mask(self.register) | self.constant
    }
}

impl Source {
    pub const fn constant(value: u64) -> Self {
        Self::Uniform(Uniform::constant(value))
    }

    pub const fn register(index: u8) -> Self {
        Self::Uniform(Uniform::register(index))
    }
}

/// What the waves of one workgroup share.
#[derive(Default)]
pub(crate) struct Group {
    pub id: [u32; 3],
    pub slot: usize,
    pub lds: Lds,
    pub barrier: Barrier,
}

/// The workgroup barrier. A wave that has ended is not waited for.
#[derive(Default)]
pub(crate) struct Barrier {
    pub phase: u32,
    pub arrived: u32,
    pub live_waves: u32,
}

impl Barrier {
    pub fn signal(&mut self, wave: &mut Wave) {
        wave.awaited_phase = self.phase.wrapping_add(1);
        self.arrived += 1;
        self.release_if_complete();
    }

    pub fn leave(&mut self, wave: &Wave) {
        self.live_waves -= 1;
        self.arrived = self.arrived.saturating_sub(self.holds(wave).into());
        self.release_if_complete();
    }

    pub fn holds(&self, wave: &Wave) -> bool {
        wave.awaited_phase == self.phase.wrapping_add(1)
    }

    fn release_if_complete(&mut self) {
        if self.arrived >= self.live_waves {
            self.arrived = 0;
            self.phase = self.phase.wrapping_add(1);
        }
    }
}

/// One emulator thread's view of a launch.
pub(crate) struct Context<'a> {
    /// Room to spread uniform sources over a chunk.
    pub splats: [Row; 2],
    pub host: &'a dyn Host,
    pub instruments: &'a [&'a dyn Instrument],
    /// One for each instrument.
    pub probes: Vec<Box<dyn Probe + 'a>>,
    pub counts: Vec<Count>,
    /// Room for the addresses that probes are shown.
    pub addresses: [u64; 64],
    /// Makes the choices of a seeded schedule.
    pub dice: Option<fastrand::Rng>,
    pub global: GlobalMemory<'a>,
    pub tally: Tally,
    /// The workgroup whose turn it is, and the number of the running wave in it.
    pub group: Group,
    pub wave_index: u32,
    /// Arrivals at the barrier over all workgroups.
    pub grid_arrivals: &'a AtomicU64,
    /// A wave ran an instruction that could be part of a wait for another workgroup.
    pub has_polled: bool,
    pub destination: Place,
    pub fault: Option<FaultKind>,
}

impl<'a> Context<'a> {
    pub fn new(
        host: &'a dyn Host,
        instruments: &'a [&'a dyn Instrument],
        grid_arrivals: &'a AtomicU64,
    ) -> Self {
        Self {
            splats: [Row::ZERO; 2],
            host,
            instruments,
            probes: instruments.iter().map(|one| one.probe()).collect(),
            counts: Vec::new(),
            addresses: [0; 64],
            dice: None,
            global: GlobalMemory::new(host),
            tally: Tally::default(),
            group: Group::default(),
            wave_index: 0,
            grid_arrivals,
            has_polled: false,
            destination: Place::default(),
            fault: None,
        }
    }

    /// True once in `odds` times under a seeded schedule, and otherwise never.
    #[inline(always)]
    pub fn by_chance(&mut self, odds: u8) -> bool {
        self.dice.as_mut().is_some_and(|dice| dice.u8(..odds) == 0)
    }

    #[cold]
    pub fn fail(&mut self, fault: FaultKind) -> Flow {
        self.fault = Some(fault);
        Flow::Fault
    }

    #[inline(always)]
    pub fn proceed(&mut self, result: Result<(), Box<FaultKind>>) -> Flow {
        match result {
            Ok(()) => Flow::Next,
            Err(fault) => self.fail(*fault),
        }
    }
}
