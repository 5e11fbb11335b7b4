//! Scalar instructions, and the many syntaxes of their 16-bit field.

use wavelift_arch::Target;

use super::{Line, operand};
use crate::WaitCounts;
use crate::{
    ScalarAlu,
    layout::{Encoding, Field},
};

impl Line {
    pub(super) fn scalar(&mut self, alu: &ScalarAlu) {
        let mut sources = alu.src.iter().flatten();
        for slot in &self.opcode.operands {
            match slot.field {
                Field::Simm16 => self.immediate(alu.immediate.unwrap_or_default()),
                Field::Sdst => self.register(alu.dst),
                _ => {
                    if let Some(&source) = sources.next() {
                        self.operand(operand::source(self.target, source, *slot, slot.dwords));
                    }
                }
            }
        }
    }

    fn immediate(&mut self, value: u16) {
        let name = self.opcode.name;
        let is_branch = ["branch", "s_call", "s_subvector"].map(|part| name.contains(part));
        let text = match name {
            "s_endpgm" if value == 0 => return,
            "s_waitcnt" => wait_counts(self.target, value),
            "s_delay_alu" => delay(value),
            _ if name.contains("etreg") => hardware_register(value),
            _ if is_branch.contains(&true) || name == "s_endpgm" => value.to_string(),
            _ if self.opcode.encoding == Encoding::Sopp && value <= 64 && !is_hex(name) => {
                value.to_string()
            }
            _ => format!("{value:#x}"),
        };
        self.operand(text);
    }
}

fn is_hex(name: &str) -> bool {
    name.starts_with("s_wait_") && name.ends_with("cnt")
        || matches!(name, "s_clause" | "s_round_mode" | "s_inst_prefetch")
        || name == "s_set_inst_prefetch_distance"
}

fn bits(value: u16, low: u32, width: u32) -> u16 {
    value >> low & ((1 << width) - 1)
}

fn wait_counts(target: Target, value: u16) -> String {
    let (own, most) = (
        WaitCounts::decode(target, value),
        WaitCounts::unlimited(target),
    );
    let counts = [
        ("vm", own.vm, most.vm),
        ("exp", own.exp, most.exp),
        ("lgkm", own.lgkm, most.lgkm),
    ];
    let waits = counts.iter().any(|(_, count, limit)| count != limit);
    let shown: Vec<_> = counts
        .iter()
        .filter(|(_, count, limit)| !waits || count != limit)
        .map(|(name, count, _)| format!("{name}cnt({count})"))
        .collect();
    shown.join(" ")
}

fn delay(value: u16) -> String {
    let dependency = |number| match number {
        1..=4 => Some(format!("VALU_DEP_{number}")),
        5..=7 => Some(format!("TRANS32_DEP_{}", number - 4)),
        8 => Some("FMA_ACCUM_CYCLE_1".to_owned()),
        9..=11 => Some(format!("SALU_CYCLE_{}", number - 8)),
        _ => None,
    };
    let (first, skip, second) = (bits(value, 0, 4), bits(value, 4, 3), bits(value, 7, 4));
    if value == 0 || value >> 11 != 0 || first > 11 || skip > 5 || second > 11 {
        return value.to_string();
    }
    let parts = [
        dependency(first).map(|name| format!("instid0({name})")),
        (skip == 1).then(|| "instskip(NEXT)".to_owned()),
        (skip > 1).then(|| format!("instskip(SKIP_{})", skip - 1)),
        dependency(second).map(|name| format!("instid1({name})")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" | ")
}

fn hardware_register(value: u16) -> String {
    match (bits(value, 0, 6), bits(value, 6, 5), bits(value, 11, 5) + 1) {
        (register, 0, 32) => format!("hwreg({register})"),
        (register, low, width) => format!("hwreg({register}, {low}, {width})"),
    }
}
