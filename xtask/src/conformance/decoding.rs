//! The two comparisons of the decoder with LLVM, as tables.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
};

use anyhow::{Result, ensure};
use wavelift_arch::{Target, WaveSize};
use wavelift_codeobj::find_bundles;
use wavelift_toolchain::Toolchain;

use super::{
    agreement::{self, Agreement},
    rocrand_library,
};
use crate::{llvm::Mc, opcodes};

const VARIANTS: usize = 16;
const SHOWN_DISAGREEMENTS: usize = 10;

pub fn every_opcode() -> Result<()> {
    opcodes::run(&opcodes::Args { check: true })?;
    let mut total = Agreement::default();
    for target in Target::ALL {
        let waves = [WaveSize::Wave32, WaveSize::Wave64];
        for &wave in &waves[usize::from(target.is_cdna())..] {
            let agreement = agreement::on_random_operands(&Mc::get(target, wave)?, VARIANTS)?;
            println!("{target:8} wave{} {agreement}", wave.lanes());
            total += agreement;
        }
    }
    conclude(&total)
}

pub fn rocrand() -> Result<()> {
    let library = fs::read(rocrand_library()?)?;
    let objdump = Toolchain::get()?.tool("llvm-objdump")?;
    let file = tempfile::NamedTempFile::new()?;
    let mut targets = BTreeMap::<Target, (usize, HashSet<_>, Agreement)>::new();
    for bundle in find_bundles(&library)? {
        let bundle = bundle?;
        for entry in bundle.entries() {
            let Some(target) = entry.target_id.target() else {
                continue;
            };
            fs::write(&file, bundle.code(entry))?;
            let mc = Mc::get(target, target.facts().wave_size)?;
            let (count, seen, total) = targets.entry(target).or_default();
            let (found, agreement) = agreement::on_code_object(&mc, &objdump, file.path(), seen)?;
            *count += found;
            *total += agreement;
        }
    }
    let mut total = Agreement::default();
    for (target, (count, seen, agreement)) in targets {
        println!(
            "{target:8} {count} instructions, {} distinct: {agreement}",
            seen.len()
        );
        total += agreement;
    }
    conclude(&total)
}

fn conclude(total: &Agreement) -> Result<()> {
    for disagreement in total.disagreements.iter().take(SHOWN_DISAGREEMENTS) {
        println!("{disagreement}");
    }
    ensure!(total.identical > 0, "nothing was compared");
    ensure!(
        total.disagreements.is_empty(),
        "the decoder disagrees with LLVM"
    );
    Ok(())
}
