//! The command line: arguments, progress and printing. The other crates do the work.

mod analysis;
mod commands;
mod documents;
mod machine;
mod origins;
mod output;
mod runtime;
mod sanitize;
mod verdicts;

use std::{path::Path, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use commands::*;

/// Port CUDA to AMD GPUs, and prove the port without owning the GPU.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 fine, 1 a failure or an error found, 2 bad usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Port(port::Args),
    Migrate(migrate::Args),
    Verify(verify::Args),
    Merge(merge::Args),
    Cc(cc::Args),
    HipifyPerl(hipify_perl::Args),
    Run(run::Args),
    Inspect(inspect::Args),
    Kernel(kernel::Args),
    Node(node::Args),
    Env(env::Args),
    Explain(explain::Args),
    Setup(setup::Args),
    Completions(completions::Args),
    Man(man::Args),
}

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let command = match arguments.next() {
        Some(name) if Path::new(&name).ends_with(hipify_perl::NAME) => {
            Command::HipifyPerl(hipify_perl::Args {
                arguments: arguments.collect(),
            })
        }
        _ => Cli::parse().command,
    };
    let outcome = match command {
        Command::Port(args) => port::run(args),
        Command::Migrate(args) => migrate::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Cc(args) => cc::run(args),
        Command::HipifyPerl(args) => hipify_perl::run(args),
        Command::Run(args) => run::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Kernel(args) => kernel::run(args),
        Command::Node(args) => node::run(args),
        Command::Env(args) => env::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Setup(args) => setup::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
    };
    outcome.unwrap_or_else(|error| output::report_error(&error))
}
