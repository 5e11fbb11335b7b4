//! What `inspect` and `run --profile` report. These types are their JSON.

mod advice;
mod inspection;
mod profile;

pub use advice::*;
pub use inspection::*;
pub use profile::*;
