//! `buffer_` instructions, which address memory through a descriptor and drop what is out of range.

use wavelift_arch::{Generation, Target};
use wavelift_isa::{BufferAccess, Operand};

use super::atomic::Update;
use super::shape::Shape;
use super::{Action, Checked, Transfer, flat, lds, local_addresses, scratch};
use crate::lower::{BAD_OPERAND, GRAPHICS, Lowered, Lowering};
use crate::operation::Kind;
use crate::step::{Context, Flow, Uniform};
use crate::wave::{CHUNK_LANES, Row, Wave, chunks, join, lanes};
use crate::{Cpu, FaultKind, Space};

const ADDS_LANE: u32 = 1 << 23;
const SWIZZLES: u32 = 1 << 31;

/// Describes a wave's scratch memory to targets that reach it with buffer instructions.
pub(crate) const SCRATCH_DESCRIPTOR: [u32; 4] = [0, SWIZZLES, u32::MAX, ADDS_LANE | 3 << 21];

#[derive(Clone, Copy)]
pub(super) struct Descriptor([u32; 4]);

impl Descriptor {
    #[inline(always)]
    pub fn read(wave: &Wave, register: u8) -> Self {
        Self(std::array::from_fn(|dword| {
            wave.scalars[usize::from(register) + dword]
        }))
    }

    pub fn base(self) -> u64 {
        join(self.0[0], self.0[1] & 0xffff)
    }

    fn stride(self) -> u32 {
        self.0[1] >> 16 & 0x3fff
    }

