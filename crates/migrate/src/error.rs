use std::io;
use std::path::{Path, PathBuf};

/// Why nothing was migrated. Problems within a source are findings, not errors.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("nothing to migrate; name a CUDA file or a project's folder")]
    NoInput,
    #[error(
        "a migration to SYCL renames the sources and keeps no CUDA build; write it to a new folder with -o"
    )]
    SyclNeedsFolder,
    #[error("cannot read {}: {cause}; check the path and its permissions", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}; choose another output folder", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} holds no C, C++ or CUDA source; name a CUDA file or a project's folder", .0.display())]
    NoSources(PathBuf),
    #[error(
        "the output {} overlaps the input {}, which is never written to; choose an output folder outside it",
        output.display(),
        input.display()
    )]
    Overlap { input: PathBuf, output: PathBuf },
    #[error(
        "{} exists and is not the output of a migration; choose a new or empty folder",
        .0.display()
    )]
    Occupied(PathBuf),
    #[error(
        "{} was edited after it was migrated, and migrating again cannot merge that; pass --mark-conflicts or --overwrite, move it away, or choose another output folder",
        .0.display()
    )]
    Edited(PathBuf),
    #[error(
        "{} stands where the support headers go; rename it, or name the sources one by one",
        .0.display()
    )]
    Reserved(PathBuf),
    #[error("cannot use {}: {}", path.display(), cause.trim_end())]
    Invalid { path: PathBuf, cause: String },
    #[error("cannot write {}: {cause}; check its folder's permissions and free space, and run again", path.display())]
    Change { path: PathBuf, cause: io::Error },
    #[error("another migration is changing {}; wait for it to end", .0.display())]
    Busy(PathBuf),
    #[error("an in-place migration of {} was interrupted; run it again to finish it", .0.display())]
    Unfinished(PathBuf),
    #[error(
        "{} would have to change, and is outside the input; name its folder as an input too, or --exclude it",
        .0.display()
    )]
    Outside(PathBuf),
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read {
            path: path.to_owned(),
            cause,
        }
    }

    pub(crate) fn changing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Change {
            path: path.to_owned(),
            cause,
        }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write {
            path: path.to_owned(),
            cause,
        }
    }
}
