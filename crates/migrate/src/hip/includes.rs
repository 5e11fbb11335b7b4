//! Replaces CUDA's headers, and adds what nvcc includes by itself.

use std::collections::BTreeSet;

use super::Rewriter;
use super::support::{self, PRELUDE};
use crate::syntax::{Include, Kind, Source};
use crate::tree::SUPPORT_FOLDER;
use crate::{api, codes};

/// Runs last, when the other passes have said which support headers they rely on.
pub(super) fn rewrite(file: &mut Rewriter) {
    let source = file.source;
    let is_kernel_source = source.names().any(|(_, name)| name == "__global__");
    let mut wanted: BTreeSet<_> = file
        .support
        .iter()
        .map(|header| support::front_door(header))
        .collect();
    if file.has_extension("cu") || is_kernel_source || !wanted.is_empty() {
        wanted.insert(PRELUDE);
    }
    let opening = Opening::of(source);
    for include in source.includes() {
        if let Some(header) = replace(file, &include) {
            file.support.insert(header);
            if include.token < opening.end {
                wanted.remove(header);
                wanted.remove(PRELUDE);
            }
        }
    }
    // Every other support header brings the prelude.
    if wanted.len() > 1 {
        wanted.remove(PRELUDE);
    }
    let newline = source.newline();
    let lines = wanted
        .iter()
        .map(|header| format!("#include {}{newline}", quoted(file, header)));
    let lines: String = lines.collect();
    file.edits.prepend(opening.insertion, lines);
    file.support.extend(wanted);
}

/// Returns the support header that the line includes afterwards, if it includes one.
fn replace(file: &mut Rewriter, include: &Include) -> Option<&'static str> {
    let path = String::from_utf8_lossy(include.path);
    if let Some((_, name)) = path.rsplit_once(&format!("{SUPPORT_FOLDER}/")) {
        return support::named(name);
    }
    if file.entry.local_includes.contains(&include.token) || !file.is_cuda(include.token) {
        return None;
    }
    let header = api::header(include.path)?;
    let Some(hip) = header.hip else {
        let directive = file.source.directive_at(include.token)?;
        if file.source.keyword(directive).starts_with("include") {
            let remedy = header
                .note
                .unwrap_or("remove the include and the code that needs it");
            let cause = format!("{path} has no counterpart in ROCm");
            file.refuse(
                include.token,
                codes::UNSUPPORTED_HEADER.finding(cause, remedy),
            );
        }
        return None;
    };
    let own = hip
        .strip_prefix(SUPPORT_FOLDER)
        .and_then(|rest| rest.strip_prefix('/'));
    let rest = path
        .get(header.cuda.len().saturating_sub(1)..)
        .unwrap_or_default();
    let text = own.map_or_else(
        || format!("<{}>", hip.replace('*', rest)),
        |own| quoted(file, own),
    );
    file.replace(include.token, &text);
    own
}

/// By relative path, so that ported code needs no new compiler flag.
fn quoted(file: &Rewriter, header: &str) -> String {
    format!(
        "\"{}\"",
        file.entry.route_to_support().join(header).display()
    )
}

/// The byte at which a new first include goes.
pub fn place(source: &Source) -> usize {
    Opening::of(source).insertion
}

/// The start of a file: its include guard, then its first includes of system headers.
struct Opening {
    /// The byte at which a new first include goes.
    insertion: usize,
    /// The token that follows the opening.
    end: usize,
}

impl Opening {
    fn of(source: &Source) -> Self {
        let words = |at: usize, words: &[&str]| {
            source.is(at, Kind::DirectiveStart)
                && words
                    .iter()
                    .enumerate()
                    .all(|(index, word)| source.text(at + 1 + index) == *word)
        };
        let after = |at| {
            source
                .directive_at(at)
                .map_or(at, |directive| directive.end + 1)
        };
        let mut token = 0;
        if words(token, &["pragma", "once"]) {
            token = after(token);
        }
        let is_guard = words(token, &["ifndef"])
            && words(after(token), &["define", source.text(token + 2)])
            && !words(after(after(token)), &["endif"])
            && source
                .directives
                .last()
                .is_some_and(|last| last.end + 1 == source.tokens.len());
        if is_guard {
            token = after(after(token));
        }
        let first = source.span(token).start;
        let starts_line = first == source.start() || source.bytes[first - 1] == b'\n';
        let insertion = match token.checked_sub(1) {
            _ if source.is(token, Kind::DirectiveStart) && starts_line => Some(first),
            Some(guard) => source.next_line(source.span(guard).start),
            None => None,
        };
        while words(token, &["include"]) {
            let path = source.text(token + 2).trim_matches('"');
            let is_neutral = path.starts_with('<')
                || api::header(path.as_bytes()).is_some()
                || path.contains(SUPPORT_FOLDER);
            if !is_neutral {
                break;
            }
            token = after(token);
        }
        Self {
            insertion: insertion.unwrap_or(source.start()),
            end: token,
        }
    }
}
