//! CUDA's names and headers, and what each becomes. The facts are in `tables/`.
//!
//! A back end for another language adds a column to those tables and a field here.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use serde::Serialize;

/// Written by `cargo xtask api-tables` from the real headers.
const DERIVED: &str = include_str!("../tables/names.tsv");
/// Names for which HIP's look-alike is missing or means something else. These rows win.
const ADAPTED: &str = include_str!("../tables/adapted.tsv");
/// hipTensor is in no distribution, so its names cannot be derived or compiled with the rest.
const TENSOR: &str = include_str!("../tables/cutensor.tsv");
const HEADERS: &str = include_str!("../tables/headers.tsv");

pub struct Name {
    pub library: &'static str,
    pub cuda: &'static str,
    pub hip: Option<&'static str>,
    /// The support header that defines the replacement.
    pub support: Option<&'static str>,
    /// What differs, or what to do instead. One that starts with `!` is reported at every use.
    note: Option<&'static str>,
}

impl Name {
    pub fn note(&self) -> Option<&'static str> {
        self.note.map(|note| note.trim_start_matches('!'))
    }

    /// What the user must check although the name is replaced.
    pub fn caution(&self) -> Option<&'static str> {
        self.note?.strip_prefix('!')
    }

    /// Whether the name is spelled as before.
    pub fn is_kept(&self) -> bool {
        self.hip == Some(self.cuda)
    }
}

pub struct Header {
    pub library: &'static str,
    /// A final `*` stands for the rest of the path.
    pub cuda: &'static str,
    /// Under `wavelift/` if it is a support header.
    pub hip: Option<&'static str>,
    pub note: Option<&'static str>,
}

/// Tab-separated rows, where `-` or a missing column is `None`.
pub fn rows<const N: usize>(
    table: &'static str,
) -> impl Iterator<Item = [Option<&'static str>; N]> {
    table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| {
            let mut cells = line.split('\t');
            std::array::from_fn(|_| cells.next().filter(|&cell| cell != "-"))
        })
}

static NAMES: LazyLock<HashMap<&str, Name>> = LazyLock::new(|| {
    let names = rows(DERIVED).chain(rows(TENSOR)).chain(rows(ADAPTED));
    names
        .filter_map(|[library, cuda, hip, support, note]| {
            Some((
                cuda?,
                Name {
                    library: library?,
                    cuda: cuda?,
                    hip,
                    support,
                    note,
                },
            ))
        })
        .collect()
});

static HEADER_ROWS: LazyLock<Vec<Header>> = LazyLock::new(|| {
    rows(HEADERS)
        .filter_map(|[library, cuda, hip, note]| {
            Some(Header {
                library: library?,
                cuda: cuda?,
                hip,
                note,
            })
        })
        .collect()
});

pub fn name(text: &str) -> Option<&'static Name> {
    NAMES.get(text)
}

pub fn names() -> impl Iterator<Item = &'static Name> {
    NAMES.values()
}

pub fn headers() -> impl Iterator<Item = &'static Header> {
    HEADER_ROWS.iter()
}

/// The first row that matches the whole of an include's `path`.
pub fn header(path: &[u8]) -> Option<&'static Header> {
    HEADER_ROWS
        .iter()
        .find(|header| match header.cuda.strip_suffix('*') {
            Some(prefix) => path.starts_with(prefix.as_bytes()),
            None => path == header.cuda.as_bytes(),
        })
}

/// Whether nvcc declares this library's names without being asked.
pub fn is_implicit(library: &str) -> bool {
    matches!(library, "runtime" | "device")
}

/// What a CUDA function, type, constant or header becomes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mapping {
    pub cuda: String,
    /// `runtime`, `driver`, `device`, `cublas` and so on.
    pub library: &'static str,
    /// `None` where HIP has no counterpart.
    pub hip: Option<&'static str>,
    /// The header that Wavelift adds to define it, if HIP itself does not.
    pub support_header: Option<&'static str>,
    pub note: Option<&'static str>,
    /// What it becomes in SYCL, in words. `Display` tells of HIP alone.
    pub sycl: String,
}

/// Looks up a CUDA name such as `cudaMalloc`, or a header such as `cuda_fp16.h`.
pub fn explain(cuda: &str) -> Option<Mapping> {
    let of_name = name(cuda).map(|name| (name.library, name.hip, name.support, name.note()));
    let of_header =
        || header(cuda.as_bytes()).map(|header| (header.library, header.hip, None, header.note));
    // HIP keeps the words of the language itself, so only SYCL's table lists them.
    let sycl = crate::sycl::explain(cuda);
    let of_language = || {
        sycl.as_ref()
            .map(|(name, _)| ("device", Some(*name), None, None))
    };
    let (library, hip, support_header, note) = of_name.or_else(of_header).or_else(of_language)?;
    Some(Mapping {
        cuda: cuda.to_owned(),
        library,
        hip,
        support_header,
        note,
        sycl: sycl.map_or("It has no counterpart in SYCL.".to_owned(), |(_, text)| {
            text
        }),
    })
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}) ", self.cuda, self.library)?;
        match self.hip {
            Some(hip) if hip == self.cuda => write!(f, "keeps its name in HIP")?,
            Some(hip) => write!(f, "becomes {hip}")?,
            None => write!(f, "has no counterpart in HIP")?,
        }
        if let Some(header) = self.support_header {
            write!(f, ", from the support header wavelift/{header}")?;
        }
        write!(f, ".")?;
        self.note.map_or(Ok(()), |note| write!(f, "\n{note}"))
    }
}
