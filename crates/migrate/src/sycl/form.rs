//! Puts a form of the table in the place of a call. The arguments stay where they are if they can,
//! so that their layout, their comments and later edits survive.

use std::ops::Range;

use super::File;
use super::outline::tokens::Tokens;
use super::reals::{self, Number};
use crate::syntax::Kind;

pub struct Call {
    pub tokens: Range<usize>,
    /// The first is a method's object, and else empty.
    pub arguments: Vec<Range<usize>>,
    /// Whether pointers to complex numbers may be among them.
    pub is_complex: bool,
}

enum Piece<'a> {
    Text(&'a str),
    /// A conversion's letter or a space, the argument's number, and whether the rest follow.
    Argument(char, usize, bool),
}

fn pieces(form: &str) -> Vec<Piece<'_>> {
    let mut parts = form.split('$');
    let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default())];
    for part in parts {
        let letter = part.chars().next().filter(char::is_ascii_lowercase);
        let part = &part[usize::from(letter.is_some())..];
        let after = part.trim_start_matches(|next: char| next.is_ascii_digit());
        let number = part[..part.len() - after.len()].parse().unwrap_or_default();
        let text = after.strip_prefix("..");
        pieces.push(Piece::Argument(
            letter.unwrap_or(' '),
            number,
            text.is_some(),
        ));
        pieces.push(Piece::Text(text.unwrap_or(after)));
    }
    pieces
}

/// What goes around an argument of which nothing is known.
fn conversion(letter: char) -> (&'static str, &'static str) {
    match letter {
        'f' => ("float(", ")"),
        'd' => ("double(", ")"),
        'i' => ("int(", ")"),
        'u' => ("unsigned(", ")"),
        'r' => ("wavelift::real(", ")"),
        'z' => ("wavelift::blas::numbers(", ")"),
        'p' => ("(", ")"),
        'v' => ("*(", ")"),
        _ => ("", ""),
    }
}

/// `form` for `count` arguments that are named `arg1` and so on.
pub fn with_names(form: &str, count: usize) -> String {
    let mut text = String::new();
    for piece in pieces(form) {
        match piece {
            Piece::Text(words) => text += words,
            Piece::Argument(_, first, true) if first > count => {
                text.truncate(text.trim_end_matches([',', ' ']).len())
            }
            Piece::Argument(letter, first, rest) => {
                let names: Vec<_> = (first..=if rest { count } else { first })
                    .map(|number| format!("arg{number}"))
                    .collect();
                let (before, after) = match letter {
                    'p' => ("", ""),
                    'v' => ("*", ""),
                    _ => conversion(letter),
                };
                text += &format!("{before}{}{after}", names.join(", "));
            }
        }
    }
    text
}

pub fn readable(form: &str) -> String {
    with_names(&form.replace("..", " ...").replace("$z", "$"), usize::MAX)
}

/// The variable whose address `argument` is, behind any casts if `through_casts`.
pub(super) fn pointee(
    file: &File,
    argument: &Range<usize>,
    through_casts: bool,
) -> Option<Range<usize>> {
    let source = file.source;
    let mut rest = argument.clone();
    while rest.len() > 1 {
        let (word, after) = (source.text(rest.start), source.past(rest.start));
        rest = match word {
            "&" => {
                let variable = rest.start + 1..rest.end;
                let is_macro_argument = file.outline.is_macro_parameter(variable.start);
                return Some(variable)
                    .filter(|variable| source.is_postfix(variable) && !is_macro_argument);
            }
            "(" if after == rest.end => rest.start + 1..rest.end - 1,
            "(" if through_casts && source.before(after, 2) == "*" => after..rest.end,
            "reinterpret_cast" if through_casts => source.call_after(rest.start)?..rest.end,
            _ => return None,
        };
    }
    None
}

