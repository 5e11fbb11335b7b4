//! The lines of the CUDA source behind those of a port.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use similar::{DiffTag, TextDiff};
use wavelift_diagnostic::Finding;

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

    pub fn map_line(&mut self, file: &mut String, line: &mut u32) {
        let (mut original, mut number) = (Some(file.clone()), Some(*line));
        self.map_place(&mut original, &mut number);
        if let Some(place) = original.zip(number) {
            (*file, *line) = place;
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
    fn lines_lead_back_past_insertions_and_rewrites() {
        let lines = super::original_lines("a\nb\nc\nd", "include\nA\nb\nnew\nc\nd");
        assert_eq!(lines, [1, 1, 2, 3, 3, 4]);
    }

    #[test]
    fn rewritten_lines_keep_their_originals_among_added_ones() {
        let before = "x = __shfl_sync(m, x, 0);\ncudaFree(p);\nreturn;\nasm(\"a\");\nend\n";
        let after = "#include <a.h>\nx = wavelift_shfl_sync(m, x, 0);\nhipFree(p);\nreturn;\nf();\ng();\nend\n";
        assert_eq!(super::original_lines(before, after), [1, 1, 2, 3, 4, 4, 5]);
    }
}
