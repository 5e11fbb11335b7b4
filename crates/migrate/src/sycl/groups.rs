//! The methods of cooperative groups, which become SYCL's group functions.

use std::ops::Range;

use super::form::Call;
use super::outline::tokens::Tokens;
use super::project::Unit;
use super::table::rows_for;
use super::{File, conditions, names};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Block,
    Lanes,
    Grid,
}

/// Other classes have methods of these names too.
const COMMON: [&str; 5] = ["size", "sync", "any", "all", "num_threads"];

/// What the words of `tokens`, or the declaration of the variable that they name, show it to be.
pub fn kind(unit: &Unit, tokens: Range<usize>) -> Option<Group> {
    let local = unit
        .outline
        .local(tokens.start)
        .filter(|_| tokens.len() == 1);
    let (specifiers, value) = local.map_or((0..0, tokens), |(declaration, declarator)| {
        let is_deduced = declaration.has(unit.source, "auto");
        let value = declarator.initializer.clone().filter(|_| is_deduced);
        (declaration.specifiers.clone(), value.unwrap_or_default())
    });
    let mut words = unit
        .source
        .words(specifiers)
        .chain(unit.source.words(value));
    words.find_map(|word| match word {
        "thread_block" | "this_thread_block" | "thread_group" => Some(Group::Block),
        "grid_group" | "this_grid" => Some(Group::Grid),
        _ => (word.ends_with("_partition")
            || word.starts_with("coalesced_")
            || word == "thread_block_tile")
            .then_some(Group::Lanes),
    })
}

/// The object of the method at `token`, or else the first argument of the function there.
pub fn operand(unit: &Unit, token: usize) -> Option<Range<usize>> {
    let source = unit.source;
    if source.before(token, 1) == "." {
        return Some(source.postfix_start(token.checked_sub(2)?)..token - 1);
    }
    source.arguments(token + 1)?.into_iter().next()
}

pub(super) fn method(file: &mut File, token: usize) {
    let (source, word) = (file.source, file.source.text(token));
    if !file.project.mentions("cooperative_groups") || source.before(token, 1) != "." {
        return;
    }
    let key = format!(".{word}");
    let (Some(row), Some(object), Some(arguments)) = (
        rows_for(&key).first(),
        operand(file.unit, token),
        source.arguments(token + 1),
    ) else {
        return;
    };
    // A template's group shows itself by what else is asked of it.
    let is_asked = |other: usize| {
        let method = source.text(other + 2);
        source.text(other) == source.text(object.start)
            && source.text(other + 1) == "."
            && !COMMON.contains(&method)
            && !rows_for(&format!(".{method}")).is_empty()
    };
    let mut body = file
        .outline
        .owner(token)
        .and_then(|owner| owner.body.clone())
        .unwrap_or_default();
    let is_own = file.project.own.has_function(word, arguments.len());
    let is_group = kind(file.unit, object.clone()).is_some()
        || (!is_own
            && (!COMMON.contains(&word)
                || (word == "sync" && file.is_on_device(token))
                || (object.len() == 1 && body.any(is_asked))));
    let count = arguments.len();
    let call = Call {
        tokens: object.start..source.past(token + 1),
        arguments: std::iter::once(object).chain(arguments).collect(),
        is_complex: false,
    };
    if is_group
        && conditions::suits(file, row, &call, Some(count))
        && !refuse_grid_barrier(file, token, &key)
    {
        names::replace(file, token, &key, row, call);
    }
}

pub(super) fn refuse_grid_barrier(file: &mut File, token: usize, key: &str) -> bool {
    let is_barrier = matches!(key, ".sync" | "cooperative_groups::sync");
    let is_refused = is_barrier
        && operand(file.unit, token).and_then(|group| kind(file.unit, group)) == Some(Group::Grid);
    if is_refused {
        file.refuse(
            token,
            "SYCL 2020 has no barrier across work-groups",
            "end the kernel here, and continue in a second launch",
        );
    }
    is_refused
}
