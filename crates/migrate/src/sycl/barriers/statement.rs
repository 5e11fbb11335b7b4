//! A function's statements as a tree.

use std::ops::Range;

use crate::sycl::outline::tokens::Tokens;
use crate::syntax::Source;

const DEEPEST: usize = 100;

pub struct Statement {
    pub tokens: Range<usize>,
    pub shape: Shape,
    /// A block's statements, an `if`'s branches, or the body of a loop or a `switch`.
    pub parts: Vec<Statement>,
}

pub enum Shape {
    Block,
    /// With its condition.
    If(Range<usize>),
    /// With all that is in its parentheses.
    Loop(Range<usize>),
    Switch(Range<usize>),
    Simple,
}

impl Statement {
    /// The statements of `tokens`; `None` if directives or macros hide their structure.
    pub fn all(source: &Source, tokens: Range<usize>, depth: usize) -> Option<Vec<Self>> {
        let (mut all, mut start) = (Vec::new(), source.code_from(tokens.start));
        while start < tokens.end {
            let one = Self::at(source, start, depth)?;
            start = source.code_from(one.tokens.end);
            all.push(one);
        }
        Some(all)
    }

    fn at(source: &Source, start: usize, depth: usize) -> Option<Self> {
        let start = source.code_from(start);
        let end = source.statement_end(start).filter(|_| depth < DEEPEST)?;
        let inner = |start| Self::at(source, start, depth + 1);
        let open = start + 1 + usize::from(source.text(start + 1) == "constexpr");
        let inside = |open| open + 1..source.past(open) - 1;
        let (shape, parts) = match source.text(start) {
            "{" => (
                Shape::Block,
                Self::all(source, start + 1..end - 1, depth + 1)?,
            ),
            "if" => {
                let mut branches = vec![inner(source.past(open))?];
                if branches[0].tokens.end < end {
                    branches.push(inner(branches[0].tokens.end + 1)?);
                }
                (Shape::If(inside(open)), branches)
            }
            "for" | "while" => (Shape::Loop(inside(open)), vec![inner(source.past(open))?]),
            "switch" => (Shape::Switch(inside(open)), vec![inner(source.past(open))?]),
            "do" => {
                let body = inner(start + 1)?;
                (Shape::Loop(inside(body.tokens.end + 1)), vec![body])
            }
            _ => (Shape::Simple, Vec::new()),
        };
        Some(Self {
            tokens: start..end,
            shape,
            parts,
        })
    }

    /// What decides whether its parts run.
    pub fn control(&self) -> Range<usize> {
        match &self.shape {
            Shape::If(tokens) | Shape::Loop(tokens) | Shape::Switch(tokens) => tokens.clone(),
            _ => 0..0,
        }
    }

    /// The token of its `return`, after any labels, if it is one.
    pub fn as_return(&self, source: &Source) -> Option<usize> {
        let mut own = self
            .tokens
            .clone()
            .take_while(|&token| !matches!(source.text(token), "{" | "(" | "["));
        own.find(|&token| source.text(token) == "return")
            .filter(|_| matches!(self.shape, Shape::Simple))
    }

    pub fn has_return(&self, source: &Source) -> bool {
        self.as_return(source).is_some() || self.parts.iter().any(|part| part.has_return(source))
    }

    /// Whether a `break` or a `continue` leaves it.
    pub fn has_jump(&self, source: &Source) -> bool {
        match self.shape {
            Shape::Simple => matches!(source.text(self.tokens.start), "break" | "continue"),
            Shape::Loop(_) => false,
            Shape::Switch(_) => source.has(self.tokens.clone(), "continue"),
            _ => self.parts.iter().any(|part| part.has_jump(source)),
        }
    }
}
