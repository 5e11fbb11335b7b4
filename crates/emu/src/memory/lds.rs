//! The local data share, and the `ds_` instructions.
//!
//! Beyond a workgroup's allocation the hardware reads zeros and drops writes. Compilers rely on the
//! first. The second always loses data, so here it is a fault.

use std::sync::atomic::Ordering::SeqCst;

use wavelift_isa::{LdsAccess, Operand, sgpr};

use super::atomic::{Atomic, Update};
use super::shape::{Shape, lane_offsets};
use super::span::Span;
use super::{Action, Checked, Transfer, for_transfer, local_addresses};
use crate::lower::{GRAPHICS, Lowered, Lowering, Refusal};
use crate::step::{Context, Flow, Source};
use crate::vector::cross_lane;
use crate::wave::{Row, Wave, lanes};
use crate::{Cpu, FaultKind, Space, form, matrix};

#[derive(Default)]
pub(crate) struct Lds {
    rows: Vec<Row>,
    bytes: u32,
}

impl Lds {
    pub fn resize(&mut self, bytes: u32) {
        self.rows
            .resize((bytes as usize).div_ceil(size_of::<Row>()), Row::ZERO);
        self.bytes = bytes;
    }

    pub fn byte(&self, address: u64) -> Option<u8> {
        let row = self.rows.get(address as usize / size_of::<Row>())?;
        Some(row[address as usize / 4 % 64].to_le_bytes()[address as usize % 4])
    }

    /// The first byte and the size, for compiled code.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn raw_parts(&mut self) -> (*mut u8, u64) {
        (self.rows.as_mut_ptr().cast(), self.bytes.into())
    }

    #[inline(always)]
    fn span(&mut self) -> Span<'_> {
        Span::of_rows(&mut self.rows, self.bytes)
    }
}

/// Lane `l` uses the address `offsets[l] + addend`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub offsets: u16,
    pub addend: u32,
}

impl Address {
    fn of_lane(self, wave: &Wave, lane: usize) -> u64 {
        wave.row(self.offsets)[lane]
            .wrapping_add(self.addend)
            .into()
    }
}

#[inline(never)]
fn transfer_lanes<const BYTES: usize, const STORE: bool>(
    wave: &mut Wave,
    lds: &mut Lds,
    transfer: Transfer,
    address: Address,
    wanted: u64,
) -> Checked {
    let outside = match lds.span().window::<BYTES, STORE>(0, address.addend) {
        Some(window) => window.single_lanes(&mut wave.rows, address.offsets, transfer.data, wanted),
        None => wanted,
    };
    if outside == 0 {
        Ok(())
    } else {
        out_of_range(wave, lds, transfer, address, outside)
    }
}

#[cold]
fn out_of_range(
    wave: &mut Wave,
    lds: &mut Lds,
    transfer: Transfer,
    address: Address,
    outside: u64,
) -> Checked {
    for lane in lanes(outside) {
        let start = address.of_lane(wave, lane);
        if transfer.is_store {
            return Err(Action::Transfer(transfer).fault(Space::Lds, start, lane));
        }
        // A load that the compiler widened keeps the dwords that are inside.
        for dword in 0..transfer.bytes.div_ceil(4) {
            let mut value = [0];
            lds.span().read(start + 4 * u64::from(dword), &mut value);
            wave.row_mut(transfer.data + dword as u16)[lane] = value[0];
        }
    }
    Ok(())
}

fn update(
    wave: &mut Wave,
    lds: &mut Lds,
    atomic: &Atomic,
    address: Address,
    wanted: u64,
) -> Checked {
    let span = lds.span();
    for lane in lanes(wanted) {
        let address = address.of_lane(wave, lane);
        match span.word(address, atomic.is_wide()) {
            Some(word) => atomic.on_lane(wave, lane, word, false),
            None if address.is_multiple_of(atomic.bytes.into()) => {
                return Err(Action::Atomic(*atomic).fault(Space::Lds, address, lane));
            }
            None => {
                return Err(Box::new(FaultKind::MisalignedAtomic {
                    address,
                    bytes: atomic.bytes,
                    lane: lane as u32,
                }));
            }
        }
    }
    Ok(())
}

/// For flat instructions, which learn only as they run that they address LDS.
pub(super) fn access(
    wave: &mut Wave,
    lds: &mut Lds,
    action: Action,
    address: Address,
    wanted: u64,
) -> Checked {
    match action {
        Action::Transfer(what) => {
            for_transfer!(what, transfer_lanes(wave, lds, what, address, wanted))
        }
        Action::Atomic(atomic) => update(wave, lds, &atomic, address, wanted),
    }
}

