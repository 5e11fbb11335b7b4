//! A compiler with HIP's headers and device libraries.

use std::{
    env,
    ffi::{OsStr, OsString},
    fmt, fs,
    path::{Path, PathBuf},
    process::Command,
};

use wavelift_arch::Target;

use crate::{
    Availability, Cache, Error, Library, Result,
    error::AtPath,
    hipcc,
    host::{self, Distribution},
    library::stand_in,
    managed::{self, Client},
    output_of, rocm,
};

/// Where the compiler came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    Rocm,
    Apt,
    Conda,
}

/// The spelling that `WAVELIFT_TOOLCHAIN` takes.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rocm => "rocm",
            Self::Apt => "apt",
            Self::Conda => "conda",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Toolchain {
    origin: Origin,
    bin_dir: PathBuf,
    hip_root: PathBuf,
    /// Unset where clang finds them itself.
    device_libraries: Option<PathBuf>,
    hip_version: [u32; 3],
    runtime_dir: Option<PathBuf>,
    /// Unset where an installed ROCm brings the real libraries.
    stand_ins: Option<PathBuf>,
}

impl Toolchain {
    /// An installed ROCm, or else the toolchain in the user's cache, which is installed on first
    /// use. Once there is one, this only looks at a few files.
    pub fn get() -> Result<Self> {
        let managed = |clients| managed::get(&Cache::of_user()?, clients);
        let choice = env::var_os("WAVELIFT_TOOLCHAIN").unwrap_or_default();
        match &*choice.to_string_lossy() {
            "" => rocm::find().map_or_else(|| managed(&[Client::Apt, Client::Conda]), Ok),
            "apt" => managed(&[Client::Apt]),
            "conda" => managed(&[Client::Conda]),
            "rocm" => rocm::find().ok_or_else(|| {
                Error::unavailable(
                    "WAVELIFT_TOOLCHAIN asks for an installed ROCm, and none of version 6 or later \
                     was found",
                    "set ROCM_PATH to it, or unset WAVELIFT_TOOLCHAIN",
                )
            }),
            other => Err(Error::unavailable(
                format!("WAVELIFT_TOOLCHAIN is `{other}`"),
                "set it to rocm, apt or conda, or unset it",
            )),
        }
    }

    pub(crate) fn new(
        origin: Origin,
        bin_dir: PathBuf,
        hip_root: PathBuf,
        device_libraries: Option<PathBuf>,
    ) -> Result<Self> {
        let header = hip_root.join("include/hip/hip_version.h");
        let text = fs::read_to_string(&header).at(&header)?;
        let hip_version = ["MAJOR", "MINOR", "PATCH"].map(|part| {
            let definition = format!("#define HIP_VERSION_{part} ");
            let value = text.lines().find_map(|line| line.strip_prefix(&definition));
            value
                .and_then(|value| value.trim().parse().ok())
                .unwrap_or(0)
        });
        Ok(Self {
            origin,
            bin_dir,
            hip_root,
            device_libraries,
            hip_version,
            runtime_dir: None,
            stand_ins: None,
        })
    }

    pub(crate) fn with_stand_ins(mut self, cache: &Cache) -> Result<Self> {
        self.stand_ins = Some(stand_in::folder(&self, cache)?);
        Ok(self)
    }

    /// The folder of the stand-ins for ROCm's libraries; an installed ROCm has none.
    pub fn stand_in_dir(&self) -> Option<&Path> {
        self.stand_ins.as_deref()
    }

    /// The folders in which a ROCm keeps its libraries, and in `cmake` their CMake packages.
    pub fn library_dirs(&self) -> [PathBuf; 3] {
        let multiarch = format!("lib/{}", host::multiarch());
        ["lib", "lib64", &multiarch].map(|folder| self.hip_root.join(folder))
    }

    /// How far a program that uses `library` can be taken, once any download is done.
    pub fn availability(&self, library: &Library) -> Availability {
        let is_in = |folder: &PathBuf| {
            let file = |name| folder.join(format!("lib{name}.so"));
            library.link_name.is_none_or(|name| file(name).exists())
        };
        if !self.include_dir().join(library.headers[0]).exists() {
            Availability::Absent
        } else if self.origin != Origin::Rocm {
            library.managed_availability()
        } else if self.library_dirs().iter().any(is_in) {
            Availability::Runnable
        } else {
            Availability::Absent
        }
    }

    /// Links against the `libamdhip64.so` in `folder`, unless an installed ROCm brings its own.
    #[must_use]
    pub fn with_runtime(mut self, folder: &Path) -> Self {
        self.runtime_dir = (self.origin != Origin::Rocm).then(|| folder.to_owned());
        self
    }

