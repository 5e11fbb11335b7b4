//! Builds the programs of `tests/differential` for every target and wave size, and runs each on
//! every level of host vector code.

use std::{path::Path, process::Command};

use anyhow::{Result, ensure};
use wavelift_arch::{Fp8Encoding, Target};
use wavelift_emu::{Cpu, Engine};
use wavelift_toolchain::{Toolchain, output_of};

use super::emulated;

const PROGRAMS: [&str; 3] = ["arithmetic", "maths", "waves"];

pub fn run(matching: &str) -> Result<()> {
    let runtime = emulated::runtime()?;
    let toolchain = Toolchain::get()?.with_runtime(&runtime);
    let (mut tried, mut failed) = (0, 0);
    for target in Target::ALL {
        let builds: [&[&str]; 3] = [&["-O0"], &["-O3"], &["-O3", "-mwavefrontsize64"]];
        for flags in &builds[..if target.is_cdna() { 2 } else { 3 }] {
            for program in PROGRAMS {
                let name = format!("{target} {} {program}", flags.join(" "));
                if name.contains(matching) {
                    let outcome = check(&toolchain, &runtime, target, flags, program);
                    tried += 1;
                    failed += usize::from(outcome.is_err());
                    println!(
                        "{name}: {}",
                        outcome.unwrap_or_else(|error| format!("{error:#}")).trim()
                    );
                }
            }
        }
    }
    ensure!(
        tried > 0 && failed == 0,
        "{failed} of {tried} builds failed"
    );
    Ok(())
}

fn check(
    toolchain: &Toolchain,
    runtime: &Path,
    target: Target,
    flags: &[&str],
    program: &str,
) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let executable = folder.path().join(program);
    let source = format!(
        "{}/tests/differential/{program}.hip",
        crate::repository().display()
    );
    let architecture = format!("--offload-arch={target}");
    let mut arguments = vec![
        &source,
        &architecture,
        "-std=c++20",
        "-ffp-contract=off",
        "-Xarch_host",
        "-O0",
    ];
    arguments.extend(flags.iter().flat_map(|&flag| ["-Xarch_device", flag]));
    arguments.extend((target.facts().fp8 == Some(Fp8Encoding::Fnuz)).then_some("-DFP8_FNUZ"));
    output_of(toolchain.hipcc(arguments).arg("-o").arg(&executable))?;
    let mut output = String::new();
    let engines = [Engine::Interpreter, Engine::EagerCompiler];
    for (cpu, engine) in Cpu::available()
        .into_iter()
        .flat_map(|cpu| engines.map(|engine| (cpu, engine)))
    {
        output = emulated::run(
            Command::new(&executable)
                .env("WAVELIFT_CPU", cpu.name())
                .env("WAVELIFT_ENGINE", engine.name()),
            target,
            runtime,
        )?;
    }
    Ok(output)
}
