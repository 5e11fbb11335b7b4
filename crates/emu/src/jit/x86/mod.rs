//! Assembles a unit: its nodes in order, and then the rare ways out of it.

mod assembler;
mod frame;
mod registers;
mod scalar;
mod vector;

use std::mem::offset_of;

use iced_x86::{
    Code::*,
    Register::{self, EAX, ECX, EDX, ESI, R14, R15, RAX, RCX, RDI, YMM0, YMM1},
};

use super::build::{Exit, Unit};
use super::graph::{Home, Id, Kind};
use super::{Departure, Entrance};
use crate::formula::Op;
use assembler::{Label, Operand, emit};
use frame::{FOR_STORE, Window};
pub(super) use frame::{Frame, Link, Native};
use registers::{Registers, SPARE_VECTOR, at_home, in_data, in_frame, quad};

/// A check of global memory that did not find its address in its window.
struct Miss {
    label: Label,
    retry: Label,
    pointer: Register,
    request: u32,
    exit: u32,
}

struct Writer<'a> {
    unit: &'a Unit,
    host: Registers<'a>,
    exits: Vec<Option<Label>>,
    /// The routines that write each list of [`Unit::ramps`].
    ramps: Vec<Option<Label>>,
    misses: Vec<Miss>,
    first_departure: usize,
    link: &'a mut dyn FnMut(Entrance) -> u64,
}

/// Exits depart with the numbers from `first_departure` on. The number after them means that the
/// wave's turn is too near its end, and nothing was done.
pub(super) fn assemble(
    unit: &Unit,
    order: &[Id],
    entrance: Entrance,
    first_departure: usize,
    link: &mut dyn FnMut(Entrance) -> u64,
) -> Option<Native> {
    let kinds = order.iter().map(|&id| unit.graph[id].kind);
    let windows = kinds
        .filter(|kind| {
            matches!(
                kind,
                Kind::Locate {
                    is_global: true,
                    ..
                }
            )
        })
        .count();
    Native::new(&unit.graph.tables, windows, |data| {
        let mut writer = Writer {
            unit,
            host: Registers::new(&unit.graph, order),
            exits: vec![None; unit.exits.len()],
            ramps: vec![None; unit.ramps.len()],
            misses: Vec::new(),
            first_departure,
            link,
        };
        let refusal = writer.prologue(entrance, data);
        for &id in order {
            writer.host.begin(id);
            writer.node(id)?;
            writer.host.end(id);
        }
        writer.epilogue(refusal);
        writer.host.has_room().then_some(())?;
        writer.host.code.finish()
    })
}

