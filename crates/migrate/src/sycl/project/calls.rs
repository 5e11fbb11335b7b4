//! The call graph of device code and macros, by name. Overloads share a node, which errs on the safe side.

use std::collections::{HashMap, HashSet};

use super::Unit;
use crate::sycl::outline::tokens::Tokens;
use crate::sycl::outline::{Function, Side};
use crate::syntax::{Kind, Source};

/// The node of all operators, constructors and lambdas, which anything may call.
pub const UNNAMED: &str = "";

pub fn node<'a>(source: &'a Source, function: &Function) -> &'a str {
    function.name.map_or(UNNAMED, |name| source.text(name))
}

#[derive(Default)]
pub struct Calls<'a> {
    mentions: HashMap<&'a str, HashSet<&'a str>>,
    mentioned_by: HashMap<&'a str, HashSet<&'a str>>,
}

impl<'a> Calls<'a> {
    pub fn new(units: &[Unit<'a>]) -> Self {
        let mut calls = Self::default();
        for Unit {
            source, outline, ..
        } in units
        {
            for function in outline
                .functions
                .iter()
                .filter(|one| one.side != Side::Host)
            {
                let caller = node(source, function);
                let body = function.body.clone().unwrap_or_default();
                for token in body.filter(|&token| source.is(token, Kind::Name)) {
                    let is_field = source.is_member(token) && source.call_after(token).is_none();
                    if !is_field
                        && outline.local(token).is_none()
                        && !outline.is_macro_parameter(token)
                    {
                        let callee = source.text(token);
                        calls.mentions.entry(caller).or_default().insert(callee);
                        calls.mentioned_by.entry(callee).or_default().insert(caller);
                    }
                }
            }
        }
        calls
    }

    /// `names` and whatever uses them.
    pub fn users(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        reach(&self.mentioned_by, names)
    }

    /// `names` and whatever they use.
    pub fn used_by(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        reach(&self.mentions, names)
    }
}

fn reach<'a>(
    edges: &HashMap<&'a str, HashSet<&'a str>>,
    from: impl IntoIterator<Item = &'a str>,
) -> HashSet<&'a str> {
    let (mut pending, mut found) = (Vec::from_iter(from), HashSet::new());
    while let Some(name) = pending.pop() {
        if found.insert(name) {
            pending.extend(edges.get(name).into_iter().flatten());
        }
    }
    found
}
