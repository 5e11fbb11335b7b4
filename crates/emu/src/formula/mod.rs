//! An operation's meaning as data, for the compiler.
//!
//! `compiled!` expands one lane function twice: over numbers, for the interpreter, and over
//! [`Term`]s, which record what is done to them. The result is a [`Formula`] of 32-bit [`Op`]s.

mod op;
mod primitive;
mod term;

use std::cell::RefCell;
use std::sync::Arc;

pub(crate) use op::{Arithmetic, Op, Predicate, Shortcut};
pub(crate) use primitive::{Compare, Dword, Pick, Word};
pub(crate) use term::{Results, Term};

/// How a term's bits are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// All ones or all zeros.
    Flag,
    Unsigned,
    Signed,
    Unsigned64,
    Signed64,
    Single,
    Double,
}

impl Type {
    pub fn dwords(self) -> usize {
        match self {
            Self::Unsigned64 | Self::Signed64 | Self::Double => 2,
            _ => 1,
        }
    }
}

/// One line of a formula. Operands are earlier lines.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Line {
    /// The dwords of all arguments are counted together.
    Input(usize),
    Constant(u32),
    Apply(Op, [usize; 3]),
}

pub(crate) struct Formula {
    pub lines: Vec<Line>,
    /// The line of each dword of the results.
    pub outputs: Vec<usize>,
}

thread_local! {
    static RECORDING: RefCell<Vec<Line>> = const { RefCell::new(Vec::new()) };
}

fn record(line: Line) -> usize {
    RECORDING.with_borrow_mut(|lines| {
        lines.push(line);
        lines.len() - 1
    })
}

type Symbolic = dyn Fn(&[Term]) -> Vec<Term> + Send + Sync;

/// A function of terms, with the types of its arguments.
#[derive(Clone)]
pub(crate) struct Recipe {
    arguments: Vec<Type>,
    function: Arc<Symbolic>,
}

impl Recipe {
    /// Gives `None` if an argument has a type that the compiler does not know.
    pub fn new<const N: usize, R: Results>(
        arguments: [Option<Type>; N],
        function: impl Fn([Term; N]) -> R + Send + Sync + 'static,
    ) -> Option<Self> {
        Some(Self {
            arguments: arguments.into_iter().collect::<Option<_>>()?,
            function: Arc::new(move |terms| function(std::array::from_fn(|n| terms[n])).terms()),
        })
    }

    pub fn formula(&self) -> Formula {
        let mut inputs = 0..;
        let mut input = || record(Line::Input(inputs.next().unwrap_or_default()));
        let arguments = self.arguments.iter();
        let terms: Vec<Term> = arguments.map(|&ty| Term::new(ty, &mut input)).collect();
        let results = (self.function)(&terms);
        Formula {
            outputs: results.iter().flat_map(Term::lines).collect(),
            lines: RECORDING.take(),
        }
    }
}
