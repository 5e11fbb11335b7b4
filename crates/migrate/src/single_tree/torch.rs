//! PyTorch runs its own hipify over an extension at build time, so the tree stays CUDA.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use wavelift_diagnostic::Finding;

use crate::build::{self, BuildFile, System};
use crate::edit::Edits;
use crate::outcome::File;
use crate::syntax::Source;
use crate::tree::{Entry, Input};
use crate::{api, codes, hip};

/// Whether PyTorch's hipify replaces this name, or this header's path.
pub fn maps(cuda: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let rows = api::rows(include_str!("../../tables/torch.tsv"));
        rows.filter_map(|[name]| name).collect()
    });
    KNOWN.contains(cuda)
}

/// Its choice for cooperative groups has no reductions, and waves for warps.
pub fn maps_header(path: &str) -> bool {
    maps(path) && path != "cooperative_groups.h"
}

/// PyTorch would rewrite a support header's path and text, but follows no include with this ending.
pub fn forwarder(header: &str) -> String {
    format!("use_{}.inc", header.trim_end_matches(".h"))
}

pub fn forwarding(header: &str) -> (String, String) {
    let text = format!("// Keeps PyTorch's hipify out of the header.\n#include \"{header}\"\n");
    (forwarder(header), text)
}

/// The support header for a name that keeps its spelling, where HIP's own header lacks something of it.
pub fn support_for(name: &str) -> Option<&'static str> {
    const HALF: &str = "half.h";
    // HIP has some of these names for other types, so the table does not list their header.
    static FOR_HALF: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let own = hip::support_closure([HALF])
            .into_iter()
            .filter(|(path, _)| path.ends_with(HALF));
        let lines = own.flat_map(|(_, text)| text.lines());
        let heads =
            lines.filter_map(|line| line.strip_prefix("WAVELIFT_INTRINSIC ")?.split('(').next());
        heads.filter_map(|head| head.rsplit(' ').next()).collect()
    });
    let row = api::name(name).filter(|row| row.is_kept())?;
    row.support
        .or((row.library == "half" && FOR_HALF.contains(name)).then_some(HALF))
}

fn setup_script(entry: &Entry) -> Option<Vec<u8>> {
    if entry.is_excluded || !entry.path.ends_with("setup.py") {
        return None;
    }
    let bytes = fs::read(&entry.path).ok()?;
    String::from_utf8_lossy(&bytes)
        .contains("CUDAExtension")
        .then_some(bytes)
}

/// Whether PyTorch builds the project, and what to say first if it builds any of it.
pub fn is_extension(input: &Input) -> (bool, Option<Finding>) {
    let is_script = |entry: &&Entry| setup_script(entry).is_some();
    let top = input.children(input.first()).find(is_script);
    let (cause, remedy) = match top {
        Some(_) => (
            "this is a PyTorch extension, so only what PyTorch's own hipify misses was changed, and no other build file. \
             Wavelift cannot build or run it: its kernels, its bindings and its Python tests are all unverified",
            "build and test it with PyTorch for ROCm; to port the project's other build instead, --exclude this file",
        ),
        None => (
            "this builds a PyTorch extension, which Wavelift cannot build or run; the script was left as it is",
            "migrate the extension's folder by itself, and test it with PyTorch for ROCm",
        ),
    };
    let script = top.or_else(|| input.entries.iter().find(is_script));
    let finding = |entry: &Entry| {
        codes::PYTORCH_EXTENSION
            .finding(cause, remedy)
            .in_file(&entry.shown)
    };
    (top.is_some(), script.map(finding))
}

/// PyTorch turns `cub::` into `hipcub::`, past the support header that keeps warps at 32 lanes.
pub fn check(entry: &Entry, source: &Source) -> Vec<Finding> {
    let uses = source
        .names()
        .filter(|&(token, name)| name.starts_with("Warp") && source.before(token, 2) == "cub");
    let findings = uses.map(|(token, name)| {
        let finding = codes::CHANGED_MEANING.finding(
            format!(
                "under PyTorch's hipify, cub::{name} spans a whole wave unless it is given a width"
            ),
            "pass 32 as its number of threads, if that is not done yet",
        );
        finding.at(&entry.shown, source.line(token))
    });
    findings.collect()
}

