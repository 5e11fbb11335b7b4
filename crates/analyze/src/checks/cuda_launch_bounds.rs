use wavelift_arch::Target;
use wavelift_codeobj::Frame;

use super::{Drafts, HINT_SHARE};
use crate::subject::Subject;

check! {
    "launch-bounds-count-waves", Note,
    "In CUDA the second argument of __launch_bounds__ is blocks per multiprocessor. In HIP it is waves per SIMD \
(execution unit), so a number that was copied asks for something else. Blocks become waves as \
blocks x threads / wave size / 4. This check reads the source, so it needs line tables."
}

/// The arguments of a `__launch_bounds__` in `text`, split at the top level.
fn arguments(text: &str) -> Option<Vec<&str>> {
    let (_, rest) = text.rsplit_once("__launch_bounds__")?;
    let (list, mut depth) = (rest.trim_start().strip_prefix('(')?, 0);
    let (mut arguments, mut start) = (Vec::new(), 0);
    for (at, character) in list.char_indices() {
        if depth == 0 && matches!(character, ',' | ')') {
            arguments.push(list[start..at].trim());
            start = at + 1;
        }
        depth += i32::from(character == '(') - i32::from(character == ')');
        if depth < 0 {
            return Some(arguments);
        }
    }
    None
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some(frame) = subject.object.frames(subject.entry).pop() else {
        return;
    };
    let Some((head, line)) = head(subject, &frame) else {
        return;
    };
    let Some(second) = arguments(&head).and_then(|list| list.get(1).copied()) else {
        return;
    };
    let waves_per_block = subject
        .resources
        .max_workgroup_size
        .div_ceil(subject.wave_lanes());
    // With four waves in a workgroup, the two meanings agree.
    if waves_per_block == Target::SIMDS_PER_MULTIPROCESSOR {
        return;
    }
    let waves = match second.parse::<u16>() {
        Ok(blocks) => (u64::from(blocks) * u64::from(waves_per_block))
            .div_ceil(4)
            .to_string(),
        Err(_) => format!("({second}) * {waves_per_block} / 4"),
    };
    if waves != second {
        let cause = format!("`__launch_bounds__` asks for `{second}` waves per SIMD, not blocks");
        let remedy = format!("if that is CUDA's count of blocks, write `{waves}` or leave it out");
        let finding = CODE.finding(cause, remedy).at(frame.file, line);
        drafts.kernel(subject.cycles() * HINT_SHARE, finding);
    }
}

/// The kernel's head from its `__launch_bounds__` on, and the line of that. The first instruction
/// has the line of the opening brace.
fn head(subject: &Subject, first: &Frame) -> Option<(String, u32)> {
    const MAX_LINES: u32 = 12;
    let (mut sources, mut head) = (subject.object.sources.borrow_mut(), String::new());
    for number in (first.line.saturating_sub(MAX_LINES)..=first.line).rev() {
        let line = sources.line(&first.file, number)?;
        let code = line.split("//").next().unwrap_or_default();
        let own = code
            .rsplit([';', '}'])
            .next()
            .filter(|_| number < first.line);
        head = format!("{} {head}", own.unwrap_or(code));
        if head.contains("__launch_bounds__") {
            return Some((head, number));
        } else if own.is_some_and(|own| own.len() < code.len()) {
            break;
        }
    }
    None
}
