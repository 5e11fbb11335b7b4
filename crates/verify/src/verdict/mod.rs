//! A pass needs evidence.

mod build_failure;

use std::{borrow::Cow, sync::LazyLock, time::UNIX_EPOCH};

use regex::{Regex, RegexBuilder};
use wavelift_diagnostic::{Finding, Severity};
use wavelift_protocol::WarpOperation;
use wavelift_toolchain::UnavailableCall;

pub(crate) use self::build_failure::build_failed;
use crate::{
    Error, Evidence, Platform, Recording, Result, Status, TargetResult, codes, google_test,
    process::{Ending, MAX_OUTPUT_BYTES},
    run::Observation,
};

/// The status by which Automake, CTest and Meson know a skipped test.
const SKIPPED: i32 = 77;
const DEFAULT_REJECT: &str = r"\bFAIL(ED)?\b";
const MAX_REPORTED_BYTES: usize = 1 << 20;

/// What a program's output must and must not hold.
#[derive(Clone, Debug, Default)]
pub struct Criteria {
    expect: Vec<Regex>,
    reject: Vec<Regex>,
    allow: Vec<String>,
    recording: Option<Recording>,
    has_runner: bool,
}

pub(crate) fn pattern(text: &str) -> Result<Regex> {
    let regex = RegexBuilder::new(text).multi_line(true).crlf(true).build();
    regex.map_err(|cause| Error::Pattern {
        pattern: text.to_owned(),
        cause,
    })
}

impl Criteria {
    /// With no `reject` pattern, the words FAIL and FAILED are rejected. `allow` holds the codes of
    /// runtime errors that the program provokes on purpose.
    pub fn new(expect: &[String], reject: &[String], allow: &[String]) -> Result<Self> {
        Self::default().and(expect, reject, allow)
    }

    pub(crate) fn and(
        &self,
        expect: &[String],
        reject: &[String],
        allow: &[String],
    ) -> Result<Self> {
        let mut both = self.clone();
        for (patterns, texts) in [(&mut both.expect, expect), (&mut both.reject, reject)] {
            for text in texts {
                patterns.push(pattern(text)?);
            }
        }
        both.allow.extend_from_slice(allow);
        Ok(both)
    }

    /// Also requires the recorded standard output.
    #[must_use]
    pub fn matching(self, recording: Recording) -> Self {
        Self {
            recording: Some(recording),
            ..self
        }
    }

    /// A runner knows which failures are expected, so the word FAIL is not rejected by default.
    pub(crate) fn judged_by_runner(&self) -> Self {
        Self {
            has_runner: true,
            ..self.clone()
        }
    }

    fn rejected(&self) -> impl Iterator<Item = &Regex> {
        static DEFAULT: LazyLock<Regex> =
            LazyLock::new(|| pattern(DEFAULT_REJECT).expect("it is valid"));
        self.reject
            .iter()
            .chain((self.reject.is_empty() && !self.has_runner).then_some(&*DEFAULT))
    }
}

/// One condition for a pass: how it held, or why it did not.
type Check = std::result::Result<String, Finding>;

