//! `__shared__`, `__device__`, `__constant__` and `__managed__` variables, and their uses.

mod declarations;
mod indices;
mod uses;

use std::collections::{HashMap, HashSet};

pub(super) use self::declarations::rewrite_declarations;
pub(super) use self::uses::rewrite_uses;
use super::outline::declaration::{Declaration, Declarator};
use super::outline::tokens::Tokens;
use super::outline::{Side, Variable};
use super::project::{Files, Unit, node};
use crate::syntax::Source;

const SPACES: [&str; 4] = ["__shared__", "__managed__", "__constant__", "__device__"];
/// The parameter that passes dynamic shared memory down the call graph.
pub const DYNAMIC: &str = "dynamic_local";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    /// Constant in C++ already, which SYCL lets kernels read.
    Constant,
    /// `__constant__`, and nothing but its initializer gives it a value.
    Table,
    Device,
    Managed,
    Local,
    Dynamic,
}

/// Each name's meanings, with the files that can see them.
pub struct Globals<'a> {
    meanings: HashMap<&'a str, Vec<(Storage, HashSet<usize>)>>,
    exported: HashSet<&'a str>,
}

impl<'a> Globals<'a> {
    pub fn new(units: &[Unit<'a>], files: &Files) -> Self {
        let (mut on_host, mut exported) = (HashSet::new(), HashSet::new());
        for unit @ Unit {
            source, outline, ..
        } in units
        {
            let is_on_host = |token| {
                outline.owner(token).is_some_and(|owner| {
                    owner.side == Side::Host || is_symbol_argument(source, token)
                })
            };
            let uses = source
                .names()
                .filter(|&(token, _)| is_on_host(token) && outline.local(token).is_none());
            on_host.extend(uses.map(|(_, name)| name));
            for (declaration, declarator) in globals_of(unit) {
                exported.extend(
                    declaration
                        .has(source, "extern")
                        .then(|| source.text(declarator.name)),
                );
            }
        }
        let mut meanings: HashMap<_, Vec<_>> = HashMap::new();
        for unit in units {
            for (declaration, declarator) in globals_of(unit) {
                let source = unit.source;
                let is_fixed = |one: &Declarator| {
                    one.initializer.is_some() && !exported.contains(source.text(one.name))
                };
                let is_private =
                    |one: &Declarator| is_fixed(one) && !on_host.contains(source.text(one.name));
                let is_constant = |one: &Declarator| {
                    is_fixed(one) && !source.has(one.tokens.start..one.name, "*")
                };
                let (has, all) = (
                    |word| declaration.has(source, word),
                    &declaration.declarators,
                );
                let storage = match () {
                    _ if has("__shared__") && has("extern") => Storage::Dynamic,
                    _ if has("__shared__") => Storage::Local,
                    _ if has("__managed__") => Storage::Managed,
                    _ if has("constexpr") || (has("const") && all.iter().all(is_constant)) => {
                        Storage::Constant
                    }
                    _ if has("__constant__") && all.iter().all(is_private) => Storage::Table,
                    _ => Storage::Device,
                };
                let visible = files.below(files.above([unit.number]));
                meanings
                    .entry(source.text(declarator.name))
                    .or_default()
                    .push((storage, visible));
            }
        }
        Self { meanings, exported }
    }

    fn storage(&self, name: &str, file: usize) -> Option<Storage> {
        let mut all = self.meanings.get(name)?.iter();
        Some(all.find(|(_, files)| files.contains(&file))?.0)
    }
}

fn is_in_space(source: &Source, variable: &Variable) -> bool {
    SPACES
        .iter()
        .any(|space| variable.declaration.has(source, space))
}

fn globals_of<'u>(unit: &'u Unit) -> impl Iterator<Item = (&'u Declaration, &'u Declarator)> {
    let all = unit
        .outline
        .variables
        .iter()
        .filter(|one| one.scope.is_none() && is_in_space(unit.source, one));
    all.flat_map(|Variable { declaration, .. }| {
        declaration
            .declarators
            .iter()
            .map(move |one| (declaration, one))
    })
}

/// The functions and macros that declare dynamic shared memory, and its names outside them.
pub fn dynamic_users<'a>(units: &[Unit<'a>]) -> Vec<&'a str> {
    let mut users = Vec::new();
    for Unit {
        source, outline, ..
    } in units
    {
        for Variable { declaration, .. } in &outline.variables {
            if declaration.has(source, "__shared__") && declaration.has(source, "extern") {
                match outline.owner(declaration.specifiers.start) {
                    Some(owner) => users.push(node(source, owner)),
                    None => users.extend(
                        declaration
                            .declarators
                            .iter()
                            .map(|one| source.text(one.name)),
                    ),
                }
            }
        }
    }
    users
}

/// Whether the name at `token` is passed whole to a function such as `cudaMemcpyToSymbol`.
fn is_symbol_argument(source: &Source, token: usize) -> bool {
    const LONGEST_ARGUMENT: usize = 40;
    matches!(source.text(token + 1), "," | ")")
        && (token.saturating_sub(LONGEST_ARGUMENT)..token).any(|call| {
            source.text(call).contains("Symbol")
                && source
                    .arguments(call + 1)
                    .is_some_and(|all| all.iter().any(|one| one.end == token + 1))
        })
}
