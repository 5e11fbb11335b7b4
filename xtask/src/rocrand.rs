//! Runs every case of Debian's rocRAND tests, and counts how each ends.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Context, Result, ensure};
use wavelift_arch::Target;
use wavelift_toolchain::{Sysroot, output_of};

use crate::conformance::{emulated, install};

const PACKAGE: &str = "librocrand1-tests";
/// The unit of CPU time in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = Target::Gfx942)]
    arch: Target,
    /// Stop a case that has used this much CPU time
    #[arg(long, default_value = "60")]
    case_seconds: f64,
    /// Run only the programs whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    matching: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Passed,
    /// By the test itself.
    Skipped,
    TimedOut,
    Failed,
}

#[derive(Default)]
struct Totals {
    cases: BTreeMap<Outcome, usize>,
    seconds: f64,
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {:.0} s of CPU time", self.cases, self.seconds)
    }
}

struct Suite<'a> {
    args: &'a Args,
    sysroot: Sysroot,
    runtime: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let suite = Suite {
        args,
        sysroot: install(PACKAGE)?,
        runtime: emulated::runtime()?,
    };
    let folder = suite.sysroot.root().join("usr/libexec/rocm").join(PACKAGE);
    let mut names = fs::read_dir(&folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<Result<Vec<_>>>()?;
    names.retain(|name| name.starts_with("test_") && name.contains(&args.matching));
    names.sort();
    let mut all = Totals::default();
    for name in &names {
        let totals = suite.program(&folder.join(name))?;
        println!("{name}: {totals}");
        all.seconds += totals.seconds;
        for (outcome, count) in totals.cases {
            *all.cases.entry(outcome).or_default() += count;
        }
    }
    println!("{} programs: {all}", names.len());
    ensure!(all.cases.contains_key(&Outcome::Passed), "no case passed");
    ensure!(
        !all.cases.contains_key(&Outcome::Failed),
        "some cases failed"
    );
    Ok(())
}

impl Suite<'_> {
    fn command(&self, program: &Path) -> Command {
        self.sysroot.command(program, &[&self.runtime])
    }

    /// After a crash or a time-out, a new process takes the cases that are left.
    fn program(&self, program: &Path) -> Result<Totals> {
        let mut left = listed(&output_of(self.command(program).arg("--gtest_list_tests"))?);
        let mut totals = Totals::default();
        while !left.is_empty() {
            let (folder, mut command) = (tempfile::tempdir()?, self.command(program));
            let emulation = emulated::attach(
                &mut command,
                self.args.arch,
                &self.runtime,
                emulated::Manner::on_threads(1),
                folder.path(),
            )?;
            let log = folder.path().join("output");
            let file = File::create(&log)?;
            command.arg(format!("--gtest_filter={}", left.join(":")));
            let child = command.stdout(file.try_clone()?).stderr(file).spawn()?;
            let (seconds, cut_short) = self.watch(child, &log)?;
            totals.seconds += seconds;
            let has_erred = emulation
                .evidence()?
                .findings
                .iter()
                .any(|finding| finding.is_error());
            let ended = outcomes(&String::from_utf8_lossy(&fs::read(&log)?), cut_short);
            ensure!(!ended.is_empty(), "{} ran no case", program.display());
            for (case, outcome) in ended {
                let outcome = if has_erred && outcome == Outcome::Passed {
                    Outcome::Failed
                } else {
                    outcome
                };
                if outcome >= Outcome::TimedOut {
                    println!("  {outcome:?}: {case}");
                }
                left.retain(|other| *other != case);
                *totals.cases.entry(outcome).or_default() += 1;
            }
        }
        Ok(totals)
    }

    /// Gives the CPU time used, and the outcome of a case that began and did not end.
    fn watch(&self, mut child: Child, log: &Path) -> Result<(f64, Outcome)> {
        let (mut cases, mut case_start) = (0, 0.0);
        loop {
            thread::sleep(Duration::from_millis(50));
            let seconds = cpu_seconds(&child)?;
            if child.try_wait()?.is_some() {
                return Ok((seconds, Outcome::Failed));
            }
            let begun = String::from_utf8_lossy(&fs::read(log)?)
                .matches("[ RUN      ]")
                .count();
            if begun != cases {
                (cases, case_start) = (begun, seconds);
            } else if seconds - case_start > self.args.case_seconds {
                child.kill()?;
                child.wait()?;
                return Ok((seconds, Outcome::TimedOut));
            }
        }
    }
}

fn cpu_seconds(child: &Child) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/stat", child.id()))?;
    let (_, fields) = status.rsplit_once(')').context("no process status")?;
    let ticks = fields
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

/// GoogleTest lists a suite, and then its cases indented. It does not run disabled ones.
fn listed(listing: &str) -> Vec<String> {
    let (mut suite, mut cases) = ("", Vec::new());
    for line in listing.lines() {
        match line.split_whitespace().next() {
            Some(case) if line.starts_with(' ') => cases.push(format!("{suite}{case}")),
            name => suite = name.unwrap_or_default(),
        }
    }
    cases.retain(|case| !case.contains("DISABLED_"));
    cases
}

fn outcomes(output: &str, cut_short: Outcome) -> Vec<(String, Outcome)> {
    let outcome = |part: &str| {
        let case = part.lines().next()?;
        let says = |verdict: &str| {
            part.contains(&format!("{verdict} ] {case} ("))
                || part.contains(&format!("{verdict} ] {case}, where"))
        };
        let verdicts = [
            ("OK", Outcome::Passed),
            ("SKIPPED", Outcome::Skipped),
            ("FAILED ", Outcome::Failed),
        ];
        let verdict = verdicts.into_iter().find(|(word, _)| says(word));
        Some((
            case.to_owned(),
            verdict.map_or(cut_short, |(_, outcome)| outcome),
        ))
    };
    output
        .split("[ RUN      ] ")
        .skip(1)
        .filter_map(outcome)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_gets_its_own_verdict() {
        let output = "[ RUN      ] a.b\n[       OK ] a.b (1 ms)\n[ RUN      ] a.c/0\n[  FAILED  ] a.c/0, where T = int (0 ms)\n[ RUN      ] a.d\n";
        let verdicts: Vec<_> = outcomes(output, Outcome::TimedOut)
            .into_iter()
            .map(|(_, outcome)| outcome)
            .collect();
        assert_eq!(
            verdicts,
            [Outcome::Passed, Outcome::Failed, Outcome::TimedOut]
        );
        assert_eq!(
            listed("Running\na/0.  # T = int\n  b\n  DISABLED_c\n"),
            ["a/0.b"]
        );
    }
}
