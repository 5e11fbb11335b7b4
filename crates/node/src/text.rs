//! Text as people save it, and small questions about it.

use regex::Regex;
pub(crate) use wavelift_text::decode;

/// Compiles a pattern that is written in this crate.
pub(crate) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The numbers that a version starts with: `[6, 8, 0]` for `6.8.0-1017-azure`.
pub(crate) fn version_numbers(version: &str) -> Vec<u32> {
    let is_other = |c: char| !c.is_ascii_digit() && c != '.';
    let start = version.split(is_other).next().unwrap_or_default();
    start.split('.').map_while(|n| n.parse().ok()).collect()
}

/// Someone's text inside a message, kept to one short line.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 120;
    let mut shown = String::from("`");
    for c in text.chars().take(LONGEST) {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if text.chars().nth(LONGEST).is_some() {
        shown.push_str("...");
    }
    shown + "`"
}

pub(crate) use wavelift_diagnostic::count as counted;
