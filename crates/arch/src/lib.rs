//! The one table of AMD GPU targets and products, and machines built from them.
//!
//! ```
//! use wavelift_arch::{Product, Target};
//!
//! let target: Target = "gfx942".parse()?;
//! assert_eq!(target.facts().wave_size.lanes(), 64);
//! assert_eq!(Product::find("mi300x")?.target, target);
//! # Ok::<(), wavelift_arch::UnknownName>(())
//! ```

mod lds;
mod machine;
mod occupancy;
mod product;
mod rates;
mod target;

pub use lds::LdsPhases;
pub use machine::{Gpu, Machine};
pub use occupancy::Footprint;
pub use product::{PRODUCTS, Product};
pub use rates::Arithmetic;
pub use target::{Fp8Encoding, Generation, Target, TargetFacts, WaveSize};

/// A name that is in none of the tables.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} `{name}`; choose one of {}", known.join(", "))]
pub struct UnknownName {
    kind: &'static str,
    name: String,
    known: Vec<&'static str>,
}
