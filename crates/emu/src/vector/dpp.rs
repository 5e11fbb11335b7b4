//! Data-parallel primitives: an instruction's first source comes from another lane.

use wavelift_isa::{
    Dpp16, VectorForm,
    lanes::{dpp_source_lane, dpp8_source_lane},
};

use super::gather::{LaneMap, Missing, gather};
use crate::lower::{Lowered, Lowering};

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
            let map = LaneMap::new(|lane| Some(dpp8_source_lane(selectors, lane)));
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
