//! The text of `inspect` and of `run --profile`.

mod inspection;
mod profile;
pub mod source;

use std::{fmt, path::Path};

pub use inspection::Inspected;
pub use profile::ProfileArgs;
use wavelift_analyze::{Advice, Mix, Occupancy, Resources, Sources};
use wavelift_diagnostic::Severity;

use crate::output::count;

#[derive(clap::Args)]
pub struct AdviceArgs {
    /// How many findings to print, errors apart; JSON has them all
    #[arg(long, value_name = "N", default_value = "20")]
    top: usize,
}

impl AdviceArgs {
    fn write(&self, f: &mut fmt::Formatter<'_>, ranked: &[Advice]) -> fmt::Result {
        let having = |severity| {
            ranked
                .iter()
                .filter(|one| one.finding.severity == severity)
                .count()
        };
        let errors = having(Severity::Error);
        let shown = ranked.len().min(errors.saturating_add(self.top));
        for advice in &ranked[..shown] {
            let mut finding = advice.finding.clone();
            finding.file = finding.file.as_deref().map(shortened);
            writeln!(f, "{finding}")?;
        }
        let (warnings, notes) = (having(Severity::Warning), having(Severity::Note));
        write!(
            f,
            "{}, {}, {}",
            count(errors, "error"),
            count(warnings, "warning"),
            count(notes, "note")
        )?;
        match ranked.len() - shown {
            0 => writeln!(f),
            hidden => writeln!(f, "; {hidden} not shown, see --top"),
        }
    }
}

/// Relative to the current folder, if it is inside that.
fn shortened(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = Path::new(file);
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}

/// A line of source. A binary can name any file, so it is kept short and free of control codes.
fn quoted(sources: &mut Sources, file: &str, line: u32, width: usize) -> String {
    let text = sources.line(file, line).unwrap_or_default().trim();
    let shown = text
        .chars()
        .map(|one| if one.is_control() { ' ' } else { one });
    shown.take(width).collect()
}

/// The lines that both reports have about a kernel.
fn write_kernel(
    f: &mut fmt::Formatter<'_>,
    occupancy: &Occupancy,
    resources: &Resources,
    mix: &Mix,
) -> fmt::Result {
    write!(
        f,
        "    {} of {} waves per SIMD",
        occupancy.waves_per_simd, occupancy.max_waves_per_simd
    )?;
    let limits: Vec<_> = occupancy
        .limited_by
        .iter()
        .map(|limit| limit.name())
        .collect();
    if !limits.is_empty() {
        write!(f, ", limited by {}", limits.join(" and "))?;
    }
    if let Some(step) = occupancy.next_step {
        write!(f, "; {step}")?;
    }
    write!(f, "\n    {} VGPRs", resources.vgprs)?;
    if resources.agprs > 0 {
        write!(f, " (with {} AGPRs)", resources.agprs)?;
    }
    write!(
        f,
        ", {} SGPRs, {} B of LDS, ",
        resources.sgprs, resources.lds_bytes
    )?;
    match (resources.spilled_vgprs, resources.spilled_sgprs) {
        (0, 0) => write!(f, "no spills")?,
        (vgprs, sgprs) => write!(f, "{vgprs} VGPRs and {sgprs} SGPRs spilled")?,
    }
    if resources.scratch_bytes > 0 {
        write!(
            f,
            ", {} B of scratch for each lane",
            resources.scratch_bytes
        )?;
    }
    let mut classes: Vec<_> = mix.classes.iter().collect();
    classes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let classes: Vec<_> = (classes.iter())
        .map(|(class, count)| format!("{count} {}", class.name()))
        .collect();
    writeln!(
        f,
        "\n    {}: {}",
        count(mix.total as usize, "instruction"),
        classes.join(", ")
    )?;
    if !mix.loop_access_widths.is_empty() {
        let widths = mix.loop_access_widths.iter();
        let widths: Vec<_> = widths
            .map(|one| format!("{} of {} B", one.count, one.value))
            .collect();
        writeln!(f, "    global accesses in loops: {}", widths.join(", "))?;
    }
    Ok(())
}
