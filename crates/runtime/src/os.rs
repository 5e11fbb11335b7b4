//! What the runtime needs from the process that it lives in.

#![allow(unsafe_code)]

use std::{ffi::CStr, fs::File, io, ops::Range, os::fd::FromRawFd, sync::LazyLock};

/// One line of `/proc/self/maps`.
pub(crate) struct Mapping {
    pub range: Range<u64>,
    pub is_writable: bool,
}

fn readable_mappings() -> Vec<Mapping> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let parse = |line: &str| {
        let (range, rights) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        rights.starts_with('r').then_some(Mapping {
            range: hex(start)?..hex(end)?,
            is_writable: rights.starts_with("rw"),
        })
    };
    String::from_utf8_lossy(&maps)
        .lines()
        .filter_map(parse)
        .collect()
}

pub(crate) fn readable_mapping(address: u64) -> Option<Mapping> {
    let mut mappings = readable_mappings().into_iter();
    mappings.find(|mapping| mapping.range.contains(&address))
}

/// Where the readable memory from `address` on ends. It bounds images that come with no length.
pub fn readable_end(address: u64) -> u64 {
    let extend = |end, mapping: &Mapping| match mapping.range.contains(&end) {
        true => mapping.range.end,
        false => end,
    };
    readable_mappings().iter().fold(address, extend)
}

/// The host's physical memory.
pub(crate) fn memory_bytes() -> u64 {
    // SAFETY: `sysconf` only answers a question.
    static BYTES: LazyLock<u64> = LazyLock::new(|| unsafe {
        libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64
    });
    *BYTES
}

/// A file in memory, which is gone once nothing holds it.
pub(crate) fn anonymous_file() -> io::Result<File> {
    // SAFETY: the name is terminated, and nothing else owns the new descriptor.
    unsafe {
        match libc::memfd_create(c"wavelift".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

/// Writes through C's streams, so that device output keeps its place among the host's.
pub(crate) fn write_stdio(to_stderr: bool, bytes: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    // SAFETY: the C library's streams are valid and locked per call, and `bytes` is readable.
    unsafe {
        let stream = if to_stderr { stderr } else { stdout };
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stream);
        libc::fflush(stream);
    }
}

/// A value for one conversion of C's `printf`.
#[derive(Clone, Copy)]
pub(crate) enum Printable<'a> {
    Int(i32),
    Long(u64),
    Double(f64),
    Text(&'a CStr),
}

/// Formats `value` with `%`, `options` and `conversion`. `None` if they do not suit each other.
pub(crate) fn c_format(options: &[u8], conversion: u8, value: Printable) -> Option<Vec<u8>> {
    let (length, conversions): (&[u8], &[u8]) = match value {
        Printable::Int(_) => (b"", b"cdiouxX"),
        Printable::Long(_) if conversion == b'p' => (b"", b"p"),
        Printable::Long(_) => (b"ll", b"diouxX"),
        Printable::Double(_) => (b"", b"aAeEfFgG"),
        Printable::Text(_) => (b"", b"s"),
    };
    let is_plain = |byte: &u8| b"-+ #.0123456789h".contains(byte);
    if !conversions.contains(&conversion) || !options.iter().all(is_plain) {
        return None;
    }
    let format = [b"%", options, length, &[conversion, 0]].concat();
    let print = |out: &mut [u8]| {
        let (format, len, out) = (format.as_ptr().cast(), out.len(), out.as_mut_ptr().cast());
        // SAFETY: the format was checked to take one argument, of this type, and to write nothing.
        let needed = unsafe {
            match value {
                Printable::Int(value) => libc::snprintf(out, len, format, value),
                Printable::Long(value) => libc::snprintf(out, len, format, value),
                Printable::Double(value) => libc::snprintf(out, len, format, value),
                Printable::Text(value) => libc::snprintf(out, len, format, value.as_ptr()),
            }
        };
        usize::try_from(needed).ok()
    };
    let mut out = vec![0; print(&mut [])? + 1];
    print(&mut out)?;
    out.pop();
    Some(out)
}
