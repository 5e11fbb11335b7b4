//! Each finding, with its source and its pictures.

use std::collections::HashSet;

use wavelift_diagnostic::{Frame, Severity};

use super::{
    Section, maps,
    markup::{Markup, count, each, omitted, open_if, prose},
    source::Sources,
};
use crate::{Entry, Report};

pub(super) const MAX_FINDINGS: usize = 300;
/// The others start folded, as do later notes, and repeats of one code on one line.
const OPEN_FINDINGS: usize = 10;
const MAX_TAGS: usize = 6;

pub(super) fn section(report: &Report, entries: &[Entry], sources: &Sources) -> Option<Section> {
    let totals = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        let number = entries
            .iter()
            .filter(|e| e.finding.severity == severity)
            .count();
        (number > 0).then(|| count(number, &severity.to_string()))
    });
    let mut opened = HashSet::new();
    let cards = each(
        entries.iter().take(MAX_FINDINGS).enumerate(),
        |(index, entry)| {
            let finding = entry.finding;
            let is_minor = finding.severity == Severity::Note
                && finding.severity < entries[0].finding.severity
                && index > 1;
            let is_open = opened.len() < OPEN_FINDINGS
                && !is_minor
                && opened.insert((&finding.code, &finding.file, finding.line));
            card(report, index, is_open, entry, sources)
        },
    );
    (!entries.is_empty()).then(|| Section {
        title: "Findings",
        summary: totals.into_iter().flatten().collect::<Vec<_>>().join(", "),
        body: html!(
            "{}{}",
            cards,
            omitted(entries.len(), MAX_FINDINGS, "finding")
        ),
    })
}

pub(super) fn tone(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "bad",
        Severity::Warning => "warn",
        Severity::Note => "info",
    }
}

fn card(report: &Report, index: usize, is_open: bool, entry: &Entry, sources: &Sources) -> Markup {
    let finding = entry.finding;
    let related = each(&finding.related, |related| {
        html!(
            r#"<div class="related"><p>{} {}</p>{}{}</div>"#,
            prose(&related.message),
            place(report, related.file.as_deref(), related.line),
            sources.excerpt(related.file.as_deref(), related.line),
            stack(report, &related.stack)
        )
    });
    let tags = entry.raised_by.iter().take(MAX_TAGS);
    let explanation = report.explanation(&finding.code).map(|text| {
        html!(
            r#"<details class="more"><summary>What this means</summary><p>{}</p></details>"#,
            prose(text)
        )
    });
    html!(
        r#"<details class="card finding {}" id="finding-{}"{}><summary><span class="pill">{}</span><b>{}</b>{}<span class="tags">{}{}</span><small class="gist">{}</small></summary>
<div><p>{}</p>{}{}{}{}{}<p class="remedy"><b>Remedy</b> {}</p>{}</div></details>"#,
        tone(finding.severity),
        index,
        open_if(is_open),
        finding.severity.to_string(),
        finding.code,
        place(report, finding.file.as_deref(), finding.line),
        each(tags, |tag| html!("<span>{}</span>", tag)),
        (entry.raised_by.len() > MAX_TAGS)
            .then(|| html!("<span>+{}</span>", entry.raised_by.len() - MAX_TAGS)),
        finding.cause.replace('`', ""),
        prose(&finding.cause),
        sources.excerpt(finding.file.as_deref(), finding.line),
        stack(report, &finding.stack),
        related,
        entry
            .advice
            .and_then(|advice| maps::banks(advice.bank_map.as_ref()?)),
        entry
            .advice
            .and_then(|advice| advice.lane_map.as_ref())
            .map(maps::lanes),
        prose(&finding.remedy),
        explanation
    )
}

/// The end of a long path is the part that tells files apart; the whole is in the tooltip.
pub(super) fn place(report: &Report, file: Option<&str>, line: Option<u32>) -> Option<Markup> {
    let path = report.relative(file?);
    let short = match path.rmatch_indices('/').nth(1) {
        Some((start, _)) if path.starts_with('/') && start > 0 => format!("…{}", &path[start..]),
        _ => path.to_owned(),
    };
    let line = line.map(|line| html!(":{}", line));
    Some(html!(
        r#"<span class="place" title="{}">{}{}</span>"#,
        path,
        short,
        line
    ))
}

fn stack(report: &Report, frames: &[Frame]) -> Option<Markup> {
    let items = each(frames, |frame| {
        let place = place(report, frame.file.as_deref(), frame.line);
        html!("<li><code>{}</code> {}</li>", frame.function, place)
    });
    (frames.len() > 1).then(|| html!(r#"<ol class="stack">{}</ol>"#, items))
}
