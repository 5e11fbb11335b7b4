//! The page: a headline, then a section for each part that the report has.
//!
//! It is well-formed XML too, so that a strict parser can check it.

#[macro_use]
mod markup;

mod diff;
mod findings;
mod kernels;
mod maps;
mod plots;
mod source;
mod verdicts;

use markup::{Markup, count, each};
use source::Sources;
use wavelift_analyze::Comparison;
use wavelift_diagnostic::Severity;
use wavelift_verify::Status;

use crate::{Entry, Report};

struct Section {
    title: &'static str,
    /// One line below the title.
    summary: String,
    body: Markup,
}

pub(crate) fn page(report: &Report, source: &dyn Fn(&str) -> Option<String>) -> String {
    let (entries, sources) = (report.entries(), Sources::new(source));
    let sections = [
        verdicts::section(report, &entries),
        findings::section(report, &entries, &sources),
        kernels::comparison(report),
        plots::rooflines(report),
        kernels::profiled(report, &sources),
        kernels::inspected(report, &sources),
        diff::section(report),
    ];
    let sections: Vec<_> = sections.into_iter().flatten().collect();
    let (tone, mut headline) = headline(report, &entries);
    headline.extend(report.shard.map(|shard| format!(" in shard {shard}")));
    let links = each(&sections, |section| {
        html!(
            r##"<a href="#{}">{}</a>"##,
            section.title.to_lowercase(),
            section.title
        )
    });
    let bodies = each(&sections, |section| {
        html!(
            r#"<section id="{}"><h2>{} <small>{}</small></h2>{}</section>"#,
            section.title.to_lowercase(),
            section.title,
            section.summary,
            section.body
        )
    });
    html!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
<title>{0}: {1}</title><style>{2}</style></head>
<body><nav><div><b><svg viewBox="0 0 24 16" aria-hidden="true"><path d="M1 12c4-9 5 5 9-1s4-1 6-2 3-4 7-7"/></svg>Wavelift</b>{3}</div></nav>
<main><header class="{4}"><p><code>wavelift {5}</code> {0}</p><h1>{1}</h1>{6}</header>
{7}
<footer>Wavelift {8}. No GPU was used: these are counts and models, and no time here says anything about hardware.</footer>
</main></body></html>
"#,
        report.subject,
        headline,
        Markup(include_str!("style.css").to_owned()),
        links,
        tone,
        report.command,
        verdicts::by_target(report),
        bodies,
        env!("CARGO_PKG_VERSION"),
    )
    .0
}

/// The class that colours it, and the one sentence that a reader in a hurry needs.
fn headline(report: &Report, entries: &[Entry]) -> (&'static str, String) {
    let with = |severity| {
        let matching = entries.iter().filter(|e| e.finding.severity == severity);
        matching.count()
    };
    let (errors, warnings) = (with(Severity::Error), with(Severity::Warning));
    let runs = |wanted: fn(Status) -> bool| {
        let matching = report.results.iter().filter(|one| wanted(one.status));
        matching.count()
    };
    let (failed, passed) = (runs(Status::is_failure), runs(|s| s == Status::Passed));
    let all = count(report.results.len(), "run");
    let comparison = report.inspection.and_then(|one| one.comparison.as_ref());
    if failed > 0 {
        ("bad", format!("{failed} of {all} failed"))
    } else if errors > 0 {
        ("bad", format!("{} found", count(errors, "error")))
    } else if let Some(failure) = &report.failure {
        ("bad", failure.clone())
    } else if let Some(regressions @ 1..) = comparison.map(Comparison::regressions) {
        ("bad", format!("{} found", count(regressions, "regression")))
    } else if passed > 0 && passed == report.results.len() {
        let targets: Vec<_> = verdicts::targets(report)
            .iter()
            .map(ToString::to_string)
            .collect();
        match targets.len() {
            ..=2 => ("good", format!("Passed on {}", targets.join(" and "))),
            number => ("good", format!("Passed on {number} targets")),
        }
    } else if passed > 0 {
        ("good", format!("{passed} of {all} passed, and none failed"))
    } else if !report.results.is_empty() {
        ("plain", "Built, and nothing was shown to work".to_owned())
    } else if warnings > 0 {
        (
            "warn",
            format!("{} worth a look", count(warnings, "warning")),
        )
    } else {
        ("good", "No errors or warnings".to_owned())
    }
}
