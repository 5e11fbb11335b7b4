use wavelift_arch::Fp8Encoding;

use super::Drafts;
use crate::subject::Subject;

check! {
    "fp8-encodings-differ", Warning,
    "gfx942 reads 8-bit floats as FNUZ, and gfx950 and gfx1201 as OCP, under the same mnemonics. An ordinary byte \
is worth half as much in FNUZ, whose largest E4M3 value is 240, not 448. This kernel uses such instructions and \
is built for both kinds, so bytes that one writes, or that a file holds, mean other numbers to the other."
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let is_ocp = |target: &&wavelift_arch::Target| target.facts().fp8 == Some(Fp8Encoding::Ocp);
    if subject.target.facts().fp8 == Some(Fp8Encoding::Fnuz)
        && let Some(other) = subject.siblings.iter().find(is_ocp)
        && let Some((index, op)) =
            (subject.ops()).find(|(_, op)| op.name().contains("fp8") || op.name().contains("bf8"))
    {
        let cause = format!("`{}` works in FNUZ here, and in OCP on {other}", op.name());
        let remedy = "convert stored fp8 data for each GPU, or double its scale on gfx942";
        drafts.at(index, subject.cycles(), CODE.finding(cause, remedy));
    }
}
