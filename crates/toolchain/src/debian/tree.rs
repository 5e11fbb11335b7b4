//! Packages unpacked into a folder that works wherever it is moved.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use super::{Apt, Release};
use crate::{Error, Result, error::AtPath, output_of, progress};

/// A file at the top of each tree, with one `NAME VERSION` line for each package in it.
const MANIFEST: &str = "packages.txt";

/// Unpacks the packages that `choose` picks into the empty folder `tree`.
pub(crate) fn install(
    apt: &Apt,
    purpose: &str,
    tree: &Path,
    choose: impl Fn(&Apt) -> Result<Vec<Release>>,
) -> Result<()> {
    let attempt = || unpack_all(apt, purpose, tree, &choose(apt)?);
    if apt.has_fresh_lists() {
        match attempt() {
            // Ctrl-C reaches apt, and must not start it again.
            Err(Error::Tool { status, .. }) if !status.contains("SIGINT") => {}
            outcome @ (Ok(()) | Err(Error::Tool { .. })) => return outcome,
            Err(_) => {}
        }
        // The lists may name a version that the archive has since replaced.
        fs::remove_dir_all(tree)
            .and_then(|()| fs::create_dir(tree))
            .at(tree)?;
    }
    let complaints = apt.update()?;
    attempt().map_err(|error| match error {
        Error::Unavailable { cause, remedy } if !complaints.is_empty() => Error::unavailable(
            format!("{cause}; apt-get update said:\n{complaints}"),
            remedy,
        ),
        error => error,
    })
}

fn unpack_all(apt: &Apt, purpose: &str, tree: &Path, releases: &[Release]) -> Result<()> {
    let megabytes = |bytes: u64| bytes as f64 / 1e6;
    let total = megabytes(releases.iter().map(|release| release.bytes).sum());
    progress(format_args!(
        "fetching {purpose} ({total:.0} MB) from {}",
        apt.origin
    ));
    let mut manifest = Vec::new();
    // Starting apt takes longer than fetching a small package, so those go together.
    for batch in releases.chunk_by(|a, b| !a.is_large() && !b.is_large()) {
        for release in batch {
            let line = format!("{} {}", release.name, release.version);
            let (number, size) = (manifest.len() + 1, megabytes(release.bytes));
            progress(format_args!(
                "  [{number}/{}] {line} ({size:.1} MB)",
                releases.len()
            ));
            manifest.push(line + "\n");
        }
        let downloads = tempfile::tempdir_in(tree).at(tree)?;
        apt.download(batch, downloads.path())?;
        for archive in fs::read_dir(downloads.path()).at(tree)? {
            let archive = archive.at(tree)?.path();
            output_of(Command::new("dpkg-deb").arg("-x").arg(archive).arg(tree))?;
        }
    }
    make_links_relative(tree, 0)?;
    fs::write(tree.join(MANIFEST), manifest.concat()).at(tree)
}

/// An absolute link in a package means the package's own tree, not this machine's root.
fn make_links_relative(folder: &Path, depth: usize) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        let path = entry.path();
        if entry.file_type().at(&path)?.is_dir() {
            make_links_relative(&path, depth + 1)?;
        } else if let Ok(target) = fs::read_link(&path)
            && let Ok(inside) = target.strip_prefix("/")
        {
            let to_top: PathBuf = std::iter::repeat_n("..", depth).collect();
            fs::remove_file(&path)
                .and_then(|()| symlink(to_top.join(inside), &path))
                .at(&path)?;
        }
    }
    Ok(())
}
