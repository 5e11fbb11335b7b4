//! Branches that were written with SYCL in mind, before this migration.

use super::File;
use crate::codes;
use crate::syntax::branches::{Known, Skipped};

const GUARD: &str = "SYCL_LANGUAGE_VERSION";

/// Hides both sides of a test for SYCL from the other passes: one is SYCL already, the other stays CUDA.
pub(super) fn claim(file: &mut File) {
    let source = file.source;
    let guards: Vec<_> = source.names().filter(|&(_, word)| word == GUARD).collect();
    if guards.is_empty() {
        return;
    }
    let [always, with_sycl, without] =
        [Known::Nothing, Known::Value(1), Known::Undefined].map(|value| {
            Skipped::new(source, &|name| {
                if name == GUARD { value } else { Known::Nothing }
            })
        });
    let only_in = |skipped: &Skipped| -> Vec<usize> {
        let tokens = skipped.ranges().iter().cloned().flatten();
        tokens.filter(|&token| !always.contains(token)).collect()
    };
    let for_sycl = only_in(&without);
    let is_accessor = |&token: &usize| {
        [".", "x", "(", ")"]
            .iter()
            .zip(token..)
            .all(|(word, at)| source.text(at) == *word)
    };
    match for_sycl.iter().copied().find(is_accessor) {
        Some(accessor) => {
            for (token, _) in guards {
                file.text.replace(token, "WAVELIFT_USES_SYCL_VEC");
            }
            let finding = codes::CHANGED_MEANING.finding(
                "this file's branches for SYCL expect sycl::vec, and migrated vectors are plain structures, so its branches for CUDA are used",
                "remove the branches that test WAVELIFT_USES_SYCL_VEC, unless another program needs them",
            );
            file.text.report(accessor, finding);
        }
        None => file.text.claimed.extend(only_in(&with_sycl)),
    }
    file.text.claimed.extend(for_sycl);
}
