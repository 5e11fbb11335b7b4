//! Where CUDA tells statuses apart and HIP does not.

use std::collections::HashMap;

use super::Rewriter;
use crate::codes;
use crate::syntax::{Kind, Source};

const ASSERTIONS: [&str; 2] = ["cudaErrorAssert", "CUDA_ERROR_ASSERT"];
const TRAPPED: &str = "hipErrorLaunchFailure";

/// Whether `cuda` becomes `hip` only in some places, so that no macro can do it.
pub fn depends_on_place(cuda: &str, hip: &str) -> bool {
    ASSERTIONS.contains(&cuda) && hip == TRAPPED
}

/// It comes before the tables, and claims the names that it takes care of.
pub(super) fn rewrite(file: &mut Rewriter) {
    let source = file.source;
    let names = file.names();
    let mut for_runtime: HashMap<&str, Vec<usize>> = HashMap::new();
    for &(token, name) in &names {
        if matches!(name, "cudaError_t" | "cudaError")
            && let Some(open) = parameters_around(source, token)
        {
            for_runtime
                .entry(source.before(open, 1))
                .or_default()
                .push(open);
        }
    }
    for (token, name) in names {
        match name {
            "CUresult" => {
                if let Some(open) = parameters_around(source, token)
                    && let Some(namesakes) = for_runtime.get(source.before(open, 1))
                    && namesakes
                        .iter()
                        .any(|&other| would_clash(source, open, other))
                {
                    keep_overload(file, token, source.before(open, 1));
                }
            }
            _ if ASSERTIONS.contains(&name) => failed_assertion(file, token),
            _ => {}
        }
    }
}

/// Whether the functions whose parameters open at these tokens become one in HIP.
fn would_clash(source: &Source, one: usize, other: usize) -> bool {
    let signature = |open: usize| {
        let types = source
            .arguments(open)
            .into_iter()
            .flatten()
            .map(|parameter| {
                let words = parameter.map(|token| source.text(token));
                let mut words: Vec<_> = words.take_while(|&word| word != "=").collect();
                if words.len() > 1 && words.last().is_some_and(|name| !["*", "&"].contains(name)) {
                    words.pop();
                }
                words.retain(|word| !["CUresult", "cudaError_t", "cudaError"].contains(word));
                words
            });
        let class = (source.before(open, 2) == "::").then(|| source.before(open, 3));
        (class, types.collect::<Vec<_>>())
    };
    // They are in one scope if the braces between them pair up.
    let depth =
        (one.min(other)..one.max(other)).try_fold(0_u32, |depth, token| match source.text(token) {
            "{" => Some(depth + 1),
            "}" => depth.checked_sub(1),
            _ => Some(depth),
        });
    depth == Some(0) && signature(one) == signature(other)
}

/// The opening of the list in which `token` is the type of a parameter, taken by value.
fn parameters_around(source: &Source, token: usize) -> Option<usize> {
    const LONGEST_LIST: usize = 64;
    let after = token + 1 + usize::from(source.is(token + 1, Kind::Name));
    let starts = matches!(source.before(token, 1), "(" | "," | "const");
    let open = (token.saturating_sub(LONGEST_LIST)..token)
        .rev()
        .find(|&before| matches!(source.text(before), "(" | ";" | "{" | "}" | "<"))?;
    // A call or a cast has no type before its name.
    let is_declared = open >= 2
        && source.text(open) == "("
        && source.is(open - 1, Kind::Name)
        && (source.is(open - 2, Kind::Name) || matches!(source.text(open - 2), "*" | "&" | "::"))
        && !matches!(source.text(open - 1), "sizeof" | "return");
    (starts && is_declared && matches!(source.text(after), "," | ")")).then_some(open)
}

fn keep_overload(file: &mut Rewriter, token: usize, function: &str) {
    file.replace(token, "wavelift::DriverResult");
    file.support.insert("driver.h");
    let finding = codes::CHANGED_MEANING.finding(
        format!("CUresult and cudaError_t are one type in HIP, so `{function}` for cudaError_t now takes both"),
        "if this overload must see the driver's results, give it a name of its own",
    );
    file.report(token, finding);
    file.claimed.insert(token);
}

/// Elsewhere, as in a `switch`, the two codes may stand side by side, so the table's name stays.
fn failed_assertion(file: &mut Rewriter, token: usize) {
    let source = file.source;
    let neighbours = [source.before(token, 1), source.text(token + 1)];
    if neighbours.iter().any(|next| matches!(*next, "==" | "!=")) {
        file.replace(token, TRAPPED);
        let finding = codes::CHANGED_MEANING.finding(
            format!("{} became {TRAPPED}, which HIP gives for a failed assertion and for any other trap", source.text(token)),
            "to tell them apart, have the kernel set a flag in pinned memory before it asserts",
        );
        file.report(token, finding);
        file.claimed.insert(token);
    }
}
