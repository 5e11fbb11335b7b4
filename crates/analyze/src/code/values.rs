//! What is known of a register without running the kernel.

use std::rc::Rc;

/// In each lane of `valid`, the register holds `lanes[lane] + base`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Value {
    /// `None` stands for zeros.
    pub lanes: Option<Rc<[u32; 64]>>,
    /// `None` is some number that all lanes share, such as an argument.
    pub base: Option<u32>,
    /// 0 if nothing is known.
    pub valid: u64,
    /// It holds only in a loop's first pass, or only where a bounds test passes.
    pub is_guess: bool,
}

impl Value {
    pub fn uniform(base: Option<u32>) -> Self {
        Self {
            base,
            valid: u64::MAX,
            ..Self::default()
        }
    }

    pub fn by_lane(value: impl Fn(usize) -> u32) -> Self {
        Self {
            lanes: Some(Rc::new(std::array::from_fn(value))),
            ..Self::uniform(Some(0))
        }
    }

    /// With 0 for a base that is unknown.
    pub fn at(&self, lane: usize) -> u32 {
        let own = self.lanes.as_ref().map_or(0, |lanes| lanes[lane]);
        own.wrapping_add(self.base.unwrap_or(0))
    }

    fn constant(&self) -> Option<u32> {
        self.base.filter(|_| self.lanes.is_none())
    }

    /// `operation` of the operands in each lane. `is_linear` says that operands whose bases are
    /// unknown move the result alike in every lane.
    pub fn compute<const N: usize>(
        operands: [&Self; N],
        is_linear: bool,
        operation: impl Fn([u32; N]) -> u32,
    ) -> Self {
        let valid = operands.iter().fold(u64::MAX, |all, one| all & one.valid);
        let is_exact = operands.iter().all(|one| one.base.is_some());
        let at = |lane| operation(operands.map(|one| one.at(lane)));
        let mut result = match operands.iter().all(|one| one.lanes.is_none()) {
            _ if valid == 0 => return Self::default(),
            true => Self::uniform(Some(at(0))),
            false if is_exact || is_linear => Self::by_lane(at),
            false => return Self::default(),
        };
        result.base.take_if(|_| !is_exact);
        result.valid = valid;
        result.is_guess = operands.iter().any(|one| one.is_guess);
        result
    }

    /// The integer operation that a mnemonic without its prefix names.
    pub fn of_operation(name: &str, [a, b, c]: &[Self; 3]) -> Self {
        let bitwise =
            |operation: fn([u32; 2]) -> u32, a, b| Self::compute([a, b], false, operation);
        let add = |a: &Self, b: &Self| Self::compute([a, b], true, |[a, b]| a.wrapping_add(b));
        let subtract = |a, b| Self::compute([a, b], true, |[a, b]| a.wrapping_sub(b));
        let xor = |a, b| bitwise(|[a, b]| a ^ b, a, b);
        let or = |a: &Self, b: &Self| Self::compute([a, b], false, |[a, b]| a | b);
        let shift = |a: &Self, by: &Self| {
            Self::compute([a, by], by.constant().is_some(), |[a, by]| {
                a.wrapping_shl(by)
            })
        };
        let multiply = || {
            let is_linear = a.constant().or(b.constant()).is_some();
            Self::compute([a, b], is_linear, |[a, b]| a.wrapping_mul(b))
        };
        let count_below = |first: u32| {
            let lane = Self::by_lane(|lane| (lane as u32).saturating_sub(first));
            let below =
                |[mask, lane]: [u32; 2]| (mask & !u32::MAX.unbounded_shl(lane)).count_ones();
            add(&Self::compute([a, &lane], false, below), b)
        };
        match name {
            "mov_b32" => a.clone(),
            "add_u32" | "add_i32" | "add_nc_u32" | "add_co_u32" | "add_co_i32" => add(a, b),
            "sub_u32" | "sub_i32" | "sub_nc_u32" | "sub_co_u32" | "sub_co_i32" => subtract(a, b),
            "subrev_u32" | "subrev_nc_u32" | "subrev_co_u32" => subtract(b, a),
            "add3_u32" => add(&add(a, b), c),
            "lshl_b32" => shift(a, b),
            "lshlrev_b32" => shift(b, a),
            "lshl_add_u32" => add(&shift(a, b), c),
            "add_lshl_u32" => shift(&add(a, b), c),
            "lshl_or_b32" => or(&shift(a, b), c),
            "mul_lo_u32" | "mul_u32_u24" | "mul_i32_i24" | "mul_i32" => multiply(),
            "mad_u32_u24" | "mad_i32_i24" | "mad_u64_u32" | "mad_co_u64_u32" => add(&multiply(), c),
            "lshr_b32" => bitwise(|[a, by]| a.wrapping_shr(by), a, b),
            "lshrrev_b32" => bitwise(|[by, a]| a.wrapping_shr(by), a, b),
            "ashrrev_i32" => bitwise(|[by, a]| (a as i32).wrapping_shr(by) as u32, a, b),
            "and_b32" => bitwise(|[a, b]| a & b, a, b),
            "or_b32" => or(a, b),
            "xor_b32" => xor(a, b),
            "or3_b32" => or(&or(a, b), c),
            "and_or_b32" => or(&bitwise(|[a, b]| a & b, a, b), c),
            "xad_u32" => add(&xor(a, b), c),
            "min_u32" => bitwise(|[a, b]| a.min(b), a, b),
            "max_u32" => bitwise(|[a, b]| a.max(b), a, b),
            "bfe_u32" if c.valid != 0 => Self::compute([a, b, c], false, |[a, low, width]| {
                a.wrapping_shr(low) & !u32::MAX.wrapping_shl(width)
            }),
            "cndmask_b32" => Self::compute([a, b, c], false, |[a, b, c]| [a, b][c as usize % 2]),
            "mbcnt_lo_u32_b32" => count_below(0),
            "mbcnt_hi_u32_b32" => count_below(32),
            _ => Self::default(),
        }
    }

    /// What holds where two paths meet.
    pub fn merge(&mut self, other: &Self) {
        self.valid &= other.valid;
        self.is_guess |= other.is_guess;
        if self.valid == 0 || self.lanes != other.lanes {
            *self = Self::default();
        } else if self.base != other.base {
            self.base = None;
        }
    }
}
