//! `--html` and `--sarif`: reports that are written to files.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use wavelift_report::{Change, Migration, Report};

use crate::commands::explain;

#[derive(clap::Args)]
pub struct DocumentArgs {
    /// Also write the report to this file, as one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the findings to this file, as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl DocumentArgs {
    /// Finds a mistyped folder before the slow work.
    pub fn check(&self) -> Result<()> {
        self.html
            .iter()
            .chain(&self.sarif)
            .try_for_each(|path| check(path))
    }

    pub fn wants_html(&self) -> bool {
        self.html.is_some()
    }

    /// `fill` adds the command's results, and is called only if a file is wanted.
    pub fn write<'a>(
        &self,
        command: &'a str,
        subject: &Path,
        fill: impl FnOnce(&mut Report<'a>),
    ) -> Result<()> {
        if self.html.is_none() && self.sarif.is_none() {
            return Ok(());
        }
        let codes = explain::CODES.concat();
        let mut report = Report::new(command, subject.display().to_string());
        fill(&mut report);
        let mut report: Report = report;
        report.codes = &codes;
        report.root = std::env::current_dir().unwrap_or_default();
        if let Some(path) = &self.html {
            write(path, report.html(&source))?;
        }
        if let Some(path) = &self.sarif {
            write(path, report.sarif())?;
        }
        Ok(())
    }
}

/// A binary's line tables can name any file, and a report gets passed on. So only code is quoted.
fn source(file: &str) -> Option<String> {
    let path = Path::new(file);
    (wavelift_verify::is_code(path) || wavelift_verify::is_build_file(path))
        .then(|| wavelift_text::read_named_source(path))?
}

pub fn migration(report: &wavelift_migrate::Report) -> Migration<'_> {
    let change = |file: &PathBuf| {
        let texts = report.texts.get(file).cloned().unwrap_or_default();
        let [before, after] = texts.map(|bytes| wavelift_text::decode(&bytes));
        let path = file.display().to_string();
        Change {
            path,
            before,
            after,
        }
    };
    Migration {
        changes: report.changed.iter().map(change).collect(),
        added: report
            .added
            .iter()
            .map(|file| file.display().to_string())
            .collect(),
        unchanged: report.unchanged,
        findings: &report.findings,
    }
}

/// Whether [`write`] could write there.
pub fn check(path: &Path) -> Result<()> {
    ensure!(
        !path.is_dir(),
        "{} is a folder; name a file to write",
        path.display()
    );
    if is_stream(path) {
        Ok(())
    } else {
        draft_beside(path).map(drop)
    }
}

/// Replaces the file whole or not at all.
pub fn write(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    let written = if is_stream(path) {
        fs::write(path, text)
    } else {
        let mut draft = draft_beside(path)?;
        draft
            .write_all(text.as_ref())
            .and_then(|()| Ok(draft.persist(path).map(drop)?))
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Such as `/dev/stdout` or a link, which must be written through and not replaced.
fn is_stream(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|about| !about.is_file())
}

fn draft_beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path::absolute(path)?.with_file_name("");
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder);
    draft.with_context(|| format!("cannot write {}; check its folder", path.display()))
}
