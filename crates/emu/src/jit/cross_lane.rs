//! Moves between lanes whose pattern is known. Moves by whole vectors cost nothing.

use wavelift_isa::sgpr;

use super::build::Builder;
use super::graph::{Id, Kind, Shuffle, WIDTH};
use super::lanes::Lanes;
use super::profile::as_row;
use crate::form::Permute;
use crate::step::Uniform;
use crate::wave::{Row, lanes, slot, split};

impl Builder<'_> {
    pub fn permute(&mut self, permute: &Permute) -> Option<()> {
        let (exec, missing) = (self.known_mask(sgpr::EXEC)?, permute.missing);
        let selectors = permute
            .selectors
            .map_or(Some(Row::ZERO), |row| self.selectors(row))?;
        let source = |lane: usize| {
            let source = (permute.source)(lane as u32, selectors[lane])? as usize % 64;
            (missing.fetch_inactive || exec >> source & 1 == 1).then_some(source)
        };
        let sources: Vec<Option<usize>> = (0..self.lane_count).map(source).collect();
        let is_written = |lane: &usize| missing.reads_zero || sources[*lane].is_some();
        let written = lanes(exec & missing.writable)
            .filter(is_written)
            .fold(0, |mask, lane| mask | 1 << lane);
        if sources
            .iter()
            .flatten()
            .any(|&source| source >= self.lane_count)
            || permute.written.is_none() && written != exec
        {
            return None;
        }
        let from = self.row(permute.from, missing.fetch_inactive);
        let moved = self.groups().map(|group| {
            let lanes = (WIDTH * group..).take(WIDTH);
            let wanted = lanes
                .enumerate()
                .filter(|(_, lane)| written >> lane & 1 == 1);
            self.gather(
                &from,
                &wanted
                    .map(|(place, lane)| (place, sources[lane]))
                    .collect::<Vec<_>>(),
            )
        });
        let moved = moved.collect();
        let Some(mask) = permute.written else {
            self.set_row(permute.to, moved, sgpr::EXEC);
            return Some(());
        };
        self.set_row(permute.to, moved, slot::ALL_LANES);
        for (index, half) in (mask..).zip(&split(written)[..self.mask_dwords()]) {
            let half = self.graph.constant(*half);
            self.set_scalar(index, half);
        }
        Some(())
    }

    fn selectors(&mut self, row: u16) -> Option<Row> {
        let mut lanes = self.row(row, false);
        if let Some(constants) = self.as_constants(&lanes) {
            return Some(constants);
        }
        let seen = self.seen()?;
        let first = *seen.inputs[0].winner()?;
        let ramp = match lanes.ramp.take() {
            Some(ramp) => ramp,
            None => self.discover(&lanes, &as_row(seen.pattern.winner()?))?,
        };
        let base = first.wrapping_sub(ramp.offset(0));
        self.pin(ramp.base, base)?;
        Some(Row::from_fn(|lane| base.wrapping_add(ramp.offset(lane))))
    }

    /// A vector in which each wanted place has that lane of `from`, or zero.
    fn gather(&mut self, from: &Lanes, wanted: &[(usize, Option<usize>)]) -> Id {
        let group_of = |source: Option<usize>| source.map(|lane| lane / WIDTH);
        let mut groups: Vec<Option<usize>> =
            wanted.iter().map(|&(_, source)| group_of(source)).collect();
        groups.sort_unstable();
        groups.dedup();
        let zeros = self.graph.table([0; WIDTH]);
        let mut result = None;
        for group in groups {
            let (mut order, mut places) = (std::array::from_fn(|place| place as u32), 0);
            for &(place, source) in wanted
                .iter()
                .filter(|&&(_, source)| group_of(source) == group)
            {
                order[place] = (source.unwrap_or(0) % WIDTH) as u32;
                places |= 1 << place;
            }
            let part = group.map_or(zeros, |group| {
                let operands = [self.graph.table(order), self.vector(from, group)];
                self.graph.shuffle(Shuffle::Permute, &operands)
            });
            result = Some(result.map_or(part, |rest| {
                self.graph.shuffle(Shuffle::Blend(places), &[rest, part])
            }));
        }
        result.unwrap_or(zeros)
    }

    pub fn read_lane(&mut self, row: u16, lane: Option<Uniform>, result: u8) -> Option<()> {
        let lanes = self.row(row, true);
        let value = lanes.as_uniform().or_else(|| {
            let lane = match lane {
                Some(lane) => {
                    let lane = self.uniform(lane, 0);
                    self.graph.known(lane)?
                }
                None => self.known_mask(sgpr::EXEC)?.trailing_zeros(),
            };
            Some(self.lane(&lanes, lane as usize % self.lane_count))
        })?;
        self.set_scalar(result, value);
        Some(())
    }

    fn lane(&mut self, lanes: &Lanes, lane: usize) -> Id {
        if let Some(ramp) = &lanes.ramp {
            return self
                .graph
                .with_constant(crate::formula::Op::Add, ramp.base, ramp.offset(lane));
        }
        let vector = self.vector(lanes, lane / WIDTH);
        let half = self.half_with(vector, lane % WIDTH);
        self.graph.node(Kind::Extract(lane as u8 % 4), &[half])
    }

    /// A vector whose lower half is the half of `vector` that holds `lane`.
    pub fn half_with(&mut self, vector: Id, lane: usize) -> Id {
        if lane < WIDTH / 2 {
            vector
        } else {
            self.graph.shuffle(Shuffle::UpperHalf, &[vector])
        }
    }
}
