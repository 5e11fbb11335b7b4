//! What stops the builder. A broken rule is a finding instead.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The result of anything that reads, compiles or runs.
pub type Result<T> = std::result::Result<T, Error>;

/// Input that cannot be read, or a tool that cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A spec, an instance string or a built file is malformed.
    #[error("{cause}\n  remedy: {remedy}")]
    Input {
        /// What is wrong, and where.
        cause: String,
        /// What to do about it.
        remedy: String,
    },
    /// A file cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A candidate of tuning gave a wrong result, which is a fault of the builder or the compiler.
    #[error("a generated kernel is wrong: {0}\n  remedy: report this, with the spec")]
    WrongResult(String),
    /// The compiler is missing, or failed.
    #[error(transparent)]
    Toolchain(#[from] wavelift_toolchain::Error),
    /// What the profiler left cannot be read.
    #[error(transparent)]
    Profile(#[from] wavelift_analyze::Error),
    /// The emulator cannot be attached.
    #[error(transparent)]
    Emulation(#[from] wavelift_verify::Error),
}

impl Error {
    pub(crate) fn input(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Input {
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        match self {
            Self::Input { cause, remedy } => {
                Self::input(format!("{}: {cause}", path.display()), remedy)
            }
            other => other,
        }
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            path: path.to_owned(),
            cause,
        }
    }
}
