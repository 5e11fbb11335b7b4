//! Writes the migrated tree. All of it is staged first, so a failure leaves the output as it was.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavelift_diagnostic::Finding;

use super::{Content, Entry, SUPPORT_FOLDER, base, is_level, resolve};
use crate::{Error, Options, codes};

#[derive(Default)]
pub struct Output<'a> {
    items: BTreeMap<PathBuf, Item<'a>>,
}

enum Item<'a> {
    Folder(&'a Path),
    Link(&'a Path),
    Copy(&'a Entry),
    /// With the file whose permissions it takes.
    Text(Vec<u8>, Option<&'a Path>),
}

/// What became of hand edits.
#[derive(Default)]
pub struct Written {
    /// The files in which they were merged with changes to the input.
    pub merged: Vec<PathBuf>,
    pub findings: Vec<Finding>,
}

/// What a migration wrote, so that the next can tell hand edits from its own work.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    version: u32,
    checksums: BTreeMap<String, String>,
}

impl Manifest {
    const VERSION: u32 = 1;

    fn path() -> PathBuf {
        Path::new(SUPPORT_FOLDER).join("manifest.json")
    }

    fn read(folder: &Path) -> Option<Self> {
        let manifest: Self =
            serde_json::from_slice(&fs::read(folder.join(Self::path())).ok()?).ok()?;
        (manifest.version == Self::VERSION).then_some(manifest)
    }
}

impl<'a> Output<'a> {
    /// Adds the copy of `entry`, with `text` as its content if it changed.
    pub fn carry(&mut self, entry: &'a Entry, text: Option<Vec<u8>>) {
        let item = match (&entry.content, &entry.link, text) {
            (Content::Folder, ..) => Item::Folder(&entry.path),
            (_, Some(target), text) if text.is_none() || is_level(target) => Item::Link(target),
            (_, _, Some(text)) => Item::Text(text, Some(&entry.path)),
            (_, _, None) => Item::Copy(entry),
        };
        self.items.insert(entry.relative.clone(), item);
    }

    pub fn add(&mut self, path: PathBuf, text: Vec<u8>) {
        self.items.insert(path, Item::Text(text, None));
    }

    pub fn write(mut self, output: &Path, options: &Options) -> Result<Written, Error> {
        self.items.remove(&Manifest::path());
        self.items.remove(&base::path());
        let destination = resolve(output).map_err(Error::writing(output))?;
        let previous = match fs::read_dir(&destination).map(|mut items| items.next().is_none()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Ok(true) => Some(Manifest::default()),
            _ => Some(Manifest::read(&destination).ok_or_else(|| Error::Occupied(output.into()))?),
        };
        let beside = match previous {
            Some(_) => destination.as_path(),
            None => destination.parent().unwrap_or(&destination),
        };
        let staging = fs::create_dir_all(beside)
            .and_then(|()| {
                tempfile::Builder::new()
                    .prefix(".wavelift-")
                    .tempdir_in(beside)
            })
            .map_err(Error::writing(output))?;
        let staged = staging.path().join("tree");
        let manifest = self.stage(&staged, output)?;
        match previous {
            Some(previous) => self.update(&staged, output, &previous, &manifest, options),
            None => {
                fs::rename(&staged, &destination).map_err(Error::writing(output))?;
                Ok(Written::default())
            }
        }
    }

    fn stage(&self, staged: &Path, output: &Path) -> Result<Manifest, Error> {
        let mut manifest = Manifest {
            version: Manifest::VERSION,
            ..Manifest::default()
        };
        let mut ancestors = base::Writer::new();
        for (relative, item) in &self.items {
            let text = item.mergeable_text()?;
            let path = staged.join(relative);
            let sum = item.create(&path).and_then(|()| match &text {
                Some(text) => ancestors
                    .add(relative, text)
                    .map(|()| Some(checksum_of(text))),
                None => checksum(&path),
            });
            let sum = sum.map_err(Error::writing(&output.join(relative)))?;
            manifest
                .checksums
                .extend(sum.map(|sum| (key(relative), sum)));
        }
        let text = serde_json::to_vec_pretty(&manifest).map_err(io::Error::from);
        text.and_then(|text| Item::Text(text, None).create(&staged.join(Manifest::path())))
            .and_then(|()| fs::write(staged.join(base::path()), ancestors.finish()?))
            .map_err(Error::writing(output))?;
        Ok(manifest)
    }

    /// Moves what changed into an existing output. Files that stay keep their times, so a build
    /// there stays incremental, and files that no migration wrote are left alone.
    fn update(
        &self,
        staged: &Path,
        output: &Path,
        previous: &Manifest,
        manifest: &Manifest,
        options: &Options,
    ) -> Result<Written, Error> {
        let mut written = Written::default();
        let (mut moves, mut diverged) = (Vec::new(), Vec::new());
        for relative in self.items.keys() {
            let path = output.join(relative);
            let now = checksum(&path).map_err(Error::reading(&path))?;
            let [old, new] = [previous, manifest].map(|side| side.checksums.get(&key(relative)));
            let is_edited = now.is_some() && now.as_ref() != old && !options.overwrite;
            if now.is_some() && now.as_ref() == new {
                continue;
            } else if !is_edited {
                moves.push(relative.clone());
            } else if old == new {
                let finding = codes::KEPT_EDIT.finding(
                    "this file was edited by hand, and was kept",
                    "delete it to get the migrated file back",
                );
                written
                    .findings
                    .push(finding.in_file(path.display().to_string()));
            } else {
                diverged.push(relative);
            }
        }
        let mut ancestors = base::read(output, &diverged);
        for relative in diverged {
            let old = previous.checksums.get(&key(relative));
            let ancestor = ancestors
                .remove(relative)
                .filter(|text| Some(&checksum_of(text)) == old);
            let conflict = merge(
                ancestor,
                &output.join(relative),
                &staged.join(relative),
                options,
            )?;
            written.findings.extend(conflict);
            written.merged.push(relative.clone());
            moves.push(relative.clone());
        }
        moves.push(base::path());
        let real_output = resolve(output).map_err(Error::writing(output))?;
        let is_inside =
            |folder: &Path| resolve(folder).is_ok_and(|real| real.starts_with(&real_output));
        for (stale, sum) in &previous.checksums {
            let path = output.join(stale);
            let is_gone =
                !manifest.checksums.contains_key(stale) && path.parent().is_some_and(is_inside);
            if is_gone && checksum(&path).is_ok_and(|now| now.as_ref() == Some(sum)) {
                fs::remove_file(&path).map_err(Error::writing(&path))?;
            }
        }
        // Until the manifest moves, a repeat of an interrupted run finds each file old or new. A
        // first run moves it first instead, so that the folder is recognised.
        moves.insert(
            if previous.checksums.is_empty() {
                0
            } else {
                moves.len()
            },
            Manifest::path(),
        );
        for relative in moves {
            let (from, to) = (staged.join(&relative), output.join(&relative));
            let moved = match self.items.get(&relative) {
                Some(Item::Folder(_)) => fs::create_dir_all(&to),
                _ => create_parent(&to).and_then(|()| fs::rename(from, &to)),
            };
            moved.map_err(Error::writing(&to))?;
        }
        Ok(written)
    }
}

/// Adds to `staged` what was done by hand to make `edited` of `ancestor`.
fn merge(
    ancestor: Option<Vec<u8>>,
    edited: &Path,
    staged: &Path,
    options: &Options,
) -> Result<Option<Finding>, Error> {
    let refusal = || Error::Edited(edited.to_owned());
    if edited.is_symlink() || staged.is_symlink() || !staged.is_file() {
        return Err(refusal());
    }
    // With no ancestor every difference is a conflict, so nothing is lost.
    let ancestor = ancestor
        .or(options.mark_conflicts.then(Vec::new))
        .ok_or_else(refusal)?;
    let ours = fs::read(edited).map_err(Error::reading(edited))?;
    let theirs = fs::read(staged).map_err(Error::reading(staged))?;
    let (text, conflict) = match diffy::merge_bytes(&ancestor, &ours, &theirs) {
        Ok(text) => (text, None),
        Err(text) if options.mark_conflicts && !ours.contains(&0) => {
            let clean = text
                .split(|&byte| byte == b'\n')
                .take_while(|line| !line.starts_with(b"<<<<<<<"));
            let finding = codes::MERGE_CONFLICT.finding(
                "these lines were edited by hand, and changed in the input too",
                "keep the right version between the markers",
            );
            let finding = finding.at(edited.display().to_string(), clean.count() as u32 + 1);
            (text, Some(finding))
        }
        Err(_) => return Err(refusal()),
    };
    super::replace(staged, &text).map_err(Error::writing(edited))?;
    Ok(conflict)
}

impl Item<'_> {
    /// `None` for what cannot be merged by lines.
    fn mergeable_text(&self) -> Result<Option<Cow<'_, [u8]>>, Error> {
        let entry = match self {
            Self::Text(text, _) => return Ok(Some(text.into())),
            Self::Copy(entry) => entry,
            _ => return Ok(None),
        };
        if let Some(text) = entry.bytes() {
            return Ok(Some(text.into()));
        }
        let read = || {
            let (mut file, mut text) = (fs::File::open(&entry.path)?, Vec::new());
            let is_small = file.metadata()?.len() <= base::LARGEST_COPY;
            let is_text = is_small && file.read_to_end(&mut text).map(|_| !text.contains(&0))?;
            Ok(is_text.then(|| text.into()))
        };
        read().map_err(Error::reading(&entry.path))
    }

    fn create(&self, path: &Path) -> io::Result<()> {
        create_parent(path)?;
        match self {
            Self::Folder(original) => {
                fs::create_dir_all(path)?;
                // The owner must be able to fill it.
                let mode = fs::metadata(original)?.permissions().mode() | 0o700;
                fs::set_permissions(path, fs::Permissions::from_mode(mode))
            }
            Self::Link(target) => symlink(target, path),
            Self::Copy(entry) => fs::copy(&entry.path, path).map(drop),
            Self::Text(text, like) => {
                fs::write(path, text)?;
                like.map_or(Ok(()), |like| {
                    fs::set_permissions(path, fs::metadata(like)?.permissions())
                })
            }
        }
    }
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn key(relative: &Path) -> String {
    relative.to_string_lossy().into_owned()
}

pub(super) fn checksum_of(text: &[u8]) -> String {
    format!("{}-{:08x}", text.len(), crc32fast::hash(text))
}

/// Of a file's bytes or a link's target; `None` for anything else.
pub(super) fn checksum(path: &Path) -> io::Result<Option<String>> {
    if path.is_symlink() {
        let target = fs::read_link(path)?;
        return Ok(Some(format!(
            "link-{:08x}",
            crc32fast::hash(target.as_os_str().as_bytes())
        )));
    }
    if !path.is_file() {
        return Ok(None);
    }
    let (mut file, mut hasher) = (fs::File::open(path)?, crc32fast::Hasher::new());
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer)? {
            0 => {
                return Ok(Some(format!(
                    "{}-{:08x}",
                    file.metadata()?.len(),
                    hasher.finalize()
                )));
            }
            count => hasher.update(&buffer[..count]),
        }
    }
}
