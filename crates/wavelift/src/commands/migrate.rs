use std::{
    fmt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use serde::Serialize;
use wavelift_migrate::{Compilation, Destination, Estimate};

use crate::documents::{self, DocumentArgs};
use crate::output::{self, FormatArgs, count};

/// Rewrite CUDA sources and build files; needs no compiler and no CUDA
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination")
    .args(["output", "in_place", "patch", "dry_run"]).required(true).multiple(true))]
pub struct Args {
    /// A source, several sources, a project's folder or a compile_commands.json
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Where to write: a new or empty folder, or an earlier migration's
    #[arg(short, long, value_name = "OUT", conflicts_with_all = ["in_place", "patch"])]
    output: Option<PathBuf>,
    /// Write nothing, and estimate the work that is left to do by hand
    #[arg(long)]
    dry_run: bool,
    /// Add a folder to the search for headers, which are migrated too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    #[command(flatten)]
    migration: MigrationArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    documents: DocumentArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Hip,
    Sycl,
}

/// The options that `port` shares.
#[derive(clap::Args)]
pub struct MigrationArgs {
    /// The language to migrate to
    #[arg(long, value_enum, default_value = "hip")]
    pub to: Language,
    /// Keep the CUDA build, and add a HIP build behind the switch USE_HIP
    #[arg(long)]
    pub single_tree: bool,
    /// Change the input's own files; without this they are never written to
    #[arg(long, conflicts_with = "patch")]
    pub in_place: bool,
    /// Write the changes to this file, for `git apply` or `patch -p1`
    #[arg(long, value_name = "FILE")]
    pub patch: Option<PathBuf>,
    /// Take the sources' include folders and macros from this file, or from the one in this folder
    #[arg(short = 'p', long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// Copy this file or folder as it is, such as vendored code; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Replace files in OUT that were edited since the last migration
    #[arg(long)]
    overwrite: bool,
    /// Where such an edit cannot be merged, write both versions between markers
    #[arg(long, conflicts_with = "overwrite")]
    mark_conflicts: bool,
    /// Your own rules [default: wavelift-rules.toml in PATH]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
}

/// What to migrate.
pub struct Selection {
    pub paths: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// Those of a compilation database that are among `paths`.
    pub compilations: Vec<Compilation>,
    /// Whether a report will show the changes.
    pub keep_texts: bool,
}

impl MigrationArgs {
    pub fn select(&self, paths: &[PathBuf], include_dirs: &[PathBuf]) -> Result<Selection> {
        let (mut paths, mut compilations) = (paths.to_vec(), Vec::new());
        if let [only] = &paths[..]
            && Compilation::is_database(only)
        {
            compilations = Compilation::read_all(only)?;
            paths = compilations.iter().map(|one| one.file.clone()).collect();
        } else if let Some(database) = &self.compile_commands {
            let named: Vec<_> = paths.iter().flat_map(|path| path.canonicalize()).collect();
            compilations = Compilation::read_all(database)?;
            compilations.retain(|one| named.iter().any(|path| one.file.starts_with(path)));
            ensure!(
                !compilations.is_empty(),
                "{} lists no file in {}; have the build write it again there",
                database.display(),
                paths[0].display()
            );
        }
        Ok(Selection {
            paths,
            include_dirs: include_dirs.to_vec(),
            compilations,
            keep_texts: false,
        })
    }

