//! The verdict on a build that failed, from its messages.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use super::abridged;
use crate::{Status, TargetResult, codes};

const LINES_BEFORE_ERROR: usize = 3;

/// A project that built itself did so in a copy; `own_build` holds that folder and the original.
pub(crate) fn build_failed(
    result: &mut TargetResult,
    messages: &str,
    own_build: Option<(&Path, &Path)>,
) {
    static LOCATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:(.+?):(\d+):\d+: |\S+: )?(?:fatal )?error: (.*)$")
            .expect("it is valid")
    });
    static CUDA_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"'(cuda[A-Z_.]|cu[A-Z]|cublas|curand)").expect("it is valid"));
    let first = LOCATED.captures(messages);
    let cause = match &first {
        Some(error) => &error[3],
        None => messages
            .lines()
            .rfind(|line| !line.contains("make: ***") && !line.trim().is_empty())
            .or(messages.lines().last())
            .unwrap_or("the compiler failed without a message"),
    };
    let remedy = if CUDA_NAME.is_match(cause) {
        "this is CUDA; `wavelift port` migrates what HIP has a counterpart for, and `wavelift explain NAME` says whether it has one"
    } else if own_build.is_some() {
        "fix the source or the build file; build.log has every message"
    } else if cause.contains("file not found") {
        "name the header's folder with -I"
    } else if cause.ends_with("undefined symbol: main") {
        "add the source that has `main`, or use --build-only for a library"
    } else if cause.contains("undefined") {
        "add the source that defines it, or its library with --flag=-lNAME"
    } else {
        "fix the source, or pass what the build needs with -I, -D or --flag"
    };
    // A project's own build may print pages of progress and warnings before its first error.
    let before = &messages[..first
        .as_ref()
        .filter(|_| own_build.is_some())
        .map_or(0, |error| error.get_match().start())];
    let lead_in = before.split_inclusive('\n').rev().take(LINES_BEFORE_ERROR);
    let shown = &messages[before.len() - lead_in.map(str::len).sum::<usize>()..];
    let mut finding = codes::BUILD_FAILED.finding(cause, remedy);
    if let Some((file, line)) = first.and_then(|e| Some((e.get(1)?, e[2].parse().ok()?))) {
        let file = Path::new(file.as_str());
        let original = own_build
            .map(|(copy, original)| original.join(file.strip_prefix(copy).unwrap_or(file)));
        finding = finding.at(
            original
                .filter(|path| path.exists())
                .as_deref()
                .unwrap_or(file)
                .display()
                .to_string(),
            line,
        );
    }
    result.status = Status::BuildFailed;
    result.stderr = abridged(shown);
    result.findings.push(finding);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_is_shown_from_just_before_its_first_error() {
        let mut result = TargetResult::new("app", crate::Platform::SyclCpu, Path::new("logs"));
        let end = "one\ntwo\nthree\na.cu:7:1: error: no\nafter\n";
        let folder = Path::new("project");
        build_failed(
            &mut result,
            &("progress\n".repeat(500) + end),
            Some((folder, folder)),
        );
        assert_eq!(result.stderr, end);
    }
}
