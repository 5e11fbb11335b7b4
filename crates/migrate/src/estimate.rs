//! How much of a port is left to a person.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use wavelift_diagnostic::{Finding, Severity};

use crate::api;
use crate::tree::{Entry, Input};

/// Counts from a dry run. They are of places in the code, not of hours.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The C, C++ and CUDA files that were read.
    pub sources: usize,
    /// Their lines.
    pub lines: usize,
    /// The CUDA libraries whose headers they include.
    pub libraries: BTreeSet<&'static str>,
    /// Errors: each has to be rewritten by hand.
    pub to_rewrite: usize,
    /// Warnings: each has to be read.
    pub to_review: usize,
    /// What has to be rewritten, with how often each cause occurs.
    pub causes: BTreeMap<String, usize>,
    /// The same for each file.
    pub files: BTreeMap<String, usize>,
    /// `none`, `review`, `low`, `medium` or `high`.
    pub effort: &'static str,
}

impl Estimate {
    pub(crate) fn new(input: &Input, findings: &[Finding]) -> Self {
        let sources = || input.entries.iter().filter_map(Entry::source);
        let includes = sources().flat_map(|source| source.includes());
        let headers = includes.filter_map(|include| api::header(include.path));
        let count = |severity| {
            findings
                .iter()
                .filter(|one| one.severity == severity)
                .count()
        };
        let (to_rewrite, to_review) = (count(Severity::Error), count(Severity::Warning));
        let (mut causes, mut files) = (BTreeMap::new(), BTreeMap::new());
        for finding in findings.iter().filter(|one| one.is_error()) {
            *causes.entry(finding.cause.clone()).or_default() += 1;
            *files
                .entry(finding.file.clone().unwrap_or_default())
                .or_default() += 1;
        }
        // A second use of what has been solved once is little work.
        let effort = match (causes.len(), to_review) {
            (0, 0) => "none",
            (0, _) => "review",
            (1..=5, _) => "low",
            (6..=25, _) => "medium",
            _ => "high",
        };
        Self {
            sources: sources().count(),
            lines: sources()
                .map(|source| source.bytes.split_inclusive(|&byte| byte == b'\n').count())
                .sum(),
            libraries: headers.map(|header| header.library).collect(),
            to_rewrite,
            to_review,
            causes,
            files,
            effort,
        }
    }
}
