//! Everything that a migration covers.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use wavelift_diagnostic::Finding;

use super::{SUPPORT_FOLDER, folder_of, route};
use crate::build::BuildFile;
use crate::rules::Rules;
use crate::syntax::Source;

/// What the input is read for.
#[derive(Default)]
pub struct Reading<'a> {
    /// The new tree, which may not overlap the input.
    pub output: Option<&'a Path>,
    /// Whether CMake's build folders are left as they are, like excluded ones.
    pub spares_builds: bool,
    /// Files that are sources whatever their names, each with where its text is.
    pub sources: BTreeMap<PathBuf, PathBuf>,
}

pub struct Input {
    pub entries: Vec<Entry>,
    pub findings: Vec<Finding>,
    pub rules: Rules,
    pub(super) root: PathBuf,
    pub(super) inputs: Vec<PathBuf>,
    pub(super) include_dirs: Vec<PathBuf>,
}

pub struct Entry {
    pub path: PathBuf,
    /// Its place in the output.
    pub relative: PathBuf,
    /// Its name in findings.
    pub shown: String,
    pub content: Content,
    pub is_excluded: bool,
    /// Where it points in the output, if it is a symbolic link.
    pub link: Option<PathBuf>,
    /// The include tokens that name a file of the project's own.
    pub local_includes: HashSet<usize>,
}

pub enum Content {
    Folder,
    /// Copied as it is.
    Other,
    Source(Source),
    Build(BuildFile),
}

impl Entry {
    pub fn is_file(&self) -> bool {
        !matches!(self.content, Content::Folder)
    }

    /// The path from this file's folder to the support folder, in the output.
    pub fn route_to_support(&self) -> PathBuf {
        route(
            self.relative.parent().unwrap_or(Path::new("")),
            Path::new(SUPPORT_FOLDER),
        )
    }

    /// The path from this file's folder to `path`, in the input.
    pub fn route_to(&self, path: &Path) -> PathBuf {
        route(&self.path.with_file_name(""), path)
    }

    /// Its text, if that was read.
    pub fn bytes(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Source(source) => Some(&source.bytes),
            Content::Build(file) => Some(&file.bytes),
            _ => None,
        }
    }

    pub fn source(&self) -> Option<&Source> {
        match &self.content {
            Content::Source(source) => Some(source),
            _ => None,
        }
    }
}

impl Input {
    /// The deepest folder that holds every entry.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The first input if it is a folder, and else the folder that holds it.
    pub fn first(&self) -> &Path {
        folder_of(&self.inputs[0])
    }

    pub fn children<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Entry> {
        self.entries
            .iter()
            .filter(move |entry| entry.path.parent() == Some(folder))
    }

    /// Whether the user named `path`, or a folder that holds it, or a file beside it.
    pub fn covers(&self, path: &Path) -> bool {
        self.inputs
            .iter()
            .any(|input| path.starts_with(folder_of(input)))
    }

    /// The top of the Git repository that holds the input, or else its root.
    pub fn repository(&self) -> &Path {
        let mut folders = self.root.ancestors();
        folders
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(&self.root)
    }

    pub fn moved_inputs(&self, output: &Path) -> Vec<PathBuf> {
        self.inputs
            .iter()
            .map(|path| {
                let renamed = self
                    .entries
                    .iter()
                    .find(|entry| entry.path == *path && entry.is_file());
                renamed.map_or_else(
                    || self.moved(path, output),
                    |entry| output.join(&entry.relative),
                )
            })
            .collect()
    }

    pub fn moved_include_dirs(&self, output: &Path) -> Vec<PathBuf> {
        let was_copied = |dir: &Path| self.entries.iter().any(|entry| entry.path.starts_with(dir));
        let moved = |dir: &PathBuf| {
            if was_copied(dir) {
                self.moved(dir, output)
            } else {
                dir.clone()
            }
        };
        self.include_dirs.iter().map(moved).collect()
    }

    fn moved(&self, path: &Path, output: &Path) -> PathBuf {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => output.to_owned(),
            Ok(relative) => output.join(relative),
            Err(_) => path.to_owned(),
        }
    }
}
