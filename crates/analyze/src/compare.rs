//! What changed between two builds.

use std::collections::{BTreeMap, BTreeSet};

use wavelift_arch::Target;
use wavelift_diagnostic::Severity;

use crate::{Change, Comparison, Inspection, KernelReport};

/// Which way of changing is a regression.
#[derive(Clone, Copy)]
enum Worse {
    Higher,
    Lower,
    /// It matters only through the others.
    Neither,
}

type Metric = (&'static str, Worse, fn(&KernelReport) -> u64);

const METRICS: [Metric; 9] = [
    ("waves_per_simd", Worse::Lower, |k| {
        k.occupancy.waves_per_simd.into()
    }),
    ("spilled_vgprs", Worse::Higher, |k| {
        k.resources.spilled_vgprs.into()
    }),
    ("spilled_sgprs", Worse::Higher, |k| {
        k.resources.spilled_sgprs.into()
    }),
    ("scratch_bytes", Worse::Higher, |k| {
        k.resources.scratch_bytes.into()
    }),
    ("uses_dynamic_stack", Worse::Higher, |k| {
        k.resources.uses_dynamic_stack.into()
    }),
    ("vgprs", Worse::Neither, |k| k.resources.vgprs.into()),
    ("sgprs", Worse::Neither, |k| k.resources.sgprs.into()),
    ("lds_bytes", Worse::Neither, |k| {
        k.resources.lds_bytes.into()
    }),
    ("instructions", Worse::Neither, |k| k.mix.total),
];

/// All kernels of one name on one target, and their warnings and errors by code.
#[derive(Default)]
struct Group<'a> {
    kernels: Vec<&'a KernelReport>,
    findings: BTreeMap<&'a str, u64>,
}

fn groups(inspection: &Inspection) -> BTreeMap<(&str, Target), Group<'_>> {
    let mut groups = BTreeMap::<_, Group>::new();
    for kernel in &inspection.kernels {
        let group = groups.entry((&*kernel.name, kernel.target)).or_default();
        group.kernels.push(kernel);
    }
    for advice in &inspection.findings {
        if let Some(group) = groups.get_mut(&(&*advice.kernel, advice.target))
            && advice.finding.severity > Severity::Note
        {
            *group.findings.entry(&advice.finding.code).or_default() += 1;
        }
    }
    groups
}

impl Inspection {
    /// A regression is less occupancy, more spills or scratch memory, or a kind of warning or error
    /// that a kernel did not have. Kernels are matched by name and target.
    pub fn compare(&self, baseline: &Self) -> Comparison {
        let (new, old) = (groups(self), groups(baseline));
        let only_in = |these: &BTreeMap<(&str, Target), Group>, those: &BTreeMap<_, Group>| {
            let known: BTreeSet<&(&str, Target)> = those.keys().collect();
            let missing = these.keys().filter(|key| !known.contains(key));
            missing
                .map(|(name, target)| format!("{name} on {target}"))
                .collect()
        };
        let mut comparison = Comparison {
            baseline: baseline.file.clone(),
            added: only_in(&new, &old),
            removed: only_in(&old, &new),
            ..Comparison::default()
        };
        for (key, after) in &new {
            let Some(before) = old.get(key) else { continue };
            comparison.compared += 1;
            let mut note = |metric: &str, before: u64, after: u64, is_regression: bool| {
                comparison.changes.extend((before != after).then(|| Change {
                    kernel: key.0.to_owned(),
                    target: key.1,
                    metric: metric.to_owned(),
                    before,
                    after,
                    is_regression,
                }));
            };
            for (metric, worse, read) in METRICS {
                let [before, after] = [before, after].map(|group| {
                    let values = group.kernels.iter().map(|kernel| read(kernel));
                    let worst = if let Worse::Lower = worse {
                        values.min()
                    } else {
                        values.max()
                    };
                    worst.unwrap_or(0)
                });
                let is_regression = match worse {
                    Worse::Higher => after > before,
                    Worse::Lower => after < before,
                    Worse::Neither => false,
                };
                note(metric, before, after, is_regression);
            }
            // How many findings a fault makes depends on line tables, so only new kinds count.
            let codes: BTreeSet<_> = before
                .findings
                .keys()
                .chain(after.findings.keys())
                .collect();
            for code in codes {
                let [before, after] =
                    [before, after].map(|group| group.findings.get(code).copied());
                if before.is_none() || after.is_none() {
                    note(
                        code,
                        before.unwrap_or(0),
                        after.unwrap_or(0),
                        before.is_none(),
                    );
                }
            }
        }
        comparison
            .changes
            .sort_by_key(|change| !change.is_regression);
        comparison
    }
}

impl Comparison {
    pub fn regressions(&self) -> usize {
        self.changes
            .iter()
            .filter(|change| change.is_regression)
            .count()
    }
}
