//! Cases from AMD's own test programs, as Debian compiles them.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wavelift_arch::Target;

use super::{emulated, install};

pub struct Suite {
    pub package: &'static str,
    /// Paragraphs that start with `PROGRAM on TARGETS`, and go on with GoogleTest case names.
    cases: &'static str,
}

pub const ROCRAND: Suite = Suite {
    package: "librocrand1-tests",
    cases: include_str!("rocrand.txt"),
};

pub const ROCPRIM: Suite = Suite {
    package: "librocprim-tests",
    cases: include_str!("rocprim.txt"),
};

/// Cases that run in one process.
#[derive(Debug, PartialEq)]
struct Run {
    target: Target,
    program: &'static str,
    cases: Vec<String>,
}

fn parse(list: &'static str) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for paragraph in list.split("\n\n") {
        let mut lines = paragraph.lines().filter(|line| !line.starts_with('#'));
        let Some(heading) = lines.next() else {
            continue;
        };
        let (program, targets) = heading
            .split_once(" on ")
            .with_context(|| format!("`{heading}` names no target"))?;
        let cases = lines.map(expand).collect::<Result<Vec<_>>>()?.concat();
        ensure!(!cases.is_empty(), "`{heading}` has no cases");
        for target in targets.split(' ') {
            runs.push(Run {
                target: target.parse()?,
                program,
                cases: cases.clone(),
            });
        }
    }
    Ok(runs)
}

/// `a/{0..2}` stands for `a/0`, `a/1` and `a/2`, and `{a,b}` for `a` and `b`.
fn expand(case: &str) -> Result<Vec<String>> {
    let Some((before, rest)) = case.split_once('{') else {
        return Ok(vec![case.to_owned()]);
    };
    let (choices, after) = rest
        .split_once('}')
        .with_context(|| format!("`{case}` lacks a brace"))?;
    let choices: Vec<String> = match choices.split_once("..") {
        Some((first, last)) => (first.parse::<u32>()?..=last.parse()?)
            .map(|n| n.to_string())
            .collect(),
        None => choices.split(',').map(str::to_owned).collect(),
    };
    let cases = choices
        .iter()
        .map(|choice| expand(&format!("{before}{choice}{after}")));
    Ok(cases.collect::<Result<Vec<_>>>()?.concat())
}

pub fn run(suite: &Suite, matching: &str, sanitize: bool) -> Result<()> {
    let sysroot = install(suite.package)?;
    let programs = sysroot.root().join("usr/libexec/rocm").join(suite.package);
    let runtime = emulated::runtime()?;
    let (mut passed, mut tried) = (0, 0);
    for mut run in parse(suite.cases)? {
        let label = format!("{:8} {}", run.target, run.program);
        run.cases
            .retain(|case| label.contains(matching) || case.contains(matching));
        if run.cases.is_empty() {
            continue;
        }
        let mut command = sysroot.command(programs.join(run.program), &[&runtime]);
        command.arg(format!("--gtest_filter={}", run.cases.join(":")));
        let start = Instant::now();
        let manner = emulated::Manner {
            threads: None,
            sanitize,
        };
        let outcome = emulated::run_as(&mut command, run.target, &runtime, manner).and_then(
            |(output, evidence)| {
                evidence
                    .findings
                    .iter()
                    .for_each(|finding| println!("{finding}"));
                all_passed(&output, &run.cases)
            },
        );
        let (count, seconds) = (run.cases.len(), start.elapsed().as_secs_f32());
        tried += count;
        match outcome {
            Ok(()) => {
                passed += count;
                println!("{label:42} {count:3} passed in {seconds:.1} s");
            }
            Err(error) => println!("{label:42} FAILED after {seconds:.1} s: {error:#}"),
        }
    }
    println!("{passed} of {tried} cases passed");
    ensure!(tried > 0, "no case matches `{matching}`");
    ensure!(
        passed == tried,
        "{} cases are in runs that failed",
        tried - passed
    );
    Ok(())
}

/// GoogleTest exits with 0 for a case that it skipped or does not have.
fn all_passed(output: &str, cases: &[impl AsRef<str>]) -> Result<()> {
    let lacks_verdict = |case: &&str| !output.contains(&format!("[       OK ] {case} ("));
    let missing: Vec<_> = cases
        .iter()
        .map(AsRef::as_ref)
        .filter(lacks_verdict)
        .collect();
    ensure!(
        missing.is_empty(),
        "these were skipped or are unknown: {}",
        missing.join(" ")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_a_run_for_each_target() {
        let runs = parse("# Sums.\n\nsums on gfx942 gfx1100\nT/{9..10}.{A,B}\n").unwrap();
        assert_eq!(runs.len(), 2);
        assert_eq!(runs[1].cases, ["T/9.A", "T/9.B", "T/10.A", "T/10.B"]);
        assert!(parse(ROCRAND.cases).is_ok() && parse(ROCPRIM.cases).is_ok());
    }

    #[test]
    fn only_an_ok_line_passes_a_case() {
        let output = "[       OK ] sums/10.Small (3 ms)\n[  SKIPPED ] sums/1.Small (0 ms)\n";
        assert!(all_passed(output, &["sums/10.Small"]).is_ok());
        assert!(all_passed(output, &["sums/10.Small", "sums/1.Small"]).is_err());
        assert!(all_passed(output, &["sums/10.Sma"]).is_err());
    }
}
