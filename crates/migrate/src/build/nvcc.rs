//! Rewrites nvcc's options wherever a build file spells them out.

use std::ops::Range;

use super::Script;
use crate::api::rows;

const OPTIONS: &str = include_str!("../../tables/nvcc.tsv");
/// Other tools have these too.
const COMMON_SPELLINGS: [&str; 9] = [
    "-G",
    "-dc",
    "-x",
    "-lib",
    "-code",
    "-keep",
    "--keep",
    "--threads",
    "-threads",
];

pub struct Context {
    /// Whether the text is known to be meant for the compiler.
    pub is_for_compiler: bool,
    /// What stands for a choice of GPU targets.
    pub targets: &'static str,
    /// What asks for device code alone, as a file to load.
    pub code_object: &'static str,
    /// What goes between two options.
    pub separator: &'static str,
}

/// For NVRTC: each option's spelling, the value that it must have if any, and clang's words for it.
pub fn compiler_options() -> impl Iterator<Item = (&'static str, Option<&'static str>, &'static str)>
{
    rows(OPTIONS).flat_map(|[spellings, value, replacement]| {
        let replacement = match replacement.unwrap_or_default() {
            "{targets}" => "",
            words => words.trim_end_matches(" -c"),
        };
        let applies = !replacement.starts_with(['!', '{']) && !replacement.starts_with("-l");
        let spellings = spellings.unwrap_or_default().split(' ');
        spellings
            .filter(move |_| applies)
            .map(move |spelling| (spelling, value.filter(|&value| value != "*"), replacement))
    })
}

pub fn rewrite(script: &mut Script, within: Range<usize>, context: &Context) {
    let mut at = within.start;
    let mut has_targets = false;
    while let Some(distance) = script.text[at..within.end].find('-') {
        let start = at + distance;
        let rest = &script.text[start..within.end];
        let name = rest
            .split(|next: char| !next.is_ascii_alphanumeric() && !"-_".contains(next))
            .next()
            .unwrap_or(rest);
        at = start + name.len();
        let starts_word = start == within.start
            || script.text[..start]
                .ends_with([' ', '\t', '\n', '=', '"', '\'', '(', ',', ';', ':']);
        if !starts_word || (!context.is_for_compiler && COMMON_SPELLINGS.contains(&name)) {
            continue;
        }
        let (value, value_end) = value_after(&script.text[..within.end], at);
        let value_text = &script.text[value.clone()];
        let is_apples = name == "-arch" && matches!(value_text, "x86_64" | "arm64" | "i386");
        let row = rows(script.own_options)
            .chain(rows(OPTIONS))
            .find(|[spellings, wanted, _]| {
                spellings
                    .is_some_and(|spellings| spellings.split(' ').any(|spelling| spelling == name))
                    && wanted.is_none_or(|wanted| wanted == "*" || wanted == value_text)
            });
        let Some([_, takes_value, replacement]) = row.filter(|_| !is_apples) else {
            continue;
        };
        let replacement = replacement.unwrap_or_default();
        if let Some(remedy) = replacement.strip_prefix('!') {
            let cause = format!("nvcc's {name} has no counterpart");
            script.report(start, cause, remedy);
            continue;
        }
        if takes_value.is_some() {
            at = value_end;
        }
        let value = script.edits.render(value);
        let text = match replacement.split_once("{}") {
            Some((before, after)) => [before.as_bytes(), &value, after.as_bytes()].concat(),
            None if replacement == "{words}" => words(&value, context.separator),
            None if replacement == "{code}" => Vec::from(context.code_object),
            None if replacement == "{targets}" => {
                let is_repeat = std::mem::replace(&mut has_targets, true);
                Vec::from(if is_repeat { "" } else { context.targets })
            }
            None => replacement.replace(' ', context.separator).into_bytes(),
        };
        // An option that goes takes the space before it along.
        let gap = usize::from(
            text.is_empty()
                && start > within.start
                && script.text[..start].ends_with(' ')
                && !script.text[at..].starts_with(','),
        );
        script.edits.replace(start - gap..at, text);
    }
}

/// The value of the option whose name ends at `at`, without its quotes, and where it ends with them.
fn value_after(text: &str, at: usize) -> (Range<usize>, usize) {
    let rest = &text[at..];
    let start = text.len()
        - rest
            .strip_prefix('=')
            .unwrap_or(rest.trim_start_matches([' ', '\t', ';']))
            .len();
    if start == at {
        return (at..at, at);
    }
    for quote in ["\\\"", "\"", "'"] {
        if let Some(length) = text[start..]
            .strip_prefix(quote)
            .and_then(|inside| inside.find(quote))
        {
            let inside = start + quote.len();
            return (inside..inside + length, inside + length + quote.len());
        }
    }
    let mut depth = 0;
    let ends_value = |(offset, character): &(usize, char)| {
        match character {
            '(' | '{' | '<' => depth += 1,
            ')' | '}' | '>' => depth -= 1,
            _ => {}
        }
        // `$(addprefix -Xcompiler ,$(FLAGS))` gives its value later.
        let is_next_argument = *offset == 0 && *character == ',';
        let is_continuation =
            *character == '\\' && text[start + offset + 1..].starts_with(['\r', '\n']);
        depth < 0
            || is_next_argument
            || is_continuation
            || (depth == 0 && (character.is_whitespace() || *character == ';'))
    };
    let end = text[start..]
        .char_indices()
        .find(ends_value)
        .map_or(text.len(), |(offset, _)| start + offset);
    (start..end, end)
}

/// nvcc passes on a list with commas as several options.
fn words(list: &[u8], separator: &str) -> Vec<u8> {
    let (mut text, mut depth) = (Vec::new(), 0);
    for (at, &byte) in list.iter().enumerate() {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        let is_escaped = list[..at].ends_with(b"\\");
        match byte {
            b',' if depth == 0 && !is_escaped && !list.starts_with(b"-Wl") => {
                text.extend(separator.bytes())
            }
            b'\\' if list.get(at + 1) == Some(&b',') => {}
            _ => text.push(byte),
        }
    }
    text
}
