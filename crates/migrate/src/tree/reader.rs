//! Finds and reads the input.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use wavelift_diagnostic::Finding;

use super::in_place::{JOURNAL, is_unfinished};
use super::{
    Content, Entry, Input, Reading, SUPPORT_FOLDER, locate, resolve, route, shared_folder,
};
use wavelift_text::SourceKind;

use crate::build::{self, BuildFile, System};
use crate::rules::Rules;
use crate::syntax::Source;
use crate::{Error, Options, codes, parallel, single_tree};

const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".svn"];
/// Headers installed here belong to the system, not to the project.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/include", "/usr/local", "/opt"];

impl Input {
    pub fn read(inputs: &[PathBuf], reading: &Reading, options: &Options) -> Result<Self, Error> {
        let resolve_all = |paths: &[PathBuf]| -> Result<Vec<_>, Error> {
            paths
                .iter()
                .map(|path| resolve(path).map_err(Error::reading(path)))
                .collect()
        };
        let existing = |path: &PathBuf| locate(path).map_err(Error::reading(path));
        let rules = Rules::find(options.rules.as_deref(), inputs)?;
        let mut reader = Reader {
            inputs: inputs.iter().map(existing).collect::<Result<_, _>>()?,
            include_dirs: resolve_all(&options.include_dirs)?,
            exclude: resolve_all(&[&options.exclude[..], &rules.exclude].concat())?,
            here: std::env::current_dir().unwrap_or_default(),
            reading,
            entries: BTreeMap::new(),
            findings: Vec::new(),
        };
        let first = inputs.first().ok_or(Error::NoInput)?;
        let output = reading.output.unwrap_or(Path::new(""));
        let destination = reading
            .output
            .map(resolve)
            .transpose()
            .map_err(Error::writing(output))?;
        let overlap = |input: &Path| Error::Overlap {
            input: input.into(),
            output: output.into(),
        };
        let mut pending = Vec::new();
        for (path, given) in reader.inputs.clone().iter().zip(inputs) {
            if destination
                .as_ref()
                .is_some_and(|output| output.starts_with(path))
            {
                return Err(overlap(given));
            }
            reader.walk(path, &mut pending)?;
            reader.follow_builds(path, &mut pending)?;
        }
        for path in reading.sources.keys() {
            reader.walk(path, &mut pending)?;
        }
        reader.read_sources(pending)?;
        if let Some(path) = reader.entries.keys().find(|path| {
            destination
                .as_ref()
                .is_some_and(|output| path.starts_with(output))
        }) {
            return Err(overlap(path));
        }
        let is_empty = reader
            .entries
            .values()
            .all(|entry| entry.source().is_none());
        if is_empty && reader.findings.is_empty() {
            return Err(Error::NoSources(first.clone()));
        }
        reader.finish(rules)
    }
}

fn has_source_name(path: &Path) -> bool {
    // `config.h.in` is a template for a source.
    let is_template = path.extension().is_some_and(|extension| extension == "in");
    let name = if is_template {
        path.with_extension("")
    } else {
        path.to_owned()
    };
    let kind = SourceKind::of(Path::new(&name.as_os_str().to_ascii_lowercase()));
    kind.is_some_and(|kind| kind != SourceKind::Hip)
}

struct Reader<'a> {
    reading: &'a Reading<'a>,
    inputs: Vec<PathBuf>,
    include_dirs: Vec<PathBuf>,
    exclude: Vec<PathBuf>,
    here: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
    findings: Vec<Finding>,
}

