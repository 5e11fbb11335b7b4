//! ROCm's libraries: which there are, and how far a program that uses one can be taken.
//!
//! Without an installed ROCm, programs link against small stand-ins that have the real libraries'
//! names. So building downloads only headers, and the result is an ordinary ROCm program. When one
//! starts, a stand-in whose real library has been installed hands over to it; see [`RealLibraries`].

mod real;
pub(crate) mod stand_in;
mod table;

use std::fmt;

pub use real::{RealLibraries, UnavailableCall};

use wavelift_arch::Target;

use crate::Package;

/// One of ROCm's libraries, or one that ported code may name and ROCm lacks.
#[derive(Debug)]
#[non_exhaustive]
pub struct Library {
    /// As its makers write it.
    pub name: &'static str,
    /// How the paths in an `#include` of its headers start. The first is a whole path.
    pub headers: &'static [&'static str],
    /// What follows `-l`; unset if it is only headers.
    pub link_name: Option<&'static str>,
    /// What `find_package` calls it, then the targets that it gives.
    pub cmake_names: &'static [&'static str],
    /// Functions of other libraries that cannot work without this one, as a regular expression.
    pub serves: Option<&'static str>,
    supply: Supply,
}

/// Where a library comes from when there is no installed ROCm.
#[derive(Debug)]
enum Supply {
    /// Nowhere.
    None,
    /// The emulated runtime provides it.
    Runtime,
    Headers(Package),
    Linked(Linked),
}

#[derive(Debug)]
struct Linked {
    headers: Package,
    /// How the names of its functions start.
    prefix: &'static str,
    /// Functions that other libraries call and no header declares.
    undeclared: &'static [&'static str],
    /// Unset if only its stand-in is offered.
    real: Option<Real>,
}

#[derive(Debug)]
struct Real {
    /// Roughly, for saying so before the package lists have been read.
    megabytes: u32,
    /// Targets that Debian does not build it for.
    lacks: &'static [Target],
    /// Libraries that it cannot run without, by name.
    needs: &'static [&'static str],
    /// Dependencies that are other libraries' packages.
    left_out: &'static [&'static str],
}

/// How far a program that uses a library can be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    /// Its real code runs on the emulated GPUs.
    Runnable,
    /// Programs compile and link, and stop at their first call of it.
    CompileOnly,
    Absent,
}

impl fmt::Display for Availability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Runnable => "runnable",
            Self::CompileOnly => "compile-only",
            Self::Absent => "absent",
        })
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Library {
    pub const ALL: &[Self] = table::ALL;

    /// The library that the path in an `#include` belongs to.
    pub fn of_header(path: &str) -> Option<&'static Self> {
        let owns = |library: &&Self| library.headers.iter().any(|start| path.starts_with(start));
        Self::ALL.iter().find(owns)
    }

    /// The library with a file such as `libhipblas.so.3`.
    pub fn of_file(file_name: &str) -> Option<&'static Self> {
        let link_name = file_name.strip_prefix("lib")?.split_once(".so")?.0;
        let is_it = |library: &&Self| library.link_name == Some(link_name);
        Self::ALL.iter().find(is_it)
    }

    pub(crate) fn package(&self) -> Option<Package> {
        match &self.supply {
            Supply::Headers(package) => Some(*package),
            Supply::Linked(linked) => Some(linked.headers),
            Supply::None | Supply::Runtime => None,
        }
    }

    pub(crate) fn is_packaged_for(&self, target: Target) -> bool {
        !matches!(&self.supply, Supply::Linked(Linked { real: Some(real), .. }) if real.lacks.contains(&target))
    }

    /// What Wavelift's own toolchain makes of it, provided that its headers are there.
    pub(crate) fn managed_availability(&self) -> Availability {
        match &self.supply {
            Supply::None => Availability::Absent,
            Supply::Linked(Linked { real: None, .. }) => Availability::CompileOnly,
            Supply::Runtime | Supply::Headers(_) | Supply::Linked(_) => Availability::Runnable,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_and_files_lead_to_their_own_library() {
        for library in Library::ALL {
            assert_eq!(Library::of_header(library.headers[0]), Some(library));
        }
        let name = |library: Option<&Library>| library.map(|library| library.name);
        assert_eq!(name(Library::of_header("hip/hip_runtime.h")), None);
        assert_eq!(
            name(Library::of_file("libhipblaslt.so.1")),
            Some("hipBLASLt")
        );
        assert_eq!(name(Library::of_file("libhipblas.so")), Some("hipBLAS"));
        assert_eq!(name(Library::of_file("libm.so.6")), None);
    }
}
