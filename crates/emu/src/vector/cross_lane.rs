//! Instructions that move values between lanes.

use wavelift_arch::WaveSize;
use wavelift_isa::lanes::{permute_reach, swizzle_source};
use wavelift_isa::{LdsAccess, VectorAlu};

use super::gather::{LaneMap, Missing, gather, shuffle};
use crate::form::Form;
use crate::lower::{Lowered, Lowering};
use crate::operation::Kind;
use crate::step::Source;
use crate::wave::{Row, lanes, row};

pub(super) fn lower(lowering: &mut Lowering, name: &str, alu: &VectorAlu) -> Option<Lowered> {
    Some(match name {
        "readfirstlane_b32" | "readlane_b32" => read_lane(lowering, alu),
        "writelane_b32" => write_lane(lowering, alu),
        "mbcnt_lo_u32_b32" => count_below(lowering, alu, 0),
        "mbcnt_hi_u32_b32" => count_below(lowering, alu, 32),
        "permlane16_b32" | "permlane16_var_b32" => permute_in_rows(lowering, alu, 0),
        "permlanex16_b32" | "permlanex16_var_b32" => permute_in_rows(lowering, alu, 16),
        "permlane64_b32" => exchange_halves(lowering, alu),
        "permlane16_swap_b32" => swap_blocks(lowering, alu, 16),
        "permlane32_swap_b32" => swap_blocks(lowering, alu, 32),
        _ => return None,
    })
}

fn read_lane(lowering: &mut Lowering, alu: &VectorAlu) -> Lowered {
    let source = lowering.source(alu.src[0], Kind::Int32)?;
    let (row, result) = (
        lowering.as_row(source)?,
        lowering.scalar_destination(alu.dst)?,
    );
    let lane = alu.src[1]
        .map(|lane| lowering.uniform(Some(lane), Kind::Int32))
        .transpose()?;
    lowering.effect(move |wave| {
        // With no lane active, 64 trailing zeros pick lane 0.
        let lane = lane.map_or(wave.exec().trailing_zeros(), |lane| lane.dword(wave));
        wave.set_scalar(
            result,
            wave.row(row)[lane as usize & (wave.lane_count() - 1)],
        );
    });
    lowering.describe(Form::ReadLane { row, lane, result });
    Ok(())
}

fn write_lane(lowering: &mut Lowering, alu: &VectorAlu) -> Lowered {
    let (value, lane) = (
        lowering.uniform(alu.src[0], Kind::Int32)?,
        lowering.uniform(alu.src[1], Kind::Int32)?,
    );
    let result = lowering.rows(alu.dst, 1)?;
    lowering.effect(move |wave| {
        let (value, lane) = (
            value.dword(wave),
            lane.dword(wave) as usize & (wave.lane_count() - 1),
        );
        wave.row_mut(result)[lane] = value;
    });
    Ok(())
}

/// Counts the bits of a mask, whose bit 0 is `first_lane`, that lie below each lane.
fn count_below(lowering: &mut Lowering, alu: &VectorAlu, first_lane: u32) -> Lowered {
    let (mask, sum) = (
        lowering.source(alu.src[0], Kind::Int32)?,
        lowering.source(alu.src[1], Kind::Int32)?,
    );
    let operation = if mask == Source::constant(u64::MAX) {
        hot!(move |lane: u32, _: u32, sum: u32| lane
            .saturating_sub(first_lane)
            .min(32)
            .wrapping_add(sum))
    } else {
        hot!(move |lane: u32, mask: u32, sum: u32| {
            let below = !u32::MAX.unbounded_shl(lane.saturating_sub(first_lane));
            (mask & below).count_ones().wrapping_add(sum)
        })
    };
    lowering.assign(
        lowering.rows(alu.dst, 1)?,
        &operation,
        &[Source::Row(row::LANE_ID), mask, sum],
    );
    Ok(())
}

