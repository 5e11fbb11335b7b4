//! The headers of `include/wavelift`, which ported code keeps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::rtc;
use crate::headers::{self, Headers, embed};
use crate::tree::{Entry, SUPPORT_FOLDER};

/// Brings what nvcc declares by itself.
pub const PRELUDE: &str = "prelude.h";

const HEADERS: Headers = embed!["wavelift":
    "array.h",
    "bfloat16.h",
    "blas.h",
    "cooperative_groups.h",
    "cub.h",
    "dpp.h",
    "driver.h",
    "driver_texture.h",
    "fp8.h",
    "gl.h",
    "half.h",
    "hip.cmake",
    "intrinsics.h",
    "libcudacxx.h",
    "nvml.h",
    "nvtx.h",
    "packed.h",
    "prelude.h",
    "ptx.h",
    "ptx_values.h",
    "rounding.h",
    "rtc.h",
    "runtime.h",
    "texture.h",
    "texture_reference.h",
    "warp.h",
    "wmma.h"
];

pub fn named(name: &str) -> Option<&'static str> {
    let mut names = HEADERS.iter().map(|&(own, _)| own).chain([rtc::TABLES]);
    names.find(|&own| own == name)
}

/// The header to include to get `header`: the prelude, if that brings it.
pub fn front_door(header: &'static str) -> &'static str {
    static IMPLICIT: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| with_includes([PRELUDE]));
    if IMPLICIT.contains_key(header) {
        PRELUDE
    } else {
        header
    }
}

/// `wanted` and what those include, by their place in the output.
pub fn closure(wanted: impl IntoIterator<Item = &'static str>) -> Vec<(PathBuf, &'static str)> {
    let headers = with_includes(wanted).into_iter();
    headers
        .map(|(name, text)| (Path::new(SUPPORT_FOLDER).join(name), text))
        .collect()
}

fn with_includes(
    wanted: impl IntoIterator<Item = &'static str>,
) -> BTreeMap<&'static str, &'static str> {
    headers::with_includes(wanted, |name| match name {
        rtc::TABLES => Some(rtc_tables()),
        _ => headers::text_of(HEADERS, name),
    })
}

fn rtc_tables() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        let for_device = [
            "prelude.h",
            "cooperative_groups.h",
            "half.h",
            "packed.h",
            "ptx.h",
        ];
        rtc::tables(&Vec::from_iter(with_includes(for_device)))
    });
    &TEXT
}

/// Whether cub.h has its own template or function `name`, where the token `next` follows it.
pub fn replaces_in_cub(name: &str, next: &str) -> bool {
    static NAMES: LazyLock<Vec<(&str, bool)>> = LazyLock::new(|| {
        let declared = |line: &'static str| match line.split_once("__device__ inline ") {
            Some((_, rest)) => Some((rest.split([' ', '(']).nth(1)?, true)),
            None => Some((line.split_once("using ")?.1.split_once(" = ")?.0, false)),
        };
        let lines = with_includes(["cub.h"])["cub.h"].lines();
        lines.filter_map(declared).collect()
    });
    let fits = |is_function| next == "<" || (is_function && next == "(");
    NAMES
        .iter()
        .any(|&(own, is_function)| own == name && fits(is_function))
}

/// Whether `entry` was put in the input by an earlier migration.
pub fn is_support_header(entry: &Entry) -> bool {
    let name = entry.path.file_name().and_then(|name| name.to_str());
    entry
        .path
        .parent()
        .is_some_and(|folder| folder.ends_with(SUPPORT_FOLDER))
        && name.and_then(named).is_some()
}

/// The number that the prelude defines the macro `name` as.
pub fn claim(name: &str) -> i64 {
    static CLAIMS: LazyLock<BTreeMap<&str, i64>> = LazyLock::new(|| {
        let definitions = with_includes([PRELUDE]).into_values().flat_map(str::lines);
        definitions
            .filter_map(|line| line.strip_prefix("#define ")?.split_once(' '))
            .filter_map(|(name, value)| Some((name, value.parse().ok()?)))
            .collect()
    });
    CLAIMS[name]
}

/// Whether ptx.h has a function for the instruction `name`, such as `mad_wide`.
pub fn has_ptx_instruction(name: &str) -> bool {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let lines = with_includes(["ptx.h"]).into_values().flat_map(str::lines);
        lines
            .filter_map(|line| line.strip_prefix("WAVELIFT_PTX")?.split(['(', ',']).nth(1))
            .collect()
    });
    NAMES.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_is_carried() {
        headers::assert_all_are_listed(HEADERS, "wavelift");
    }
}
