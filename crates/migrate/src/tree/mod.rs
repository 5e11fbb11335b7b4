//! The input and output trees: all of this crate's file access.

mod base;
mod change;
mod in_place;
mod input;
mod output;
pub mod patch;
mod reader;

use std::path::{Component, Path, PathBuf};

pub use change::Change;
pub use in_place::{Journal, replace};
pub use input::{Content, Entry, Input, Reading};
pub use output::Output;

/// The folder of the output that holds the support headers and the manifest.
pub const SUPPORT_FOLDER: &str = "wavelift";

/// The path that leads from the folder `from` to `to`. Both start at the same place.
pub fn route(from: &Path, to: &Path) -> PathBuf {
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let route: PathBuf = up.chain(to.components().skip(shared)).collect();
    if route.as_os_str().is_empty() {
        ".".into()
    } else {
        route
    }
}

/// The deepest folder that holds both.
pub fn shared_folder<'a>(one: &'a Path, other: &Path) -> &'a Path {
    one.ancestors()
        .find(|up| other.starts_with(up))
        .unwrap_or(one)
}

/// Whether a link leads to a file at its own depth. Support headers are included by relative path,
/// which holds only there.
fn is_level(target: &Path) -> bool {
    let ups = target.iter().filter(|&part| part == "..").count();
    target.iter().count() == 2 * ups + 1
}

/// The absolute path of something that exists. A link to a file keeps its own name.
pub fn locate(path: &Path) -> std::io::Result<PathBuf> {
    let target = path.canonicalize()?;
    match (std::path::absolute(path)?.parent(), path.file_name()) {
        (Some(folder), Some(name)) if target.is_file() => Ok(folder.canonicalize()?.join(name)),
        _ => Ok(target),
    }
}

/// `path` made absolute and free of links, as far as it exists.
fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// `path` if it is a folder, and else the one that holds it.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|_| !path.is_dir()).unwrap_or(path)
}

/// `path` without `..`, by its spelling alone.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(tidy.pop()),
            _ => tidy.push(component),
        }
    }
    tidy
}
