//! Questions about runs of tokens that brackets alone do not answer.

use std::ops::Range;

use crate::syntax::{Kind, Source};

/// Longer template arguments than this are taken for a comparison.
const LONGEST_TEMPLATE: usize = 200;

/// Words that an expression or a statement can follow, and that start no declaration.
pub const KEYWORDS: [&str; 17] = [
    "return",
    "else",
    "case",
    "do",
    "throw",
    "sizeof",
    "new",
    "delete",
    "goto",
    "if",
    "for",
    "while",
    "switch",
    "using",
    "namespace",
    "break",
    "continue",
];

pub trait Tokens {
    /// The token after `token`, or after its closing bracket if it opens one.
    fn past(&self, token: usize) -> usize;
    /// The first token from `token` on that is in no directive, unless `token` is within one.
    fn code_from(&self, token: usize) -> usize;
    /// The bracket that opens the `)` or `]` at `close`.
    fn opening(&self, close: usize) -> Option<usize>;
    /// The `>` that ends the template arguments which open at `open`.
    fn closing_angle(&self, open: usize) -> Option<usize>;
    fn opening_angle(&self, close: usize) -> Option<usize>;
    /// `tokens`, cut at commas outside brackets and template arguments.
    fn list(&self, tokens: Range<usize>) -> Vec<Range<usize>>;
    /// The `(` of a call of the name at `name`, after any template arguments.
    fn call_after(&self, name: usize) -> Option<usize>;
    /// Where the name, member, element or call that ends at `last` starts.
    fn postfix_start(&self, last: usize) -> usize;
    /// Whether a postfix operator would apply to all of `tokens`.
    fn is_postfix(&self, tokens: &Range<usize>) -> bool;
    /// The token after the statement that starts at `start`.
    fn statement_end(&self, start: usize) -> Option<usize>;
    fn is_member(&self, token: usize) -> bool;
    fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &str> + Clone;
    fn has(&self, tokens: Range<usize>, word: &str) -> bool;
}

impl Tokens for Source {
    fn past(&self, token: usize) -> usize {
        self.closing(token).unwrap_or(token) + 1
    }

    fn code_from(&self, mut token: usize) -> usize {
        while self.is(token, Kind::DirectiveStart) {
            token = self.directive_at(token).map_or(token, |line| line.end) + 1;
        }
        token
    }

    fn opening(&self, close: usize) -> Option<usize> {
        let mut depth = 0;
        (0..=close)
            .rev()
            .take_while(|&token| !matches!(self.text(token), "{" | "}"))
            .find(|&token| {
                match self.text(token) {
                    ")" | "]" => depth += 1,
                    "(" | "[" => depth -= 1,
                    _ => {}
                }
                depth == 0
            })
    }

    fn closing_angle(&self, open: usize) -> Option<usize> {
        let (mut token, mut depth) = (open, 0);
        while token < open + LONGEST_TEMPLATE {
            match self.text(token) {
                "<" => depth += 1,
                _ if depth == 0 => return None,
                ">" if depth == 1 => return Some(token),
                ">" => depth -= 1,
                "" | ";" | ")" | "]" | "{" | "}" => return None,
                _ => {}
            }
            token = self.past(token);
        }
        None
    }

    fn opening_angle(&self, close: usize) -> Option<usize> {
        (close.saturating_sub(LONGEST_TEMPLATE)..close)
            .rev()
            .find(|&open| self.closing_angle(open) == Some(close))
    }

    fn list(&self, tokens: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let (mut start, mut token) = (tokens.start, tokens.start);
        while token < tokens.end {
            if self.text(token) == "," {
                parts.push(start..token);
                start = token + 1;
            }
            let template = self.closing_angle(token).filter(|&close| {
                close < tokens.end && matches!(self.text(close + 1), "(" | "::" | "{")
            });
            token = template.map_or_else(|| self.past(token), |close| close + 1);
        }
        parts.extend((!tokens.is_empty()).then_some(start..tokens.end));
        parts
    }

    fn call_after(&self, name: usize) -> Option<usize> {
        let open = self.closing_angle(name + 1).unwrap_or(name) + 1;
        (self.text(open) == "(").then_some(open)
    }

    fn postfix_start(&self, last: usize) -> usize {
        let is_name = |token| self.is(token, Kind::Name) && !KEYWORDS.contains(&self.text(token));
        let mut start = last;
        loop {
            let open = match self.text(start) {
                ")" | "]" => self.opening(start),
                ">" => self.opening_angle(start),
                _ => None,
            };
            start = open.unwrap_or(start);
            let Some(earlier) = start.checked_sub(1) else {
                return start;
            };
            let continues = is_name(earlier)
                || self.text(earlier) == "]"
                || (self.text(earlier) == ">" && self.opening_angle(earlier).is_some());
            start = match self.text(earlier) {
                _ if open.is_some() && continues => earlier,
                "." | "->" | "##" if open.is_none() && earlier > 0 => earlier - 1,
                "::" if earlier > 0 && (is_name(earlier - 1) || self.text(earlier - 1) == ">") => {
                    earlier - 1
                }
                "::" => return earlier,
                _ => return start,
            };
        }
    }

    fn is_postfix(&self, tokens: &Range<usize>) -> bool {
        !tokens.is_empty() && self.postfix_start(tokens.end - 1) <= tokens.start
    }

    fn statement_end(&self, start: usize) -> Option<usize> {
        // The statements that are still open: an `if`, which may have an `else`, or a `do`.
        let mut open = Vec::new();
        let mut token = start;
        loop {
            token = self.code_from(token);
            match self.text(token) {
                word @ ("if" | "for" | "while" | "switch") => {
                    open.extend((word == "if").then_some(word));
                    let condition = token + 1 + usize::from(self.text(token + 1) == "constexpr");
                    token = self.closing(condition)? + 1;
                    continue;
                }
                "do" => {
                    open.push("do");
                    token += 1;
                    continue;
                }
                "{" => token = self.closing(token)?,
                _ => {
                    while self.text(token) != ";" {
                        if token >= self.tokens.len() || self.text(token) == "}" {
                            return None;
                        }
                        token = self.code_from(self.past(token));
                    }
                }
            }
            token += 1;
            loop {
                match open.pop() {
                    None => return Some(token),
                    Some("do") => token = self.closing(token + 1)? + 2,
                    Some(_) if self.text(token) == "else" => break token += 1,
                    Some(_) => {}
                }
            }
        }
    }

    fn is_member(&self, token: usize) -> bool {
        matches!(self.before(token, 1), "." | "->")
    }

    fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &str> + Clone {
        tokens.map(|token| self.text(token))
    }

    fn has(&self, tokens: Range<usize>, word: &str) -> bool {
        self.words(tokens).any(|own| own == word)
    }
}
