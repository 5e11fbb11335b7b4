//! Which registers a wave may still read. Compiled code neither computes nor stores the others.
//!
//! A write under EXEC replaces only the active lanes, so the two kinds of lane are followed apart,
//! and they merge wherever EXEC changes.

use std::ops::Range;

use wavelift_isa::sgpr;

use crate::code::Code;
use crate::form::{Address, Form};
use crate::formula::Type;
use crate::operation::Kind;
use crate::step::{Source, Uniform};
use crate::wave::{row, slot};

pub(super) const MAX_ROWS: usize = row::FIRST_VGPR as usize + 512;
const SCALARS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Register {
    Scalar(u8),
    Row(u16),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Set([u64; (SCALARS + MAX_ROWS).div_ceil(64)]);

impl Set {
    const ALL: Self = Self([u64::MAX; _]);

    fn place(register: Register) -> (usize, u64) {
        let index = match register {
            Register::Scalar(index) => usize::from(index),
            Register::Row(row) => SCALARS + usize::from(row),
        };
        (index / 64, 1 << (index % 64))
    }

    fn has(&self, register: Register) -> bool {
        let (word, bit) = Self::place(register);
        self.0[word] & bit != 0
    }

    fn put(&mut self, register: Register, is_in: bool) {
        let (word, bit) = Self::place(register);
        self.0[word] = self.0[word] & !bit | if is_in { bit } else { 0 };
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

/// The registers whose active lanes matter, and those whose other lanes do.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Live {
    active: Set,
    inactive: Set,
}

impl Live {
    pub fn in_active_lanes(&self, register: Register) -> bool {
        self.active.has(register)
    }

    pub fn in_inactive_lanes(&self, register: Register) -> bool {
        self.inactive.has(register)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            active: self.active.union(other.active),
            inactive: self.inactive.union(other.inactive),
        }
    }

    fn put(&mut self, register: Register, all_lanes: bool, is_live: bool) {
        self.active.put(register, is_live);
        if all_lanes {
            self.inactive.put(register, is_live);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read {
        all_lanes: bool,
    },
    Replace {
        all_lanes: bool,
    },
    /// Some lanes may be written.
    Change,
}

/// What a step does to registers, besides reading EXEC.
#[derive(Default)]
pub(super) struct Usage {
    pub registers: Vec<(Register, Use)>,
    pub is_unbounded: bool,
    /// Its inputs matter in the same lanes as this row, its result.
    follows: Option<u16>,
}

impl Usage {
    pub fn of(form: &Form, mask_dwords: u8) -> Self {
        const READ: Use = Use::Read { all_lanes: true };
        const READ_ACTIVE: Use = Use::Read { all_lanes: false };
        const REPLACE: Use = Use::Replace { all_lanes: true };
        let under = |enable: u8| match enable {
            sgpr::EXEC => (READ_ACTIVE, Use::Replace { all_lanes: false }),
            slot::ALL_LANES => (READ, REPLACE),
            _ => (READ, Use::Change),
        };
        let mut usage = Self::default();
        let rows = |first: u16, count: u8| first..first + u16::from(count);
        match form {
            Form::Opaque(named) | Form::Looks(named) => {
                let changes = matches!(form, Form::Opaque(_)).then_some(Use::Change);
                for role in [READ].into_iter().chain(changes) {
                    named
                        .rows
                        .iter()
                        .for_each(|range| usage.rows(range.clone(), role));
                    named
                        .scalars
                        .iter()
                        .for_each(|&index| usage.scalars(index, 1, role));
                }
            }
            Form::Unbounded => usage.is_unbounded = true,
            Form::Lanewise(lanewise) => {
                let (signature, wiring) = (lanewise.0.signature, lanewise.1);
                let (mut read, write) = under(wiring.enable);
                if write == REPLACE
                    && !signature.has_flag
                    && signature.result.is_some_and(|kind| !kind.is_wide())
                {
                    (read, usage.follows) = (READ_ACTIVE, Some(wiring.result));
                }
                usage.scalars(wiring.enable, mask_dwords, READ);
                for (source, &kind) in wiring.sources.into_iter().zip(signature.sources) {
                    match source {
                        Source::Row(first) => usage.rows(rows(first, kind.dwords()), read),
                        Source::Uniform(mask) if kind == Kind::Flag => {
                            usage.uniform(mask, mask_dwords)
                        }
                        Source::Uniform(value) => usage.uniform(value, kind.dwords()),
                    }
                }
                usage.rows(
                    rows(wiring.result, signature.result.map_or(0, Kind::dwords)),
                    write,
                );
                if signature.has_flag {
                    usage.scalars(wiring.flags, mask_dwords, REPLACE);
                }
            }
            Form::Scalar(scalar) => {
                let dwords = |ty: Type| ty.dwords() as u8;
                scalar
                    .sources
                    .iter()
                    .for_each(|&(source, ty)| usage.uniform(source, dwords(ty)));
                scalar
                    .results
                    .iter()
                    .for_each(|&(result, ty)| usage.scalars(result, dwords(ty), REPLACE));
            }
            Form::Memory(memory) => {
                let (read, write) = under(memory.enable);
                let is_pair = matches!(memory.address, Address::Global { base: None, .. });
                usage.scalars(memory.enable, mask_dwords, READ);
                usage.rows(rows(memory.address.offsets(), 1 + u8::from(is_pair)), read);
                if let Address::Global {
                    base: Some(base), ..
                } = memory.address
                {
                    usage.uniform(base, 2);
                }
                memory
                    .reads
                    .iter()
                    .for_each(|&row| usage.rows(rows(row, 1), read));
                usage.rows(memory.writes.clone(), write);
            }
            Form::ScalarLoad(load) => {
                usage.scalars(load.base, 2, READ);
                usage.uniform(load.offset, 1);
                usage.scalars(load.data, load.dwords, REPLACE);
            }
            Form::Permute(permute) => {
                usage.rows(
                    rows(permute.from, 1),
                    Use::Read {
                        all_lanes: permute.missing.fetch_inactive,
                    },
                );
                permute
                    .selectors
                    .iter()
                    .for_each(|&row| usage.rows(rows(row, 1), READ_ACTIVE));
                permute
                    .written
                    .iter()
                    .for_each(|&mask| usage.scalars(mask, mask_dwords, REPLACE));
                let write = match permute.written {
                    Some(_) => REPLACE,
                    None if permute.missing.reads_zero => Use::Replace { all_lanes: false },
                    None => Use::Change,
                };
                usage.rows(rows(permute.to, 1), write);
            }
            &Form::ReadLane { row, lane, result } => {
                usage.rows(rows(row, 1), READ);
                lane.iter().for_each(|&lane| usage.uniform(lane, 1));
                usage.scalars(result, 1, REPLACE);
            }
            Form::Branch {
                condition: Some(condition),
                ..
            } => {
                let dwords = if condition.register == slot::SCC {
                    1
                } else {
                    mask_dwords
                };
                usage.scalars(condition.register, dwords, READ);
            }
            Form::Branch { .. } | Form::OnRequest | Form::Pause | Form::End | Form::Fault => {}
        }
        usage
    }

    fn rows(&mut self, rows: Range<u16>, role: Use) {
        self.registers
            .extend(rows.map(|row| (Register::Row(row), role)));
    }

    fn scalars(&mut self, first: u8, count: u8, role: Use) {
        let scalars = first..first.saturating_add(count);
        self.registers
            .extend(scalars.map(|index| (Register::Scalar(index), role)));
    }

    fn uniform(&mut self, value: Uniform, dwords: u8) {
        if let Some(first) = value.as_register() {
            self.scalars(first, dwords, Use::Read { all_lanes: true });
        }
    }

    pub fn follows_result(&self) -> bool {
        self.follows.is_some()
    }

    pub fn written(&self) -> impl Iterator<Item = Register> {
        let writes = self
            .registers
            .iter()
            .filter(|(_, role)| !matches!(role, Use::Read { .. }));
        writes.map(|&(register, _)| register)
    }

    pub fn writes_exec(&self) -> bool {
        let is_exec = |register| matches!(register, Register::Scalar(sgpr::EXEC..slot::ZERO));
        self.is_unbounded || self.written().any(is_exec)
    }

    fn before(&self, mut live: Live) -> Live {
        if self.is_unbounded {
            return Live {
                active: Set::ALL,
                inactive: Set::ALL,
            };
        }
        if self.writes_exec() {
            let any = live.active.union(live.inactive);
            live = Live {
                active: any,
                inactive: any,
            };
        }
        let widens = self
            .follows
            .is_some_and(|row| live.in_inactive_lanes(Register::Row(row)));
        for &(register, role) in &self.registers {
            if let Use::Replace { all_lanes } = role {
                live.put(register, all_lanes, false);
            }
        }
        for &(register, role) in &self.registers {
            if let Use::Read { all_lanes } = role {
                live.put(register, all_lanes || widens, true);
            }
        }
        live
    }
}

/// What is live before each step.
#[derive(Default)]
pub(super) struct Liveness(Vec<Live>);

impl Liveness {
    pub fn before(&self, step: u32) -> &Live {
        &self.0[step as usize]
    }

    /// Takes in the steps that are new. Every exit must be linked, so older steps lead to these
    /// only by jumps.
    pub fn extend(&mut self, code: &Code, mask_dwords: u8) {
        let new = self.0.len()..code.sites.len();
        self.0.resize(new.end, Live::default());
        let usages: Vec<Usage> = code.sites[new.clone()]
            .iter()
            .map(|site| Usage::of(&site.form, mask_dwords))
            .collect();
        let mut lasting = Set::ALL;
        (row::FIRST_TEMPORARY..row::FIRST_VGPR)
            .for_each(|row| lasting.put(Register::Row(row), false));
        (slot::SINK..=u8::MAX).for_each(|index| lasting.put(Register::Scalar(index), false));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (step, usage) in new.clone().zip(&usages).rev() {
                let site = &code.sites[step];
                let next = self.0.get(step + 1).copied().unwrap_or_default();
                let after = match site.form {
                    Form::End | Form::Fault => Live::default(),
                    Form::Branch { condition, exit } => {
                        let taken = *self.before(code.target(exit));
                        condition.map_or(taken, |_| taken.union(next))
                    }
                    _ => next,
                };
                let mut live = usage.before(after);
                if site.begins_instruction {
                    for set in [&mut live.active, &mut live.inactive] {
                        *set = Set(std::array::from_fn(|word| set.0[word] & lasting.0[word]));
                    }
                }
                if !matches!(site.form, Form::End | Form::Fault) {
                    (sgpr::EXEC..sgpr::EXEC + mask_dwords)
                        .for_each(|exec| live.put(Register::Scalar(exec), true, true));
                }
                has_changed |= std::mem::replace(&mut self.0[step], live) != live;
            }
        }
    }
}