pub(crate) fn judge(result: &mut TargetResult, seen: Observation, criteria: &Criteria) {
    let evidence = &seen.evidence;
    result.seconds = Some(seen.duration.as_secs_f64());
    result.kernels_run = evidence.ran.iter().cloned().collect();
    result.kernels_not_run = evidence.built.difference(&evidence.ran).cloned().collect();
    if let Ending::Exited(status) = seen.ending {
        result.exit_code = status.code();
    }

    result.findings.clone_from(&evidence.findings);
    let mut checks = Vec::new();
    for finding in result
        .findings
        .iter_mut()
        .filter(|finding| finding.is_error())
    {
        if criteria.allow.contains(&finding.code) {
            finding.severity = Severity::Note;
            checks.push(Ok(format!("{} allowed", finding.code)));
        }
    }
    let faulted = result.findings.iter().any(Finding::is_error);
    let skipped = result.exit_code == Some(SKIPPED) || seen.was_skipped;
    let output = [&seen.stdout, &seen.stderr].map(|text| without_colours(text));

    match (&seen.unavailable_call, seen.ending) {
        (Some(call), Ending::Exited(_)) => checks.push(Err(not_run(call))),
        _ => checks.push(ending(&seen, result.target)),
    }
    let failed_cases = note_cases(result, &seen, &output[0]);
    // GoogleTest prints FAILED for them, and they say it better.
    if failed_cases.is_empty() || criteria.has_runner {
        checks.extend(criteria.rejected().map(|pattern| absent(pattern, &output)));
    }
    checks.extend(failed_cases.into_iter().map(|mut finding| {
        // The runner may expect the failure.
        if criteria.has_runner && result.exit_code == Some(0) {
            finding.severity = Severity::Warning;
        }
        Err(finding)
    }));
    // A program that stopped short has already said why; what it left undone adds nothing.
    if result.exit_code == Some(0) && !skipped && seen.unavailable_call.is_none() {
        checks.extend(
            criteria
                .expect
                .iter()
                .map(|pattern| present(pattern, &output)),
        );
        checks.extend(
            criteria
                .recording
                .iter()
                .map(|recording| recording.check(&output[0])),
        );
        if !faulted {
            checks.push(kernels_ran(&seen));
        }
    }
    for check in checks {
        match check {
            Ok(fact) => result.evidence.push(fact),
            Err(finding) => result.findings.push(finding),
        }
    }

    result.status = if seen.ending == Ending::TimedOut {
        Status::TimedOut
    } else if result.findings.iter().any(Finding::is_error) {
        Status::Failed
    } else if seen.unavailable_call.is_some() {
        Status::Built
    } else if skipped {
        Status::Skipped
    } else {
        Status::Passed
    };
    if result.status == Status::Passed && evidence.findings.is_empty() {
        let fact = match result.target {
            Platform::Gpu(_) => "no device fault",
            Platform::SyclCpu => {
                "no launch refused or cut short (the CPU device checks no addresses)"
            }
        };
        result.evidence.push(fact.to_owned());
    }
    if result.status == Status::Passed {
        if seen.was_sanitized && !evidence.findings.iter().any(Finding::is_error) {
            result
                .evidence
                .push("no error from the sanitizer".to_owned());
        }
        note_upper_lanes(result, evidence);
    }
    (result.stdout, result.stderr) = (abridged(&seen.stdout), abridged(&seen.stderr));
}

/// Lists the cases of a GoogleTest program, and gives the findings of those that failed.
fn note_cases(result: &mut TargetResult, seen: &Observation, stdout: &str) -> Vec<Finding> {
    let unfinished = match seen.ending {
        Ending::TimedOut => Status::TimedOut,
        _ if seen.unavailable_call.is_some() => Status::Built,
        _ => Status::Failed,
    };
    let cases = google_test::cases(stdout, unfinished);
    if let number @ 1.. = cases.not_started {
        result.left_out.push(format!(
            "{number} of the program's cases, which never started"
        ));
    }
    result.cases = cases.results;
    result
        .cases
        .iter()
        .filter_map(|case| case.finding.clone())
        .collect()
}

fn note_upper_lanes(result: &mut TargetResult, evidence: &Evidence) {
    let operations = &evidence.warp_operations;
    let untested = operations.iter().filter(|(_, has_run)| !**has_run);
    let untested = untested.map(|(WarpOperation { place, name }, _)| {
        let finding = codes::UPPER_LANES_UNTESTED.finding(
            format!("`{name}` never ran with lanes 32 to 63 active"),
            "if the second warp of a block can get here, test it with blocks of 64 threads or more",
        );
        finding.at(&place.file, place.line)
    });
    result.findings.extend(untested);
    if !operations.is_empty() && operations.values().all(|has_run| *has_run) {
        let fact = "every warp operation of those kernels ran with lanes 32 to 63 active";
        result.evidence.push(fact.to_owned());
    }
}

