//! The SYCL back end. `project` and `outline` say what the code is; each other module is one pass.

mod barriers;
mod conditions;
mod form;
mod groups;
mod guards;
mod includes;
mod launch;
mod names;
mod outline;
mod project;
mod ptx;
mod qualifiers;
mod reals;
mod support;
mod table;
mod variables;
mod work_items;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use self::outline::{Outline, Side};
use self::project::{Project, Unit, node};
use crate::hip::{self, Rewriter};
use crate::outcome::{self, Outcome};
use crate::symbols::Index;
use crate::syntax::Source;
use crate::tree::{Content, Entry, Input};
use crate::{api, build, codes, parallel};

pub use self::support::FLAGS;

/// Also gives the `.cu` files of `input` the extension of C++, which compilers go by.
pub fn port(input: &mut Input) -> Outcome {
    let extension = unused_extension(&input.entries);
    let outcome = rewrite(input, extension);
    for entry in input
        .entries
        .iter_mut()
        .filter(|entry| entry.source().is_some())
    {
        for path in [&mut entry.relative].into_iter().chain(&mut entry.link) {
            if path.extension().is_some_and(|own| own == "cu") {
                path.set_extension(extension);
            }
        }
    }
    outcome
}

/// With an extension of their own, the sources keep their own rules and patterns in build files.
fn unused_extension(entries: &[Entry]) -> &'static str {
    let is_used = |extension: &str| {
        entries.iter().any(|entry| match &entry.content {
            Content::Build(file) => build::sycl::names_extension(file, extension),
            _ => entry.path.extension().is_some_and(|own| own == extension),
        })
    };
    let mut usual = ["cpp", "cxx", "cc"].into_iter();
    usual
        .find(|extension| !is_used(extension))
        .unwrap_or("sycl.cpp")
}

fn rewrite(input: &Input, extension: &str) -> Outcome {
    let sources: Vec<_> = input.entries.iter().map(Entry::source).collect();
    let index = Index::new(&sources);
    let project = Project::new(&input.entries, &index);
    let files = parallel::map(project.units.len(), |place| {
        let unit = &project.units[place];
        let mut file = File {
            text: Rewriter::new(&input.entries[unit.number], unit.source, &index),
            source: unit.source,
            outline: &unit.outline,
            unit,
            project: &project,
            preamble: BTreeSet::new(),
        };
        guards::claim(&mut file);
        hip::guards::check_capability(&mut file.text);
        let matches = hip::rules::claim(&mut file.text, &input.rules);
        let uses = index.cuda_uses(unit.number, unit.source);
        work_items::rewrite(&mut file);
        variables::rewrite_uses(&mut file);
        names::rewrite(
            &mut file,
            &uses.into_iter().map(|(token, _)| token).collect(),
        );
        qualifiers::rewrite(&mut file);
        variables::rewrite_declarations(&mut file);
        ptx::rewrite(&mut file);
        launch::rewrite(&mut file);
        barriers::rewrite(&mut file);
        hip::rules::rewrite(&mut file.text, &input.rules, &matches);
        includes::replace(&mut file, extension);
        file
    });
    let with_support = files.iter().filter(|file| !file.text.support.is_empty());
    let with_sycl = project
        .files
        .above(with_support.map(|file| file.unit.number));
    let c_sources = files.iter().filter(|file| {
        file.text.has_extension("c") && !project.files.is_included(file.unit.number)
    });
    let read_as_c = project.files.below(c_sources.map(|file| file.unit.number));
    let mut outcome = Outcome::default();
    outcome
        .files
        .resize_with(input.entries.len(), Default::default);
    let mut needed = HashSet::new();
    for mut file in files {
        let number = file.unit.number;
        // SYCL's headers go before any macro of the project's can disturb them.
        let is_shared_with_c = read_as_c.contains(&number);
        if with_sycl.contains(&number) && !project.files.is_included(number) && !is_shared_with_c {
            file.need(support::PRELUDE);
        }
        if is_shared_with_c {
            file.refuse_c();
        }
        includes::add(&mut file, is_shared_with_c);
        needed.extend(&file.text.support);
        let hip::PortedFile { text, findings, .. } = file.text.finish();
        outcome.files[number] = outcome::File { text, findings };
    }
    for (entry, file) in input.entries.iter().zip(&mut outcome.files) {
        if let (Content::Build(script), false) = (&entry.content, support::is_header(entry)) {
            let module = entry
                .route_to_support()
                .join(support::FOLDER)
                .join(support::MODULE);
            let migrated = build::sycl::migrate(script, &entry.shown, &module, extension);
            needed.extend(
                migrated
                    .uses_module
                    .then_some([support::MODULE, support::PRELUDE])
                    .iter()
                    .flatten(),
            );
            (file.text, file.findings) = (migrated.text, migrated.findings);
        }
    }
    let headers = support::closure(needed).into_iter();
    outcome.added = headers.map(|(path, text)| (path, text.into())).collect();
    outcome
}

