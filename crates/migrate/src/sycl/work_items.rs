//! `threadIdx.x` and its relatives become queries of the work-item. x is SYCL's last dimension.

use super::File;
use super::outline::Side;
use super::outline::tokens::Tokens;
use super::support::PRELUDE;

pub const QUERIES: [(&str, &str); 4] = [
    ("threadIdx", "local_id"),
    ("blockIdx", "group_id"),
    ("blockDim", "local_range"),
    ("gridDim", "group_range"),
];
/// The tokens of `threadIdx.x`, and of `blockIdx.x * blockDim.x + threadIdx.x`.
const ONE: usize = 3;
const GLOBAL_ID: usize = 3 * ONE + 2;

pub(super) fn rewrite(file: &mut File) {
    let mut done = 0;
    for (token, _) in file.text.names() {
        let Some((query, dimension)) = query_at(file, token).filter(|_| token >= done) else {
            continue;
        };
        let (query, length) = if is_global_id(file, token) {
            ("global_id", GLOBAL_ID)
        } else {
            (query, ONE)
        };
        done = token + length;
        file.replace(token..done, format!("wavelift::{query}({dimension})"));
        file.text.claimed.extend(token..done);
        file.need(PRELUDE);
    }
}

/// Whether the name at `token` is CUDA's variable. Host code likes to call its own `dim3` the same.
pub(super) fn is_builtin(file: &File, token: usize) -> bool {
    let source = file.source;
    let is_index = source.text(token).ends_with("Idx");
    let fits = match file.outline.owner(token) {
        Some(owner) if owner.side == Side::Macro => {
            is_index
                || file.is_on_device(token)
                || source.has(owner.body.clone().unwrap_or_default(), "blockIdx")
        }
        Some(owner) => owner.side != Side::Host || is_index,
        None => source.text(token + 1) == ".",
    };
    fits && !source.is_member(token)
        && file.outline.local(token).is_none()
        && !file.outline.declared.contains(&token)
        && !file.outline.is_macro_parameter(token)
}

fn query_at(file: &File, token: usize) -> Option<(&'static str, usize)> {
    let source = file.source;
    let (_, query) = QUERIES
        .iter()
        .find(|(name, _)| *name == source.text(token))?;
    let dimension = ["z", "y", "x"]
        .iter()
        .position(|&axis| axis == source.text(token + 2))?;
    (source.text(token + 1) == "." && is_builtin(file, token)).then_some((query, dimension))
}

fn is_global_id(file: &File, start: usize) -> bool {
    let source = file.source;
    let terms = [0, 1, 2].map(|term| query_at(file, start + term * (ONE + 1)));
    let [Some((a, dimension)), Some((b, second)), Some((c, third))] = terms else {
        return false;
    };
    let is_product = |factors| {
        matches!(
            factors,
            ("group_id", "local_range") | ("local_range", "group_id")
        )
    };
    let is_sum = match (source.text(start + ONE), source.text(start + 2 * ONE + 1)) {
        ("*", "+") => is_product((a, b)) && c == "local_id",
        ("+", "*") => a == "local_id" && is_product((b, c)),
        _ => false,
    };
    is_sum
        && [second, third] == [dimension; 2]
        && matches!(source.before(start, 1), "=" | "(" | "[" | "," | "return")
        && matches!(
            source.text(start + GLOBAL_ID),
            ";" | ")" | "]" | "," | "+" | "-" | "<" | ">="
        )
}