fn not_run(call: &UnavailableCall) -> Finding {
    let (function, library) = (&call.function, call.library.name);
    codes::LIBRARY_NOT_RUN.finding(
        format!("the program stopped at its call of {function}, since {library} is compile-only; nothing after that was checked"),
        "check this program on hardware, or test its own kernels in a run that does not call the library",
    )
}

fn ending(seen: &Observation, platform: Platform) -> Check {
    match seen.ending {
        Ending::Exited(status) => match status.code() {
            Some(code @ (0 | SKIPPED)) => Ok(format!("exit status {code}")),
            code => Err(codes::PROGRAM_FAILED.finding(
                match code {
                    Some(code) => format!("the program exited with status {code}"),
                    None => format!("the program was killed by {status}"),
                },
                "read its output; pass arguments after `--`",
            )),
        },
        Ending::Flooded => Err(codes::OUTPUT_FLOOD.finding(
            format!(
                "the program printed more than {} MiB",
                MAX_OUTPUT_BYTES >> 20
            ),
            "make it print less",
        )),
        Ending::TimedOut if platform == Platform::SyclCpu => Err(codes::TIMED_OUT.finding(
            format!("the program was killed after {:.0} s", seen.duration.as_secs_f64()),
            "look for work-groups that wait for each other, pass smaller arguments, or raise --timeout",
        )),
        Ending::TimedOut => {
            let now = seen.ended_at.duration_since(UNIX_EPOCH).unwrap_or_default();
            let activity = &seen.evidence.activity;
            Err(activity.timed_out(seen.duration.as_secs_f64(), now.as_secs_f64()))
        }
    }
}

/// The first line in which a match starts.
fn find<'a>(pattern: &Regex, output: &'a [Cow<str>]) -> Option<&'a str> {
    const LONGEST_QUOTE: usize = 200;
    output.iter().find_map(|text| {
        let start = pattern.find(text)?.start();
        let earliest = text.floor_char_boundary(start.saturating_sub(LONGEST_QUOTE / 2));
        let from = text[earliest..start]
            .rfind('\n')
            .map_or(earliest, |end| earliest + end + 1);
        let line = text[from..].lines().next().unwrap_or_default();
        Some(line[..line.floor_char_boundary(LONGEST_QUOTE)].trim())
    })
}

fn present(pattern: &Regex, output: &[Cow<str>]) -> Check {
    match find(pattern, output) {
        Some(_) => Ok(format!("output matches `{pattern}`")),
        None => Err(codes::EXPECTED_OUTPUT_MISSING.finding(
            format!("the output does not match `{pattern}`"),
            "read the output, and check the --expect pattern",
        )),
    }
}

fn absent(pattern: &Regex, output: &[Cow<str>]) -> Check {
    match find(pattern, output) {
        None if pattern.as_str() == DEFAULT_REJECT => Ok("no FAIL in the output".to_owned()),
        None => Ok(format!("output does not match `{pattern}`")),
        Some(line) => Err(codes::REJECTED_OUTPUT.finding(
            format!("the program printed `{line}`"),
            format!("fix the result; if `{pattern}` marks no failure here, give your own --reject"),
        )),
    }
}

fn kernels_ran(seen: &Observation) -> Check {
    let evidence = &seen.evidence;
    let count = |n: u64, one: &str, many: &str| format!("{n} {}", if n == 1 { one } else { many });
    let kernels = count(evidence.ran.len() as u64, "kernel", "kernels");
    match evidence.launches {
        _ if evidence.ran.is_empty() => Err(codes::NO_KERNEL_RAN.finding(
            if evidence.attached {
                "no kernel ran to its end, so nothing about the GPU code was shown"
            } else {
                "the program never used the HIP runtime, so no kernel ran"
            },
            "pass the arguments or -D options that select the GPU path, or use --build-only",
        )),
        Some(launches) => Ok(format!(
            "{kernels} ran in {}",
            count(launches, "launch", "launches")
        )),
        None => Ok(format!("{kernels} ran")),
    }
}

