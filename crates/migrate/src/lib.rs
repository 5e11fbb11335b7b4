//! Migrates CUDA to HIP by editing it. Needs no compiler and no CUDA headers.
//!
//! `tree` reads the input and writes the output. `syntax`, `symbols` and `api` are the front end,
//! which knows CUDA and no target language. `hip` turns what they found into edits, and `build`
//! does the same for Makefiles and CMake files.

mod api;
mod build;
mod codes;
mod edit;
mod error;
mod hip;
mod parallel;
mod rules;
mod symbols;
mod syntax;
mod tree;

use std::path::{Path, PathBuf};

use serde::Serialize;
use wavelift_diagnostic::Finding;

pub use api::{Mapping, explain};
pub use codes::CODES;
pub use error::Error;

/// How to migrate. Start from `Options::default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where `#include` looks, as with `-I`. Headers found there are migrated too.
    pub include_dirs: Vec<PathBuf>,
    /// Files and folders of the input that are copied as they are, such as vendored code.
    pub exclude: Vec<PathBuf>,
    /// Replace files in the output that were edited since the last migration.
    pub overwrite: bool,
    /// The user's rules, in place of the `wavelift-rules.toml` at the top of the first input.
    pub rules: Option<PathBuf>,
}

/// What a migration did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The migrated copy of each input, in the order given: what to build.
    pub outputs: Vec<PathBuf>,
    /// What to pass as `-I` in place of [`Options::include_dirs`], followed by the folders outside
    /// the input that its build files name.
    pub include_dirs: Vec<PathBuf>,
    /// The files that differ from their originals, relative to the output folder.
    pub changed: Vec<PathBuf>,
    /// The support headers that were added, relative to the output folder.
    pub added: Vec<PathBuf>,
    /// How many files were copied as they are.
    pub unchanged: usize,
    /// Files and lines are those of the input.
    pub findings: Vec<Finding>,
}

impl Report {
    /// Whether something could not be migrated.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}

/// Migrates `inputs`, which are files or folders, into the folder `output`.
///
/// The headers that the inputs include come along. `output` mirrors the deepest folder that holds
/// them all, which for a self-contained project is the project's own folder. It must be new, empty
/// or the output of an earlier migration, and may not overlap the input.
pub fn migrate(inputs: &[PathBuf], output: &Path, options: &Options) -> Result<Report, Error> {
    let input = tree::Input::read(inputs, output, options)?;
    let ported = hip::port(&input);
    let mut report = Report {
        outputs: input.moved_inputs(output),
        include_dirs: input.moved_include_dirs(output),
        changed: Vec::new(),
        added: ported
            .support
            .iter()
            .map(|(path, _)| path.clone())
            .collect(),
        unchanged: 0,
        findings: input.findings.clone(),
    };
    let mut tree = tree::Output::default();
    for (entry, file) in input.entries.iter().zip(ported.files) {
        match file.text {
            Some(_) => report.changed.push(entry.relative.clone()),
            None if entry.is_file() => report.unchanged += 1,
            None => {}
        }
        report.findings.extend(file.findings);
        tree.carry(entry, file.text);
    }
    for (path, text) in ported.support {
        tree.add(path, text.as_bytes().to_vec());
    }
    report
        .findings
        .extend(tree.write(output, options.overwrite)?);
    Ok(report)
}
