//! Puts the migrated statements of a Makefile or CMake file behind the switch, beside the old ones.

use super::headers::{CMAKE_MODULE, MAKE_MODULE, Needs};
use super::statements::{
    Control, Statement, control, differences, either_for_cmake, either_for_make, is_message,
    make_test, mentions_hip, split, statements, with_both_languages,
};
use super::{Rewritten, SWITCH};
use crate::build::{self, BuildFile, System};
use crate::codes;
use crate::hip::PortedFile;
use crate::outcome::File;
use crate::tree::{Entry, Input, SUPPORT_FOLDER};

struct Writer<'a> {
    system: System,
    entry: &'a Entry,
    newline: &'static str,
    original: &'a str,
    text: String,
    /// The line of the original that comes next.
    line: u32,
    /// For each open condition, whether it already tells HIP from CUDA.
    open: Vec<bool>,
    /// Whether every path through a CMake file has included the module by now.
    has_module: bool,
    file: File,
}

pub fn rewrite(input: &Input, entry: &Entry, build: &BuildFile, ported: &PortedFile) -> Rewritten {
    let decode = |bytes: &[u8]| -> String { bytes.iter().copied().map(char::from).collect() };
    let mark = if build.bytes.starts_with(b"\xEF\xBB\xBF") {
        3
    } else {
        0
    };
    let original = decode(&build.bytes[mark..]);
    let module = |name| format!("{SUPPORT_FOLDER}/{name}");
    let migrated = ported.text.as_ref().map_or(original.clone(), |text| {
        decode(text.strip_prefix(&build.bytes[..mark]).unwrap_or(text))
            .replace(&module(build::CMAKE_MODULE), &module(CMAKE_MODULE))
    });
    let mut writer = Writer {
        system: build.system,
        entry,
        newline: if original.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        },
        original: &original,
        text: String::new(),
        line: 1,
        open: Vec::new(),
        has_module: false,
        file: File::default(),
    };
    let (old, new) = (
        statements(build.system, &original),
        statements(build.system, &migrated),
    );
    let mut done = 0;
    for (removed, inserted) in differences(&old, &new) {
        writer.copy(&old[done..removed.start]);
        done = removed.end;
        writer.replace(&old[removed], &new[inserted]);
    }
    writer.copy(&old[done..]);
    if build.system == System::Make
        && ported.text.is_some()
        && !original.contains(&module(MAKE_MODULE))
    {
        let route = decode(
            entry
                .route_to_support()
                .join(MAKE_MODULE)
                .as_os_str()
                .as_encoded_bytes(),
        );
        writer.open_makefile(&route);
    } else if is_top_cmake_file(input, entry) && !original.contains(&format!("option({SWITCH}")) {
        writer.declare_option();
    }

    let mut needs = Needs::default();
    let modules = [MAKE_MODULE, CMAKE_MODULE].into_iter();
    needs
        .support
        .extend(modules.filter(|name| writer.text.contains(&module(name))));
    let mut file = writer.file;
    file.findings.extend(ported.findings.iter().cloned());
    let bytes = writer.text.chars().map(|byte| byte as u8);
    file.text = (writer.text != original)
        .then(|| build.bytes[..mark].iter().copied().chain(bytes).collect());
    (file, needs)
}

fn is_top_cmake_file(input: &Input, entry: &Entry) -> bool {
    const NAME: &str = "CMakeLists.txt";
    let mut above = entry
        .path
        .ancestors()
        .skip(2)
        .take_while(|folder| folder.starts_with(input.root()));
    entry.path.ends_with(NAME) && !above.any(|folder| folder.join(NAME).exists())
}

