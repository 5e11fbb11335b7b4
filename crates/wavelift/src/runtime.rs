//! The emulated `libamdhip64` that this executable carries.

use std::{ffi::OsStr, fs, os::unix::fs::symlink, path::PathBuf, process::Command};

use anyhow::Result;
use wavelift_toolchain::{Cache, Error, Library, RealLibraries, Toolchain};

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libamdhip64.so"));
const SONAME: &str = "libamdhip64.so.7";

/// Links, not copies, so that a program which asks for several names gets one runtime.
const OTHER_NAMES: [&str; 5] = [
    "libamdhip64.so",
    "libamdhip64.so.6",
    "libhiprtc.so",
    "libhiprtc.so.6",
    "libhiprtc.so.7",
];

/// The folder that holds the library, unpacked on first use under the hash of its contents.
pub fn folder() -> Result<PathBuf> {
    let name = concat!("runtime-", env!("RUNTIME_HASH"));
    let folder = Cache::of_user()?.entry(name, |folder| {
        let path = folder.join(SONAME);
        fs::write(&path, LIBRARY)
            .and_then(|()| {
                OTHER_NAMES
                    .iter()
                    .try_for_each(|name| symlink(SONAME, folder.join(name)))
            })
            .map_err(|cause| Error::File { path, cause })
    })?;
    Ok(folder)
}

/// The toolchain, ready to link programs.
pub fn toolchain() -> Result<Toolchain> {
    Ok(Toolchain::get()?.with_runtime(&folder()?))
}

/// Installs those of ROCm's libraries that `program` needs and the machine lacks.
pub fn libraries_for(program: &OsStr) -> Result<RealLibraries> {
    // A script or a program on PATH gives no listing, and gets no libraries.
    let listing = Command::new("ldd").arg("--").arg(program).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let mut missing: Vec<_> = String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(|line| Library::of_file(line.trim().strip_suffix(" => not found")?))
        .filter(|library| library.link_name != Some("hiprtc"))
        .collect();
    if missing.is_empty() {
        return Ok(RealLibraries::default());
    }
    missing.extend(wavelift_verify::linked_by(&fs::read(program)?));
    Ok(RealLibraries::get(&Toolchain::get()?, &missing)?)
}