/// Each lane reads a lane of its own row of 16, or with `other_row` of the row beside it.
fn permute_in_rows(lowering: &mut Lowering, alu: &VectorAlu, other_row: u32) -> Lowered {
    let missing = Missing {
        fetch_inactive: alu.op_sel & 1 != 0,
        reads_zero: alu.op_sel & 2 != 0,
        writable: u64::MAX,
    };
    let (result, from) = (lowering.rows(alu.dst, 1)?, lowering.rows(alu.src[0], 1)?);
    let mut positions = lowering.source(alu.src[1], Kind::Int32)?;
    if alu.src[2].is_some() {
        let second = lowering.source(alu.src[2], Kind::Int32)?;
        let unpack =
            hot!(
                |lane: u32, first: u32, second: u32| (if lane & 8 == 0 { first } else { second })
                    >> (lane % 8 * 4)
            );
        positions = lowering.compute(&unpack, &[Source::Row(row::LANE_ID), positions, second])?;
    }
    let positions = lowering.as_row(positions)?;
    shuffle(
        lowering,
        result,
        from,
        missing,
        positions,
        move |lane, position| (lane & !15 ^ other_row) | position & 15,
    )
}

fn exchange_halves(lowering: &mut Lowering, alu: &VectorAlu) -> Lowered {
    let (result, from) = (lowering.rows(alu.dst, 1)?, lowering.rows(alu.src[0], 1)?);
    if lowering.setting.wave_size == WaveSize::Wave64 {
        let missing = Missing {
            fetch_inactive: true,
            ..Missing::READS_ZERO
        };
        let exchanged = gather(
            lowering,
            LaneMap::new(|lane| Some(lane ^ 32)),
            missing,
            from,
            1,
        )?;
        lowering.copy(result, Source::Row(exchanged));
    }
    Ok(())
}

/// Swaps the odd blocks of the destination with the even blocks of the source.
fn swap_blocks(lowering: &mut Lowering, alu: &VectorAlu, block: usize) -> Lowered {
    let (first, second) = (lowering.rows(alu.dst, 1)?, lowering.rows(alu.src[0], 1)?);
    let (fetch_inactive, reads_zero) = (alu.op_sel & 1 != 0, alu.op_sel & 2 != 0);
    lowering.effect(move |wave| {
        let (exec, old) = (wave.exec(), [*wave.row(first), *wave.row(second)]);
        for lane in lanes(exec) {
            let (to, from) = if lane & block == 0 {
                (second, &old[0])
            } else {
                (first, &old[1])
            };
            if fetch_inactive || exec >> (lane ^ block) & 1 == 1 {
                wave.row_mut(to)[lane] = from[lane ^ block];
            } else if reads_zero {
                wave.row_mut(to)[lane] = 0;
            }
        }
    });
    Ok(())
}

/// The `ds_` instructions that use the LDS crossbar and no memory.
pub(crate) fn lower_crossbar(lowering: &mut Lowering, name: &str, access: &LdsAccess) -> Lowered {
    let (result, address) = (
        lowering.rows(access.dst, 1)?,
        lowering.rows(access.address, 1)?,
    );
    let offset = u32::from(access.offset);
    if name == "swizzle_b32" {
        let map = LaneMap::new(|lane| Some(swizzle_source(offset, lane)));
        let swizzled = gather(lowering, map, Missing::READS_ZERO, address, 1)?;
        lowering.copy(result, Source::Row(swizzled));
        return Ok(());
    }
    let reach = permute_reach(lowering.target(), lowering.setting.wave_size.lanes());
    let other =
        move |lane: u32, address: u32| lane & !reach | address.wrapping_add(offset) >> 2 & reach;
    let from = lowering.rows(access.data[0], 1)?;
    if name != "permute_b32" {
        let missing = Missing {
            fetch_inactive: name == "bpermute_fi_b32",
            ..Missing::READS_ZERO
        };
        return shuffle(lowering, result, from, missing, address, other);
    }
    let pushed = lowering.temporary(1)?;
    lowering.effect(move |wave| {
        let mut values = Row::ZERO;
        for lane in lanes(wave.exec()) {
            values[other(lane as u32, wave.row(address)[lane]) as usize % 64] =
                wave.row(from)[lane];
        }
        *wave.row_mut(pushed) = values;
    });
    lowering.copy(result, Source::Row(pushed));
    Ok(())
}
