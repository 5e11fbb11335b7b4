//! Compiles steps for the host's vector units, and picks among them at run time.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::sync::OnceLock;

use crate::number::F16;
use crate::step::{Context, Flow, Step};
use crate::wave::{Chunk, Wave};

/// A level of vector instructions. A value exists only for a level that this host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// A step's body. It must be `#[inline(always)]` to gain the features of the level that it is given.
pub(crate) trait WideStep:
    Fn(Cpu, &mut Wave, &mut Context) -> Flow + Send + 'static
{
}
impl<F: Fn(Cpu, &mut Wave, &mut Context) -> Flow + Send + 'static> WideStep for F {}

/// Declares a level's features once, for both its detection and its code.
macro_rules! x86_level {
    ($detect:ident, $build:ident, $level:ident, $($feature:tt),*) => {
        #[cfg(target_arch = "x86_64")]
        fn $detect() -> Option<Cpu> {
            ($(is_x86_feature_detected!($feature))&&*).then_some(Cpu(Level::$level))
        }

        #[cfg(target_arch = "x86_64")]
        $(#[target_feature(enable = $feature)])*
        fn $build(body: impl WideStep) -> Step {
            // The closure inherits this function's features.
            Box::new(move |wave, context| body(Cpu(Level::$level), wave, context))
        }
    };
}

x86_level!(
    detect_avx2,
    build_avx2,
    Avx2,
    "avx2",
    "fma",
    "f16c",
    "bmi1",
    "bmi2",
    "lzcnt",
    "popcnt"
);
x86_level!(
    detect_avx512,
    build_avx512,
    Avx512,
    "avx2",
    "fma",
    "f16c",
    "bmi1",
    "bmi2",
    "lzcnt",
    "popcnt",
    "avx512f",
    "avx512vl",
    "avx512bw",
    "avx512dq",
    "avx512cd"
);

impl Cpu {
    pub(crate) const BASELINE: Self = Self(Level::Baseline);

    /// Every level that this host has, the plainest first.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = [detect_avx2(), detect_avx512()];
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None];
        [Self::BASELINE]
            .into_iter()
            .chain(wider.into_iter().flatten())
            .collect()
    }

    /// The level that `WAVELIFT_CPU` names if the host has it, and otherwise the widest.
    pub fn preferred() -> Self {
        static CHOICE: OnceLock<Cpu> = OnceLock::new();
        *CHOICE.get_or_init(|| {
            let wanted = std::env::var("WAVELIFT_CPU").unwrap_or_default();
            let levels = Self::available();
            let named = levels.iter().find(|cpu| cpu.name() == wanted);
            *named.or(levels.last()).unwrap_or(&Self::BASELINE)
        })
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline => "baseline",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// Compiles `body` for this level.
    pub(crate) fn step(self, body: impl WideStep) -> Step {
        self.vector_step(body).unwrap_or_else(|body| {
            Box::new(move |wave, context| body(Self::BASELINE, wave, context))
        })
    }

    /// Like [`Self::step`], but hands `body` back on an x86 host without AVX2. Such hosts are too
    /// rare to be worth a third copy of every operation.
    pub(crate) fn vector_step<F: WideStep>(self, body: F) -> Result<Step, F> {
        #[cfg(target_arch = "x86_64")]
        return match self.0 {
            Level::Baseline => Err(body),
            // SAFETY: a `Cpu` of this level comes only from detecting the same features.
            Level::Avx2 => Ok(unsafe { build_avx2(body) }),
            // SAFETY: as above.
            Level::Avx512 => Ok(unsafe { build_avx512(body) }),
        };
        #[cfg(not(target_arch = "x86_64"))]
        Ok(Box::new(move |wave, context| body(self, wave, context)))
    }

    /// The top bit of each lane, lane 0 lowest.
    #[inline(always)]
    pub(crate) fn sign_bits(self, chunk: &Chunk) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if self != Self::BASELINE {
            // SAFETY: both wider levels have AVX2, and a chunk is as large as two of its vectors.
            return unsafe {
                let [low, high] = std::mem::transmute::<Chunk, [__m256; 2]>(*chunk);
                (_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << 8) as u32
            };
        }
        (0..chunk.len()).fold(0, |bits, lane| bits | (chunk[lane] >> 31) << lane)
    }

    /// The lower and the upper half of each dword, as singles. A signalling NaN may turn quiet.
    #[inline(always)]
    pub(crate) fn widen_halves(self, pairs: [u32; 8]) -> [[f32; 8]; 2] {
        #[cfg(target_arch = "x86_64")]
        if self != Self::BASELINE {
            // SAFETY: both wider levels have AVX2 and F16C, and the arrays are as large as vectors.
            return unsafe {
                let apart = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
                let [first, second] = std::mem::transmute::<[u32; 8], [__m128i; 2]>(pairs);
                let (first, second) = (
                    _mm_shuffle_epi8(first, apart),
                    _mm_shuffle_epi8(second, apart),
                );
                let lower = _mm256_cvtph_ps(_mm_unpacklo_epi64(first, second));
                let upper = _mm256_cvtph_ps(_mm_unpackhi_epi64(first, second));
                std::mem::transmute::<[__m256; 2], [[f32; 8]; 2]>([lower, upper])
            };
        }
        [0, 16].map(|shift| pairs.map(|pair| F16::from_bits(pair >> shift).0))
    }

    /// Whether `values[lane]` is `values[0] + lane * STRIDE` throughout.
    #[inline(always)]
    pub(crate) fn has_stride<const STRIDE: usize>(self, values: &[u32]) -> bool {
        let ramp = |lane: usize| values[0].wrapping_add((lane * STRIDE) as u32);
        #[cfg(target_arch = "x86_64")]
        if self != Self::BASELINE {
            // The compiler sees that lane 0 needs no test, and shuffles the rest to skip it.
            // SAFETY: both wider levels have AVX2.
            return unsafe {
                let first = _mm256_set1_epi32(values[0] as i32);
                let mut differences = _mm256_setzero_si256();
                for (group, values) in values.as_chunks::<8>().0.iter().enumerate() {
                    let offsets = vector(std::array::from_fn(|lane| {
                        ((8 * group + lane) * STRIDE) as u32
                    }));
                    let expected = _mm256_add_epi32(first, offsets);
                    differences =
                        _mm256_or_si256(differences, _mm256_xor_si256(vector(*values), expected));
                }
                _mm256_testz_si256(differences, differences) == 1
            };
        }
        values
            .iter()
            .enumerate()
            .fold(0, |differences, (lane, value)| {
                differences | value ^ ramp(lane)
            })
            == 0
    }

    /// Lane `l` of the result is lane `selectors[l] % 8` of `second` if the top bit of that selector
    /// is set, or else of `first`.
    #[inline(always)]
    pub(crate) fn permute_pair(
        self,
        first: &[u32; 8],
        second: &[u32; 8],
        selectors: &[u32; 8],
    ) -> [u32; 8] {
        #[cfg(target_arch = "x86_64")]
        if self != Self::BASELINE {
            // SAFETY: both wider levels have AVX2, and the array is as large as one of its vectors.
            return unsafe {
                let selectors = vector(*selectors);
                let first =
                    _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(vector(*first), selectors));
                let second =
                    _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(vector(*second), selectors));
                std::mem::transmute::<__m256, [u32; 8]>(_mm256_blendv_ps(
                    first,
                    second,
                    _mm256_castsi256_ps(selectors),
                ))
            };
        }
        selectors.map(|selector| {
            (if selector >> 31 == 1 { second } else { first })[selector as usize % 8]
        })
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn vector(lanes: [u32; 8]) -> __m256i {
    // SAFETY: they have the same size, and any bits are valid in both.
    unsafe { std::mem::transmute(lanes) }
}

/// Gives this thread IEEE arithmetic until dropped, whatever `-ffast-math` or `fesetround` did.
pub(crate) struct DefaultFloatState(u64);

impl DefaultFloatState {
    const DEFAULT: u64 = if cfg!(target_arch = "x86_64") {
        0x1f80
    } else {
        0
    };

    pub(crate) fn enter() -> Self {
        Self(swap_float_control(Self::DEFAULT))
    }
}

impl Drop for DefaultFloatState {
    fn drop(&mut self) {
        swap_float_control(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
fn swap_float_control(value: u64) -> u64 {
    let (mut old, new) = (0u32, value as u32);
    // SAFETY: `new` is the default that Rust assumes, or the value that the caller had before.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new) };
    old.into()
}

#[cfg(target_arch = "aarch64")]
fn swap_float_control(value: u64) -> u64 {
    let old;
    // SAFETY: `value` is the default that Rust assumes, or the value that the caller had before.
    unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) value) };
    old
}