impl Reader<'_> {
    fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.here)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    fn is_excluded(&self, path: &Path) -> bool {
        self.exclude
            .iter()
            .any(|excluded| path.starts_with(excluded))
    }

    /// Takes in what the build files at the top of `folder` use outside it: a file is
    /// added, as are the sources that a pattern matches, and a folder is searched for headers.
    fn follow_builds(&mut self, folder: &Path, sources: &mut Vec<PathBuf>) -> Result<(), Error> {
        let mut paths = Vec::new();
        for entry in self
            .entries
            .values()
            .filter(|entry| entry.path.parent() == Some(folder))
        {
            if let Content::Build(file) = &entry.content {
                paths.extend(build::paths_outside(file));
            }
        }
        for path in paths
            .iter()
            .flat_map(|path| matches_of(&folder.join(path)))
            .filter_map(|path| locate(&path).ok())
        {
            if path.is_dir() {
                self.include_dirs
                    .extend((!self.include_dirs.contains(&path)).then_some(path));
            } else if path.is_file() {
                self.walk(&path, sources)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, content: Content) {
        let entry = Entry {
            path: path.to_owned(),
            relative: PathBuf::new(),
            shown: self.show(path),
            content,
            is_excluded: self.is_excluded(path),
            link: None,
            local_includes: HashSet::new(),
        };
        self.entries.entry(path.to_owned()).or_insert(entry);
    }

    /// Adds `path` and all that is under it, and lists the sources among them in `sources`.
    fn walk(&mut self, path: &Path, sources: &mut Vec<PathBuf>) -> Result<(), Error> {
        let kind = fs::symlink_metadata(path)
            .map_err(Error::reading(path))?
            .file_type();
        if kind.is_dir() {
            if is_unfinished(path) {
                return Err(Error::Unfinished(path.to_owned()));
            }
            let is_build = self.reading.spares_builds
                && path.join("CMakeCache.txt").exists()
                && !path.join("CMakeLists.txt").exists();
            if is_build || single_tree::is_support(path) {
                self.exclude.push(path.to_owned());
            }
            self.add(path, Content::Folder);
            for child in fs::read_dir(path).map_err(Error::reading(path))? {
                let child = child.map_err(Error::reading(path))?;
                if !VERSION_CONTROL
                    .iter()
                    .chain([&JOURNAL])
                    .any(|name| child.file_name() == *name)
                {
                    self.walk(&child.path(), sources)?;
                }
            }
        } else if kind.is_file() || kind.is_symlink() {
            let is_source = (has_source_name(path) || self.reading.sources.contains_key(path))
                && path.is_file();
            sources.extend(is_source.then(|| path.to_owned()));
            let system = System::of(path)
                .filter(|_| !is_source && path.is_file() && !self.is_excluded(path));
            let content = match system {
                Some(system) => Content::Build(BuildFile {
                    system,
                    bytes: wavelift_text::read_bytes(path, Source::MAX_BYTES >> 20)
                        .map_err(Error::reading(path))?,
                }),
                None => Content::Other,
            };
            self.add(path, content);
        } else {
            let finding = codes::NOT_COPIED.finding(
                "this is not a file, a folder or a link",
                "create it in the output if the project needs it",
            );
            self.findings.push(finding.in_file(self.show(path)));
        }
        Ok(())
    }

    /// Reads `pending`, then the files that those include, and so on.
    fn read_sources(&mut self, mut pending: Vec<PathBuf>) -> Result<(), Error> {
        pending.sort();
        pending.dedup();
        let mut seen: HashSet<_> = pending.iter().cloned().collect();
        while !pending.is_empty() {
            let batch = std::mem::take(&mut pending);
            let sources = parallel::map(batch.len(), |index| {
                read_source(
                    self.reading
                        .sources
                        .get(&batch[index])
                        .unwrap_or(&batch[index]),
                )
            });
            for (path, source) in batch.iter().zip(sources) {
                let is_excluded = self.is_excluded(path);
                let source = match source.map_err(Error::reading(path))? {
                    Ok(source) => source,
                    Err(finding) => {
                        let finding = finding.in_file(self.show(path));
                        self.findings.extend((!is_excluded).then_some(finding));
                        continue;
                    }
                };
                let mut local_includes = HashSet::new();
                for (token, header) in self.headers(path, &source) {
                    local_includes.insert(token);
                    self.add(&header, Content::Other);
                    if seen.insert(header.clone()) {
                        pending.push(header);
                    }
                }
                if let Some(entry) = self.entries.get_mut(path).filter(|_| !is_excluded) {
                    entry.content = Content::Source(source);
                    entry.local_includes = local_includes;
                }
            }
        }
        Ok(())
    }

    /// The project's own files that `source` includes, each with the token that names it.
    fn headers(&self, path: &Path, source: &Source) -> Vec<(usize, PathBuf)> {
        let is_project = |header: &Path| {
            let within = |input: &PathBuf| header.starts_with(input.parent().unwrap_or(input));
            let is_toolkit = header.with_file_name("cuda_runtime_api.h").exists();
            let is_system = SYSTEM_FOLDERS
                .iter()
                .any(|system| header.starts_with(system));
            !is_toolkit && (!is_system || self.inputs.iter().any(within))
        };
        let found = source.includes().filter_map(|include| {
            let name = Path::new(OsStr::from_bytes(include.path));
            let beside = path
                .parent()
                .filter(|_| include.quoted && name.is_relative());
            let folders = beside
                .into_iter()
                .chain(self.include_dirs.iter().map(PathBuf::as_path));
            let header = folders
                .map(|folder| folder.join(name))
                .find(|header| header.is_file())?;
            Some((
                include.token,
                locate(&header).ok().filter(|header| is_project(header))?,
            ))
        });
        found.collect()
    }

    fn finish(mut self, rules: Rules) -> Result<Input, Error> {
        // An include folder that supplied a header has to exist in the output too.
        let supplied = |dir: &&PathBuf| self.entries.keys().any(|path| path.starts_with(dir));
        let folders = self
            .entries
            .values()
            .filter_map(|entry| match entry.content {
                Content::Folder => Some(entry.path.as_path()),
                _ => entry.path.parent(),
            });
        let root = folders
            .chain(
                self.include_dirs
                    .iter()
                    .filter(supplied)
                    .map(PathBuf::as_path),
            )
            .reduce(|root, next| shared_folder(root, next))
            .ok_or(Error::NoInput)?
            .to_owned();
        if let Some(entry) = self
            .entries
            .get(&root.join(SUPPORT_FOLDER))
            .filter(|entry| entry.is_file())
        {
            return Err(Error::Reserved(entry.path.clone()));
        }
        let links: Vec<_> = self
            .entries
            .keys()
            .filter(|path| path.is_symlink())
            .cloned()
            .collect();
        for path in links {
            let link = self.retarget(&path)?;
            self.entries
                .entry(path)
                .and_modify(|entry| entry.link = link);
        }
        let mut entries: Vec<_> = self.entries.into_values().collect();
        for entry in &mut entries {
            entry.relative = entry
                .path
                .strip_prefix(&root)
                .unwrap_or(&entry.path)
                .to_owned();
        }
        let (findings, inputs, include_dirs) = (self.findings, self.inputs, self.include_dirs);
        Ok(Input {
            entries,
            findings,
            rules,
            root,
            inputs,
            include_dirs,
        })
    }

    /// What the copy of the link at `path` points to; `None` if it has to become a file.
    fn retarget(&mut self, path: &Path) -> Result<Option<PathBuf>, Error> {
        let written = fs::read_link(path).map_err(Error::reading(path))?;
        let (Ok(target), Some(folder)) = (path.canonicalize(), path.parent()) else {
            return Ok(Some(written));
        };
        if self.entries.contains_key(&target) {
            let direct = route(folder, &target);
            let is_sibling = written.components().count() == 1 && written.is_relative();
            let keeps = is_sibling && self.entries.contains_key(&folder.join(&written));
            return Ok(Some(if keeps { written } else { direct }));
        }
        if target.is_dir() {
            let cause = format!("this links to {}, outside the input", target.display());
            let finding = codes::NOT_COPIED
                .finding(cause, "if that folder holds CUDA, name it as an input too");
            self.findings.push(finding.in_file(self.show(path)));
        }
        Ok(Some(target).filter(|_| matches!(self.entries[path].content, Content::Other)))
    }
}

/// The inner error is for a file that can be copied but not migrated.
fn read_source(path: &Path) -> std::io::Result<Result<Source, Finding>> {
    let refuse = |cause, remedy| Ok(Err(codes::UNREADABLE_SOURCE.finding(cause, remedy)));
    if fs::metadata(path)?.len() > Source::MAX_BYTES {
        return refuse(
            "this source is larger than 256 MiB, the limit for migrating",
            "split it, or exclude it if it holds no CUDA",
        );
    }
    let bytes = fs::read(path)?;
    if bytes.iter().take(4096).filter(|&&byte| byte == 0).count() > 1 {
        return refuse(
            "this source is UTF-16 or binary, which clang cannot compile either",
            "save it as UTF-8",
        );
    }
    Ok(Ok(Source::new(bytes)))
}

/// `path`, or the sources beside it that fit its name if that has make's `%` or a `*`.
fn matches_of(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let Some((start, end)) = name.split_once(['%', '*']) else {
        return vec![path.to_owned()];
    };
    let fits = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(start) && name.ends_with(end) && has_source_name(path)
    };
    let beside = fs::read_dir(path.with_file_name("")).into_iter().flatten();
    beside
        .flatten()
        .map(|entry| entry.path())
        .filter(fits)
        .collect()
}
