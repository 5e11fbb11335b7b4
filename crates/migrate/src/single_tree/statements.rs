//! The statements of a Makefile or CMake file, and forms of them that serve both sides of the switch.

use std::collections::HashMap;
use std::ops::Range;

use super::SWITCH;
use crate::build::{self, System};

/// Whole lines, with one character for each byte so that any encoding survives.
pub type Statement<'a> = &'a str;

/// Cuts `text` where a condition could go.
pub fn statements(system: System, text: &str) -> Vec<Statement<'_>> {
    let commands = match system {
        System::CMake => build::cmake_commands(text),
        System::Make => Vec::new(),
    };
    let (mut statements, mut start, mut end, mut definitions) = (Vec::new(), 0, 0, 0usize);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let goes_on = if system == System::Make {
            let mut words = line
                .split_ascii_whitespace()
                .skip_while(|word| matches!(*word, "export" | "override"));
            match words.next() {
                Some("define") if !line.starts_with('\t') => definitions += 1,
                Some("endef") => definitions = definitions.saturating_sub(1),
                _ => {}
            }
            definitions > 0 || line.trim_end_matches(['\r', '\n']).ends_with('\\')
        } else {
            let next = commands.partition_point(|(_, bytes)| bytes.end <= end);
            commands
                .get(next)
                .is_some_and(|(_, bytes)| bytes.start < end)
        };
        if !goes_on || end == text.len() {
            statements.push(&text[start..end]);
            start = end;
        }
    }
    statements
}

/// Each run of statements in `old` that differs, with what `new` has in its place.
pub fn differences(old: &[Statement], new: &[Statement]) -> Vec<(Range<usize>, Range<usize>)> {
    let mut numbers = HashMap::new();
    let [old, new] = [old, new].map(|side| {
        let lines = side.iter().map(|statement| {
            let next = numbers.len();
            format!("{}\n", numbers.entry(statement.to_string()).or_insert(next))
        });
        lines.collect::<String>()
    });
    let patch = diffy::DiffOptions::new()
        .set_context_len(old.len() + new.len())
        .create_patch(&old, &new);
    let mut runs: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let (mut at_old, mut at_new) = (0, 0);
    for line in patch.hunks().iter().flat_map(diffy::Hunk::lines) {
        let before = (at_old, at_new);
        at_old += usize::from(!matches!(line, diffy::Line::Insert(_)));
        at_new += usize::from(!matches!(line, diffy::Line::Delete(_)));
        match runs.last_mut() {
            _ if matches!(line, diffy::Line::Context(_)) => {}
            Some((old, new)) if (old.end, new.end) == before => {
                (old.end, new.end) = (at_old, at_new)
            }
            _ => runs.push((before.0..at_old, before.1..at_new)),
        }
    }
    runs
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Opens,
    Continues,
    Closes,
}

fn keyword(statement: Statement) -> String {
    let mut words = statement
        .trim_start()
        .split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
    words.next().unwrap_or_default().to_ascii_lowercase()
}

pub fn control(system: System, statement: Statement) -> Option<Control> {
    match (system, keyword(statement).as_str()) {
        (System::Make, _) if statement.starts_with('\t') && statement.contains(';') => None,
        (System::Make, "ifeq" | "ifneq" | "ifdef" | "ifndef")
        | (System::CMake, "if" | "foreach" | "while" | "function" | "macro" | "block") => {
            Some(Control::Opens)
        }
        (_, "else") | (System::CMake, "elseif") => Some(Control::Continues),
        (_, "endif")
        | (System::CMake, "endforeach" | "endwhile" | "endfunction" | "endmacro" | "endblock") => {
            Some(Control::Closes)
        }
        _ => None,
    }
}

pub fn mentions_hip(statement: Statement) -> bool {
    let code = statement
        .split('#')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let mut words = code.split(|next: char| !next.is_ascii_alphanumeric());
    words.any(|word| matches!(word, "hip" | "hipcc" | "rocm"))
}

/// Each run of plain statements, with the control statement that ends it.
pub fn split<'s, 't>(
    statements: &'s [Statement<'t>],
    is_control: impl Fn(&Statement) -> bool + Copy,
) -> impl Iterator<Item = (&'s [Statement<'t>], Option<Statement<'t>>)> {
    let controls = statements
        .iter()
        .copied()
        .filter(is_control)
        .map(Some)
        .chain([None]);
    statements.split(is_control).zip(controls)
}

/// Whether a statement of a Makefile only prints.
pub fn is_message(statement: Statement) -> bool {
    ["$(error ", "$(warning ", "$(info "]
        .iter()
        .any(|start| statement.trim_start().starts_with(start))
}

/// CMake ignores what is for a language that is not in use, so a line for HIP can follow CUDA's.
pub fn with_both_languages(old: &[Statement], new: &[Statement], original: &str) -> Option<String> {
    let (old, new) = (old.concat(), new.concat());
    let pairs = old.split_inclusive('\n').zip(new.split_inclusive('\n'));
    let lines = pairs.map(|(old, new)| {
        let item = old.trim().trim_matches('"');
        let is_for_cuda = item.starts_with("$<$<COMPILE_LANGUAGE:CUDA>:")
            && item.ends_with('>')
            && item.matches('<').count() == 2
            && item.matches('>').count() == 2;
        match () {
            () if old == new || (is_for_cuda && original.contains(&format!("{old}{new}"))) => {
                Some(old.to_owned())
            }
            () => is_for_cuda.then(|| format!("{old}{new}")),
        }
    });
    lines
        .collect::<Option<String>>()
        .filter(|_| old.lines().count() == new.lines().count())
}

pub fn make_test() -> String {
    format!("$(if $(filter 1,$({SWITCH})),")
}

/// Chooses each differing word with Make's `$(if)`.
pub fn either_for_make(old: Statement, new: Statement) -> Option<String> {
    const BETWEEN: [char; 9] = [' ', '\t', ',', '(', ')', '"', '\'', '\r', '\n'];
    let (old, new): (Vec<_>, Vec<_>) = (
        old.split_inclusive(BETWEEN).collect(),
        new.split_inclusive(BETWEEN).collect(),
    );
    let words = old.iter().zip(&new).map(|(old, new)| {
        let (word, other) = (old.trim_end_matches(BETWEEN), new.trim_end_matches(BETWEEN));
        let rest = &old[word.len()..];
        (rest == &new[other.len()..]).then(|| match word == other {
            true => (*old).to_owned(),
            false => format!("{}{other},{word}){rest}", make_test()),
        })
    });
    words
        .collect::<Option<String>>()
        .filter(|_| old.len() == new.len())
}

pub fn either_for_cmake(old: Statement, new: Statement) -> Option<String> {
    let inside = |statement: &str| {
        let (_, bytes) = build::cmake_commands(statement).into_iter().next()?;
        Some(statement.find('(')? + 1..bytes.end - 1)
    };
    let arguments = inside(old)?;
    let condition = match keyword(old).as_str() {
        "if" | "elseif" | "while" => format!(
            "({SWITCH} AND ({})) OR (NOT {SWITCH} AND ({}))",
            new.get(inside(new)?)?,
            old.get(arguments.clone())?
        ),
        "else" | "endif" | "endwhile" => String::new(),
        _ => return None,
    };
    Some([&old[..arguments.start], &condition, &old[arguments.end..]].concat())
}
