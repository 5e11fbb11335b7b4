//! Replaces CUDA's names as the tables say.

use std::collections::BTreeMap;

use super::Rewriter;
use super::support::PRELUDE;
use crate::api::{self, Name};
use crate::codes;

pub(super) fn rewrite(file: &mut Rewriter, uses: &[(usize, &'static Name)]) {
    let source = file.source;
    let is_pasted = |token| source.text(token + 1) == "##" || source.before(token, 1) == "##";
    for &(token, name) in uses {
        if file.is_cuda(token) && !is_pasted(token) {
            rename(file, token, name);
        }
    }
    for definition in source.macros() {
        for token in definition.body.clone() {
            let text = source.text(token);
            let starts_a_name = source.text(token + 1) == "##" && source.before(token, 1) != "##";
            if starts_a_name
                && file.is_cuda(token)
                && !definition
                    .parameters
                    .clone()
                    .any(|parameter| source.text(parameter) == text)
            {
                rename_prefix(file, token);
            }
        }
    }
}

fn rename(file: &mut Rewriter, token: usize, name: &Name) {
    let source = file.source;
    let Some(hip) = name.hip else {
        // Asking whether a macro exists is answered rightly: it does not.
        let keyword = source
            .directive_at(token)
            .map(|directive| source.keyword(directive));
        if !matches!(
            keyword,
            Some("if" | "ifdef" | "ifndef" | "elif" | "undef" | "error" | "warning" | "pragma")
        ) {
            let cause = format!("{} has no counterpart in HIP", name.cuda);
            let remedy = name
                .note()
                .unwrap_or("rewrite this use, or put it behind #ifndef __HIP_PLATFORM_AMD__");
            file.refuse(token, codes::UNSUPPORTED_API.finding(cause, remedy));
        }
        return;
    };
    file.replace(token, hip);
    // These keep their names and come with their library's header, of which a project may have its own.
    if !matches!(name.library, "nvml" | "nvtx") {
        file.support.extend(name.support);
    }
    if let Some(caution) = name.caution() {
        let cause = format!("{} became {hip}, which differs", name.cuda);
        file.report(token, codes::CHANGED_MEANING.finding(cause, caution));
    }
}

/// Rewrites the `cuda` of `cuda##name` the way that most names with that prefix are rewritten.
fn rename_prefix(file: &mut Rewriter, token: usize) {
    let prefix = file.source.text(token);
    if ![
        "cuda",
        "CUDA_",
        "cub",
        "CUB",
        "cuf",
        "CUF",
        "cur",
        "CUR",
        "cus",
        "CUS",
        "nvrtc",
        "__shfl",
        "__reduce_",
        "__match_",
    ]
    .iter()
    .any(|start| prefix.starts_with(start))
    {
        return;
    }
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    for name in api::names() {
        let rewritten = || name.hip?.strip_suffix(name.cuda.strip_prefix(prefix)?);
        if let Some(rewritten) = rewritten() {
            *votes.entry(rewritten).or_default() += 1;
        }
    }
    if let Some((rewritten, _)) = votes.into_iter().max_by_key(|&(_, count)| count) {
        file.replace(token, rewritten);
        file.support
            .extend(rewritten.starts_with("wavelift").then_some(PRELUDE));
        let finding = codes::PASTED_NAME.finding(
            format!("names are pasted together from `{prefix}`, which became `{rewritten}`"),
            "check each name that this macro builds with `wavelift explain NAME`",
        );
        file.report(token, finding);
    }
}
