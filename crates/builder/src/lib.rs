//! Turns a signature and an algorithm into a GEMM or convolution kernel for AMD GPUs, and back.
//!
//! A [`Spec`] says what to compute ([`Signature`]) and, if it likes, how ([`Choices`]). It comes
//! from TOML, from one of Composable Kernel's [`Instance`] strings, or from a built file. For a
//! target it gives a validated [`Kernel`], or findings that name each broken rule. A [`Program`] is
//! the HIP source of some kernels with their launcher, and a [`Checker`] runs it on the emulator
//! against a host reference.
//!
//! ```
//! use wavelift_arch::Target;
//! use wavelift_builder::{DataType, Operation, Program, Signature, Spec};
//!
//! let mut spec = Spec::new("conv", Signature::new(Operation::Forward, 2, DataType::Tf32));
//! let kernel = spec.kernel(Target::Gfx942).unwrap();
//! assert!(Program::new("conv", vec![kernel]).source().contains("32x32x4_xf32"));
//!
//! spec.choices.tile = Some([128, 120, 16]);
//! let findings = spec.kernel(Target::Gfx942).unwrap_err();
//! assert!(findings[0].remedy.contains("tile.n = 128"));
//! ```

#![warn(missing_docs)]

#[macro_use]
mod named;

mod algorithm;
mod check;
mod codes;
mod defaults;
mod describe;
mod effects;
mod error;
mod geometry;
mod hip;
mod instance;
mod instruction;
mod kernel;
mod nearest;
mod problem;
mod program;
mod rules;
mod signature;
mod spec;
mod tune;
mod types;

pub use algorithm::{
    Algorithm, Choices, LdsLayout, Output, OutputChoices, Pipeline, Scheduler, Specialization,
    Transfer, TransferChoices, Unit,
};
pub use check::{Case, Checked, Checker};
pub use codes::CODES;
pub use describe::{Description, Difference, TargetDescription};
pub use error::{Error, Result};
pub use instance::{Family, Instance};
pub use kernel::{Kernel, Refusal};
pub use problem::{Problem, Window};
pub use program::{Compiled, Program, Resources};
pub use signature::{Fused, Operation, Signature};
pub use spec::Spec;
pub use tune::{Candidate, Ranking, Score, Work};
pub use types::{Availability, DataType, Support};

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}
