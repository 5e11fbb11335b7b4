//! Which side of the switch sees each token, and `#if`s that hold on both.

use std::collections::HashSet;

use super::FOR_HIP;
use crate::edit::Edits;
use crate::hip::{HIP_MACROS, ported};
use crate::syntax::branches::{Known, Skipped, holds};
use crate::syntax::{Directive, Source};

/// Defined in all sources of a HIP build; the other HIP macros only where hipcc compiles.
const EVERYWHERE: [&str; 3] = [FOR_HIP, "USE_HIP", "USE_ROCM"];

pub struct Sides {
    never: Skipped,
    by_cuda: Skipped,
    by_default: Skipped,
    by_hipcc: Skipped,
    by_hip_build: Skipped,
    /// The directives, by their first token, of each `#if` that asks about HIP in any branch.
    aware: HashSet<usize>,
}

impl Sides {
    pub fn of(source: &Source) -> Self {
        let skipped = |macros: &[&str], known| {
            Skipped::new(source, &|name| match macros.contains(&name) {
                true => known,
                false if known == Known::Undefined => Known::Nothing,
                false => ported(name, Known::Nothing),
            })
        };
        let in_hipcc = [&EVERYWHERE[..], &["__HIPCC__", "__HIP__"]].concat();
        Self {
            never: Skipped::new(source, &|_| Known::Nothing),
            by_cuda: skipped(&HIP_MACROS, Known::Undefined),
            by_default: Skipped::new(source, &|_| Known::Undefined),
            by_hipcc: skipped(&in_hipcc, Known::Value(1)),
            by_hip_build: skipped(&EVERYWHERE, Known::Value(1)),
            aware: aware_directives(source),
        }
    }

    pub fn is_hip_only(&self, token: usize) -> bool {
        self.by_cuda.contains(token) && !self.never.contains(token)
    }

    /// Whether a build with no macro defined does.
    pub fn cuda_sees(&self, token: usize) -> bool {
        !self.by_default.contains(token)
    }

    pub fn hipcc_sees(&self, token: usize) -> bool {
        !self.by_hipcc.contains(token)
    }

    /// Also where the host's compiler is used.
    pub fn hip_build_sees(&self, token: usize) -> bool {
        !self.by_hip_build.contains(token)
    }

    /// Whether `token` is in the condition of an `#if` that already chooses a branch for HIP.
    pub fn is_aware(&self, source: &Source, token: usize) -> bool {
        condition_at(source, token).is_some_and(|directive| self.aware.contains(&directive.start))
    }
}

fn aware_directives(source: &Source) -> HashSet<usize> {
    let mut aware = HashSet::new();
    let mut open: Vec<Vec<&Directive>> = Vec::new();
    for directive in &source.directives {
        match source.keyword(directive) {
            "if" | "ifdef" | "ifndef" => open.push(vec![directive]),
            "elif" => open
                .last_mut()
                .into_iter()
                .for_each(|chain| chain.push(directive)),
            "endif" => {
                let chain = open.pop().unwrap_or_default();
                let mut tokens = chain.iter().flat_map(|one| one.start..one.end);
                if tokens.any(|token| HIP_MACROS.contains(&source.text(token))) {
                    aware.extend(chain.iter().map(|one| one.start));
                }
            }
            _ => {}
        }
    }
    aware
}

pub fn condition_at(source: &Source, token: usize) -> Option<&Directive> {
    let directive = source.directive_at(token)?;
    matches!(
        source.keyword(directive),
        "if" | "elif" | "ifdef" | "ifndef"
    )
    .then_some(directive)
}

/// Whether the HIP build takes the same branch although it lacks the macros that are `missing`.
pub fn is_indifferent(
    source: &Source,
    directive: &Directive,
    missing: impl Fn(&str) -> bool,
) -> bool {
    // The host pass, and the device pass with any capability that a build may claim.
    let passes = (50..=120).map(|tens| Known::Value(10 * tens));
    passes.chain([Known::Undefined]).all(|arch| {
        let answer = |lacks: bool| {
            holds(source, directive, &|name| match ported(name, arch) {
                _ if lacks && missing(name) => Known::Undefined,
                Known::Nothing if missing(name) => Known::Value(1),
                known => known,
            })
        };
        answer(true).is_some() && answer(true) == answer(false)
    })
}

/// Makes the macro at `token` of a condition mean `hip` in the HIP build. No line is added.
pub fn widen(source: &Source, edits: &mut Edits, directive: &Directive, token: usize, hip: &str) {
    let cuda = source.text(token);
    let either = match cuda {
        "__CUDA_ARCH__" => "defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)".to_owned(),
        _ => format!("defined({cuda}) || defined({hip})"),
    };
    let keyword = directive.start + 1;
    let (tokens, text) = match (source.before(token, 2), source.before(token, 1)) {
        (_, "ifdef") => (keyword..token + 1, format!("if {either}")),
        (_, "ifndef") => (keyword..token + 1, format!("if !({either})")),
        ("defined", "(") if (token - 3, token + 2) == (keyword, directive.end) => {
            (token - 2..token + 2, either)
        }
        ("defined", "(") => (token - 2..token + 2, format!("({either})")),
        (_, "defined") => (token - 1..token + 1, format!("({either})")),
        _ => (
            token..token + 1,
            format!("(defined({FOR_HIP}) ? {hip} : {cuda})"),
        ),
    };
    edits.replace(source.span_of(tokens), text);
}
