//! The names that a C header declares.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regex::Regex;

/// Names, each with the numbers of parameters of the functions so named.
pub type Declared = BTreeMap<String, BTreeSet<usize>>;

/// Without comments, strings and line splices.
pub fn without_prose(text: &str) -> Result<String> {
    let prose = Regex::new(r#"(?s)/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|\\\r?\n"#)?;
    Ok(prose.replace_all(text, " ").into_owned())
}

/// Words, and the punctuation that shapes declarations.
fn tokens_of(text: &str) -> impl Iterator<Item = &str> {
    let in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    text.split_inclusive(move |character| !in_word(character))
        .flat_map(move |piece| {
            let (word, mark) = piece.split_at(
                piece
                    .find(|character| !in_word(character))
                    .unwrap_or(piece.len()),
            );
            [word, if "#(){},;*".contains(mark) { mark } else { "" }]
                .into_iter()
                .filter(|token| !token.is_empty())
        })
}

pub fn words(text: &str) -> BTreeSet<String> {
    tokens_of(text)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// Macros, enumerators, and what is named outside all parentheses, bodies and structures.
pub fn declarations(text: &str) -> Declared {
    let mut declared = Declared::new();
    let mut tokens = Vec::new();
    for line in text.lines() {
        match tokens_of(line).collect::<Vec<_>>()[..] {
            ["#", "define", name, ..] => {
                declared.entry(name.to_owned()).or_default();
            }
            ["#", ..] => {}
            ref code => tokens.extend(code),
        }
    }
    // For each open bracket, whether the names in it are visible outside.
    let mut open: Vec<bool> = Vec::new();
    for (at, &token) in tokens.iter().enumerate() {
        let before = &tokens[at.saturating_sub(4)..at];
        let head = before
            .rsplit(|&earlier| matches!(earlier, ";" | "{" | "}" | ")"))
            .next()
            .unwrap_or_default();
        match token {
            "{" => open.push(
                head.iter()
                    .any(|&word| matches!(word, "enum" | "extern" | "namespace")),
            ),
            // The name of a pointer to a function is in parentheses.
            "(" => open.push(
                tokens[at + 1..].iter().take(2).any(|&next| next == "*")
                    && tokens[at + 1..].iter().take(4).any(|&next| next == ")")
                    && before.contains(&"typedef"),
            ),
            ")" | "}" => drop(open.pop()),
            "," | ";" | "*" => {}
            name if open.iter().all(|&visible| visible) => {
                declared
                    .entry(name.to_owned())
                    .or_default()
                    .extend(parameter_count(&tokens[at + 1..]));
            }
            _ => {}
        }
    }
    declared
}

fn parameter_count(after_name: &[&str]) -> Option<usize> {
    match after_name {
        ["(", ")", ..] | ["(", "void", ")", ..] => return Some(0),
        ["(", ..] => {}
        _ => return None,
    }
    let (mut depth, mut count) = (0, 1);
    for &token in after_name {
        match token {
            "(" => depth += 1,
            ")" if depth == 1 => return Some(count),
            ")" => depth -= 1,
            "," if depth == 1 => count += 1,
            _ => {}
        }
    }
    None
}
