//! The SYCL compiler, DPC++, with its CPU device, oneDPL and oneMKL.

mod install;

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Cache, Error, Result, error::AtPath, host, output_of};

/// The terms that the compiler and the CPU device come under. They are not open source.
pub const SYCL_LICENCE: &str = "the Intel End User License Agreement for Developer Tools";

/// A library that is installed when a program first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SyclLibrary {
    Dpl,
    Mkl,
}

impl SyclLibrary {
    /// Those that a source's `text` includes.
    pub fn named_in(text: &str) -> impl Iterator<Item = Self> {
        let all = [(Self::Dpl, "<oneapi/dpl/"), (Self::Mkl, "<oneapi/mkl")];
        all.into_iter()
            .filter(|(_, path)| text.contains(path))
            .map(|(library, _)| library)
    }
}

/// `icpx`, and the folders that it and its programs need.
#[derive(Clone, Debug)]
pub struct SyclToolchain {
    compiler: PathBuf,
    /// The compiler's and then the libraries'. Empty for an installation of the user's own.
    prefixes: Vec<PathBuf>,
    mkl: Option<PathBuf>,
}

impl SyclToolchain {
    /// The `icpx` on `PATH`, or else the one in the cache, which is installed on first use.
    pub fn get() -> Result<Self> {
        let (compiler, prefixes) = match host::find_program("icpx") {
            Some(own) => (own, Vec::new()),
            None => {
                let prefix = install::compiler(&Cache::of_user()?)?;
                (prefix.join("bin/icpx"), vec![prefix])
            }
        };
        Ok(Self {
            compiler,
            prefixes,
            mkl: None,
        })
    }

    /// Adds `library`, unless the installation is the user's own, which brings its own.
    pub fn add(&mut self, library: SyclLibrary) -> Result<()> {
        if !self.is_users_own() {
            let prefix = install::library(&Cache::of_user()?, library)?;
            self.mkl = self
                .mkl
                .take()
                .or((library == SyclLibrary::Mkl).then(|| prefix.clone()));
            self.prefixes
                .extend((!self.prefixes.contains(&prefix)).then_some(prefix));
        }
        Ok(())
    }

    pub fn is_users_own(&self) -> bool {
        self.prefixes.is_empty()
    }

    pub fn compiler(&self) -> &Path {
        &self.compiler
    }

    /// The text of [`SYCL_LICENCE`], for a compiler in the cache.
    pub fn licence_file(&self) -> Option<PathBuf> {
        let folder = self.prefixes.first()?.join("licensing/compiler");
        Some(fs::read_dir(folder).ok()?.next()?.ok()?.path())
    }

    /// Lets `command`, and whatever it starts, find the compiler, the libraries and the CPU device.
    pub fn offer_to(&self, command: &mut Command) {
        let Some((compiler, libraries)) = self.prefixes.split_first() else {
            return;
        };
        let within = |prefixes: &[PathBuf], folder| {
            Vec::from_iter(prefixes.iter().map(|prefix| prefix.join(folder)))
        };
        for (name, first) in [
            ("PATH", vec![compiler.join("bin")]),
            ("CPATH", within(libraries, "include")),
            ("LIBRARY_PATH", within(libraries, "lib")),
            ("LD_LIBRARY_PATH", within(&self.prefixes, "lib")),
        ] {
            let inherited = env::var_os(name).filter(|paths| !paths.is_empty());
            let all: Vec<OsString> = first.into_iter().map(Into::into).chain(inherited).collect();
            if !all.is_empty() {
                command.env(name, all.join(OsStr::new(":")));
            }
        }
        command.env(
            "OCL_ICD_VENDORS",
            compiler.join("lib/intel-ocl-cpu/libintelocl.so"),
        );
        command.envs(self.mkl.iter().map(|prefix| ("MKLROOT", prefix)));
    }

    /// `icpx` with these arguments. `-fsycl` is not among them.
    pub fn icpx(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.compiler);
        self.offer_to(&mut command);
        command.args(arguments);
        command
    }

    pub fn compiler_version(&self) -> Result<String> {
        let text = output_of(&mut self.icpx(["--version"]))?;
        Ok(text.lines().next().unwrap_or_default().to_owned())
    }

    /// The name of the CPU device. Without one, nothing can be run.
    pub fn cpu_device(&self) -> Result<String> {
        let mut list = Command::new(self.compiler.with_file_name("sycl-ls"));
        self.offer_to(&mut list);
        let devices = output_of(list.env_remove("ONEAPI_DEVICE_SELECTOR"))?;
        let cpu = devices
            .lines()
            .find(|line| line.starts_with("[opencl:cpu]"));
        let name = cpu.and_then(|line| line.split_once("] "));
        name.map(|(_, name)| name.trim().to_owned()).ok_or_else(|| {
            Error::unavailable(
                format!("{} finds no OpenCL CPU device", self.compiler.display()),
                "install Intel's CPU runtime for OpenCL, or take icpx off PATH to use the one that Wavelift installs",
            )
        })
    }

    /// A shared library that is built from `source`, plain C++, once.
    pub fn cached_library(&self, name: &str, source: &str) -> Result<PathBuf> {
        let key = crate::cache::keyed(name, &format!("{}{source}", self.compiler.display()));
        let file = format!("lib{name}.so");
        let folder = Cache::of_user()?.entry(&key, |folder| {
            let path = folder.join("source.cpp");
            fs::write(&path, source).at(&path)?;
            // It may be loaded into any process, so it needs none of the compiler's own libraries.
            let mut build = self.icpx([
                "-O1",
                "-shared",
                "-fPIC",
                "-no-intel-lib",
                "-Wl,--as-needed",
            ]);
            output_of(build.arg(path).args(["-ldl", "-o"]).arg(folder.join(&file))).map(drop)
        })?;
        Ok(folder.join(file))
    }
}
