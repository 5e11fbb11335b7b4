//! The headers of `include/wavelift/sycl`, which ported code keeps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::headers::{self, Headers, embed};
use crate::tree::{Entry, SUPPORT_FOLDER};

pub const FOLDER: &str = "sycl";
pub const PRELUDE: &str = "prelude.hpp";
pub const MODULE: &str = "sycl.cmake";

/// What makes icpx read and compute as nvcc does: exact maths, type punning, any grid size, and
/// narrowing in braces.
pub const FLAGS: &str = "-fsycl -fp-model=precise -fno-strict-aliasing -fno-sycl-id-queries-fit-in-int -Wno-c++11-narrowing";

const HEADERS: Headers = embed!["wavelift/sycl":
    "../ptx_values.h",
    "atomics.hpp",
    "blas.hpp",
    "collectives.hpp",
    "complex.hpp",
    "devices.hpp",
    "dpl.hpp",
    "driver.hpp",
    "errors.hpp",
    "fp8.hpp",
    "groups.hpp",
    "half.hpp",
    "kernel.hpp",
    "memory.hpp",
    "numbers.hpp",
    "prelude.hpp",
    "properties.hpp",
    "ptx.hpp",
    "streams.hpp",
    "sub_group.hpp",
    "sycl.cmake",
    "vectors.hpp",
];

/// Where `header` is in the output.
pub fn place(header: &str) -> PathBuf {
    let top = Path::new(SUPPORT_FOLDER);
    match header.strip_prefix("../") {
        Some(shared) => top.join(shared),
        None => top.join(FOLDER).join(header),
    }
}

/// `wanted` and what those include, by their place in the output.
pub fn closure(wanted: impl IntoIterator<Item = &'static str>) -> Vec<(PathBuf, &'static str)> {
    let found = headers::with_includes(wanted, |name| headers::text_of(HEADERS, name));
    let placed: BTreeMap<_, _> = found
        .into_iter()
        .map(|(name, text)| (place(name), text))
        .collect();
    placed.into_iter().collect()
}

/// Whether `entry` was put in the input by an earlier migration.
pub fn is_header(entry: &Entry) -> bool {
    HEADERS
        .iter()
        .any(|(name, _)| entry.path.ends_with(place(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_is_carried() {
        headers::assert_all_are_listed(HEADERS, "wavelift/sycl");
    }

    #[test]
    fn cmake_passes_the_same_flags_as_make() {
        assert!(closure([MODULE])[0].1.contains(FLAGS));
    }
}
