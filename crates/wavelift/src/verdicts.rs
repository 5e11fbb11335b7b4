//! The results of a verification, as text, JSON and JUnit XML.

use std::{fmt, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wavelift_diagnostic::Finding;
use wavelift_verify::{Shard, Status, TargetResult, UPPER_LANES_UNTESTED, junit};

use crate::{
    documents::{self, DocumentArgs},
    output::FormatArgs,
};

#[derive(clap::Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub format: FormatArgs,
    /// Also write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    pub documents: DocumentArgs,
}

impl ReportArgs {
    /// Finds a mistyped folder before the slow work.
    pub fn check(&self) -> Result<()> {
        self.junit.as_deref().map_or(Ok(()), documents::check)?;
        self.documents.check()
    }

    pub fn write_junit(&self, report: &Report) -> Result<()> {
        let write = |path| documents::write(path, junit(&report.results));
        self.junit.as_deref().map_or(Ok(()), write)
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    pub results: Vec<TargetResult>,
}

impl Report {
    pub fn has_failures(&self) -> bool {
        self.results.iter().any(|result| result.status.is_failure())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut previous: Option<&TargetResult> = None;
        for result in &self.results {
            write_result(f, result, previous)?;
            previous = Some(result);
        }
        let totals = Status::totals(self.results.iter().map(|result| result.status));
        match self.shard {
            Some(shard) => writeln!(f, "{totals} in shard {shard}"),
            None => writeln!(f, "{totals}"),
        }
    }
}

fn write_result(
    f: &mut fmt::Formatter<'_>,
    result: &TargetResult,
    previous: Option<&TargetResult>,
) -> fmt::Result {
    const QUOTED_LINES: usize = 12;
    const LISTED_KERNELS: usize = 8;

    write!(
        f,
        "{} on {}: {}",
        result.program, result.target, result.status
    )?;
    match result.seconds {
        Some(seconds) => writeln!(f, " ({seconds:.1} s)")?,
        None => writeln!(f)?,
    }
    let is_untested = |finding: &&Finding| finding.code == UPPER_LANES_UNTESTED.name;
    let (untested, findings): (Vec<_>, Vec<_>) = result.findings.iter().partition(is_untested);
    for finding in findings {
        for line in finding.to_string().lines() {
            writeln!(f, "  {line}")?;
        }
    }
    if !result.cases.is_empty() {
        writeln!(
            f,
            "  cases: {}",
            Status::totals(result.cases.iter().map(|case| case.status))
        )?;
    }
    if result.status == Status::Built {
        writeln!(
            f,
            "  at {}",
            result.executable.as_ref().unwrap_or(&result.logs)
        )?;
    } else if !result.status.is_failure() {
        writeln!(f, "  rests on: {}", result.evidence.join("; "))?;
    }
    if result.status == Status::Passed {
        for kernel in result.kernels_not_run.iter().take(LISTED_KERNELS) {
            writeln!(f, "  never ran: {kernel}")?;
        }
        if let more @ 1.. = result.kernels_not_run.len().saturating_sub(LISTED_KERNELS) {
            writeln!(f, "  never ran: {more} more, which --format json lists")?;
        }
    }
    for Finding {
        file, line, cause, ..
    } in untested
    {
        let (file, line) = (
            file.as_deref().unwrap_or_default(),
            line.unwrap_or_default(),
        );
        writeln!(f, "  {file}:{line}: {cause}")?;
    }
    for part in &result.left_out {
        writeln!(f, "  left out: {part}")?;
    }
    if !result.status.is_failure() {
        return Ok(());
    }
    if previous.is_none_or(|p| (&p.stdout, &p.stderr) != (&result.stdout, &result.stderr)) {
        for text in [&result.stdout, &result.stderr] {
            // A compiler's first words matter most, and a program's last.
            let skipped = match result.status {
                Status::BuildFailed => 0,
                _ => text.lines().count().saturating_sub(QUOTED_LINES),
            };
            let is_repeat = |line: &str| {
                result.status != Status::BuildFailed
                    && result.findings.iter().any(|finding| {
                        finding
                            .to_string()
                            .lines()
                            .any(|shown| line.ends_with(shown))
                    })
            };
            for line in text
                .lines()
                .skip(skipped)
                .take(QUOTED_LINES)
                .filter(|l| !is_repeat(l))
            {
                writeln!(f, "  | {}", &line[..line.floor_char_boundary(400)])?;
            }
        }
    }
    writeln!(f, "  logs: {}", result.logs)
}
