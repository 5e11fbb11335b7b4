//! The toolchain that Wavelift installs into the cache.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    Cache, Error, Library, Origin, Package, Result, Toolchain, cache,
    debian::{self, Apt, Release},
    error::AtPath,
    host::{self, Distribution},
    output_of, progress, rpath,
};

/// The LLVM release in every name below.
const LLVM: u32 = 22;

const COMPILER: [Package; 8] = [
    Package::new("clang-22"),
    Package::new("lld-22"),
    Package::new("llvm-22"),
    // Holds `clang-offload-bundler`.
    Package::new("clang-tools-22"),
    Package::new("libllvm22"),
    Package::new("libclang-cpp22"),
    Package::new("libclang-common-22-dev"),
    // Host code's half and bfloat16 conversions, which older GCC runtimes lack.
    Package::new("libclang-rt-22-dev"),
];

const OPENMP: [Package; 1] = [Package::new("libomp-22-dev")];

const CONDA_COMPILER: [&str; 5] = ["clangxx", "lld", "clang-tools", "llvm-tools", "compiler-rt"];

const HIP: [Package; 2] = [
    rocm7("libamdhip64-dev"),
    Package::new("rocm-device-libs-22"),
];

/// What the libraries' headers include.
const SUPPORTING_HEADERS: [Package; 2] =
    [rocm7("libhipblas-common-dev"), Package::new("libdrm-dev")];

pub(crate) const fn rocm7(name: &'static str) -> Package {
    Package::new(name).at_least("7").below("8")
}

/// A package client that can supply the compiler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Client {
    Apt,
    Conda,
}

impl Client {
    fn entry(self) -> String {
        match self {
            Self::Apt => format!("llvm{LLVM}-{}", Distribution::of_host().tag()),
            Self::Conda => format!("llvm{LLVM}-conda-{}", std::env::consts::ARCH),
        }
    }

    fn bin_dir(self, tree: &Path) -> PathBuf {
        match self {
            Self::Apt => tree.join(format!("usr/lib/llvm-{LLVM}/bin")),
            Self::Conda => tree.join("env/bin"),
        }
    }

    fn fetch(self, cache: &Cache, tree: &Path) -> Result<()> {
        match self {
            Self::Apt => fetch_with_apt(cache, tree),
            Self::Conda => fetch_with_conda(tree),
        }
    }
}

/// Returns the toolchain in the cache, installing it with the first of `clients` that can.
pub(crate) fn get(cache: &Cache, clients: &[Client]) -> Result<Toolchain> {
    let headers = Library::ALL.iter().filter_map(Library::package);
    let headers: Vec<_> = headers.chain(SUPPORTING_HEADERS).collect();
    let name = cache::keyed(&format!("hip7-llvm{LLVM}"), &format!("{headers:?}"));
    let hip = cache.entry(&name, |tree| {
        let purpose = "HIP 7's headers and device libraries";
        let choose = |apt: &Apt| apt.choose(&HIP, &headers);
        debian::install(&Apt::of_newer_suites(cache)?, purpose, tree, choose)
    })?;
    let toolchain = |client: Client, tree: &Path| {
        let bitcode = format!("usr/lib/llvm-{LLVM}/lib/clang/{LLVM}/amdgcn/bitcode");
        let origin = match client {
            Client::Apt => Origin::Apt,
            Client::Conda => Origin::Conda,
        };
        Toolchain::new(
            origin,
            client.bin_dir(tree),
            hip.join("usr"),
            Some(hip.join(bitcode)),
        )
    };
    for &client in clients {
        let tree = cache.path(&client.entry());
        if tree.is_dir() {
            return toolchain(client, &tree)?.with_stand_ins(cache);
        }
    }
    let mut causes = Vec::new();
    for &client in clients {
        let installed = cache.entry(&client.entry(), |tree| {
            client.fetch(cache, tree)?;
            toolchain(client, tree)?.check()
        });
        match installed {
            Ok(tree) => return toolchain(client, &tree)?.with_stand_ins(cache),
            Err(Error::Unavailable { cause, .. }) => causes.push(cause),
            Err(error) => causes.push(error.to_string()),
        }
    }
    Err(Error::unavailable(
        format!("cannot install clang {LLVM}:\n  {}", causes.join("\n  ")),
        Distribution::of_host().toolchain_remedy(),
    ))
}

fn fetch_with_apt(cache: &Cache, tree: &Path) -> Result<()> {
    let choose = |apt: &Apt| {
        let mut chosen = apt.choose(&COMPILER, &OPENMP)?;
        let missing = apt.missing_for(chosen.iter().map(|release| release.name.as_str()))?;
        // Of all that the packages ask for, the tools that we run need only shared libraries. The
        // C library must stay the loader's own.
        let is_needed = |release: &Release| {
            let name = release.name.as_str();
            let unused = [
                "libc6",
                "libc-",
                "libclang1",
                "libllvm",
                "libgc1",
                "libpython",
                "libobjc",
                "lib32",
            ];
            name.starts_with("lib")
                && !name.ends_with("-dev")
                && !unused.iter().any(|prefix| name.starts_with(prefix))
        };
        for release in missing.into_iter().filter(is_needed) {
            if !chosen.iter().any(|other| other.name == release.name) {
                chosen.push(release);
            }
        }
        Ok(chosen)
    };
    debian::install(
        &Apt::of_host(cache)?,
        &format!("clang {LLVM}"),
        tree,
        choose,
    )?;

    // The tools look for libraries in `../lib`.
    let bin_dir = Client::Apt.bin_dir(tree);
    for folder in ["usr/lib", "lib"].map(|lib| Path::new(lib).join(host::multiarch())) {
        for library in fs::read_dir(tree.join(&folder)).into_iter().flatten() {
            let name = library.at(tree)?.file_name();
            let link = bin_dir.with_file_name("lib").join(&name);
            if !link.is_symlink() && !link.exists() {
                symlink(Path::new("../../../..").join(&folder).join(name), &link).at(&link)?;
            }
        }
    }
    for tool in fs::read_dir(&bin_dir).at(&bin_dir)? {
        let tool = tool.at(&bin_dir)?.path();
        if !tool.is_symlink() {
            rpath::make_transitive(&tool).at(&tool)?;
        }
    }
    Ok(())
}

pub(crate) fn conda_client() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(host::find_program)
}

fn fetch_with_conda(tree: &Path) -> Result<()> {
    let client = conda_client()
        .ok_or_else(|| Error::unavailable("neither micromamba nor conda is on PATH", ""))?;
    let specs = CONDA_COMPILER.map(|name| format!("{name}={LLVM}"));
    progress(format_args!(
        "fetching {} from conda-forge with {} (about 2 GB once unpacked)",
        specs.join(" "),
        client.display()
    ));
    create_with_conda(&client, tree, &specs)
}

/// Makes the environment `env` in `tree`.
pub(crate) fn create_with_conda(client: &Path, tree: &Path, specs: &[String]) -> Result<()> {
    let mut create = Command::new(client);
    create
        .args([
            "create",
            "--yes",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(tree.join("env"))
        .args(specs)
        .stdout(std::io::stderr());
    output_of(&mut create).map(drop)
}
