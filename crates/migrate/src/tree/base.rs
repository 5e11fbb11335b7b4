//! The texts that the last migration wrote: the ancestors in a three-way merge with hand edits.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::SUPPORT_FOLDER;
use crate::syntax::Source;

/// Of the files that are only copied, larger ones are taken for data and never merged.
pub const LARGEST_COPY: u64 = 256 << 10;

/// The manifest's checksums say whether a text here is the one it describes, so its version is this file's too.
pub fn path() -> PathBuf {
    Path::new(SUPPORT_FOLDER).join("base.tar.gz")
}

pub struct Writer(tar::Builder<GzEncoder<Vec<u8>>>);

impl Writer {
    pub fn new() -> Self {
        Self(tar::Builder::new(GzEncoder::new(
            Vec::new(),
            Compression::fast(),
        )))
    }

    pub fn add(&mut self, relative: &Path, text: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        self.0.append_data(&mut header, relative, text)
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.0.into_inner()?.finish()
    }
}

/// Those of `wanted` that can be read. An output of Wavelift 0.1 has none.
pub fn read(output: &Path, wanted: &[&PathBuf]) -> HashMap<PathBuf, Vec<u8>> {
    let mut texts = HashMap::new();
    let mut collect = || -> io::Result<()> {
        let mut archive = tar::Archive::new(GzDecoder::new(File::open(output.join(path()))?));
        for entry in archive.entries()? {
            let entry = entry?;
            let name = entry.path()?.into_owned();
            if wanted.contains(&&name) {
                let mut text = Vec::new();
                entry.take(Source::MAX_BYTES).read_to_end(&mut text)?;
                texts.insert(name, text);
            }
        }
        Ok(())
    };
    // A file without its ancestor is not merged, which the caller reports.
    let _ = collect();
    texts
}
