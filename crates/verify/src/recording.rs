//! Compares a program's output with what it printed on another machine.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use wavelift_diagnostic::Finding;

use crate::{AtPath, Error, Result, codes, process::MAX_OUTPUT_BYTES, verdict::pattern};

const DEFAULT_TOLERANCE: f64 = 1e-5;

/// The standard output of a run that is known to be right.
#[derive(Clone, Debug)]
pub struct Recording {
    file: String,
    text: String,
    tolerance: f64,
    ignore: Vec<Regex>,
}

impl Recording {
    /// Fractions may differ by `tolerance` times their size, or by `tolerance` if they are below 1.
    /// Whole numbers must be equal. Lines that match an `ignore` pattern are left out on both sides.
    pub fn read(path: &Path, tolerance: Option<f64>, ignore: &[String]) -> Result<Self> {
        let unusable = |cause| {
            Err(Error::Recording {
                path: path.to_owned(),
                cause,
            })
        };
        let recording = Self {
            file: path.display().to_string(),
            text: wavelift_text::read(path, MAX_OUTPUT_BYTES >> 20).at(path)?,
            tolerance: tolerance.unwrap_or(DEFAULT_TOLERANCE),
            ignore: ignore
                .iter()
                .map(|text| pattern(text))
                .collect::<Result<_>>()?,
        };
        if !(0.0..1.0).contains(&recording.tolerance) {
            return unusable(
                "its tolerance would accept anything or nothing; give one from 0 to below 1",
            );
        }
        if recording.lines(&recording.text).next().is_none() {
            return unusable(
                "it has no line left to compare; record the output again, or ignore less",
            );
        }
        Ok(recording)
    }

    fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
        let counts = |(_, line): &(u32, &str)| {
            !line.trim().is_empty() && !self.ignore.iter().any(|ignored| ignored.is_match(line))
        };
        (1..).zip(text.lines()).filter(counts)
    }

    pub(crate) fn check(&self, output: &str) -> std::result::Result<String, Finding> {
        let (mut expected, mut actual) = (self.lines(&self.text), self.lines(output));
        let quote = |line: Option<(u32, &str)>| {
            line.map_or("nothing more".to_owned(), |(_, text)| {
                format!("`{}`", &text[..text.floor_char_boundary(200)])
            })
        };
        loop {
            match (expected.next(), actual.next()) {
                (None, None) => {
                    return Ok(format!(
                        "output matches {} within {:e}",
                        self.file, self.tolerance
                    ));
                }
                (Some((_, expected)), Some((_, actual))) if self.agree(expected, actual) => {}
                (expected, actual) => {
                    let finding = codes::OUTPUT_DIFFERS.finding(
                        format!("the recording has {}, and the program printed {}", quote(expected), quote(actual)),
                        "fix the result; or raise the tolerance, or ignore lines that vary, such as timings",
                    );
                    return Err(Finding {
                        line: expected.map(|(number, _)| number),
                        ..finding.in_file(&self.file)
                    });
                }
            }
        }
    }

    fn agree(&self, expected: &str, actual: &str) -> bool {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"0[xX][0-9a-fA-F]+|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[\pL_]\w*|\S")
                .expect("it is valid")
        });
        let (expected, actual): (Vec<_>, Vec<_>) = (
            WORD.find_iter(expected).collect(),
            WORD.find_iter(actual).collect(),
        );
        expected.len() == actual.len()
            && expected
                .iter()
                .zip(&actual)
                .all(|(a, b)| self.same_word(a.as_str(), b.as_str()))
    }

    fn same_word(&self, expected: &str, actual: &str) -> bool {
        let is_fraction = [expected, actual]
            .iter()
            .any(|word| word.trim_end_matches('.').contains(['.', 'e', 'E']));
        match (expected.parse::<f64>(), actual.parse::<f64>()) {
            _ if expected == actual => true,
            (Ok(a), Ok(b)) if is_fraction && a.is_finite() => {
                (a - b).abs() <= self.tolerance * a.abs().max(1.0)
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fractions_get_the_tolerance() {
        let text =
            "sum = 1000.0, count 1000000.\r\ntook 3 ms\r\nerror 1e-9 at 0x1e5\r\n".to_owned();
        let recording = Recording {
            file: "cuda.txt".into(),
            text,
            tolerance: 1e-5,
            ignore: vec![pattern("ms$").unwrap()],
        };
        let right = "sum =  1000.009, count 1000000.\n\ntook 900 ms\nerror 0 at 0x1e5\n";
        assert!(recording.check(right).is_ok());
        for (from, to, line) in [
            ("1000.009", "1000.02", 1),
            ("1000.009", "nan", 1),
            ("1000000", "1000001", 1),
            ("sum", "mean", 1),
            ("0x1e5", "0x1e6", 3),
            ("error 0 at 0x1e5", "", 3),
        ] {
            assert_eq!(
                recording.check(&right.replace(from, to)).unwrap_err().line,
                Some(line),
                "{to}"
            );
        }
        assert!(recording.check(&format!("{right}more")).is_err());
    }
}
