//! The options and the text of `run --profile`.

use std::{
    fmt,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Serialize;
use wavelift_analyze::{Bound, KernelProfile, LineProfile, Profile, Sources};

use super::{AdviceArgs, quoted, write_kernel};
use crate::{
    documents,
    output::{self, count, progress},
};

/// The text shows this many of a kernel's busiest lines, and those with conflicts.
const SHOWN_LINES: usize = 12;

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// Count what each kernel and line does, and print that with advice on standard error
    #[arg(long)]
    profile: bool,
    /// Watch every access of long kernels too, which can take ten times as long as a plain run
    #[arg(long, requires = "profile")]
    profile_exact: bool,
    /// Also write the whole profile to this file, as JSON
    #[arg(long, value_name = "FILE", requires = "profile")]
    profile_json: Option<PathBuf>,
    #[command(flatten)]
    advice: AdviceArgs,
}

impl ProfileArgs {
    /// Where the run should leave its counts, if any are wanted.
    pub fn folder(&self, temporary: &Path) -> Result<Option<PathBuf>> {
        self.profile_json
            .as_deref()
            .map(documents::check)
            .transpose()?;
        if self.profile_exact {
            Profile::require_exact(temporary)
                .context("cannot prepare the profile; check TMPDIR")?;
        }
        Ok(self.profile.then(|| temporary.to_owned()))
    }

    /// Prints the profile of a run that has ended.
    pub fn report(&self, temporary: &Path, was_killed: bool) -> Result<Option<Profile>> {
        if !self.profile {
            return Ok(None);
        }
        let profile = Profile::read(temporary).context("the profile is damaged; check TMPDIR")?;
        let report = Profiled {
            profile: &profile,
            advice: &self.advice,
        };
        if profile.kernels.is_empty() {
            progress("no kernel ran, so the profile is empty");
        } else {
            let _ = io::stderr().write_all(report.to_string().as_bytes());
            if was_killed {
                progress("the program did not exit, so the profile may lack its latest launches");
            }
        }
        if let Some(path) = &self.profile_json {
            documents::write(path, &output::json(&report)?)?;
        }
        Ok(Some(profile))
    }
}

#[derive(Serialize)]
#[serde(transparent)]
struct Profiled<'a> {
    profile: &'a Profile,
    #[serde(skip)]
    advice: &'a AdviceArgs,
}

impl fmt::Display for Profiled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sources = Sources::default();
        for kernel in &self.profile.kernels {
            write_totals(f, kernel)?;
            write_lines(f, &kernel.lines, &mut sources)?;
        }
        writeln!(f)?;
        self.advice.write(f, &self.profile.findings)?;
        let mut lines = self.profile.kernels.iter().flat_map(|kernel| &kernel.lines);
        if lines.all(|line| line.line.is_none()) {
            writeln!(
                f,
                "places are offsets in kernels; build with -gline-tables-only to see lines"
            )?;
        }
        Ok(())
    }
}

/// Three digits and a prefix: `1.31 M`.
fn scaled(number: f64) -> String {
    let steps = ((number.max(1.0).log10() / 3.0) as usize).min(5);
    let (number, prefix) = (
        number / 1e3f64.powi(steps as i32),
        ["", "k", "M", "G", "T", "P"][steps],
    );
    let decimals = if steps == 0 {
        0
    } else {
        2 - (number.log10() as usize).min(2)
    };
    format!("{number:.decimals$} {prefix}")
}

fn share(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{:.0}%", 100.0 * ratio))
}

fn write_totals(f: &mut fmt::Formatter<'_>, kernel: &KernelProfile) -> fmt::Result {
    let (launch, counters, roofline) = (kernel.launch, kernel.counters, &kernel.roofline);
    let size = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}").trim_end_matches("x1").to_owned();
    writeln!(
        f,
        "\n{}\n  {} ({}), {}, chiefly {} workgroups of {} threads",
        kernel.name,
        kernel.product,
        kernel.target,
        count(kernel.launches as usize, "launch").replace("chs", "ches"),
        size(launch.workgroups),
        size(launch.workgroup_size)
    )?;
    write_kernel(f, &kernel.occupancy, &kernel.resources, &kernel.mix)?;
    writeln!(f, "    {} of lanes active", share(counters.lane_use()))?;
    if kernel.watched_share < 1.0 {
        let share = 100.0 * kernel.watched_share;
        writeln!(
            f,
            "    memory figures are estimates from {share:.1}% of its accesses; see --profile-exact"
        )?;
    }
    if counters.lds_cycles > 0 {
        writeln!(
            f,
            "    LDS: {}B in {} cycles, {} of them from bank conflicts",
            scaled(counters.lds_bytes as f64),
            counters.lds_cycles,
            counters.lds_conflict_cycles
        )?;
    }
    writeln!(
        f,
        "    global: {}B read, {}B written, {} coalesced; {} L2 misses, {}B past the L2",
        scaled(counters.global_read_bytes as f64),
        scaled(counters.global_written_bytes as f64),
        share(counters.coalescing()),
        counters.l2_misses,
        scaled(counters.memory_bytes as f64)
    )?;
    write!(f, "    roofline: {}FLOP", scaled(counters.flops as f64))?;
    if let Some(intensity) = roofline.flops_per_byte {
        write!(
            f,
            ", {intensity:.2} per byte (ridge {:.1})",
            roofline.ridge_flops_per_byte
        )?;
    }
    let roof = scaled(roofline.attainable_flops_per_second);
    match roofline.bound {
        Bound::Memory if counters.flops == 0 => {
            writeln!(
                f,
                ": memory-bound, at most {}B/s",
                scaled(roofline.peak_bytes_per_second)
            )
        }
        Bound::Memory => writeln!(f, ": memory-bound, at most {roof}FLOP/s"),
        Bound::Compute => writeln!(f, ": compute-bound, at most {roof}FLOP/s"),
    }
}

fn write_lines(
    f: &mut fmt::Formatter<'_>,
    lines: &[LineProfile],
    sources: &mut Sources,
) -> fmt::Result {
    let mut busiest: Vec<_> = lines
        .iter()
        .map(|line| line.counters.instructions)
        .collect();
    busiest.sort_unstable_by(|a, b| b.cmp(a));
    let too_few = busiest.get(SHOWN_LINES).copied().unwrap_or(0);
    writeln!(
        f,
        "    instructions  lanes  conflicts  coalesced  global B     FLOP  line"
    )?;
    for line in lines {
        let counters = &line.counters;
        if counters.instructions <= too_few && counters.lds_conflict_cycles == 0 {
            continue;
        }
        let place = match line.file.as_deref().zip(line.line) {
            Some((file, number)) => {
                let name = file.rsplit('/').next().unwrap_or(file);
                format!("{name}:{number}  {}", quoted(sources, file, number, 60))
            }
            None if line.offset < 0 => format!("-{:#x}", line.offset.unsigned_abs()),
            None => format!("+{:#x}", line.offset),
        };
        let bytes = counters.global_read_bytes + counters.global_written_bytes;
        writeln!(
            f,
            "    {:>12}  {:>5}  {:>9}  {:>9}  {:>8}  {:>7}  {}",
            counters.instructions,
            share(counters.lane_use()),
            counters.lds_conflict_cycles,
            share(counters.coalescing()),
            scaled(bytes as f64).trim_end(),
            scaled(counters.flops as f64).trim_end(),
            place.trim_end()
        )?;
    }
    Ok(())
}
