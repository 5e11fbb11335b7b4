//! Replaces CUDA's headers by the support headers that the file turned out to need.

use super::{File, support};
use crate::{api, codes, hip};

/// The library of CUDA's that an include's `path` belongs to.
pub fn library(path: &[u8]) -> Option<&'static str> {
    let known = api::header(path).map(|header| header.library);
    known.or(path.starts_with(b"thrust/").then_some("thrust"))
}

pub fn header_for(library: &str) -> Option<&'static str> {
    Some(match library {
        "runtime" | "constants" => support::PRELUDE,
        "driver" => "driver.hpp",
        "half" | "bfloat16" => "half.hpp",
        "fp8" => "fp8.hpp",
        "complex" => "complex.hpp",
        "groups" => "groups.hpp",
        "cub" => "collectives.hpp",
        "cublas" => "blas.hpp",
        "thrust" => "dpl.hpp",
        _ => return None,
    })
}

/// Also follows the sources that are included to their new `extension`.
pub(super) fn replace(file: &mut File, extension: &str) {
    let source = file.source;
    for include in source.includes() {
        let token = include.token;
        let Some(line) = source
            .directive_at(token)
            .filter(|_| file.text.is_cuda(token))
        else {
            continue;
        };
        if include.path.ends_with(b".cu") {
            let end = source.span(token).end - 1;
            file.text.edits.replace(end - 2..end, extension);
        }
        let is_foreign = !file.text.entry.local_includes.contains(&token);
        let Some(library) = library(include.path)
            .filter(|_| is_foreign && source.keyword(line).starts_with("include"))
        else {
            continue;
        };
        let path = String::from_utf8_lossy(include.path);
        match header_for(library).filter(|_| !path.contains("_interop")) {
            Some(header) => {
                // Atomics on halves are overloads, which no name in the file asks for.
                file.need(if header == "half.hpp" {
                    header
                } else {
                    support::PRELUDE
                });
                let start = source.span(line.start).start;
                let end = source.span(token).end;
                let rest = source.bytes[end..]
                    .iter()
                    .position(|byte| !b" \t\r".contains(byte));
                let rest = rest.map_or(source.bytes.len(), |length| end + length);
                let ends_line = source.bytes.get(rest) == Some(&b'\n');
                file.text
                    .edits
                    .replace(start..rest + usize::from(ends_line), "");
            }
            None => {
                let cause = format!("{path} has no counterpart in SYCL");
                let remedy = match library {
                    "curand" | "cufft" | "cusparse" | "cusolver" => {
                        "oneMKL does the same job with another interface"
                    }
                    "cudnn" => "oneDNN does the same job with another interface",
                    "nccl" => "oneCCL does the same job with another interface",
                    "wmma" => {
                        "DPC++'s joint_matrix does the same job on devices that have matrix units"
                    }
                    _ => "remove the include and the code that needs it",
                };
                file.text
                    .refuse(token, codes::UNSUPPORTED_HEADER.finding(cause, remedy));
            }
        }
    }
}

/// By relative path, so that ported code needs no new include folder.
pub(super) fn add(file: &mut File, is_shared_with_c: bool) {
    let source = file.source;
    let folder = file.text.entry.route_to_support().join(support::FOLDER);
    let (system, mut own): (Vec<&str>, Vec<&str>) = file
        .text
        .support
        .iter()
        .partition(|header| header.starts_with('<'));
    // Every other support header brings the prelude, and oneDPL wants to be first.
    own.retain(|&header| header != support::PRELUDE);
    own.sort_by_key(|&header| header != "dpl.hpp");
    if own.is_empty() && !file.text.support.is_empty() {
        own.push(support::PRELUDE);
    }
    let own = own
        .iter()
        .map(|header| format!("\"{}\"", folder.join(header).display()));
    let headers = own.chain(system.iter().map(|&header| header.to_owned()));
    let is_new = |header: &String| {
        !source
            .includes()
            .any(|old| source.text(old.token) == header)
    };
    let includes = headers
        .filter(is_new)
        .map(|header| format!("#include {header}"));
    let lines: String = includes
        .chain(file.preamble.iter().cloned())
        .map(|line| line + "\n")
        .collect();
    if !lines.is_empty() {
        let lines = if is_shared_with_c {
            format!("#ifdef SYCL_LANGUAGE_VERSION\n{lines}#endif\n")
        } else {
            lines
        };
        file.need(support::PRELUDE);
        file.text.edits.prepend(
            hip::include_place(source),
            lines.replace('\n', source.newline()),
        );
    }
}
