//! Changes the input's own files, so that a run that is killed at any moment loses nothing.
//!
//! Every new text goes into a journal first, and one rename commits that. Each then replaces its
//! file by a rename, so a file is always whole. The next run finishes a committed journal and
//! throws away any other.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::output::{checksum, checksum_of};
use super::{Change, route};
use crate::Error;

/// The journal's folder. In it, `N` is a new text and the link `N.to` leads to its place.
pub const JOURNAL: &str = ".wavelift-journal";
const COMMIT: &str = "commit.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Commit {
    version: u32,
    /// The checksum of each file as it was migrated, or none for a new one.
    originals: Vec<Option<String>>,
}

/// The right to change a project, which ends with the process.
pub struct Journal {
    folder: PathBuf,
    lock: File,
}

/// Whether an in-place run on `project` has changed some files and not the rest.
pub fn is_unfinished(project: &Path) -> bool {
    project.join(JOURNAL).join(COMMIT).exists()
}

impl Journal {
    /// Finishes what an earlier run left.
    pub fn open(project: &Path) -> Result<Self, Error> {
        let lock = File::open(project).map_err(Error::reading(project))?;
        // Some network file systems have no locks, and the checksums still guard the files there.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Busy(project.to_owned()));
        }
        let folder = project.join(JOURNAL);
        let journal = Self { folder, lock };
        journal.finish()?;
        Ok(journal)
    }

    pub fn apply(&self, changes: &[Change]) -> Result<(), Error> {
        let committed = self.commit(changes);
        let finished = self.finish();
        committed.and(finished)
    }

    fn commit(&self, changes: &[Change]) -> Result<(), Error> {
        let failed = || Error::changing(&self.folder);
        fs::create_dir(&self.folder).map_err(failed())?;
        for (number, change) in changes.iter().enumerate() {
            let text = self.folder.join(number.to_string());
            check_folder(&change.path)
                .and_then(|()| write_like(&mut File::create(&text)?, &change.after, &change.path))
                .and_then(|()| {
                    symlink(route(&self.folder, &change.path), text.with_extension("to"))
                })
                .map_err(Error::changing(&change.path))?;
        }
        let originals = changes
            .iter()
            .map(|change| change.before.as_deref().map(checksum_of));
        let commit = Commit {
            version: VERSION,
            originals: originals.collect(),
        };
        serde_json::to_vec(&commit)
            .map_err(io::Error::from)
            .and_then(|text| {
                File::open(&self.folder)?.sync_all()?;
                replace(&self.folder.join(COMMIT), &text)?;
                File::open(&self.folder)?.sync_all()?;
                self.lock.sync_all()
            })
            .map_err(failed())
    }

    fn finish(&self) -> Result<(), Error> {
        let path = self.folder.join(COMMIT);
        if path.exists() {
            let text = fs::read(&path).map_err(Error::reading(&path))?;
            let commit = serde_json::from_slice::<Commit>(&text).ok();
            let commit = commit.filter(|commit| commit.version == VERSION);
            let commit = commit.ok_or_else(|| Error::Invalid {
                path: path.clone(),
                cause: "it is damaged or from a newer Wavelift; finish with that one, or delete its folder".to_owned(),
            })?;
            for (number, original) in commit.originals.iter().enumerate() {
                let text = self.folder.join(number.to_string());
                if text.exists() {
                    self.move_into_place(&text, original)?;
                }
            }
            fs::remove_file(&path).map_err(Error::changing(&path))?;
        }
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::changing(&self.folder)(error))
            }
            _ => Ok(()),
        }
    }

    /// A file that was edited since it was read is left for the migration that follows.
    fn move_into_place(&self, text: &Path, original: &Option<String>) -> Result<(), Error> {
        let link = text.with_extension("to");
        let place = self
            .folder
            .join(fs::read_link(&link).map_err(Error::reading(&link))?);
        let moved = || {
            if checksum(&place)? != *original {
                return Ok(());
            }
            fs::create_dir_all(place.with_file_name(""))?;
            match fs::rename(text, &place) {
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                    replace(&place, &fs::read(text)?)
                }
                other => other,
            }
        };
        moved().map_err(Error::changing(&place))
    }
}

/// Finds a folder that cannot be written to before anything is changed.
fn check_folder(path: &Path) -> io::Result<()> {
    let folder = path.ancestors().skip(1).find(|folder| folder.exists());
    folder.map_or(Ok(()), |folder| tempfile::tempfile_in(folder).map(drop))
}

/// With the permissions of `like`, and its owner where that is allowed.
fn write_like(file: &mut File, text: &[u8], like: &Path) -> io::Result<()> {
    file.write_all(text)?;
    if let Ok(about) = fs::metadata(like) {
        let _ = fchown(&*file, Some(about.uid()), Some(about.gid()));
        file.set_permissions(about.permissions())?;
    }
    file.sync_all()
}

/// Writes the whole of `path` or leaves it as it was. A link or a device is written through.
pub fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return fs::write(path, text);
    }
    let path = super::resolve(path)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".wavelift-")
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.with_file_name(""))?;
    write_like(draft.as_file_mut(), text, &path)?;
    Ok(draft.persist(path).map(drop)?)
}
