use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};

use crate::output::print;

/// Print the man page, or write one for each command
#[derive(clap::Args)]
pub struct Args {
    /// Write all the pages into this folder, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, cli: clap::Command) -> Result<ExitCode> {
    if let Some(folder) = args.output {
        fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(cli, &folder))
            .with_context(|| {
                format!(
                    "cannot write to {}; choose another folder",
                    folder.display()
                )
            })?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(cli).render(&mut page)?;
        print(String::from_utf8(page)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
