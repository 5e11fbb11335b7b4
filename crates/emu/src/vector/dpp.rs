//! Data-parallel primitives: an instruction's first source comes from another lane.

use wavelift_isa::{Dpp16, VectorForm};

use super::gather::{LaneMap, Missing, gather};
use crate::lower::{Lowered, Lowering};

/// The lane that `lane` reads under a DPP16 control, if there is one.
pub fn dpp_source_lane(control: u16, lane: u32) -> Option<u32> {
    let (row, position, n) = (lane & !15, lane % 16, u32::from(control % 16));
    let in_row = |position: u32| (position < 16).then(|| row + position);
    match control {
        0x000..=0x0ff => Some(lane & !3 | u32::from(control) >> (lane % 4 * 2) & 3),
        0x101..=0x10f => in_row(position + n),
        0x111..=0x11f => in_row(position.wrapping_sub(n)),
        0x121..=0x12f => in_row((position + 16 - n) % 16),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => in_row(n),
        0x160..=0x16f => Some(lane ^ n),
        _ => None,
    }
}

/// The lane that `lane` reads under DPP8.
pub(crate) fn selected_lane(selectors: u32, lane: u32) -> u32 {
    lane & !7 | selectors >> (lane % 8 * 3) & 7
}

/// Gives the row that the operation reads, and narrows the lanes that it writes.
pub(super) fn permute(
    lowering: &mut Lowering,
    form: VectorForm,
    row: u16,
    dwords: u8,
) -> Lowered<u16> {
    let (map, missing) = match form {
        VectorForm::Dpp16(Dpp16 {
            control,
            row_mask,
            bank_mask,
            bound_ctrl,
            fetch_inactive,
        }) => {
            let is_written =
                |lane: &u32| row_mask >> (lane / 16) & bank_mask >> (lane % 16 / 4) & 1 == 1;
            let writable = (0..64)
                .filter(is_written)
                .fold(0, |mask, lane| mask | 1 << lane);
            let map = LaneMap::new(|lane| dpp_source_lane(control, lane));
            (
                map,
                Missing {
                    fetch_inactive,
                    reads_zero: bound_ctrl,
                    writable,
                },
            )
        }
        VectorForm::Dpp8 {
            selectors,
            fetch_inactive,
        } => {
            let map = LaneMap::new(|lane| Some(selected_lane(selectors, lane)));
            (
                map,
                Missing {
                    fetch_inactive,
                    ..Missing::READS_ZERO
                },
            )
        }
        _ => return Ok(row),
    };
    gather(lowering, map, missing, row, dwords)
}
