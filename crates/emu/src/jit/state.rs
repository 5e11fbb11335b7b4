//! The wave's registers as nodes, and how they get back to their homes.

use wavelift_isa::sgpr;

use super::build::{Builder, Item, Touch};
use super::graph::{Home, Id, Kind, WIDTH};
use super::lanes::Lanes;
use super::liveness::{Live, Register};
use crate::formula::Op;
use crate::step::Uniform;
use crate::wave::{row, slot, split};

/// A row. Writes under one EXEC are merged with the other lanes only when those are needed.
#[derive(Clone)]
pub(super) struct Held {
    active: Lanes,
    /// Without it, `active` is right in every lane that matters.
    inactive: Option<Lanes>,
}

impl From<Lanes> for Held {
    fn from(active: Lanes) -> Self {
        Self {
            active,
            inactive: None,
        }
    }
}

impl Builder<'_> {
    pub fn mask_dwords(&self) -> usize {
        self.lane_count / 32
    }

    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lane_count)
    }

    fn read(&mut self, home: Home) -> Id {
        *self
            .contents
            .entry(home)
            .or_insert_with(|| self.graph.fresh(Kind::Read(home), &[]))
    }

    pub fn scalar(&mut self, index: u8) -> Id {
        let constant = match index & !1 {
            slot::ZERO => 0,
            slot::ALL_LANES => self.all_lanes(),
            slot::FIRST_LANE => 1,
            _ => {
                return self
                    .scalars
                    .get(&index)
                    .copied()
                    .unwrap_or_else(|| self.read(Home::Scalar(index)));
            }
        };
        self.graph.constant(split(constant)[usize::from(index % 2)])
    }

    /// One dword of a register or a constant.
    pub fn uniform(&mut self, value: Uniform, dword: usize) -> Id {
        match value.as_register() {
            Some(first) => self.scalar(first + dword as u8),
            None => self
                .graph
                .constant(split(value.as_constant().unwrap_or_default())[dword]),
        }
    }

    pub fn set_scalar(&mut self, index: u8, value: Id) {
        if index & !1 == sgpr::EXEC {
            self.merge_inactive_lanes();
        }
        self.scalars.insert(index, value);
    }

    /// A dword for each 32 lanes.
    pub fn mask(&mut self, first: u8) -> Vec<Id> {
        (first..)
            .take(self.mask_dwords())
            .map(|index| self.scalar(index))
            .collect()
    }

    pub fn known_mask(&mut self, first: u8) -> Option<u64> {
        let halves = self.mask(first);
        halves.iter().rev().try_fold(0, |mask, &half| {
            Some(mask << 32 | u64::from(self.graph.known(half)?))
        })
    }

    pub fn flags(&mut self, mask: &[Id]) -> Lanes {
        if let Some(known) = mask
            .iter()
            .map(|&half| self.graph.known(half))
            .collect::<Option<Vec<u32>>>()
        {
            return self.constants(|lane| (known[lane / 32] >> (lane % 32) & 1).wrapping_neg());
        }
        if self.graph.is_flag(mask[0]) && mask.iter().all(|&half| half == mask[0]) {
            return Lanes::uniform(mask[0]);
        }
        self.groups()
            .map(|group| self.graph.spread(mask[group / 4], group % 4))
            .collect()
    }

    fn select(&mut self, enable: u8, new: &Lanes, old: &Lanes) -> Lanes {
        let mask = self.mask(enable);
        let flags = self.flags(&mask);
        self.apply(Op::Select, &[&flags, new, old])
    }

    fn held(&mut self, row: u16) -> Held {
        match self.rows.get(&row) {
            Some(held) => held.clone(),
            None if row == row::LANE_ID => self.constants(|lane| lane as u32).into(),
            None => self
                .groups()
                .map(|group| self.read(Home::Row(row, group as u8)))
                .collect::<Lanes>()
                .into(),
        }
    }

    /// Unless `all_lanes` is set, only the active lanes are right.
    pub fn row(&mut self, row: u16, all_lanes: bool) -> Lanes {
        match self.held(row) {
            Held {
                active,
                inactive: Some(inactive),
            } if all_lanes => self.select(sgpr::EXEC, &active, &inactive),
            held => held.active,
        }
    }

    pub fn set_row(&mut self, row: u16, value: Lanes, enable: u8) {
        let held = if self.known_mask(enable) == Some(self.all_lanes()) {
            value.into()
        } else if enable == sgpr::EXEC {
            let (live, register) = (self.live_after(), Register::Row(row));
            let keeps = live.in_inactive_lanes(register)
                || live.in_active_lanes(register) && self.usage().writes_exec();
            let old = keeps.then(|| self.held(row));
            Held {
                active: value,
                inactive: old.map(|old| old.inactive.unwrap_or(old.active)),
            }
        } else {
            let old = self.row(row, true);
            self.select(enable, &value, &old).into()
        };
        self.rows.insert(row, held);
    }

    /// To be called before EXEC changes.
    pub fn merge_inactive_lanes(&mut self) {
        let split = self.rows.iter().filter(|(_, held)| held.inactive.is_some());
        for row in split.map(|(&row, _)| row).collect::<Vec<_>>() {
            let whole = self.row(row, true);
            self.rows.insert(row, whole.into());
        }
    }

    /// Anything that still needs what `home` held must take it now.
    fn vacate(&mut self, home: Home, kind: Kind, operands: &[Id]) {
        self.items
            .extend(operands.iter().map(|&value| Item::Required(value)));
        self.items.extend(self.reader(home).map(Item::IfUsed));
        self.require(kind, operands);
    }

    fn reader(&self, home: Home) -> Option<Id> {
        self.contents
            .get(&home)
            .copied()
            .filter(|&id| self.graph[id].kind == Kind::Read(home))
    }

    fn write(&mut self, home: Home, value: Id) {
        if self.contents.get(&home) != Some(&value) {
            self.vacate(home, Kind::Write(home), &[value]);
            self.contents.insert(home, value);
        }
    }

    /// For a register that a call changes.
    pub fn forget(&mut self, register: Register) {
        let homes = match register {
            Register::Scalar(index) => {
                self.scalars.remove(&index);
                vec![Home::Scalar(index)]
            }
            Register::Row(row) => {
                self.rows.remove(&row);
                self.groups()
                    .map(|group| Home::Row(row, group as u8))
                    .collect()
            }
        };
        for home in homes {
            if self.contents.contains_key(&home) {
                self.vacate(home, Kind::Clobber(home), &[]);
                self.contents.remove(&home);
            }
        }
    }

    pub fn finish_loads(&mut self, which: impl Fn(&Touch) -> bool) {
        self.items.extend(
            self.loads
                .extract_if(.., |load| which(load))
                .map(|load| Item::IfUsed(load.node)),
        );
    }

    fn finish_stores(&mut self) {
        let stores = std::mem::take(&mut self.stores);
        let is_overtaken =
            |load: &Touch| stores.iter().any(|store| store.is_global == load.is_global);
        if self.loads.iter().any(is_overtaken) {
            // The values use up most of the loads, which then need no register for long.
            let values = stores
                .iter()
                .map(|store| Item::Required(self.graph[store.node].operands()[1]));
            self.items.extend(values.collect::<Vec<_>>());
            self.finish_loads(is_overtaken);
        }
        self.items
            .extend(stores.iter().map(|store| Item::Required(store.node)));
    }

    /// Does the stores that wait, and writes every live register. A ramp is left to the exits,
    /// unless `must_write` names its row.
    pub fn flush(&mut self, live: Live, must_write: impl Fn(u16) -> bool) {
        self.finish_stores();
        let exec = self.known_mask(sgpr::EXEC);
        let (mut writes, mut ramps) = (Vec::new(), Vec::new());
        for row in self.rows.keys().copied().collect::<Vec<_>>() {
            let all_lanes =
                exec != Some(self.all_lanes()) && live.in_inactive_lanes(Register::Row(row));
            if !all_lanes && !live.in_active_lanes(Register::Row(row)) {
                continue;
            }
            let lanes = self.row(row, all_lanes);
            if let (None, Some(ramp), false) = (&lanes.vectors, &lanes.ramp, must_write(row)) {
                self.write(Home::Base(row), ramp.base);
                let offsets =
                    |group: usize| std::array::from_fn(|lane| ramp.offset(WIDTH * group + lane));
                ramps.push((
                    row,
                    self.groups()
                        .map(|group| self.graph.table_number(offsets(group)))
                        .collect(),
                ));
                continue;
            }
            let needed = exec.filter(|_| !all_lanes).unwrap_or(u64::MAX);
            let vectors: Vec<Id> = self
                .groups()
                .map(|group| self.vector(&lanes, group))
                .collect();
            let groups = self
                .groups()
                .filter(|group| needed >> (WIDTH * group) & 0xff != 0);
            writes.extend(groups.map(|group| (group as u8, row, vectors[group])));
            if let Some(held) = self
                .rows
                .get_mut(&row)
                .filter(|held| !all_lanes || held.inactive.is_none())
            {
                held.active.vectors = Some(vectors.into());
            }
        }
        // Group by group, so that what the rows share stays in host registers.
        writes.sort_unstable();
        for (group, row, value) in writes {
            self.write(Home::Row(row, group), value);
        }
        for (index, value) in self.scalars.clone() {
            if live.in_active_lanes(Register::Scalar(index)) {
                self.write(Home::Scalar(index), value);
            }
        }
        self.ramps.push(ramps);
    }
}
