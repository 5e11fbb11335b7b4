//! A private copy of the project to build in. It is kept up to date file by file, so a later
//! verification in the same work folder rebuilds only what changed.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::Read,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use wavelift_diagnostic::Finding;

use super::relocate;
use crate::{AtPath, Error, Result, libraries, project, stage};

/// Older than any source, so that whatever the user built before is built again.
const LONG_AGO: Duration = Duration::from_secs(1);

/// The folder, in a build's own, that mirrors the project and its neighbours.
const COPIES: &str = "tree";

pub(super) struct Tree {
    pub root: PathBuf,
}

/// What the copy was made from. One that cannot be read, or is of another version, means a new copy.
#[derive(Default, Deserialize, Serialize)]
struct Record {
    version: u32,
    /// Everything besides the files that the build depends on.
    settings: String,
    /// A digest of each original.
    files: BTreeMap<String, u64>,
}

const RECORD_VERSION: u32 = 1;

impl Tree {
    /// `tracks_headers` says whether the build knows what depends on a header. Many Makefiles do
    /// not, and a stale object could pass in place of the code as it is. Build files are turned to
    /// the ROCm at `rocm`.
    pub fn refresh(
        original: &Path,
        folder: &Path,
        settings: String,
        tracks_headers: bool,
        rocm: &Path,
    ) -> Result<Self> {
        let (record_file, copies) = (folder.join("copied.json"), folder.join(COPIES));
        let files = files_of(original)?;
        let mut now = Record {
            version: RECORD_VERSION,
            settings,
            files: BTreeMap::new(),
        };
        for file in &files {
            now.files
                .insert(format!("{file:?}"), digest(&original.join(file))?);
        }
        let before: Record = fs::read(&record_file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        let has_changed = |file: &&PathBuf| {
            before.files.get(&format!("{file:?}")) != now.files.get(&format!("{file:?}"))
        };
        let changed: Vec<_> = files.iter().filter(has_changed).collect();
        let is_reusable = (before.version, &before.settings) == (now.version, &now.settings)
            && before.files.keys().eq(now.files.keys())
            && (tracks_headers || can_trust_make(original, &files, &changed));
        // Without a record, an interrupted refresh starts again.
        let _ = fs::remove_file(&record_file);
        if !is_reusable && copies.exists() {
            fs::remove_dir_all(&copies).at(&copies)?;
        }
        let root = stage::surround(original, &copies)?;
        for file in files
            .iter()
            .filter(|file| !is_reusable || has_changed(file))
        {
            copy(&original.join(file), &root.join(file), rocm)?;
        }
        fs::write(
            &record_file,
            serde_json::to_vec(&now)
                .map_err(Into::into)
                .at(&record_file)?,
        )
        .at(&record_file)?;
        Ok(Self { root })
    }

    /// The shared libraries in the tree and the programs that the build made, relative to the root.
    pub fn binaries(&self) -> Result<Vec<PathBuf>> {
        let mut files = files_of(&self.root)?;
        let cmake_output = Path::new(super::CMAKE_FOLDER);
        if self.root.join(cmake_output).join("CMakeCache.txt").exists() {
            list(&self.root, cmake_output, &mut files)?;
        }
        files.retain(|file| {
            let path = self.root.join(file);
            let is_new_program = path.symlink_metadata().is_ok_and(|about| {
                about.is_file()
                    && about.permissions().mode() & 0o100 != 0
                    && about.mtime() > LONG_AGO.as_secs() as i64
            });
            (is_new_program || is_library(file)) && is_binary(&path)
        });
        Ok(files)
    }

    /// Programs that the build made and that use HIP or its libraries, relative to the root.
    pub fn gpu_programs(&self) -> Result<Vec<PathBuf>> {
        let hip = Regex::new(r"lib(amdhip64|sycl)\.so").expect("it is valid");
        let uses_gpu =
            |bytes: Vec<u8>| hip.is_match(&bytes) || !crate::linked_by(&bytes).is_empty();
        let mut files = self.binaries()?;
        files
            .retain(|file| !is_library(file) && fs::read(self.root.join(file)).is_ok_and(uses_gpu));
        Ok(files)
    }
}

/// Turns the files that a finding names from a copy in `work_dir` to those of the `project`.
pub(super) fn point_at_originals(finding: &mut Finding, project: &Path, work_dir: &Path) {
    let original = |file: &Path| {
        // A compiler that ran at the top of the copy was given relative paths.
        if file.is_relative() {
            return Some(project.join(file));
        }
        let mut parts = file.strip_prefix(work_dir).ok()?.iter();
        (parts.nth(1)? == COPIES).then(|| stage::top(project).join(parts.as_path()))
    };
    let related = finding.related.iter_mut().flat_map(|one| {
        let frames = one.stack.iter_mut().map(|frame| &mut frame.file);
        frames.chain([&mut one.file])
    });
    let frames = finding.stack.iter_mut().map(|frame| &mut frame.file);
    for file in related.chain(frames).chain([&mut finding.file]).flatten() {
        if let Some(path) = original(Path::new(file)).and_then(|path| path.canonicalize().ok()) {
            *file = path.display().to_string();
        }
    }
}

fn is_library(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "so") || file.to_string_lossy().contains(".so.")
}

