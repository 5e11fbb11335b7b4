//! The folder for one verification's programs and logs.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use wavelift_toolchain::Cache;

use crate::{AtPath, Error, Result};

/// Shows that a folder's contents are ours to replace, and is locked while they are in use.
pub(crate) const MARKER: &str = ".wavelift-work";
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// The folder for programs and logs. One verification at a time holds it.
#[derive(Debug)]
pub struct WorkDir {
    path: PathBuf,
    _lock: File,
}

impl WorkDir {
    /// Takes a folder that is new, empty or left by an earlier verification.
    pub fn at(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).at(path)?;
        let marker = path.join(MARKER);
        if !marker.exists() && fs::read_dir(path).at(path)?.next().is_some() {
            return Err(Error::Occupied(path.to_owned()));
        }
        let lock = File::create(&marker).at(&marker)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::InUse(path.to_owned())),
            _ => Ok(Self {
                path: path.canonicalize().at(path)?,
                _lock: lock,
            }),
        }
    }

    /// A new folder in the user's cache, where those that are a day old are removed. If the cache
    /// is read-only, as in a container's image, a new temporary folder.
    pub fn in_cache() -> Result<Self> {
        Self::among_runs().or_else(|error| {
            match tempfile::Builder::new().prefix("wavelift-").tempdir() {
                Ok(folder) => Self::at(&folder.keep()),
                Err(_) => Err(error),
            }
        })
    }

    fn among_runs() -> Result<Self> {
        let runs = Cache::of_user()?.entry("runs", |_| Ok(()))?;
        for run in fs::read_dir(&runs).at(&runs)?.flatten() {
            let modified = run.metadata().and_then(|about| about.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
                && let Ok(unused) = Self::at(&run.path())
            {
                let _ = fs::remove_dir_all(unused.path());
            }
        }
        Self::at(
            &tempfile::Builder::new()
                .prefix("")
                .tempdir_in(&runs)
                .at(&runs)?
                .keep(),
        )
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An empty folder inside this one.
    pub(crate) fn fresh(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).at(&folder)?;
        }
        fs::create_dir_all(&folder).at(&folder)?;
        Ok(folder)
    }
}
