//! The groups of lanes that LDS serves together. Only lanes of one phase can conflict.

use crate::Target;

/// The phases of one kind of LDS access by a 64-lane wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsPhases {
    /// A lane mask for each phase.
    pub lanes: &'static [u64],
    /// AMD has not published these phases; they follow from the width of the banks.
    pub is_estimate: bool,
}

const fn runs<const PHASES: usize>() -> [u64; PHASES] {
    let (mut masks, mut phase) = ([0; PHASES], 0);
    while phase < PHASES {
        masks[phase] = u64::MAX >> (64 - 64 / PHASES) << (phase * 64 / PHASES);
        phase += 1;
    }
    masks
}

const GFX942_READ_B128: [u64; 8] = [
    0x00f0_000f,
    0x00f0_000f << 32,
    0x000f_00f0,
    0x000f_00f0 << 32,
    0xf000_0f00,
    0xf000_0f00 << 32,
    0x0f00_f000,
    0x0f00_f000 << 32,
];

const GFX950_READ_B128: [u64; 4] = [
    0x0ff0_f00f,
    0x0ff0_f00f << 32,
    0xf00f_0ff0,
    0xf00f_0ff0 << 32,
];

impl Target {
    /// The phases in which each lane reads or writes `bytes` at one address.
    pub fn lds_phases(self, bytes: u32, is_write: bool) -> LdsPhases {
        let dwords = bytes.clamp(4, 16).next_power_of_two() / 4;
        let lanes: &[u64] = match (self, dwords, is_write) {
            (Self::Gfx90a | Self::Gfx942, 4, false) => &GFX942_READ_B128,
            (Self::Gfx950, 4, false) => &GFX950_READ_B128,
            _ => match 64 * dwords / self.facts().lds_banks {
                1 => &const { runs::<1>() },
                2 => &const { runs::<2>() },
                4 => &const { runs::<4>() },
                _ => &const { runs::<8>() },
            },
        };
        let is_published = matches!(
            (self, bytes, is_write),
            (Self::Gfx942, 4 | 16, _)
                | (Self::Gfx942, 8, false)
                | (Self::Gfx950, 4 | 8 | 16, false)
        );
        LdsPhases {
            lanes,
            is_estimate: !is_published,
        }
    }
}
