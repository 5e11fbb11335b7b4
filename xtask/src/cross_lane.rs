//! Draws the lane diagrams of `docs/cross-lane.md` by running their instructions on the emulator.
//!
//! A diagram is a block marked `lanes`. Its lines that start with `>` are kept: first a target, and
//! then instructions, which find each lane's own value in `v1` and leave their result in `v2`.

#![allow(unsafe_code)]

use std::{
    fmt::Write,
    fs,
    sync::{Arc, Mutex, atomic::AtomicU32},
};

use anyhow::{Context, Result, anyhow, ensure};
use wavelift_arch::Target;
use wavelift_emu::{Host, Kernel, Launch, Observer, Region, WaveView};
use wavelift_isa::{Instruction, KernelDescriptor};

use crate::llvm::Mc;

const CODE_ADDRESS: u64 = 0x1000;
/// Lane `n` starts with this plus `n` in `v1`, so that it can be told from a computed value.
const FIRST_MARK: u32 = 1000;
const OLD_MARK: u32 = 2000;

#[derive(clap::Args)]
pub struct Args {
    /// Fail if the page is stale, and write nothing
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let path = crate::repository().join("docs/cross-lane.md");
    let old = fs::read_to_string(&path)?;
    let mut parts = old.split("```lanes\n");
    let mut new = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (block, rest) = part.split_once("```").context("a diagram does not end")?;
        let head: Vec<_> = block
            .lines()
            .filter_map(|line| line.strip_prefix("> "))
            .collect();
        let diagram = draw(&head).with_context(|| format!("cannot draw {head:?}"))?;
        write!(new, "```lanes\n> {}\n{diagram}```{rest}", head.join("\n> "))?;
    }
    if args.check {
        ensure!(
            new == old,
            "docs/cross-lane.md is stale; run `cargo xtask cross-lane`"
        );
        return Ok(());
    }
    Ok(fs::write(path, new)?)
}

fn draw(head: &[&str]) -> Result<String> {
    let (target, instructions) = head.split_first().context("it names no target")?;
    let mut text = String::new();
    for (row, values) in result_of(target.parse()?, instructions)?
        .chunks(16)
        .enumerate()
    {
        write!(text, "lanes {:>2}-{:<2} ", 16 * row, 16 * row + 15)?;
        for (position, &value) in values.iter().enumerate() {
            let cell = match value {
                OLD_MARK => ".".to_owned(),
                FIRST_MARK.. => (value - FIRST_MARK).to_string(),
                _ => format!("={value}"),
            };
            write!(
                text,
                "{}{cell:>4}",
                if position % 4 == 0 { " |" } else { "" }
            )?;
        }
        text += " |\n";
    }
    Ok(text)
}

/// `v2` after one wave has run `instructions`.
fn result_of(target: Target, instructions: &[&str]) -> Result<Vec<u32>> {
    let wave = target.facts().wave_size;
    let old = format!("v_mov_b32 v2, {OLD_MARK}");
    let mark = match target.is_cdna() {
        true => format!("v_add_u32 v1, {FIRST_MARK}, v0"),
        false => format!("v_add_nc_u32 v1, {FIRST_MARK}, v0"),
    };
    // The assembler's answer to a first question is its own heading.
    let program = [&["s_nop 0", &*mark, &*old], instructions, &["s_endpgm"]].concat();
    let mut bytes = Vec::new();
    for (text, code) in program
        .iter()
        .zip(Mc::get(target, wave)?.assemble(&program)?)
        .skip(1)
    {
        bytes.extend(code.with_context(|| format!("{target} has no `{text}`"))?);
    }
    let words = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word).into());
    let device = Device {
        code: Arc::new(words.collect()),
        result: Mutex::default(),
    };
    let descriptor = KernelDescriptor {
        wave_size: wave,
        vgprs: 8,
        accum_offset: 8,
        ..KernelDescriptor::parse(target, &[0; _])
    };
    let launch = Launch {
        grid: [wave.lanes(), 1, 1],
        workgroup: [wave.lanes(), 1, 1],
        kernarg: 0,
        dispatch_packet: 0,
        queue: 0,
        dispatch_id: 0,
        dynamic_lds_bytes: 0,
        dynamic_stack_bytes: 0,
        resident_workgroups: 1,
        threads: 1,
    };
    let kernel = Kernel::new(target, descriptor, CODE_ADDRESS);
    kernel
        .run_observed(&launch, &device, &device)
        .map_err(|fault| anyhow!("{}", fault.kind))?;
    device
        .result
        .into_inner()
        .map_err(|_| anyhow!("the emulator failed"))
}

struct Device {
    code: Arc<Vec<AtomicU32>>,
    result: Mutex<Vec<u32>>,
}

impl Host for Device {
    fn region(&self, _: u64) -> Option<Region> {
        let (len, start) = (
            4 * self.code.len() as u64,
            self.code.as_ptr().cast_mut().cast(),
        );
        // SAFETY: the region owns the words, which are only read.
        Some(unsafe { Region::new(CODE_ADDRESS, len, start, false, self.code.clone()) })
    }
}

impl Observer for Device {
    fn before(&self, _: &Instruction, wave: &WaveView) {
        if let (Ok(mut result), Some(values)) = (self.result.lock(), wave.vgpr(2)) {
            *result = values.to_vec();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_page_is_current() {
        super::run(&super::Args { check: true }).unwrap();
    }
}
