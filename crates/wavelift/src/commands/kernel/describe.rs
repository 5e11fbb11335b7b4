use std::{collections::BTreeMap, ffi::OsString, fmt, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use wavelift_arch::Target;
use wavelift_builder::{DataType, Difference, Spec, Support};

use super::{SpecArgs, load};
use crate::output::{self, Format, FormatArgs, exit_status};

/// Show a kernel's signature and algorithm, and any rule that it breaks
#[derive(clap::Args)]
#[group(id = "describe")]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    /// The form of the text
    #[arg(long, value_enum, default_value = "tree", conflicts_with = "format")]
    style: Style,
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Style {
    Tree,
    Line,
    /// A spec with every parameter written out
    Toml,
    /// Composable Kernel's instance string
    Instance,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let selection = args.spec.select(&Target::DEFAULTS)?;
    let description = selection.spec.describe(&selection.targets());
    if args.style != Style::Tree && selection.has_error() {
        let refused = description.targets.iter().filter(|target| !target.valid);
        refused.for_each(|target| output::print_findings(&target.findings));
    }
    match (args.output.format, args.style) {
        (Format::Text, Style::Line) => output::print(description.line() + "\n")?,
        (Format::Text, Style::Toml) => output::print(selection.spec.to_toml(&selection.valid()))?,
        (Format::Text, Style::Instance) => {
            let built = description
                .targets
                .into_iter()
                .find_map(|target| target.instance);
            let instance = description.instance.or(built).context(
                "only a valid forward convolution on MFMA, with the usual prefetch and LDS layout, has an instance string; use --style toml",
            )?;
            output::print(instance + "\n")?;
        }
        _ => args.output.print(&description)?,
    }
    Ok(exit_status(selection.has_error()))
}

/// Show the parameters in which two kernels differ
#[derive(clap::Args)]
pub struct DiffArgs {
    /// Anything that `describe` takes
    left: OsString,
    /// The same
    right: OsString,
    /// The target that both are completed for [default: a built file's own, or gfx942]
    #[arg(long, value_name = "TARGET")]
    arch: Option<Target>,
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Serialize)]
struct Differences {
    differences: Vec<Difference>,
}

pub fn diff(args: DiffArgs) -> Result<ExitCode> {
    let specs = [load(&args.left)?, load(&args.right)?];
    let own = |spec: &Spec| spec.built_for().first().copied();
    let shared = specs.iter().find_map(own).unwrap_or(Target::DEFAULTS[0]);
    let targets = specs
        .each_ref()
        .map(|spec| args.arch.or(own(spec)).unwrap_or(shared));
    for (spec, target) in specs.iter().zip(targets) {
        let built = spec.built_for();
        ensure!(
            built.is_empty() || built.contains(&target),
            "{} was not built for {target}; leave out --arch",
            spec.name
        );
    }
    args.output.print(&Differences {
        differences: specs[0].differences(&specs[1], targets),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Differences {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.differences.is_empty() {
            return writeln!(f, "no difference");
        }
        self.differences
            .iter()
            .try_for_each(|difference| writeln!(f, "{difference}"))
    }
}

/// Show whether each type is native, emulated or unavailable on each target
#[derive(clap::Args)]
pub struct TypesArgs {
    #[command(flatten)]
    output: FormatArgs,
}

#[derive(Serialize)]
struct Types {
    types: Vec<Type>,
}

#[derive(Serialize)]
struct Type {
    name: DataType,
    support: BTreeMap<Target, Support>,
}

pub fn types(args: TypesArgs) -> Result<ExitCode> {
    let row = |name: DataType| Type {
        name,
        support: Target::ALL
            .map(|target| (target, name.support(target)))
            .into(),
    };
    args.output.print(&Types {
        types: DataType::inputs().map(row).collect(),
    })?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Type { name, support } in &self.types {
            support
                .iter()
                .try_for_each(|(target, support)| writeln!(f, "{name:<6}{target:<9}{support}"))?;
        }
        Ok(())
    }
}
