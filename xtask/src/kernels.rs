//! The kernel builder's long suite.

mod random;

use std::{collections::BTreeMap, fs, io::Read, num::NonZero, path::PathBuf, thread};

use anyhow::{Context, Result, ensure};
use wavelift_arch::Target;
use wavelift_builder::{
    Availability, Checked, Checker, DataType, Fused, Instance, Kernel, Operation, Program,
    Signature, Spec,
};
use wavelift_toolchain::Toolchain;

use crate::conformance::emulated;

/// Kernels in one compile.
const BATCH: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// A file of Composable Kernel's instance strings, one on each line; it may be gzipped
    #[arg(long, value_name = "FILE")]
    instances: Option<PathBuf>,
    /// How many random kernels to check
    #[arg(long, default_value = "60")]
    count: usize,
    /// Picks the random kernels
    #[arg(long, default_value = "1")]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Every string round-trips and validates, and each tuning checks on gfx942; needs --instances
    Instances,
    /// Every type, target and operation checks, or is refused for want of hardware
    Matrix,
    /// Default f16 and tf32 kernels have no spills and no bank conflicts
    Defaults,
    /// Random signatures with random valid algorithms check
    Random,
}

pub fn run(args: &Args) -> Result<()> {
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    let checker = Checker::new(Toolchain::get()?, &emulated::runtime()?);
    match &args.instances {
        Some(path) if wants(Part::Instances) => {
            let bytes = fs::read(path).with_context(|| path.display().to_string())?;
            check_all(&checker, "tunings", tunings(&text_of(bytes)?)?)?;
        }
        _ if args.parts.contains(&Part::Instances) => {
            anyhow::bail!("give the strings with --instances")
        }
        _ if args.parts.is_empty() => {
            println!("instances: not run; give the strings with --instances")
        }
        _ => {}
    }
    if wants(Part::Matrix) {
        check_all(&checker, "matrix", matrix()?)?;
    }
    if wants(Part::Defaults) {
        let checked = check_all(&checker, "defaults", defaults())?;
        ensure!(
            checked.iter().all(is_clean),
            "some default kernels spill or have bank conflicts"
        );
    }
    if wants(Part::Random) {
        check_all(&checker, "random", random::kernels(args.seed, args.count))?;
    }
    Ok(())
}

fn text_of(bytes: Vec<u8>) -> Result<String> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(String::from_utf8(bytes)?);
    }
    let mut text = String::new();
    flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text)?;
    Ok(text)
}

/// One kernel for each tuning, picked so that they vary in signature too.
fn tunings(text: &str) -> Result<Vec<Kernel>> {
    let mut by_tuning: BTreeMap<String, Vec<Kernel>> = BTreeMap::new();
    let mut rebuilt = 0;
    for line in text.lines() {
        let instance: Instance = line.parse().with_context(|| line.to_owned())?;
        ensure!(instance.to_string() == line, "{line} prints as {instance}");
        let kernel = Spec::from(instance)
            .kernel(Target::Gfx942)
            .map_err(|refusal| anyhow::anyhow!("{line}: {}", refusal[0]))?;
        rebuilt +=
            usize::from(Instance::of(&kernel).is_some_and(|printed| printed.to_string() == line));
        let mut tuning = kernel.algorithm().clone();
        (tuning.specialization, tuning.instruction_k) =
            (wavelift_builder::Specialization::Default, 0);
        by_tuning
            .entry(format!("{tuning:?}"))
            .or_default()
            .push(kernel);
    }
    println!(
        "instances: {} strings round-trip and validate on gfx942; {rebuilt} also print the same from the kernel alone",
        text.lines().count()
    );
    let mut rng = fastrand::Rng::with_seed(1);
    Ok(by_tuning
        .into_values()
        .filter_map(|kernels| rng.choice(kernels))
        .collect())
}

/// Dimensions, layouts and fused operations take turns.
fn matrix() -> Result<Vec<Kernel>> {
    let (mut kernels, mut refused, mut rng) = (Vec::new(), 0, fastrand::Rng::with_seed(1));
    for target in Target::ALL {
        for data_type in DataType::inputs() {
            for &operation in Operation::ALL {
                let mut signature = Signature::new(operation, 1 + kernels.len() % 3, data_type);
                signature.fused = Fused::ALL[kernels.len() % Fused::ALL.len()];
                random::pick_layouts(&mut signature, &mut rng);
                match Spec::new("matrix", signature).kernel(target) {
                    Ok(kernel) => kernels.push(kernel),
                    Err(refusal) => {
                        let is_expected =
                            data_type.support(target).availability == Availability::Unavailable;
                        ensure!(
                            is_expected && refusal.is_unavailable(),
                            "{data_type} {operation} on {target}: {}",
                            refusal[0]
                        );
                        refused += 1;
                    }
                }
            }
        }
    }
    println!("matrix: {refused} are refused for want of hardware");
    Ok(kernels)
}

fn defaults() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for data_type in [DataType::F16, DataType::Tf32] {
        for &operation in Operation::ALL {
            let most = if operation == Operation::Gemm { 1 } else { 3 };
            for dimensions in 1..=most {
                let spec = Spec::new("default", Signature::new(operation, dimensions, data_type));
                kernels.extend(
                    Target::ALL
                        .into_iter()
                        .filter_map(|target| spec.kernel(target).ok()),
                );
            }
        }
    }
    kernels
}

fn is_clean(checked: &Checked) -> bool {
    let resources = &checked.resources;
    resources.spills + resources.scratch_bytes == 0
        && checked
            .cases
            .iter()
            .all(|case| case.lds_conflict_cycles == Some(0))
}

fn check_all(checker: &Checker, part: &str, mut kernels: Vec<Kernel>) -> Result<Vec<Checked>> {
    kernels.sort_by_key(Kernel::target);
    let batches: Vec<_> = kernels
        .chunk_by(|a, b| a.target() == b.target())
        .flat_map(|same| same.chunks(BATCH))
        .collect();
    let jobs = thread::available_parallelism().map_or(1, NonZero::get);
    let checked = wavelift_verify::in_parallel(&batches, jobs, |batch| {
        checker.check(&Program::new(part, batch.to_vec()), batch[0].target(), None)
    });
    let checked = checked.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    for (kernel, checked) in kernels
        .iter()
        .zip(&checked)
        .filter(|(_, checked)| !checked.passed() || !is_clean(checked))
    {
        let conflicts: u64 = checked
            .cases
            .iter()
            .filter_map(|case| case.lds_conflict_cycles)
            .sum();
        println!(
            "  {}: {}; {}; {}; {conflicts} conflict cycles",
            kernel.target(),
            kernel.signature(),
            kernel.algorithm(),
            checked.resources
        );
        if let Some(case) = checked.cases.iter().find(|case| case.failure.is_some()) {
            let spec = Spec::new(part, kernel.signature().clone());
            println!(
                "FAILED on {case}\n{}",
                spec.to_toml(std::slice::from_ref(kernel))
            );
        }
    }
    let count = |test: fn(&Checked) -> bool| checked.iter().filter(|checked| test(checked)).count();
    let (passed, clean) = (count(Checked::passed), count(is_clean));
    println!(
        "{part}: {passed} of {} kernels check; {clean} have no spills and no bank conflicts",
        checked.len()
    );
    ensure!(passed == checked.len(), "some kernels are wrong");
    Ok(checked)
}
