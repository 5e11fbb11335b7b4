//! Instructions for scalar nodes. Every value is kept zero-extended.

use iced_x86::{
    Code,
    Code::*,
    Register::{self, CL, EAX, ECX, EDX},
};

use super::assembler::{Operand, emit};
use super::registers::Registers;
use crate::formula::Op;
use crate::jit::graph::Id;

/// `codes` take the operand from a register or memory, and as a constant.
fn combine(host: &mut Registers, codes: [Code; 2], to: Register, from: Operand) {
    emit!(
        host.code,
        codes[usize::from(matches!(from, Operand::Dword(_)))],
        to,
        from
    );
}

/// Sets the host's flags by the first operand less the second.
pub(super) fn compare(host: &mut Registers) {
    let first = match host.operand(0) {
        Operand::Register(register) => register,
        other => {
            host.copy(EAX, other);
            EAX
        }
    };
    combine(host, [Cmp_r32_rm32, Cmp_rm32_imm32], first, host.operand(1));
}

pub(super) fn operation(host: &mut Registers, id: Id, op: Op) -> Option<()> {
    let second = host.operand(op.arity().min(2) - 1);
    let in_place = match (op, second) {
        (Op::Add, _) => [Add_r32_rm32, Add_rm32_imm32],
        (Op::Subtract, _) => [Sub_r32_rm32, Sub_rm32_imm32],
        (Op::And, _) => [And_r32_rm32, And_rm32_imm32],
        (Op::Or, _) => [Or_r32_rm32, Or_rm32_imm32],
        (Op::Xor, _) => [Xor_r32_rm32, Xor_rm32_imm32],
        (Op::ShiftLeft | Op::ShiftRight { .. }, Operand::Dword(by)) => {
            let code = match op {
                Op::ShiftLeft => Shl_rm32_imm8,
                Op::ShiftRight { signed: true } => Sar_rm32_imm8,
                _ => Shr_rm32_imm8,
            };
            let result = host.result_over(id, 0);
            emit!(host.code, code, result, Operand::Byte(by as u8));
            return Some(());
        }
        _ => {
            let value = in_spare_register(host, op, second)?;
            let result = host.result(id);
            host.copy(result, value.into());
            return Some(());
        }
    };
    let result = host.result_over(id, 0);
    combine(host, in_place, result, second);
    Some(())
}

fn in_spare_register(host: &mut Registers, op: Op, second: Operand) -> Option<Register> {
    if let Op::Equal | Op::Less { .. } = op {
        compare(host);
        if op == (Op::Less { signed: false }) {
            emit!(host.code, Sbb_r32_rm32, EAX, EAX);
        } else {
            host.copy(ECX, Operand::Dword(0));
            emit!(
                host.code,
                if op == Op::Equal { Sete_rm8 } else { Setl_rm8 },
                CL
            );
            emit!(host.code, Neg_rm32, ECX);
            return Some(ECX);
        }
        return Some(EAX);
    }
    host.copy(EAX, host.operand(0));
    host.copy(ECX, second);
    match op {
        Op::Multiply => emit!(host.code, Imul_r32_rm32, EAX, ECX),
        Op::HighProduct { signed } => {
            emit!(host.code, if signed { Imul_rm32 } else { Mul_rm32 }, ECX);
            return Some(EDX);
        }
        Op::ShiftLeft => emit!(host.code, VEX_Shlx_r32_rm32_r32, EAX, EAX, ECX),
        Op::ShiftRight { signed: true } => emit!(host.code, VEX_Sarx_r32_rm32_r32, EAX, EAX, ECX),
        Op::ShiftRight { signed: false } => emit!(host.code, VEX_Shrx_r32_rm32_r32, EAX, EAX, ECX),
        Op::Carry => {
            emit!(host.code, Add_r32_rm32, EAX, ECX);
            emit!(host.code, Sbb_r32_rm32, EAX, EAX);
        }
        Op::Min { signed } => {
            emit!(host.code, Cmp_r32_rm32, EAX, ECX);
            emit!(
                host.code,
                if signed {
                    Cmovg_r32_rm32
                } else {
                    Cmova_r32_rm32
                },
                EAX,
                ECX
            );
        }
        Op::Max { signed } => {
            emit!(host.code, Cmp_r32_rm32, EAX, ECX);
            emit!(
                host.code,
                if signed {
                    Cmovl_r32_rm32
                } else {
                    Cmovb_r32_rm32
                },
                EAX,
                ECX
            );
        }
        Op::Select => {
            emit!(host.code, Test_rm32_r32, EAX, EAX);
            host.copy(EAX, host.operand(2));
            emit!(host.code, Cmovne_r32_rm32, EAX, ECX);
        }
        Op::CountOnes => emit!(host.code, Popcnt_r32_rm32, EAX, EAX),
        Op::TrailingZeros => emit!(host.code, Tzcnt_r32_rm32, EAX, EAX),
        _ => return None,
    }
    Some(EAX)
}
