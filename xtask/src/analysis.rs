//! The figures of `inspect` and `run --profile`, measured on a release build.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use wavelift_analyze::Inspection;
use wavelift_arch::Target;
use wavelift_codeobj::find_bundles;
use wavelift_toolchain::{Toolchain, output_of};

use crate::{bench, conformance};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    figure: Figure,
    /// The executable to measure [default: a release build of this checkout]
    #[arg(long, global = true)]
    wavelift: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Figure {
    /// Check every kernel of Debian's rocRAND, and time `inspect` against `llvm-objdump -d`
    Rocrand,
    /// Time the benchmark's kernels with and without `--profile`
    Overhead {
        #[arg(long, value_delimiter = ',', default_values_t = Target::DEFAULTS)]
        arch: Vec<Target>,
    },
}

pub fn run(args: &Args) -> Result<()> {
    let wavelift = match &args.wavelift {
        Some(path) => path.clone(),
        None => release_build()?,
    };
    match &args.figure {
        Figure::Rocrand => rocrand(&wavelift),
        Figure::Overhead { arch } => overhead(&wavelift, arch),
    }
}

fn release_build() -> Result<PathBuf> {
    let mut cargo = crate::cargo();
    cargo.args(["build", "--release", "--package", "wavelift"]);
    ensure!(cargo.status()?.success(), "wavelift did not build");
    Ok(env::current_exe()?.with_file_name("../release/wavelift"))
}

/// The CPU time, in seconds, of all child processes that have ended.
fn children_seconds() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let status = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = status
        .rsplit_once(") ")
        .context("/proc/self/stat has no name")?;
    let ticks = fields.split(' ').skip(13).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

fn cpu_seconds(command: &mut Command) -> Result<f64> {
    let before = children_seconds()?;
    let status = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    ensure!(status.success(), "{command:?} failed");
    Ok(children_seconds()? - before)
}

fn rocrand(wavelift: &Path) -> Result<()> {
    let library = conformance::rocrand_library()?;
    let inspect = || {
        let mut command = Command::new(wavelift);
        command.arg("inspect").arg(&library);
        command
    };
    // It fails if any check finds an error.
    let report: Inspection =
        serde_json::from_str(&output_of(inspect().args(["--format", "json"]))?)?;
    let mut counts = BTreeMap::<_, (u64, u64)>::new();
    for kernel in &report.kernels {
        let own = &kernel.resources;
        ensure!(
            own.used_vgprs <= own.vgprs
                && own.vgprs <= own.allocated_vgprs
                && own.used_sgprs <= own.sgprs,
            "{} on {} does not fit: {own:?}",
            kernel.name,
            kernel.target
        );
        let (kernels, instructions) = counts.entry(kernel.target).or_default();
        (*kernels, *instructions) = (*kernels + 1, *instructions + kernel.mix.total);
    }
    ensure!(!counts.is_empty(), "no kernel was inspected");
    for (target, (kernels, instructions)) in counts {
        println!(
            "{target:8} {kernels} kernels with {instructions} instructions fit their descriptors"
        );
    }
    println!("not inspected: {}", report.skipped_targets.join(", "));

    let (folder, mut objdump) = (
        tempfile::tempdir()?,
        Command::new(Toolchain::get()?.tool("llvm-objdump")?),
    );
    let mut objdump_seconds = 0.0;
    objdump.arg("-d").arg(folder.path().join("code"));
    for bundle in find_bundles(&fs::read(&library)?)? {
        let bundle = bundle?;
        for entry in bundle
            .entries()
            .iter()
            .filter(|one| one.target_id.target().is_some())
        {
            fs::write(folder.path().join("code"), bundle.code(entry))?;
            objdump_seconds += cpu_seconds(&mut objdump)?;
        }
    }
    println!("llvm-objdump -d: {objdump_seconds:.1} CPU-s");
    println!("inspect: {:.1} CPU-s", cpu_seconds(&mut inspect())?);
    println!("inspect -d: {:.1} CPU-s", cpu_seconds(inspect().arg("-d"))?);
    Ok(())
}

fn overhead(wavelift: &Path, targets: &[Target]) -> Result<()> {
    let programs = bench::Programs::new(targets)?;
    let program = programs.kernels()?().get_program().to_owned();
    for target in targets {
        println!("\n| {target} | Plain, ms | With `--profile`, ms | Ratio |\n|---|---|---|---|");
        for kernel in bench::KERNELS {
            let measure = |options: &[&str]| -> Result<f64> {
                let mut run = Command::new(wavelift);
                run.args(["run", "--threads", "1", "--gpu", target.name()])
                    .args(options);
                let output = output_of(run.arg("--").arg(&program).arg(kernel))?;
                let seconds = output
                    .split_whitespace()
                    .nth(2)
                    .context("it printed no timings")?;
                Ok(1e3 * seconds.parse::<f64>()?)
            };
            let (plain, profiled) = (measure(&[])?, measure(&["--profile"])?);
            println!(
                "| {kernel} | {plain:.1} | {profiled:.1} | {:.2} |",
                profiled / plain
            );
        }
    }
    Ok(())
}
