use std::{fmt, process::ExitCode};

use anyhow::Result;
use serde::Serialize;
use wavelift_toolchain::{Origin, SYCL_LICENCE, SyclToolchain};

use super::migrate::Language;
use crate::{output::FormatArgs, runtime};

/// Find or install the toolchain, check it, and say what is used
#[derive(clap::Args)]
pub struct Args {
    /// The language to set up for. SYCL's compiler is Intel's, and is not open source
    #[arg(value_enum, default_value = "hip")]
    language: Language,
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Serialize)]
struct Report {
    origin: String,
    #[serde(skip)]
    is_installed_rocm: bool,
    compiler: String,
    compiler_version: String,
    hip_version: String,
    include_dir: String,
    runtime_dir: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.language == Language::Sycl {
        args.output
            .print(&SyclReport::new(&SyclToolchain::get()?)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let toolchain = runtime::toolchain()?;
    toolchain.check()?;
    args.output.print(&Report {
        origin: toolchain.origin().to_string(),
        is_installed_rocm: toolchain.origin() == Origin::Rocm,
        compiler: toolchain.tool("clang++")?.display().to_string(),
        compiler_version: toolchain.compiler_version()?,
        hip_version: toolchain
            .hip_version()
            .map(|part| part.to_string())
            .join("."),
        include_dir: toolchain.include_dir().display().to_string(),
        runtime_dir: runtime::folder()?.display().to_string(),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_installed_rocm {
            writeln!(f, "toolchain  the installed ROCm")?;
        } else {
            writeln!(f, "toolchain  in Wavelift's cache, from {}", self.origin)?;
        }
        writeln!(
            f,
            "compiler   {}\n           {}",
            self.compiler_version, self.compiler
        )?;
        writeln!(
            f,
            "headers    HIP {}\n           {}",
            self.hip_version, self.include_dir
        )?;
        writeln!(
            f,
            "runtime    the emulated libamdhip64\n           {}",
            self.runtime_dir
        )
    }
}

#[derive(Serialize)]
struct SyclReport {
    origin: &'static str,
    compiler: String,
    compiler_version: String,
    device: String,
    /// Unset for an installation of the user's own.
    licence: Option<&'static str>,
    licence_file: Option<String>,
}

impl SyclReport {
    fn new(toolchain: &SyclToolchain) -> Result<Self> {
        let is_own = toolchain.is_users_own();
        Ok(Self {
            origin: if is_own {
                "the icpx on PATH"
            } else {
                "in Wavelift's cache, from conda-forge"
            },
            compiler: toolchain.compiler().display().to_string(),
            compiler_version: toolchain.compiler_version()?,
            device: toolchain.cpu_device()?,
            licence: (!is_own).then_some(SYCL_LICENCE),
            licence_file: toolchain
                .licence_file()
                .map(|file| file.display().to_string()),
        })
    }
}

impl fmt::Display for SyclReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "toolchain  {}", self.origin)?;
        if let Some((licence, file)) = self.licence.zip(self.licence_file.as_ref()) {
            writeln!(f, "licence    {licence}\n           {file}")?;
        }
        writeln!(
            f,
            "compiler   {}\n           {}",
            self.compiler_version, self.compiler
        )?;
        writeln!(f, "device     {}", self.device)
    }
}
