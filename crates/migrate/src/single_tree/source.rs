//! Sorts the HIP edits of one source into those that need no change to it, and the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::conditions::{Sides, condition_at, is_indifferent, widen};
use super::headers::{Needs, Target};
use super::names::{LAUNCH_BOUNDS, Names, Treatment, is_compilers, is_ours};
use super::{FOR_HIP, Rewritten, torch};
use crate::edit::Edits;
use crate::hip::{self, PortedFile};
use crate::outcome::File;
use crate::syntax::{Kind, Source};
use crate::tree::{Entry, SUPPORT_FOLDER};
use crate::{api, codes};

struct Sorter<'a> {
    entry: &'a Entry,
    source: &'a Source,
    names: &'a Names,
    sides: Sides,
    /// What the file gets.
    edits: Edits<'a>,
    /// Every edit but the added includes and the marks: what the HIP side of a twin reads.
    as_hip: Edits<'a>,
    /// Whole lines that are written once for each side.
    twins: Vec<Range<usize>>,
    /// For the top of the file: directives of the HIP build, and macros of the CUDA build.
    for_hip: BTreeSet<String>,
    for_cuda: BTreeMap<String, String>,
    /// The support headers that the HIP back end would have added to the file.
    wanted: BTreeSet<&'static str>,
    /// Whether its code uses what only a support header supplies.
    is_incomplete: bool,
    needs: Needs,
}

pub fn rewrite(entry: &Entry, source: &Source, ported: &PortedFile, names: &Names) -> Rewritten {
    let mut file = Sorter {
        entry,
        source,
        names,
        sides: Sides::of(source),
        edits: Edits::new(&source.bytes),
        as_hip: Edits::new(&source.bytes),
        twins: Vec::new(),
        for_hip: BTreeSet::new(),
        for_cuda: BTreeMap::new(),
        wanted: BTreeSet::new(),
        is_incomplete: false,
        needs: Needs::default(),
    };
    for (bytes, text) in &ported.edits {
        let text = if bytes.is_empty() {
            file.take_additions(text)
        } else {
            text
        };
        if source.bytes[bytes.clone()] != *text {
            file.sort(bytes.clone(), text);
        }
    }
    file.note_libraries();
    file.write_twins();
    file.write_opening();

    let mut findings = ported.findings.clone();
    findings.retain(|finding| {
        let line = finding.line.unwrap_or(1);
        let tokens = source
            .tokens
            .partition_point(|token| source.line_at(token.start as usize) < line);
        let mut on_line =
            (tokens..source.tokens.len()).take_while(|&token| source.line(token) == line);
        // The HIP sides of an earlier run's twins have warps of 32 lanes like the rest.
        let is_twin = finding.code == codes::EXISTING_HIP.name
            && on_line.any(|token| mentions_ours(source.text(token)));
        file.sides.hipcc_sees(tokens) && !is_twin
    });
    if names.is_torch {
        findings.extend(torch::check(entry, source));
    }
    let text = file.edits.finish();
    (File { text, findings }, file.needs)
}

