//! The declarations between a return and a barrier.

use std::ops::Range;

use super::{Outcome, Plan};
use crate::sycl::outline::declaration::{Declaration, is_builtin};
use crate::sycl::outline::tokens::Tokens;
use crate::syntax::Kind;

impl Plan<'_> {
    /// A variable must stay in scope, so it is its value that is guarded.
    pub(super) fn declaration(&mut self, declaration: &Declaration) -> Outcome {
        let source = self.file.source;
        let is_constant = ["constexpr", "static", "__shared__"]
            .iter()
            .any(|word| declaration.has(source, word));
        for declarator in &declaration.declarators {
            let is_reference = source.has(declarator.tokens.start..declarator.name, "&");
            let value = declarator
                .initializer
                .clone()
                .filter(|_| !is_constant && !is_reference);
            let Some(value) = value.filter(|value| self.reads(value.clone())) else {
                continue;
            };
            if source.before(value.start, 1) != "=" || source.text(value.start) == "{" {
                return Err("a variable on the way is constructed from memory");
            }
            let is_number = source.words(declaration.specifiers.clone()).any(is_builtin)
                && !declaration.has(source, "<");
            let (before, after) = match (is_number, source.is_postfix(&value)) {
                (true, true) => (format!("{} ? ", self.flag), " : 0"),
                (true, false) => (format!("{} ? (", self.flag), ") : 0"),
                _ => (
                    format!("wavelift::if_active({}, [&] {{ return ", self.flag),
                    "; })",
                ),
            };
            self.before(value.start, before);
            self.after(value.end - 1, after.to_owned());
        }
        Ok(())
    }

    /// Whether computing `tokens` from stale values could fault, or have an effect in memory.
    pub(super) fn reads(&self, mut tokens: Range<usize>) -> bool {
        let source = self.file.source;
        tokens.any(|token| {
            let previous = source.before(token, 1);
            let follows_value = matches!(previous, ")" | "]")
                || source.is(token - 1, Kind::Name)
                || source.is(token - 1, Kind::Number);
            match source.text(token) {
                "[" | "->" => true,
                "*" => {
                    (!follows_value || previous == ")")
                        && !matches!(source.text(token + 1), ")" | ">")
                        && self
                            .file
                            .outline
                            .local(token + 1)
                            .is_none_or(|(_, one)| one.depth(source) > 0)
                        && !source.is(token + 1, Kind::Number)
                }
                "/" | "%" => {
                    source.text(token + 1) == "(" || self.file.outline.local(token + 1).is_some()
                }
                "(" => {
                    (source.is(token - 1, Kind::Name) || previous == ">")
                        && !is_builtin(previous)
                        && !matches!(previous, "sizeof" | "min" | "max")
                        && !previous.starts_with("this_")
                        && !source.has(token.saturating_sub(4)..token, "tiled_partition")
                }
                _ => false,
            }
        })
    }
}
