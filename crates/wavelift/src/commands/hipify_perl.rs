//! hipify-perl's command line, which is that of Perl's Getopt::Long and not clap's.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use wavelift_migrate::{Hipified, HipifyOutput, hipify};

use crate::output;

/// A link to Wavelift with this name runs this command.
pub const NAME: &str = "hipify-perl";

/// Each with whether it takes a value, and what it does here.
const OPTIONS: [(&str, bool, &str); 16] = [
    (
        "cuda-kernel-execution-syntax",
        false,
        "Keep <<<...>>>; the default",
    ),
    ("examine", false, "-no-output and -print-stats"),
    (
        "exclude-dirs",
        true,
        "Skip the files in these folders, given with commas",
    ),
    ("exclude-files", true, "Skip these files, given with commas"),
    (
        "experimental",
        false,
        "No effect: every name that ROCm has is used",
    ),
    ("help", false, "Print this"),
    (
        "hip-kernel-execution-syntax",
        false,
        "Turn <<<...>>> into hipLaunchKernelGGL",
    ),
    (
        "inplace",
        false,
        "Change each file, keeping the original as FILE.prehip",
    ),
    ("miopen", false, "No effect: cuDNN always becomes MIOpen"),
    ("no-output", false, "Write nothing"),
    ("o", true, "Write to this file, and not to standard output"),
    ("print-stats", false, "Count the replacements"),
    ("quiet-warnings", false, "Print no findings"),
    (
        "roc",
        false,
        "No effect but a warning: hipBLAS and its kin are used",
    ),
    ("version", false, "Print the HIP version"),
    (
        "whitelist",
        true,
        "Print no findings about these names, given with commas",
    ),
];

/// Migrate single files, with hipify-perl's arguments
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// -help lists the options
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Default)]
struct Given {
    options: BTreeMap<&'static str, OsString>,
    files: Vec<PathBuf>,
}

impl Given {
    /// An option has one dash or two, in any case, and may be cut short while it stays unique.
    fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut given = Self::default();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let word = match argument.as_bytes() {
                b"--" => break,
                [b'-', b'-', word @ ..] | [b'-', word @ ..] => word,
                _ => {
                    given.files.push(argument.into());
                    continue;
                }
            };
            let mut parts = word.splitn(2, |&byte| byte == b'=');
            let name = String::from_utf8_lossy(parts.next().unwrap_or_default()).to_lowercase();
            let known: Vec<_> = OPTIONS
                .iter()
                .filter(|(own, ..)| own.starts_with(&name))
                .collect();
            let [&(name, takes_value, _)] = known[..] else {
                bail!(
                    "{} is not one of hipify-perl's options; -help lists them",
                    argument.display()
                );
            };
            let mut value = parts
                .next()
                .map(|value| OsStr::from_bytes(value).to_owned());
            if takes_value && value.is_none() {
                value = Some(
                    arguments
                        .next()
                        .with_context(|| format!("give -{name} a value"))?,
                );
            }
            given.options.insert(name, value.unwrap_or_default());
        }
        given.files.extend(arguments.map(PathBuf::from));
        Ok(given)
    }

    fn has(&self, name: &str) -> bool {
        self.options.contains_key(name)
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        let items = self
            .options
            .get(name)
            .into_iter()
            .flat_map(|list| list.as_bytes().split(|&byte| byte == b','));
        items.filter(|item| !item.is_empty()).map(OsStr::from_bytes)
    }

    fn excludes(&self, file: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let mut excluded = self.list("exclude-dirs").chain(self.list("exclude-files"));
        excluded.any(|path| real(file).starts_with(real(path.as_ref())))
    }
}

/// As hipify-perl does, this succeeds even where something has no counterpart.
pub fn run(args: Args) -> Result<ExitCode> {
    let given = Given::parse(args.arguments)?;
    if given.has("help") {
        let line = |&(name, takes_value, job)| {
            format!(
                "  -{:<30}{job}\n",
                format!("{name}{}", if takes_value { "=s" } else { "" })
            )
        };
        output::print(format!(
            "Usage: {NAME} [OPTIONS] FILE...\n\n{}",
            OPTIONS.iter().map(line).collect::<String>()
        ))?;
    }
    if given.has("version") {
        tell("HIP version 7.2.0");
    }
    if given.has("roc") {
        output::progress(
            "-roc has no effect; link hipBLAS and its kin, which call rocBLAS and its kin",
        );
    }
    let (skipped, files): (Vec<_>, Vec<_>) = given
        .files
        .iter()
        .cloned()
        .partition(|file| given.excludes(file));
    for file in skipped {
        tell(format!("Skipping the excluded file: {}", file.display()));
    }
    if files.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let is_silent = given.has("no-output") || given.has("examine");
    let destination = match given.options.get("o") {
        _ if is_silent => HipifyOutput::Text,
        _ if given.has("inplace") => HipifyOutput::InPlace,
        Some(file) => {
            ensure!(
                files.len() == 1,
                "-o takes the output of one file; name one, or use -inplace"
            );
            HipifyOutput::File(file.into())
        }
        None => HipifyOutput::Text,
    };
    let results = hipify(
        &files,
        &destination,
        given.has("hip-kernel-execution-syntax"),
    )?;
    let wants_statistics = given.has("print-stats") || given.has("examine");
    let mut total = Statistics::default();
    for (file, mut result) in files.iter().zip(results) {
        let is_allowed = |cause: &str| {
            cause
                .split(' ')
                .any(|word| given.list("whitelist").any(|name| name == word))
        };
        result
            .findings
            .retain(|finding| !given.has("quiet-warnings") && !is_allowed(&finding.cause));
        output::print_findings(&result.findings);
        if matches!(destination, HipifyOutput::Text) && !is_silent {
            io::stdout()
                .write_all(&result.text)
                .context("cannot write the output")?;
        }
        let mut own = Statistics::default();
        own.add(&result);
        total.add(&result);
        if wants_statistics && own.warnings + own.renames.len() > 0 {
            own.print(&file.display().to_string());
        }
    }
    if wants_statistics && files.len() > 1 {
        total.print("GLOBAL");
    }
    Ok(ExitCode::SUCCESS)
}

fn tell(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

#[derive(Default)]
struct Statistics {
    renames: BTreeMap<(String, String), usize>,
    lines: usize,
    warnings: usize,
}

impl Statistics {
    fn add(&mut self, file: &Hipified) {
        self.lines += file.lines;
        self.warnings += file.findings.len();
        for (names, uses) in &file.renames {
            *self.renames.entry(names.clone()).or_default() += uses;
        }
    }

    /// In hipify-perl's form, which scripts read.
    fn print(&self, name: &str) {
        tell(format!("\n[HIPIFY] info: file '{name}' statistics:"));
        tell(format!(
            "  CONVERTED refs count: {}",
            self.renames.values().sum::<usize>()
        ));
        tell(format!(
            "  TOTAL lines of code: {}\n  WARNINGS: {}",
            self.lines, self.warnings
        ));
        tell("[HIPIFY] info: CONVERTED refs by names:");
        for ((old, new), uses) in &self.renames {
            tell(format!("  {old} => {new}: {uses}"));
        }
    }
}
