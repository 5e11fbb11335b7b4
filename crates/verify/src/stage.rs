//! A private working folder for each run.
//!
//! Programs read data beside their sources and write results there. A copy keeps the data in
//! reach, the user's folder clean, and one target from reading what another wrote.

use std::{
    collections::VecDeque,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::{AtPath, Result};

/// How many `..` a relative path may climb.
const LEVELS_ABOVE: usize = 3;
/// Whatever does not fit in these is linked, not copied.
const MAX_COPIED_BYTES: u64 = 32 << 20;
const MAX_COPIED_ENTRIES: usize = 2000;

/// The folder that a stage for `original` stands for.
pub(crate) fn top(original: &Path) -> &Path {
    let folders = original.ancestors().take(LEVELS_ABOVE + 1);
    folders.last().unwrap_or(original)
}

/// Makes a folder for a copy of `original` below `stage`, among links to the original's neighbours.
pub(crate) fn surround(original: &Path, stage: &Path) -> Result<PathBuf> {
    let mut chain: Vec<&Path> = original.ancestors().take(LEVELS_ABOVE + 1).collect();
    chain.reverse();
    let mut mirror = stage.to_owned();
    fs::create_dir_all(&mirror).at(&mirror)?;
    for [parent, child] in chain.array_windows() {
        for sibling in entries(parent).filter(|sibling| sibling.path() != *child) {
            let link = mirror.join(sibling.file_name());
            if !link.is_symlink() {
                symlink(sibling.path(), link).at(&mirror)?;
            }
        }
        mirror.extend(child.file_name());
        fs::create_dir_all(&mirror).at(&mirror)?;
    }
    Ok(mirror)
}

/// Mirrors `original` below `stage`, and returns the mirror.
pub(crate) fn mirror(original: &Path, stage: &Path) -> Result<PathBuf> {
    let original = original.canonicalize().at(original)?;
    let mirror = surround(&original, stage)?;
    let (mut bytes_left, mut entries_seen) = (MAX_COPIED_BYTES, 0);
    let mut folders = VecDeque::from([(original.clone(), mirror.clone())]);
    while let Some((from, to)) = folders.pop_front() {
        if entries_seen > MAX_COPIED_ENTRIES {
            fs::remove_dir(&to)
                .and_then(|()| symlink(&from, &to))
                .at(&to)?;
            continue;
        }
        for entry in entries(&from) {
            entries_seen += 1;
            let (path, copy) = (entry.path(), to.join(entry.file_name()));
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            match entry.metadata() {
                Ok(about) if about.is_dir() && !is_hidden && !stage.starts_with(&path) => {
                    fs::create_dir(&copy).at(&copy)?;
                    folders.push_back((path, copy));
                }
                Ok(about)
                    if about.is_file()
                        && about.len() <= bytes_left
                        && fs::copy(&path, &copy).is_ok() =>
                {
                    bytes_left -= about.len();
                }
                _ => symlink(&path, &copy).at(&copy)?,
            }
        }
    }
    Ok(mirror)
}

/// A folder that cannot be listed has nothing to offer the program either.
fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_in_reach_and_writes_stay_private() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for (file, text) in [("all/data/shared", "beside"), ("all/app/in/own", "inside")] {
            fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            fs::write(at(file), text).unwrap();
        }
        let mirror = mirror(&at("all/app"), &at("stage")).unwrap();
        assert_eq!(fs::read(mirror.join("../data/shared")).unwrap(), b"beside");
        assert_eq!(fs::read(mirror.join("in/own")).unwrap(), b"inside");

        fs::write(mirror.join("in/own"), "changed").unwrap();
        fs::write(mirror.join("new"), "").unwrap();
        assert_eq!(fs::read(at("all/app/in/own")).unwrap(), b"inside");
        assert!(!at("all/app/new").exists());
    }
}
