//! Results as JUnit XML, which CI services show test by test.

use std::{collections::BTreeMap, fmt::Write};

use wavelift_diagnostic::Finding;

use crate::{Status, TargetResult};

/// One test suite for each target, with a test case for each program and for each of a GoogleTest
/// program's cases. A result that was only built counts as skipped.
pub fn junit(results: &[TargetResult]) -> String {
    let mut targets = BTreeMap::<_, Vec<_>>::new();
    for result in results {
        targets
            .entry(result.target)
            .or_default()
            .extend(test_cases(result));
    }
    let mut xml =
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"wavelift\">\n".to_owned();
    for (target, cases) in targets {
        let count = |wanted| {
            cases
                .iter()
                .filter(|case| element(case.status) == Some(wanted))
                .count()
        };
        let _ = writeln!(
            xml,
            "  <testsuite name=\"{target}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">",
            cases.len(),
            count("failure"),
            count("error"),
            count("skipped"),
        );
        cases.iter().for_each(|case| case.write(&mut xml));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

struct TestCase<'a> {
    class: String,
    name: &'a str,
    status: Status,
    seconds: Option<f64>,
    findings: &'a [Finding],
    output: Vec<(&'static str, &'a str)>,
}

fn test_cases(result: &TargetResult) -> impl Iterator<Item = TestCase<'_>> {
    let whole = TestCase {
        class: result.target.to_string(),
        name: &result.program,
        status: result.status,
        seconds: result.seconds,
        findings: &result.findings,
        output: vec![
            ("system-out", &result.stdout),
            ("system-err", &result.stderr),
        ],
    };
    let parts = result.cases.iter().map(|case| TestCase {
        class: format!("{}.{}", result.target, result.program),
        name: &case.name,
        status: case.status,
        seconds: case.seconds,
        findings: case.finding.as_slice(),
        output: Vec::new(),
    });
    [whole].into_iter().chain(parts)
}

impl TestCase<'_> {
    fn write(&self, xml: &mut String) {
        let [class, name] = [&self.class, self.name].map(escape);
        let seconds = self.seconds.unwrap_or(0.0);
        let _ = writeln!(
            xml,
            "    <testcase classname=\"{class}\" name=\"{name}\" time=\"{seconds:.3}\">"
        );
        if let Some(element) = element(self.status) {
            let gravest = self.findings.iter().rev().max_by_key(|one| one.severity);
            let message = gravest.map_or(self.status.to_string(), |one| one.cause.clone());
            let details: Vec<_> = self.findings.iter().map(ToString::to_string).collect();
            let _ = writeln!(
                xml,
                "      <{element} message=\"{}\">{}</{element}>",
                escape(&message),
                escape(&details.join("\n"))
            );
        }
        for (element, text) in &self.output {
            let _ = writeln!(xml, "      <{element}>{}</{element}>", escape(text));
        }
        *xml += "    </testcase>\n";
    }
}

fn element(status: Status) -> Option<&'static str> {
    match status {
        Status::Passed => None,
        Status::Skipped | Status::Built => Some("skipped"),
        Status::Failed | Status::TimedOut => Some("failure"),
        Status::BuildFailed => Some("error"),
    }
}

/// XML cannot hold most control characters, even as references.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\r' => _ = write!(escaped, "&#{};", u32::from(character)),
            '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'.. => escaped.push(character),
            _ => escaped.push(char::REPLACEMENT_CHARACTER),
        }
    }
    escaped
}
