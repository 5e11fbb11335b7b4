//! `--sanitize` and its options, and its findings' lines in the CUDA source of a port.

use std::{
    collections::HashMap,
    fs,
    hash::{BuildHasher, RandomState},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use similar::{DiffTag, TextDiff};
use wavelift_diagnostic::Finding;
use wavelift_protocol::sanitizer::{Sanitize, Suppression};

use crate::output::progress;

const MAX_SUPPRESSIONS_BYTES: u64 = 1 << 20;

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
    let mut bytes = Vec::new();
    fs::File::open(path)?
        .take(MAX_SUPPRESSIONS_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_SUPPRESSIONS_BYTES,
        "it is larger than 1 MiB; use `*` in fewer patterns"
    );
    Ok(Suppression::parse_all(&wavelift_text::decode(&bytes))?)
}

/// Leads from the lines of migrated files back to those that they were made from.
pub struct Origins<'a> {
    migration: &'a wavelift_migrate::Report,
    /// Where the migrated files are.
    folder: PathBuf,
    /// For each line of a changed file, the original's.
    lines: HashMap<PathBuf, Vec<u32>>,
}

impl<'a> Origins<'a> {
    /// The migration must have kept its texts.
    pub fn new(migration: &'a wavelift_migrate::Report, folder: &Path) -> Self {
        Self {
            migration,
            folder: folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
            lines: HashMap::new(),
        }
    }

    pub fn map(&mut self, finding: &mut Finding) {
        self.map_place(&mut finding.file, &mut finding.line);
        let mut frames: Vec<_> = finding.stack.iter_mut().collect();
        for related in &mut finding.related {
            self.map_place(&mut related.file, &mut related.line);
            frames.extend(&mut related.stack);
        }
        for frame in frames {
            self.map_place(&mut frame.file, &mut frame.line);
        }
    }

    fn map_place(&mut self, file: &mut Option<String>, line: &mut Option<u32>) -> Option<()> {
        let migrated = Path::new(file.as_ref()?).canonicalize().ok()?;
        let relative = migrated.strip_prefix(&self.folder).ok()?;
        let original = Some(self.migration.root.join(relative)).filter(|path| path.is_file())?;
        if let Some(([before, _], line)) = self.migration.texts.get(relative).zip(line.as_mut()) {
            // What was compiled is the file as it is now, with any edits by hand.
            let compiled = || wavelift_text::decode(&fs::read(&migrated).unwrap_or_default());
            let new = || original_lines(&wavelift_text::decode(before), &compiled());
            let lines = self.lines.entry(relative.to_owned()).or_insert_with(new);
            *line = *lines.get(line.checked_sub(1)? as usize)?;
        }
        *file = Some(original.display().to_string());
        Some(())
    }
}

/// For each line of `after`, the line of `before` that it stands for. Both count from 1.
fn original_lines(before: &str, after: &str) -> Vec<u32> {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let mut lines = Vec::new();
    for operation in TextDiff::from_slices(&old, &new).ops() {
        let (tag, mut from, to) = operation.as_tag_tuple();
        for index in to.clone() {
            // Where lines were added among rewritten ones, each takes the original that is most like it.
            let slack = (to.end - index).abs_diff(from.len());
            let found = match tag {
                DiffTag::Replace if slack > 0 => likest(
                    &old,
                    from.start..from.end.min(from.start + slack + 1),
                    new[index],
                ),
                DiffTag::Insert => None,
                _ => Some(from.start),
            };
            lines.push(found.unwrap_or(from.start).min(old.len().saturating_sub(1)) as u32 + 1);
            from.start = found
                .map_or(from.start, |found| found + 1)
                .min(from.end.saturating_sub(1))
                .max(from.start);
        }
    }
    lines
}

fn likest(old: &[&str], candidates: std::ops::Range<usize>, line: &str) -> Option<usize> {
    let likeness = |index: usize| (100.0 * TextDiff::from_chars(old[index], line).ratio()) as u32;
    let best = candidates
        .map(|index| (likeness(index), std::cmp::Reverse(index)))
        .max();
    best.filter(|(percent, _)| *percent >= 50)
        .map(|(_, index)| index.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn rewritten_lines_keep_their_originals_among_added_ones() {
        let before = "x = __shfl_sync(m, x, 0);\ncudaFree(p);\nreturn;\nasm(\"a\");\nend\n";
        let after = "#include <a.h>\nx = wavelift_shfl_sync(m, x, 0);\nhipFree(p);\nreturn;\nf();\ng();\nend\n";
        assert_eq!(super::original_lines(before, after), [1, 1, 2, 3, 4, 4, 5]);
    }
}
