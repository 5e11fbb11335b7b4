//! Generators, benchmarks and the suites that are too long for `.ci/run`.

mod analysis;
mod api_tables;
mod bench;
mod ci;
mod conformance;
mod cross_lane;
mod dist;
mod fuzz;
mod install;
mod instructions;
mod kernels;
mod libraries;
mod llvm;
mod manual;
mod migrate_speed;
mod nodes;
mod opcodes;
mod report;
mod rocrand;
mod sanitize;
mod sycl;
mod torch_table;
mod variables;

use std::{env, path::PathBuf, process::Command};

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check `inspect` on rocRAND, and time it and `run --profile`
    Analysis(analysis::Args),
    /// Regenerate the table of CUDA names from the CUDA and ROCm headers
    ApiTables(api_tables::Args),
    /// Time the emulator against plain C++ on the host
    Bench(bench::Args),
    /// Check formatting, lint with warnings denied, and run every test
    Ci,
    /// Check the decoder against LLVM, and the emulator against AMD's own programs
    Conformance(conformance::Args),
    /// Redraw the lane diagrams of docs/cross-lane.md with the emulator
    CrossLane(cross_lane::Args),
    /// Build the release archive
    Dist,
    /// Feed mutated input to every parser
    Fuzz(fuzz::Args),
    /// Install from git and from the archive, and port as a new user who is not root
    Install(install::Args),
    /// Regenerate docs/instructions.md from what the emulator can translate
    Instructions,
    /// Run every command that the manual shows
    Manual(manual::Args),
    /// Time `migrate` against hipify-perl, and on inputs of up to 50 MB
    MigrateSpeed(migrate_speed::Args),
    /// Port and run programs that use hipBLAS, hipRAND, hipCUB, rocThrust and GoogleTest (1 GB to fetch)
    Libraries(libraries::Args),
    /// Check the kernel builder on real instance strings, and on every type, target and operation
    Kernels(kernels::Args),
    /// Join a rendered node to a real kube-apiserver on loopback
    Nodes(nodes::Args),
    /// Regenerate the decoder's opcode table from LLVM's disassembler
    Opcodes(opcodes::Args),
    /// Run every case of Debian's rocRAND tests
    Rocrand(rocrand::Args),
    /// Port the test programs to SYCL and run them, with oneMKL and oneDPL (4 GB to install)
    Sycl(sycl::Args),
    /// Run the sanitizer's planted faults and their twins, at -O0 and -O3
    Sanitize(sanitize::Args),
    /// Regenerate the table of what PyTorch's hipify replaces
    TorchTable(torch_table::Args),
    /// Check the HTML reports in Chromium, and draw docs/report.png again
    Report,
    /// Regenerate docs/variables.md from the table of environment variables
    Variables,
}

fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// Cargo, in the repository.
fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(repository());
    cargo
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Analysis(args) => analysis::run(&args),
        Task::CrossLane(args) => cross_lane::run(&args),
        Task::ApiTables(args) => api_tables::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Instructions => instructions::run(),
        Task::Rocrand(args) => rocrand::run(&args),
        Task::Dist => dist::build().map(|archive| println!("{}", archive.display())),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Install(args) => install::run(&args),
        Task::Ci => ci::run(),
        Task::Sanitize(args) => sanitize::run(&args),
        Task::TorchTable(args) => torch_table::run(&args),
        Task::Variables => variables::run(),
        Task::Conformance(args) => conformance::run(&args),
        Task::Manual(args) => manual::run(&args),
        Task::MigrateSpeed(args) => migrate_speed::run(&args),
        Task::Libraries(args) => libraries::run(&args),
        Task::Report => report::run(),
        Task::Kernels(args) => kernels::run(&args),
        Task::Sycl(args) => sycl::run(&args),
        Task::Nodes(args) => nodes::run(&args),
        Task::Opcodes(args) => opcodes::run(&args),
    }
}