    /// Like [`Self::availability`], for a run on one target.
    pub fn availability_on(&self, library: &Library, target: Target) -> Availability {
        let has_code = self.origin == Origin::Rocm || library.is_packaged_for(target);
        match self.availability(library) {
            Availability::Runnable if !has_code => Availability::CompileOnly,
            availability => availability,
        }
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Major, minor and patch.
    pub fn hip_version(&self) -> [u32; 3] {
        self.hip_version
    }

    /// The folder that holds `hip/hip_runtime.h`.
    pub fn include_dir(&self) -> PathBuf {
        self.hip_root.join("include")
    }

    /// The path of an LLVM tool such as `clang++`, `ld.lld`, `llc`, `llvm-mc` or `llvm-objdump`.
    /// It runs as it is, with no environment variable.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let path = self.bin_dir.join(name);
        if path.is_file() {
            return Ok(path);
        }
        Err(Error::unavailable(
            format!("the toolchain has no {}", path.display()),
            "set WAVELIFT_TOOLCHAIN=apt or WAVELIFT_TOOLCHAIN=conda to use a complete LLVM",
        ))
    }

    /// `clang++`, told where HIP is and nothing more.
    pub fn clang(&self) -> Command {
        let joined = |flag: &str, path: &Path| {
            let mut argument = OsString::from(flag);
            argument.push(path);
            argument
        };
        let mut clang = Command::new(self.bin_dir.join("clang++"));
        clang.arg("--start-no-unused-arguments");
        clang.arg(joined("--rocm-path=", &self.hip_root));
        clang.arg(joined("--hip-path=", &self.hip_root));
        if let Some(folder) = &self.device_libraries {
            clang.arg(joined("--rocm-device-lib-path=", folder));
        }
        let libraries = self.runtime_dir.iter().chain(&self.stand_ins);
        clang.args(libraries.map(|folder| joined("-L", folder)));
        if self.origin == Origin::Conda {
            // Its configuration files name conda's own old C library and its install folder.
            clang.args(["--no-default-config", "--sysroot=/", "--gcc-toolchain=/usr"]);
        }
        if self.origin != Origin::Rocm {
            // The link flags are AMD's own build's defaults.
            clang.args(["--rtlib=compiler-rt", "--unwindlib=libgcc", "-fuse-ld=lld"]);
        }
        // Clang searches its HIP last, after an older one in `/usr/include`.
        if self.hip_root != Path::new("/usr") {
            clang.arg("-isystem").arg(self.include_dir());
        }
        clang.args(["-D__HIP_PLATFORM_AMD__=1", "--end-no-unused-arguments"]);
        clang
    }

    /// What `hipcc` would run for these arguments: C++ sources are HIP, the default is `-O3`, and
    /// without `--offload-arch` the targets are [`wavelift_arch::Target::DEFAULTS`].
    ///
    /// Only an installed ROCm brings a `libamdhip64.so`; to link, see [`Self::with_runtime`].
    pub fn hipcc(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let arguments = arguments.into_iter().map(|a| a.as_ref().to_owned());
        let arguments = hipcc::translate(arguments, |name| env::var(name).ok());
        let mut clang = self.clang();
        if arguments.iter().any(|argument| argument == "-fopenmp") {
            // The OpenMP runtime is beside the compiler, where no loader looks.
            clang.args([
                "--start-no-unused-arguments",
                "-Xlinker",
                "-rpath",
                "-Xlinker",
            ]);
            clang.arg(self.bin_dir.with_file_name("lib"));
            clang.arg("--end-no-unused-arguments");
        }
        clang.args(arguments);
        clang
    }

    /// The first line of `clang++ --version`.
    pub fn compiler_version(&self) -> Result<String> {
        let text = output_of(self.clang().arg("--version"))?;
        Ok(text.lines().next().unwrap_or_default().to_owned())
    }

    /// Compiles a kernel, which takes every part: driver, headers, device libraries and linker.
    pub fn check(&self) -> Result<()> {
        let folder = tempfile::tempdir().at(&env::temp_dir())?;
        let source = "#include <hip/hip_runtime.h>\n\
                      __global__ void probe(float* x) { x[threadIdx.x] = sinf(*x); }\n";
        fs::write(folder.path().join("probe.hip"), source).at(folder.path())?;
        let mut compile = self.hipcc(["--offload-arch=gfx942", "--genco", "probe.hip"]);
        match output_of(compile.current_dir(folder.path())) {
            Ok(_) => Ok(()),
            Err(error) => Err(Error::unavailable(
                format!("the toolchain cannot compile a kernel (is g++ installed?): {error}"),
                Distribution::of_host().toolchain_remedy(),
            )),
        }
    }
}
