//! What the migration changed, line by line and word by word.

use std::time::Duration;

use similar::{Algorithm, DiffOp, DiffTag, TextDiff, capture_diff_slices};

use super::{
    Section,
    markup::{Markup, count, each, omitted, open_if},
    source::{coloured, coloured_token, shortened, tokens},
};
use crate::{Change, Report};

const CONTEXT_LINES: usize = 2;
const OPEN_FILES: usize = 5;
/// Over all files. Later ones are listed with their counts.
const MAX_ROWS: usize = 20_000;
/// After this, a diff is coarser than it could be, and still right.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn section(report: &Report) -> Option<Section> {
    let migration = report.migration.as_ref()?;
    let mut rows_left = MAX_ROWS;
    let files = each(migration.changes.iter().enumerate(), |(index, change)| {
        file(change, index < OPEN_FILES, &mut rows_left)
    });
    let added = each(&migration.added, |name| {
        html!("<li><code>{}</code></li>", name)
    });
    let added = (!migration.added.is_empty()).then(|| {
        html!(r#"<details class="card"><summary><b>Added files</b></summary><div><ul class="names">{}</ul></div></details>"#, added)
    });
    Some(Section {
        title: "Migration",
        summary: format!(
            "{} changed, {} copied, {} added",
            count(migration.changes.len(), "file"),
            migration.unchanged,
            migration.added.len()
        ),
        body: html!("{}{}", files, added),
    })
}

fn file(change: &Change, is_open: bool, rows_left: &mut usize) -> Markup {
    let [old, new] = [&change.before, &change.after].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_slices(&old, &new);
    let edits = || diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    let removed: usize = edits().map(|op| op.old_range().len()).sum();
    let added: usize = edits().map(|op| op.new_range().len()).sum();

    let mut rows = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        if !rows.is_empty() {
            rows.push(html!(r#"<tr class="gap"><th></th><th></th><td></td></tr>"#));
        }
        rows.extend(hunk.iter().flat_map(|op| rows_of(op, &old, &new)));
    }
    let (total, shown) = (rows.len(), rows.len().min(*rows_left));
    *rows_left -= shown;
    html!(
        r#"<details class="card"{}><summary><b>{}</b><span class="tags"><span class="good">+{}</span><span class="bad">−{}</span></span></summary>
<div class="scroll flush"><table class="code diff">{}</table>{}</div></details>"#,
        open_if(is_open),
        change.path,
        added,
        removed,
        rows.into_iter().take(shown).collect::<Markup>(),
        omitted(total, shown, "line")
    )
}

fn rows_of(op: &DiffOp, old: &[&str], new: &[&str]) -> Vec<Markup> {
    let row = |class: &str, [from, to]: [Option<usize>; 2], text: Markup| {
        let [from, to] = [from, to].map(|index| index.map(|index| index + 1));
        html!(
            r#"<tr class="{}"><th>{}</th><th>{}</th><td>{}</td></tr>"#,
            class,
            from,
            to,
            text
        )
    };
    let (tag, from, to) = op.as_tag_tuple();
    if tag == DiffTag::Equal {
        let same = |(a, b): (usize, usize)| row("", [Some(a), Some(b)], coloured(old[a]));
        return from.zip(to).map(same).collect();
    }
    let mut removed: Vec<_> = from.clone().map(|a| coloured(old[a])).collect();
    let mut added: Vec<_> = to.clone().map(|b| coloured(new[b])).collect();
    // Most edits keep a line in its place, so lines pair up where their numbers agree.
    if from.len() == to.len() {
        for (index, (a, b)) in from.clone().zip(to.clone()).enumerate() {
            [removed[index], added[index]] = with_words_marked(old[a], new[b]);
        }
    }
    let removed = from
        .zip(removed)
        .map(|(a, text)| row("old", [Some(a), None], text));
    let added = to
        .zip(added)
        .map(|(b, text)| row("new", [None, Some(b)], text));
    removed.chain(added).collect()
}

fn with_words_marked(old: &str, new: &str) -> [Markup; 2] {
    let lines = [old, new].map(shortened);
    let words = lines
        .each_ref()
        .map(|line| tokens(line).collect::<Vec<_>>());
    let ops = capture_diff_slices(Algorithm::Myers, &words[0], &words[1]);
    [0, 1].map(|side| {
        each(&ops, |op| {
            let range = [op.old_range(), op.new_range()][side].clone();
            let is_changed = op.tag() != DiffTag::Equal && !range.is_empty();
            let text = each(words[side][range].iter().copied(), coloured_token);
            if is_changed {
                html!("<mark>{}</mark>", text)
            } else {
                text
            }
        })
    })
}