fn push_transfer<const BYTES: usize, const STORE: bool>(
    lowering: &mut Lowering,
    what: Transfer,
    address: Address,
) {
    let enable = lowering.enable;
    lowering.push_wide(
        #[inline(always)]
        move |cpu: Cpu, wave: &mut Wave, context: &mut Context| {
            let (lds, mut pending) = (&mut context.group.lds, wave.mask(enable));
            if let Some(window) = lds.span().window::<BYTES, STORE>(0, address.addend) {
                pending =
                    window.regular_chunks(cpu, &mut wave.rows, address.offsets, what.data, pending);
            }
            if pending == 0 {
                return Flow::Next;
            }
            let result = transfer_lanes::<BYTES, STORE>(wave, lds, what, address, pending);
            context.proceed(result)
        },
    );
}

fn push(lowering: &mut Lowering, action: Action, address: Address) -> Lowered {
    let enable = lowering.enable;
    lowering.announce(
        Space::Lds,
        action.touch(),
        #[inline(always)]
        move |wave, addresses| {
            local_addresses(wave, Some(address.offsets), address.addend, addresses);
            wave.mask(enable)
        },
    );
    match action {
        Action::Transfer(what) => for_transfer!(what, push_transfer(lowering, what, address)),
        Action::Atomic(atomic) => lowering.push(move |wave, context| {
            let result = update(wave, &mut context.group.lds, &atomic, address, wave.exec());
            context.proceed(result)
        }),
    }
    let Address { offsets, addend } = address;
    action.describe(lowering, form::Address::Lds { offsets, addend });
    Ok(())
}

/// Loads `bytes` for each enabled lane from `offsets[lane] + addend` into the rows from `data` on.
pub(crate) fn push_load(
    lowering: &mut Lowering,
    data: u16,
    bytes: u32,
    offsets: u16,
    addend: u32,
) -> Lowered {
    push(
        lowering,
        Action::Transfer(Transfer {
            is_store: false,
            bytes,
            data,
        }),
        Address { offsets, addend },
    )
}

/// Runs a global or buffer load whose data goes to LDS at M0, each lane after the one before.
pub(super) fn receive(
    lowering: &mut Lowering,
    shape: Shape,
    addend: u32,
    load: impl FnOnce(&mut Lowering, Transfer) -> Lowered,
) -> Lowered {
    let data = lowering.temporary(shape.dwords())?;
    shape.lower(
        lowering,
        Some(Lowering::operand_for_row(data, shape.dwords())),
        load,
    )?;
    let bytes = shape.bytes.max(4);
    let offsets = lane_offsets(
        lowering,
        Source::register(sgpr::M0),
        0x3_ffff,
        bytes.next_power_of_two(),
    )?;
    push(
        lowering,
        Action::Transfer(Transfer {
            is_store: true,
            bytes,
            data,
        }),
        Address { offsets, addend },
    )
}

pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, access: &LdsAccess) -> Lowered {
    let name = mnemonic.strip_prefix("ds_").ok_or(GRAPHICS)?;
    match name.split('_').next().unwrap_or_default() {
        "nop" => Ok(()),
        "gws" => global_wave_sync(lowering, name, access),
        _ if access.gds => Err(Refusal("the global data share is not emulated")),
        "bvh" | "direct" | "param" => Err(GRAPHICS),
        _ if name.contains("_tr_") => {
            matrix::lower_transposing_lds_load(lowering, mnemonic, access)
        }
        "swizzle" | "permute" | "bpermute" => cross_lane::lower_crossbar(lowering, name, access),
        "append" | "consume" => count(lowering, access, name == "append"),
        "read" | "read2" | "read2st64" | "write" | "write2" | "write2st64" | "load" | "store" => {
            move_data(lowering, Shape::parse(name)?, access)
        }
        _ if name.starts_with("wrxchg2") || name.starts_with("storexchg_2addr") => {
            exchange_pair(lowering, name, access)
        }
        _ => atomic(lowering, name, access),
    }
}

fn move_data(lowering: &mut Lowering, shape: Shape, access: &LdsAccess) -> Lowered {
    let offsets = if shape.adds_lane {
        lane_offsets(lowering, Source::register(sgpr::M0), 0xffff, 4)?
    } else {
        lowering.rows(access.address, 1)?
    };
    let Some(stride) = shape.pair_stride else {
        let address = Address {
            offsets,
            addend: access.offset.into(),
        };
        let register = if shape.is_store {
            access.data[0]
        } else {
            access.dst
        };
        return shape.lower(lowering, register, |lowering, what| {
            push(lowering, Action::Transfer(what), address)
        });
    };
    let dwords = shape.dwords();
    let rows = if shape.is_store {
        [
            lowering.rows(access.data[0], dwords)?,
            lowering.rows(access.data[1], dwords)?,
        ]
    } else {
        let first = lowering.rows(access.dst, 2 * dwords)?;
        [first, first + u16::from(dwords)]
    };
    let mut parts = [0, 1].map(|index| {
        (
            rows[index],
            pair_address(access, offsets, index, stride * shape.bytes),
        )
    });
    if !shape.is_store && (rows[0]..rows[1]).contains(&offsets) {
        // The load that overwrites the address goes last.
        parts.reverse();
    }
    parts.into_iter().try_for_each(|(data, address)| {
        push(
            lowering,
            Action::Transfer(Transfer {
                is_store: shape.is_store,
                bytes: shape.bytes,
                data,
            }),
            address,
        )
    })
}

