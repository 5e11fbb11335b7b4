//! Loops that only wait: for a lock, or for memory to change.

use std::collections::HashMap;
use std::ops::Range;

use super::Rewriter;
use crate::codes;
use crate::syntax::device::DeviceCode;
use crate::syntax::{Kind, Source};

pub(super) fn check(file: &mut Rewriter, device_code: &DeviceCode) {
    let source = file.source;
    // By the `while` that ends each.
    let mut do_bodies = HashMap::new();
    for (token, name) in file.names() {
        if name == "do" {
            do_bodies.extend(
                source
                    .closing(token + 1)
                    .map(|close| (close + 1, token + 2..close)),
            );
        } else if name == "while"
            && device_code.contains(token)
            && only_waits(source, token, do_bodies.remove(&token))
        {
            let finding = codes::SPIN_WAIT.finding(
                "this loop never ends if it waits for another thread of the same 64-lane wave",
                "if it can, do the work inside the loop; `wavelift explain spin-wait` shows how",
            );
            file.report(token, finding);
        }
    }
}

fn only_waits(source: &Source, keyword: usize, do_body: Option<Range<usize>>) -> bool {
    let Some(close) = source.closing(keyword + 1) else {
        return false;
    };
    let (condition, has_braces) = (keyword + 2..close, source.text(close + 1) == "{");
    let is_idle = do_body.is_none()
        && matches!(
            source.text(close + 1 + usize::from(has_braces)),
            ";" | "}" | "__nanosleep" | "__threadfence"
        );
    let makes_progress = condition.clone().any(|part| {
        let text = source.text(part);
        text == "="
            || text.starts_with("clock")
            || (matches!(text, "+" | "-") && source.text(part + 1) == text)
    });
    let braced = || Some(close + 2..source.closing(close + 1).filter(|_| has_braces)?);
    let body = do_body.or_else(braced).unwrap_or_default();
    is_idle && !makes_progress
        || condition.clone().any(|call| takes_lock(source, call))
        || retries_lock(source, condition, body)
}

/// An exchange with a constant takes a lock; one with a computed value is a lock-free update.
fn takes_lock(source: &Source, call: usize) -> bool {
    let is_constant = |value: &Range<usize>| source.is(value.start, Kind::Number);
    let names = ["atomicCAS", "atomicExch", "atomicOr"];
    names.iter().any(|name| source.text(call).starts_with(name))
        && source
            .arguments(call + 1)
            .is_some_and(|all| all.iter().skip(1).all(is_constant))
}

/// The body's only atomic tries a lock, and the condition tests what that gave. A second one may
/// free the lock within the loop, which is the safe form.
fn retries_lock(source: &Source, mut condition: Range<usize>, body: Range<usize>) -> bool {
    let mut atomics = body
        .clone()
        .filter(|&token| source.text(token).starts_with("atomic"));
    let (Some(call), None) = (atomics.next(), atomics.next()) else {
        return false;
    };
    let assignment = (body.start..call)
        .rev()
        .find(|&token| !matches!(source.text(token), "(" | "!"));
    let result = assignment
        .filter(|&sign| source.text(sign) == "=")
        .map(|sign| source.before(sign, 1));
    takes_lock(source, call) && condition.any(|token| Some(source.text(token)) == result)
}
