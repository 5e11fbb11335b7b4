//! What a source file says, in every `#if` branch at once and without its headers.
//!
//! Tokens are the ground truth: they cover macro bodies and code that does not parse. The syntax
//! tree is consulted only to tell declarations from uses.

pub mod asm;
pub mod branches;
mod condition;
pub mod device;
mod lex;
pub mod outline;

use std::ops::Range;

pub use lex::{Kind, Token, blank};

/// Whether one of `ranges`, which are sorted and disjoint, holds `at`.
pub fn any_contains(ranges: &[Range<usize>], at: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= at);
    ranges.get(next).is_some_and(|range| range.start <= at)
}

/// A file's bytes, in whatever ASCII-compatible encoding, and their tokens.
pub struct Source {
    pub bytes: Vec<u8>,
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    line_starts: Vec<u32>,
}

/// One preprocessor line.
pub struct Directive {
    /// The index of its `#`.
    pub start: usize,
    /// The index of its [`Kind::DirectiveEnd`].
    pub end: usize,
}

/// An `#include` that names its file.
pub struct Include<'a> {
    pub token: usize,
    pub path: &'a [u8],
    pub quoted: bool,
}

/// A `#define`, as token indices.
pub struct Macro {
    pub name: usize,
    pub parameters: Range<usize>,
    pub body: Range<usize>,
}

impl Source {
    /// Offsets are 32 bits wide, and no hand-written source comes near this.
    pub const MAX_BYTES: u64 = 256 << 20;

    pub fn new(bytes: Vec<u8>) -> Self {
        let tokens = lex::tokens(&bytes);
        let mut directives = Vec::new();
        let mut start = 0;
        for (index, token) in tokens.iter().enumerate() {
            match token.kind {
                Kind::DirectiveStart => start = index,
                Kind::DirectiveEnd => directives.push(Directive { start, end: index }),
                _ => {}
            }
        }
        let line_starts = (1..=bytes.len())
            .filter(|&next| lex::ends_line(&bytes, next - 1))
            .map(|next| next as u32)
            .collect();
        Self {
            bytes,
            tokens,
            directives,
            line_starts,
        }
    }

    /// The bytes that a token covers; empty past the last token.
    pub fn span(&self, token: usize) -> Range<usize> {
        let end = self.bytes.len();
        self.tokens
            .get(token)
            .map_or(end..end, |token| token.start as usize..token.end as usize)
    }

    /// The bytes from the first of `tokens` to the last.
    pub fn span_of(&self, tokens: Range<usize>) -> Range<usize> {
        let start = self.span(tokens.start).start;
        start..if tokens.is_empty() {
            start
        } else {
            self.span(tokens.end - 1).end
        }
    }

    /// A token's text; empty past the last token and where it is not UTF-8.
    pub fn text(&self, token: usize) -> &str {
        str::from_utf8(&self.bytes[self.span(token)]).unwrap_or("")
    }

    /// The text of the token `distance` places before `token`.
    pub fn before(&self, token: usize, distance: usize) -> &str {
        token
            .checked_sub(distance)
            .map_or("", |earlier| self.text(earlier))
    }

    pub fn is(&self, token: usize, kind: Kind) -> bool {
        self.tokens
            .get(token)
            .is_some_and(|token| token.kind == kind)
    }

