//! The real libraries: installing them, and letting a program's stand-ins hand over to them.

use std::{
    cmp::Reverse,
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    Library, Linked, Real, Supply,
    stand_in::{LOG_VARIABLE, PATH_VARIABLE},
};
use crate::{Package, Result, Sysroot, Toolchain, error::AtPath};

/// The emulated runtime takes their place.
const HIP_PACKAGES: [&str; 2] = ["libamdhip64-7", "libamdhip64-dev"];
const LOG_FILE: &str = "stand-ins.log";

/// One library's own packages.
struct Part {
    package: Package,
    left_out: Vec<&'static str>,
    megabytes: u32,
}

impl Part {
    fn installed(&self) -> Option<Sysroot> {
        Sysroot::installed(&[self.package], &self.left_out)
    }
}

/// The parts that `libraries` need to run, each once.
fn parts(libraries: &[&Library]) -> Vec<Part> {
    fn real(library: &Library) -> Option<(Package, &Real)> {
        match &library.supply {
            Supply::Linked(Linked { headers, real, .. }) => Some((*headers, real.as_ref()?)),
            _ => None,
        }
    }
    let is_needed = |library: &&Library| {
        let needs_it = |(_, real): (_, &Real)| real.needs.contains(&library.name);
        libraries.contains(library) || libraries.iter().filter_map(|l| real(l)).any(needs_it)
    };
    let needed = Library::ALL.iter().filter(is_needed).filter_map(real);
    needed
        .map(|(headers, real)| Part {
            package: Package::new(headers.name).at_least("7"),
            left_out: [&HIP_PACKAGES, real.left_out].concat(),
            megabytes: real.megabytes,
        })
        .collect()
}

/// What a program needs in order to load ROCm's libraries.
#[derive(Clone, Debug, Default)]
pub struct RealLibraries {
    stand_ins: Option<PathBuf>,
    /// The newest first, since its C library serves them all.
    sysroots: Vec<Sysroot>,
}

/// A call that ended a program, because only a stand-in was there to take it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnavailableCall {
    pub library: &'static Library,
    pub function: String,
}

impl RealLibraries {
    /// Roughly how many megabytes [`Self::get`] would download.
    pub fn download_megabytes(toolchain: &Toolchain, libraries: &[&Library]) -> u32 {
        let parts = toolchain.stand_in_dir().map(|_| parts(libraries));
        let missing = parts.iter().flatten().filter(|p| p.installed().is_none());
        missing.map(|part| part.megabytes).sum()
    }

    /// Makes the runnable ones of `libraries` ready, downloading them on first use.
    pub fn get(toolchain: &Toolchain, libraries: &[&Library]) -> Result<Self> {
        let Some(stand_ins) = toolchain.stand_in_dir() else {
            return Ok(Self::default());
        };
        let install = |part: &Part| Sysroot::get(&[part.package], &part.left_out);
        let sysroots: Result<Vec<_>> = parts(libraries).iter().map(install).collect();
        let mut sysroots = sysroots?;
        let made = |sysroot: &Sysroot| fs::metadata(sysroot.root()).ok()?.modified().ok();
        sysroots.sort_by_key(|sysroot| Reverse(made(sysroot)));
        Ok(Self {
            stand_ins: Some(stand_ins.to_owned()),
            sysroots,
        })
    }

    /// Lets `command` and its children load the libraries. Call it once `LD_LIBRARY_PATH` has been
    /// set for the runtime. A record of [unavailable calls](Self::unavailable_call) goes in `folder`.
    pub fn offer_to(&self, command: &mut Command, folder: &Path) -> Result<()> {
        const SEARCH: &str = "LD_LIBRARY_PATH";
        let Some(stand_ins) = &self.stand_ins else {
            return Ok(());
        };
        let log = folder.join(LOG_FILE);
        fs::write(&log, "").at(&log)?;
        let search = match command.get_envs().find(|(name, _)| *name == SEARCH) {
            Some((_, value)) => value.map(OsString::from),
            None => env::var_os(SEARCH),
        };
        let search: Vec<_> = search.into_iter().chain([stand_ins.into()]).collect();
        let real = self.sysroots.iter().map(|root| root.library_dir().into());
        command
            .env(SEARCH, search.join(":".as_ref()))
            .env(
                PATH_VARIABLE,
                real.collect::<Vec<OsString>>().join(":".as_ref()),
            )
            .env(LOG_VARIABLE, log);
        // Debian keeps rocBLAS's kernels in a folder that is named after its version.
        for sysroot in &self.sysroots {
            let versions = fs::read_dir(sysroot.library_dir().join("rocblas"));
            for version in versions.into_iter().flatten().flatten() {
                command.env("ROCBLAS_TENSILE_LIBPATH", version.path().join("library"));
            }
        }
        Ok(())
    }

    /// The first call of a stand-in by a command that was [offered](Self::offer_to) this `folder`.
    pub fn unavailable_call(folder: &Path) -> Option<UnavailableCall> {
        let log = fs::read_to_string(folder.join(LOG_FILE)).ok()?;
        let (file, function) = log.lines().next()?.split_once(' ')?;
        Some(UnavailableCall {
            library: Library::of_file(file)?,
            function: function.to_owned(),
        })
    }
}
