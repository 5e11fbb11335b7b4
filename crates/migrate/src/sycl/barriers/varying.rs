//! Which of a function's variables may differ between the threads of a block.

use std::collections::HashSet;
use std::ops::Range;

use super::statement::{Shape, Statement};
use crate::sycl::File;
use crate::sycl::outline::tokens::Tokens;

pub struct Varying<'f> {
    file: &'f File<'f>,
    /// Variables by the token of their declaration.
    variables: HashSet<usize>,
}

impl<'f> Varying<'f> {
    pub(super) fn new(
        file: &'f File<'f>,
        body: &[Statement],
        given: impl Iterator<Item = usize>,
    ) -> Self {
        let mut varying = Self {
            file,
            variables: given.collect(),
        };
        loop {
            let known = varying.variables.len();
            body.iter()
                .for_each(|statement| varying.spread(statement, false));
            if varying.variables.len() == known {
                return varying;
            }
        }
    }

    pub fn is(&self, mut tokens: Range<usize>) -> bool {
        tokens.any(|token| match self.file.outline.local(token) {
            Some((_, declarator)) => self.variables.contains(&declarator.name),
            None => self
                .file
                .project
                .uses_thread
                .contains(self.file.source.text(token)),
        })
    }

    /// `is_chosen` says that only some threads get here.
    fn spread(&mut self, statement: &Statement, is_chosen: bool) {
        let own = match statement.shape {
            Shape::Simple => statement.tokens.clone(),
            _ => statement.control(),
        };
        let source = self.file.source;
        for part in source
            .split(own, ";")
            .into_iter()
            .flat_map(|part| source.list(part))
        {
            let is_varying = self.is(part.clone());
            for token in part {
                let Some((declaration, declarator)) = self.file.outline.local(token) else {
                    continue;
                };
                let mut after = token + 1;
                while source.text(after) == "."
                    || (source.text(after) == "[" && declarator.is_array(source))
                {
                    after = source.closing(after).unwrap_or(after + 1) + 1;
                }
                let operator = [
                    source.text(after),
                    source.text(after + 1),
                    source.text(after + 2),
                ];
                let is_assigned = matches!(
                    operator,
                    ["=", ..]
                        | ["+" | "-" | "*" | "/" | "%" | "&" | "|" | "^", "=", _]
                        | ["+", "+", _]
                        | ["-", "-", _]
                        | ["<", "<=", _]
                        | [">", ">=", _]
                ) && source.before(token, 1) != "*";
                // A variable with no initializer may get its value through a reference.
                let is_filled = declarator.initializer.is_none()
                    && !self.is_parameter(declarator.name)
                    && matches!(source.before(token, 1), "&" | "(" | ",");
                let is_set = if token == declarator.name {
                    is_varying
                } else {
                    (is_assigned || is_filled) && (is_varying || is_chosen)
                };
                if is_set && !declaration.has(source, "__shared__") {
                    self.variables.insert(declarator.name);
                }
            }
        }
        let is_chosen = is_chosen || self.is(statement.control());
        statement
            .parts
            .iter()
            .for_each(|part| self.spread(part, is_chosen));
    }

    fn is_parameter(&self, token: usize) -> bool {
        self.file
            .outline
            .owner(token)
            .is_some_and(|owner| owner.parameters.contains(&token))
    }

    /// The first `return` in `statement` that only some threads take.
    pub fn early_return(&self, statement: &Statement, is_chosen: bool) -> Option<usize> {
        let is_chosen = is_chosen || self.is(statement.control());
        let own = statement.as_return(self.file.source).filter(|_| is_chosen);
        own.or_else(|| {
            statement
                .parts
                .iter()
                .find_map(|part| self.early_return(part, is_chosen))
        })
    }
}
