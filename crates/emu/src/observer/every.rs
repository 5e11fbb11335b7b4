//! The simplest way to watch: one call for every instruction.

use wavelift_isa::Instruction;

use super::{Instrument, Interest, Probe, Site, WaveView};

/// Sees every instruction of a launch. Emulator threads call it concurrently.
pub trait Observer: Sync {
    /// Called just before `wave` runs `instruction`.
    fn before(&self, instruction: &Instruction, wave: &WaveView);
}

#[derive(Clone, Copy)]
pub(crate) struct EveryInstruction<'a>(pub &'a dyn Observer);

impl Instrument for EveryInstruction<'_> {
    fn name(&self) -> &'static str {
        "every instruction"
    }

    fn interest(&self, _: &Instruction) -> Interest {
        Interest {
            before: true,
            ..Interest::default()
        }
    }

    fn probe(&self) -> Box<dyn Probe + '_> {
        Box::new(*self)
    }
}

impl Probe for EveryInstruction<'_> {
    fn before(&mut self, site: &Site, wave: &WaveView) {
        self.0.before(&site.instruction, wave);
    }
}
