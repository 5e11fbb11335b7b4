//! SYCL finds by itself which functions run on the device, so CUDA's qualifiers go.

use super::File;
use super::outline::tokens::Tokens;
use super::outline::{Function, Side};
use super::support::PRELUDE;
use crate::hip;
use crate::syntax::{Kind, Source};

/// What becomes of each word of CUDA's language.
pub const MEANINGS: [(&str, &str); 10] = [
    (
        "__global__",
        "a kernel is a plain function, which the lambda of a parallel_for calls",
    ),
    (
        "__device__",
        "a function needs no qualifier but SYCL_EXTERNAL, for calls from another source, and a variable becomes a device_global",
    ),
    (
        "__constant__",
        "it becomes a device_global, or constexpr if the host never writes to it",
    ),
    (
        "__managed__",
        "it becomes a device_global that points to sycl::malloc_shared memory",
    ),
    (
        "__shared__",
        "it becomes group-local memory, or a sycl::local_accessor if it is extern",
    ),
    ("__host__", "it is not needed"),
    ("__grid_constant__", "it is not needed"),
    ("CUDART_CB", "it is not needed"),
    ("CUDA_CB", "it is not needed"),
    ("__launch_bounds__", "it becomes a comment"),
];

pub fn is_qualifier(word: &str) -> bool {
    MEANINGS.iter().any(|(own, _)| *own == word)
}

/// What the declarations of one function have in common.
pub fn link_name<'a>(source: &'a Source, function: &Function) -> &'a str {
    let last = function.head.end.saturating_sub(1);
    let operator = function
        .head
        .clone()
        .find(|&token| source.text(token) == "operator");
    source.text(function.name.or(operator).unwrap_or(last))
}

pub(super) fn rewrite(file: &mut File) {
    let source = file.source;
    for (token, word) in file.text.names() {
        let is_in_code = source.directive_at(token).is_none_or(|line| {
            source
                .as_macro(line)
                .is_some_and(|definition| definition.body.contains(&token))
        });
        match word {
            _ if !is_in_code => {}
            "register" if !file.text.has_extension("c") => {
                hip::language::drop_register(&mut file.text, token)
            }
            "__launch_bounds__" | "__maxnreg__" if source.text(token + 1) == "(" => {
                let end = source.past(token + 1);
                let limits: Vec<_> = source.words(token + 2..end - 1).collect();
                let limits = limits.join(" ").replace(" ,", ",").replace("*/", "* /");
                file.replace(
                    token..end,
                    format!(
                        "/* {}: {limits} */",
                        word.trim_matches('_').replace('_', " ")
                    ),
                );
            }
            "__forceinline__" if is_inline_already(source, token) => file.remove(token..token + 1),
            "__shared__" | "__constant__" | "__managed__" => {}
            _ if is_qualifier(word) => file.remove(token..token + 1),
            _ => {}
        }
    }
    for function in &file.outline.functions {
        let is_device = !matches!(function.side, Side::Host | Side::Macro);
        if is_device && file.project.external.contains(link_name(source, function)) {
            export(file, function);
        }
    }
}

fn is_inline_already(source: &Source, token: usize) -> bool {
    let words = |distance| {
        [
            source.before(token, distance),
            source.text(token + distance),
        ]
    };
    source.is(token + 1, Kind::Name) && (1..=3).flat_map(words).any(|word| word == "inline")
}

fn export(file: &mut File, function: &Function) {
    let (source, markers) = (file.source, &file.project.markers);
    let is_marker = |&token: &usize| {
        [&markers.kernel, &markers.device]
            .iter()
            .any(|words| words.contains(source.text(token)))
    };
    let is_local = source.has(function.head.clone(), "static") && function.body.is_some();
    // An explicit instantiation takes it from the template.
    let is_instantiation = source.text(function.head.start) == "template"
        && source.text(function.head.start + 1) != "<";
    if let Some(marker) = function
        .head
        .clone()
        .find(is_marker)
        .filter(|_| !is_local && !is_instantiation)
    {
        file.text
            .edits
            .insert(source.span(marker).start, "SYCL_EXTERNAL ");
        file.need(PRELUDE);
    }
}
