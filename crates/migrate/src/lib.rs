//! Migrates CUDA to HIP or SYCL by editing it. Needs no compiler and no CUDA headers.
//!
//! `tree` reads the input and writes the output. `syntax`, `symbols` and `api` are the front end,
//! which knows CUDA and no target language. `hip` and `sycl` turn what they found into edits, and `build`
//! does the same for Makefiles and CMake files. `single_tree` turns those edits into few enough
//! to keep the CUDA build.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let (source, output) = (folder.path().join("free.cu"), folder.path().join("hip"));
//! std::fs::write(&source, "void release(void *p) { cudaFree(p); }")?;
//!
//! let report = wavelift_migrate::migrate(&[source], &output, &Default::default())?;
//! assert!(!report.has_errors());
//! assert!(std::fs::read_to_string(output.join("free.cu"))?.contains("hipFree(p)"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod build;
mod codes;
mod compile_commands;
mod damage;
mod dependencies;
mod edit;
mod error;
mod estimate;
mod headers;
mod hip;
mod hipify;
mod outcome;
mod parallel;
mod rules;
mod single_tree;
mod sycl;
mod symbols;
mod syntax;
mod tree;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use wavelift_diagnostic::Finding;

pub use api::{Mapping, explain};
pub use codes::CODES;
pub use compile_commands::Compilation;
pub use error::Error;
pub use estimate::Estimate;
pub use hipify::{Hipified, HipifyOutput, hipify};
pub use single_tree::Switch;
pub use tree::patch::DiffSize;

use outcome::Outcome;
use tree::{Change, Input, Journal, Reading};

/// Where a migration goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Destination<'a> {
    /// A new tree, or one that an earlier migration wrote.
    Folder(&'a Path),
    /// The input's own files. Each is replaced whole, and the next run finishes one that was killed.
    InPlace,
    /// A patch in this file, for `git apply` or `patch -p1`.
    Patch(&'a Path),
    /// Nothing is written, and the report has an [`Estimate`].
    DryRun,
}

/// What to migrate to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    #[default]
    Hip,
    /// SYCL 2020, with DPC++'s extensions.
    Sycl,
}

/// How to migrate. Start from `Options::default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub language: Language,
    /// Where `#include` looks, as with `-I`. Headers found there are migrated too.
    pub include_dirs: Vec<PathBuf>,
    /// Files and folders of the input that are copied as they are, such as vendored code.
    pub exclude: Vec<PathBuf>,
    /// Replace files in the output that were edited since the last migration.
    pub overwrite: bool,
    /// The user's rules, in place of the `wavelift-rules.toml` at the top of the first input.
    pub rules: Option<PathBuf>,
    /// Keep the tree CUDA, and add a HIP build behind a [`Switch`].
    pub single_tree: bool,
    /// Where a hand edit cannot be merged, write both versions between markers and go on.
    pub mark_conflicts: bool,
    /// More files to migrate, whatever their names, such as those of a [`Compilation`].
    pub sources: Vec<PathBuf>,
    /// Fill in [`Report::texts`].
    pub keep_texts: bool,
}

/// What a migration did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The migrated copy of each input, in the order given: what to build.
    pub outputs: Vec<PathBuf>,
    /// What to pass as `-I` in place of [`Options::include_dirs`], followed by the folders outside
    /// the input that its build files name.
    pub include_dirs: Vec<PathBuf>,
    /// The files that differ from their originals, relative to the output folder.
    pub changed: Vec<PathBuf>,
    /// The support headers that were added, relative to the output folder.
    pub added: Vec<PathBuf>,
    /// How many files were copied as they are.
    pub unchanged: usize,
    /// Files and lines are those of the input.
    pub findings: Vec<Finding>,
    /// The folder of the input that the output mirrors.
    #[serde(skip)]
    pub root: PathBuf,
    /// On request, each changed file as it was and as it became.
    #[serde(skip)]
    pub texts: HashMap<PathBuf, [Vec<u8>; 2]>,
    /// The files in which hand edits were merged with changes to the input.
    pub merged: Vec<PathBuf>,
    /// Whether PyTorch builds the project, so that Wavelift cannot.
    pub is_torch_extension: bool,
    /// The size of a patch, or of the one that a dry run would make.
    pub diff: Option<DiffSize>,
    /// The folder to apply a patch in.
    pub patch_root: Option<PathBuf>,
    /// What a dry run found.
    pub estimate: Option<Estimate>,
}

impl Report {
    fn new(input: &Input, output: &Path, outcome: &Outcome) -> Self {
        let files = input.entries.iter().zip(&outcome.files);
        let files = files.filter(|(entry, _)| entry.is_file());
        let (changed, unchanged): (Vec<_>, Vec<_>) =
            files.partition(|(_, file)| file.text.is_some());
        Self {
            outputs: input.moved_inputs(output),
            include_dirs: input.moved_include_dirs(output),
            changed: changed
                .iter()
                .map(|(entry, _)| entry.relative.clone())
                .collect(),
            added: outcome.added.iter().map(|(path, _)| path.clone()).collect(),
            unchanged: unchanged.len(),
            findings: input.findings.clone(),
            root: input.root().to_owned(),
            texts: HashMap::new(),
            merged: Vec::new(),
            is_torch_extension: false,
            diff: None,
            patch_root: None,
            estimate: None,
        }
    }

