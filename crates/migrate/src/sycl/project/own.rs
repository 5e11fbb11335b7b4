//! The names of CUDA's that the project declares itself.

use std::collections::{HashMap, HashSet};

use super::{Files, Unit};
use crate::hip::guards::{Reach, Reaches};
use crate::sycl::outline::Side;
use crate::sycl::outline::tokens::Tokens;
use crate::symbols::Index;
use crate::syntax::branches::{Known, Skipped};

/// A stand-in that CUDA's compiler never sees does not count.
#[derive(Default)]
pub struct Own<'a> {
    names: HashSet<&'a str>,
    /// With their numbers of parameters.
    functions: HashSet<(&'a str, usize)>,
    /// The tokens of each macro's definitions.
    macros: HashMap<&'a str, Vec<Vec<&'a str>>>,
    /// Types and variables, with the files that declare them.
    others: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Own<'a> {
    pub fn new(units: &[Unit<'a>], files: &Files, index: &Index) -> Self {
        let mut own = Self::default();
        for Unit {
            number,
            source,
            outline,
        } in units
        {
            let reaches = Reaches::new(source, index);
            let not_for_nvcc = Skipped::new(source, &|name| match name {
                "__CUDACC__" | "__NVCC__" => Known::Value(1),
                _ => Known::Nothing,
            });
            let counts =
                |&token: &usize| reaches.at(token) == Reach::Built && !not_for_nvcc.contains(token);
            for function in &outline.functions {
                let Some(name) = function.name else { continue };
                if function.side == Side::Macro
                    && (counts(&name) || reaches.at(name) == Reach::Optional)
                {
                    let body = source.words(function.body.clone().unwrap_or_default());
                    own.macros
                        .entry(source.text(name))
                        .or_default()
                        .push(body.collect());
                } else if counts(&name) {
                    own.functions.insert((
                        source.text(name),
                        source.list(function.parameters.clone()).len(),
                    ));
                }
            }
            let globals = outline
                .variables
                .iter()
                .filter(|one| one.scope.is_none() && !one.is_member);
            let variables = globals
                .flat_map(|one| &one.declaration.declarators)
                .map(|one| one.name);
            let aliases = source.names().filter(|&(token, _)| {
                source.before(token, 1) == "using" && source.text(token + 1) == "="
            });
            let names = variables
                .chain(outline.classes.iter().copied())
                .chain(aliases.map(|(token, _)| token));
            for name in names.filter(counts) {
                own.others
                    .entry(source.text(name))
                    .or_default()
                    .push(*number);
            }
        }
        own.names.extend(
            own.functions
                .iter()
                .map(|&(name, _)| name)
                .chain(own.others.keys().copied()),
        );
        own.others
            .retain(|name, _| !crate::sycl::table::rows_for(name).is_empty());
        for declarers in own.others.values_mut() {
            *declarers = files
                .below(files.above(declarers.drain(..)))
                .into_iter()
                .collect();
        }
        own
    }

    pub fn has_function(&self, name: &str, arity: usize) -> bool {
        self.functions.contains(&(name, arity))
    }

    /// Whether the project has a function, a type or a global variable of this name.
    pub fn declares(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn has_macro(&self, name: &str) -> bool {
        self.macros.contains_key(name)
    }

    /// Whether a type or variable of this name is in the same translation unit as `file`.
    pub fn has_other(&self, name: &str, file: usize) -> bool {
        self.others
            .get(name)
            .is_some_and(|files| files.contains(&file))
    }

    /// Whether `name` is a macro that may stand for several arguments.
    pub fn is_list(&self, name: &str) -> bool {
        self.macros.get(name).into_iter().flatten().any(|words| {
            let mut depth = 0;
            words.iter().any(|&word| {
                depth += i32::from(word == "(") - i32::from(word == ")");
                word == "," && depth == 0
            })
        })
    }

    /// Whether `word` passes `test`, or is a macro made of words that do.
    pub fn expands_to(&self, word: &str, test: &dyn Fn(&str) -> bool) -> bool {
        const MOST_WORDS: usize = 200;
        let mut pending = vec![word];
        for _ in 0..MOST_WORDS {
            let Some(word) = pending.pop() else {
                return true;
            };
            match self.macros.get(word) {
                Some(definitions) => pending.extend(definitions.iter().flatten()),
                None if test(word) => {}
                None => return false,
            }
        }
        false
    }
}
