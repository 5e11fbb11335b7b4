//! Declarations of variables, read from tokens so that macro bodies are covered too.

use std::ops::Range;

use super::tokens::{KEYWORDS, Tokens};
use crate::syntax::{Kind, Source};

/// These take parentheses and are no function's name.
pub const ATTRIBUTES: [&str; 12] = [
    "__align__",
    "__builtin_align__",
    "alignas",
    "__attribute__",
    "__declspec",
    "decltype",
    "__launch_bounds__",
    "__maxnreg__",
    "noexcept",
    "throw",
    "requires",
    "typeof",
];
/// These come with a type and are not one.
pub const QUALIFIERS: [&str; 17] = [
    "const",
    "constexpr",
    "volatile",
    "static",
    "extern",
    "inline",
    "register",
    "typedef",
    "typename",
    "struct",
    "union",
    "enum",
    "class",
    "__shared__",
    "__device__",
    "__constant__",
    "__managed__",
];

pub struct Declaration {
    pub specifiers: Range<usize>,
    pub declarators: Vec<Declarator>,
    /// The token after the last declarator, such as `;`.
    pub end: usize,
}

pub struct Declarator {
    /// Without the initializer.
    pub tokens: Range<usize>,
    pub name: usize,
    /// Without its `=`, and with its braces or parentheses.
    pub initializer: Option<Range<usize>>,
}

impl Declaration {
    /// Reads the declaration that starts at `start`; of a parameter, only one declarator.
    pub fn parse(source: &Source, start: usize, is_parameter: bool) -> Option<Self> {
        let specifiers = start..specifiers_end(source, start)?;
        let mut declarators = Vec::new();
        let mut token = specifiers.end;
        loop {
            let declarator = Declarator::parse(source, token)?;
            token = (declarator.initializer.as_ref()).map_or(declarator.tokens.end, |all| all.end);
            declarators.push(declarator);
            if is_parameter || source.text(token) != "," {
                let is_complete = matches!(source.text(token), ";" | "," | ")" | ":" | "");
                return is_complete.then_some(Self {
                    specifiers,
                    declarators,
                    end: token,
                });
            }
            token += 1;
        }
    }

    pub fn has(&self, source: &Source, specifier: &str) -> bool {
        source.has(self.specifiers.clone(), specifier)
    }
}

fn specifiers_end(source: &Source, start: usize) -> Option<usize> {
    let (mut token, mut has_type) = (start, false);
    loop {
        let (word, next) = (source.text(token), source.text(token + 1));
        token = match word {
            "*" | "&" | "&&" | "." => return has_type.then_some(token),
            "(" if next == "*" => return has_type.then_some(token),
            "::" | "##" if source.is(token + 1, Kind::Name) => {
                has_type = true;
                source.closing_angle(token + 2).unwrap_or(token + 1) + 1
            }
            "{" if source
                .words(start..token)
                .any(|word| matches!(word, "struct" | "union")) =>
            {
                has_type = true;
                source.closing(token)? + 1
            }
            _ if !source.is(token, Kind::Name) || KEYWORDS.contains(&word) => return None,
            _ if ATTRIBUTES.contains(&word) && next == "(" => {
                has_type |= matches!(word, "decltype" | "typeof");
                source.closing(token + 1)? + 1
            }
            _ if QUALIFIERS.contains(&word) => token + 1,
            _ if has_type && next == "(" && source.text(token + 2) == "*" && is_builtin(word) => {
                return Some(token + 1);
            }
            _ if has_type && matches!(next, ";" | "," | "=" | "[" | "(" | "{" | ")" | ":" | "") => {
                return Some(token);
            }
            _ if has_type && ATTRIBUTES.contains(&next) && !is_builtin(word) => return Some(token),
            _ => {
                has_type = true;
                source.closing_angle(token + 1).unwrap_or(token) + 1
            }
        };
    }
}

pub fn is_builtin(word: &str) -> bool {
    const TYPES: [&str; 12] = [
        "float", "double", "int", "long", "short", "char", "bool", "unsigned", "signed", "size_t",
        "uint", "void",
    ];
    TYPES.contains(&word)
        || (word.ends_with("_t") && word.trim_start_matches('u').starts_with("int"))
}

impl Declarator {
    fn parse(source: &Source, start: usize) -> Option<Self> {
        let is_prefix = |token: &usize| {
            let word = source.text(*token);
            matches!(word, "*" | "&" | "&&" | "(" | "." | "const" | "volatile")
                || word.starts_with("__restrict")
                || (source.is(*token, Kind::Name)
                    && source.is(*token + 1, Kind::Name)
                    && !ATTRIBUTES.contains(&source.text(*token + 1)))
        };
        let name = (start..).find(|token| !is_prefix(token))?;
        let is_call = source.before(name, 1) == "." && source.before(name, 2) != ".";
        if !source.is(name, Kind::Name) || is_call {
            return None;
        }
        let mut end = name + 1;
        if let Some(open) = (start..name).find(|&token| source.text(token) == "(") {
            // Without what follows, `f(*p)` would be a declaration.
            let after = source.closing(open)? + 1;
            end = source
                .closing(after)
                .filter(|_| source.text(after) != "{")?
                + 1;
        }
        while source.text(end) == "[" || ATTRIBUTES.contains(&source.text(end)) {
            end = source.closing(end + usize::from(source.text(end) != "["))? + 1;
        }
        let initializer = match source.text(end) {
            "(" | "{" => Some(end..source.closing(end)? + 1),
            "=" => {
                let mut last = end + 1;
                while !matches!(source.text(last), ";" | "," | ")" | "}")
                    && last < source.tokens.len()
                    && !source.is(last, Kind::DirectiveEnd)
                {
                    let template = source
                        .closing_angle(last)
                        .filter(|&close| matches!(source.text(close + 1), "(" | "::" | "{" | ";"));
                    last = source
                        .code_from(template.map_or_else(|| source.past(last), |close| close + 1));
                }
                Some(end + 1..last)
            }
            _ => None,
        };
        Some(Self {
            tokens: start..end,
            name,
            initializer,
        })
    }

    /// How many `*` and `[]` stand between the variable and its specifiers' type.
    pub fn depth(&self, source: &Source) -> usize {
        let words = source.words(self.tokens.start..self.name);
        let mut depth = words.filter(|&word| word == "*").count();
        let mut token = self.name + 1;
        while source.text(token) == "[" && token < self.tokens.end {
            (token, depth) = (source.past(token), depth + 1);
        }
        depth
    }

    pub fn is_array(&self, source: &Source) -> bool {
        source.text(self.name + 1) == "["
    }
}