/// PyTorch hands an extension's nvcc options to hipcc as they are.
pub fn rewrite_setup(entry: &Entry) -> File {
    let Some(bytes) = setup_script(entry) else {
        return File::default();
    };
    let text = crate::build::as_ascii(&bytes);
    let mut edits = Edits::new(&bytes);
    let mut findings = Vec::new();
    for run in option_runs(&text) {
        let old = run.words.join(" ");
        let line = |words: &str| format!("NVCCFLAGS = {words}\n").into_bytes();
        let file = BuildFile {
            system: System::Make,
            bytes: line(&old),
        };
        let Some(migrated) = build::migrate(&file, "", Path::new(""), false).text else {
            continue;
        };
        let migrated = String::from_utf8_lossy(&migrated).into_owned();
        let options = migrated
            .lines()
            .find_map(|line| line.strip_prefix("NVCCFLAGS ="))
            .unwrap_or_default();
        // PyTorch chooses the targets.
        let options = options
            .split_whitespace()
            .filter(|word| !word.contains("$(") && !word.contains("HIP_ARCHS"));
        let options: Vec<_> = options
            .map(|word| serde_json::Value::from(word).to_string())
            .collect();
        if run.is_in_list {
            edits.insert(
                run.bytes.start,
                format!("*([{}] if {FOR_ROCM} else [", options.join(", ")),
            );
            edits.insert(run.bytes.end, "])");
        } else {
            let finding = codes::BUILD_STEP.finding(
                format!("PyTorch would pass nvcc's {old} to hipcc"),
                format!("add it only if not {FOR_ROCM}"),
            );
            findings.push(finding.at(
                &entry.shown,
                text[..run.bytes.start].matches('\n').count() as u32 + 1,
            ));
        }
    }
    if !edits.list().is_empty() && !text.lines().any(|line| line.trim_end() == "import torch") {
        // The line that brings CUDAExtension runs before any that uses it.
        let mut imports = ["from torch", "import torch"]
            .iter()
            .filter_map(|start| text.find(start));
        let at = imports.next().unwrap_or(0);
        let indent = text[..at]
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim_start_matches('?');
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        edits.insert(at, format!("import torch{newline}{indent}"));
    }
    File {
        text: edits.finish(),
        findings,
    }
}

const FOR_ROCM: &str = "torch.version.hip";

/// An option in a Python string, with the next string if that is its value.
struct Run<'a> {
    bytes: std::ops::Range<usize>,
    words: Vec<&'a str>,
    /// Whether it stands by itself in a list.
    is_in_list: bool,
}

/// Those on a line that asks about ROCm, or in a block that does, are left out.
fn option_runs(text: &str) -> Vec<Run<'_>> {
    let (mut runs, mut brackets, mut at): (Vec<Run>, Vec<u8>, usize) = Default::default();
    while let Some(&byte) = text.as_bytes().get(at) {
        let start = at;
        at += 1;
        match byte {
            b'#' => at = text[at..].find('\n').map_or(text.len(), |end| at + end),
            b'(' | b'[' | b'{' => brackets.push(byte),
            b')' | b']' | b'}' => drop(brackets.pop()),
            b'"' | b'\'' => {
                let is_long = text.as_bytes()[start..].starts_with(&[byte; 3]);
                let quote = &text[start..start + if is_long { 3 } else { 1 }];
                let first = start + quote.len();
                at = first;
                while at < text.len() && !text[at..].starts_with(quote) {
                    at += 1 + usize::from(text.as_bytes()[at] == b'\\');
                }
                let Some(word) = text.get(first..at).filter(|_| at < text.len()) else {
                    break;
                };
                at += quote.len();
                let ends_item = text[at..].trim_start().starts_with([',', ']', '#']);
                let previous = runs
                    .last_mut()
                    .filter(|run| run.words.len() == 1 && text[run.bytes.end..start].trim() == ",");
                match previous {
                    Some(run) if takes_value(run.words[0], word) => {
                        run.words.push(word);
                        (run.bytes.end, run.is_in_list) = (at, run.is_in_list && ends_item);
                    }
                    _ if word.starts_with('-') && !is_long && !asks_about_rocm(text, start) => runs
                        .push(Run {
                            bytes: start..at,
                            words: vec![word],
                            is_in_list: brackets.last() == Some(&b'[')
                                && ends_item
                                && !text[..start].trim_end_matches([' ', '\t']).ends_with(
                                    |last: char| last.is_alphanumeric() || "+%".contains(last),
                                ),
                        }),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    runs
}

fn takes_value(option: &str, next: &str) -> bool {
    let passes_on = option.starts_with("-X") || option.ends_with("-options");
    !option.contains('=') && (passes_on || !next.starts_with('-'))
}

/// Whether the line at `offset`, or a condition around it, does.
fn asks_about_rocm(text: &str, offset: usize) -> bool {
    let end = text[offset..]
        .find('\n')
        .map_or(text.len(), |end| offset + end);
    let mut depth = usize::MAX;
    let mut is_else = false;
    for line in text[..end]
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
    {
        let (indent, code) = (line.len() - line.trim_start().len(), line.trim_start());
        let is_branch = code.starts_with("if ") || code.starts_with("elif ");
        if indent < depth || (is_else && indent == depth && is_branch) {
            let lower = code.to_ascii_lowercase();
            if (depth == usize::MAX || is_branch)
                && (lower.contains("hip") || lower.contains("rocm"))
            {
                return true;
            }
            (depth, is_else) = (indent, code.starts_with("el"));
        }
    }
    false
}
