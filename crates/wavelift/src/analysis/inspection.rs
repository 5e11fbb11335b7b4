//! The text of `inspect`.

use std::fmt;

use serde::Serialize;
use wavelift_analyze::{Comparison, Disassembled, Inspection, Sources, short_name};

use super::{AdviceArgs, quoted, shortened, write_kernel};
use crate::output::count;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Inspected<'a> {
    pub inspection: &'a Inspection,
    #[serde(skip)]
    pub advice: &'a AdviceArgs,
}

impl fmt::Display for Inspected<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inspection, mut sources) = (self.inspection, Sources::default());
        for builds in inspection.kernels.chunk_by(|a, b| a.name == b.name) {
            write!(f, "{}", builds[0].name)?;
            if let Some((file, line)) = builds[0].file.as_deref().zip(builds[0].line) {
                write!(f, " at {}:{line}", shortened(file))?;
            }
            writeln!(f)?;
            for kernel in builds {
                let resources = &kernel.resources;
                writeln!(
                    f,
                    "  {}, {} lanes, at most {} threads",
                    kernel.target_id, resources.wave_size, resources.max_workgroup_size
                )?;
                write_kernel(f, &kernel.occupancy, resources, &kernel.mix)?;
                write_code(f, &kernel.disassembly, &mut sources)?;
            }
            writeln!(f)?;
        }
        self.advice.write(f, &inspection.findings)?;
        if !inspection.skipped_targets.is_empty() {
            let skipped = inspection.skipped_targets.join(", ");
            writeln!(
                f,
                "not inspected, since Wavelift does not know them: {skipped}"
            )?;
        }
        let has_lines = inspection
            .kernels
            .iter()
            .any(|kernel| kernel.line.is_some());
        if !has_lines && !inspection.kernels.is_empty() {
            writeln!(
                f,
                "places are offsets in kernels; build with -gline-tables-only to see lines"
            )?;
        }
        (inspection.comparison.iter()).try_for_each(|comparison| write_comparison(f, comparison))
    }
}

fn write_code(
    f: &mut fmt::Formatter<'_>,
    code: &[Disassembled],
    sources: &mut Sources,
) -> fmt::Result {
    let mut shown = None;
    for instruction in code {
        let place = instruction.file.as_deref().zip(instruction.line);
        if let Some((file, line)) = place.filter(|_| place != shown) {
            shown = place;
            writeln!(
                f,
                "    ; {}:{line}: {}",
                shortened(file),
                quoted(sources, file, line, 120)
            )?;
        }
        let sign = if instruction.offset < 0 { '-' } else { '+' };
        writeln!(
            f,
            "      {sign}{:#06x}  {}",
            instruction.offset.unsigned_abs(),
            instruction.text
        )?;
    }
    Ok(())
}

fn write_comparison(f: &mut fmt::Formatter<'_>, comparison: &Comparison) -> fmt::Result {
    writeln!(f, "\ncompared with {}:", comparison.baseline)?;
    for change in &comparison.changes {
        writeln!(
            f,
            "  {} `{}` on {}: {} {} -> {}",
            if change.is_regression {
                "regression:"
            } else {
                "changed:"
            },
            short_name(&change.kernel),
            change.target,
            change.metric,
            change.before,
            change.after
        )?;
    }
    for (what, kernels) in [
        ("added", &comparison.added),
        ("removed", &comparison.removed),
    ] {
        kernels
            .iter()
            .try_for_each(|kernel| writeln!(f, "  {what}: {kernel}"))?;
    }
    let regressions = count(comparison.regressions(), "regression");
    writeln!(
        f,
        "{regressions} in {}",
        count(comparison.compared, "kernel")
    )
}