impl Writer<'_> {
    fn prologue(&mut self, entrance: Entrance, data: u64) -> Label {
        let code = &mut self.host.code;
        let refusal = code.label();
        let branches = self
            .unit
            .exits
            .iter()
            .map(|exit| exit.progress.branches)
            .max();
        emit!(
            code,
            Cmp_rm32_imm32,
            in_frame(offset_of!(Frame, branches_left)),
            Operand::Dword(branches.unwrap_or(0))
        );
        code.jump(Jbe_rel32_64, refusal);
        emit!(
            code,
            Mov_r64_imm64,
            RAX,
            Operand::Quad((self.link)(entrance))
        );
        emit!(
            code,
            Inc_rm64,
            Operand::Memory(RAX, offset_of!(Link, runs) as i32)
        );
        emit!(code, Mov_r64_imm64, R14, Operand::Quad(data));
        refusal
    }

    fn epilogue(&mut self, refusal: Label) {
        self.host.code.bind(refusal);
        emit!(
            self.host.code,
            Mov_r32_imm32,
            EDX,
            Operand::Dword((self.first_departure + self.exits.len()) as u32)
        );
        emit!(self.host.code, Retnq);
        for (index, miss) in std::mem::take(&mut self.misses).into_iter().enumerate() {
            let (exit, code) = (self.exit(miss.exit), &mut self.host.code);
            code.bind(miss.label);
            emit!(code, Mov_r64_rm64, RAX, miss.pointer);
            emit!(code, Mov_r32_imm32, EDX, Operand::Dword(miss.request));
            emit!(
                code,
                Lea_r64_m,
                RCX,
                in_data(self.unit.graph.tables.len() + index, 0)
            );
            emit!(code, Call_rm64, in_frame(offset_of!(Frame, refill)));
            emit!(code, Test_rm32_r32, EAX, EAX);
            code.jump(Jne_rel32_64, miss.retry);
            code.jump(Jmp_rel32_64, exit);
        }
        for (exit, label) in (0..).zip(std::mem::take(&mut self.exits)) {
            if let Some(label) = label {
                self.host.code.bind(label);
                self.leave(exit);
            }
        }
        for (ramps, label) in self.unit.ramps.iter().zip(&self.ramps) {
            let (Some(label), code) = (label, &mut self.host.code) else {
                continue;
            };
            code.bind(*label);
            for (row, tables) in ramps {
                emit!(
                    code,
                    VEX_Vpbroadcastd_ymm_xmmm32,
                    YMM0,
                    at_home(Home::Base(*row))
                );
                for (group, &table) in (0..).zip(tables) {
                    emit!(
                        code,
                        VEX_Vpaddd_ymm_ymm_ymmm256,
                        YMM1,
                        YMM0,
                        in_data(table as usize, 0)
                    );
                    emit!(
                        code,
                        VEX_Vmovaps_ymmm256_ymm,
                        at_home(Home::Row(*row, group)),
                        YMM1
                    );
                }
            }
            emit!(code, Retnq);
        }
    }

    fn exit(&mut self, exit: u32) -> Label {
        *self.exits[exit as usize].get_or_insert_with(|| self.host.code.label())
    }

    fn leave(&mut self, exit: u32) {
        let (
            Exit {
                departure,
                progress,
                ramps,
            },
            code,
        ) = (self.unit.exits[exit as usize], &mut self.host.code);
        if !self.unit.ramps[ramps].is_empty() {
            let routine = *self.ramps[ramps].get_or_insert_with(|| code.label());
            code.jump(Call_rel32_64, routine);
        }
        if progress.instructions > 0 {
            emit!(
                code,
                Add_rm64_imm32,
                in_frame(offset_of!(Frame, retired)),
                Operand::Extended(progress.instructions as i32)
            );
            emit!(
                code,
                Sub_rm32_imm32,
                in_frame(offset_of!(Frame, branches_left)),
                Operand::Dword(progress.branches)
            );
        }
        emit!(
            code,
            Mov_r32_imm32,
            EDX,
            Operand::Dword(self.first_departure as u32 + exit)
        );
        if let Departure::Enter(next) = departure {
            emit!(code, Mov_r64_imm64, RAX, Operand::Quad((self.link)(next)));
            emit!(
                code,
                Jmp_rm64,
                Operand::Memory(RAX, offset_of!(Link, code) as i32)
            );
        } else {
            emit!(code, Retnq);
        }
    }

    /// Gives `None` for a node that the host has no instruction for.
    fn node(&mut self, id: Id) -> Option<()> {
        let node = &self.unit.graph[id];
        match node.kind {
            Kind::Constant(_) | Kind::After => {}
            Kind::Table(number) => self.host.is_table(id, number),
            Kind::Read(home) => self.host.settle(Some(id), home),
            Kind::Clobber(home) => self.host.vacate(home),
            Kind::Write(home) => self.write(home),
            Kind::Scalar(op) => scalar::operation(&mut self.host, id, op)?,
            Kind::Guard { test, holds, exit } => {
                let jump = match (test, holds) {
                    (Op::Equal, true) => Jne_rel32_64,
                    (Op::Equal, false) => Je_rel32_64,
                    (Op::Less { signed: true }, true) => Jge_rel32_64,
                    (Op::Less { signed: true }, false) => Jl_rel32_64,
                    (_, true) => Jae_rel32_64,
                    (_, false) => Jb_rel32_64,
                };
                scalar::compare(&mut self.host);
                let exit = self.exit(exit);
                self.host.code.jump(jump, exit);
            }
            Kind::Locate {
                is_global: false,
                span,
                exit,
                ..
            } => self.locate_in_lds(id, span, exit),
            Kind::Locate {
                is_store,
                addend,
                span,
                exit,
                ..
            } => self.locate_in_region(
                id,
                addend,
                span | if is_store { FOR_STORE } else { 0 },
                exit,
            ),
            Kind::LoadScalar(offset) => {
                let from = Operand::Memory(quad(self.host.register(0)), offset);
                let result = self.host.result(id);
                self.host.copy(result, from);
            }
            Kind::Call { step, exit } => {
                self.host.evict_all();
                let (exit, code) = (self.exit(exit), &mut self.host.code);
                emit!(code, VEX_Vzeroupper);
                emit!(code, Mov_r64_rm64, RDI, R15);
                emit!(code, Mov_r32_imm32, ESI, Operand::Dword(step));
                emit!(code, Call_rm64, in_frame(offset_of!(Frame, call)));
                emit!(code, Test_rm32_r32, EAX, EAX);
                code.jump(Jne_rel32_64, exit);
            }
            Kind::Leave(exit) => self.leave(exit),
            _ => vector::node(&mut self.host, id, node)?,
        }
        Some(())
    }

    fn write(&mut self, home: Home) {
        self.host.vacate(home);
        let (store, spare) = match home {
            Home::Row(..) => (VEX_Vmovaps_ymmm256_ymm, SPARE_VECTOR),
            _ => (Mov_rm32_r32, EAX),
        };
        match self.host.operand(0) {
            constant @ Operand::Dword(_) => {
                emit!(self.host.code, Mov_rm32_imm32, at_home(home), constant)
            }
            Operand::Register(register) => emit!(self.host.code, store, at_home(home), register),
            memory => {
                self.host.copy(spare, memory);
                emit!(self.host.code, store, at_home(home), spare);
            }
        }
        self.host.settle(None, home);
    }

    fn locate_in_lds(&mut self, id: Id, span: u32, exit: u32) {
        let (pointer, exit) = (quad(self.host.result_over(id, 0)), self.exit(exit));
        let code = &mut self.host.code;
        emit!(code, Lea_r64_m, RAX, Operand::Memory(pointer, span as i32));
        emit!(
            code,
            Cmp_r64_rm64,
            RAX,
            in_frame(offset_of!(Frame, lds_bytes))
        );
        code.jump(Ja_rel32_64, exit);
        emit!(
            code,
            Add_r64_rm64,
            pointer,
            in_frame(offset_of!(Frame, lds))
        );
    }

    fn locate_in_region(&mut self, id: Id, addend: i32, request: u32, exit: u32) {
        self.host.copy(EAX, self.host.operand(1));
        emit!(self.host.code, Shl_rm64_imm8, RAX, Operand::Byte(32));
        for part in [0, 2].map(|index| self.host.operand(index)) {
            if part != Operand::Dword(0) {
                self.host.copy(ECX, part);
                emit!(self.host.code, Add_r64_rm64, RAX, RCX);
            }
        }
        let (pointer, code) = (quad(self.host.result(id)), &mut self.host.code);
        let (window, label, retry) = (
            self.unit.graph.tables.len() + self.misses.len(),
            code.label(),
            code.label(),
        );
        emit!(code, Lea_r64_m, pointer, Operand::Memory(RAX, addend));
        emit!(code, Mov_r64_rm64, RAX, pointer);
        emit!(
            code,
            Sub_r64_rm64,
            RAX,
            in_data(window, offset_of!(Window, start))
        );
        emit!(
            code,
            Cmp_r64_rm64,
            RAX,
            in_data(window, offset_of!(Window, room))
        );
        code.jump(Jae_rel32_64, label);
        code.bind(retry);
        emit!(
            code,
            Add_r64_rm64,
            pointer,
            in_data(window, offset_of!(Window, to_host))
        );
        self.misses.push(Miss {
            label,
            retry,
            pointer,
            request,
            exit,
        });
    }
}
