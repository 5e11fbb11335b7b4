//! Scalar memory instructions.

use wavelift_isa::ScalarMemory;

use super::atomic::Update;
use super::buffer::{Descriptor, descriptor_register};
use super::global::Hint;
use super::shape::Shape;
use crate::form::{Form, ScalarLoad};
use crate::lower::{Lowered, Lowering, NOT_IMPLEMENTED};
use crate::observer::Touch;
use crate::operation::Kind;
use crate::step::{Context, Flow, Uniform};
use crate::wave::Wave;
use crate::{Access, FaultKind, Space, clock};

#[derive(Clone, Copy)]
struct Address {
    /// The register of an address, or of a buffer descriptor.
    base: u8,
    is_buffer: bool,
    scalar_offset: Uniform,
    addend: i64,
}

impl Address {
    /// The address, with the bits below `alignment` ignored, and how many bytes are in range there.
    #[inline(always)]
    fn resolve(&self, wave: &Wave, alignment: u64) -> (u64, u64) {
        let offset = u64::from(self.scalar_offset.dword(wave)).wrapping_add_signed(self.addend);
        let (base, room) = if self.is_buffer {
            let descriptor = Descriptor::read(wave, self.base);
            (descriptor.base(), descriptor.bytes().saturating_sub(offset))
        } else {
            (wave.pair(self.base), u64::MAX)
        };
        (base.wrapping_add(offset) & !(alignment - 1), room)
    }

    fn announce(self, lowering: &mut Lowering, access: Access, bytes: u32) {
        let touch = Touch {
            access,
            bytes,
            vgpr: None,
        };
        lowering.announce(Space::Global, touch, move |wave, addresses| {
            let room;
            (addresses[0], room) = self.resolve(wave, bytes.min(4).into());
            (room >= bytes.into()).into()
        });
    }
}

#[cold]
fn fail(context: &mut Context, access: Access, address: u64, bytes: u32) -> Flow {
    context.fail(FaultKind::Memory {
        space: Space::Global,
        access,
        address,
        bytes,
        lane: 0,
    })
}

pub(crate) fn lower(lowering: &mut Lowering, mnemonic: &str, access: &ScalarMemory) -> Lowered {
    let name = mnemonic.strip_prefix("s_").ok_or(NOT_IMPLEMENTED)?;
    if ["dcache", "gl1_inv", "atc_probe", "prefetch"]
        .iter()
        .any(|hint| name.contains(hint))
    {
        return Ok(());
    }
    let data = lowering.scalar_destination(access.data)?;
    if let "memtime" | "memrealtime" = name {
        let clock = if name == "memtime" {
            clock::cycles
        } else {
            clock::real_time
        };
        lowering.effect(move |wave| wave.set_pair(data, clock()));
        return Ok(());
    }
    let address = Address {
        base: descriptor_register(access.base)?,
        is_buffer: name.starts_with("buffer_"),
        scalar_offset: lowering.uniform_or_zero(access.scalar_offset, Kind::Int32)?,
        addend: access.offset.into(),
    };
    let name = name.trim_start_matches("buffer_");
    lowering.polls = super::flat::may_poll(name.starts_with("store"), access.cache);
    if let Some(name) = name.strip_prefix("atomic_") {
        atomic(
            lowering,
            Update::parse(name)?,
            address,
            data,
            access.cache.glc,
        );
        return Ok(());
    }
    let shape = Shape::parse(name)?;
    let direction = if shape.is_store {
        Access::Write
    } else {
        Access::Read
    };
    address.announce(lowering, direction, shape.bytes);
    let push = match shape.bytes {
        _ if shape.is_store => general,
        4 => load::<1>,
        8 => load::<2>,
        16 => load::<4>,
        32 => load::<8>,
        64 => load::<16>,
        _ => general,
    };
    push(lowering, shape, address, data);
    Ok(())
}

fn load<const DWORDS: usize>(lowering: &mut Lowering, shape: Shape, address: Address, data: u8) {
    let hint = Hint::default();
    lowering.push(move |wave, context| {
        let (start, room) = address.resolve(wave, 4);
        let registers = &mut wave.scalars[data.into()..][..DWORDS];
        if room >= 4 * DWORDS as u64
            && context
                .global
                .span(start, &hint)
                .and_then(|span| span.read(start, registers))
                .is_some()
        {
            return Flow::Next;
        }
        transfer(wave, context, shape, address, data)
    });
    if !address.is_buffer && !lowering.polls {
        lowering.describe(Form::ScalarLoad(ScalarLoad {
            base: address.base,
            offset: address.scalar_offset,
            addend: address.addend,
            data,
            dwords: DWORDS as u8,
        }));
    }
}

fn general(lowering: &mut Lowering, shape: Shape, address: Address, data: u8) {
    lowering.push(move |wave, context| transfer(wave, context, shape, address, data));
}

/// Any size and direction. Dwords past the end of a buffer read as zero and are not written.
#[inline(never)]
fn transfer(
    wave: &mut Wave,
    context: &mut Context,
    shape: Shape,
    address: Address,
    data: u8,
) -> Flow {
    let unit = shape.bytes.min(4);
    let (start, room) = address.resolve(wave, unit.into());
    let registers = &mut wave.scalars[data.into()..][..shape.dwords().into()];
    for (offset, register) in (0..).step_by(4).zip(registers) {
        let mut bytes = if shape.is_store {
            register.to_le_bytes()
        } else {
            [0; 4]
        };
        let at = start.wrapping_add(offset);
        let is_in_range = offset + u64::from(unit) <= room;
        if is_in_range
            && context
                .global
                .across_regions(at, &mut bytes[..unit as usize], shape.is_store)
                .is_none()
        {
            return fail(
                context,
                if shape.is_store {
                    Access::Write
                } else {
                    Access::Read
                },
                start,
                shape.bytes,
            );
        }
        let unused = if shape.is_signed { 32 - 8 * unit } else { 0 };
        *register = (i32::from_le_bytes(bytes) << unused >> unused) as u32;
    }
    Flow::Next
}

fn atomic(lowering: &mut Lowering, update: Update, address: Address, data: u8, returns: bool) {
    let (hint, is_wide) = (Hint::default(), update.bytes == 8);
    address.announce(lowering, Access::Atomic, update.bytes);
    lowering.push(move |wave, context| {
        let (start, room) = address.resolve(wave, 4);
        let word = context
            .global
            .span(start, &hint)
            .and_then(|span| span.word(start, is_wide));
        let old = match word {
            _ if room < update.bytes.into() => 0,
            Some(word) => update.apply(
                word,
                [wave.pair(data), wave.pair(data + update.dwords())],
                true,
            ),
            None => return fail(context, Access::Atomic, start, update.bytes),
        };
        match (returns, is_wide) {
            (true, true) => wave.set_pair(data, old),
            (true, false) => wave.set_scalar(data, old as u32),
            (false, _) => {}
        }
        Flow::Next
    });
}