    fn take_findings(&mut self, input: &Input, outcome: &mut Outcome) {
        self.findings.extend(dependencies::check(input));
        let damage = parallel::map(input.entries.len(), |number| {
            damage::check(&input.entries[number])
        });
        for (file, damage) in outcome.files.iter_mut().zip(damage) {
            self.findings.extend(damage);
            self.findings.append(&mut file.findings);
        }
        self.findings.append(&mut outcome.findings);
    }

    /// Whether something could not be migrated.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}

/// Migrates `inputs`, which are files or folders, into the folder `output`.
///
/// The headers that the inputs include come along. `output` mirrors the deepest folder that holds
/// them all, which for a self-contained project is the project's own folder. It must be new, empty
/// or the output of an earlier migration, and may not overlap the input.
pub fn migrate(inputs: &[PathBuf], output: &Path, options: &Options) -> Result<Report, Error> {
    migrate_to(inputs, Destination::Folder(output), options)
}

/// Migrates `inputs` as [`migrate`] does, to any destination.
pub fn migrate_to(
    inputs: &[PathBuf],
    destination: Destination,
    options: &Options,
) -> Result<Report, Error> {
    let first = inputs.first().ok_or(Error::NoInput)?;
    let first = tree::locate(first).map_err(Error::reading(first))?;
    let is_sycl = options.language == Language::Sycl;
    if is_sycl
        && (options.single_tree
            || matches!(destination, Destination::InPlace | Destination::Patch(_)))
    {
        return Err(Error::SyclNeedsFolder);
    }
    let is_in_place = matches!(destination, Destination::InPlace);
    let journal = is_in_place
        .then(|| Journal::open(tree::folder_of(&first)))
        .transpose()?;
    let output = match destination {
        Destination::Folder(output) => Some(output),
        _ => None,
    };
    let sources = options.sources.iter().map(|path| {
        tree::locate(path)
            .map(|path| (path.clone(), path))
            .map_err(Error::reading(path))
    });
    let reading = Reading {
        output,
        spares_builds: output.is_none() || options.single_tree,
        sources: sources.collect::<Result<_, _>>()?,
    };
    let mut input = Input::read(inputs, &reading, options)?;
    let (is_torch, about_torch) = if is_sycl {
        Default::default()
    } else {
        single_tree::is_torch_extension(&input)
    };
    let mut outcome = if is_sycl {
        sycl::port(&mut input)
    } else if options.single_tree || is_torch {
        single_tree::port(&input, is_torch, options.overwrite)
    } else {
        let mut outcome = Outcome::from(hip::port(&input));
        if output.is_none() && !options.overwrite {
            outcome.keep_support_in(input.root());
        }
        outcome
    };
    let mut report = Report::new(&input, output.unwrap_or(input.root()), &outcome);
    if options.keep_texts {
        let files = input.entries.iter().zip(&outcome.files);
        report.texts.extend(files.filter_map(|(entry, file)| {
            let texts = [entry.bytes().unwrap_or_default(), file.text.as_ref()?];
            Some((entry.relative.clone(), texts.map(<[u8]>::to_vec)))
        }));
    }
    report.is_torch_extension = is_torch;
    report.findings.splice(..0, about_torch);

    let top = output.map_or(input.repository(), |_| input.root());
    let workflow = Path::new(single_tree::WORKFLOW);
    if options.single_tree && !is_torch && !top.join(workflow).exists() {
        let place = tree::route(input.root(), top).join(workflow);
        let place: PathBuf = place.strip_prefix(".").unwrap_or(&place).into();
        report.added.push(place.clone());
        outcome
            .added
            .push((place, single_tree::workflow(&input, top)));
    }
    if let Some(output) = output {
        report.take_findings(&input, &mut outcome);
        let mut tree = tree::Output::default();
        for (entry, file) in input.entries.iter().zip(outcome.files) {
            tree.carry(entry, file.text);
        }
        for (path, text) in outcome.added {
            tree.add(path, text);
        }
        let written = tree.write(output, options)?;
        report.merged = written.merged;
        report.findings.extend(written.findings);
        return Ok(report);
    }

    let changes = Change::all(&input, &mut outcome)?;
    report.take_findings(&input, &mut outcome);
    let touched: HashSet<_> = changes
        .iter()
        .map(|change| tree::route(input.root(), &change.path))
        .collect();
    report.changed.retain(|path| touched.contains(path));
    report.added.retain(|path| touched.contains(path));
    if let Some(journal) = journal {
        let mut edited = report.changed.iter().map(|path| input.root().join(path));
        let is_named = |path: &PathBuf| {
            input.covers(path)
                || options
                    .include_dirs
                    .iter()
                    .any(|dir| dir.canonicalize().is_ok_and(|dir| path.starts_with(dir)))
        };
        if let Some(path) = edited.find(|path| !is_named(path)) {
            return Err(Error::Outside(path));
        }
        journal.apply(&changes)?;
        return Ok(report);
    }
    let (text, size) = tree::patch::render(&changes, top);
    report.diff = Some(size);
    match destination {
        Destination::Patch(file) => {
            tree::replace(file, &text).map_err(Error::changing(file))?;
            report.patch_root = Some(top.to_owned());
        }
        _ => report.estimate = Some(Estimate::new(&input, &report.findings)),
    }
    Ok(report)
}
