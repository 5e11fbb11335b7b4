//! `--sanitize` and its options.

use std::{
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use wavelift_protocol::sanitizer::{Sanitize, Suppression};

use crate::output::progress;

const MAX_SUPPRESSIONS_MEBIBYTES: u64 = 1;

#[derive(clap::Args)]
pub struct SanitizeArgs {
    /// Find races, stray and uninitialised accesses, bad frees, and faults of barriers and shuffles
    #[arg(long)]
    pub sanitize: bool,
    /// Leave out the sanitizer's findings that match a line CODE:PATTERN of this file; may be repeated
    #[arg(long, value_name = "FILE", requires = "sanitize")]
    suppressions: Vec<PathBuf>,
    /// Interleave waves and blocks at random, on one thread; the same number gives the same schedule
    #[arg(long, value_name = "NUMBER|random", value_parser = seed)]
    seed: Option<u64>,
}

fn seed(text: &str) -> Result<u64> {
    match text {
        "random" => Ok(RandomState::new().hash_one(()) >> 32),
        _ => text.parse().context("give a whole number, or `random`"),
    }
}

impl SanitizeArgs {
    pub fn is_asked_for(&self) -> bool {
        self.sanitize || self.seed.is_some()
    }

    pub fn settings(&self) -> Result<Option<Sanitize>> {
        let mut suppressions = Vec::new();
        for path in &self.suppressions {
            let name = path.display();
            suppressions.extend(
                read(path).with_context(|| format!("cannot use the suppressions in {name}"))?,
            );
        }
        Ok(self.sanitize.then_some(Sanitize { suppressions }))
    }

    /// Says how to replay the schedule.
    pub fn announce_seed(&self) -> Option<u64> {
        self.seed.inspect(|seed| {
            progress(format_args!(
                "the schedule is random; --seed {seed} replays it"
            ))
        })
    }
}

fn read(path: &Path) -> Result<Vec<Suppression>> {
    let text = wavelift_text::read(path, MAX_SUPPRESSIONS_MEBIBYTES)?;
    Ok(Suppression::parse_all(&text)?)
}
