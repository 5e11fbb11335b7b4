//! Times `wavelift migrate` against hipify-perl, and checks that it grows linearly.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use wavelift_toolchain::{Package, Sysroot, unpack};

const MEGABYTE: usize = 1_000_000;
const WANTED_RATIO: f64 = 15.0;
/// How much more a megabyte may cost in the largest input than in the smallest.
const WORST_GROWTH: f64 = 1.5;

#[derive(clap::Args)]
pub struct Args {
    /// The program to time, built with --release
    #[arg(long, default_value = "target/release/wavelift")]
    wavelift: PathBuf,
    /// Repeat the .cu and .cuh files below this folder [default: tests/cases]
    #[arg(long)]
    sources: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Cost {
    cpu_seconds: f64,
    wall_seconds: f64,
    peak_megabytes: f64,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        args.wavelift.is_file(),
        "{} is missing; run `cargo build --release`",
        args.wavelift.display()
    );
    let hipify = unpack(&[Package::new("hipify-perl")])?.join("usr/bin/hipify-perl");
    let tools = Sysroot::get(&[Package::new("time")], &[])?;
    let mut texts = Vec::new();
    let cases = crate::repository().join("tests/cases");
    read_sources(args.sources.as_ref().unwrap_or(&cases), &mut texts)?;
    ensure!(
        texts.iter().any(|text| !text.is_empty()),
        "there is no CUDA source to repeat"
    );
    let migrate = |input: &Path| {
        let best = (0..3).map(|_| {
            let output = tempfile::tempdir()?;
            measure(
                &tools,
                &args.wavelift,
                [
                    "migrate".as_ref(),
                    input.as_os_str(),
                    "-o".as_ref(),
                    output.path().as_os_str(),
                ],
            )
        });
        let costs = best.collect::<Result<Vec<_>>>()?.into_iter();
        costs
            .min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds))
            .context("nothing ran")
    };

    println!("| Program | Input | CPU, s | Wall, s | Peak memory, MB |\n|---|---|---:|---:|---:|");
    let row = |program: &str, input: String, cost: Cost| {
        println!(
            "| {program} | {input} | {:.2} | {:.2} | {:.0} |",
            cost.cpu_seconds, cost.wall_seconds, cost.peak_megabytes
        );
    };
    let mut ratio = 0.0;
    for is_one_file in [false, true] {
        let mut costs = Vec::new();
        for megabytes in [5, 15, 50] {
            let folder = tempfile::tempdir()?;
            let files = write_input(folder.path(), &texts, megabytes * MEGABYTE, is_one_file)?;
            let input = format!("{megabytes} MB in {}", files.len());
            let cost = migrate(folder.path())?;
            row("migrate", input.clone(), cost);
            costs.push([cost.cpu_seconds, cost.peak_megabytes].map(|cost| cost / megabytes as f64));
            if megabytes == 5 && !is_one_file {
                let options = ["-inplace", "-quiet-warnings"].map(OsStr::new).into_iter();
                let theirs = measure(
                    &tools,
                    &hipify,
                    options.chain(files.iter().map(|file| file.as_os_str())),
                )?;
                row("hipify-perl", input, theirs);
                ratio = theirs.cpu_seconds / cost.cpu_seconds;
            }
        }
        let is_linear = costs[0]
            .iter()
            .zip(costs[2])
            .all(|(small, large)| large <= small * WORST_GROWTH);
        ensure!(is_linear, "time or memory grows faster than the input");
    }
    println!("\nmigrate is {ratio:.0} times as fast as hipify-perl, by CPU time");
    ensure!(
        ratio >= WANTED_RATIO,
        "that is less than {WANTED_RATIO} times"
    );
    Ok(())
}

fn read_sources(folder: &Path, texts: &mut Vec<Vec<u8>>) -> Result<()> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    for path in paths.iter().filter(|path| !path.is_symlink()) {
        if path.is_dir() {
            read_sources(path, texts)?;
        } else if path
            .extension()
            .is_some_and(|end| end == "cu" || end == "cuh")
        {
            texts.push(fs::read(path)?);
        }
    }
    Ok(())
}

fn write_input(
    folder: &Path,
    texts: &[Vec<u8>],
    size: usize,
    is_one_file: bool,
) -> Result<Vec<PathBuf>> {
    let mut written = 0;
    let parts = texts.iter().cycle().take_while(|text| {
        written += text.len();
        written - text.len() < size
    });
    let mut parts: Vec<_> = parts.cloned().collect();
    if is_one_file {
        parts = vec![parts.join(&b'\n')];
    }
    let files = parts.iter().enumerate().map(|(number, text)| {
        let path = folder.join(format!("{number}.cu"));
        fs::write(&path, text)?;
        Ok(path)
    });
    files.collect()
}

/// GNU time reports what the kernel counted for the process.
fn measure<'a>(
    tools: &Sysroot,
    program: &Path,
    arguments: impl IntoIterator<Item = &'a OsStr>,
) -> Result<Cost> {
    let report = tempfile::NamedTempFile::new()?;
    let mut time = tools.command(tools.root().join("usr/bin/time"), &[]);
    time.args(["--quiet", "--format=%U %S %e %M", "--output"])
        .args([report.path(), program])
        .args(arguments);
    let status = time.stdout(Stdio::null()).status()?;
    // 1 means that something has no counterpart, which is still a whole migration.
    ensure!(
        matches!(status.code(), Some(0 | 1)),
        "{} failed",
        program.display()
    );
    let numbers = fs::read_to_string(report.path())?
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<Vec<f64>, _>>()?;
    let [user, system, wall_seconds, kilobytes] = numbers[..].try_into()?;
    Ok(Cost {
        cpu_seconds: user + system,
        wall_seconds,
        peak_megabytes: kilobytes * 1024.0 / MEGABYTE as f64,
    })
}
