//! Writes the page of instructions by asking the emulator to translate every opcode.

use std::{collections::BTreeMap, fmt::Write, fs, path::PathBuf};

use anyhow::{Context, Result};
use wavelift_arch::Target;
use wavelift_emu::{Support, support};
use wavelift_isa::{Opcode, decode, opcodes};

/// The table's samples name register, message and barrier 0, which no program uses.
fn sample(opcode: &Opcode) -> u128 {
    opcode.sample
        | match opcode.mnemonic() {
            "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" => 1, // MODE
            "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => 131,            // the real-time clock
            "s_barrier_signal" | "s_barrier_signal_isfirst" => 193, // the workgroup's, as an inline -1
            "s_barrier_wait" => 0xffff,
            _ => 0,
        }
}

/// Each mnemonic of a target. One with several encodings counts as its least supported.
fn survey(target: Target) -> Result<BTreeMap<&'static str, Support>> {
    let wave_size = target.facts().wave_size;
    let mut mnemonics = BTreeMap::new();
    for opcode in opcodes(target)
        .iter()
        .filter(|opcode| !opcode.is_graphics())
    {
        let instruction = decode(target, wave_size, &sample(opcode).to_le_bytes())
            .with_context(|| opcode.name)?;
        let found = support(target, wave_size, &instruction);
        let known = mnemonics.entry(opcode.mnemonic()).or_insert(found);
        if matches!(found, Support::Unsupported(_)) {
            *known = found;
        }
    }
    Ok(mnemonics)
}

fn shares() -> Result<String> {
    let mut table = "| Target | Mnemonics | Run | Of those, not bit-exact | Share that runs |\n|---|---|---|---|---|\n".to_owned();
    for target in Target::ALL {
        let survey = survey(target)?;
        let count = |counts: fn(&&Support) -> bool| survey.values().filter(counts).count();
        let running = count(|support| !matches!(support, Support::Unsupported(_)));
        let inexact = count(|support| matches!(support, Support::Inexact(_)));
        let share = 100.0 * running as f64 / survey.len() as f64;
        writeln!(
            table,
            "| {target} | {} | {running} | {inexact} | {share:.1}% |",
            survey.len()
        )?;
    }
    Ok(table)
}

/// Mnemonics under their status, grouped by the targets on which they have it.
fn lists() -> Result<String> {
    let mut targets = BTreeMap::<_, Vec<&str>>::new();
    for target in Target::ALL {
        for (mnemonic, support) in survey(target)? {
            let section = match support {
                Support::Inexact(why) => (0, "Not bit-exact", why),
                Support::Unsupported(why) => (1, "Not supported", why),
                Support::Exact => (
                    2,
                    "Implemented",
                    "as the instruction set manuals describe them",
                ),
            };
            targets
                .entry((section, mnemonic))
                .or_default()
                .push(target.name());
        }
    }
    let mut sections = BTreeMap::<_, BTreeMap<String, Vec<&str>>>::new();
    for ((section, mnemonic), targets) in targets {
        let targets = if targets.len() == Target::ALL.len() {
            "all".to_owned()
        } else {
            targets.join(", ")
        };
        sections
            .entry(section)
            .or_default()
            .entry(targets)
            .or_default()
            .push(mnemonic);
    }
    let mut text = String::new();
    for ((_, status, why), groups) in sections {
        writeln!(
            text,
            "\n## {status}: {why}\n\n| Targets | Instructions |\n|---|---|"
        )?;
        for (targets, mnemonics) in groups {
            writeln!(text, "| {targets} | `{}` |", mnemonics.join("` `"))?;
        }
    }
    Ok(text)
}

fn page() -> Result<String> {
    Ok(format!(
        "# Instructions\n\n\
         `cargo xtask instructions` generates this page by translating every opcode that LLVM knows on each target. \
         Image, export and interpolation instructions are left out: none of them runs. A wave that reaches an \
         unsupported instruction stops the launch and names it. [The emulator](emulator.md) lists the differences \
         that belong to no single instruction, and [HIP functions](hip-api.md) the runtime's.\n\n{}{}",
        shares()?,
        lists()?
    ))
}

fn path() -> PathBuf {
    crate::repository().join("docs/instructions.md")
}

pub fn run() -> Result<()> {
    Ok(fs::write(path(), page()?)?)
}

pub fn print_shares() -> Result<()> {
    print!("{}", shares()?);
    check()
}

fn check() -> Result<()> {
    let is_current = fs::read_to_string(path())? == page()?;
    anyhow::ensure!(
        is_current,
        "docs/instructions.md is stale; run `cargo xtask instructions`"
    );
    Ok(())
}

#[test]
fn the_page_is_current() {
    check().unwrap();
}