/// The files of a project, apart from version control and earlier builds.
pub(super) fn files_of(project: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    list(project, Path::new(""), &mut files)?;
    Ok(files)
}

/// The project's files, and the headers outside it that they include by a relative path, such as
/// the support headers of a migration that mirrors a wider folder.
pub(super) fn files_read_by(project: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> = files_of(project)?
        .iter()
        .map(|file| project.join(file))
        .collect();
    let mut outside = HashSet::new();
    let mut next = 0;
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        let text = crate::is_code(&file)
            .then(|| fs::read(&file).ok())
            .flatten();
        for name in libraries::includes(&text.unwrap_or_default()) {
            let found = file.with_file_name(name).canonicalize().ok();
            let is_new =
                |path: &PathBuf| !path.starts_with(project) && outside.insert(path.clone());
            files.extend(found.filter(is_new));
        }
    }
    Ok(files)
}

/// Follows the contents, but of a large file only its size and change time.
fn digest(path: &Path) -> Result<u64> {
    const LARGE_BYTES: u64 = 4 << 20;
    let (about, mut hasher) = (path.symlink_metadata().at(path)?, DefaultHasher::new());
    (about.mode(), fs::read_link(path).ok()).hash(&mut hasher);
    // A link's target counts too.
    match path.metadata().ok().filter(fs::Metadata::is_file) {
        Some(file) if file.len() > LARGE_BYTES => {
            (file.len(), file.ctime(), file.ctime_nsec()).hash(&mut hasher)
        }
        Some(_) => fs::read(path).at(path)?.hash(&mut hasher),
        None => {}
    }
    Ok(hasher.finish())
}

/// Whether only sources changed that nothing includes, in a project that names nothing outside
/// itself, where a change would go unseen.
fn can_trust_make(original: &Path, files: &[PathBuf], changed: &[&PathBuf]) -> bool {
    let inclusion = Regex::new(r#"#\s*include\s*["<]([^">\n]+)"#).expect("it is valid");
    let raises_doubt = |file: &PathBuf| {
        let name = file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let text = || fs::read(original.join(file)).unwrap_or_default();
        if name.contains("makefile") || extension == "mk" {
            return text().windows(2).any(|pair| pair == b"..");
        }
        extension.starts_with(['c', 'h', 'i'])
            && inclusion.captures_iter(&text()).any(|found| {
                let included = PathBuf::from(&*String::from_utf8_lossy(&found[1]));
                let levels_up = included
                    .components()
                    .filter(|part| *part == Component::ParentDir)
                    .count();
                levels_up >= file.components().count()
                    || changed
                        .iter()
                        .any(|file| file.file_name() == included.file_name())
            })
    };
    changed
        .iter()
        .all(|file| project::Language::of(file).is_some())
        && !files.iter().any(raises_doubt)
}

/// Adds what is below `top/folder`, each folder before its contents, apart from version control and
/// earlier builds.
fn list(top: &Path, folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let path = top.join(folder);
    let mut entries: Vec<_> = fs::read_dir(&path).and_then(Iterator::collect).at(&path)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (name, kind) = (entry.file_name(), entry.file_type().at(&entry.path())?);
        let is_left_out = [".git", ".hg", ".svn", "CMakeFiles", "CMakeCache.txt"]
            .iter()
            .any(|left_out| name == *left_out)
            || kind.is_dir() && project::is_build_tree(&entry.path());
        if is_left_out || !(kind.is_dir() || kind.is_file() || kind.is_symlink()) {
            continue;
        }
        if files.len() >= project::MAX_FILES {
            return Err(Error::TooManyFiles {
                folder: top.to_owned(),
                limit: project::MAX_FILES,
            });
        }
        files.push(folder.join(&name));
        if kind.is_dir() {
            list(top, &folder.join(name), files)?;
        }
    }
    Ok(())
}

fn is_binary(path: &Path) -> bool {
    let mut start = [0; 4];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && matches!(&start, b"\x7fELF" | b"!<ar")
}

fn copy(from: &Path, to: &Path, rocm: &Path) -> Result<()> {
    let about = from.symlink_metadata().at(from)?;
    if about.is_dir() {
        return fs::create_dir_all(to).at(to);
    }
    let _ = fs::remove_file(to);
    if about.is_symlink() {
        return symlink(fs::read_link(from).at(from)?, to).at(to);
    }
    if relocate::is_build_file(from) {
        let text = relocate::relocate(&fs::read(from).at(from)?, rocm);
        return fs::write(to, text)
            .and_then(|()| fs::set_permissions(to, about.permissions()))
            .at(to);
    }
    fs::copy(from, to).at(from)?;
    if is_binary(to) {
        File::open(to)
            .and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH + LONG_AGO))
            .at(to)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_beside_the_project_are_read_once() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for (name, text) in [
            (
                "app/main.cpp",
                "#include \"../shared/a.h\"\n#include <vector>",
            ),
            ("shared/a.h", "#include \"b.h\""),
            ("shared/b.h", "#include \"a.h\""),
            ("shared/unused.h", ""),
        ] {
            fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            fs::write(top.join(name), text).unwrap();
        }
        let expected = ["app/main.cpp", "shared/a.h", "shared/b.h"].map(|name| top.join(name));
        assert_eq!(files_read_by(&top.join("app")).unwrap(), expected);
    }
}
