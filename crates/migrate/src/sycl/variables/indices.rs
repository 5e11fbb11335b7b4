//! Negated indices into shared memory.
//!
//! CUDA's shared addresses have 32 bits, so `tile[~i]` counts backwards even if `i` is unsigned.

use crate::sycl::File;
use crate::sycl::support::PRELUDE;
use crate::syntax::Kind;

/// How many pointers may lie between a subscript and its array.
const LONGEST_CHAIN: usize = 4;

/// `token` is the name before a subscript.
pub(super) fn keep_wrapping(file: &mut File, token: usize) {
    let source = file.source;
    let is_negated =
        matches!(source.text(token + 2), "~" | "-") && !source.is(token + 3, Kind::Number);
    if let Some(close) = source.closing(token + 1).filter(|_| is_negated)
        && is_shared(file, token, LONGEST_CHAIN)
    {
        file.text.replace(token + 1, "[wavelift::wrapped(");
        file.text.replace(close, ")]");
        file.need(PRELUDE);
    }
}

/// Whether the name at `token` is a shared array, or a local pointer that starts from one.
fn is_shared(file: &File, token: usize, steps: usize) -> bool {
    let source = file.source;
    let Some((declaration, declarator)) = file.outline.local(token) else {
        let storage = (file.project.globals).storage(source.text(token), file.unit.number);
        return matches!(
            storage,
            Some(super::Storage::Local | super::Storage::Dynamic)
        );
    };
    let mut origins = declarator.initializer.clone().into_iter().flatten();
    declaration.has(source, "__shared__")
        || steps > 0
            && origins.any(|origin| {
                let is_address = source.text(origin + 1) != "[" || source.before(origin, 1) == "&";
                source.is(origin, Kind::Name) && is_address && is_shared(file, origin, steps - 1)
            })
}