fn pair_address(access: &LdsAccess, offsets: u16, index: usize, scale: u32) -> Address {
    Address {
        offsets,
        addend: u32::from(access.offset.to_le_bytes()[index]) * scale,
    }
}

fn atomic(lowering: &mut Lowering, name: &str, access: &LdsAccess) -> Lowered {
    let update = Update::parse(name)?;
    let rows = |operand: Option<Operand>| lowering.rows(operand, update.dwords());
    let mut operands = [
        rows(access.data[0])?,
        rows(access.data[usize::from(update.is_ternary)])?,
    ];
    if name.starts_with("cmpst_") {
        // Before gfx11 the value to compare with came first.
        operands.reverse();
    }
    let atomic =
        update.with_registers(operands, access.dst.map(|dst| rows(Some(dst))).transpose()?);
    let address = Address {
        offsets: lowering.rows(access.address, 1)?,
        addend: access.offset.into(),
    };
    push(lowering, Action::Atomic(atomic), address)
}

fn exchange_pair(lowering: &mut Lowering, name: &str, access: &LdsAccess) -> Lowered {
    let update = Update::parse(if name.ends_with("b64") {
        "swap_b64"
    } else {
        "swap_b32"
    })?;
    let scale = update.bytes
        * if name.contains("st64") || name.contains("stride64") {
            64
        } else {
            1
        };
    let (dwords, offsets) = (update.dwords(), lowering.rows(access.address, 1)?);
    let (result, old) = (
        lowering.rows(access.dst, 2 * dwords)?,
        lowering.temporary(2 * dwords)?,
    );
    for index in 0..2 {
        let atomic = update.with_data(
            lowering.rows(access.data[index], dwords)?,
            Some(old + index as u16 * u16::from(dwords)),
        );
        push(
            lowering,
            Action::Atomic(atomic),
            pair_address(access, offsets, index, scale),
        )?;
    }
    for row in 0..2 * u16::from(dwords) {
        lowering.copy(result + row, Source::Row(old + row));
    }
    Ok(())
}

/// Adds or subtracts the number of active lanes, and gives each of them the old value.
fn count(lowering: &mut Lowering, access: &LdsAccess, adds: bool) -> Lowered {
    let (old, offset) = (lowering.temporary_slot(), u32::from(access.offset));
    let action = Action::Atomic(Update::parse("add_u32")?.with_data(0, None));
    lowering.push(move |wave, context| {
        let address = u64::from((wave.scalar(sgpr::M0) & 0xffff) + offset);
        let active = u64::from(wave.exec().count_ones());
        let Some(word) = context.group.lds.span().word(address, false) else {
            return context.fail(*action.fault(Space::Lds, address, 0));
        };
        let change = if adds { active } else { active.wrapping_neg() };
        wave.set_scalar(
            old,
            word.update_alone(|value| value.wrapping_add(change)) as u32,
        );
        Flow::Next
    });
    lowering.copy(lowering.rows(access.dst, 1)?, Source::register(old));
    Ok(())
}

/// The barrier behind grid synchronisation. Its operand is the number of waves less one.
fn global_wave_sync(lowering: &mut Lowering, name: &str, access: &LdsAccess) -> Lowered {
    match name {
        "gws_init" => return Ok(()),
        "gws_barrier" => {}
        _ => return Err(Refusal("global semaphores are not emulated")),
    }
    let (others, goal) = (
        lowering.rows(access.address.or(access.data[0]), 1)?,
        lowering.temporary_slot(),
    );
    lowering.polls = true;
    lowering.push(move |wave, context| {
        let waves = u64::from(wave.row(others)[lanes(wave.exec()).next().unwrap_or(0)]) + 1;
        wave.set_pair(
            goal,
            (context.grid_arrivals.fetch_add(1, SeqCst) + 1).next_multiple_of(waves),
        );
        Flow::Next
    });
    lowering.push(move |wave, context| {
        if context.grid_arrivals.load(SeqCst) < wave.pair(goal) {
            Flow::Retry
        } else {
            Flow::Next
        }
    });
    Ok(())
}
