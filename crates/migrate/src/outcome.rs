//! What a back end made of the input, before any of it is written.

use std::fs;
use std::path::{Path, PathBuf};

use wavelift_diagnostic::Finding;

use crate::{codes, hip};

#[derive(Default)]
pub struct Outcome {
    /// One for each entry of the input.
    pub files: Vec<File>,
    /// The support files, by their place in the output.
    pub added: Vec<(PathBuf, Vec<u8>)>,
    /// Those that belong to no entry.
    pub findings: Vec<Finding>,
}

#[derive(Default)]
pub struct File {
    /// `None` if nothing changed.
    pub text: Option<Vec<u8>>,
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// Gives up the support files that `root` has already, in another form.
    pub fn keep_support_in(&mut self, root: &Path) {
        self.added.retain(|(relative, text)| {
            let path = root.join(relative);
            let differs = fs::read(&path).is_ok_and(|own| own != *text);
            let finding = codes::KEPT_EDIT.finding(
                "this file was edited by hand or comes from another version of Wavelift, and was kept",
                "pass --overwrite to replace every support file",
            );
            self.findings
                .extend(differs.then(|| finding.in_file(path.display().to_string())));
            !differs
        });
    }
}

impl From<hip::Ported> for Outcome {
    fn from(ported: hip::Ported) -> Self {
        let files = ported.files.into_iter().map(|file| File {
            text: file.text,
            findings: file.findings,
        });
        let added = ported.support.into_iter();
        Self {
            files: files.collect(),
            added: added.map(|(path, text)| (path, text.into())).collect(),
            findings: Vec::new(),
        }
    }
}
