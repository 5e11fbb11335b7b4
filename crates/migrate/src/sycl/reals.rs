//! The type of an arithmetic expression, where it is plain to see. It only spares casts.

use std::ops::Range;

use super::File;
use super::outline::declaration::is_builtin;
use super::outline::tokens::Tokens;
use super::work_items::QUERIES;
use crate::syntax::Kind;

/// In the order in which one converts to the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Number {
    Integer,
    Float,
    Double,
}

const LONGEST: usize = 200;

pub(super) fn type_of(file: &File, tokens: Range<usize>) -> Option<Number> {
    let source = file.source;
    let (mut widest, mut token, mut wants_operand) = (None, tokens.start, true);
    while token < tokens.end && tokens.len() < LONGEST {
        let word = source.text(token);
        if !wants_operand || matches!(word, "+" | "-") {
            matches!(word, "+" | "-" | "*" | "/").then_some(())?;
            (token, wants_operand) = (token + 1, true);
            continue;
        }
        let is_cast =
            word == "(" && source.text(token + 2) == ")" && is_builtin(source.text(token + 1));
        let start = token + if is_cast { 3 } else { 0 };
        let mut end = source.past(start);
        while end < tokens.end && matches!(source.text(end), "(" | "[" | "." | "->") {
            end = source.closing(end).unwrap_or(end + 1) + 1;
        }
        let own = if is_cast {
            named(source.text(token + 1))
        } else {
            operand(file, token..end)
        };
        widest = widest.max(Some(own?));
        (token, wants_operand) = (end, false);
    }
    widest
}

fn named(word: &str) -> Option<Number> {
    match word {
        "float" => Some(Number::Float),
        "double" => Some(Number::Double),
        _ => is_builtin(word).then_some(Number::Integer),
    }
}

fn operand(file: &File, tokens: Range<usize>) -> Option<Number> {
    let source = file.source;
    let (first, word) = (tokens.start, source.text(tokens.start));
    if source.is(first, Kind::Number) {
        let is_real = !word.starts_with("0x") && word.contains(['.', 'e', 'E']);
        let real = if word.ends_with(['f', 'F']) {
            Number::Float
        } else {
            Number::Double
        };
        return Some(if is_real { real } else { Number::Integer });
    }
    if word == "(" {
        return type_of(file, first + 1..tokens.end - 1)
            .filter(|_| source.past(first) == tokens.end);
    }
    let Some((declaration, declarator)) = file.outline.local(first) else {
        let form = super::table::rows_for(word)
            .first()
            .and_then(|row| row.form.as_deref());
        let gives_float = word.ends_with('f')
            && form.is_some_and(|form| form.starts_with("sycl::") && form.contains("$f1"));
        let is_index = QUERIES.iter().any(|(name, _)| *name == word);
        return match () {
            _ if file.project.own.has_macro(word) || file.project.own.has_function(word, 1) => None,
            _ if gives_float => Some(Number::Float),
            _ => named(word).or(is_index.then_some(Number::Integer)),
        };
    };
    let (mut after, mut subscripts) = (first + 1, 0);
    while source.text(after) == "[" {
        (after, subscripts) = (source.past(after), subscripts + 1);
    }
    let specifiers = declaration.specifiers.clone();
    let mut words = source.words(specifiers.clone());
    let own = match tokens.end.checked_sub(after)? {
        0 => words.filter_map(named).max(),
        2 if source.text(after) == "." => {
            words.find_map(|word| named(word.strip_suffix(['2', '3', '4'])?))
        }
        _ => None,
    };
    own.filter(|_| subscripts == declarator.depth(source) && !source.has(specifiers, "<"))
}