/// Text without a terminal's colour codes, which end in a letter and would hide the start of a word.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[A-Za-z]").expect("it is valid"));
    COLOUR.replace_all(text, "")
}

fn abridged(text: &str) -> String {
    if text.len() <= MAX_REPORTED_BYTES {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(MAX_REPORTED_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_REPORTED_BYTES / 2);
    format!(
        "{}\n[{} bytes left out]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
}

#[cfg(test)]
mod tests {
    use std::{
        os::unix::process::ExitStatusExt,
        path::Path,
        process::ExitStatus,
        time::{Duration, SystemTime},
    };

    use wavelift_arch::Target;

    use super::*;

    const RAN: &str = r#"{"event":"kernel-ran","name":"k"}"#;
    const FAULT: &str = r#"{"event":"finding","code":"out-of-bounds","severity":"error","file":null,"line":null,"cause":"","remedy":""}"#;

    /// The status, then the code of each error.
    fn verdict(exit: i32, stdout: &str, events: &[&str], criteria: [&[&str]; 3]) -> String {
        let seen = Observation {
            ending: Ending::Exited(ExitStatus::from_raw(exit << 8)),
            was_skipped: false,
            was_sanitized: false,
            duration: Duration::ZERO,
            ended_at: SystemTime::now(),
            stdout: stdout.to_owned(),
            stderr: String::new(),
            evidence: Evidence::from_events(&events.join("\n")),
            unavailable_call: None,
        };
        let [expect, reject, allow] =
            criteria.map(|list| list.iter().map(|&item| item.to_owned()).collect::<Vec<_>>());
        let mut result = TargetResult::new("p", Target::Gfx942, Path::new(""));
        judge(
            &mut result,
            seen,
            &Criteria::new(&expect, &reject, &allow).unwrap(),
        );
        let errors = result.findings.iter().filter(|finding| finding.is_error());
        errors.fold(result.status.to_string(), |text, error| {
            text + " " + &error.code
        })
    }

    #[test]
    fn each_condition_can_fail_a_run_alone() {
        let pass: [&[&str]; 3] = [&["^PASS$"], &[], &[]];
        for (exit, stdout, events, expected) in [
            (0, "ok\r\nPASS\r\n", &[RAN][..], "passed"),
            (0, "PASS\nFAILSAFE on", &[RAN], "passed"),
            (3, "PASS", &[RAN], "failed program-failed"),
            (0, "PASSABLE", &[RAN], "failed expected-output-missing"),
            (0, "PASS\n2: FAILED", &[RAN], "failed rejected-output"),
            (
                0,
                "PASS\n\x1b[31mFAIL\x1b[0m",
                &[RAN],
                "failed rejected-output",
            ),
            (0, "PASS", &[], "failed no-kernel-ran"),
            (0, "PASS", &[RAN, FAULT], "failed out-of-bounds"),
            (
                0,
                "PASS",
                &[RAN, "{\"event\":\"fin"],
                "failed evidence-damaged",
            ),
            (77, "", &[], "skipped"),
            (77, "", &[FAULT], "failed out-of-bounds"),
        ] {
            assert_eq!(
                verdict(exit, stdout, events, pass),
                expected,
                "{stdout:?} {events:?}"
            );
        }
    }

    #[test]
    fn the_users_criteria_replace_the_defaults() {
        let own: [&[&str]; 3] = [&[], &["(?i)mismatch"], &["out-of-bounds"]];
        assert_eq!(verdict(0, "0 FAILED", &[RAN, FAULT], own), "passed");
        assert_eq!(
            verdict(0, "Mismatch", &[RAN], own),
            "failed rejected-output"
        );
        assert_eq!(verdict(0, "", &[FAULT], own), "failed no-kernel-ran");
    }

    #[test]
    fn long_output_keeps_both_ends() {
        let text = abridged(&format!("first{}last", "é".repeat(MAX_REPORTED_BYTES)));
        assert!(text.starts_with("first") && text.ends_with("last"));
        assert!(text.len() < MAX_REPORTED_BYTES + 100);
    }
}
