//! A compilation database: which files a build compiles, and with which headers and macros.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;

const FILE: &str = "compile_commands.json";
const MAX_MEBIBYTES: u64 = 256;
/// How deep files of options may name others.
const MAX_NESTING: usize = 8;

/// One source of a `compile_commands.json`. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compilation {
    /// The source.
    pub file: PathBuf,
    /// Where it looks for headers, but for the CUDA toolkit and folders that do not exist.
    pub include_dirs: Vec<PathBuf>,
    /// The headers that go before it.
    pub first_headers: Vec<PathBuf>,
    /// The other options that change what it means, as clang spells them.
    pub flags: Vec<String>,
}

#[derive(Deserialize)]
struct Record {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

impl Compilation {
    /// Whether `path` has the name of a compilation database.
    pub fn is_database(path: &Path) -> bool {
        path.ends_with(FILE)
    }

    /// Reads the database at `path`, or in that folder. A file that it lists twice counts once.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, Error> {
        let path = &if path.is_dir() {
            path.join(FILE)
        } else {
            path.to_owned()
        };
        let invalid = |cause: String| Error::Invalid {
            path: path.clone(),
            cause: format!("{cause}; have the build write it again"),
        };
        let records: Vec<Record> =
            serde_json::from_str(&read_text(path)?).map_err(|error| invalid(error.to_string()))?;
        let base = std::path::absolute(path)
            .map_err(Error::reading(path))?
            .with_file_name("");
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        for record in records {
            let name = record.file.display();
            let words = record.arguments.or_else(|| shlex::split(&record.command?));
            let words = words.ok_or_else(|| {
                invalid(format!(
                    "{name} has no `arguments`, and no `command` that a shell could read"
                ))
            })?;
            let folder = base.join(record.directory);
            let file = folder.join(&record.file).canonicalize();
            let file = file.map_err(|error| invalid(format!("it lists {name}: {error}")))?;
            if seen.insert(file.clone()) {
                let mut one = Self {
                    file,
                    ..Self::default()
                };
                one.take(words.get(1..).unwrap_or_default(), &folder, 0)?;
                all.push(one);
            }
        }
        if all.is_empty() {
            return Err(invalid("it lists no file".to_owned()));
        }
        Ok(all)
    }

    fn take(&mut self, words: &[String], folder: &Path, depth: usize) -> Result<(), Error> {
        let mut words = words.iter();
        while let Some(word) = words.next() {
            // A value is joined to its option, or follows `=`, or is the next word.
            let mut value = |names: &[&str]| {
                let rest = names.iter().find_map(|name| word.strip_prefix(name))?;
                match rest {
                    "" => words.next().map(String::as_str),
                    _ => Some(rest.strip_prefix('=').unwrap_or(rest)),
                }
            };
            if let Some(list) = value(&["--options-file", "-optf", "@"]) {
                let path = folder.join(list);
                let words = shlex::split(&read_text(&path)?.replace('\r', " "))
                    .filter(|_| depth < MAX_NESTING);
                let words = words.ok_or_else(|| Error::Invalid {
                    path,
                    cause: "it has an open quote or includes itself; have the build write it again"
                        .to_owned(),
                })?;
                self.take(&words, folder, depth + 1)?;
            } else if let Some(list) = value(&[
                "--include-path",
                "--system-include",
                "-isystem",
                "-iquote",
                "-idirafter",
                "-I",
            ]) {
                let paths = if folder.join(list).exists() {
                    vec![list]
                } else {
                    list.split(',').collect()
                };
                let paths = paths
                    .into_iter()
                    .filter_map(|path| folder.join(path).canonicalize().ok());
                self.include_dirs
                    .extend(paths.filter(|path| !is_toolkit(path)));
            } else if let Some(header) = value(&["--pre-include", "--include", "-include"]) {
                let mut folders = [folder]
                    .into_iter()
                    .chain(self.include_dirs.iter().map(PathBuf::as_path));
                match folders.find_map(|folder| folder.join(header).canonicalize().ok()) {
                    Some(path) => self.first_headers.push(path),
                    None => self.flags.push(format!("--include={header}")),
                }
            } else if let Some(name) = value(&["--define-macro", "-D"]) {
                self.flags.push(format!("-D{name}"));
            } else if let Some(name) = value(&["--undefine-macro", "-U"]) {
                self.flags.push(format!("-U{name}"));
            } else if let Some(standard) = value(&["--std", "-std"]) {
                self.flags.push(format!("-std={standard}"));
            } else if let Some(list) = value(&["--compiler-options", "-Xcompiler"]) {
                let words: Vec<_> = list.split([',', ' ']).map(str::to_owned).collect();
                self.take(&words, folder, depth + 1)?;
            } else if value(&["--default-stream", "-default-stream"]) == Some("per-thread") {
                self.flags
                    .push("-fgpu-default-stream=per-thread".to_owned());
            } else if matches!(
                word.as_str(),
                "-fopenmp" | "-pthread" | "-fwrapv" | "-funsigned-char" | "-fno-strict-aliasing"
            ) {
                self.flags.push(word.clone());
            }
        }
        Ok(())
    }
}

fn is_toolkit(folder: &Path) -> bool {
    folder.ancestors().take(2).any(|folder| {
        folder.join("cuda_runtime_api.h").exists() && folder.join("driver_types.h").exists()
    })
}

fn read_text(path: &Path) -> Result<String, Error> {
    wavelift_text::read(path, MAX_MEBIBYTES).map_err(Error::reading(path))
}