/// The table's own copy of `cuda`, a name or a header, and what it becomes, in words.
pub fn explain(cuda: &str) -> Option<(&'static str, String)> {
    if let Some((word, meaning)) = qualifiers::MEANINGS.iter().find(|(word, _)| *word == cuda) {
        return Some((word, format!("In SYCL {meaning}.")));
    }
    if let Some(header) = api::header(cuda.as_bytes()) {
        let place = support::place(includes::header_for(header.library)?);
        return Some((
            header.cuda,
            format!("In SYCL it becomes {}.", place.display()),
        ));
    }
    let (name, rows) = table::entry(cuda)?;
    let mut forms: Vec<_> = rows
        .iter()
        .filter_map(|row| row.form.as_deref())
        .map(form::readable)
        .collect();
    forms.dedup();
    let text = match &forms[..] {
        [] => "It has no counterpart in SYCL.".to_owned(),
        _ => format!("In SYCL it becomes {}.", forms.join(", or ")),
    };
    Some((
        name,
        rows[0]
            .note()
            .map_or(text.clone(), |note| format!("{text}\n{note}")),
    ))
}

/// One source on its way to SYCL.
struct File<'a> {
    text: Rewriter<'a>,
    source: &'a Source,
    outline: &'a Outline<'a>,
    unit: &'a Unit<'a>,
    project: &'a Project<'a>,
    /// Declarations that go after the support headers.
    preamble: BTreeSet<String>,
}

impl File<'_> {
    fn need(&mut self, header: &'static str) {
        self.text.support.insert(header);
    }

    /// The migrated text of `tokens`. Bytes that are not UTF-8 can only be in comments and strings.
    fn render(&self, tokens: Range<usize>) -> Vec<u8> {
        self.text.edits.render(self.source.span_of(tokens))
    }

    fn replace(&mut self, tokens: Range<usize>, text: impl Into<Vec<u8>>) {
        self.text.edits.replace(self.source.span_of(tokens), text);
    }

    /// Takes the spaces after `tokens` along, and their line if nothing else is on it.
    fn remove(&mut self, tokens: Range<usize>) {
        let Range { start, end } = self.source.span_of(tokens.clone());
        let bytes = &self.source.bytes;
        let end = end
            + bytes[end..]
                .iter()
                .take_while(|byte| b" \t".contains(byte))
                .count();
        let newline = self.source.newline().as_bytes();
        let is_line = bytes[..start].ends_with(b"\n")
            && bytes[end..].starts_with(newline)
            && self.source.directive_at(tokens.start).is_none();
        self.text
            .edits
            .replace(start..end + if is_line { newline.len() } else { 0 }, "");
    }

    /// What starts a new line with the indentation of the line of `token`, also within a macro.
    fn line_break(&self, token: usize) -> String {
        let before = &self.source.bytes[..self.source.span(token).start];
        let line = before
            .rsplit(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        let indent = line.iter().take_while(|byte| b" \t".contains(byte));
        let splice = self.source.directive_at(token).map_or("", |_| " \\");
        let indent: String = indent.map(|&byte| char::from(byte)).collect();
        format!("{splice}{}{indent}", self.source.newline())
    }

    /// Whether a kernel may run the code at `token`.
    fn is_on_device(&self, token: usize) -> bool {
        self.outline
            .owner(token)
            .is_some_and(|owner| match owner.side {
                Side::Host => false,
                Side::Macro => self.project.on_device.contains(node(self.source, owner)),
                _ => true,
            })
    }

    fn is_in_host_function(&self, token: usize) -> bool {
        self.outline
            .owner(token)
            .is_some_and(|owner| owner.side == Side::Host)
    }

    /// Marks and reports a construct of the language that stays as it was.
    fn refuse(&mut self, token: usize, cause: &str, remedy: &str) {
        self.text
            .refuse(token, codes::UNSUPPORTED_CONSTRUCT.finding(cause, remedy));
    }

    fn refuse_c(&mut self) {
        if self.text.has_extension("c") && !self.text.support.is_empty() {
            let finding = codes::UNSUPPORTED_CONSTRUCT.finding(
                "this C source uses CUDA, and SYCL is for C++ only",
                "compile it as C++, and declare its functions extern \"C\"",
            );
            self.text.report(0, finding);
        }
    }
}
