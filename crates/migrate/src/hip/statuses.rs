//! Where CUDA tells statuses apart and HIP does not.

use std::collections::HashSet;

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
    let for_runtime: HashSet<&str> = names
        .iter()
        .filter(|(_, name)| matches!(*name, "cudaError_t" | "cudaError"))
        .filter_map(|&(token, _)| function_taking(source, token))
        .collect();
    for (token, name) in names {
        match name {
            "CUresult" => {
                let twin = function_taking(source, token);
                if let Some(function) = twin.filter(|twin| for_runtime.contains(twin)) {
                    keep_overload(file, token, function);
                }
            }
            _ if ASSERTIONS.contains(&name) => failed_assertion(file, token),
            _ => {}
        }
    }
}

/// The function whose parameter, taken by value, has the type at `token`.
fn function_taking(source: &Source, token: usize) -> Option<&str> {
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
    (starts && is_declared && matches!(source.text(after), "," | ")"))
        .then(|| source.text(open - 1))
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
