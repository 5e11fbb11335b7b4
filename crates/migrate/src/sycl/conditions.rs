//! Whether a call meets the conditions of a row of the table.

use std::ops::Range;

use super::File;
use super::form::{self, Call};
use super::names::has_rows;
use super::outline::tokens::Tokens;
use super::reals::{self, Number};
use super::table::Row;
use crate::syntax::Source;

pub(super) fn suits(file: &File, row: &Row, call: &Call, count: Option<usize>) -> bool {
    let Some(arity) = &row.arity else {
        return true;
    };
    let source = file.source;
    let arguments = &call.arguments[1..];
    let is_all_ones = |word: &str| word.to_ascii_lowercase().trim_end_matches('u') == "0xffffffff";
    let is_alike = |number| {
        arguments
            .iter()
            .all(|one| reals::type_of(file, one.clone()) == Some(number))
    };
    let holds = |condition, test: &dyn Fn() -> bool| !row.needs(condition) || test();
    count.is_some_and(|count| arity.contains(&count))
        && holds("device", &|| file.is_on_device(call.tokens.start) && !is_disturbed(file, row, arguments))
        // An allocation that fails must leave its status for a program that asks later.
        && holds("statement", &|| is_statement(source, &call.tokens) && !file.project.mentions("cudaGetLastError") && !file.project.mentions("cudaPeekAtLastError"))
        && holds("lvalue", &|| form::pointee(file, &arguments[0], true).is_some())
        && holds("full", &|| arguments[0].len() == 1 && file.project.own.expands_to(source.text(arguments[0].start), &is_all_ones))
        && holds("alike", &|| is_alike(Number::Float) || is_alike(Number::Double))
        && holds("crossing", &|| ["cudaSetDevice", "CUcontext"].iter().any(|word| file.project.mentions(word)) && !source.text(call.tokens.end - 2).contains("Host"))
 && holds("policy", &|| is_policy(file, &arguments[0]))
}

/// The C library works in kernels too. It stays where a macro would spoil the form, or where the
/// argument may be a complex number.
fn is_disturbed(file: &File, row: &Row, arguments: &[Range<usize>]) -> bool {
    let form = row.form.as_deref().unwrap_or_default();
    let mut words = form.split(|next: char| !next.is_alphanumeric());
    let may_be_complex = file.project.mentions("complex")
        && !form.contains("$f")
        && !form.contains("printf")
        && arguments
            .iter()
            .any(|one| reals::type_of(file, one.clone()).is_none());
    may_be_complex || words.any(|word| word.len() > 2 && file.project.own.has_macro(word))
}

fn is_policy(file: &File, argument: &Range<usize>) -> bool {
    let source = file.source;
    let declared = file
        .outline
        .local(argument.start)
        .and_then(|(_, one)| one.initializer.clone());
    let tokens = declared
        .filter(|_| argument.len() == 1)
        .unwrap_or(argument.clone());
    let mut path = tokens.take_while(|&token| !matches!(source.text(token), "(" | "." | "<"));
    path.any(|token| {
        matches!(source.text(token), "device" | "host" | "seq" | "par")
            && has_rows(file, token)
            && file.outline.local(token).is_none()
    })
}

pub(super) fn is_statement(source: &Source, tokens: &Range<usize>) -> bool {
    let follows = match source.before(tokens.start, 1) {
        ")" => source
            .opening(tokens.start - 1)
            .is_some_and(|open| matches!(source.before(open, 1), "if" | "for" | "while")),
        "" => source.directive_at(tokens.start).is_none(),
        word => matches!(word, ";" | "{" | "}" | "else"),
    };
    follows && source.text(tokens.end) == ";"
}
