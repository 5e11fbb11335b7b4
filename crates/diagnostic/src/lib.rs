//! The one kind of value in which every part of Wavelift reports a problem.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a finding matters. Only an error changes an exit status or a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// A kind of finding. The crate that raises it declares it once and lists it in its `CODES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    /// Kebab-case, and stable across releases.
    pub name: &'static str,
    pub severity: Severity,
    /// What `wavelift explain` prints.
    pub explanation: &'static str,
}

/// Declares a crate's kinds of finding, and lists them in `CODES` for `wavelift explain`.
#[macro_export]
macro_rules! codes {
    ($($constant:ident, $name:literal, $severity:ident, $explanation:literal;)*) => {
        $(pub const $constant: $crate::Code = $crate::Code {
            name: $name,
            severity: $crate::Severity::$severity,
            explanation: $explanation,
        };)*

        /// Every kind of finding that this crate declares.
        pub const CODES: &[$crate::Code] = &[$($constant),*];
    };
}

impl Code {
    /// A finding of this kind, with no location yet.
    pub fn finding(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding {
            code: self.name.to_owned(),
            severity: self.severity,
            file: None,
            line: None,
            cause: cause.into(),
            remedy: remedy.into(),
            stack: Vec::new(),
            related: Vec::new(),
        }
    }
}

/// Something wrong or worth knowing, with its cause and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<u32>,
    pub cause: String,
    pub remedy: String,
    /// The calls that led to it, innermost first. `file` and `line` are those of the user's frame.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Related>,
}

/// Another place that takes part in a finding, such as the other access of a race.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Related {
    /// What happened there.
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// As in [`Finding::stack`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
}

/// One function of a call stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// Demangled; empty if it is unknown.
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Finding {
    #[must_use]
    pub fn in_file(mut self, file: impl Into<String>) -> Self {
        self.file = Some(file.into());
        self
    }

    #[must_use]
    pub fn at(mut self, file: impl Into<String>, line: u32) -> Self {
        self.line = Some(line);
        self.in_file(file)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// The form that compilers use, so that editors can jump to the line.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_place(f, self.file.as_deref(), self.line)?;
        write!(f, "{}[{}]: {}", self.severity, self.code, self.cause)?;
        write_stack(f, &self.stack, self.line)?;
        for related in &self.related {
            f.write_str("\n  ")?;
            write_place(f, related.file.as_deref(), related.line)?;
            write!(f, "note: {}", related.message)?;
            write_stack(f, &related.stack, related.line)?;
        }
        write!(f, "\n  remedy: {}", self.remedy)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_place(f, self.file.as_deref(), self.line)?;
        match self.function.as_str() {
            "" => f.write_str("in an unknown function"),
            function => write!(f, "in {function}"),
        }
    }
}

fn write_place(f: &mut fmt::Formatter<'_>, file: Option<&str>, line: Option<u32>) -> fmt::Result {
    match (file, line) {
        (Some(file), Some(line)) => write!(f, "{file}:{line}: "),
        (Some(file), None) => write!(f, "{file}: "),
        (None, _) => Ok(()),
    }
}

fn write_stack(f: &mut fmt::Formatter<'_>, stack: &[Frame], line: Option<u32>) -> fmt::Result {
    match stack {
        // It would only repeat the line above it.
        [only] if line.is_some() && only.line == line => Ok(()),
        _ => stack
            .iter()
            .try_for_each(|frame| write!(f, "\n      {frame}")),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renders_like_a_compiler() {
        let code = Code {
            name: "data-race",
            severity: Severity::Error,
            explanation: "",
        };
        assert_eq!(
            code.finding("two writes", "add a barrier")
                .at("a b.cu", 7)
                .to_string(),
            "a b.cu:7: error[data-race]: two writes\n  remedy: add a barrier"
        );
    }

    #[test]
    fn renders_stacks_and_related_places() {
        let frame = |function: &str, file: &str, line| Frame {
            function: function.into(),
            file: Some(file.into()),
            line: Some(line),
        };
        let code = Code {
            name: "data-race",
            severity: Severity::Error,
            explanation: "",
        };
        let mut finding = code.finding("a write", "add a barrier").at("a.cu", 7);
        finding.stack = vec![frame("put", "b.h", 2), frame("kernel", "a.cu", 7)];
        finding.related.push(Related {
            message: "the read".into(),
            file: Some("a.cu".into()),
            line: Some(9),
            stack: vec![frame("kernel", "a.cu", 9)],
        });
        assert_eq!(
            finding.to_string(),
            "a.cu:7: error[data-race]: a write\n      b.h:2: in put\n      a.cu:7: in kernel\n  \
             a.cu:9: note: the read\n  remedy: add a barrier"
        );
    }
}
