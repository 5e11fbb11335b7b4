//! Instruction set targets.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::UnknownName;

/// Declares each target once, with its facts.
macro_rules! targets {
    ($($name:ident = $facts:ident,)*) => {
        /// A processor that code is compiled for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Target {
            $($name),*
        }

        impl Target {
            pub const ALL: [Self; [$(Self::$name),*].len()] = [$(Self::$name),*];

            pub const fn facts(self) -> &'static TargetFacts {
                match self {
                    $(Self::$name => &$facts),*
                }
            }
        }
    };
}

targets! {
    Gfx90a = GFX90A,
    Gfx942 = GFX942,
    Gfx950 = GFX950,
    Gfx1030 = GFX1030,
    Gfx1100 = GFX1100,
    Gfx1201 = GFX1201,
}

/// A family of instruction encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// How many lanes run in lock step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub const fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}

/// The two incompatible meanings of an 8-bit float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fp8Encoding {
    Fnuz,
    Ocp,
}

/// What is true of every product with one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetFacts {
    pub name: &'static str,
    /// Major, minor and stepping.
    pub version: [u8; 3],
    pub generation: Generation,
    /// Its number in the flags of an ELF header.
    pub elf_machine: u8,
    /// The generic target whose code also runs here.
    pub generic: Option<&'static str>,
    /// What HIP compiles for unless told otherwise.
    pub wave_size: WaveSize,
    pub simds_per_cu: u32,
    /// `None` if it is made as one die.
    pub cus_per_die: Option<u32>,
    pub max_waves_per_simd: u32,
    /// Registers per lane in one SIMD, for 64-lane waves; 32-lane waves get twice as many.
    pub vgpr_pool: u32,
    /// The allocation step for 64-lane waves; twice as large for 32-lane waves.
    pub vgpr_granule: u32,
    pub max_lds_bytes: u32,
    pub lds_granule_bytes: u32,
    pub lds_banks: u32,
    pub fp8: Option<Fp8Encoding>,
    /// Whether the hardware addresses scratch memory itself, with no set-up by the kernel.
    pub architected_scratch: bool,
}

const GFX90A: TargetFacts = TargetFacts {
    name: "gfx90a",
    version: [9, 0, 10],
    elf_machine: 0x3f,
    cus_per_die: None,
    generation: Generation::Gfx9,
    generic: None,
    wave_size: WaveSize::Wave64,
    simds_per_cu: 4,
    max_waves_per_simd: 8,
    vgpr_pool: 512,
    vgpr_granule: 8,
    max_lds_bytes: 64 << 10,
    lds_granule_bytes: 512,
    lds_banks: 32,
    fp8: None,
    architected_scratch: false,
};

const GFX942: TargetFacts = TargetFacts {
    name: "gfx942",
    version: [9, 4, 2],
    elf_machine: 0x4c,
    cus_per_die: Some(38),
    generic: Some("gfx9-4-generic"),
    fp8: Some(Fp8Encoding::Fnuz),
    architected_scratch: true,
    ..GFX90A
};

const GFX950: TargetFacts = TargetFacts {
    name: "gfx950",
    version: [9, 5, 0],
    elf_machine: 0x4f,
    cus_per_die: Some(32),
    max_lds_bytes: 160 << 10,
    lds_granule_bytes: 1280,
    lds_banks: 64,
    fp8: Some(Fp8Encoding::Ocp),
    ..GFX942
};

const GFX1030: TargetFacts = TargetFacts {
    name: "gfx1030",
    version: [10, 3, 0],
    elf_machine: 0x36,
    generation: Generation::Gfx10,
    generic: Some("gfx10-3-generic"),
    wave_size: WaveSize::Wave32,
    simds_per_cu: 2,
    max_waves_per_simd: 16,
    ..GFX90A
};

const GFX1100: TargetFacts = TargetFacts {
    name: "gfx1100",
    version: [11, 0, 0],
    elf_machine: 0x41,
    generation: Generation::Gfx11,
    generic: Some("gfx11-generic"),
    vgpr_pool: 768,
    vgpr_granule: 12,
    architected_scratch: true,
    ..GFX1030
};

const GFX1201: TargetFacts = TargetFacts {
    name: "gfx1201",
    version: [12, 0, 1],
    elf_machine: 0x4e,
    generation: Generation::Gfx12,
    generic: Some("gfx12-generic"),
    fp8: Some(Fp8Encoding::Ocp),
    ..GFX1100
};

impl Target {
    /// Used when no target is named: one of each wave size.
    pub const DEFAULTS: [Self; 2] = [Self::Gfx942, Self::Gfx1100];

    /// In work-items.
    pub const MAX_WORKGROUP_SIZE: u32 = 1024;

    /// Device allocations are padded to a multiple of this, since compilers widen loads.
    pub const ALLOCATION_PADDING: u64 = 256;

    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    pub const fn generation(self) -> Generation {
        self.facts().generation
    }

    /// CDNA parts have accumulation registers, MFMA and only 64-lane waves; the rest are RDNA.
    pub const fn is_cdna(self) -> bool {
        matches!(self.generation(), Generation::Gfx9)
    }

    /// How many vector registers one wave can name, accumulation registers included.
    pub const fn max_vgprs(self) -> u32 {
        if self.is_cdna() { 512 } else { 256 }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        Self::ALL
            .into_iter()
            .find(|target| target.name() == name)
            .ok_or_else(|| UnknownName {
                kind: "target",
                name: name.to_owned(),
                known: Self::ALL.map(Self::name).to_vec(),
            })
    }
}
