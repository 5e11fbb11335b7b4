//! Times the programs in `benches/` against their host versions.

mod programs;

use std::process::Command;

use anyhow::{Result, bail};
use clap::ValueEnum;
use wavelift_arch::Target;
use wavelift_emu::{Cpu, Engine};

use crate::conformance::emulated::{self, Manner};
pub use programs::Programs;

pub const KERNELS: [&str; 7] = [
    "axpy",
    "matmul",
    "nbody",
    "stencil",
    "reduction",
    "histogram",
    "collatz",
];
const WORKLOADS: [&str; 4] = ["doubles", "transcendental", "sort", "launches"];

#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    #[arg(long, value_delimiter = ',', default_values_t = Target::DEFAULTS)]
    arch: Vec<Target>,
    /// Also measure the speed-up on this many emulator threads
    #[arg(long, default_value = "2")]
    threads: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// The seven kernels
    Kernels,
    /// The seven kernels on the interpreter, at each level of host vector code
    Levels,
    /// Doubles, transcendental functions, a radix sort, tiny launches, and a grid ten times larger
    Workloads,
    /// The seven kernels under `--sanitize`, against their plain runs
    Sanitize,
    /// The builder's f16 GEMM against OpenBLAS
    Gemm,
    /// The start of a program that links rocBLAS, which is a large download
    StartUp,
}

/// Seconds for one run, or for the same work on the host.
struct Timing {
    host_cpu: f64,
    device_cpu: f64,
    device_wall: f64,
    wave_instructions: f64,
}

impl Timing {
    fn ratio(&self) -> f64 {
        self.device_cpu / self.host_cpu
    }
}

struct Bench<'a> {
    args: &'a Args,
    programs: Programs,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = Bench {
        args,
        programs: Programs::new(&args.arch)?,
    };
    println!("Host vector level: {}", Cpu::preferred().name());
    let chosen = |part: &&Part| args.parts.is_empty() || args.parts.contains(part);
    for part in Part::value_variants().iter().filter(chosen) {
        match part {
            Part::Kernels => bench.table(&KERNELS, &bench.programs.kernels()?)?,
            Part::Levels => bench.levels()?,
            Part::Workloads => {
                let program = bench.programs.workloads()?;
                bench.table(&WORKLOADS, &program)?;
                bench.grids(&program)?;
            }
            Part::Sanitize => bench.sanitized()?,
            Part::Gemm => bench.table(&["gemm"], &bench.programs.gemm()?)?,
            Part::StartUp => {
                let ([loaded, ready, done], _) = bench.numbers(
                    &mut bench.programs.start_up()?,
                    Target::Gfx942,
                    Manner::on_threads(1),
                )?;
                println!(
                    "\nWith rocBLAS, CPU seconds: {loaded:.3} at main, {ready:.3} with a handle, {done:.3} after a product"
                );
            }
        }
    }
    Ok(())
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    ratios
        .iter()
        .product::<f64>()
        .powf(1.0 / ratios.len() as f64)
}

impl Bench<'_> {
    fn table(&self, names: &[&str], program: &dyn Fn() -> Command) -> Result<()> {
        let threads = self.args.threads;
        for &target in &self.args.arch {
            println!(
                "\n| {target} | Host, ms | One thread, ms | Ratio | M wave-instructions/s | Speed-up on {threads} threads |"
            );
            println!("|---|---|---|---|---|---|");
            let mut ratios = Vec::new();
            for name in names {
                let measure = |threads| {
                    self.measure(program().arg(name), target, Manner::on_threads(threads))
                };
                let (one, many) = (measure(1)?, measure(threads)?);
                ratios.push(one.ratio());
                println!(
                    "| {name} | {:.1} | {:.1} | {:.2} | {:.0} | {:.2} |",
                    1e3 * one.host_cpu,
                    1e3 * one.device_cpu,
                    one.ratio(),
                    one.wave_instructions / one.device_cpu / 1e6,
                    one.device_wall / many.device_wall,
                );
            }
            if names == KERNELS {
                println!(
                    "| geometric mean | | | {:.2} | | |",
                    geometric_mean(&ratios)
                );
            }
        }
        Ok(())
    }

    fn sanitized(&self) -> Result<()> {
        let program = self.programs.kernels()?;
        for &target in &self.args.arch {
            println!("\n| {target} | Plain, ms | Sanitized, ms | Ratio |\n|---|---|---|---|");
            let mut ratios = Vec::new();
            for name in KERNELS {
                let [plain, checked] = [false, true].map(|sanitize| {
                    let manner = Manner {
                        sanitize,
                        ..Manner::on_threads(1)
                    };
                    self.measure(program().arg(name), target, manner)
                });
                let (plain, checked) = (1e3 * plain?.device_cpu, 1e3 * checked?.device_cpu);
                ratios.push(checked / plain);
                println!(
                    "| {name} | {plain:.1} | {checked:.1} | {:.1} |",
                    checked / plain
                );
            }
            println!("| geometric mean | | | {:.1} |", geometric_mean(&ratios));
        }
        Ok(())
    }

    /// Compiled code is AVX2 at every level, so the interpreter is where levels differ most.
    fn levels(&self) -> Result<()> {
        let program = self.programs.kernels()?;
        println!();
        for &target in &self.args.arch {
            for cpu in Cpu::available().into_iter().skip(1) {
                let ratio = |name| {
                    let variables = [
                        ("WAVELIFT_CPU", cpu.name()),
                        ("WAVELIFT_ENGINE", Engine::Interpreter.name()),
                    ];
                    Ok(self
                        .measure(
                            program().arg(name).envs(variables),
                            target,
                            Manner::on_threads(1),
                        )?
                        .ratio())
                };
                let ratios = KERNELS.into_iter().map(ratio).collect::<Result<Vec<_>>>()?;
                println!(
                    "Interpreter, {target}, {}: geometric mean {:.2}",
                    cpu.name(),
                    geometric_mean(&ratios)
                );
            }
        }
        Ok(())
    }

    fn grids(&self, program: &dyn Fn() -> Command) -> Result<()> {
        println!();
        for &target in &self.args.arch {
            let ([small, large, megabytes], _) =
                self.numbers(program().arg("grids"), target, Manner::on_threads(1))?;
            println!(
                "Ten times the grid on {target}: {:.2} times the time, {megabytes:.0} MB beyond the allocation",
                large / small
            );
        }
        Ok(())
    }

    fn measure(&self, command: &mut Command, target: Target, manner: Manner) -> Result<Timing> {
        let ([runs, host_cpu, device_cpu, device_wall], instructions) =
            self.numbers(command, target, manner)?;
        Ok(Timing {
            host_cpu,
            device_cpu,
            device_wall,
            wave_instructions: instructions as f64 / runs,
        })
    }

    /// What the program printed, and how many wave-instructions it ran.
    fn numbers<const N: usize>(
        &self,
        command: &mut Command,
        target: Target,
        manner: Manner,
    ) -> Result<([f64; N], u64)> {
        let (output, evidence) = emulated::run_as(command, target, &self.programs.runtime, manner)?;
        let numbers: Result<Vec<f64>, _> = output.split_whitespace().map(str::parse).collect();
        let Ok(Ok(numbers)) = numbers.map(TryInto::try_into) else {
            bail!("{command:?} printed no timings: {output}");
        };
        Ok((numbers, evidence.wave_instructions))
    }
}
