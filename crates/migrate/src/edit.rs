//! Replacements of byte ranges. Whatever no edit covers comes through untouched.

use std::collections::BTreeMap;
use std::ops::Range;

/// Bytes of the original, and what takes their place.
pub type Edit = (Range<usize>, Vec<u8>);

pub struct Edits<'a> {
    original: &'a [u8],
    /// By start and then end, so that an insertion precedes a replacement at the same offset.
    edits: BTreeMap<(usize, usize), Vec<u8>>,
}

impl<'a> Edits<'a> {
    pub fn new(original: &'a [u8]) -> Self {
        Self {
            original,
            edits: BTreeMap::new(),
        }
    }

    /// Supersedes the edits that start inside `bytes`.
    pub fn replace(&mut self, bytes: Range<usize>, text: impl Into<Vec<u8>>) {
        let inside = self
            .edits
            .range((bytes.start, bytes.start + 1)..(bytes.end.max(bytes.start + 1), bytes.end + 1));
        let inside: Vec<_> = inside
            .map(|(&key, _)| key)
            .filter(|key| key.0 < bytes.end)
            .collect();
        for key in inside {
            self.edits.remove(&key);
        }
        self.edits.insert((bytes.start, bytes.end), text.into());
    }

    /// Goes after earlier insertions at the same offset.
    pub fn insert(&mut self, at: usize, text: impl AsRef<[u8]>) {
        self.edits
            .entry((at, at))
            .or_default()
            .extend(text.as_ref());
    }

    /// Goes before earlier insertions at the same offset.
    pub fn prepend(&mut self, at: usize, text: impl AsRef<[u8]>) {
        self.edits
            .entry((at, at))
            .or_default()
            .splice(..0, text.as_ref().iter().copied());
    }

    pub fn remove_insertion(&mut self, at: usize) {
        self.edits.remove(&(at, at));
    }

    /// `bytes` of the original, with the edits that start there applied.
    pub fn render(&self, bytes: Range<usize>) -> Vec<u8> {
        let mut text = Vec::with_capacity(bytes.len());
        let mut at = bytes.start;
        for (&(start, end), replacement) in
            self.edits.range((bytes.start, 0)..=(bytes.end, bytes.end))
        {
            if start >= at {
                text.extend(&self.original[at..start]);
                text.extend(replacement);
                at = end;
            }
        }
        text.extend(&self.original[at.min(bytes.end)..bytes.end]);
        text
    }

    /// The edits that take effect, in order.
    pub fn list(&self) -> Vec<Edit> {
        let mut list: Vec<Edit> = Vec::new();
        for (&(start, end), text) in &self.edits {
            if list.last().is_none_or(|(last, _)| last.end <= start) {
                list.push((start..end, text.clone()));
            }
        }
        list
    }

    /// The edited text, unless it is the original.
    pub fn finish(self) -> Option<Vec<u8>> {
        Some(self.render(0..self.original.len())).filter(|text| text != self.original)
    }
}
