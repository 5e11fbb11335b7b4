//! Says whether, and how faithfully, an instruction runs.

use wavelift_arch::{Target, WaveSize};
use wavelift_isa::Instruction;

use crate::Cpu;
use crate::lower::{Lowering, Refusal, Setting};
use crate::mode::Mode;

/// How faithfully the emulator runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It does what the instruction set manual says.
    Exact,
    /// It runs, but its result can differ from the hardware's in this way.
    Inexact(&'static str),
    /// A wave that reaches it stops with this reason.
    Unsupported(&'static str),
}

/// Translates `instruction` as a launch would.
pub fn support(target: Target, wave_size: WaveSize, instruction: &Instruction) -> Support {
    let setting = Setting::with_every_register(target, wave_size, Cpu::BASELINE);
    match Lowering::new(setting, Mode::default(), 0, 0).instruction(instruction) {
        Err(Refusal(reason)) => Support::Unsupported(reason),
        Ok(()) => difference(instruction.mnemonic).map_or(Support::Exact, Support::Inexact),
    }
}

fn difference(mnemonic: &str) -> Option<&'static str> {
    let has = |words: &[&str]| mnemonic.split('_').any(|word| words.contains(&word));
    let is_float = has(&["f16", "bf16", "f32", "f64"]);
    if has(&["rcp", "rsq", "sqrt", "exp", "log", "sin", "cos"]) && !has(&["frexp"]) {
        Some("the hardware approximates it; the emulator is at least as close to the true value")
    } else if is_float
        && has(&[
            "mfma", "smfmac", "wmma", "swmmac", "dot2", "dot2c", "dot2acc", "dot4",
        ])
    {
        Some(
            "the products are summed in IEEE arithmetic, whose order and rounding are not the hardware's",
        )
    } else if has(&["sr"]) {
        Some("which random bits decide the rounding has not been checked against hardware")
    } else if has(&["memtime", "memrealtime", "getreg"]) || mnemonic.starts_with("s_sendmsg_rtn") {
        Some("clocks follow the host's time, and every wave reads the same hardware id")
    } else {
        None
    }
}
