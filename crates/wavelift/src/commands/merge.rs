use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wavelift_diagnostic::Finding;

use crate::{
    output,
    verdicts::{Report, ReportArgs},
};

const MAX_MEBIBYTES: u64 = 256;

/// Join the JSON reports of sharded verifications, and give their verdict
#[derive(clap::Args)]
pub struct Args {
    /// What `verify` or `port` printed with --format json; every shard must be there
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    output: ReportArgs,
}

#[derive(Deserialize)]
struct Saved {
    version: u32,
    migration: Option<Migration>,
    #[serde(flatten)]
    report: Report,
}

#[derive(Deserialize)]
struct Migration {
    findings: Vec<Finding>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (mut merged, mut shards, mut migration_errors) =
        (Report::default(), Vec::new(), Vec::new());
    for path in &args.reports {
        let name = path.display();
        let text = wavelift_text::read(path, MAX_MEBIBYTES)
            .with_context(|| format!("cannot read {name}"))?;
        let saved: Saved = serde_json::from_str(&text).with_context(|| {
            format!("{name} is not a whole report; save one with `wavelift verify --format json`")
        })?;
        ensure!(
            saved.version == output::JSON_VERSION,
            "{name} has format version {}; install a newer Wavelift",
            saved.version
        );
        shards.extend(saved.report.shard);
        for finding in saved
            .migration
            .into_iter()
            .flat_map(|migration| migration.findings)
        {
            if finding.is_error() && !migration_errors.contains(&finding) {
                migration_errors.push(finding);
            }
        }
        // Every shard builds, so each reports a build that failed.
        for result in saved.report.results {
            let key = (&result.program, result.target, result.status);
            if !merged
                .results
                .iter()
                .any(|known| (&known.program, known.target, known.status) == key)
            {
                merged.results.push(result);
            }
        }
    }
    for count in shards.iter().map(|shard| shard.count) {
        let copies = |index| {
            shards
                .iter()
                .filter(|shard| (shard.index, shard.count) == (index, count))
                .count()
        };
        let most = (1..=count.min(shards.len() + 1))
            .map(copies)
            .max()
            .unwrap_or(0)
            .max(1);
        if let Some(index) = (1..=count).find(|&index| copies(index) < most) {
            anyhow::bail!(
                "the report of shard {index}/{count} is missing; run it with --shard {index}/{count}"
            );
        }
    }
    merged
        .results
        .sort_by(|a, b| (&a.program, a.target).cmp(&(&b.program, b.target)));
    output::print_findings(&migration_errors);
    args.output.write_junit(&merged)?;
    args.output
        .documents
        .write("merge", &args.reports[0], |page| {
            (page.results, page.findings) = (&merged.results, &migration_errors);
        })?;
    args.output.format.print(&merged)?;
    Ok(output::exit_status(
        merged.has_failures() || !migration_errors.is_empty(),
    ))
}