    pub fn migrate(&self, selection: &Selection, destination: Destination) -> Result<Report> {
        let mut options = wavelift_migrate::Options::default();
        options.include_dirs.clone_from(&selection.include_dirs);
        for one in &selection.compilations {
            options.sources.push(one.file.clone());
            options.sources.extend_from_slice(&one.first_headers);
            for folder in &one.include_dirs {
                if !options.include_dirs.contains(folder) {
                    options.include_dirs.push(folder.clone());
                }
            }
        }
        options.sources.sort();
        options.sources.dedup();
        options.exclude.clone_from(&self.exclude);
        options.keep_texts = selection.keep_texts;
        options.overwrite = self.overwrite;
        options.mark_conflicts = self.mark_conflicts;
        options.single_tree = self.single_tree;
        options.rules.clone_from(&self.rules);
        if self.to == Language::Sycl {
            options.language = wavelift_migrate::Language::Sycl;
        }
        let migration = wavelift_migrate::migrate_to(&selection.paths, destination, &options)?;
        let output = match destination {
            Destination::Folder(path) | Destination::Patch(path) => Some(path),
            Destination::InPlace => Some(migration.root.as_path()),
            _ => None,
        };
        Ok(Report {
            output: output.map(|path| path.display().to_string()),
            has_switch: self.single_tree && !migration.is_torch_extension,
            migration,
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.documents.check()?;
    let migration = &args.migration;
    let destination = match (&args.output, &migration.patch) {
        _ if args.dry_run => Destination::DryRun,
        (Some(folder), _) => Destination::Folder(folder),
        (_, Some(file)) => Destination::Patch(file),
        _ => Destination::InPlace,
    };
    let mut selection = migration.select(&args.paths, &args.include_dirs)?;
    selection.keep_texts = args.documents.wants_html();
    let report = migration.migrate(&selection, destination)?;
    args.documents.write("migrate", &args.paths[0], |page| {
        page.migration = Some(documents::migration(&report.migration));
    })?;
    args.format.print(&report)?;
    Ok(output::exit_status(report.migration.has_errors()))
}

#[derive(Serialize)]
pub struct Report {
    /// The folder or the patch that was written.
    output: Option<String>,
    #[serde(skip)]
    has_switch: bool,
    #[serde(flatten)]
    pub migration: wavelift_migrate::Report,
}

impl Report {
    /// The copy of `path` in the output folder `out`, if it has one.
    pub fn moved(&self, path: &Path, out: &Path) -> PathBuf {
        let moved = path
            .strip_prefix(&self.migration.root)
            .map(|rest| out.join(rest));
        // For SYCL, a `.cu` file has another extension now.
        let is_renamed = |new: &&PathBuf| {
            path.extension().is_some_and(|end| end == "cu")
                && moved
                    .as_ref()
                    .is_ok_and(|old| out.join(new).with_extension("cu") == *old)
        };
        let renamed = || Some(out.join(self.migration.changed.iter().rfind(is_renamed)?));
        moved
            .clone()
            .ok()
            .filter(|path| path.exists())
            .or_else(renamed)
            .unwrap_or(path.to_owned())
    }

    /// Says where the patch of `other` went, and how large it is.
    pub fn with_patch_of(mut self, other: Self) -> Self {
        self.output = other.output;
        self.migration.diff = other.migration.diff;
        self.migration.patch_root = other.migration.patch_root;
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let migration = &self.migration;
        for finding in &migration.findings {
            writeln!(f, "{finding}")?;
        }
        for path in &migration.merged {
            writeln!(f, "merged with your edits: {}", path.display())?;
        }
        let output = self.output.as_deref().unwrap_or_default();
        match (&migration.estimate, &migration.patch_root) {
            (Some(estimate), _) => write_estimate(f, estimate)?,
            (_, Some(root)) => writeln!(
                f,
                "wrote {output}; apply it in {} with `git apply` or `patch -p1`",
                root.display()
            )?,
            _ => writeln!(
                f,
                "migrated to {output}: {} changed, {} copied, {} added",
                count(migration.changed.len(), "file"),
                migration.unchanged,
                count(migration.added.len(), "support header"),
            )?,
        }
        if let Some(diff) = migration.diff {
            writeln!(
                f,
                "diff: +{} -{} in {}, and {} of {}",
                diff.lines_added,
                diff.lines_removed,
                count(diff.edited_files, "file"),
                count(diff.new_files, "new file"),
                count(diff.new_lines, "line"),
            )?;
        }
        if self.has_switch && migration.estimate.is_none() {
            writeln!(
                f,
                "the CUDA build is as it was; build for HIP with `make USE_HIP=1` or `cmake -DUSE_HIP=ON`"
            )?;
        }
        Ok(())
    }
}

fn write_estimate(f: &mut fmt::Formatter<'_>, estimate: &Estimate) -> fmt::Result {
    let (sources, lines) = (
        count(estimate.sources, "source"),
        count(estimate.lines, "line"),
    );
    writeln!(f, "dry run of {sources} with {lines}; nothing was written")?;
    if !estimate.libraries.is_empty() {
        let libraries: Vec<_> = estimate.libraries.iter().copied().collect();
        writeln!(f, "libraries: {}", libraries.join(", "))?;
    }
    writeln!(
        f,
        "effort: {} ({} to rewrite in {}, {} to review)",
        estimate.effort,
        count(estimate.to_rewrite, "place"),
        count(estimate.files.len(), "file"),
        estimate.to_review
    )?;
    let mut causes: Vec<_> = estimate.causes.iter().collect();
    causes.sort_by_key(|&(_, uses)| std::cmp::Reverse(uses));
    causes
        .iter()
        .try_for_each(|(cause, uses)| writeln!(f, "{uses:>6}  {cause}"))
}
