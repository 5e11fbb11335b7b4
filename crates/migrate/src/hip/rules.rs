//! Applies the user's rules. What a rule spells out is hidden from the other passes.

use std::collections::BTreeSet;

use super::{Rewriter, includes};
use crate::rules::{Match, Rules};

/// Runs before the other passes.
pub fn claim<'r>(file: &mut Rewriter, rules: &'r Rules) -> Vec<Match<'r>> {
    let mut matches = rules.matches(file.source);
    matches.retain(|one| file.is_cuda(one.tokens.start));
    file.claimed
        .extend(matches.iter().flat_map(Match::own_tokens));
    for include in file.source.includes() {
        let mut headers = rules.headers.iter();
        if let Some(rule) = headers.find(|rule| rule.from.as_bytes() == include.path)
            && file.is_cuda(include.token)
        {
            file.claimed.insert(include.token);
            if rule.from != rule.to {
                file.replace(include.token, &spelling(file, rules, &rule.to));
            }
        }
    }
    matches
}

/// Runs when the code in the holes has been migrated.
pub fn rewrite(file: &mut Rewriter, rules: &Rules, matches: &[Match]) {
    let source = file.source;
    let mut headers = BTreeSet::new();
    for one in matches.iter().rev() {
        let text = one.replacement(|hole| file.edits.render(source.span_of(hole)));
        file.edits.replace(source.span_of(one.tokens.clone()), text);
        headers.extend(&one.rule.include);
    }
    for header in headers {
        let header = spelling(file, rules, header);
        if !source
            .includes()
            .any(|own| source.text(own.token) == header)
        {
            let line = format!("#include {header}{}", source.newline());
            file.edits.insert(includes::place(source), line);
        }
    }
}

/// A header of the project is named by its path from the file, so that no compiler flag is needed.
fn spelling(file: &Rewriter, rules: &Rules, header: &str) -> String {
    match rules.folder.join(header).canonicalize() {
        Ok(path) if !header.starts_with('/') => {
            format!("\"{}\"", file.entry.route_to(&path).display())
        }
        _ => format!("<{header}>"),
    }
}
