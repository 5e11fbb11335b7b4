//! The operand of `s_waitcnt`.

use wavelift_arch::{Generation, Target};

/// How many operations of each kind may still be under way after the wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCounts {
    /// Vector memory.
    pub vm: u16,
    /// Exports.
    pub exp: u16,
    /// LDS and scalar memory.
    pub lgkm: u16,
}

impl WaitCounts {
    pub fn decode(target: Target, immediate: u16) -> Self {
        let bits = |low: u16, width: u16| immediate >> low & ((1 << width) - 1);
        let split_vm = bits(0, 4) | bits(14, 2) << 4;
        let (vm, exp, lgkm) = match target.generation() {
            Generation::Gfx9 => (split_vm, bits(4, 3), bits(8, 4)),
            Generation::Gfx10 => (split_vm, bits(4, 3), bits(8, 6)),
            Generation::Gfx11 | Generation::Gfx12 => (bits(10, 6), bits(0, 3), bits(4, 6)),
        };
        Self { vm, exp, lgkm }
    }

    /// The counts that mean no wait.
    pub fn unlimited(target: Target) -> Self {
        Self::decode(target, u16::MAX)
    }
}
