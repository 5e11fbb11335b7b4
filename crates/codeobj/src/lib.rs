//! AMD GPU code objects, and the bundles and programs that hold them.
//!
//! [`find_bundles`] takes any file that holds device code. A [`Bundle`] has one entry for each
//! target, and an entry's bytes are a [`CodeObject`].
//!
//! ```no_run
//! use wavelift_codeobj::{CodeObject, find_bundles};
//!
//! let program = std::fs::read("app")?;
//! for bundle in find_bundles(&program)? {
//!     let bundle = bundle?;
//!     for entry in bundle.entries() {
//!         for kernel in CodeObject::parse(bundle.code(entry))?.metadata()?.kernels {
//!             println!("{} on {}: {} bytes of LDS", kernel.name, entry.target_id, kernel.lds_bytes);
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
mod elf;
mod lines;
mod metadata;
mod target_id;

pub use bundle::{Bundle, Entry, MAX_UNCOMPRESSED_BYTES, find_bundles};
pub use elf::{CodeObject, MAX_LOADED_BYTES, Segment, Symbol, SymbolKind};
pub use lines::{DebugInfo, Frame, SourceLine, is_library_file};
pub use metadata::{Argument, KernelMetadata, Metadata};
pub use target_id::TargetId;

/// Why some bytes are not usable device code. The caller names the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is neither an ELF file nor an offload bundle")]
    UnknownFormat,
    #[error("it is truncated: {0} runs past its end")]
    Truncated(&'static str),
    #[error("it is malformed: {0}")]
    Malformed(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{what} needs {bytes} bytes, and the limit is {limit}")]
    TooLarge {
        what: &'static str,
        bytes: u64,
        limit: u64,
    },
    #[error("it uses the undefined symbol `{0}`")]
    UndefinedSymbol(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// The C++ form of a symbol; a name that is not mangled stays as it is.
pub fn demangle(name: &str) -> String {
    // Without the prefix, a C name such as `f` would be read as the type `float`.
    name.starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok()?.demangle().ok())
        .flatten()
        .unwrap_or_else(|| name.to_owned())
}

/// `len` bytes at `offset`, which both come from the input.
fn slice<'a>(bytes: &'a [u8], offset: u64, len: u64, what: &'static str) -> Result<&'a [u8]> {
    offset
        .checked_add(len)
        .and_then(|end| bytes.get(offset as usize..end as usize))
        .ok_or(Error::Truncated(what))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_only_mangled_names() {
        assert_eq!(
            demangle("_Z4axpyfPKfPf"),
            "axpy(float, float const*, float*)"
        );
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle("_Z"), "_Z");
    }
}
