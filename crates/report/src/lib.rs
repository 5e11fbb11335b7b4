//! Results as one self-contained HTML page, and as SARIF 2.1.0.
//!
//! Nothing here knows how a result was obtained, and nothing here touches a file.

mod html;
mod sarif;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use wavelift_analyze::{Advice, Inspection, Profile};
use wavelift_diagnostic::{Code, Finding};
use wavelift_verify::{Shard, TargetResult};

/// What one command found. Start from [`Report::new`], and set the parts that there are.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report<'a> {
    /// Such as `port`.
    pub command: &'a str,
    /// The project, program or file that it is about.
    pub subject: String,
    /// Set if the results are only a part.
    pub shard: Option<Shard>,
    /// Paths below this folder are given relative to it.
    pub root: PathBuf,
    /// Explains the findings.
    pub codes: &'a [Code],
    pub migration: Option<Migration<'a>>,
    pub results: &'a [TargetResult],
    pub inspection: Option<&'a Inspection>,
    pub profile: Option<&'a Profile>,
    /// Findings that belong to none of the other parts, such as those of a single run.
    pub findings: &'a [Finding],
    /// Why the command failed, if no finding or verdict says so.
    pub failure: Option<String>,
}

/// What a migration did.
#[derive(Clone, Debug, Default)]
pub struct Migration<'a> {
    pub changes: Vec<Change>,
    /// The names of the files that it added.
    pub added: Vec<String>,
    /// How many files it copied as they are.
    pub unchanged: usize,
    pub findings: &'a [Finding],
}

/// One file, before and after.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: String,
    pub before: String,
    pub after: String,
}

/// A finding, once for all the places that raised it.
struct Entry<'a> {
    finding: &'a Finding,
    /// Such as `app on gfx942`.
    raised_by: Vec<String>,
    advice: Option<&'a Advice>,
}

impl<'a> Report<'a> {
    pub fn new(command: &'a str, subject: impl Into<String>) -> Self {
        Self {
            command,
            subject: subject.into(),
            ..Self::default()
        }
    }

    /// A page with no script and nothing to fetch. `source` gives the text of a file that the
    /// results name, if it can be had.
    pub fn html(&self, source: &dyn Fn(&str) -> Option<String>) -> String {
        html::page(self, source)
    }

    pub fn sarif(&self) -> String {
        sarif::log(self)
    }

    /// Every finding, the gravest first and otherwise in the order given.
    fn entries(&self) -> Vec<Entry<'a>> {
        let migration = self.migration.iter().flat_map(|part| part.findings);
        let plain = migration.chain(self.findings).map(|one| (one, None, None));
        let of_results = self.results.iter().flat_map(|result| {
            let name = format!("{} on {}", result.program, result.target);
            (result.findings.iter()).map(move |one| (one, Some(name.clone()), None))
        });
        let advice = self.inspection.iter().flat_map(|part| &part.findings);
        let advice = advice.chain(self.profile.iter().flat_map(|part| &part.findings));
        let advice = advice.map(|one| (&one.finding, Some(one.target.to_string()), Some(one)));

        let (mut entries, mut indices) = (Vec::new(), HashMap::new());
        for (finding, raised_by, advice) in plain.chain(of_results).chain(advice) {
            let index = *indices.entry(finding).or_insert_with(|| {
                entries.push(Entry {
                    finding,
                    raised_by: Vec::new(),
                    advice,
                });
                entries.len() - 1
            });
            entries[index].raised_by.extend(raised_by);
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.finding.severity));
        entries
    }

    fn explanation(&self, code: &str) -> Option<&'static str> {
        let known = self.codes.iter().find(|known| known.name == code);
        known.map(|known| known.explanation)
    }

    fn relative<'p>(&self, file: &'p str) -> &'p str {
        let inside = Path::new(file).strip_prefix(&self.root).ok();
        let inside = inside.and_then(Path::to_str).unwrap_or(file);
        inside.trim_start_matches("./")
    }
}
