//! What is slow on AMD GPUs: resources, occupancy, profiles and ranked advice.
//!
//! [`inspect`] reads code. [`Profile::read`] reads what a run left in the folder that its settings
//! named as `profile`. Both put a kernel before the same checks, each of which is one file under
//! `checks/`. [`LdsRequest::cost`] is the bank model alone:
//!
//! ```
//! use {wavelift_analyze::LdsRequest, wavelift_arch::Target};
//!
//! let column = |row_bytes: u32| LdsRequest::read(64, 4, move |lane| lane * row_bytes);
//! assert_eq!(column(128).cost(Target::Gfx942).conflict_cycles(), 62);
//! assert_eq!(column(132).cost(Target::Gfx942).conflict_cycles(), 0);
//! ```

mod checks;
mod code;
mod compare;
mod inspect;
mod lane_uses;
mod model;
mod object;
mod profile;
mod ranking;
mod results;
mod source;
mod subject;

pub use checks::{CODES, compiler_refusal};
pub use inspect::{Options, inspect};
pub use results::*;
pub use source::{Sources, short_name};
pub use wavelift_profile::{LdsCost, LdsRequest};

/// Why a file cannot be analysed. The caller names the file that it gave.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Code(#[from] wavelift_codeobj::Error),
    #[error("cannot read {}: {cause}", path.display())]
    Counts {
        path: std::path::PathBuf,
        cause: String,
    },
}
