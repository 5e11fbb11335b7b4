//! The results of a verification, as text, JSON and JUnit XML.

use std::{
    collections::BTreeMap,
    fmt,
    fs::Permissions,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use wavelift_verify::{Shard, Status, TargetResult, junit};

use crate::output::FormatArgs;

#[derive(clap::Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub format: FormatArgs,
    /// Also write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl ReportArgs {
    /// Finds a mistyped folder before the slow work.
    pub fn check(&self) -> Result<()> {
        self.junit
            .as_deref()
            .map_or(Ok(()), |path| draft_beside(path).map(drop))
    }

    pub fn write_junit(&self, report: &Report) -> Result<()> {
        let Some(path) = &self.junit else {
            return Ok(());
        };
        let mut draft = draft_beside(path)?;
        let written = draft
            .write_all(junit(&report.results).as_bytes())
            .and_then(|()| Ok(draft.persist(path)?));
        written
            .map(drop)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn draft_beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path::absolute(path)?.with_file_name("");
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder);
    draft.with_context(|| format!("cannot write {}; check its folder", path.display()))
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
        let mut totals: BTreeMap<Status, usize> = BTreeMap::new();
        let mut previous: Option<&TargetResult> = None;
        for result in &self.results {
            write_result(f, result, previous)?;
            *totals.entry(result.status).or_default() += 1;
            previous = Some(result);
        }
        let totals: Vec<_> = totals
            .iter()
            .map(|(status, n)| format!("{n} {status}"))
            .collect();
        let totals = if totals.is_empty() {
            "nothing to run".to_owned()
        } else {
            totals.join(", ")
        };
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
    for finding in &result.findings {
        for line in finding.to_string().lines() {
            writeln!(f, "  {line}")?;
        }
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
