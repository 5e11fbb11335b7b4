//! The files of a KFD topology, from sysfs, a copied directory or a tar archive.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use flate2::bufread::GzDecoder;

use crate::text;

/// sysfs files are one page; this leaves room for any page size.
const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_ARCHIVE_BYTES: u64 = 256 << 20;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const TAR_MAGIC_OFFSET: usize = 257;
/// Where `nodes` may be, relative to what the user named.
const PREFIXES: [&str; 5] = [
    "",
    "topology",
    "kfd/topology",
    "sys/class/kfd/kfd/topology",
    "sys/devices/virtual/kfd/kfd/topology",
];

/// One `properties` file: its name for messages, and its text.
pub(super) struct Properties {
    pub file: String,
    pub text: String,
}

#[derive(Default)]
pub(super) struct NodeFiles {
    /// `None` where the driver refuses the read.
    pub properties: Option<Properties>,
    pub memory_banks: Vec<Properties>,
    pub links: Vec<Properties>,
}

pub(super) type Nodes = BTreeMap<u32, NodeFiles>;

impl NodeFiles {
    /// Adds the node's own file, or one from a subfolder.
    fn add(&mut self, folder: Option<&str>, properties: Option<Properties>) {
        match folder {
            None => self.properties = properties,
            Some("mem_banks") => self.memory_banks.extend(properties),
            Some("io_links" | "p2p_links") => self.links.extend(properties),
            Some(_) => {}
        }
    }
}

/// Whether these first bytes of a file start a tar archive, compressed or not.
pub(crate) fn is_archive(start: &[u8]) -> bool {
    let tar_magic = start.get(TAR_MAGIC_OFFSET..).unwrap_or_default();
    start.starts_with(GZIP_MAGIC) || tar_magic.starts_with(b"ustar")
}

pub(super) fn read(path: &Path) -> io::Result<Nodes> {
    let nodes = if path.is_dir() {
        read_directory(path)?
    } else {
        read_archive(path)?
    };
    if nodes.is_empty() {
        return Err(io::Error::other("it holds no nodes/N/properties"));
    }
    Ok(nodes)
}

fn properties(file: String, source: impl Read) -> io::Result<Properties> {
    let mut bytes = Vec::new();
    if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("{file} is larger than 64 KiB")));
    }
    let text = text::decode(&bytes);
    Ok(Properties { file, text })
}

/// The subdirectories that are named by a number.
fn numbered(directory: &Path) -> Vec<(u32, PathBuf)> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let number =
        |entry: fs::DirEntry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path()));
    entries.filter_map(number).collect()
}

fn read_directory(path: &Path) -> io::Result<Nodes> {
    let read = |directory: &Path| {
        let path = directory.join("properties");
        let file = path.display().to_string();
        match File::open(&path).and_then(|source| properties(file.clone(), source)) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(None),
            Err(error) => Err(io::Error::other(format!("{file}: {error}"))),
            Ok(properties) => Ok(Some(properties)),
        }
    };
    let candidates = PREFIXES
        .iter()
        .map(|prefix| path.join(prefix).join("nodes"));
    let own = path.ends_with("nodes").then(|| path.to_owned());
    let directory = candidates.chain(own).find(|nodes| nodes.is_dir());
    let mut nodes = Nodes::new();
    for (number, directory) in directory.iter().flat_map(|nodes| numbered(nodes)) {
        let node = nodes.entry(number).or_default();
        node.add(None, read(&directory)?);
        for folder in ["mem_banks", "io_links", "p2p_links"] {
            for (_, item) in numbered(&directory.join(folder)) {
                node.add(Some(folder), read(&item)?);
            }
        }
    }
    Ok(nodes)
}

/// Reads the archive in memory; nothing is unpacked.
fn read_archive(path: &Path) -> io::Result<Nodes> {
    let mut file = BufReader::new(File::open(path)?);
    let start = file.fill_buf()?;
    let stream: Box<dyn Read> = if start.starts_with(GZIP_MAGIC) {
        Box::new(GzDecoder::new(file))
    } else if is_archive(start) {
        Box::new(file)
    } else {
        return Err(io::Error::other(
            "it is neither a directory nor a tar archive",
        ));
    };
    let mut archive = tar::Archive::new(stream.take(MAX_ARCHIVE_BYTES));
    let nodes = read_entries(&mut archive, path);
    if archive.into_inner().limit() == 0 {
        return Err(io::Error::other("it unpacks to more than 256 MiB"));
    }
    nodes
}

fn read_entries(archive: &mut tar::Archive<impl Read>, path: &Path) -> io::Result<Nodes> {
    let mut nodes = Nodes::new();
    for entry in archive.entries()? {
        let entry = entry?;
        let name = entry.path()?.display().to_string();
        let parts: Vec<_> = name.split('/').collect();
        let (number, folder) = match parts[..] {
            [.., "nodes", number, "properties"] => (number, None),
            [.., "nodes", number, folder, _, "properties"] => (number, Some(folder)),
            _ => continue,
        };
        let Ok(number) = number.parse() else { continue };
        let node = nodes.entry(number).or_default();
        let found = properties(format!("{}/{name}", path.display()), entry)?;
        node.add(folder, Some(found));
    }
    Ok(nodes)
}