    /// Every identifier and keyword, with its index.
    pub fn names(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.tokens.len())
            .filter(|&token| self.is(token, Kind::Name))
            .map(|token| (token, self.text(token)))
    }

    /// Counted from 1.
    pub fn line(&self, token: usize) -> u32 {
        self.line_at(self.span(token).start)
    }

    /// The line of the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts
            .partition_point(|&start| start as usize <= offset) as u32
            + 1
    }

    /// The line ending that the file uses.
    pub fn newline(&self) -> &'static str {
        let first_line = &self.bytes[..self.line_starts.first().map_or(0, |&end| end as usize)];
        if first_line.ends_with(b"\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// Where the text starts, after any byte-order mark.
    pub fn start(&self) -> usize {
        lex::text_start(&self.bytes)
    }

    /// Where the line after the one holding `offset` starts.
    pub fn next_line(&self, offset: usize) -> Option<usize> {
        let line = self
            .line_starts
            .partition_point(|&start| start as usize <= offset);
        self.line_starts.get(line).map(|&start| start as usize)
    }

    /// The bracket that closes the `(`, `[` or `{` at `open`. Of an `#if` on the way only the first
    /// branch counts, because each branch may open the same bracket.
    pub fn closing(&self, open: usize) -> Option<usize> {
        let opener = self.text(open);
        let closer = match opener {
            "(" => ")",
            "[" => "]",
            "{" => "}",
            _ => return None,
        };
        let limit = self
            .directive_at(open)
            .map_or(self.tokens.len(), |directive| directive.end);
        let (mut depth, mut braces) = (0, 0);
        let mut tokens = open..limit;
        while let Some(token) = tokens.next() {
            if self.is(token, Kind::DirectiveStart) {
                tokens.start = self.past_directive(token);
                continue;
            }
            match self.text(token) {
                text if text == opener => depth += 1,
                text if text == closer && depth == 1 => return Some(token),
                text if text == closer => depth -= 1,
                // Giving up here keeps a file full of unclosed parentheses linear.
                ";" if opener != "{" && braces <= 0 && self.before(open, 1) != "for" => {
                    return None;
                }
                // The body of a lambda.
                "{" => braces += 1,
                "}" => braces -= 1,
                _ => {}
            }
        }
        None
    }

    /// The token after the directive that starts at `token`; for `#else` and `#elif`, after their `#endif`.
    fn past_directive(&self, token: usize) -> usize {
        let rest = &self.directives[self
            .directives
            .partition_point(|directive| directive.start < token)..];
        let mut depth = i32::from(matches!(self.text(token + 1), "else" | "elif"));
        let last = rest.iter().find(|directive| {
            match self.keyword(directive) {
                "if" | "ifdef" | "ifndef" if depth > 0 => depth += 1,
                "endif" => depth -= 1,
                _ => {}
            }
            depth <= 0
        });
        last.map_or(self.tokens.len(), |directive| directive.end + 1)
    }

    /// `tokens`, cut at each `separator` that is outside brackets.
    pub fn split(&self, tokens: Range<usize>, separator: &str) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let (mut start, mut depth) = (tokens.start, 0);
        for token in tokens.clone() {
            match self.text(token) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                text if text == separator && depth == 0 => {
                    parts.push(start..token);
                    start = token + 1;
                }
                _ => {}
            }
        }
        if !tokens.is_empty() {
            parts.push(start..tokens.end);
        }
        parts
    }

    /// The arguments in the parentheses that open at `open`.
    pub fn arguments(&self, open: usize) -> Option<Vec<Range<usize>>> {
        let close = self.closing(open).filter(|_| self.text(open) == "(")?;
        Some(self.split(open + 1..close, ","))
    }

    /// `define`, `if` and so on.
    /// Whether three of `bracket` start at `token`, as around a launch's configuration.
    pub fn is_chevron(&self, token: usize, bracket: &str) -> bool {
        (token..token + 3).all(|part| self.text(part) == bracket)
    }

    pub fn keyword(&self, directive: &Directive) -> &str {
        self.text(directive.start + 1)
    }

    pub fn directive_at(&self, token: usize) -> Option<&Directive> {
        let index = self
            .directives
            .partition_point(|directive| directive.end < token);
        self.directives
            .get(index)
            .filter(|directive| directive.start <= token)
    }

    /// The files named by `#include` and `__has_include`.
    pub fn includes(&self) -> impl Iterator<Item = Include<'_>> {
        let tokens = self
            .directives
            .iter()
            .flat_map(|directive| directive.start..directive.end);
        tokens
            .filter(|&token| self.is(token, Kind::Header))
            .map(|token| {
                let text = &self.bytes[self.span(token)];
                Include {
                    token,
                    path: &text[1..text.len() - 1],
                    quoted: text[0] == b'"',
                }
            })
    }

    pub fn as_macro(&self, directive: &Directive) -> Option<Macro> {
        let name = directive.start + 2;
        if self.keyword(directive) != "define" || !self.is(name, Kind::Name) {
            return None;
        }
        let takes_arguments =
            self.text(name + 1) == "(" && self.span(name).end == self.span(name + 1).start;
        let (parameters, body) = if takes_arguments {
            let close = self.closing(name + 1)?;
            (name + 2..close, close + 1)
        } else {
            (name + 1..name + 1, name + 1)
        };
        Some(Macro {
            name,
            parameters,
            body: body..directive.end,
        })
    }

    pub fn macros(&self) -> impl Iterator<Item = Macro> {
        self.directives
            .iter()
            .filter_map(|directive| self.as_macro(directive))
    }
}
