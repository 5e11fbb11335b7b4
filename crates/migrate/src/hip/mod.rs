//! The HIP back end: one pass to a file, each turning what the front end found into edits.

pub mod guards;
mod includes;
pub mod language;
mod libraries;
mod names;
mod overloads;
pub mod ptx;
mod rtc;
pub mod rules;
mod spin_wait;
mod statuses;
mod support;
mod vectors;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use wavelift_diagnostic::{Finding, Severity};

use self::guards::{Reach, Reaches};
use crate::build;
use crate::edit::{Edit, Edits};
use crate::parallel;
use crate::symbols::Index;
use crate::syntax::Source;
use crate::syntax::device::DeviceCode;
use crate::tree::{Content, Entry, Input};

pub use self::guards::{HIP_MACROS, ported};
pub use self::includes::place as include_place;
pub use self::statuses::depends_on_place;
pub use self::support::{PRELUDE, closure as support_closure, front_door, named as support_header};

pub struct Ported {
    /// One for each entry of the input.
    pub files: Vec<PortedFile>,
    /// The support headers that the files need, by their place in the output.
    pub support: Vec<(PathBuf, &'static str)>,
}

#[derive(Default)]
pub struct PortedFile {
    /// `None` if nothing changed.
    pub text: Option<Vec<u8>>,
    /// How a source became `text`.
    pub edits: Vec<Edit>,
    pub findings: Vec<Finding>,
    support: BTreeSet<&'static str>,
}

pub fn port(input: &Input) -> Ported {
    let sources: Vec<_> = input.entries.iter().map(Entry::source).collect();
    let index = Index::new(&sources);
    let vectors = vectors::VectorTypes::new(sources.iter().flatten().copied());
    let usage = libraries::Usage::new(sources.iter().flatten().copied());
    let mut files = parallel::map(sources.len(), |number| {
        let entry = &input.entries[number];
        if let Content::Build(file) = &entry.content
            && !support::is_support_header(entry)
        {
            let migrated = build::migrate(
                file,
                &entry.shown,
                &entry.route_to_support(),
                usage.needs_cpp17,
            );
            let support = migrated
                .uses_module
                .then_some([build::CMAKE_MODULE, support::PRELUDE]);
            return PortedFile {
                text: migrated.text,
                edits: Vec::new(),
                findings: migrated.findings,
                support: support.into_iter().flatten().collect(),
            };
        }
        let Some(source) = entry
            .source()
            .filter(|_| !support::is_support_header(entry))
        else {
            return PortedFile::default();
        };
        let mut file = Rewriter::new(entry, source, &index);
        guards::check(&mut file);
        let matches = rules::claim(&mut file, &input.rules);
        statuses::rewrite(&mut file);
        names::rewrite(&mut file, &index.cuda_uses(number, source));
        guards::widen_attribute_guards(&mut file);
        libraries::rewrite(&mut file, &usage);
        let device_code = DeviceCode::of(source);
        language::rewrite(&mut file, &device_code);
        spin_wait::check(&mut file, &device_code);
        vectors::complete_initializers(&mut file, &vectors);
        overloads::rewrite(&mut file, &vectors);
        ptx::rewrite(&mut file, &device_code);
        rules::rewrite(&mut file, &input.rules, &matches);
        includes::rewrite(&mut file);
        file.finish()
    });
    let needed = files
        .iter_mut()
        .flat_map(|file| std::mem::take(&mut file.support));
    Ported {
        support: support::closure(needed),
        files,
    }
}

/// One source on its way to another language.
pub struct Rewriter<'a> {
    pub entry: &'a Entry,
    source: &'a Source,
    reaches: Reaches,
    /// The tokens that a rule of the user's takes care of.
    pub claimed: HashSet<usize>,
    pub edits: Edits<'a>,
    findings: Vec<Finding>,
    /// The support headers that define what the edits have used.
    pub support: BTreeSet<&'static str>,
}

impl<'a> Rewriter<'a> {
    pub fn new(entry: &'a Entry, source: &'a Source, index: &Index) -> Self {
        Self {
            entry,
            source,
            reaches: Reaches::new(source, index),
            claimed: HashSet::new(),
            edits: Edits::new(&source.bytes),
            findings: Vec::new(),
            support: BTreeSet::new(),
        }
    }

    /// The names of the file, but for those in branches that are HIP already.
    pub fn names(&self) -> Vec<(usize, &'a str)> {
        self.source
            .names()
            .filter(|&(token, _)| self.is_cuda(token))
            .collect()
    }

    pub fn is_cuda(&self, token: usize) -> bool {
        self.reaches.at(token) != Reach::AlreadyHip && !self.claimed.contains(&token)
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.entry
            .path
            .extension()
            .is_some_and(|own| own == extension)
    }

    pub fn replace(&mut self, token: usize, text: &str) {
        self.edits.replace(self.source.span(token), text);
    }

    pub fn report(&mut self, token: usize, mut finding: Finding) {
        match self.reaches.at(token) {
            Reach::Built => {}
            Reach::Optional => finding.severity = finding.severity.min(Severity::Warning),
            Reach::Never | Reach::AlreadyHip => return,
        }
        self.findings
            .push(finding.at(&self.entry.shown, self.source.line(token)));
    }

    /// Marks code that cannot be migrated, and reports it.
    pub fn refuse(&mut self, token: usize, finding: Finding) {
        let cause = finding
            .cause
            .replace("*/", "* /")
            .replace(['\n', '\r'], " ");
        let mark = format!("/* wavelift: {cause} */ ");
        let at = self.source.span(token).start;
        let before = &self.source.bytes[..at];
        if !before.ends_with(mark.as_bytes()) {
            // After a division, the comment would open with `//`.
            self.edits.insert(
                at,
                if before.ends_with(b"/") {
                    format!(" {mark}")
                } else {
                    mark
                },
            );
        }
        self.report(token, finding);
    }

    pub fn finish(mut self) -> PortedFile {
        self.findings.sort_by_key(|finding| finding.line);
        let mut seen = HashSet::new();
        self.findings.retain(|finding| seen.insert(finding.clone()));
        PortedFile {
            edits: self.edits.list(),
            text: self.edits.finish(),
            findings: self.findings,
            support: self.support,
        }
    }
}
