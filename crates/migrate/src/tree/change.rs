//! A migration as changes to the input's own files: what a patch holds and an in-place run makes.

use std::fs;
use std::io;
use std::path::PathBuf;

use wavelift_diagnostic::Finding;

use super::{Entry, Input, is_level};
use crate::outcome::Outcome;
use crate::{Error, codes};

pub struct Change {
    /// Absolute.
    pub path: PathBuf,
    /// `None` for a new file.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

impl Change {
    pub fn of(path: PathBuf, after: Vec<u8>) -> Result<Self, Error> {
        let before = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other.map_err(Error::reading(&path))?),
        };
        Ok(Self {
            path,
            before,
            after,
        })
    }

    /// Takes the texts out of `outcome`. Links are left as links, and reported where that matters.
    pub fn all(input: &Input, outcome: &mut Outcome) -> Result<Vec<Self>, Error> {
        let mut changes = Vec::new();
        for (entry, file) in input.entries.iter().zip(&mut outcome.files) {
            let Some(after) = file.text.take() else {
                continue;
            };
            if entry.path.is_symlink() {
                file.findings.extend(check_link(entry));
            } else if let Some(before) = entry.bytes() {
                // What was migrated, so that an edit made since then is noticed.
                let (path, before) = (entry.path.clone(), Some(before.to_vec()));
                changes.push(Self {
                    path,
                    before,
                    after,
                });
            } else {
                changes.push(Self::of(entry.path.clone(), after)?);
            }
        }
        for (relative, text) in outcome.added.drain(..) {
            changes.push(Self::of(super::tidy(&input.root().join(relative)), text)?);
        }
        changes.retain(|change| change.before.as_ref() != Some(&change.after));
        Ok(changes)
    }
}

fn check_link(entry: &Entry) -> Option<Finding> {
    let (cause, remedy) = match &entry.link {
        Some(target) if is_level(target) => return None,
        Some(_) => (
            "this link is at another depth than its target, so a relative include of a support header fails through it",
            "if the compiler says so, add the target's folder with -I",
        ),
        None => (
            "this links to a source outside the input, which was not changed",
            "name that source as an input too",
        ),
    };
    Some(
        codes::NOT_COPIED
            .finding(cause, remedy)
            .in_file(&entry.shown),
    )
}