    fn records(self) -> u32 {
        self.0[2]
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.records()) * u64::from(self.stride().max(1))
    }

    fn adds_lane(self) -> bool {
        self.0[3] & ADDS_LANE != 0
    }

    fn swizzles(self, target: Target) -> bool {
        self.0[1]
            >> if target.generation() >= Generation::Gfx11 {
                30
            } else {
                31
            }
            != 0
    }

    fn range_check(self, target: Target, is_indexed: bool) -> RangeCheck {
        match self.0[3] >> 28 & 3 {
            _ if target.is_cdna() && self.adds_lane() => RangeCheck::None,
            _ if target.is_cdna() && is_indexed && self.stride() != 0 => RangeCheck::Index,
            _ if target.is_cdna() => RangeCheck::Offset,
            0 => RangeCheck::IndexAndOffset,
            1 => RangeCheck::Index,
            2 if self.records() != 0 => RangeCheck::None,
            _ => RangeCheck::Offset,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RangeCheck {
    None,
    Index,
    IndexAndOffset,
    Offset,
}

/// A buffer instruction, and the temporaries through which it hands its lanes to a global access.
#[derive(Clone, Copy)]
struct Plan {
    target: Target,
    action: Action,
    descriptor: u8,
    indices: Option<u16>,
    offsets: Option<u16>,
    scalar_offset: Uniform,
    addend: u32,
    resolved_base: u8,
    resolved_offsets: u16,
    in_range: u8,
}

impl Plan {
    /// The common case: a plain array of bytes. Returns the lanes that are wholly in range.
    #[inline(always)]
    fn resolve_raw(&self, cpu: Cpu, wave: &mut Wave, descriptor: Descriptor) -> u64 {
        let offsets = self.offsets.map_or(Row::ZERO, |row| *wave.row(row));
        *wave.row_mut(self.resolved_offsets) = offsets;
        let fixed = u64::from(self.scalar_offset.dword(wave))
            + u64::from(self.addend + self.action.bytes());
        let Some(last) = u64::from(descriptor.records()).checked_sub(fixed) else {
            return 0;
        };
        let mut in_range = 0;
        for (index, _) in chunks(wave.exec()) {
            let mut fits = *offsets.chunk(index);
            for offset in &mut fits {
                *offset = u32::from(*offset <= last as u32).wrapping_neg();
            }
            in_range |= u64::from(cpu.sign_bits(&fits)) << (index * CHUNK_LANES);
        }
        in_range
    }

    /// A lane's offset from the resolved base, and how many bytes there are in range.
    fn locate(&self, wave: &Wave, descriptor: Descriptor, lane: usize) -> (u32, u64) {
        let value = |row: Option<u16>| row.map_or(0, |row| wave.row(row)[lane]);
        let index = value(self.indices).wrapping_add(if descriptor.adds_lane() {
            lane as u32
        } else {
            0
        });
        let offset = u64::from(value(self.offsets)) + u64::from(self.addend);
        let room = match descriptor.range_check(self.target, self.indices.is_some()) {
            RangeCheck::Offset => u64::from(descriptor.records())
                .saturating_sub(offset + u64::from(self.scalar_offset.dword(wave))),
            RangeCheck::Index | RangeCheck::IndexAndOffset if index >= descriptor.records() => 0,
            RangeCheck::IndexAndOffset => u64::from(descriptor.stride()).saturating_sub(offset),
            RangeCheck::Index | RangeCheck::None => u64::MAX,
        };
        (
            index
                .wrapping_mul(descriptor.stride())
                .wrapping_add(value(self.offsets)),
            room,
        )
    }

    /// Looks at `wanted` lanes one by one. It serves those that are partly or wholly out of range,
    /// and returns the rest.
    #[inline(never)]
    fn resolve_lanes(
        &self,
        wave: &mut Wave,
        context: &mut Context,
        descriptor: Descriptor,
        wanted: u64,
    ) -> Checked<u64> {
        let mut in_range = 0;
        for lane in lanes(wanted) {
            let (offset, room) = self.locate(wave, descriptor, lane);
            wave.row_mut(self.resolved_offsets)[lane] = offset;
            if room >= self.action.bytes().into() {
                in_range |= 1 << lane;
                continue;
            }
            self.action.read_zeros(wave, 1 << lane);
            if let (Action::Transfer(what), 4..) = (self.action, room) {
                let address = wave
                    .pair(self.resolved_base)
                    .wrapping_add(u64::from(offset) + u64::from(self.addend));
                flat::across_regions(
                    wave,
                    context,
                    Transfer {
                        bytes: room as u32 & !3,
                        ..what
                    },
                    address,
                    lane,
                )?;
            }
        }
        Ok(in_range)
    }

    fn scratch_addend(&self, wave: &Wave, descriptor: Descriptor) -> u32 {
        let base = (descriptor.base() as u32).wrapping_add(self.scalar_offset.dword(wave));
        // A stack pointer counts the bytes of all lanes together.
        (base >> wave.lane_count().trailing_zeros()).wrapping_add(self.addend)
    }

    /// Does all but the global access, and says whether one is needed.
    #[inline(always)]
    fn prepare(&self, cpu: Cpu, wave: &mut Wave, context: &mut Context) -> Checked<bool> {
        let (descriptor, exec) = (Descriptor::read(wave, self.descriptor), wave.exec());
        let base = descriptor
            .base()
            .wrapping_add(self.scalar_offset.dword(wave).into());
        if descriptor.swizzles(self.target) {
            if !descriptor.adds_lane() || self.indices.is_some() {
                let reason = "swizzled buffers are emulated only for scratch memory";
                return Err(Box::new(FaultKind::Unsupported {
                    mnemonic: "buffer_load or buffer_store",
                    reason,
                }));
            }
            return scratch::access(
                wave,
                self.action,
                self.offsets,
                self.scratch_addend(wave, descriptor),
                exec,
            )
            .map(|()| false);
        }
        wave.set_pair(self.resolved_base, base);
        let is_raw = self.indices.is_none()
            && !descriptor.adds_lane()
            && descriptor.range_check(self.target, false) == RangeCheck::Offset;
        let mut in_range = if is_raw {
            self.resolve_raw(cpu, wave, descriptor) & exec
        } else {
            0
        };
        if in_range != exec {
            in_range |= self.resolve_lanes(wave, context, descriptor, exec & !in_range)?;
        }
        wave.set_mask(self.in_range, in_range);
        Ok(in_range != 0)
    }
}

pub(super) fn descriptor_register(operand: Option<Operand>) -> Lowered<u8> {
    match operand {
        Some(Operand::Sgpr { index, .. }) => Ok(index),
        _ => Err(BAD_OPERAND),
    }
}

fn push(lowering: &mut Lowering, action: Action, access: &BufferAccess) -> Lowered {
    let registers = u8::from(access.indexed) + u8::from(access.offset_in_vgpr);
    let first = if registers == 0 {
        0
    } else {
        lowering.rows(access.address, registers)?
    };
    let plan = Plan {
        target: lowering.target(),
        action,
        descriptor: descriptor_register(access.descriptor)?,
        indices: access.indexed.then_some(first),
        offsets: access
            .offset_in_vgpr
            .then_some(first + u16::from(access.indexed)),
        scalar_offset: lowering.uniform_or_zero(access.scalar_offset, Kind::Int32)?,
        addend: access.offset,
        resolved_base: lowering.temporary_slot(),
        resolved_offsets: lowering.temporary(1)?,
        in_range: lowering.temporary_slot(),
    };
    let base = Some(Uniform::register(plan.resolved_base));
    let address = flat::Address {
        offsets: plan.resolved_offsets,
        base,
        addend: plan.addend.into(),
        is_flat: false,
    };
    lowering.announce(Space::Scratch, action.touch(), move |wave, addresses| {
        let descriptor = Descriptor::read(wave, plan.descriptor);
        if !descriptor.swizzles(plan.target) {
            return 0;
        }
        local_addresses(
            wave,
            plan.offsets,
            plan.scratch_addend(wave, descriptor),
            addresses,
        );
        wave.exec()
    });
    let enable = std::mem::replace(&mut lowering.enable, plan.in_range);
    let global = lowering.detached(|lowering| flat::push(lowering, action, address))?;
    lowering.enable = enable;
    lowering.push_wide(
        #[inline(always)]
        move |cpu: Cpu, wave: &mut Wave, context: &mut Context| match plan
            .prepare(cpu, wave, context)
        {
            Ok(true) => global(wave, context),
            Ok(false) => Flow::Next,
            Err(fault) => context.fail(*fault),
        },
    );
    Ok(())
}

pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, access: &BufferAccess) -> Lowered {
    let name = mnemonic.strip_prefix("buffer_").ok_or(GRAPHICS)?;
    if flat::lower_cache_control(lowering, name).is_some() {
        return Ok(());
    }
    if access.reports_failure {
        return Err(GRAPHICS);
    }
    lowering.polls = flat::may_poll(name.starts_with("store"), access.cache);
    if let Some(name) = name.strip_prefix("atomic_") {
        let update = Update::parse(name)?;
        let data = lowering.rows(access.data, update.data_dwords())?;
        return push(
            lowering,
            Action::Atomic(update.with_data(data, access.cache.glc.then_some(data))),
            access,
        );
    }
    let shape = Shape::parse(name)?;
    let transfer =
        |lowering: &mut Lowering, what: Transfer| push(lowering, Action::Transfer(what), access);
    if !shape.is_store && (access.to_lds || name.contains("_lds_")) {
        return lds::receive(lowering, shape, access.offset, transfer);
    }
    shape.lower(lowering, access.data, transfer)
}
