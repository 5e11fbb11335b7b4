//! Writes the reference page of environment variables. A test of `wavelift-env` finds it stale.

use std::fs;

pub fn run() -> anyhow::Result<()> {
    let page = crate::repository().join("docs/variables.md");
    Ok(fs::write(page, wavelift_env::reference_page())?)
}
