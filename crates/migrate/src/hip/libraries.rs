//! What the C++ libraries and texture references need beyond the tables' renamings.

use std::collections::HashSet;
use std::ops::Range;

use super::language::matching_angle;
use super::{Rewriter, support};
use crate::codes;
use crate::syntax::{Kind, Source};

/// What the project as a whole uses and declares.
pub(super) struct Usage<'a> {
    /// rocPRIM, on which hipCUB and rocThrust stand, refuses an earlier standard.
    pub needs_cpp17: bool,
    maps_host_memory: bool,
    opens_cub: bool,
    /// Classes, and functions that return an integer as CUB's do.
    own_names: HashSet<&'a str>,
}

impl<'a> Usage<'a> {
    pub fn new(sources: impl Iterator<Item = &'a Source>) -> Self {
        let mut usage = Self {
            needs_cpp17: false,
            maps_host_memory: false,
            opens_cub: false,
            own_names: HashSet::new(),
        };
        for source in sources {
            usage.needs_cpp17 |= source.includes().any(|include| {
                include.path.starts_with(b"thrust/") || include.path.starts_with(b"cub/")
            });
            for (token, name) in source.names() {
                match name {
                    "cub" if source.before(token, 1) == "namespace" => {
                        usage.opens_cub |= source.before(token, 2) == "using";
                    }
                    "cudaHostAllocMapped"
                    | "cudaHostRegisterMapped"
                    | "cudaHostGetDevicePointer" => usage.maps_host_memory = true,
                    "struct" | "class" => drop(usage.own_names.insert(source.text(token + 1))),
                    _ if matches!(source.before(token, 1), "int" | "unsigned" | "uint32_t")
                        && source.text(token + 1) == "(" =>
                    {
                        usage.own_names.insert(name);
                    }
                    _ => {}
                }
            }
        }
        usage
    }
}

pub(super) fn rewrite(file: &mut Rewriter, usage: &Usage) {
    let source = file.source;
    let mut may_cross_the_bus = usage.maps_host_memory;
    for (token, name) in file.names() {
        let (before, after) = (source.before(token, 1), source.text(token + 1));
        let scope = (before == "::").then(|| source.before(token, 2));
        let is_free = !matches!(before, "::" | "." | "->") && !usage.own_names.contains(name);
        let is_opened = usage.opens_cub && is_free;
        match name {
            // rocThrust keeps Thrust's names, but for that of its GPU back end.
            "cuda" if matches!(scope, Some("thrust" | "system")) => file.replace(token, "hip"),
            "CUdeviceptr" if after == "*" => store_of_device_pointer(file, token),
            "texture" if is_free && after == "<" => texture_reference(file, token),
            "LoadDirectWarpStriped"
            | "StoreDirectWarpStriped"
            | "BlockedToWarpStriped"
            | "WarpStripedToBlocked"
                if usage.opens_cub || scope == Some("cub") =>
            {
                let finding = codes::CHANGED_MEANING.finding(
                    format!(
                        "hipCUB's {name} stripes by the hardware's wave, which can be 64 lanes"
                    ),
                    "check that nothing relies on which thread holds which item",
                );
                file.report(token, finding);
            }
            "atomicMin" | "atomicMax" | "atomicAnd" | "atomicOr" | "atomicXor" | "atomicInc"
            | "atomicDec"
                if std::mem::take(&mut may_cross_the_bus) =>
            {
                let finding = codes::CHANGED_MEANING.finding(
                    format!("the project maps host memory, on which {name} can do nothing: over PCIe only add, exchange and compare-and-swap are atomic"),
                    "if this or a later atomic works on such memory, use a loop around atomicCAS_system",
                );
                file.report(token, finding);
            }
            // Without `cub::`, hipCUB's own would be found beside the support header's.
            _ if is_opened && support::replaces_in_cub(name, after) => {
                file.edits.insert(source.span(token).start, "cub::");
            }
            _ => {}
        }
    }
}

/// nvcc puts a variable of type `texture<...>` on the device without being told.
fn texture_reference(file: &mut Rewriter, token: usize) {
    let source = file.source;
    // Otherwise `texture` is a variable, and this a comparison.
    let end = matching_angle(source, token + 1..source.tokens.len())
        .filter(|end| source.is(end + 1, Kind::Name) || matches!(source.text(end + 1), "&" | ";"));
    let Some(end) = end else { return };
    file.support.insert("texture_reference.h");
    let lead = source.before(token, 1);
    if matches!(lead, "(" | "," | "const") {
        return file.replace(token, "waveliftTexture");
    }
    const LONGEST_DECLARATION: usize = 256;
    let semicolon = (end..end + LONGEST_DECLARATION).find(|&next| source.text(next) == ";");
    let variables = semicolon.map(|semicolon| source.split(end + 1..semicolon, ","));
    let is_plain =
        |variable: &Range<usize>| variable.len() == 1 || source.text(variable.start + 1) == "(";
    let (Some(semicolon), Some(variables)) = (
        semicolon,
        variables.filter(|all| all.iter().all(is_plain) && !matches!(lead, "typedef" | "=")),
    ) else {
        let finding = codes::UNSUPPORTED_API.finding(
            "only a plain variable of type texture<...> can be migrated",
            "declare each texture reference by itself, or use a texture object",
        );
        return file.refuse(token, finding);
    };
    file.replace(token, "__device__ waveliftTexture");
    for variable in variables.into_iter().filter(|_| lead != "extern") {
        let mut line = b" WAVELIFT_TEXTURE_DEFAULTS(".to_vec();
        line.extend(source.text(variable.start).bytes());
        if variable.len() > 3 {
            line.extend(b", ");
            line.extend(
                file.edits
                    .render(source.span_of(variable.start + 2..variable.end - 1)),
            );
        }
        line.extend(b");");
        file.edits.insert(source.span(semicolon).end, line);
    }
}

/// `*(CUdeviceptr *)bytes = n;` packs a kernel's arguments, and CUDA's type takes any integer.
fn store_of_device_pointer(file: &mut Rewriter, token: usize) {
    const LONGEST_STATEMENT: usize = 64;
    let source = file.source;
    let mut lead = (0..token)
        .rev()
        .filter(|&earlier| !matches!(source.text(earlier), "(" | "<" | "reinterpret_cast"));
    let starts_statement =
        |star: usize| source.text(star) == "*" && matches!(source.before(star, 1), ";" | "{" | "}");
    let end = (token..token + LONGEST_STATEMENT).find(|&next| source.text(next) == ";");
    let (Some(star), Some(end)) = (lead.next().filter(|&star| starts_statement(star)), end) else {
        return;
    };
    if let [_, value] = &source.split(star..end, "=")[..]
        && source.before(value.start, 2) == ")"
        && value.len() == 1
    {
        file.edits
            .insert(source.span(value.start).start, "(waveliftDeviceptr)");
    }
}
