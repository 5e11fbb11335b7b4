//! rocBLAS's matrix products, which run hand-tuned MFMA kernels, against the host's.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use wavelift_arch::Target;
use wavelift_toolchain::{Toolchain, output_of};

use super::{emulated, install};

pub fn run() -> Result<()> {
    let (runtime, folder) = (emulated::runtime()?, tempfile::tempdir()?);
    let source = folder.path().join("gemm.cpp");
    fs::write(&source, include_str!("gemm.cpp"))?;
    let mut command = with_rocblas(&source, folder.path(), &runtime)?;
    print!("{}", emulated::run(&mut command, Target::Gfx942, &runtime)?);
    Ok(())
}

/// Builds `source` in `folder`, and gives the command that runs it with Debian's rocBLAS.
pub fn with_rocblas(source: &Path, folder: &Path, runtime: &Path) -> Result<Command> {
    let (sysroot, program) = (install("librocblas-dev")?, folder.join("with-rocblas"));
    output_of(
        Toolchain::get()?
            .clang()
            .args(["-O2", "-Wl,--allow-shlib-undefined", "-idirafter"])
            .args([&sysroot.root().join("usr/include"), source])
            .arg(sysroot.library_dir().join("librocblas.so"))
            .arg(runtime.join("libamdhip64.so"))
            .arg("-o")
            .arg(&program),
    )?;
    // The kernels lie in a folder that is named after the library's version.
    let mut versions = fs::read_dir(sysroot.library_dir().join("rocblas"))?;
    let version = versions.next().context("rocBLAS has no kernels")??;
    let mut command = sysroot.command(program, &[runtime]);
    command.env("ROCBLAS_TENSILE_LIBPATH", version.path().join("library"));
    Ok(command)
}
