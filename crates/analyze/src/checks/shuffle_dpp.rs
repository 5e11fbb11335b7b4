use wavelift_profile::MAX_SAMPLES;

use super::{Drafts, LDS_SHUFFLE_CYCLES, VECTOR_CYCLES};
use crate::LaneMap;
use crate::lane_uses::ShuffleUse;
use crate::model::cross_lane::{Sources, header_call, replacement};
use crate::subject::Subject;

check! {
    "shuffle-could-be-dpp", Warning,
    "HIP's shuffles become ds_bpermute, which goes through the LDS hardware: about 50 cycles with its wait. DPP \
and v_permlane move values between lanes in 4 to 12 cycles, but only in fixed patterns, which differ between \
targets. This shuffle's pattern is one that its target has.\n\n\
wavelift/dpp.h has shuffles that choose the instruction when their arguments are constants, and ported code uses \
them by itself. docs/cross-lane.md shows every pattern."
}

/// Joins the maps that agree wherever both have an active lane.
fn distinct_maps(uses: &[ShuffleUse]) -> Vec<(Sources, f64)> {
    let mut maps: Vec<(Sources, f64)> = Vec::new();
    for new in uses {
        let agrees = |(a, b): (&Option<u8>, &Option<u8>)| a.zip(*b).is_none_or(|(a, b)| a == b);
        match (maps.iter_mut()).find(|(map, _)| map.iter().zip(&new.others).all(agrees)) {
            Some((map, count)) => {
                *count += new.count;
                map.iter_mut()
                    .zip(&new.others)
                    .for_each(|(own, new)| *own = own.or(*new));
            }
            None => maps.push((new.others.clone(), new.count)),
        }
    }
    maps
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for uses in subject.lanes.shuffles.chunk_by(|a, b| a.op == b.op) {
        let (op, maps) = (uses[0].op, distinct_maps(uses));
        let name = subject.code.ops[op].name();
        // The steps of a reduction are few. More maps than that come from the data.
        if name == "ds_permute_b32" || uses.len() >= MAX_SAMPLES || maps.len() > 6 {
            continue;
        }
        let varies = maps.len() > 1;
        for (sources, count) in maps {
            let Some(faster) = replacement(subject.target, &sources) else {
                continue;
            };
            let call = header_call(&sources);
            let is_broadcast = faster.starts_with("v_readlane");
            if varies && (call.is_none() || is_broadcast) {
                continue;
            }
            let how = match call {
                _ if is_broadcast => "use `__builtin_amdgcn_readlane`".to_owned(),
                Some(call) => format!("use `{call}` from wavelift/dpp.h"),
                None if faster.contains("permlane") => {
                    "use `__builtin_amdgcn_permlane16` and its kin".into()
                }
                None if faster.contains("dpp8") => "use `__builtin_amdgcn_mov_dpp8`".into(),
                None => "use `wavelift::dpp::move` from wavelift/dpp.h".into(),
            };
            let unroll = if varies {
                "unroll the loop so that the pattern is constant, and "
            } else {
                ""
            };
            let cause = format!("`{name}` does what `{faster}` does");
            let finding = CODE.finding(cause, format!("{unroll}{how}"));
            let weight = count * (LDS_SHUFFLE_CYCLES - 2.0 * VECTOR_CYCLES);
            drafts.at(op, weight, finding).lane_map = Some(LaneMap {
                instruction: name.to_owned(),
                sources,
                replacement: Some(faster),
            });
        }
    }
}
