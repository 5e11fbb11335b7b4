//! HTML that is safe by construction: whatever is not already markup is escaped on its way in.

use std::fmt::Write;

pub(super) use wavelift_diagnostic::count;

#[derive(Clone, Debug, Default)]
pub(super) struct Markup(pub String);

/// Like `format!`, with each argument escaped. `concat!` keeps names in the template from being
/// captured, which would skip that.
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::html::Markup(format!(
            concat!($template) $(, $crate::html::markup::Render::render(&$argument))*
        ))
    };
}

pub(super) trait Render {
    fn render(&self) -> String;
}

impl Render for Markup {
    fn render(&self) -> String {
        self.0.clone()
    }
}

impl Render for str {
    fn render(&self) -> String {
        let mut escaped = String::with_capacity(self.len());
        for character in self.chars() {
            match character {
                '&' | '<' | '>' | '"' | '\'' => _ = write!(escaped, "&#{};", u32::from(character)),
                '\t' | '\n' => escaped.push(character),
                '\r' => {}
                // These reorder the text around them, so that code would not read as it compiles.
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => escaped.push('\u{fffd}'),
                _ if character.is_control() => escaped.push('\u{fffd}'),
                _ => escaped.push(character),
            }
        }
        escaped
    }
}

impl Render for String {
    fn render(&self) -> String {
        self.as_str().render()
    }
}

impl<T: Render + ?Sized> Render for &T {
    fn render(&self) -> String {
        (**self).render()
    }
}

impl<T: Render> Render for Option<T> {
    fn render(&self) -> String {
        self.as_ref().map(T::render).unwrap_or_default()
    }
}

/// A coordinate.
impl Render for f64 {
    fn render(&self) -> String {
        format!("{self:.1}")
    }
}

macro_rules! render_integers {
    ($($type:ty)*) => {$(
        impl Render for $type {
            fn render(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
render_integers!(u32 u64 usize);

impl FromIterator<Markup> for Markup {
    fn from_iter<I: IntoIterator<Item = Markup>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

pub(super) fn each<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> Markup) -> Markup {
    items.into_iter().map(show).collect()
}

/// Text in which what stands between backticks is code.
pub(super) fn prose(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return html!("{}", text);
    }
    each(text.split('`').enumerate(), |(index, part)| {
        match index % 2 {
            0 => html!("{}", part),
            _ => html!("<code>{}</code>", part),
        }
    })
}

/// The attribute that makes `<details>` start unfolded.
pub(super) fn open_if(is_open: bool) -> Option<Markup> {
    is_open.then(|| html!(r#" open="""#))
}

/// Three digits and a metric prefix: `12.3 k`.
pub(super) fn metric(value: f64) -> String {
    const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
    let step = (((value * 1.0005).max(1.0).log10() / 3.0) as usize).min(PREFIXES.len() - 1);
    let scaled = value / 1000f64.powi(step as i32);
    let decimals = (2.0 - scaled.max(1e-6).log10().floor()).max(0.0) as usize;
    let mut digits = format!("{scaled:.decimals$}");
    if digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    match step {
        0 => digits,
        _ => format!("{digits}\u{a0}{}", PREFIXES[step]),
    }
}

/// `12.3 kB`, `512 B`.
pub(super) fn with_unit(value: f64, unit: &str) -> String {
    let number = metric(value);
    let gap = if number.contains('\u{a0}') {
        ""
    } else {
        "\u{a0}"
    };
    format!("{number}{gap}{unit}")
}

/// Says how many of `total` things a page of bounded size leaves out.
pub(super) fn omitted(total: usize, shown: usize, noun: &str) -> Option<Markup> {
    let more = total.checked_sub(shown).filter(|&more| more > 0)?;
    Some(html!(
        r#"<p class="omitted">{} not shown here.</p>"#,
        count(more, &format!("more {noun}"))
    ))
}

/// Labelled figures.
pub(super) fn tiles(figures: impl IntoIterator<Item = (&'static str, String)>) -> Markup {
    let tile = |(label, value)| html!("<div><dd>{}</dd><dt>{}</dt></div>", value, label);
    html!(r#"<dl class="tiles">{}</dl>"#, each(figures, tile))
}

/// `headings` are split at `|`. Each row is whole, from `<tr>` on.
pub(super) fn table(class: &str, headings: &str, rows: Markup) -> Markup {
    html!(
        r#"<div class="scroll"><table class="{}"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>"#,
        class,
        each(headings.split('|'), |heading| html!("<th>{}</th>", heading)),
        rows
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        let figures = [0.0, 0.125, 7.0, 120.0, 999.9, 12_345.0, 5.3e12].map(metric);
        let figures = figures.join("|").replace('\u{a0}', " ");
        assert_eq!(figures, "0|0.125|7|120|1 k|12.3 k|5.3 T");
    }
}
