//! The verdict on each program and target, and what it rests on.

use std::collections::BTreeMap;

use wavelift_verify::{Platform, Status, TargetResult, without_colours};

use super::{
    Section,
    findings::{self, MAX_FINDINGS},
    markup::{Markup, count, each, omitted, open_if, prose, table},
    source::shortened,
};
use crate::{Entry, Report};

const MAX_LISTED: usize = 200;
const MAX_OUTPUT_LINES: usize = 60;
/// This many start unfolded if none failed. Otherwise only the failures do.
const FEW_RUNS: usize = 2;

fn tone(status: Status) -> &'static str {
    match status {
        Status::Passed => "good",
        Status::Skipped | Status::Built => "plain",
        Status::Failed | Status::BuildFailed | Status::TimedOut => "bad",
    }
}

fn pill(status: Status) -> Markup {
    html!(
        r#"<span class="pill {}">{}</span>"#,
        tone(status),
        status.to_string()
    )
}

pub(super) fn targets(report: &Report) -> Vec<Platform> {
    let mut targets: Vec<_> = report.results.iter().map(|result| result.target).collect();
    targets.sort();
    targets.dedup();
    targets
}

/// A tile for each target, in the colour of its worst result.
pub(super) fn by_target(report: &Report) -> Option<Markup> {
    let tiles = each(targets(report), |target| {
        let own = report.results.iter().filter(|one| one.target == target);
        let statuses = own.map(|result| result.status);
        let worst = statuses
            .clone()
            .max_by_key(|&s| (s.is_failure(), s == Status::Passed));
        let kind = match target {
            Platform::Gpu(target) => format!("{}-lane waves", target.facts().wave_size.lanes()),
            Platform::SyclCpu => "SYCL".to_owned(),
        };
        html!(
            r#"<li class="{}"><b>{}</b><small>{}</small><span>{}</span></li>"#,
            worst.map(tone),
            target.to_string(),
            kind,
            Status::totals(statuses)
        )
    });
    (!report.results.is_empty()).then(|| html!(r#"<ul class="targets">{}</ul>"#, tiles))
}

pub(super) fn section(report: &Report, entries: &[Entry]) -> Option<Section> {
    let mut numbered: Vec<_> = report.results.iter().enumerate().collect();
    numbered.sort_by_key(|(_, result)| !result.status.is_failure());
    let is_calm = numbered.len() <= FEW_RUNS && !numbered.first()?.1.status.is_failure();
    let cards = each(numbered, |(index, result)| {
        let is_open = result.status.is_failure() || is_calm;
        card(index, result, is_open, entries)
    });
    Some(Section {
        title: "Verdicts",
        summary: Status::totals(report.results.iter().map(|result| result.status)),
        body: html!("{}{}", matrix(report), cards),
    })
}

/// One program needs none: the tiles above say it all.
fn matrix(report: &Report) -> Option<Markup> {
    let targets = targets(report);
    let mut programs = BTreeMap::<&str, BTreeMap<Platform, Markup>>::new();
    for (index, result) in report.results.iter().enumerate() {
        let cell = html!(r##"<a href="#run-{}">{}</a>"##, index, pill(result.status));
        programs
            .entry(&result.program)
            .or_default()
            .insert(result.target, cell);
    }
    let rows = each(&programs, |(program, cells)| {
        let cells = each(&targets, |target| html!("<td>{}</td>", cells.get(target)));
        html!("<tr><td>{}</td>{}</tr>", program, cells)
    });
    let headings = targets.iter().map(|target| format!("|{target}"));
    let headings = format!("Program{}", headings.collect::<String>());
    (programs.len() > 1).then(|| {
        html!(
            r#"<div class="card">{}</div>"#,
            table("matrix", &headings, rows)
        )
    })
}

fn card(index: usize, result: &TargetResult, is_open: bool, entries: &[Entry]) -> Markup {
    let findings = each(&result.findings, |finding| {
        let mut shown = entries.iter().take(MAX_FINDINGS);
        let code = match shown.position(|entry| entry.finding == finding) {
            Some(number) => html!(r##"<a href="#finding-{}">{}</a>"##, number, finding.code),
            None => html!("{}", finding.code),
        };
        html!(
            r#"<li class="{}">{} {}</li>"#,
            findings::tone(finding.severity),
            code,
            prose(&finding.cause)
        )
    });
    let evidence = each(&result.evidence, |fact| {
        html!(r#"<li class="good">{}</li>"#, prose(fact))
    });
    let left_out = each(&result.left_out, |part| {
        html!(r#"<li class="plain">left out: {}</li>"#, part)
    });
    let libraries = each(&result.libraries, |library| {
        html!(
            "<span><b>{}</b> {}</span>",
            library.name,
            library.availability
        )
    });
    let is_failure = result.status.is_failure();
    html!(
        r#"<details class="card" id="run-{}"{}><summary>{}<b>{}</b><span class="place">{}</span><span class="tags">{}</span></summary>
<div><ul class="checks">{}{}{}</ul>{}{}{}{}{}</div></details>"#,
        index,
        open_if(is_open),
        pill(result.status),
        result.program,
        result.target.to_string(),
        libraries,
        findings,
        evidence,
        left_out,
        cases(result),
        kernels(&result.kernels_run, "ran"),
        kernels(&result.kernels_not_run, "never ran"),
        output("Standard output", &result.stdout, result.status, is_failure),
        output(
            "Standard error",
            &result.stderr,
            result.status,
            is_failure && result.stdout.is_empty()
        ),
    )
}

fn folded(title: &str, is_open: bool, body: Markup) -> Markup {
    let open = open_if(is_open);
    html!(
        r#"<details class="more"{}><summary>{}</summary>{}</details>"#,
        open,
        title,
        body
    )
}

fn cases(result: &TargetResult) -> Option<Markup> {
    let mut cases: Vec<_> = result.cases.iter().collect();
    cases.sort_by_key(|case| !case.status.is_failure());
    let rows = each(cases.iter().take(MAX_LISTED), |case| {
        html!("<li>{} <code>{}</code></li>", pill(case.status), case.name)
    });
    let title = format!(
        "Cases: {}",
        Status::totals(cases.iter().map(|case| case.status))
    );
    let list = html!(
        r#"<ul class="names">{}</ul>{}"#,
        rows,
        omitted(cases.len(), MAX_LISTED, "case")
    );
    Some(folded(&title, cases.first()?.status.is_failure(), list))
}

fn kernels(names: &[String], verb: &str) -> Option<Markup> {
    let items = each(names.iter().take(MAX_LISTED), |name| {
        html!("<li><code>{}</code></li>", shortened(name))
    });
    let list = html!(
        r#"<ul class="names">{}</ul>{}"#,
        items,
        omitted(names.len(), MAX_LISTED, "kernel")
    );
    (!names.is_empty()).then(|| {
        folded(
            &format!("{} {verb}", count(names.len(), "kernel")),
            false,
            list,
        )
    })
}

fn output(title: &str, text: &str, status: Status, is_open: bool) -> Option<Markup> {
    let text = without_colours(text);
    let total = text.lines().count();
    // A compiler's first words matter most, and a program's last.
    let (skipped, end) = match status {
        Status::BuildFailed => (0, "first"),
        _ => (total.saturating_sub(MAX_OUTPUT_LINES), "last"),
    };
    let lines = text.lines().skip(skipped).take(MAX_OUTPUT_LINES);
    let body = html!(
        "<pre>{}</pre>",
        each(lines, |line| html!("{}\n", shortened(line)))
    );
    match total {
        0 => None,
        1..=MAX_OUTPUT_LINES => Some(folded(title, is_open, body)),
        _ => Some(folded(
            &format!("{title}: the {end} {MAX_OUTPUT_LINES} of {total} lines"),
            is_open,
            body,
        )),
    }
}
