//! The choice between interpreting and compiling.

use std::sync::OnceLock;

/// How translated code runs. Every engine gives the same results, counts and schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Interpreter,
    /// Compiles hot paths on x86-64 hosts with AVX2, and interprets the rest.
    Compiler,
    /// Compiles whatever runs twice. It is slow to start, and meant for testing the compiler.
    EagerCompiler,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Interpreter, Self::Compiler, Self::EagerCompiler];

    /// The engine that `WAVELIFT_ENGINE` names, and otherwise the compiler.
    pub fn preferred() -> Self {
        static CHOICE: OnceLock<Engine> = OnceLock::new();
        *CHOICE.get_or_init(|| {
            let wanted = std::env::var("WAVELIFT_ENGINE").unwrap_or_default();
            let named = Self::ALL.into_iter().find(|engine| engine.name() == wanted);
            named.unwrap_or(Self::Compiler)
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Interpreter => "interpreter",
            Self::Compiler => "compiler",
            Self::EagerCompiler => "eager-compiler",
        }
    }
}
