//! DPC++ comes from conda-forge and its libraries from PyPI, each through a client that knows where that is.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use super::{SYCL_LICENCE, SyclLibrary};
use crate::{Cache, Error, Package, Result, error::AtPath, host, managed, output_of, progress};

const VERSION: &str = "2025.3.2";
const COMPILER: [&str; 2] = ["dpcpp_impl_linux-64", "intel-opencl-rt"];
/// For host code that is built with `-fopenmp`.
const OPENMP: &str = "llvm-openmp";
const DPL: [&str; 1] = ["onedpl-devel==2022.10.0"];
const MKL: [&str; 4] = [
    "mkl==2025.3.1",
    "mkl-include==2025.3.1",
    "onemkl-sycl-blas==2025.3.1",
    "onemkl-sycl-include==2025.3.1",
];

/// The conda project's own installer library, for a machine that has no conda client.
const INSTALLER: &str = "py-rattler>=0.28,<0.31";
/// It has no command, so this calls it. The arguments are a prefix, a download folder and packages.
const INSTALLER_CALL: &str = "import asyncio, rattler, sys; _, prefix, downloads, *packages = sys.argv; \
    found = asyncio.run(rattler.solve(['conda-forge'], packages, gateway=rattler.Gateway(cache_dir=downloads), virtual_packages=rattler.VirtualPackage.detect())); \
    asyncio.run(rattler.install(found, prefix, cache_dir=downloads, show_progress=False))";

/// Returns the prefix that holds `bin/icpx`.
pub(super) fn compiler(cache: &Cache) -> Result<PathBuf> {
    if env::consts::ARCH != "x86_64" {
        return Err(Error::unavailable(
            "DPC++ is packaged for x86-64 only",
            "build it from source, and put its icpx on PATH",
        ));
    }
    let tree = cache.entry(&format!("dpcpp-{VERSION}"), |tree| {
        progress(format_args!(
            "installing Intel's oneAPI DPC++ compiler and OpenCL CPU runtime {VERSION}. They are not open source: \
             using them means accepting {SYCL_LICENCE}. They take 3 GB"
        ));
        let mut packages = Vec::from(COMPILER.map(|name| format!("{name}={VERSION}")));
        packages.push(OPENMP.to_owned());
        match managed::conda_client() {
            Some(client) => managed::create_with_conda(&client, tree, &packages)?,
            None => create_without_conda(tree, &packages)?,
        }
        // icpx searches the environment's own headers only with -fsycl.
        let link = tree.join("env/opt/compiler/include/omp.h");
        symlink("../../../include/omp.h", &link).at(&link)
    })?;
    Ok(tree.join("env"))
}

fn create_without_conda(tree: &Path, packages: &[String]) -> Result<()> {
    let scratch = tree.join("installer");
    progress(format_args!(
        "fetching {} from conda-forge with {INSTALLER}, which pip fetches first",
        packages.join(" ")
    ));
    output_of(pip()?.arg("--target").arg(&scratch).arg(INSTALLER))?;
    let mut create = python()?;
    create
        .env("PYTHONPATH", &scratch)
        .args(["-c", INSTALLER_CALL]);
    output_of(
        create
            .arg(tree.join("env"))
            .arg(scratch.join("downloads"))
            .args(packages),
    )?;
    fs::remove_dir_all(&scratch).at(&scratch)
}

/// Returns the prefix that holds its `include` and `lib`.
pub(super) fn library(cache: &Cache, library: SyclLibrary) -> Result<PathBuf> {
    let (packages, name, terms): (&[&str], _, _) = match library {
        SyclLibrary::Dpl => (&DPL, "oneDPL", "Apache-2.0 with LLVM exceptions"),
        SyclLibrary::Mkl => (
            &MKL,
            "oneMKL",
            "the Intel Simplified Software License, which is not open source",
        ),
    };
    // Debian's Python puts one more folder below the prefix that it is given.
    let prefix_in = |tree: &Path| {
        Some(tree.join("local"))
            .filter(|local| local.is_dir())
            .unwrap_or(tree.to_owned())
    };
    let tree = cache.entry(&packages[0].replace("==", "-"), |tree| {
        progress(format_args!(
            "installing {name} with pip. Its licence is {terms}"
        ));
        output_of(
            pip()?
                .args(["--ignore-installed", "--prefix"])
                .arg(tree)
                .args(packages),
        )?;
        // A wheel has no links, and the linker wants each library without its version.
        let lib = prefix_in(tree).join("lib");
        for file in fs::read_dir(&lib).at(&lib)?.flatten().collect::<Vec<_>>() {
            let name = file.file_name().to_string_lossy().into_owned();
            if let Some((stem, _)) = name.split_once(".so.") {
                symlink(&name, lib.join(format!("{stem}.so"))).at(&lib)?;
            }
        }
        Ok(())
    })?;
    Ok(prefix_in(&tree))
}

fn python() -> Result<Command> {
    let program = host::find_program("python3").ok_or_else(|| {
        Error::unavailable(
            "there is no python3 to fetch SYCL's tools with",
            "install Python 3.10 or later, or put the icpx of Intel's oneAPI on PATH",
        )
    })?;
    Ok(Command::new(program))
}

/// `pip install`, by the machine's own pip or else by Debian's, and with the user's configuration.
fn pip() -> Result<Command> {
    let mut pip = python()?;
    if output_of(python()?.args(["-m", "pip", "--version"])).is_err() {
        let tree = crate::unpack(&[Package::new("python3-pip")])?;
        pip.env("PYTHONPATH", tree.join("usr/lib/python3/dist-packages"));
    }
    pip.args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-compile",
        "--only-binary=:all:",
    ]);
    pip.env("PIP_USER", "no")
        .env("PIP_REQUIRE_VIRTUALENV", "no");
    Ok(pip)
}
