//! Which `#if` branches a build could reach.

use std::ops::Range;

pub use super::condition::Known;
use super::condition::{evaluate, is_defined};
use super::{Directive, Source};

/// The tokens that are certainly skipped when macros are as `world` says.
pub struct Skipped(Vec<Range<usize>>);

struct Open {
    /// An earlier branch of this `#if` is certainly taken.
    settled: bool,
    skipped_from: Option<usize>,
}

impl Skipped {
    pub fn new(source: &Source, world: &dyn Fn(&str) -> Known) -> Self {
        let mut ranges = Vec::new();
        let mut open: Vec<Open> = Vec::new();
        for directive in &source.directives {
            let keyword = source.keyword(directive);
            match keyword {
                "if" | "ifdef" | "ifndef" => open.push(Open {
                    settled: false,
                    skipped_from: None,
                }),
                "elif" | "else" | "endif" => {}
                _ => continue,
            }
            let Some(current) = open.last_mut() else {
                continue;
            };
            ranges.extend(
                current
                    .skipped_from
                    .take()
                    .map(|start| start..directive.start),
            );
            if keyword == "endif" {
                open.pop();
                continue;
            }
            let taken = if current.settled {
                Some(false)
            } else {
                holds(source, directive, world)
            };
            current.settled |= taken == Some(true);
            current.skipped_from = (taken == Some(false)).then_some(directive.end);
        }
        // Nested ranges go, so that a look-up is one binary search.
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|later, earlier| later.start < earlier.end);
        Self(ranges)
    }

    pub fn contains(&self, token: usize) -> bool {
        super::any_contains(&self.0, token)
    }

    /// From the end of the directive that opens each skipped branch to the `#` that ends it.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.0
    }
}

/// Whether the condition of `directive` is true, if `world` says.
pub fn holds(
    source: &Source,
    directive: &Directive,
    world: &dyn Fn(&str) -> Known,
) -> Option<bool> {
    let first = directive.start + 2;
    match source.keyword(directive) {
        "else" => Some(true),
        "ifdef" => is_defined(world(source.text(first))),
        "ifndef" => is_defined(world(source.text(first))).map(|defined| !defined),
        _ => evaluate(source, first..directive.end, world),
    }
}
