//! Branches, calls, barriers, traps and the instructions that have no effect here.

use wavelift_isa::{Operand, ScalarAlu, sgpr};

use super::immediate;
use crate::FaultKind;
use crate::form::{Condition, Form};
use crate::lower::{Lowered, Lowering, Refusal};
use crate::operation::Kind;
use crate::step::{Flow, Place};
use crate::wave::slot;

const DEBUG_TRAP: u16 = 3;
const INTERRUPT_MESSAGE: u16 = 1;
const WORKGROUP_BARRIER: i8 = -1;

pub(super) fn lower(lowering: &mut Lowering, name: &str, alu: &ScalarAlu) -> Option<Lowered> {
    Some(match name {
        "cbranch_scc0" => branch_if(lowering, alu, slot::SCC, true),
        "cbranch_scc1" => branch_if(lowering, alu, slot::SCC, false),
        "cbranch_vccz" => branch_if(lowering, alu, sgpr::VCC, true),
        "cbranch_vccnz" => branch_if(lowering, alu, sgpr::VCC, false),
        "cbranch_execz" => branch_if(lowering, alu, sgpr::EXEC, true),
        "cbranch_execnz" => branch_if(lowering, alu, sgpr::EXEC, false),
        "branch" => branch(lowering, alu, None),
        "call_b64" => save_pc(lowering, alu).and_then(|()| branch(lowering, alu, None)),
        "getpc_b64" => save_pc(lowering, alu),
        "setpc_b64" => jump(lowering, alu.src[0], Some(Operand::Null)),
        "swappc_b64" => jump(lowering, alu.src[0], alu.dst),
        "endpgm" | "endpgm_saved" | "endpgm_ordered_ps_done" => {
            lowering.falls_through = false;
            yield_with(lowering, Flow::End)
        }
        "sleep" | "sleep_var" => {
            lowering.polls = true;
            yield_with(lowering, Flow::Sleep)
        }
        "barrier" => {
            lowering.push(|wave, context| {
                context.group.barrier.signal(wave);
                Flow::Wait
            });
            lowering.describe(Form::Pause);
            Ok(())
        }
        "barrier_signal" | "barrier_signal_isfirst" => {
            signal(lowering, alu, name.ends_with("first"))
        }
        "barrier_wait" if alu.immediate == Some(WORKGROUP_BARRIER as u16) => {
            yield_with(lowering, Flow::Wait)
        }
        "barrier_wait" | "barrier_init" | "barrier_join" | "barrier_leave"
        | "get_barrier_state" => Err(NAMED_BARRIER),
        "trap" => immediate(alu).map(|code| {
            // With no debugger attached, the trap handler returns from a debug trap.
            if code != DEBUG_TRAP {
                lowering.fault(FaultKind::Trap { code });
            }
        }),
        "sendmsg" => immediate(alu).map(|message| {
            if message == INTERRUPT_MESSAGE {
                lowering.push(|_, context| {
                    context.host.serve();
                    Flow::Next
                });
            }
        }),
        "sethalt" | "sendmsghalt" | "setkill" | "rfe_b64" | "rfe_restore_b64" | "code_end" => {
            Err(Refusal("it belongs to debuggers and trap handlers"))
        }
        _ if has_no_effect(name) => Ok(()),
        _ => return None,
    })
}

const NAMED_BARRIER: Refusal = Refusal("these targets have only the workgroup barrier");

/// Waits, hints and traces: every instruction here finishes before the next one starts.
pub(super) fn has_no_effect(name: &str) -> bool {
    const PREFIXES: [&str; 4] = ["wait", "ttracedata", "cbranch_cdbg", "set_inst_prefetch"];
    const NAMES: [&str; 10] = [
        "nop",
        "delay_alu",
        "clause",
        "setprio",
        "wakeup",
        "icache_inv",
        "incperflevel",
        "decperflevel",
        "inst_prefetch",
        "version",
    ];
    NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn yield_with(lowering: &mut Lowering, flow: Flow) -> Lowered {
    lowering.push(move |_, _| flow);
    lowering.describe(if flow == Flow::End {
        Form::End
    } else {
        Form::Pause
    });
    Ok(())
}

fn branch(lowering: &mut Lowering, alu: &ScalarAlu, condition: Option<Condition>) -> Lowered {
    let distance = 4 * i64::from(immediate(alu)? as i16);
    lowering.branch(lowering.next_pc.wrapping_add_signed(distance), condition);
    Ok(())
}

fn branch_if(lowering: &mut Lowering, alu: &ScalarAlu, register: u8, if_zero: bool) -> Lowered {
    branch(lowering, alu, Some(Condition { register, if_zero }))
}

fn save_pc(lowering: &mut Lowering, alu: &ScalarAlu) -> Lowered {
    let (result, next_pc) = (lowering.scalar_destination(alu.dst)?, lowering.next_pc);
    lowering.effect(move |wave| wave.set_pair(result, next_pc));
    Ok(())
}

fn jump(lowering: &mut Lowering, address: Option<Operand>, link: Option<Operand>) -> Lowered {
    let (address, link) = (
        lowering.uniform(address, Kind::Int64)?,
        lowering.scalar_destination(link)?,
    );
    let (next_pc, mode) = (lowering.next_pc, lowering.mode);
    lowering.falls_through = false;
    lowering.push(move |wave, context| {
        context.destination = Place {
            pc: address.pair(wave),
            mode,
        };
        wave.set_pair(link, next_pc);
        Flow::Jump
    });
    Ok(())
}

fn signal(lowering: &mut Lowering, alu: &ScalarAlu, reports_first: bool) -> Lowered {
    if alu.src[0] != Some(Operand::Integer(WORKGROUP_BARRIER)) {
        return Err(NAMED_BARRIER);
    }
    lowering.push(move |wave, context| {
        if reports_first {
            wave.set_scalar(slot::SCC, (context.group.barrier.arrived == 0).into());
        }
        context.group.barrier.signal(wave);
        Flow::Next
    });
    Ok(())
}
