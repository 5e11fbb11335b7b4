use std::{fmt, process::ExitCode};

use anyhow::{Result, bail};
use serde::Serialize;
use wavelift_diagnostic::Code;

use crate::output::{self, FormatArgs};

/// Explain a diagnostic code, a CUDA API or an environment variable
#[derive(clap::Args)]
pub struct Args {
    /// Such as out-of-bounds, cudaMalloc or HIP_VISIBLE_DEVICES; without one, the codes are listed
    name: Option<String>,
    #[command(flatten)]
    output: FormatArgs,
}

pub const CODES: &[&[Code]] = &[
    wavelift_analyze::CODES,
    wavelift_builder::CODES,
    wavelift_env::CODES,
    wavelift_migrate::CODES,
    wavelift_node::CODES,
    wavelift_protocol::CODES,
    wavelift_protocol::sanitizer::CODES,
    wavelift_verify::CODES,
];

#[derive(Serialize)]
struct Explanation {
    name: String,
    kind: String,
    explanation: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut codes = CODES.concat();
    codes.sort_by_key(|code| code.name);
    let Some(name) = args.name else {
        let line = |code: &Code| format!("{:<32}{}\n", code.name, code.severity);
        output::print(codes.iter().map(line).collect::<String>())?;
        return Ok(ExitCode::SUCCESS);
    };
    let (kind, explanation) = if let Some(code) = codes.iter().find(|code| code.name == name) {
        (code.severity.to_string(), code.explanation.to_owned())
    } else if let Some(text) = wavelift_env::explain(&name) {
        ("environment variable".to_owned(), text)
    } else if let Some(mapping) = wavelift_migrate::explain(&name) {
        let text = format!("{mapping}\n\n{}", mapping.sycl);
        ("CUDA API".to_owned(), text)
    } else {
        bail!("nothing is known about `{name}`; `wavelift explain` lists the diagnostic codes");
    };
    args.output.print(&Explanation {
        name,
        kind,
        explanation,
    })?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} ({})\n\n{}",
            self.name,
            self.kind,
            self.explanation.trim_end()
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_crates_declare_one_code() {
        let mut names = std::collections::HashSet::new();
        for code in super::CODES.concat() {
            assert!(names.insert(code.name), "{}", code.name);
        }
    }
}
