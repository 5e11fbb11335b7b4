//! Telling the user, and `wavelift run`, what happened.

use std::{collections::BTreeMap, fs::OpenOptions, io::Write, sync::Mutex};

use wavelift_diagnostic::Finding;
use wavelift_protocol::{Event, codes};

use crate::{Error, config, lock};

/// A loop that repeats a mistake with new numbers must not bury everything else.
const MAX_FINDINGS_PER_CODE: usize = 20;

fn events_file() -> Option<&'static std::path::Path> {
    config::settings().as_ref().ok()?.events.as_deref()
}

pub(crate) fn wants_events() -> bool {
    events_file().is_some()
}

/// Appends one line in one write, so that processes can share the file. It is opened each time
/// because programs close descriptors that they do not know.
pub(crate) fn event(event: &Event) {
    let Some(path) = events_file() else { return };
    let append = || -> std::io::Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        let mut file = OpenOptions::new().append(true).create(true).open(path)?;
        file.write_all(&line)
    };
    if let Err(error) = append() {
        print(&format!(
            "wavelift: cannot write {}: {error}",
            path.display()
        ));
    }
}

fn print(text: &str) {
    // The program may have closed standard error; the events file still tells.
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// Prints and records a finding, unless it is a repeat.
pub(crate) fn finding(finding: Finding) {
    static SEEN: Mutex<BTreeMap<String, Vec<Finding>>> = Mutex::new(BTreeMap::new());
    {
        let mut seen = lock(&SEEN);
        let earlier = seen.entry(finding.code.clone()).or_default();
        // The sanitizer's findings have stacks, and it has folded their repeats by line.
        let limit = MAX_FINDINGS_PER_CODE * if finding.stack.is_empty() { 1 } else { 10 };
        let is_capped = finding.code != codes::UNSUPPORTED_CALL.name;
        if is_capped && earlier.len() >= limit || earlier.contains(&finding) {
            return;
        }
        earlier.push(finding.clone());
    }
    print(&finding.to_string());
    event(&Event::Finding(finding));
}

/// Names, once, a function or a use of one that is not implemented.
pub fn unsupported(what: &str) -> Error {
    finding(codes::UNSUPPORTED_CALL.finding(
        format!("{what} is not supported by the emulated runtime"),
        "check this part of the program on hardware; docs/hip-api.md lists what is implemented",
    ));
    Error::NotSupported
}

/// Reports a caught panic; the panic hook has printed its details.
pub fn panicked(during: &str) -> Error {
    finding(codes::RUNTIME_FAILURE.finding(
        format!("the emulator failed during {during}"),
        "this is a fault in Wavelift; please report it with the message above",
    ));
    crate::runtime::fail(Error::Unknown);
    Error::Unknown
}

/// Names, once, a function that fails on hardware too.
pub fn unsupported_by_hip(name: &str, replacement: &str) -> Error {
    finding(codes::UNSUPPORTED_CALL.finding(
        format!("{name} returns hipErrorNotSupported on AMD GPUs"),
        format!("call {replacement}"),
    ));
    Error::NotSupported
}

/// Warns of a call that fails with too plain an error code.
pub fn refused(cause: String, remedy: &str) {
    finding(codes::CALL_REFUSED.finding(cause, remedy));
}

/// Writes a file that a debugging variable asked for.
pub(crate) fn dump(path: &str, bytes: &[u8]) {
    if let Err(error) = std::fs::write(path, bytes) {
        print(&format!("wavelift: cannot write {path}: {error}"));
    }
}
