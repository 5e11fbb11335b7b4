//! Packaged ROCm libraries and programs, which need a newer C library than the machine may have.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    Cache, Package, Result, cache,
    debian::{self, Apt},
    host,
};

const C_AND_CPP_RUNTIMES: [Package; 3] = [
    Package::new("libc6"),
    Package::new("libstdc++6"),
    Package::new("libgcc-s1"),
];

pub(crate) const LOADER: &str = if cfg!(target_arch = "aarch64") {
    "ld-linux-aarch64.so.1"
} else {
    "ld-linux-x86-64.so.2"
};

/// Unpacks just these packages from Debian's newer suites, once, and returns the folder that holds
/// their `usr`. For headers and files to read; programs that are to run need a [`Sysroot`].
pub fn unpack(packages: &[Package]) -> Result<PathBuf> {
    tree("files", packages, &[], |apt| apt.choose(packages, &[]))
}

/// Packages from Debian's newer suites, with their dependencies and their own loader.
#[derive(Clone, Debug)]
pub struct Sysroot {
    root: PathBuf,
}

impl Sysroot {
    /// Unpacks `packages` and what they depend on, once. Dependencies named in `left_out` are not
    /// followed: name `libamdhip64-7` there to run against the emulated runtime. A final `*` stands
    /// for the rest of a name.
    pub fn get(packages: &[Package], left_out: &[&str]) -> Result<Self> {
        let root = tree("sysroot", packages, left_out, |apt| {
            let mut chosen = apt.choose(&[packages, &C_AND_CPP_RUNTIMES].concat(), &[])?;
            apt.add_dependencies(&mut chosen, left_out)?;
            Ok(chosen)
        })?;
        Ok(Self { root })
    }

    /// What [`Self::get`] would give, if that needs no download.
    pub(crate) fn installed(packages: &[Package], left_out: &[&str]) -> Option<Self> {
        let root = Cache::of_user()
            .ok()?
            .path(&entry_name("sysroot", packages, left_out));
        root.is_dir().then_some(Self { root })
    }

    /// The folder that holds `usr`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn library_dir(&self) -> PathBuf {
        self.root.join("usr/lib").join(host::multiarch())
    }

    /// Starts `program` with this sysroot's loader, which looks in `first` and then in the sysroot.
    pub fn command(&self, program: impl AsRef<OsStr>, first: &[&Path]) -> Command {
        let mut search = OsString::new();
        for folder in first {
            search.push(folder);
            search.push(":");
        }
        search.push(self.library_dir());
        let mut command = Command::new(self.library_dir().join(LOADER));
        command.arg("--library-path").arg(search).arg(program);
        command
    }
}

fn tree(
    kind: &str,
    packages: &[Package],
    left_out: &[&str],
    choose: impl Fn(&Apt) -> Result<Vec<debian::Release>>,
) -> Result<PathBuf> {
    let cache = Cache::of_user()?;
    cache.entry(&entry_name(kind, packages, left_out), |tree| {
        debian::install(
            &Apt::of_newer_suites(&cache)?,
            &listed(packages),
            tree,
            choose,
        )
    })
}

fn listed(packages: &[Package]) -> String {
    let names: Vec<String> = packages.iter().map(Package::to_string).collect();
    names.join(", ")
}

fn entry_name(kind: &str, packages: &[Package], left_out: &[&str]) -> String {
    let first = packages.first().map_or("base", |package| package.name);
    let key = format!(
        "{};{};{}",
        listed(packages),
        left_out.join(","),
        host::multiarch()
    );
    cache::keyed(&format!("{kind}-{first}"), &key)
}