/// The part of `argument` to keep, and what goes around it.
fn converted(
    file: &File,
    call: &Call,
    letter: char,
    argument: Range<usize>,
    through_casts: bool,
) -> (&'static str, Range<usize>, &'static str) {
    let is_simple =
        || file.source.is_postfix(&argument) && !file.outline.is_macro_parameter(argument.start);
    let number = || reals::type_of(file, argument.clone());
    let (before, after) = match letter {
        'v' => match pointee(file, &argument, through_casts) {
            Some(variable) => return ("", variable, ""),
            None if is_simple() => ("*", ""),
            None => conversion(letter),
        },
        'p' if is_simple() => ("", ""),
        'z' if !call.is_complex => ("", ""),
        'f' if number() == Some(Number::Float) && is_simple() => ("", ""),
        'd' if number() == Some(Number::Double) && is_simple() => ("", ""),
        'r' if number() == Some(Number::Integer) => conversion('d'),
        'r' if number().is_some() => ("", ""),
        _ => conversion(letter),
    };
    (before, argument, after)
}

pub(super) fn apply(file: &mut File, call: &Call, form: &str, through_casts: bool) {
    // Each stretch of new text, and the tokens that follow it.
    let mut parts: Vec<(String, Range<usize>)> = Vec::new();
    let mut text = String::new();
    let pieces = pieces(form);
    for (place, piece) in pieces.iter().enumerate() {
        let (mut letter, first, rest) = match *piece {
            Piece::Text(words) => {
                text += words;
                continue;
            }
            Piece::Argument(letter, first, rest) => (letter, first, rest),
        };
        let (Some(argument), Some(last)) = (call.arguments.get(first), call.arguments.last())
        else {
            text.truncate(text.trim_end_matches([',', ' ']).len());
            continue;
        };
        // Between a call's own commas, a value of the right type needs no brackets either.
        let is_whole = matches!(pieces[place + 1], Piece::Text(next) if next.starts_with([',', ')']))
            && (text.ends_with(", ")
                || text
                    .strip_suffix('(')
                    .is_some_and(|name| name.ends_with(char::is_alphanumeric)));
        let wanted = [('f', Number::Float), ('d', Number::Double)]
            .into_iter()
            .find(|&(own, _)| own == letter);
        if is_whole
            && wanted
                .is_some_and(|(_, wanted)| reals::type_of(file, argument.clone()) == Some(wanted))
        {
            letter = ' ';
        }
        let argument = argument.start..if rest { last.end } else { argument.end };
        let (before, kept, after) = converted(file, call, letter, argument, through_casts);
        parts.push((
            std::mem::replace(&mut text, after.to_owned()) + before,
            kept,
        ));
    }
    parts.push((text, call.tokens.end..call.tokens.end));
    if parts
        .windows(2)
        .all(|pair| pair[0].1.end <= pair[1].1.start)
    {
        let mut start = call.tokens.start;
        for (text, kept) in parts {
            replace_gap(file, start..kept.start, &text);
            start = kept.end;
        }
    } else {
        let rendered = parts.into_iter().map(|(text, kept)| match kept.is_empty() {
            true => text.into_bytes(),
            false => [text.into_bytes(), file.render(kept)].concat(),
        });
        let text = rendered.collect::<Vec<_>>().concat();
        file.replace(call.tokens.clone(), text);
    }
}

/// Keeps the comments among `tokens`, and a line break after them.
fn replace_gap(file: &mut File, tokens: Range<usize>, text: &str) {
    let source = file.source;
    if tokens.is_empty() {
        return file
            .text
            .edits
            .prepend(source.span(tokens.start).start, text);
    }
    let space_after = |token: usize| source.span(token).end..source.span(token + 1).start;
    let mut new = text.as_bytes().to_vec();
    let mut bytes = source.span_of(tokens.clone());
    let comments = (tokens.start..tokens.end - 1).map(|token| &source.bytes[space_after(token)]);
    let comments: Vec<u8> = comments
        .filter(|space| space.contains(&b'/'))
        .flatten()
        .copied()
        .collect();
    new.extend(comments);
    if matches!(source.before(tokens.end, 1), "," | "(")
        && !source.is(tokens.end, Kind::DirectiveEnd)
    {
        let space = space_after(tokens.end - 1);
        if source.bytes[space.clone()].iter().all(|&byte| byte == b' ') {
            bytes.end = space.end;
        } else if new.ends_with(b", ") {
            new.pop();
        }
    }
    file.text.edits.replace(bytes, new);
}
