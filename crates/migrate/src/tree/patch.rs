//! Changes as a patch in Git's format, which `patch -p1` reads too.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use diffy::{Line, Patch};
use serde::Serialize;

use super::Change;

/// How much a reviewer has to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DiffSize {
    /// The files that were there before and change.
    pub edited_files: usize,
    /// Lines that those gain.
    pub lines_added: usize,
    /// Lines that those lose.
    pub lines_removed: usize,
    /// Support files and the like.
    pub new_files: usize,
    /// Their lines.
    pub new_lines: usize,
}

/// Paths in the patch start at `top`.
pub fn render(changes: &[Change], top: &Path) -> (Vec<u8>, DiffSize) {
    let (mut text, mut size) = (Vec::new(), DiffSize::default());
    for change in changes {
        let path = change.path.strip_prefix(top).unwrap_or(&change.path);
        let (old, new) = (name("a", path), name("b", path));
        let patch =
            diffy::create_patch_bytes(change.before.as_deref().unwrap_or_default(), &change.after);
        let count = |wanted: fn(&Line<[u8]>) -> bool| {
            patch
                .hunks()
                .iter()
                .flat_map(diffy::Hunk::lines)
                .filter(|line| wanted(line))
                .count()
        };
        let added = count(|line| matches!(line, Line::Insert(_)));
        text.extend(format!("diff --git {old} {new}\n").bytes());
        if change.before.is_some() {
            text.extend(format!("--- {old}\n+++ {new}\n").bytes());
            size.edited_files += 1;
            size.lines_added += added;
            size.lines_removed += count(|line| matches!(line, Line::Delete(_)));
        } else {
            text.extend(format!("new file mode 100644\n--- /dev/null\n+++ {new}\n").bytes());
            size.new_files += 1;
            size.new_lines += added;
        }
        write_hunks(&patch, &mut text);
    }
    (text, size)
}

/// diffy's own form leaves out the space before an empty line, and cannot quote a name as Git does.
fn write_hunks(patch: &Patch<[u8]>, text: &mut Vec<u8>) {
    for hunk in patch.hunks() {
        text.extend(format!("@@ -{} +{} @@\n", hunk.old_range(), hunk.new_range()).bytes());
        for line in hunk.lines() {
            let (sign, bytes) = match line {
                Line::Context(bytes) => (b' ', bytes),
                Line::Delete(bytes) => (b'-', bytes),
                Line::Insert(bytes) => (b'+', bytes),
            };
            text.push(sign);
            text.extend(*bytes);
            if !bytes.ends_with(b"\n") {
                text.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

/// In C's quotes, unless it is plain.
fn name(side: &str, path: &Path) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let bytes = path.as_os_str().as_bytes();
    let escaped = bytes.iter().map(|byte| match byte {
        _ if is_plain(byte) || *byte == b' ' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    let quote = if bytes.iter().all(is_plain) { "" } else { "\"" };
    format!("{quote}{side}/{}{quote}", escaped.collect::<String>())
}
