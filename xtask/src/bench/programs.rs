//! Builds the programs in `benches/`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;
use wavelift_arch::Target;
use wavelift_toolchain::{Package, Sysroot, Toolchain, output_of};

use crate::conformance::{emulated, gemm};

pub struct Programs {
    pub runtime: PathBuf,
    toolchain: Toolchain,
    targets: Vec<Target>,
    folder: TempDir,
}

fn in_repository(path: &str) -> PathBuf {
    crate::repository().join(path)
}

impl Programs {
    pub fn new(targets: &[Target]) -> Result<Self> {
        let runtime = emulated::runtime()?;
        Ok(Self {
            toolchain: Toolchain::get()?.with_runtime(&runtime),
            runtime,
            targets: targets.to_vec(),
            folder: tempfile::tempdir()?,
        })
    }

    fn build(&self, name: &str, more: Vec<OsString>) -> Result<PathBuf> {
        let program = self.folder.path().join(name);
        if !program.exists() {
            let mut arguments: Vec<OsString> = self
                .targets
                .iter()
                .map(|target| format!("--offload-arch={target}").into())
                .collect();
            let source = in_repository(&format!("benches/{name}.hip"));
            arguments.extend(
                ["-O3".into(), source, "-o".into(), program.clone()].map(PathBuf::into_os_string),
            );
            output_of(&mut self.toolchain.hipcc(arguments.into_iter().chain(more)))?;
        }
        Ok(program)
    }

    fn with_host_versions(&self, name: &str) -> Result<impl Fn() -> Command + use<>> {
        let host = self.folder.path().join("host.o");
        output_of(
            Command::new(self.toolchain.tool("clang++")?)
                .args([
                    "-c",
                    "-O2",
                    "-fno-vectorize",
                    "-fno-slp-vectorize",
                    "-fPIC",
                    "-o",
                ])
                .args([&host, &in_repository("benches/host.cpp")]),
        )?;
        let program = self.build(name, vec![host.into()])?;
        Ok(move || Command::new(&program))
    }

    pub fn kernels(&self) -> Result<impl Fn() -> Command + use<>> {
        self.with_host_versions("kernels")
    }

    pub fn workloads(&self) -> Result<impl Fn() -> Command + use<>> {
        self.with_host_versions("workloads")
    }

    pub fn gemm(&self) -> Result<impl Fn() -> Command + use<>> {
        let targets: Vec<String> = self.targets.iter().map(Target::to_string).collect();
        output_of(
            emulated::wavelift()
                .args([
                    "kernel",
                    "build",
                    "examples/kernels/gemm-f16.toml",
                    "--arch",
                    &targets.join(","),
                    "-o",
                ])
                .arg(self.folder.path()),
        )?;
        let sysroot = Sysroot::get(&[Package::new("libopenblas0-serial")], &[])?;
        let openblas = sysroot.library_dir().join("openblas-serial");
        let more = [
            "-I".into(),
            self.folder.path().into(),
            "-Wl,--allow-shlib-undefined".into(),
            "-L".into(),
            openblas.clone().into(),
            "-l:libopenblas.so.0".into(),
        ];
        let (program, runtime) = (self.build("gemm", more.into())?, self.runtime.clone());
        Ok(move || sysroot.command(&program, &[&runtime, &openblas]))
    }

    pub fn start_up(&self) -> Result<Command> {
        gemm::with_rocblas(
            &in_repository("benches/start_up.cpp"),
            self.folder.path(),
            &self.runtime,
        )
    }
}
