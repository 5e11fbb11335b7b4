//! The steps that call probes.

use std::sync::Arc;

use super::{Instrument, Interest, MemoryAccess, Site, WaveView};
use crate::form::Form;
use crate::lower::Lowering;
use crate::step::{Context, Flow, Place};
use crate::wave::Wave;
use crate::{Access, Cpu, Space};

/// The probes that one instruction calls, by their places in [`Context::probes`].
#[derive(Clone)]
pub(crate) struct Hooks {
    site: Arc<Site>,
    interests: Vec<Interest>,
    /// Those that may ask for a call after it.
    askers: Vec<usize>,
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
        let interests: Vec<_> = instruments.iter().map(interest).collect();
        let may_ask = |&probe: &usize| {
            let Interest { before, memory, .. } = interests[probe];
            (before || memory) && instruments[probe].asks_for_after()
        };
        Self {
            site: Arc::clone(site),
            askers: (0..interests.len()).filter(may_ask).collect(),
            interests,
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
            lowering.describe(Form::Looks(Arc::default()));
        }
    }

    /// Whether a wave may leave the trace after the instruction, because its tracing has changed.
    pub fn may_switch(&self) -> bool {
        !self.askers.is_empty() || self.interests.iter().any(|interest| interest.after)
    }

    pub fn push_after(&self, lowering: &mut Lowering) {
        if !self.may_switch() {
            return;
        }
        let always = self.probes(|interest| interest.after);
        let (site, is_optional) = (Arc::clone(&self.site), always.is_empty());
        let mut on_request = [&always[..], &self.askers].concat();
        on_request.sort_unstable();
        on_request.dedup();
        let mut other = Place {
            pc: lowering.next_pc,
            mode: lowering.mode,
        };
        other.mode.is_traced ^= true;
        lowering.push(move |wave, context| {
            let probes = if wave.wants_after.take() {
                &on_request
            } else {
                &always
            };
            let view = WaveView::new(site.pc, wave, &context.group, context.wave_index);
            for &probe in probes {
                context.probes[probe].after(&site, &view);
            }
            if wave.is_traced.get() == other.mode.is_traced && !probes.is_empty() {
                context.destination = other;
                return Flow::Jump;
            }
            Flow::Next
        });
        if is_optional {
            lowering.describe(Form::OnRequest);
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
        self.describe(Form::Looks(Arc::default()));
    }
}
