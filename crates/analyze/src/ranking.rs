//! From what the checks raise to what the user reads: placed, merged and ranked.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use wavelift_diagnostic::Severity;

use crate::checks::{self, Draft};
use crate::subject::Subject;
use crate::{Advice, short_name};

/// Errors first, and within a severity the heaviest.
pub(crate) fn by_rank(a: &Advice, b: &Advice) -> Ordering {
    (b.finding.severity.cmp(&a.finding.severity)).then(b.weight.total_cmp(&a.weight))
}

/// Runs every check. What one check says with one remedy about one line becomes one finding.
pub(crate) fn advise(subject: &Subject) -> Vec<Advice> {
    let mut drafts = checks::run(subject);
    // Code that never ran costs nothing, though it can still be wrong.
    drafts.retain(|draft| {
        draft.finding.severity == Severity::Error
            || draft.op.is_none_or(|op| subject.executions(op) > 0.0)
    });
    if drafts.is_empty() {
        return Vec::new();
    }
    drafts.sort_by(|a, b| b.weight.total_cmp(&a.weight));

    let mut groups: Vec<(Draft, Option<u64>, usize)> = Vec::new();
    let mut places = FxHashMap::default();
    for mut draft in drafts {
        let address = draft
            .address
            .or(draft.op.map(|op| subject.code.ops[op].address));
        let finding = &mut draft.finding;
        if finding.file.is_none() {
            (finding.file, finding.line) = subject
                .object
                .line(address.unwrap_or(subject.entry))
                .unzip();
        }
        let key = (
            finding.code.clone(),
            finding.file.clone(),
            finding.line,
            finding.remedy.clone(),
        );
        let place = *places.entry(key).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((heaviest, _, others)) => {
                heaviest.weight += draft.weight;
                *others += 1;
            }
            None => groups.push((draft, address, 0)),
        }
    }

    let (name, target) = (short_name(&subject.name), subject.target);
    let finish = |(draft, address, others): (Draft, Option<u64>, usize)| {
        let offset = address.map(|address| address.wrapping_sub(subject.entry) as i64);
        let mut finding = draft.finding;
        let place = match offset.filter(|_| finding.line.is_none()) {
            Some(offset) if offset < 0 => format!("-{:#x}", offset.unsigned_abs()),
            Some(offset) => format!("+{offset:#x}"),
            None => String::new(),
        };
        let others = match others {
            0 => String::new(),
            others => format!(" (and {others} more like it)"),
        };
        finding.cause = format!(
            "kernel `{name}`{place} on {target}: {}{others}",
            finding.cause
        );
        Advice {
            finding,
            kernel: subject.name.clone(),
            target,
            offset,
            weight: draft.weight.round(),
            bank_map: draft.bank_map,
            lane_map: draft.lane_map,
        }
    };
    groups.into_iter().map(finish).collect()
}
