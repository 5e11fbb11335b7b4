//! Lists the CUDA names and headers that PyTorch's hipify replaces by itself.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;

#[derive(clap::Args)]
pub struct Args {
    /// torch/utils/hipify/cuda_to_hip_mappings.py of an installed PyTorch
    mappings: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let text = fs::read_to_string(&args.mappings)
        .with_context(|| format!("cannot read {}", args.mappings.display()))?;
    // Two headers are listed with a part of their include line.
    let key = Regex::new(r#"\(\s*"(?:include )?<?([\w./]+)>?",\s*[("_]"#)?;
    let keys = key
        .captures_iter(&text)
        .map(|found| found.extract::<1>().1[0]);
    let names: BTreeSet<_> = keys
        .filter(|name| wavelift_migrate::explain(name).is_some())
        .collect();
    ensure!(
        names.contains("cudaMalloc"),
        "that file does not hold PyTorch's mappings"
    );
    let rows: String = names.iter().map(|name| format!("{name}\n")).collect();
    let table = crate::repository().join("crates/migrate/tables/torch.tsv");
    let head = "# The names and headers that PyTorch's hipify replaces. Written by `cargo xtask torch-table`.\n";
    Ok(fs::write(table, format!("{head}{rows}"))?)
}