impl Writer<'_> {
    fn copy(&mut self, statements: &[Statement]) {
        for statement in statements {
            self.text.push_str(statement);
            self.pass(statement);
        }
    }

    /// Moves past a statement of the original.
    fn pass(&mut self, statement: Statement) {
        let control = control(self.system, statement);
        if matches!(control, Some(Control::Opens | Control::Continues)) {
            // A widened condition names the switch too, but its body is for both sides.
            let is_widened = statement.contains(&format!("NOT {SWITCH} AND ("))
                || statement.contains(&make_test());
            let is_aware = mentions_hip(statement) && !is_widened;
            if is_aware && !statement.contains(SWITCH) && self.file.findings.is_empty() {
                let finding = codes::EXISTING_HIP.finding(
                    "this build already has a switch for HIP, and both of its branches were left as they are",
                    format!("set {SWITCH}=1 together with it"),
                );
                self.file
                    .findings
                    .push(finding.at(&self.entry.shown, self.line));
            }
            let was_aware = control == Some(Control::Continues) && self.open.pop() == Some(true);
            self.open.push(is_aware || was_aware);
        } else if control.is_some() {
            self.open.pop();
        }
        self.line += statement.matches('\n').count() as u32;
    }

    fn replace(&mut self, old: &[Statement], new: &[Statement]) {
        let system = self.system;
        let is_control = |statement: &Statement| control(system, statement).is_some();
        let count = |side: &[Statement]| side.iter().copied().filter(is_control).count();
        if count(old) != count(new) {
            if self.is_balanced(old) && self.is_balanced(new) {
                return self.twin(old, new);
            }
            self.refuse();
            return self.copy(old);
        }
        for (old, new) in split(old, is_control).zip(split(new, is_control)) {
            self.twin(old.0, new.0);
            if let (Some(old), Some(new)) = (old.1, new.1) {
                self.condition(old, new);
            }
        }
    }

    fn is_balanced(&self, statements: &[Statement]) -> bool {
        let mut controls = statements
            .iter()
            .filter_map(|statement| control(self.system, statement));
        let depth = controls.try_fold(0u32, |depth, control| match control {
            Control::Opens => Some(depth + 1),
            Control::Continues => (depth > 0).then_some(depth),
            Control::Closes => depth.checked_sub(1),
        });
        depth == Some(0)
    }

    fn refuse(&mut self) {
        let finding = codes::BUILD_STEP.finding(
            "this statement is for CUDA alone, and cannot be put behind the switch by itself",
            format!("write what it should do when {SWITCH} is set; `wavelift migrate` without --single-tree shows that"),
        );
        self.file
            .findings
            .push(finding.at(&self.entry.shown, self.line));
    }

    fn twin(&mut self, old: &[Statement], new: &[Statement]) {
        let is_present = |statement: &Statement| self.original.contains(statement.trim());
        if old == new || self.open.contains(&true) || (old.is_empty() && new.iter().all(is_present))
        {
            return self.copy(old);
        }
        if old.iter().chain(new).all(|statement| is_message(statement)) {
            return self.copy(old);
        }
        if let Some(both) = with_both_languages(old, new, self.original) {
            self.text += &both;
            self.line += old.concat().matches('\n').count() as u32;
            return;
        }
        let includes_module = |statement: &Statement| statement.contains(CMAKE_MODULE);
        let has_module = self.has_module;
        self.has_module |= self.open.is_empty() && new.iter().any(includes_module);
        let is_idle = |statement: &Statement| {
            statement.trim().is_empty() || (has_module && includes_module(statement))
        };
        let new = if new.iter().all(is_idle) { &[] } else { new };
        let first = old.first().or(new.first()).copied().unwrap_or_default();
        let indent = &first[..first.len() - first.trim_start_matches([' ', '\t']).len()];
        let (indent, step, [when, unless, otherwise, end]) = match self.system {
            // A tab would make a recipe of a condition.
            System::Make => (
                if indent.contains('\t') { "" } else { indent },
                "",
                [
                    format!("ifeq ($({SWITCH}),1)"),
                    format!("ifneq ($({SWITCH}),1)"),
                    "else".into(),
                    "endif".into(),
                ],
            ),
            System::CMake => (
                indent,
                if self.original.contains("\n\t") {
                    "\t"
                } else {
                    "  "
                },
                [
                    format!("if({SWITCH})"),
                    format!("if(NOT {SWITCH})"),
                    "else()".into(),
                    "endif()".into(),
                ],
            ),
        };
        let newline = self.newline;
        // Only a statement's first line is indented: the others may be within a string.
        let body = |side: &[Statement]| -> String {
            let lines = side.iter().map(|one| {
                format!(
                    "{step}{one}{}",
                    if one.ends_with('\n') { "" } else { newline }
                )
            });
            lines.collect()
        };
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push_str(newline);
        }
        self.text += &match (old.is_empty(), new.is_empty()) {
            (true, true) => return,
            (true, false) => format!("{indent}{when}{newline}{}", body(new)),
            (false, true) => format!("{indent}{unless}{newline}{}", body(old)),
            (false, false) => format!(
                "{indent}{when}{newline}{}{indent}{otherwise}{newline}{}",
                body(new),
                body(old)
            ),
        };
        self.text += &format!("{indent}{end}{newline}");
        self.line += old.concat().matches('\n').count() as u32;
    }

    /// A statement that opens, continues or closes a block cannot be written twice.
    fn condition(&mut self, old: Statement, new: Statement) {
        let either = match self.system {
            _ if old == new || self.open.contains(&true) || mentions_hip(old) => {
                Some(old.to_owned())
            }
            System::Make => either_for_make(old, new),
            System::CMake => either_for_cmake(old, new),
        };
        if either.is_none() {
            self.refuse();
        }
        self.text += either.as_deref().unwrap_or(old);
        self.pass(old);
    }

    /// Goes after the comment that the file starts with.
    fn open_makefile(&mut self, module: &str) {
        let comment: usize = (self.text.split_inclusive('\n'))
            .take_while(|line| line.starts_with('#') && line.ends_with('\n'))
            .map(str::len)
            .sum();
        let has_gap = self.text[comment..].starts_with(self.newline);
        let lines = [
            format!("# `make {SWITCH}=1` builds for AMD GPUs."),
            format!("ifeq ($({SWITCH}),1)"),
            format!("include $(dir $(lastword $(MAKEFILE_LIST))){module}"),
            "endif".to_owned(),
            self.newline.to_owned(),
        ];
        let at = if has_gap {
            comment + self.newline.len()
        } else {
            0
        };
        self.text.insert_str(at, &lines.join(self.newline));
    }

    fn declare_option(&mut self) {
        let commands = build::cmake_commands(&self.text);
        let first = commands
            .first()
            .filter(|(name, _)| name == "cmake_minimum_required");
        let line_end =
            first.and_then(|(_, bytes)| Some(bytes.end + self.text[bytes.end..].find('\n')? + 1));
        let line = format!(
            "option({SWITCH} \"Build for AMD GPUs with HIP\" OFF){}",
            self.newline
        );
        self.text.insert_str(line_end.unwrap_or(0), &line);
    }
}
