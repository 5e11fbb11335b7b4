//! Source text, lightly coloured.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use super::markup::{Markup, each};

const CONTEXT_LINES: u32 = 3;
const LONGEST_LINE: usize = 400;
const KEYWORDS: &str = "auto bool break case char class const constexpr continue default do double else enum \
    extern false float for if inline int long namespace nullptr return short signed sizeof static struct \
    switch template true typedef typename unsigned using void volatile while __global__ __device__ \
    __host__ __shared__ __constant__ __restrict__ __forceinline__ __launch_bounds__ #include #define \
    #if #ifdef #ifndef #else #elif #endif #pragma";

type Lines = Option<Rc<Vec<String>>>;

/// Reads each file once.
pub(super) struct Sources<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    known: RefCell<HashMap<String, Lines>>,
}

impl<'a> Sources<'a> {
    pub fn new(read: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let known = RefCell::default();
        Self { read, known }
    }

    /// Counted from 1.
    pub fn line(&self, file: &str, number: u32) -> Option<String> {
        let read = || {
            Some(Rc::new(
                (self.read)(file)?.lines().map(Into::into).collect(),
            ))
        };
        let mut known = self.known.borrow_mut();
        let lines = known.entry(file.to_owned()).or_insert_with(read).as_ref()?;
        lines.get((number as usize).checked_sub(1)?).cloned()
    }

    /// The line among its neighbours.
    pub fn excerpt(&self, file: Option<&str>, line: Option<u32>) -> Option<Markup> {
        let (file, line) = (file?, line?);
        self.line(file, line)?;
        let numbers = line.saturating_sub(CONTEXT_LINES)..=line.saturating_add(CONTEXT_LINES - 1);
        let lines = numbers.filter_map(|number| Some((number, self.line(file, number)?)));
        let rows = each(lines, |(number, text)| {
            let class = if number == line { "at" } else { "" };
            html!(
                r#"<tr class="{}"><th>{}</th><td>{}</td></tr>"#,
                class,
                number,
                coloured(&text)
            )
        });
        Some(html!(
            r#"<div class="scroll"><table class="code">{}</table></div>"#,
            rows
        ))
    }
}

/// Keeps a generated file's one long line from taking over the page.
pub(super) fn shortened(line: &str) -> String {
    match line.floor_char_boundary(LONGEST_LINE) {
        end if end < line.len() => format!("{}…", &line[..end]),
        _ => line.to_owned(),
    }
}

/// Names, numbers, strings and comments whole, and every other character alone.
pub(super) fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = line.chars().next()?;
        let rest = &line[first.len_utf8()..];
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let after = match first {
            '/' if rest.starts_with('/') => "",
            '/' if rest.starts_with('*') => rest[1..].split_once("*/").map_or("", |(_, end)| end),
            '"' => {
                let mut is_escaped = false;
                let ends = |c: char| {
                    let ends = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    ends
                };
                rest.split_once(ends).map_or(rest, |(_, end)| end)
            }
            _ if first == '#' || is_in_word(first) => rest.trim_start_matches(is_in_word),
            _ => rest,
        };
        let token = &line[..line.len() - after.len()];
        line = after;
        Some(token)
    })
}

pub(super) fn coloured_token(token: &str) -> Markup {
    let class = match token.as_bytes() {
        [b'/', b'/' | b'*', ..] => "c",
        [b'"', _, ..] => "s",
        [b'0'..=b'9', ..] => "n",
        [_, _, ..] if KEYWORDS.split(' ').any(|keyword| keyword == token) => "k",
        _ => return html!("{}", token),
    };
    html!(r#"<i class="{}">{}</i>"#, class, token)
}

pub(super) fn coloured(line: &str) -> Markup {
    each(tokens(&shortened(line)), coloured_token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_add_up_to_any_line() {
        let pieces = ["/", "*", "\"", "\\", "é", "#", "a1", " ", "/*", "*/"];
        for seed in 0..20_000usize {
            let line: String = (0..5)
                .map(|i| pieces[seed * 7 / 10usize.pow(i) % 10])
                .collect();
            assert_eq!(tokens(&line).collect::<String>(), line);
        }
        let line = r#"f("a\"b", x1) // y"#;
        assert_eq!(
            tokens(line).collect::<Vec<_>>().join("|"),
            r#"f|(|"a\"b"|,| |x1|)| |// y"#
        );
    }
}
