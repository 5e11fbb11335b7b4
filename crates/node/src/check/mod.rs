//! Checks a node's GPUs, and says what was not checked.

mod binary;
mod devices;
mod host;
mod report;

pub use binary::Binary;
pub use report::Report;

use crate::{Config, Root, Topology};

/// What is known about a node. Each part that is given allows more checks.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub topology: &'a Topology,
    /// The node's own files: `/sys`, `/dev`, `/proc`, `/etc` and its package database.
    pub host: Option<&'a Root>,
    pub config: Option<&'a Config>,
    pub binary: Option<&'a Binary>,
}

/// Compares what a machine reports with what was wanted of it.
pub fn check(evidence: Evidence) -> Report {
    let Evidence {
        topology,
        host,
        config,
        binary,
    } = evidence;
    let mut findings = config.map(Config::unknown_keys).unwrap_or_default();
    findings.extend(devices::check(evidence));
    if let Some(root) = host.filter(|_| expects_amd(evidence) || !topology.is_empty()) {
        findings.extend(host::check(root, evidence));
    }
    if let Some(binary) = binary {
        findings.extend(binary.check(topology));
    }
    let not_checked = [
        (
            host.is_none(),
            "the driver, kernel and device files (only a topology was given)",
        ),
        (
            config.is_none(),
            "the number and model of the GPUs (no configuration was given)",
        ),
        (binary.is_none(), "a workload's code (no binary was given)"),
    ];
    let not_checked = not_checked.iter().filter(|(skipped, _)| *skipped);
    Report::new(
        evidence,
        findings,
        not_checked.map(|(_, what)| *what).collect(),
    )
}

fn expects_amd(evidence: Evidence) -> bool {
    evidence.config.is_none_or(|config| config.amd().is_some())
}
