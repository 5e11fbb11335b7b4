//! What waves were seen to do. It decides what compiled code assumes, never what it computes.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::liveness::{Live, Register};
use crate::code::Code;
use crate::form::Form;
use crate::step::{Context, Flow, Source};
use crate::wave::{Row, Wave, lanes, row};

/// Finds a value that more than three in four samples have.
#[derive(Default)]
pub(super) struct Vote<T> {
    leader: Option<T>,
    lead: u8,
    samples: u8,
}

impl<T: PartialEq> Vote<T> {
    const MAX_LEAD: u8 = 12;

    fn cast(&mut self, value: T) {
        self.samples = self.samples.saturating_add(1);
        if self.leader.as_ref() == Some(&value) {
            self.lead = Self::MAX_LEAD.min(self.lead + 1);
        } else if let Some(lead) = self.lead.checked_sub(3) {
            self.lead = lead;
        } else {
            (self.leader, self.lead) = (Some(value), 1);
        }
    }

    pub fn winner(&self) -> Option<&T> {
        self.leader
            .as_ref()
            .filter(|_| 2 * self.lead >= self.samples.min(Self::MAX_LEAD))
    }
}

/// A row's lanes, less the first.
pub(super) type Pattern = Vec<u32>;

fn pattern(wave: &Wave, row: u16) -> Pattern {
    let row = &wave.row(row)[..wave.lane_count()];
    row.iter().map(|value| value.wrapping_sub(row[0])).collect()
}

pub(super) fn as_row(pattern: &Pattern) -> Row {
    Row::from_fn(|lane| pattern[lane % pattern.len()])
}

#[derive(Default)]
pub(super) struct StepProfile {
    pub exec_after: Vote<u64>,
    /// Positive for a branch that is mostly taken.
    pub taken: i32,
    /// The first lane of the first two sources, or of a permutation's selectors.
    pub inputs: [Vote<u32>; 2],
    /// Of the addresses or selectors.
    pub pattern: Vote<Pattern>,
    /// Tells the result's patterns apart; `None` for flags that differ between lanes.
    result: Vote<Option<u64>>,
}

impl StepProfile {
    pub fn has_regular_result(&self) -> bool {
        matches!(self.result.winner(), Some(Some(_)))
    }
}

/// The state in which waves come to a step.
#[derive(Default)]
pub(super) struct EntryProfile {
    pub exec: Vote<u64>,
    pub rows: Vec<(u16, Vote<Pattern>)>,
}

impl EntryProfile {
    pub fn sample(&mut self, wave: &Wave, live: &Live, rows: u16) {
        self.exec.cast(wave.exec());
        if self.rows.is_empty() {
            let rows =
                (row::FIRST_VGPR..rows).filter(|&row| live.in_active_lanes(Register::Row(row)));
            self.rows = rows.map(|row| (row, Vote::default())).collect();
        }
        for (row, vote) in &mut self.rows {
            vote.cast(pattern(wave, *row));
        }
    }
}

#[derive(Default)]
pub(super) struct Profile(FxHashMap<u32, StepProfile>);

impl Profile {
    pub fn of(&self, step: u32) -> Option<&StepProfile> {
        self.0.get(&step)
    }

    /// Runs steps as the interpreter does, and takes a sample at each.
    pub fn run(
        &mut self,
        code: &Code,
        mut step: usize,
        wave: &mut Wave,
        context: &mut Context,
    ) -> (usize, Flow) {
        loop {
            let (form, seen) = (
                &code.sites[step].form,
                self.0.entry(step as u32).or_default(),
            );
            let mut enabled = 0;
            match form {
                Form::Lanewise(lanewise) => {
                    enabled = wave.mask(lanewise.1.enable);
                    for (vote, source) in seen.inputs.iter_mut().zip(lanewise.1.sources) {
                        vote.cast(match source {
                            Source::Row(row) => wave.row(row)[0],
                            Source::Uniform(value) => value.dword(wave),
                        });
                    }
                }
                Form::Memory(memory) => seen.pattern.cast(pattern(wave, memory.address.offsets())),
                Form::Permute(permute) if let Some(selectors) = permute.selectors => {
                    seen.inputs[0].cast(wave.row(selectors)[0]);
                    seen.pattern.cast(pattern(wave, selectors));
                }
                _ => {}
            }
            let flow = code.steps[step](wave, context);
            seen.exec_after.cast(wave.exec());
            seen.taken = (seen.taken + if flow == Flow::Next { -1 } else { 1 }).clamp(-64, 64);
            if let Form::Lanewise(lanewise) = form {
                let (signature, wiring) = (lanewise.0.signature, lanewise.1);
                seen.result.cast(match signature.result {
                    Some(_) => {
                        let row = wave.row(wiring.result);
                        let first = row[enabled.trailing_zeros() as usize % 64];
                        let offsets: Pattern = lanes(enabled)
                            .map(|lane| row[lane].wrapping_sub(first))
                            .collect();
                        Some(FxBuildHasher.hash_one(offsets))
                    }
                    None => [0, enabled].contains(&wave.mask(wiring.flags)).then_some(0),
                });
            }
            if flow != Flow::Next {
                return (step, flow);
            }
            step += 1;
        }
    }
}
