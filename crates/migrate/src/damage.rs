//! Notices a source that no compiler could parse. The passes still migrate its tokens.

use wavelift_diagnostic::Finding;

use crate::codes;
use crate::syntax::{Kind, Source};
use crate::tree::Entry;

pub fn check(entry: &Entry) -> Option<Finding> {
    let source = entry.source()?;
    // A fragment may open what the file that includes it closes.
    let is_fragment = entry
        .path
        .extension()
        .is_none_or(|end| ["inc", "def", "in"].iter().any(|own| end == *own));
    let (offset, fault) = unclosed_comment(source).or_else(|| {
        // Branches may share a bracket, so only what is wrong through the first and the last counts.
        let (token, fault) = unmatched(source, true).filter(|_| !is_fragment)?;
        unmatched(source, false).map(|_| (source.span(token).start, fault))
    })?;
    let finding = codes::UNPARSED_SOURCE.finding(
        format!("this file does not parse, because {fault}; it was migrated as far as it could be"),
        "repair it and migrate again, or check that no name of your own was taken for CUDA's",
    );
    Some(finding.at(&entry.shown, source.line_at(offset)))
}

fn unclosed_comment(source: &Source) -> Option<(usize, String)> {
    let last = source
        .tokens
        .iter()
        .rfind(|token| token.kind != Kind::DirectiveEnd);
    let mut at = last.map_or(0, |token| token.end as usize);
    while at < source.bytes.len() {
        let rest = &source.bytes[at..];
        let length = crate::syntax::blank(rest).unwrap_or(1);
        if rest.starts_with(b"/*") && !rest[2..length].ends_with(b"*/") {
            return Some((at, "a comment never ends".to_owned()));
        }
        at += length;
    }
    None
}

/// Follows the first branch of each `#if`, or else its `#else`.
fn unmatched(source: &Source, takes_first: bool) -> Option<(usize, String)> {
    // For each open `#if`, its token and whether its present branch is followed.
    let mut conditions: Vec<(usize, bool)> = Vec::new();
    let mut brackets = Vec::new();
    let mut directives = source.directives.iter();
    let (mut token, mut is_followed) = (0, true);
    while let Some(next) = source.tokens.get(token) {
        if next.kind == Kind::DirectiveStart {
            let directive = directives.next()?;
            match (source.keyword(directive), conditions.last_mut()) {
                ("if" | "ifdef" | "ifndef", _) => {
                    let is_guard = source.text(directive.end + 2) == "define"
                        && source.text(directive.end + 3) == source.text(token + 2);
                    conditions.push((
                        token,
                        is_guard || (takes_first && source.text(token + 2) != "0"),
                    ));
                }
                ("elif", Some(open)) => open.1 = false,
                ("else", Some(open)) => open.1 = !takes_first || source.text(open.0 + 2) == "0",
                ("endif", Some(_)) => drop(conditions.pop()),
                (word @ ("elif" | "else" | "endif"), None) => {
                    return Some((token, format!("this #{word} has no #if")));
                }
                _ => {}
            }
            is_followed = conditions.iter().all(|open| open.1);
            token = directive.end;
        } else if is_followed && next.kind == Kind::Punctuation {
            match source.bytes[next.start as usize] {
                b'(' => brackets.push((token, b')')),
                b'[' => brackets.push((token, b']')),
                b'{' => brackets.push((token, b'}')),
                close @ (b')' | b']' | b'}') => match brackets.pop() {
                    Some((_, wanted)) if wanted == close => {}
                    open => {
                        let token = open.map_or(token, |(open, _)| open);
                        return Some((
                            token,
                            format!("this {} has no partner", source.text(token)),
                        ));
                    }
                },
                _ => {}
            }
        }
        token += 1;
    }
    let condition = conditions
        .pop()
        .map(|(token, _)| (token, "this #if has no #endif".to_owned()));
    condition.or(brackets.pop().map(|(token, _)| {
        (
            token,
            format!("this {} is never closed", source.text(token)),
        )
    }))
}
