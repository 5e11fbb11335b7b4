//! The steps that call probes.

use std::sync::Arc;

use super::{Instrument, Interest, MemoryAccess, Site, WaveView};
use crate::lower::Lowering;
use crate::step::{Context, Flow, Place};
use crate::wave::Wave;
use crate::{Access, Cpu, Space};

/// The probes that one instruction calls, by their places in [`Context::probes`].
#[derive(Clone)]
pub(crate) struct Hooks {
    site: Arc<Site>,
    interests: Vec<Interest>,
}

/// What is known of an access when it is translated.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub access: Access,
    pub bytes: u32,
    pub vgpr: Option<u16>,
}

impl Hooks {
    pub fn new(site: &Arc<Site>, instruments: &[&dyn Instrument], is_traced: bool) -> Self {
        let interest = |instrument: &&dyn Instrument| instrument.interest_at(site, is_traced);
        Self {
            site: Arc::clone(site),
            interests: instruments.iter().map(interest).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.probes(|interest| interest != Interest::default())
            .is_empty()
    }

    fn probes(&self, wants: impl Fn(Interest) -> bool) -> Vec<usize> {
        (0..self.interests.len())
            .filter(|&probe| wants(self.interests[probe]))
            .collect()
    }

    pub fn push_before(&self, lowering: &mut Lowering) {
        for probe in self.probes(|interest| interest.before) {
            let site = Arc::clone(&self.site);
            lowering.push(move |wave, context| {
                let view = WaveView::new(site.pc, wave, &context.group, context.wave_index);
                context.probes[probe].before(&site, &view);
                Flow::Next
            });
        }
    }

    /// Whether a wave may leave the trace after the instruction, because its tracing has changed.
    pub fn may_switch(&self) -> bool {
        self.interests.iter().any(|interest| interest.after)
    }

    pub fn push_after(&self, lowering: &mut Lowering) {
        let probes = self.probes(|interest| interest.after);
        let mut other = Place {
            pc: lowering.next_pc,
            mode: lowering.mode,
        };
        other.mode.is_traced ^= true;
        for &probe in &probes {
            let (site, is_last) = (Arc::clone(&self.site), probes.last() == Some(&probe));
            lowering.push(move |wave, context| {
                let view = WaveView::new(site.pc, wave, &context.group, context.wave_index);
                context.probes[probe].after(&site, &view);
                if wave.is_traced.get() == other.mode.is_traced && is_last {
                    context.destination = other;
                    return Flow::Jump;
                }
                Flow::Next
            });
        }
    }
}

impl Lowering {
    /// Shows probes the access that the next step makes. `locate` fills in the addresses and gives
    /// the lanes.
    pub(crate) fn announce(
        &mut self,
        space: Space,
        touch: Touch,
        locate: impl Fn(&Wave, &mut [u64; 64]) -> u64 + Send + 'static,
    ) {
        let Some(hooks) = &self.hooks else { return };
        let probes = hooks.probes(|interest| interest.memory);
        if probes.is_empty() {
            return;
        }
        let site = Arc::clone(&hooks.site);
        self.push_wide(
            #[inline(always)]
            move |_: Cpu, wave: &mut Wave, context: &mut Context| {
                let lanes = locate(wave, &mut context.addresses);
                if lanes == 0 {
                    return Flow::Next;
                }
                let view = WaveView::new(site.pc, wave, &context.group, context.wave_index);
                let access = MemoryAccess {
                    space,
                    access: touch.access,
                    bytes: touch.bytes,
                    lanes,
                    addresses: &context.addresses,
                    vgpr: touch.vgpr,
                };
                for &probe in &probes {
                    context.probes[probe].memory(&site, &view, &access);
                }
                Flow::Next
            },
        );
    }
}
