//! Finds, installs and calls the HIP and SYCL compilers, and unpacks packaged ROCm libraries.
//!
//! Nothing here needs root or changes the system: whatever is missing goes into the user's
//! [`Cache`], with progress on standard error.
//!
//! ```no_run
//! let toolchain = wavelift_toolchain::Toolchain::get()?;
//! let mut compile = toolchain.hipcc(["--offload-arch=gfx942", "-c", "a.hip"]);
//! wavelift_toolchain::output_of(&mut compile)?;
//! # Ok::<(), wavelift_toolchain::Error>(())
//! ```

mod cache;
mod cmake;
mod debian;
mod error;
mod hipcc;
mod host;
mod launcher;
mod library;
mod managed;
mod rocm;
mod rpath;
mod sycl;
mod sysroot;
mod toolchain;

pub use cache::Cache;
pub use cmake::cmake;
pub use debian::Package;
pub use error::{Error, Result, output_of};
pub use launcher::write_launcher;
pub use library::{Availability, Library, RealLibraries, UnavailableCall};
pub use sycl::{SYCL_LICENCE, SyclLibrary, SyclToolchain};
pub use sysroot::{Sysroot, unpack};
pub use toolchain::{Origin, Toolchain};

/// Tells the user about slow work. A closed standard error must not stop that work.
fn progress(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "wavelift: {message}");
}
