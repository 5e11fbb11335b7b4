//! Which files to compile, and how, for a project that brings no build of its own.

mod scan;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use wavelift_text::SourceKind;

use self::scan::Scanner;
use crate::{AtPath, Error, Result, work_dir};

pub(crate) const MAX_FILES: usize = 100_000;

/// What the user adds to each compiler call.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub include_dirs: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<OsString>,
    /// Given to the compiler and to the linker.
    pub flags: Vec<OsString>,
}

/// Sources to compile and link.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    pub(crate) sources: Vec<Source>,
    /// The sources, and the project's headers that they include.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) flags: Vec<OsString>,
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// Its path within the project.
    pub name: String,
    pub language: Language,
    /// Whether it or a header of the project mentions SYCL.
    pub has_sycl: bool,
    /// By its text. The compiled object knows better, where there is one.
    pub seems_to_define_main: bool,
    /// For this source alone. They come before the project's.
    pub flags: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Hip,
    Cpp,
    C,
}

impl Language {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match SourceKind::of(path)? {
            SourceKind::Hip | SourceKind::Cuda => Some(Self::Hip),
            SourceKind::Cpp => Some(Self::Cpp),
            SourceKind::C => Some(Self::C),
            SourceKind::CudaHeader | SourceKind::Header => None,
        }
    }
}

impl Project {
    /// Takes each file in `paths`, and each source in each folder that no other source includes.
    pub fn from_sources(paths: &[PathBuf], options: &BuildOptions) -> Result<Self> {
        let mut scanner = Scanner::default();
        for folder in &options.include_dirs {
            scanner.include_dirs.push(folder.canonicalize().at(folder)?);
        }
        let (mut named, mut found) = (Vec::new(), Vec::new());
        for given in paths {
            let path = given.canonicalize().at(given)?;
            let has_sources = if path.is_dir() {
                let files = files_below(&path)?;
                let before = found.len();
                found.extend(files.iter().filter(|f| Language::of(f).is_some()).cloned());
                scanner.files.extend(files);
                scanner
                    .include_dirs
                    .extend(Some(path.join("include")).filter(|dir| dir.is_dir()));
                found.len() > before
            } else {
                named.push(path.clone());
                path.is_file() && Language::of(&path).is_some()
            };
            if !has_sources {
                return Err(Error::NoSources(given.clone()));
            }
        }

        let root = Self::folder_of(paths)?;
        let mut sources = BTreeMap::new();
        for path in named.iter().chain(&found) {
            sources.insert(path, scanner.source(path, &root)?);
        }
        sources.retain(|path, _| named.contains(path) || !scanner.is_included(path));
        if sources.is_empty() {
            return Err(Error::NoSources(root));
        }
        Ok(Self {
            root,
            sources: sources.into_values().collect(),
            files: scanner.scans.keys().cloned().collect(),
            flags: scanner.flags(options),
        })
    }

    /// Compiles the source at `path` with these flags too.
    pub fn set_own_flags(&mut self, path: &Path, flags: Vec<OsString>) {
        let path = path.canonicalize().unwrap_or_default();
        // The link needs this one as well.
        self.flags
            .extend(flags.iter().find(|flag| *flag == "-fopenmp").cloned());
        if let Some(source) = self.sources.iter_mut().find(|source| source.path == path) {
            source.flags = flags;
        }
    }

    /// The deepest folder that holds all of `paths`.
    pub fn folder_of(paths: &[PathBuf]) -> Result<PathBuf> {
        let mut common: Option<PathBuf> = None;
        for path in paths {
            let path = path.canonicalize().at(path)?;
            let holder = common.as_ref().unwrap_or(&path);
            let mut folders = holder.ancestors().filter(|folder| folder.is_dir());
            common = folders
                .find(|folder| path.starts_with(folder))
                .map(Path::to_owned);
        }
        common.ok_or_else(|| Error::NoSources(PathBuf::from("an empty list")))
    }

    /// A program is named for its source, and `main.cu` for its folder.
    pub(crate) fn program_name(&self, main: Option<&Source>) -> String {
        let stem = main.and_then(|source| Some(source.name.rsplit_once('.')?.0));
        match (
            stem.filter(|stem| *stem != "main" && *stem != "src/main"),
            self.root.file_name(),
        ) {
            (Some(stem), _) => stem.to_owned(),
            (None, Some(folder)) => folder.to_string_lossy().into_owned(),
            (None, None) => "main".to_owned(),
        }
    }
}

pub(crate) fn is_build_tree(folder: &Path) -> bool {
    ["CMakeCache.txt", work_dir::MARKER]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// Every file, apart from hidden folders and build trees, which hold generated sources.
fn files_below(top: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).at(&folder)? {
            let entry = entry.at(&folder)?;
            let (path, name) = (entry.path(), entry.file_name());
            if name.as_encoded_bytes().starts_with(b".") || name == "CMakeFiles" {
                continue;
            }
            if path.is_file() {
                files.push(path);
            } else if path.is_dir() && !path.is_symlink() && !is_build_tree(&path) {
                folders.push(path);
            }
        }
        if files.len() > MAX_FILES {
            return Err(Error::TooManyFiles {
                folder: top.to_owned(),
                limit: MAX_FILES,
            });
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_yields_its_translation_units() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            (
                "main.cu",
                "\u{feff}#include \"kernels.cu\"\r\n// #include \"host.cpp\"\r\nint main() {}",
            ),
            ("kernels.cu", ""),
            ("host.cpp", "/* __global__ int main() */"),
            ("launch.cpp", "#include \"gpu/k.h\""),
            ("lib/gpu/k.h", "__global__ void k() {}"),
            ("old.c", ""),
            ("build/CMakeCache.txt", ""),
            ("build/probe.cu", ""),
            (".git/hook.c", ""),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let project =
            Project::from_sources(&[root.path().into()], &BuildOptions::default()).unwrap();
        let sources = project.sources.iter();
        assert_eq!(
            sources
                .map(|s| (&*s.name, s.language, s.seems_to_define_main))
                .collect::<Vec<_>>(),
            [
                ("host.cpp", Language::Cpp, false),
                ("launch.cpp", Language::Hip, false),
                ("main.cu", Language::Hip, true),
                ("old.c", Language::C, false),
            ]
        );
        assert_eq!(
            project.flags,
            ["-iquote".into(), project.root.join("lib").into_os_string()]
        );
    }
}
