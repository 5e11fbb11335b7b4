//! Reads text files however they were saved, and tells sources by their names.

mod source_kind;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use source_kind::SourceKind;

/// Reads a file of at most `mebibytes`. A larger one, or a device that never ends, gives
/// [`io::ErrorKind::FileTooLarge`] with a message that names the limit.
pub fn read_bytes(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) = (File::open(path)?, mebibytes << 20, Vec::new());
    if file.metadata()?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
    {
        let cause = format!("it is larger than {mebibytes} MiB, the limit for such a file");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// [`read_bytes`], then [`decode`].
pub fn read(path: &Path, mebibytes: u64) -> io::Result<String> {
    read_bytes(path, mebibytes).map(|bytes| decode(&bytes))
}

/// A file that a program's line tables name, for showing. They can name any path, a pipe too.
pub fn read_named_source(path: &Path) -> Option<String> {
    path.is_file().then(|| read(path, 16).ok())?
}

/// Decodes UTF-8 or UTF-16 by its byte-order mark, and anything else that is not UTF-8 as Latin-1.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match std::str::from_utf8(rest) {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().copied().map(char::from).collect(),
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_encoding_gives_the_same_text() {
        let forms: [&[u8]; 5] = [
            b"\xc3\xa9\n",
            b"\xef\xbb\xbf\xc3\xa9\n",
            b"\xe9\n",
            b"\xff\xfe\xe9\0\n\0",
            b"\xfe\xff\0\xe9\0\n",
        ];
        for bytes in forms {
            assert_eq!(super::decode(bytes), "é\n");
        }
    }
}
