//! Data-parallel primitives: an instruction's first source comes from another lane.

use wavelift_isa::{
    Dpp16, VectorForm,
    lanes::{dpp_enabled_lanes, dpp_source_lane, dpp8_source_lane},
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
            let writable = dpp_enabled_lanes(row_mask, bank_mask);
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
