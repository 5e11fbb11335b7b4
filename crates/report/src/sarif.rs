//! Findings as SARIF 2.1.0, which code review tools and editors show beside the source.

use std::fmt::Write;

use serde_json::{Value, json};
use wavelift_diagnostic::Frame;

use crate::{Entry, Report};

const ROOT_ID: &str = "SRCROOT";

pub(crate) fn log(report: &Report) -> String {
    let entries = report.entries();
    let mut codes: Vec<&str> = entries.iter().map(|e| e.finding.code.as_str()).collect();
    codes.sort_unstable();
    codes.dedup();
    let results = entries.iter().map(|entry| result(report, entry, &codes));
    let verdicts = report.results.iter().map(|result| {
        json!({"program": result.program, "target": result.target, "status": result.status})
    });
    // An upload replaces the last one of its kind, and shards must not replace each other.
    let shard = report
        .shard
        .map(|shard| format!("{shard}/"))
        .unwrap_or_default();
    let mut run = json!({
        "tool": {"driver": {
            "name": "Wavelift",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": codes.iter().map(|code| rule(report, code)).collect::<Value>(),
        }},
        "automationDetails": {"id": format!("wavelift/{}/{shard}", report.command)},
        "results": results.collect::<Value>(),
        "properties": {"verdicts": verdicts.collect::<Value>()},
    });
    if let Some(root) = report.root.to_str().filter(|root| root.starts_with('/')) {
        let uri = format!("file://{}/", encoded(root.trim_end_matches('/')));
        run["originalUriBaseIds"] = json!({ROOT_ID: {"uri": uri}});
    }
    format!("{:#}\n", json!({"version": "2.1.0", "runs": [run]}))
}

fn rule(report: &Report, code: &str) -> Value {
    let mut rule = json!({"id": code, "shortDescription": {"text": code.replace('-', " ")}});
    if let Some(explanation) = report.explanation(code) {
        rule["fullDescription"] = json!({"text": explanation});
        rule["help"] = json!({"text": explanation});
    }
    rule
}

fn result(report: &Report, entry: &Entry, codes: &[&str]) -> Value {
    let finding = entry.finding;
    // Code scanning refuses a result that is nowhere, so such a one is about the whole subject.
    let file = finding.file.as_deref().unwrap_or(&report.subject);
    let mut result = json!({
        "ruleId": finding.code,
        "ruleIndex": codes.partition_point(|&code| code < finding.code.as_str()),
        "level": finding.severity,
        "message": message(&format!("{}\nRemedy: {}", finding.cause, finding.remedy)),
        "locations": [location(report, Some(file), finding.line)],
        "properties": {"raisedBy": entry.raised_by},
    });
    let related = finding.related.iter().enumerate().map(|(id, related)| {
        let mut place = location(report, related.file.as_deref(), related.line);
        place["id"] = id.into();
        place["message"] = message(&related.message);
        place
    });
    let stacks = finding.related.iter().map(|one| (&one.message, &one.stack));
    let stacks = [(&finding.cause, &finding.stack)].into_iter().chain(stacks);
    let mut stacks: Vec<_> = stacks
        .filter(|(_, frames)| !frames.is_empty())
        .map(|(text, frames)| stack(report, text, frames))
        .collect();
    stacks.dedup();
    for (key, list) in [("relatedLocations", related.collect()), ("stacks", stacks)] {
        if !list.is_empty() {
            result[key] = list.into();
        }
    }
    result
}

fn stack(report: &Report, text: &str, frames: &[Frame]) -> Value {
    let frames = frames.iter().map(|frame| {
        let mut place = location(report, frame.file.as_deref(), frame.line);
        place["logicalLocations"] = json!([{"name": frame.function, "kind": "function"}]);
        json!({"location": place})
    });
    json!({"message": message(text), "frames": frames.collect::<Value>()})
}

/// In SARIF's plain text, `[a](1)` is a link and `{0}` a placeholder. Users' text must be neither.
fn message(text: &str) -> Value {
    let text = if text.contains("](") {
        text.replace('\\', "\\\\")
            .replace('[', "\\[")
            .replace(']', "\\]")
    } else {
        text.to_owned()
    };
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn location(report: &Report, file: Option<&str>, line: Option<u32>) -> Value {
    let Some(path) = file.map(|file| report.relative(file)) else {
        return json!({});
    };
    let artifact = match path {
        "" => json!({"uri": ".", "uriBaseId": ROOT_ID}),
        path if path.starts_with('/') => json!({"uri": format!("file://{}", encoded(path))}),
        path => json!({"uri": encoded(path), "uriBaseId": ROOT_ID}),
    };
    let mut physical = json!({"artifactLocation": artifact});
    if let Some(line @ 1..) = line {
        physical["region"] = json!({"startLine": line});
    }
    json!({"physicalLocation": physical})
}

fn encoded(path: &str) -> String {
    path.bytes().fold(String::new(), |mut uri, byte| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(byte.into());
        } else {
            let _ = write!(uri, "%{byte:02X}");
        }
        uri
    })
}
