use super::Drafts;
use crate::LaneMap;
use crate::subject::Subject;

check! {
    "permute-collision", Warning,
    "ds_permute pushes each lane's value to the lane that it names. Where several name the same lane, AMD's \
manuals say both that the highest wins and that the outcome is unpredictable. The emulator lets the highest win."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    for uses in subject.lanes.shuffles.chunk_by(|a, b| a.op == b.op) {
        let (op, name) = (uses[0].op, subject.code.ops[uses[0].op].name());
        let collision = uses
            .iter()
            .filter(|_| name == "ds_permute_b32")
            .find_map(|one| {
                one.others.iter().enumerate().find_map(|(lane, &to)| {
                    let first = one.others[..lane].iter().position(|&other| other == to)?;
                    Some((one, first, lane, to?))
                })
            });
        if let Some((one, first, second, to)) = collision {
            let cause = format!("in `{name}`, lanes {first} and {second} both write lane {to}");
            let remedy = "give each lane its own destination, or pull with `ds_bpermute`";
            let mut sources = vec![None; one.others.len()];
            for (lane, to) in (0..).zip(&one.others) {
                to.inspect(|&to| sources[usize::from(to)] = Some(lane));
            }
            drafts
                .at(op, subject.cycles(), CODE.finding(cause, remedy))
                .lane_map = Some(LaneMap {
                instruction: name.to_owned(),
                sources,
                replacement: None,
            });
        }
    }
}
