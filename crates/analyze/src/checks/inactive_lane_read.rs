use wavelift_isa::lanes::dpp_source_lane;
use wavelift_profile::lanes_of;

use super::Drafts;
use crate::InstructionClass as Class;
use crate::subject::Subject;

check! {
    "inactive-lane-read", Note,
    "A shuffle or a DPP instruction reads a lane that is not active: one that has left, took another branch, or \
lies past the end of the workgroup. It gets 0 or keeps its old value, not what that lane holds. That is harmless \
only if the result is thrown away."
}

/// A lane that gets no value from the lane that it reads.
pub(super) struct Gap {
    pub op: usize,
    pub lane: usize,
    /// An inactive lane, or `None` beyond the row.
    pub source: Option<u32>,
    pub reads_zero: bool,
}

impl Gap {
    pub fn describe(&self, subject: &Subject) -> String {
        let (name, lane) = (subject.code.ops[self.op].name(), self.lane);
        match self.source {
            Some(source) => format!("in `{name}`, lane {lane} reads the inactive lane {source}"),
            None => format!("in `{name}`, lane {lane} has no lane to read"),
        }
    }
}

/// The gaps that a run met, in the order of the instructions for each kind.
pub(super) fn gaps(subject: &Subject) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for shuffle in subject
        .lanes
        .shuffles
        .iter()
        .filter(|_| subject.run.is_some())
    {
        let name = subject.code.ops[shuffle.op].name();
        let mut pairs = shuffle.others.iter().enumerate();
        let gap = pairs
            .find(|(_, other)| other.is_some_and(|one| shuffle.others[usize::from(one)].is_none()));
        if let Some((lane, source)) =
            gap.filter(|_| matches!(name, "ds_bpermute_b32" | "ds_swizzle_b32"))
        {
            gaps.push(Gap {
                op: shuffle.op,
                lane,
                source: source.map(u32::from),
                reads_zero: true,
            });
        }
    }
    for (op, instruction) in subject.ops_of(Class::CrossLane) {
        let Some((dpp, site)) = instruction.dpp().zip(subject.site(op)) else {
            continue;
        };
        for sample in &site.shuffles {
            let is_written = |lane: &usize| {
                dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane % 16 / 4) & 1 == 1
            };
            gaps.extend(
                lanes_of(sample.lanes)
                    .filter(is_written)
                    .filter_map(|lane| {
                        let source = dpp_source_lane(dpp.control, lane as u32);
                        let is_there = source
                            .is_some_and(|one| dpp.fetch_inactive || sample.lanes >> one & 1 == 1);
                        (!is_there).then_some(Gap {
                            op,
                            lane,
                            source,
                            reads_zero: dpp.bound_ctrl,
                        })
                    }),
            );
        }
    }
    gaps
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let mut gaps = gaps(subject);
    gaps.retain(|gap| gap.source.is_some());
    gaps.dedup_by_key(|gap| gap.op);
    for gap in gaps {
        let remedy = "keep the whole wave active and give idle lanes a neutral value, unless the result is unused";
        drafts.at(
            gap.op,
            subject.executions(gap.op),
            CODE.finding(gap.describe(subject), remedy),
        );
    }
}
