//! The user's cache: folders that appear whole or not at all.

use std::{
    env,
    fs::{self, File, TryLockError},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::{Error, Result, error::AtPath, progress};

/// Names the layout of everything in the cache.
const LAYOUT: &str = "v1";

/// The folder where Wavelift keeps what it installs. Deleting it loses nothing but time.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// `$WAVELIFT_CACHE`, or else `wavelift` in the XDG cache folder.
    pub fn of_user() -> Result<Self> {
        let folder = |name| {
            env::var_os(name)
                .filter(|v| !v.is_empty())
                .map(PathBuf::from)
        };
        let base = folder("WAVELIFT_CACHE")
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("wavelift")))
            .or_else(|| Some(env::home_dir()?.join(".cache/wavelift")))
            .ok_or_else(|| {
                Error::unavailable(
                    "there is no home folder to keep a cache in",
                    "set WAVELIFT_CACHE to a folder that you can write to",
                )
            })?;
        Self::at(&base)
    }

    pub fn at(base: &Path) -> Result<Self> {
        Ok(Self {
            root: std::path::absolute(base).at(base)?.join(LAYOUT),
        })
    }

    /// Where the entry `name` is, or would be.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Returns the folder `name`, first calling `fill` on an empty folder if it does not exist.
    ///
    /// One process fills it while others wait, and a rename publishes it, so an interrupted or
    /// failed `fill` is never seen.
    pub fn entry(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.path(name);
        if path.is_dir() {
            return Ok(path);
        }
        let _lock = self.lock(name)?;
        if path.is_dir() {
            return Ok(path);
        }
        // A killed process may have left a child that still writes to its own attempt.
        let attempts = self.root.join("partial").join(name);
        let _ = fs::remove_dir_all(&attempts);
        fs::create_dir_all(&attempts).at(&attempts)?;
        let attempt = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o755))
            .tempdir_in(&attempts)
            .at(&attempts)?;
        fill(attempt.path())?;
        fs::rename(attempt.path(), &path).at(&path)?;
        let _ = fs::remove_dir_all(&attempts);
        Ok(path)
    }

    /// Waits for the lock `name`, which is held until the file and its clones are closed.
    pub(crate) fn lock(&self, name: &str) -> Result<File> {
        let locks = self.root.join("locks");
        let path = locks.join(name);
        let file = fs::create_dir_all(&locks)
            .and_then(|()| File::create(&path))
            .map_err(|cause| {
                Error::unavailable(
                    format!("cannot write to the cache {}: {cause}", self.root.display()),
                    "set WAVELIFT_CACHE to a folder that you can write to",
                )
            })?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                progress(format_args!("waiting for another set-up of {name}"));
                file.lock().at(&path)?;
            }
            Err(TryLockError::Error(cause)) => return Err(cause).at(&path),
        }
        Ok(file)
    }
}

/// The name of an entry whose contents follow from `key`.
pub(crate) fn keyed(name: &str, key: &str) -> String {
    // FNV-1a, which unlike the standard hasher stays the same from one Rust release to the next.
    let hash = key.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("{name}-{hash:016x}")
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_failed_fill_publishes_nothing() {
        let base = tempfile::tempdir().unwrap();
        let cache = Cache::at(base.path()).unwrap();
        let failed = cache.entry("thing", |folder| {
            fs::write(folder.join("half"), "").unwrap();
            Err(Error::unavailable("no network", "retry"))
        });
        assert!(failed.is_err() && !cache.path("thing").exists());

        let path = cache.entry("thing", |_| Ok(())).unwrap();
        assert_eq!(fs::read_dir(path).unwrap().count(), 0);
    }

    #[test]
    fn concurrent_callers_fill_once() {
        let base = tempfile::tempdir().unwrap();
        let cache = Cache::at(base.path()).unwrap();
        let fills = AtomicUsize::new(0);
        let fill = |folder: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            std::thread::sleep(std::time::Duration::from_millis(50));
            fs::write(folder.join("file"), "whole").at(folder)
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let path = cache.entry("thing", fill).unwrap();
                    assert_eq!(fs::read(path.join("file")).unwrap(), b"whole");
                });
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }
}
