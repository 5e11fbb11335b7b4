use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use crate::output::print;

/// Print the completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, mut cli: clap::Command) -> Result<ExitCode> {
    let (name, mut script) = (cli.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut cli, name, &mut script);
    print(String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
