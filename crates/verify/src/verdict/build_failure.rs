//! The verdict on a build that failed, from its messages.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use super::abridged;
use crate::{Status, TargetResult, codes};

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
    result.stderr = abridged(messages);
    result.findings.push(finding);
}
