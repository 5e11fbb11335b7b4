use std::{
    fmt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use serde::Serialize;
use wavelift_migrate::Destination;
use wavelift_verify::PLAN_FILE;

use super::{migrate, verify};
use crate::output::{self, count};

/// Migrate CUDA, then build it for each target and run it there
#[derive(clap::Args)]
pub struct Args {
    /// Where to write the migrated sources [default: in the work folder]
    #[arg(
        short = 'o',
        long = "output",
        value_name = "OUT",
        conflicts_with = "in_place"
    )]
    out: Option<PathBuf>,
    #[command(flatten)]
    migration: migrate::MigrationArgs,
    #[command(flatten)]
    verify: verify::Args,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let mut selection = args
        .migration
        .select(&args.verify.paths, &args.verify.include_dirs)?;
    selection.keep_texts = args.verify.output.documents.wants_html() || args.verify.checks.sanitize;
    args.verify.paths.clone_from(&selection.paths);
    // The switch in the build files is a part of what has to be verified.
    if args.migration.single_tree && selection.compilations.is_empty() {
        args.verify.prefer_own_build();
    }
    let verify = &args.verify;
    if let Some(work_dir) = &verify.work_dir {
        refuse_inside_input(work_dir, &verify.paths)?;
    }
    let is_sycl = args.migration.to == migrate::Language::Sycl;
    ensure!(
        is_sycl || !verify.sycl,
        "`port` chooses SYCL with --to sycl; pass that"
    );
    let mut verification = verify.prepare(is_sycl)?;
    let out = args.out.unwrap_or_else(|| {
        let project = verification
            .project_folder
            .file_name()
            .unwrap_or("project".as_ref());
        verification.work_dir.path().join("migrated").join(project)
    });
    let destination = if args.migration.in_place {
        Destination::InPlace
    } else {
        Destination::Folder(&out)
    };
    let mut migration = args.migration.migrate(&selection, destination)?;
    if let Some(file) = &args.migration.patch {
        migration = migration.with_patch_of(
            args.migration
                .migrate(&selection, Destination::Patch(file))?,
        );
    }
    let migrated = &migration.migration;
    if migrated.is_torch_extension && !verify.paths[0].join(PLAN_FILE).exists() {
        verify
            .output
            .documents
            .write("port", &verify.paths[0], |page| {
                page.migration = Some(crate::documents::migration(migrated));
                page.failure = Some("Migrated, and nothing was verified".to_owned());
            })?;
        verify.output.format.print(&Unverified {
            migration,
            results: [],
        })?;
        return Ok(ExitCode::FAILURE);
    }
    let out = if args.migration.in_place {
        &migrated.root
    } else {
        &out
    };
    for one in &selection.compilations {
        let moved = |path: &PathBuf| migration.moved(path, out);
        let folders = one
            .include_dirs
            .iter()
            .map(|path| ["-I".into(), moved(path).into()]);
        let headers = one
            .first_headers
            .iter()
            .map(|path| ["-include".into(), moved(path).into()]);
        let flags = folders
            .chain(headers)
            .flatten()
            .chain(one.flags.iter().map(Into::into));
        verification
            .compilations
            .push((moved(&one.file), flags.collect()));
    }
    if verify.checks.sanitize && !args.migration.in_place {
        verification.origins = Some(crate::origins::Origins::new(migrated, out));
    }
    verify.draft_plan(&migrated.outputs[0])?;
    let verification = verification.verify(&migrated.outputs, &migrated.include_dirs)?;

    let failed = migrated.has_errors() || verification.has_failures();
    let input = &verify.paths[0];
    verify.output.documents.write("port", input, |page| {
        page.migration = Some(crate::documents::migration(migrated));
        (page.results, page.shard) = (&verification.results, verification.shard);
    })?;
    verify.output.format.print(&Report {
        migration,
        verification,
    })?;
    Ok(output::exit_status(failed))
}

fn refuse_inside_input(work_dir: &Path, inputs: &[PathBuf]) -> Result<()> {
    let absolute = std::path::absolute(work_dir)?;
    let existing = absolute
        .ancestors()
        .find_map(|folder| folder.canonicalize().ok())
        .unwrap_or_default();
    for input in inputs {
        ensure!(
            !input
                .canonicalize()
                .is_ok_and(|input| existing.starts_with(input)),
            "the work folder {} is inside the input {}, which is never written to; choose one outside it",
            work_dir.display(),
            input.display()
        );
    }
    Ok(())
}

/// A migration that nothing here can build.
#[derive(Serialize)]
struct Unverified {
    migration: migrate::Report,
    results: [(); 0],
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}nothing was verified: only PyTorch can build this extension",
            self.migration
        )
    }
}

#[derive(Serialize)]
struct Report {
    migration: migrate::Report,
    #[serde(flatten)]
    verification: crate::verdicts::Report,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.migration, self.verification)?;
        match self
            .migration
            .migration
            .findings
            .iter()
            .filter(|f| f.is_error())
            .count()
        {
            0 => Ok(()),
            errors => writeln!(
                f,
                "the port is not complete: {} above",
                count(errors, "migration error")
            ),
        }
    }
}
