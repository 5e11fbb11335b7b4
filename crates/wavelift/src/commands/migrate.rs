use std::{
    fmt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use serde::Serialize;

use crate::output::{self, FormatArgs, count};

/// Rewrite CUDA sources into a new folder; needs no compiler and no CUDA
#[derive(clap::Args)]
pub struct Args {
    /// A source, several sources or a project's folder; never written to
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Where to write: a new or empty folder, or an earlier migration's
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Add a folder to the search for headers, which are migrated too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    #[command(flatten)]
    migration: MigrationArgs,
    #[command(flatten)]
    format: FormatArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Hip,
}

/// The options that `port` shares.
#[derive(clap::Args)]
pub struct MigrationArgs {
    /// The language to migrate to
    #[arg(long, value_enum, default_value = "hip")]
    to: Language,
    /// Copy this file or folder as it is, such as vendored code; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Replace files in OUT that were edited since the last migration
    #[arg(long)]
    overwrite: bool,
    /// Your own rules [default: wavelift-rules.toml in PATH]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
}

impl MigrationArgs {
    pub fn migrate(
        &self,
        paths: &[PathBuf],
        include_dirs: &[PathBuf],
        output: &Path,
    ) -> Result<Report> {
        let mut options = wavelift_migrate::Options::default();
        options.include_dirs = include_dirs.to_vec();
        options.exclude.clone_from(&self.exclude);
        options.overwrite = self.overwrite;
        options.rules.clone_from(&self.rules);
        let migration = match self.to {
            Language::Hip => wavelift_migrate::migrate(paths, output, &options)?,
        };
        Ok(Report {
            output: output.display().to_string(),
            migration,
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let report = args
        .migration
        .migrate(&args.paths, &args.include_dirs, &args.output)?;
    args.format.print(&report)?;
    Ok(output::exit_status(report.migration.has_errors()))
}

#[derive(Serialize)]
pub struct Report {
    output: String,
    #[serde(flatten)]
    pub migration: wavelift_migrate::Report,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let migration = &self.migration;
        for finding in &migration.findings {
            writeln!(f, "{finding}")?;
        }
        writeln!(
            f,
            "migrated to {}: {} changed, {} copied, {} added",
            self.output,
            count(migration.changed.len(), "file"),
            migration.unchanged,
            count(migration.added.len(), "support header"),
        )
    }
}
