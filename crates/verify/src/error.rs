//! Why there is no verdict. A program that fails is a result, not an error.

use std::{
    io,
    path::{Path, PathBuf},
};

pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no verdict. A build or a run that fails is a [`crate::TargetResult`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}: {cause}; check the path and its permissions", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} is not a C, C++, CUDA or HIP source, and holds none; name a .hip, .cu, .cpp or .c file, or a project's folder", .0.display())]
    NoSources(PathBuf),
    #[error("{} holds more than {limit} files; name the project's own folder, or its sources", folder.display())]
    TooManyFiles { folder: PathBuf, limit: usize },
    #[error("`{pattern}` is not a usable regular expression: {cause}")]
    Pattern {
        pattern: String,
        cause: regex::Error,
    },
    #[error("the loader cannot search {}, whose path has a `:` or `;`; set WAVELIFT_CACHE to another folder", .0.display())]
    UnsearchableFolder(PathBuf),
    #[error("{} holds files that are not Wavelift's; choose a new or empty work folder", .0.display())]
    Occupied(PathBuf),
    #[error("another verification is working in {}; wait for it, or choose another work folder", .0.display())]
    InUse(PathBuf),
    #[error("{}: {cause}", path.display())]
    Plan { path: PathBuf, cause: String },
    #[error("there is no configuration `{name}`; choose one of {}", known.join(", "))]
    UnknownConfiguration { name: String, known: Vec<String> },
    #[error("{} has no build file for {build}; name the folder that has one", folder.display())]
    NoBuildFile {
        folder: PathBuf,
        build: crate::BuildSystem,
    },
    #[error("CTest could not list the project's tests; fix what it reports:\n{0}")]
    TestListing(String),
    #[error("{} cannot serve as a recorded output: {cause}", path.display())]
    Recording { path: PathBuf, cause: &'static str },
    #[error(transparent)]
    Toolchain(#[from] wavelift_toolchain::Error),
    #[error("interrupted")]
    Interrupted,
}

pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File {
            path: path.to_owned(),
            cause,
        })
    }
}
