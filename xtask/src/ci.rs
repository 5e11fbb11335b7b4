//! Everything that a change must pass.

use std::time::Instant;

use anyhow::{Result, ensure};

const STEPS: [&str; 3] = [
    "fmt --all --check",
    "clippy --workspace --all-targets --locked -- --deny warnings",
    "test --workspace --locked --no-fail-fast",
];

pub fn run() -> Result<()> {
    for step in STEPS {
        eprintln!("$ cargo {step}");
        let start = Instant::now();
        let status = crate::cargo().args(step.split(' ')).status()?;
        ensure!(status.success(), "`cargo {step}` failed");
        eprintln!("`cargo {step}` took {} s", start.elapsed().as_secs());
    }
    Ok(())
}
