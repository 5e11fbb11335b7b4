//! The sanitizer's planted faults, in more configurations than CI has time for.

use anyhow::{Result, ensure};
use wavelift_arch::Target;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_delimiter = ',', default_values_t = Target::DEFAULTS)]
    arch: Vec<Target>,
}

pub fn run(args: &Args) -> Result<()> {
    let targets: Vec<_> = args.arch.iter().map(|target| target.name()).collect();
    let configurations = ["-O0", "-O3"].map(|level| format!("{}:{level}", targets.join(",")));
    let status = crate::cargo()
        .args("test --package wavelift --test cli every_planted_fault -- --nocapture".split(' '))
        .env("WAVELIFT_TEST_CONFIGURATIONS", configurations.join(" "))
        .status()?;
    ensure!(
        status.success(),
        "a fault was missed or a twin was reported"
    );
    Ok(())
}
