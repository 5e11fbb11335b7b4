//! What the `#if`s of a file mean once it is ported.

use super::{Rewriter, support};
use crate::codes;
use crate::symbols::Index;
use crate::syntax::Source;
use crate::syntax::branches::{Known, Skipped};

/// Only a HIP build defines these.
pub const HIP_MACROS: [&str; 7] = [
    "__HIPCC__",
    "__HIP__",
    "__HIP_DEVICE_COMPILE__",
    "__HIP_PLATFORM_AMD__",
    "__HIP_PLATFORM_HCC__",
    "USE_HIP",
    "USE_ROCM",
];

const ATTRIBUTES: [&str; 7] = [
    "__host__",
    "__device__",
    "__global__",
    "__forceinline__",
    "__inline__",
    "inline",
    "static",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Built,
    /// Behind a macro that the project never defines.
    Optional,
    /// For another version or architecture than the one that ported code claims.
    Never,
    /// Written for HIP, and not to be touched.
    AlreadyHip,
}

pub struct Reaches {
    always_skipped: Skipped,
    skipped_by_cuda: Skipped,
    /// In the host pass and in the device pass.
    skipped_when_ported: [Skipped; 2],
    skipped_by_default: [Skipped; 2],
}

impl Reaches {
    pub fn new(source: &Source, index: &Index) -> Self {
        let passes = [
            Known::Undefined,
            Known::Value(support::claim("WAVELIFT_CUDA_CAPABILITY")),
        ];
        // Names that start with two underscores are the compiler's or the system's.
        let may_be_defined = |name: &str| name.starts_with("__") || index.defines_macro(name);
        Self {
            always_skipped: Skipped::new(source, &|_| Known::Nothing),
            skipped_by_cuda: Skipped::new(source, &|name| {
                if HIP_MACROS.contains(&name) {
                    Known::Undefined
                } else {
                    Known::Nothing
                }
            }),
            skipped_when_ported: passes
                .map(|arch| Skipped::new(source, &|name| ported(name, arch))),
            skipped_by_default: passes.map(|arch| {
                Skipped::new(source, &|name| match ported(name, arch) {
                    Known::Nothing if !may_be_defined(name) => Known::Undefined,
                    known => known,
                })
            }),
        }
    }

    pub fn at(&self, token: usize) -> Reach {
        let in_both = |passes: &[Skipped; 2]| passes.iter().all(|pass| pass.contains(token));
        if self.skipped_by_cuda.contains(token) && !self.always_skipped.contains(token) {
            Reach::AlreadyHip
        } else if in_both(&self.skipped_when_ported) {
            Reach::Never
        } else if in_both(&self.skipped_by_default) {
            Reach::Optional
        } else {
            Reach::Built
        }
    }
}

/// The macros of the support headers, under their CUDA names.
pub fn ported(name: &str, arch: Known) -> Known {
    let version = support::claim("WAVELIFT_CUDA_VERSION");
    match name {
        "__CUDA_ARCH__" => arch,
        "CUDA_VERSION" | "CUDART_VERSION" => Known::Value(version),
        "__CUDACC_VER_MAJOR__" => Known::Value(version / 1000),
        "__CUDACC_VER_MINOR__" => Known::Value(version % 1000 / 10),
        _ => Known::Nothing,
    }
}

pub(super) fn check(file: &mut Rewriter) {
    check_capability(file);
    check_existing_hip(file);
}

pub fn check_capability(file: &mut Rewriter) {
    let source = file.source;
    let on_a_later_gpu = Skipped::new(source, &|name| ported(name, Known::Value(i64::MAX)));
    let vanished: Vec<_> = (file.reaches.skipped_when_ported[1].ranges().iter())
        .filter(|branch| file.reaches.at(branch.start) == Reach::Never)
        .filter(|branch| {
            !on_a_later_gpu.contains(branch.start) && source.text(branch.end + 1) == "endif"
        })
        .filter_map(|branch| source.directive_at(branch.start))
        .filter(|directive| source.keyword(directive) == "if")
        .collect();
    for directive in vanished {
        let finding = codes::GUARDED_OUT.finding(
            "this code is for a later compute capability than ported code claims, and is compiled out",
            "check that nothing relies on it, or add an #else that does the work",
        );
        file.report(directive.start, finding);
    }
}

fn check_existing_hip(file: &mut Rewriter) {
    let source = file.source;
    let mentions_lanes = |token: usize| {
        let text = source.text(token).to_ascii_lowercase();
        ["warp", "wave", "shfl", "ballot", "lane"]
            .iter()
            .any(|word| text.contains(word))
    };
    let first = (file.reaches.skipped_by_cuda.ranges().iter())
        .flat_map(|branch| branch.clone())
        .find(|&token| !file.is_cuda(token) && mentions_lanes(token));
    if let Some(token) = first {
        let finding = codes::EXISTING_HIP.finding(
            "this existing HIP code works on whole waves, and the migrated code around it on 32 lanes",
            "make the warp sizes and masks that it shares with migrated code 32 lanes wide",
        );
        file.findings
            .push(finding.at(&file.entry.shown, source.line(token)));
    }
}

/// Clang checks kernels in the host pass too, so a macro that stands for `__device__` must do so in
/// both passes. Runs after `__CUDA_ARCH__` has been renamed.
pub(super) fn widen_attribute_guards(file: &mut Rewriter) {
    let source = file.source;
    for (index, guard) in source.directives.iter().enumerate() {
        let words =
            (guard.start + 1..guard.end).filter(|&token| !matches!(source.text(token), "(" | ")"));
        let words: Vec<_> = words.take(4).collect();
        let texts: Vec<_> = words.iter().map(|&token| source.text(token)).collect();
        let (["ifdef", "__CUDA_ARCH__"] | ["if", "defined", "__CUDA_ARCH__"]) = texts[..] else {
            continue;
        };
        let (mut end, mut has_attribute) = (guard.end, false);
        for next in &source.directives[index + 1..] {
            let Some(definition) = source.as_macro(next).filter(|_| next.start == end + 1) else {
                let ends_branch =
                    next.start == end + 1 && matches!(source.keyword(next), "else" | "endif");
                if has_attribute && ends_branch && file.is_cuda(guard.start) {
                    file.replace(words[words.len() - 1], "__HIPCC__");
                }
                break;
            };
            let body = || definition.body.clone().map(|token| source.text(token));
            if body().next().is_none() || !body().all(|word| ATTRIBUTES.contains(&word)) {
                break;
            }
            has_attribute |= body().any(|word| word == "__device__");
            end = next.end;
        }
    }
}
