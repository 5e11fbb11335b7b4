//! The SYCL form of each CUDA name. `tables/sycl.tsv` says how to read its rows.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::api::rows;

const TABLE: &str = include_str!("../../tables/sycl.tsv");

pub struct Row {
    /// `None` if the name need not be called.
    pub arity: Option<RangeInclusive<usize>>,
    conditions: &'static str,
    /// `None` where SYCL has no counterpart.
    pub form: Option<String>,
    /// Whether the form has no status of its own.
    may_throw: bool,
    /// A support header, or a system header in its angle brackets.
    pub header: Option<&'static str>,
    note: Option<String>,
}

impl Row {
    pub fn needs(&self, condition: &str) -> bool {
        self.conditions.split(' ').any(|word| word == condition)
    }

    pub fn note(&self) -> Option<&str> {
        Some(self.note.as_ref()?.trim_start_matches('!'))
    }

    /// What the user must check although the name is replaced.
    pub fn caution(&self) -> Option<&str> {
        self.note.as_ref()?.strip_prefix('!')
    }

    /// `code` as an expression with its library's status, unless it is a statement that needs none.
    pub fn with_status(&self, code: &str, is_statement: bool) -> String {
        let attempt = match self.header {
            _ if !self.may_throw => return code.to_owned(),
            // This one also keeps the call away from the last error.
            Some("driver.hpp") => "WAVELIFT_TRY_DRIVER",
            _ if is_statement => return code.to_owned(),
            Some("blas.hpp") => "WAVELIFT_TRY_BLAS",
            _ => "WAVELIFT_TRY",
        };
        format!("{attempt}({code})")
    }

    /// The name that takes the old one's place, if the arguments stay as they are.
    pub fn new_name(&self) -> Option<&str> {
        let form = self.form.as_deref()?;
        let is_name = self.arity.is_none() || !form.contains(['$', '(']);
        is_name.then_some(form)
    }
}

static ROWS: LazyLock<HashMap<String, Vec<Row>>> = LazyLock::new(|| {
    let mut table: HashMap<_, Vec<_>> = HashMap::new();
    let mut header = None;
    for [pattern, conditions, form, note] in rows(TABLE) {
        let pattern = pattern.unwrap_or_default();
        if let Some(section) = pattern.strip_prefix('[') {
            header = section.strip_suffix(']').filter(|name| !name.is_empty());
            continue;
        }
        let conditions = conditions.unwrap_or_default();
        for (name, choices) in expand(pattern) {
            let fill = |text: &str| {
                let numbered = choices.iter().zip(1..);
                numbered.fold(text.to_owned(), |text, (choice, number)| {
                    text.replace(&format!("%{number}"), choice)
                })
            };
            let count = fill(conditions.split(' ').next().unwrap_or_default());
            let least = count.trim_end_matches('+').parse().ok();
            let is_open = count.ends_with('+');
            table.entry(name).or_default().push(Row {
                arity: least.map(|least| least..=if is_open { usize::MAX } else { least }),
                conditions,
                form: form.map(|form| fill(form.trim_start_matches('?'))),
                may_throw: form.is_some_and(|form| form.starts_with('?')),
                header,
                note: note.map(fill),
            });
        }
    }
    table
});

/// Each name that `pattern` stands for, with what its choices put in the form.
fn expand(pattern: &str) -> Vec<(String, Vec<&str>)> {
    let group = pattern.split_once('{');
    let Some((start, (options, rest))) =
        group.and_then(|(start, rest)| Some((start, rest.split_once('}')?)))
    else {
        return vec![(pattern.to_owned(), Vec::new())];
    };
    let endings = expand(rest);
    let mut names = Vec::new();
    for option in options.split(',') {
        let (in_name, in_form) = option.split_once('=').unwrap_or((option, option));
        for (ending, later) in &endings {
            let choices = [&[in_form], &later[..]].concat();
            names.push((format!("{start}{in_name}{ending}"), choices));
        }
    }
    names
}

pub fn rows_for(name: &str) -> &'static [Row] {
    entry(name).map_or(&[], |(_, rows)| rows)
}

pub fn entry(name: &str) -> Option<(&'static str, &'static [Row])> {
    ROWS.get_key_value(name)
        .map(|(name, rows)| (name.as_str(), rows.as_slice()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sycl::support;

    #[test]
    fn every_helper_that_a_form_names_is_in_its_header() {
        for (name, row) in ROWS
            .iter()
            .flat_map(|(name, rows)| rows.iter().map(move |row| (name, row)))
        {
            let form = row.form.as_deref().unwrap_or_default();
            let headers = support::closure(row.header);
            let text: String = headers.iter().map(|(_, text)| *text).collect();
            for helper in form.split("wavelift::").skip(1) {
                let end = |next: char| !next.is_alphanumeric() && !"_:".contains(next);
                let path = helper.split(end).next().unwrap();
                // Vector types are made by a macro.
                let stem = path.rsplit(':').next().unwrap().trim_start_matches("make_");
                let stem = stem.trim_end_matches(['1', '2', '3', '4']);
                assert!(text.contains(stem), "{name} needs {path}");
            }
        }
    }
}
