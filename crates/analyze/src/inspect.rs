//! Reads every kernel of a file.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_arch::Target;
use wavelift_codeobj::{Bundle, Error as CodeError, demangle, find_bundles};

use crate::object::Object;
use crate::ranking::{advise, by_rank};
use crate::subject::Subject;
use crate::{Disassembled, Error, Inspection, KernelReport};

/// What to inspect. Start from `Options::default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only these targets; all if it is empty.
    pub targets: Vec<Target>,
    /// Only kernels whose name, mangled or not, holds this text.
    pub kernel: Option<String>,
    pub disassemble: bool,
}

/// Inspects an executable, a library, an object file, a bundle or a code object. `file` is only a
/// name for the report. A file without GPU code gives no kernels and no skipped targets.
pub fn inspect(file: &str, bytes: &[u8], options: &Options) -> Result<Inspection, Error> {
    let mut inspector = Inspector {
        options,
        names: FxHashMap::default(),
        reported: FxHashMap::default(),
        inspection: Inspection {
            file: file.to_owned(),
            ..Inspection::default()
        },
    };
    for member in members(bytes)? {
        for bundle in find_bundles(member)? {
            inspector.bundle(&bundle?)?;
        }
    }
    let mut inspection = inspector.inspection;
    (inspection.kernels).sort_by(|a, b| (&a.name, a.target).cmp(&(&b.name, b.target)));
    inspection.findings.sort_by(by_rank);
    inspection.skipped_targets.sort();
    inspection.skipped_targets.dedup();
    Ok(inspection)
}

/// The object files of a static library, or else the file itself.
fn members(bytes: &[u8]) -> Result<Vec<&[u8]>, CodeError> {
    let Some(mut rest) = bytes.strip_prefix(b"!<arch>\n") else {
        return Ok(vec![bytes]);
    };
    let mut members = Vec::new();
    while !rest.is_empty() {
        let member = rest.split_at_checked(60).and_then(|(header, rest)| {
            let len: usize = str::from_utf8(&header[48..58]).ok()?.trim().parse().ok()?;
            Some((
                rest.get(..len)?,
                rest.get(len + len % 2..).unwrap_or_default(),
            ))
        });
        let (member, after) = member.ok_or(CodeError::Truncated("a member of the archive"))?;
        members.extend(member.starts_with(b"\x7fELF").then_some(member));
        rest = after;
    }
    Ok(members)
}

struct Inspector<'a> {
    options: &'a Options,
    /// Demangled names, which all targets share.
    names: FxHashMap<String, String>,
    /// The places in the report of each symbol's kernels.
    reported: FxHashMap<String, Vec<usize>>,
    inspection: Inspection,
}

impl Inspector<'_> {
    fn bundle(&mut self, bundle: &Bundle) -> Result<(), Error> {
        let entries = bundle.entries().iter();
        let siblings: Vec<_> = entries
            .clone()
            .filter_map(|one| one.target_id.target())
            .collect();
        for entry in entries {
            match entry.target_id.target() {
                Some(target) if self.options.wants_target(target) => {
                    self.object(&Object::parse(bundle.code(entry), target)?, &siblings)?;
                }
                None if self.options.targets.is_empty() => {
                    (self.inspection.skipped_targets).push(entry.target_id.processor.clone());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn object(&mut self, object: &Object, siblings: &[Target]) -> Result<(), Error> {
        for metadata in &object.kernels {
            let symbol = &metadata.name;
            let name = (self.names.entry(symbol.clone())).or_insert_with(|| demangle(symbol));
            if !self.options.wants_kernel(name, symbol) {
                continue;
            }
            let subject = Subject::new(object, metadata, name.clone(), siblings, None)?;
            let report = report(&subject, symbol, self.options.disassemble);
            // Each translation unit that uses a template has its own copy of the kernel.
            let kernels = &mut self.inspection.kernels;
            let places = self.reported.entry(symbol.clone()).or_default();
            if places.iter().all(|&place| kernels[place] != report) {
                places.push(kernels.len());
                kernels.push(report);
                self.inspection.findings.extend(advise(&subject));
            }
        }
        Ok(())
    }
}

fn report(subject: &Subject, symbol: &str, disassemble: bool) -> KernelReport {
    let object = subject.object;
    let (file, line) = object.line(subject.entry).unzip();
    let listed = subject
        .code
        .ops
        .iter()
        .take_while(|_| disassemble)
        .map(|op| {
            let (file, line) = object.line(op.address).unzip();
            Disassembled {
                offset: op.address.wrapping_sub(subject.entry) as i64,
                text: op.instruction.to_string(),
                file,
                line,
            }
        });
    KernelReport {
        name: subject.name.clone(),
        symbol: symbol.to_owned(),
        target: subject.target,
        target_id: object.target_id.clone(),
        file,
        line,
        resources: subject.resources.clone(),
        occupancy: subject.occupancy.clone(),
        mix: subject.mix(),
        disassembly: listed.collect(),
    }
}

impl Options {
    fn wants_kernel(&self, name: &str, symbol: &str) -> bool {
        (self.kernel.as_ref()).is_none_or(|part| name.contains(part) || symbol.contains(part))
    }

    fn wants_target(&self, target: Target) -> bool {
        self.targets.is_empty() || self.targets.contains(&target)
    }
}

impl Inspection {
    /// Drops the kernels that `options` would have left out.
    pub fn narrow(&mut self, options: &Options) {
        let kernels = &mut self.kernels;
        kernels.retain(|one| {
            options.wants_target(one.target) && options.wants_kernel(&one.name, &one.symbol)
        });
        let kept: FxHashSet<_> = kernels.iter().map(|one| (&one.name, one.target)).collect();
        self.findings
            .retain(|one| kept.contains(&(&one.kernel, one.target)));
    }

    /// Rewrites every file and line, for code that was built from a copy of its source.
    pub fn relocate(&mut self, mut rewrite: impl FnMut(&mut String, &mut u32)) {
        let mut visit = |file: &mut Option<String>, line: &mut Option<u32>| {
            if let (Some(file), Some(line)) = (file, line) {
                rewrite(file, line);
            }
        };
        for kernel in &mut self.kernels {
            visit(&mut kernel.file, &mut kernel.line);
            for instruction in &mut kernel.disassembly {
                visit(&mut instruction.file, &mut instruction.line);
            }
        }
        for advice in &mut self.findings {
            visit(&mut advice.finding.file, &mut advice.finding.line);
        }
    }
}
