//! Which of the project's files include which.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::tree::Entry;

/// Files are known by their number in the input.
pub struct Files {
    includes: Vec<Vec<usize>>,
    includers: Vec<Vec<usize>>,
}

impl Files {
    /// An include that could name several files counts for all of them, unless one is beside it.
    pub fn new(entries: &[Entry]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (number, entry) in entries.iter().enumerate() {
            by_name
                .entry(entry.path.file_name())
                .or_default()
                .push(number);
        }
        let mut files = Self {
            includes: vec![Vec::new(); entries.len()],
            includers: vec![Vec::new(); entries.len()],
        };
        for (number, entry) in entries.iter().enumerate() {
            for include in entry
                .source()
                .into_iter()
                .flat_map(|source| source.includes())
            {
                let written = Path::new(OsStr::from_bytes(include.path));
                let parts = written.components();
                let tail: PathBuf = parts
                    .filter(|part| matches!(part, Component::Normal(_)))
                    .collect();
                let mut found = by_name
                    .get(&written.file_name())
                    .cloned()
                    .unwrap_or_default();
                found.retain(|&other| entries[other].path.ends_with(&tail));
                let beside = entry.path.with_file_name(written);
                if let Some(&only) = found.iter().find(|&&other| entries[other].path == beside) {
                    found = vec![only];
                }
                for other in found {
                    files.includes[number].push(other);
                    files.includers[other].push(number);
                }
            }
        }
        files
    }

    pub fn is_included(&self, file: usize) -> bool {
        !self.includers[file].is_empty()
    }

    /// `files` and whatever includes them.
    pub fn above(&self, files: impl IntoIterator<Item = usize>) -> HashSet<usize> {
        reach(&self.includers, files)
    }

    /// `files` and whatever they include.
    pub fn below(&self, files: impl IntoIterator<Item = usize>) -> HashSet<usize> {
        reach(&self.includes, files)
    }
}

fn reach(edges: &[Vec<usize>], from: impl IntoIterator<Item = usize>) -> HashSet<usize> {
    let (mut pending, mut found) = (Vec::from_iter(from), HashSet::new());
    while let Some(file) = pending.pop() {
        if found.insert(file) {
            pending.extend(&edges[file]);
        }
    }
    found
}
