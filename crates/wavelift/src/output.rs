//! Reports go to standard output, and everything else to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use serde::Serialize;
use wavelift_diagnostic::Finding;
pub use wavelift_diagnostic::count;

/// The version of every JSON report. Keys are added within a version, and never changed.
pub const JSON_VERSION: u32 = 1;
const BAD_USAGE: u8 = 2;
/// What a shell reports after Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct FormatArgs {
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
}

impl FormatArgs {
    /// Prints `report`, which must serialise as an object.
    pub fn print(&self, report: &(impl Serialize + Display)) -> Result<()> {
        match self.format {
            Format::Text => print(report),
            Format::Json => print(json(report)?),
        }
    }
}

/// `report`, which must serialise as an object, with the version of its format.
pub fn json<T: Serialize>(report: &T) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        #[serde(flatten)]
        report: &'a T,
    }
    let version = JSON_VERSION;
    Ok(serde_json::to_string_pretty(&Versioned { version, report })? + "\n")
}

/// Unlike `print!`, this does not panic when the reader is `head`.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the report"),
    }
}

pub fn progress(message: impl Display) {
    let _ = io::stderr().write_all(format!("wavelift: {message}\n").as_bytes());
}

pub fn print_findings(findings: &[Finding]) {
    for finding in findings {
        let _ = writeln!(io::stderr(), "{finding}");
    }
}

pub fn exit_status(found_error: bool) -> ExitCode {
    ExitCode::from(u8::from(found_error))
}

/// An error that reaches `main` is bad usage or input, unless the toolchain could not be had.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    match error.downcast_ref::<wavelift_node::Error>() {
        Some(error) => print_findings(&error.findings),
        None => progress(format_args!("error: {error:#}")),
    }
    match error.downcast_ref() {
        Some(wavelift_verify::Error::Interrupted) => INTERRUPTED.into(),
        Some(wavelift_verify::Error::Toolchain(_)) => ExitCode::FAILURE,
        _ if error.is::<wavelift_toolchain::Error>() => ExitCode::FAILURE,
        _ => BAD_USAGE.into(),
    }
}