impl Sorter<'_> {
    /// The first token that does not end before `offset`.
    fn token_at(&self, offset: usize) -> usize {
        let tokens = &self.source.tokens;
        tokens.partition_point(|token| token.end as usize <= offset)
    }

    /// Takes the includes and marks off the front of an insertion.
    fn take_additions<'t>(&mut self, mut text: &'t [u8]) -> &'t [u8] {
        loop {
            let end = |close: &[u8]| {
                text.windows(close.len())
                    .position(|part| part == close)
                    .map(|at| at + close.len())
            };
            if text.starts_with(b"#include ")
                && let Some(end) = end(b"\n")
            {
                let line = String::from_utf8_lossy(text[..end].trim_ascii()).into_owned();
                match Target::of(&line["#include ".len()..]) {
                    Some(Target::Support(header)) => self.wanted.insert(header),
                    Some(target) if !self.names.is_torch => self.needs.implicit.insert(target),
                    _ => self.for_hip.insert(line),
                };
                text = &text[end..];
            } else if text.trim_ascii_start().starts_with(b"/* wavelift:")
                && let Some(end) = end(b"*/ ")
            {
                text = &text[end..];
            } else {
                return text;
            }
        }
    }

    fn sort(&mut self, bytes: Range<usize>, text: &[u8]) {
        let source = self.source;
        let token = self.token_at(bytes.start);
        let is_token = source.span(token) == bytes;
        let (old, new) = (&source.bytes[bytes.clone()], String::from_utf8_lossy(text));
        let is_name = |text: &str| {
            !text.is_empty()
                && text
                    .chars()
                    .all(|part| part.is_ascii_alphanumeric() || part == '_')
        };
        let cuda = source.text(token);
        if is_token && source.is(token, Kind::Header) {
            return self.include(token, &new);
        }
        if bytes.is_empty() {
            self.as_hip.insert(bytes.start, text);
        } else {
            self.as_hip.replace(bytes.clone(), text);
        }
        let is_defined_here = matches!(source.before(token, 1), "define" | "undef");
        let is_pasted = source.text(token + 1) == "##";
        let is_listed = (api::name(cuda).is_some() || cuda == LAUNCH_BOUNDS)
            && !hip::depends_on_place(cuda, &new);
        if is_token && is_listed && is_name(&new) && !is_defined_here && !is_pasted {
            return self.name(token, &new);
        }
        if !self.sides.hipcc_sees(token) {
            return;
        }
        self.is_incomplete |= mentions_ours(&new);
        let without_spaces = old.iter().filter(|byte| !byte.is_ascii_whitespace());
        let fills_with_zeros = new.split(", 0").all(str::is_empty)
            && source.text(token + usize::from(!bytes.is_empty())) == "}";
        if old.trim_ascii() == b"register" && text.is_empty() && !self.names.is_torch {
            self.needs.has_register = true;
        } else if bytes.is_empty() && is_ours(&new) && is_name(new.trim_end()) {
            self.for_cuda
                .insert(new.trim_end().to_owned(), String::new());
            self.edits.insert(bytes.start, text);
        } else if without_spaces.eq(text) || fills_with_zeros || old.trim_ascii() == b"register" {
            // These mean to nvcc what they replace.
            self.edits.replace(bytes, text);
        } else {
            self.twin(bytes);
        }
    }

    fn name(&mut self, token: usize, hip: &str) {
        let (source, cuda) = (self.source, self.source.text(token));
        let treatment = self.names.treatment(cuda, hip);
        let is_changed = self.sides.hipcc_sees(token) && treatment != Treatment::Leave;
        self.is_incomplete |= is_changed && is_ours(hip);
        match treatment {
            _ if !self.sides.hip_build_sees(token) => {}
            Treatment::Leave => {}
            Treatment::Alias => drop(self.needs.aliases.insert(cuda.to_owned(), hip.to_owned())),
            Treatment::LocalAlias => self.for_hip.extend([format!("#define {cuda} {hip}")]),
            _ if !self.sides.hipcc_sees(token) || self.sides.is_aware(source, token) => {}
            _ => match condition_at(source, token) {
                Some(directive)
                    if treatment == Treatment::Guard
                        && is_indifferent(source, directive, is_compilers) => {}
                Some(directive) => widen(source, &mut self.edits, directive, token, hip),
                None if treatment == Treatment::Guard => self.twin(source.span(token)),
                None => {
                    self.for_cuda.insert(hip.to_owned(), cuda.to_owned());
                    self.edits.replace(source.span(token), hip);
                }
            },
        }
    }

    fn include(&mut self, token: usize, spelling: &str) {
        let source = self.source;
        let path = source.text(token).trim_matches(['<', '>', '"']);
        let is_plain = path.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let target = Target::of(spelling);
        if !self.sides.hip_build_sees(token) || (self.names.is_torch && torch::maps_header(path)) {
            return;
        }
        let spelling = match target {
            Some(target) if is_plain && !self.names.is_torch => {
                self.needs.stand_ins.insert(path.to_owned(), target);
                return;
            }
            Some(Target::Support(header)) => self.support(header),
            _ => spelling.to_owned(),
        };
        if condition_at(source, token).is_none() {
            self.as_hip.replace(source.span(token), spelling);
            self.twin(source.span(token));
        }
    }

    /// How this file names a support header.
    fn support(&mut self, header: &'static str) -> String {
        self.needs.support.insert(header);
        let name = if self.names.is_torch {
            torch::forwarder(header)
        } else {
            header.to_owned()
        };
        format!("\"{}\"", self.entry.route_to_support().join(name).display())
    }

    fn note_libraries(&mut self) {
        let source = self.source;
        for include in source.includes() {
            if !self.entry.local_includes.contains(&include.token)
                && self.sides.hip_build_sees(include.token)
            {
                self.needs
                    .note_include(&String::from_utf8_lossy(include.path));
            }
        }
        for (token, name) in source.names() {
            self.needs.reads_warp_size_field |=
                name == "warpSize" && matches!(source.before(token, 1), "." | "->");
            // PyTorch puts HIP's header where a support header would have come.
            if self.names.is_torch && !torch::maps(name) && self.sides.hip_build_sees(token) {
                let support = torch::support_for(name);
                self.wanted.extend(support.map(hip::front_door));
                self.is_incomplete |= support.is_some();
            }
            self.needs.tests_use_rocm |= name == "USE_ROCM";
        }
    }

    /// Grows `bytes` to whole lines that split no token, comment or directive.
    fn twin(&mut self, bytes: Range<usize>) {
        let source = self.source;
        let mut first = self
            .token_at(bytes.start)
            .min(source.tokens.len().saturating_sub(1));
        let mut last = self.token_at(bytes.end.saturating_sub(1)).max(first);
        if source.span(first).start > bytes.start {
            first = first.saturating_sub(1);
        }
        let start = loop {
            let from = first
                .checked_sub(1)
                .map_or(source.start(), |before| source.span(before).end);
            match line_starts(source, from..source.span(first).start).last() {
                Some(start) => break start,
                None if first == 0 => break source.start(),
                None => first -= 1,
            }
        };
        let end = loop {
            let gap = source.span(last).end..source.span(last + 1).start;
            match line_starts(source, gap).next() {
                Some(end) => break end,
                None if last + 1 >= source.tokens.len() => break source.bytes.len(),
                None => last += 1,
            }
        };
        match self.twins.last_mut() {
            Some(earlier) if earlier.end >= start => earlier.end = earlier.end.max(end),
            _ => self.twins.push(start..end),
        }
    }

    fn write_twins(&mut self) {
        let newline = self.source.newline();
        for lines in std::mem::take(&mut self.twins) {
            let ending = if self.source.bytes[lines.clone()].ends_with(b"\n") {
                ""
            } else {
                newline
            };
            // An insertion at the very end belongs to the next line.
            let inside = lines.start..lines.end - usize::from(ending.is_empty());
            let last = &self.source.bytes[inside.end..lines.end];
            let for_hip = [&self.as_hip.render(inside), last].concat();
            let mut for_hip: Vec<_> = for_hip.split_inclusive(|&byte| byte == b'\n').collect();
            // Several of CUDA's headers may become one.
            for_hip.dedup_by(|later, earlier| later == earlier && later.starts_with(b"#include"));
            let text = [
                format!("#ifdef {FOR_HIP}{newline}").as_bytes(),
                &for_hip.concat(),
                format!("{ending}#else{newline}").as_bytes(),
                &self.source.bytes[lines.clone()],
                format!("{ending}#endif{newline}").as_bytes(),
            ]
            .concat();
            self.edits.remove_insertion(lines.start);
            self.edits.replace(lines, text);
        }
    }

    fn write_opening(&mut self) {
        let source = self.source;
        let mut wanted = std::mem::take(&mut self.wanted);
        if self.names.is_torch {
            // Every support header brings the prelude.
            wanted.remove(hip::PRELUDE);
            let has_one = source
                .includes()
                .next()
                .is_some_and(|first| mentions_ours(source.text(first.token)));
            if self.is_incomplete && wanted.is_empty() && !has_one {
                wanted.insert(hip::PRELUDE);
            }
            for header in wanted {
                let line = format!("#include {}", self.support(header));
                self.for_hip.insert(line);
            }
        } else {
            self.needs
                .implicit
                .extend(wanted.into_iter().map(Target::Support));
        }
        let text = String::from_utf8_lossy(&source.bytes);
        let is_new = |line: &String| !text.lines().any(|own| own == line);
        let for_cuda = self
            .for_cuda
            .iter()
            .map(|(name, value)| format!("#define {name} {value}").trim_end().to_owned());
        let for_cuda: Vec<_> = for_cuda.filter(is_new).collect();
        // Includes come before definitions, which must not reach into them.
        let (includes, definitions): (Vec<_>, Vec<_>) =
            (std::mem::take(&mut self.for_hip).into_iter().filter(is_new))
                .partition(|line| line.starts_with("#include"));
        let mut lines = [includes, definitions].concat();
        match (lines.is_empty(), for_cuda.is_empty()) {
            (true, true) => return,
            (true, false) => lines.push(format!("#ifndef {FOR_HIP}")),
            (false, is_alone) => {
                lines.insert(0, format!("#ifdef {FOR_HIP}"));
                lines.extend((!is_alone).then(|| "#else".to_owned()));
            }
        }
        lines.extend(for_cuda);
        lines.extend(["#endif".to_owned(), String::new()]);
        self.edits
            .prepend(hip::include_place(source), lines.join(source.newline()));
    }
}

fn mentions_ours(text: &str) -> bool {
    text.to_ascii_lowercase().contains(SUPPORT_FOLDER)
}

/// Where lines start in a `gap` between tokens, but for within comments and after backslashes.
fn line_starts(source: &Source, gap: Range<usize>) -> impl Iterator<Item = usize> {
    let bytes = &source.bytes[..gap.end];
    let mut at = gap.start;
    std::iter::from_fn(move || {
        while at < gap.end {
            let length = crate::syntax::blank(&bytes[at..]);
            at += length.unwrap_or(1);
            if length.is_none() && bytes[at - 1] == b'\n' {
                return Some(at);
            }
        }
        None
    })
}
