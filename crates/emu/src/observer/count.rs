//! Counts instructions by the run: a stretch that waves go through whole, with the same lanes.

use std::sync::Arc;

use wavelift_isa::{Body, Instruction, Operand, sgpr};

use super::{Probe, Site};
use crate::form::Form;
use crate::lower::Lowering;
use crate::step::Flow;

#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    waves: u64,
    active_lanes: u64,
}

/// The sites of each run of a translation.
#[derive(Default)]
pub(crate) struct Runs {
    runs: Vec<Vec<Arc<Site>>>,
    is_open: bool,
    /// EXEC has been written since the open run began, so only scalar instructions may join it.
    has_other_lanes: bool,
}

impl Runs {
    /// Adds `site` to the open run, or begins one with a step that counts.
    pub fn add(&mut self, site: &Arc<Site>, lowering: &mut Lowering) {
        let is_scalar = matches!(site.instruction.body, Body::Scalar(_));
        let may_join = self.is_open && (is_scalar || !self.has_other_lanes);
        if !may_join {
            (self.is_open, self.has_other_lanes) = (true, false);
            let run = self.runs.len();
            self.runs.push(Vec::new());
            lowering.push(move |wave, context| {
                if context.counts.len() <= run {
                    context.counts.resize(run + 1, Count::default());
                }
                context.counts[run].waves += 1;
                context.counts[run].active_lanes += u64::from(wave.exec().count_ones());
                Flow::Next
            });
            // It reads only EXEC, which compiled code always keeps up to date.
            lowering.describe(Form::Opaque(Arc::default()));
        }
        if let Some(run) = self.runs.last_mut() {
            run.push(Arc::clone(site));
        }
        self.has_other_lanes |= writes_exec(&site.instruction);
    }

    /// Whether any instruction can be added without a step.
    pub fn is_open(&self) -> bool {
        self.is_open && !self.has_other_lanes
    }

    /// Waves may enter or leave here.
    pub fn close(&mut self) {
        self.is_open = false;
    }

    pub fn report(&self, counts: &[Count], probe: &mut dyn Probe) {
        let mut totals: Vec<Option<(&Site, Count)>> = Vec::new();
        let ran = self.runs.iter().zip(counts);
        for (run, count) in ran.filter(|(_, count)| count.waves > 0) {
            for site in run {
                totals.resize(totals.len().max(site.index + 1), None);
                let (_, total) = totals[site.index].get_or_insert((site, Count::default()));
                total.waves += count.waves;
                total.active_lanes += count.active_lanes;
            }
        }
        for (site, total) in totals.into_iter().flatten() {
            probe.executed(site, total.waves, total.active_lanes);
        }
    }
}

fn writes_exec(instruction: &Instruction) -> bool {
    let results = match &instruction.body {
        Body::Scalar(alu) => [alu.dst, None],
        Body::Vector(alu) => [alu.dst, alu.mask_dst],
        _ => [None; 2],
    };
    let is_exec = |result| {
        matches!(
            result,
            Some(Operand::Sgpr {
                index: sgpr::EXEC..,
                ..
            })
        )
    };
    let name = instruction.mnemonic;
    results.into_iter().any(is_exec) || name.contains("exec_b") || name.starts_with("v_cmpx")
}
