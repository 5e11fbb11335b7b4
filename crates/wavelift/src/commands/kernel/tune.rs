use std::{fmt, path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde::Serialize;
use wavelift_arch::{Product, Target};
use wavelift_builder::{Problem, Program, Ranking};

use super::{
    Report, SpecArgs, Status,
    build::{write, write_source},
    checker,
};
use crate::output::{FormatArgs, exit_status, progress};

const MODEL: &str = "a cost model of occupancy, bank conflicts, tile waste and instructions counted on the emulator; not a timing";

/// Rank algorithms for a problem by a cost model, and check the best
///
/// Every valid algorithm gets an estimate. The best few, and the spec's own, are compiled and profiled.
#[derive(clap::Args)]
#[group(id = "tune")]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    /// How many algorithms to compile for each target, beside the spec's own
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u8).range(1..=64))]
    top: u8,
    /// Write NAME.tuned.toml with the winners, and NAME.hip, which times all candidates if built with -DWAVELIFT_MAIN
    #[arg(short, long = "output", value_name = "FOLDER")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Serialize)]
struct Tuned {
    problem: Problem,
    product: &'static str,
    model: &'static str,
    #[serde(flatten)]
    ranking: Ranking,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let selection = args.spec.select(&Target::DEFAULTS)?;
    let spec = &selection.spec;
    let problem = spec.problem.clone().unwrap_or_else(|| {
        progress("the spec has no problem, so a typical one is assumed; --problem gives yours");
        spec.typical_problem()
    });
    let results = selection.outcomes(|kernel| {
        let ranking = checker()?.tune(kernel, &problem, args.top.into())?;
        let status = if ranking.check.passed() {
            Status::Passed
        } else {
            Status::Failed
        };
        let product = Product::of(kernel.target()).id;
        Ok((
            status,
            Tuned {
                problem: problem.clone(),
                product,
                model: MODEL,
                ranking,
            },
        ))
    })?;
    let mut report = Report::new(spec, results);
    let has_error = selection.has_error() || report.has_failure();
    if let Some(folder) = args.out.filter(|_| !has_error) {
        let rankings = report
            .results
            .iter()
            .filter_map(|result| Some(&result.details.as_ref()?.ranking.candidates));
        let winners: Vec<_> = rankings
            .clone()
            .map(|ranked| ranked[0].kernel.clone())
            .collect();
        let all = rankings
            .flatten()
            .map(|candidate| candidate.kernel.clone())
            .collect();
        let program = Program::with_timer(&spec.name, all, Some(&problem));
        report.files = vec![
            write_source(&folder, &program)?,
            write(
                &folder,
                &format!("{}.tuned.toml", program.name()),
                spec.to_toml(&winners).as_bytes(),
            )?,
        ];
    }
    args.output.print(&report)?;
    Ok(exit_status(has_error))
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ranking {
            considered,
            candidates,
            check,
            ..
        } = &self.ranking;
        writeln!(f, "{} on {}", self.problem, self.product)?;
        writeln!(f, "{considered} valid algorithms, ranked by {}", self.model)?;
        writeln!(
            f,
            "rank   cost  occupancy  spills  conflicts  waste  instructions/step  algorithm"
        )?;
        for (index, candidate) in candidates.iter().enumerate() {
            let (score, resources) = (&candidate.score, &candidate.resources);
            writeln!(
                f,
                "{:>4}  {:>5.2}  {:>9}  {:>6}  {:>8.0}%  {:>4.0}%  {:>17.0}  {}{}",
                index + 1,
                score.model_cycles / candidates[0].score.model_cycles,
                resources.waves_per_simd,
                resources.spills,
                100.0 * score.step.conflict_cycles / score.step.lds_cycles,
                100.0 * score.tile_waste,
                score.step.instructions,
                candidate.algorithm,
                if candidate.is_start {
                    " (the spec's)"
                } else {
                    ""
                },
            )?;
        }
        check
            .cases
            .iter()
            .try_for_each(|case| writeln!(f, "rank 1 on {case}"))
    }
}
