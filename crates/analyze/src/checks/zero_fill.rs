use super::{Drafts, inactive_lane_read::gaps};
use crate::code::{Op, vgprs};
use crate::subject::Subject;

check! {
    "zero-fill-changes-result", Warning,
    "A lane without a source gets 0: from a shuffle that reads an inactive lane, or from DPP with bound_ctrl. Zero \
is neutral in a sum, but not in a minimum, a signed maximum or a product. Note that both bound_ctrl:0 and \
bound_ctrl:1 turn zero fill on; only leaving it out turns it off."
}

fn minds_zero(op: &Op) -> bool {
    let name = op.name().trim_start_matches("v_").trim_start_matches("pk_");
    name.starts_with("min")
        || name.starts_with("mul")
        || name.starts_with("max") && !name.contains("_u")
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let mut gaps = gaps(subject);
    gaps.retain(|gap| gap.reads_zero);
    gaps.dedup_by_key(|gap| gap.op);
    for gap in gaps {
        let op = &subject.code.ops[gap.op];
        let moved = vgprs(op.results().next());
        let user = match op.dpp().is_some() && op.name() != "v_mov_b32" {
            true => Some(op),
            false => subject
                .code
                .after(gap.op)
                .take(64)
                .find(|next| next.reads(&moved)),
        };
        if let Some(user) = user.filter(|user| minds_zero(user)) {
            let cause = format!(
                "{}, and its 0 goes into `{}`",
                gap.describe(subject),
                user.name()
            );
            let remedy = "give such lanes the operation's identity: keep them active with that \
                          value, or pass it as DPP's old value without `bound_ctrl`";
            drafts.at(gap.op, subject.cycles(), CODE.finding(cause, remedy));
        }
    }
}
