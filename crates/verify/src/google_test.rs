//! The cases of a GoogleTest program, from what it prints.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use wavelift_diagnostic::Finding;

use crate::{Status, codes};

const MAX_MESSAGE_LINES: usize = 12;

/// One case of a test program. Its status is the framework's word; the evidence that a pass needs
/// is judged for the program as a whole.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct CaseResult {
    pub name: String,
    pub status: Status,
    pub seconds: Option<f64>,
    /// Why it failed.
    pub finding: Option<Finding>,
}

#[derive(Default)]
pub(crate) struct Cases {
    pub results: Vec<CaseResult>,
    /// Announced, and never started.
    pub not_started: usize,
}

/// A case that began and never ended gets the status `unfinished`.
pub(crate) fn cases(stdout: &str, unfinished: Status) -> Cases {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let end = r"\[ +(?<end>OK|FAILED|SKIPPED) +\] (?<ended>[^\s,]+)(?:.* \((?<ms>\d+) ms\))?";
        Regex::new(&format!(
            r"\[=+\] Running (?<planned>\d+) test|\[ RUN +\] (?<began>\S+)|{end}"
        ))
        .expect("it is valid")
    });
    let (mut results, mut planned) = (Vec::new(), 0usize);
    // The name of the running case, and where its own output starts.
    let mut open: Option<(&str, usize)> = None;
    let mut close = |(name, from): (&str, usize), to, status: Status, seconds| {
        results.push(CaseResult {
            name: name.to_owned(),
            status,
            seconds,
            finding: status
                .is_failure()
                .then(|| failure(name, &stdout[from..to])),
        });
    };
    for mark in MARK.captures_iter(stdout) {
        let (whole, text) = (mark.get_match(), |name| {
            mark.name(name).map(|part| part.as_str())
        });
        if let Some(number) = text("planned") {
            planned = planned.saturating_add(number.parse().unwrap_or(0));
        } else if let Some(name) = text("began") {
            if let Some(case) = open.replace((name, whole.end())) {
                close(case, whole.start(), Status::Failed, None);
            }
        } else if let Some(case) = open.take_if(|(name, _)| Some(*name) == text("ended")) {
            let status = match text("end") {
                Some("OK") => Status::Passed,
                Some("SKIPPED") => Status::Skipped,
                _ => Status::Failed,
            };
            let milliseconds = text("ms").and_then(|ms| ms.parse::<f64>().ok());
            close(case, whole.start(), status, milliseconds.map(|ms| ms / 1e3));
        }
    }
    if let Some(case) = open {
        close(case, stdout.len(), unfinished, None);
    }
    Cases {
        not_started: planned.saturating_sub(results.len()),
        results,
    }
}

fn failure(name: &str, output: &str) -> Finding {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:(.+):(\d+)|unknown file): Failure\r?\n").expect("it is valid")
    });
    let remedy = format!("run it alone with --gtest_filter={name}");
    let Some(place) = PLACE.captures(output) else {
        return codes::CASE_FAILED
            .finding(format!("the case `{name}` failed or did not end"), remedy);
    };
    let message = PLACE.split(&output[place.get_match().end()..]).next();
    let lines = message
        .unwrap_or_default()
        .trim_end()
        .lines()
        .take(MAX_MESSAGE_LINES);
    let lines: Vec<_> = lines
        .map(|line| &line[..line.floor_char_boundary(200)])
        .collect();
    let cause = format!("the case `{name}` failed: {}", lines.join("\n    "));
    let finding = codes::CASE_FAILED.finding(cause, remedy);
    match place
        .get(1)
        .zip(place.get(2).and_then(|line| line.as_str().parse().ok()))
    {
        Some((file, line)) => finding.at(file.as_str(), line),
        None => finding,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "[==========] Running 5 tests from 2 test suites.\n\
        [ RUN      ] Sum.Small\nno newline[       OK ] Sum.Small (12 ms)\n\
        [ RUN      ] All/Sum.Wide/1\nsum é.cu:7: Failure\nExpected 3\n  got 4\n\n\
        [  FAILED  ] All/Sum.Wide/1, where GetParam() = 64 (1 ms)\n\
        [ RUN      ] Sum.Peer\n[  SKIPPED ] Sum.Peer (0 ms)\n\
        [ RUN      ] Sum.Hangs\n[  FAILED  ] All/Sum.Wide/1\n";

    #[test]
    fn each_case_gets_its_own_status() {
        let Cases {
            results,
            not_started,
        } = cases(OUTPUT, Status::TimedOut);
        let statuses: Vec<_> = results
            .iter()
            .map(|case| format!("{} {}", case.name, case.status))
            .collect();
        assert_eq!(
            statuses,
            [
                "Sum.Small passed",
                "All/Sum.Wide/1 failed",
                "Sum.Peer skipped",
                "Sum.Hangs timed-out"
            ]
        );
        assert_eq!((results[0].seconds, not_started), (Some(0.012), 1));
        let failure = results[1].finding.as_ref().unwrap().to_string();
        assert!(
            failure.starts_with("sum é.cu:7: ") && failure.contains("got 4"),
            "{failure}"
        );
    }

    #[test]
    fn damaged_output_never_passes_the_case_that_failed() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let mut text: Vec<char> = OUTPUT.chars().collect();
            for _ in 0..4 {
                let (from, to) = (random.usize(..text.len()), random.usize(..text.len()));
                text[to] = text[from];
            }
            text.truncate(random.usize(..=text.len()));
            let results = cases(&String::from_iter(text), Status::Failed).results;
            assert!(
                !results
                    .iter()
                    .any(|case| case.name.contains("Wide") && case.status == Status::Passed)
            );
        }
    }
}
