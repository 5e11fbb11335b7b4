//! Checks the decoder against LLVM, and the emulator against AMD's own compiled programs.

mod agreement;
mod decoding;
mod differential;
pub mod emulated;
pub mod gemm;
mod matrix;
mod packaged;

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use wavelift_toolchain::{Package, Sysroot};

#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// Run only the cases whose target, program or name holds this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    matching: String,
    /// Run rocRAND's and rocPRIM's cases under the sanitizer, and fail on its errors
    #[arg(long)]
    sanitize: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Every opcode, with random operands, against llvm-mc
    Opcodes,
    /// Every instruction of rocRAND against llvm-objdump
    Library,
    /// The share of each target's compute opcodes that the emulator runs
    Execution,
    /// The same C++ on the host and on every target, at -O0 and -O3
    Differential,
    /// Every matrix instruction, and the loads and conversions that feed them, against the host
    Matrix,
    /// Cases from rocRAND's own tests
    Rocrand,
    /// Cases from rocPRIM's own tests
    Rocprim,
    /// rocBLAS's matrix products against the host's
    Rocblas,
}

pub fn run(args: &Args) -> Result<()> {
    let chosen = |part: &&Part| args.parts.is_empty() || args.parts.contains(part);
    let mut failed = Vec::new();
    for part in Part::value_variants().iter().filter(chosen) {
        println!("\n{part:?}");
        let start = Instant::now();
        let outcome = match part {
            Part::Opcodes => decoding::every_opcode(),
            Part::Library => decoding::rocrand(),
            Part::Execution => crate::instructions::print_shares(),
            Part::Differential => differential::run(&args.matching),
            Part::Matrix => matrix::run(&args.matching),
            Part::Rocrand => packaged::run(&packaged::ROCRAND, &args.matching, args.sanitize),
            Part::Rocprim => packaged::run(&packaged::ROCPRIM, &args.matching, args.sanitize),
            Part::Rocblas => gemm::run(),
        };
        let seconds = start.elapsed().as_secs();
        match outcome {
            Ok(()) => println!("passed in {seconds} s"),
            Err(error) => {
                println!("FAILED after {seconds} s: {error:#}");
                failed.push(part);
            }
        }
    }
    ensure!(failed.is_empty(), "these parts failed: {failed:?}");
    Ok(())
}

pub fn rocrand_library() -> Result<PathBuf> {
    let sysroot = install(packaged::ROCRAND.package)?;
    Ok(sysroot.library_dir().join("librocrand.so.1"))
}

/// A ROCm 7 package with all that it needs but HIP. ROCm 6's packages have no code for gfx942.
pub fn install(package: &'static str) -> Result<Sysroot> {
    let package = Package::new(package).at_least("7");
    Ok(Sysroot::get(
        &[package],
        &["libamdhip64-7", "libamdhip64-dev"],
    )?)
}
