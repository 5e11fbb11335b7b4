//! `wavelift port` on programs that need a large download or a long compilation.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wavelift_toolchain::{Package, output_of};

#[derive(clap::Args)]
pub struct Args {
    /// Run only the programs whose name holds this text
    #[arg(default_value = "")]
    matching: String,
    /// The targets, with commas between them
    #[arg(long, value_name = "LIST", default_value = "gfx942,gfx1100")]
    arch: String,
}

/// Each checks itself against the host. The libraries are those that its verdict must list.
const PROGRAMS: [(&str, &[&str], &str); 5] = [
    ("blas.cu", &["hipBLAS"], "sources"),
    ("rand.cu", &["hipRAND"], "sources"),
    ("primitives.cu", &["hipCUB", "rocThrust"], "sources"),
    ("cmake", &["hipBLAS", "hipRAND"], "cmake"),
    ("solver.cu", &["hipBLAS", "rocSOLVER"], "sources"),
];

pub fn run(args: &Args) -> Result<()> {
    let folder = crate::repository().join("tests/libraries");
    let chosen = |name: &str| name.contains(&args.matching);
    let mut failed = Vec::new();
    let mut note = |name: &'static str, outcome: Result<()>| match outcome {
        Ok(()) => println!("{name}: passed on {}", args.arch),
        Err(error) => {
            println!("{name}: FAILED: {error:#}");
            failed.push(name);
        }
    };
    for (name, libraries, build) in PROGRAMS.into_iter().filter(|(name, ..)| chosen(name)) {
        let results = port(
            &folder.join(name),
            args,
            &["--build", build, "--expect", "^PASS$"],
        );
        note(
            name,
            results.and_then(|results| all_passed(&results, libraries)),
        );
    }
    if chosen("cases.cu") {
        note("cases.cu", google_test(&folder.join("cases.cu"), args));
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

fn port(input: &Path, args: &Args, options: &[&str]) -> Result<Vec<Value>> {
    port_with(input, &[&["--arch", &args.arch], options].concat())
}

/// The results of `wavelift port`, of which there is at least one.
pub fn port_with(input: &Path, options: &[&str]) -> Result<Vec<Value>> {
    let output = crate::cargo()
        .args(["run", "--quiet", "--package", "wavelift", "--", "port"])
        .arg(input)
        .args(["--format", "json"])
        .args(options)
        .stderr(std::io::stderr())
        .output()?;
    let mut report: Value = serde_json::from_slice(&output.stdout).context("there is no report")?;
    let results: Vec<Value> = serde_json::from_value(report["results"].take())?;
    ensure!(!results.is_empty(), "nothing ran");
    Ok(results)
}

fn all_passed(results: &[Value], libraries: &[&str]) -> Result<()> {
    for result in results {
        ensure!(result["status"] == "passed", "{result:#}");
        let listed = result["libraries"].as_array().context("no libraries")?;
        for name in libraries {
            let runs = |one: &Value| one["name"] == *name && one["availability"] == "runnable";
            ensure!(listed.iter().any(runs), "{name} is not listed as runnable");
        }
    }
    Ok(())
}

/// With the real GoogleTest, built from Debian's copy of its sources.
fn google_test(source: &Path, args: &Args) -> Result<()> {
    let tree = wavelift_toolchain::unpack(&[Package::new("googletest")])?;
    let (root, scratch) = (
        tree.join("usr/src/googletest/googletest"),
        tempfile::tempdir()?,
    );
    let object = scratch.path().join("gtest.o");
    output_of(
        Command::new("c++")
            .args([
                "-std=c++17",
                "-fPIC",
                "-c",
                "src/gtest-all.cc",
                "-I.",
                "-Iinclude",
                "-o",
            ])
            .arg(&object)
            .current_dir(&root),
    )?;
    let flags = [root.join("include"), object].map(|path| path.display().to_string());
    let [headers, object] = [
        format!("--flag=-isystem{}", flags[0]),
        format!("--flag={}", flags[1]),
    ];
    for result in port(source, args, &[&headers, &object])? {
        let cases = result["cases"]
            .as_array()
            .with_context(|| format!("{result:#}"))?;
        let found: Vec<_> = cases
            .iter()
            .map(|case| [&case["name"], &case["status"]])
            .collect();
        let expected = [
            ["Count.Skips", "skipped"],
            ["Count.IsWrong", "failed"],
            ["Sizes/Blocks.Count/0", "passed"],
            ["Sizes/Blocks.Count/1", "passed"],
        ];
        ensure!(
            found == expected && result["status"] == "failed",
            "{result:#}"
        );
        // The finding is in the migrated copy.
        let failure = &cases[1]["finding"];
        let text = fs::read_to_string(failure["file"].as_str().unwrap_or_default())?;
        let index = text.lines().position(|line| line.contains("on purpose"));
        ensure!(failure["line"] == index.map_or(0, |i| i + 1), "{result:#}");
    }
    Ok(())
}
