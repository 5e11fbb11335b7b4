//! What `--sanitize` asks of the runtime, and the findings that only it raises.

use serde::{Deserialize, Serialize};
use wavelift_diagnostic::{Finding, Frame};

wavelift_diagnostic::codes! {
    DATA_RACE, "data-race", Error,
        "Two accesses touch one byte, at least one writes it, and nothing orders them: no barrier, \
         no hand-off through a flag with a fence, and no event or synchronise between their streams. \
         The order in which they happened to run does not matter. It is a warning if all that is \
         missing is the reader's fence after a flag.";
    UNINITIALIZED_READ, "uninitialized-read", Error,
        "A kernel read device memory or shared memory that nothing had written, and the value then \
         reached a branch, an address or global memory. New memory is often zero, so such code can \
         pass its tests. It is a warning if a copy takes only unwritten bytes to the host.";
    MISALIGNED_ACCESS, "misaligned-access", Error,
        "A number was read or written at an address that is no multiple of four. A scalar load \
         then gets the wrong bytes. A vector access works on AMD GPUs and faults on NVIDIA's, and \
         is a warning.";
    DIVERGENT_BARRIER, "divergent-barrier", Error,
        "The waves of a block did not all reach the same __syncthreads(). AMD GPUs do not hang on \
         this; the barrier just fails to order what it should. It is a warning if the missing wave \
         only returned early.";
    MISSING_WAIT, "missing-wait", Error,
        "A register was read before the s_waitcnt for the load that fills it, so hardware may give \
         its old value. The compiler does not insert waits for loads in inline assembly.";
    INACTIVE_LANE, "inactive-lane", Error,
        "A shuffle read a lane that had taken another branch, had returned or does not exist, and \
         the result was used. It is undefined, and zero on AMD GPUs.";
    ASSUMES_32_LANES, "assumes-32-lanes", Error,
        "Code for 32-lane warps ran in a 64-lane wave: a ballot lost the votes of its upper half, \
         or, as a warning, a reduction left the upper half out. `wavelift migrate` keeps CUDA's \
         meaning of a warp.";
    DEADLOCK, "deadlock", Error,
        "Every wave of a kernel is at a barrier or repeats the same state, and nothing else can \
         run. The lanes of a wave move in lock step, so one cannot wait for another, and neither \
         can the two 32-lane warps of a 64-lane wave.";
    DOUBLE_FREE, "double-free", Error,
        "An allocation was freed twice. If its address had been handed out again, the second call \
         would have freed memory that is in use.";
    INVALID_FREE, "invalid-free", Error,
        "A free was given a pointer that is not the start of an allocation of its kind. HIP returns \
         an error and frees nothing.";
    LEAK, "leak", Warning,
        "Memory from hipMalloc, hipMallocAsync, hipMallocManaged or hipHostMalloc was still \
         allocated when the program ended.";
}

/// The sanitizer's part of the settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sanitize {
    pub suppressions: Vec<Suppression>,
}

/// A line `CODE:PATTERN` of a suppressions file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suppression {
    code: String,
    pattern: String,
}

/// Why a suppressions file cannot be used. The caller names the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct BadSuppression {
    line: usize,
    cause: String,
}

impl Suppression {
    /// Blank lines and those that start with `#` are skipped.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, BadSuppression> {
        let lines = (1..).zip(
            text.lines()
                .flat_map(|line| line.split('\r'))
                .map(str::trim),
        );
        let rules = lines.filter(|(_, rule)| !rule.is_empty() && !rule.starts_with('#'));
        let parse =
            |(line, rule)| Self::parse(rule).map_err(|cause| BadSuppression { line, cause });
        rules.map(parse).collect()
    }

    fn parse(rule: &str) -> Result<Self, String> {
        let parts = rule
            .split_once(':')
            .map(|(code, pattern)| (code.trim(), pattern.trim()));
        let Some((code, pattern)) = parts.filter(|(_, pattern)| !pattern.is_empty()) else {
            return Err(
                "it is not CODE:PATTERN; write it like `data-race:my_kernel` or `leak:*`".into(),
            );
        };
        let shared = [crate::codes::OUT_OF_BOUNDS, crate::codes::USE_AFTER_FREE];
        let names: Vec<_> = CODES.iter().chain(&shared).map(|code| code.name).collect();
        if code != "*" && !names.contains(&code) {
            let code: String = code.chars().take(40).collect();
            return Err(format!(
                "`{code}` cannot be suppressed; use `*` or one of {}",
                names.join(", ")
            ));
        }
        Ok(Self {
            code: code.to_owned(),
            pattern: pattern.to_owned(),
        })
    }

    /// Whether the code agrees, and the pattern names a frame of any of the finding's stacks.
    pub fn covers(&self, finding: &Finding) -> bool {
        let others = finding.related.iter().flat_map(|related| &related.stack);
        let mut frames = finding.stack.iter().chain(others);
        (self.code == "*" || self.code == finding.code)
            && (self.pattern == "*" || frames.any(|frame| self.names(frame)))
    }

    fn names(&self, frame: &Frame) -> bool {
        let mut names = vec![frame.function.clone()];
        names.extend(
            frame
                .file
                .iter()
                .zip(frame.line)
                .map(|(file, line)| format!("{file}:{line}")),
        );
        names.iter().any(|name| holds(name, &self.pattern))
    }
}

/// Whether `text` holds `pattern`, in which `*` is any text, and not as part of a longer word.
fn holds(text: &str, pattern: &str) -> bool {
    let is_word = |letter: Option<char>| {
        letter.is_some_and(|letter| letter.is_alphanumeric() || letter == '_')
    };
    let splits_word =
        |at: usize| is_word(text[..at].chars().next_back()) && is_word(text[at..].chars().next());
    let (mut from, last) = (0, pattern.matches('*').count());
    pattern
        .split('*')
        .enumerate()
        .filter(|(_, part)| !part.is_empty())
        .all(|(index, part)| {
            let starts = text[from..].char_indices().map(|(offset, _)| from + offset);
            let mut ends = starts
                .filter(|&at| text[at..].starts_with(part) && (index > 0 || !splits_word(at)))
                .map(|at| at + part.len());
            ends.find(|&end| index < last || !splits_word(end))
                .map(|end| from = end)
                .is_some()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = "# Known.\r\n\r\n data-race : scan*step \r\n*:bé.cu:12\r\nleak:*\r\n";

    fn is_covered(rules: &[Suppression], code: &str, function: &str, line: u32) -> bool {
        let mut finding = DATA_RACE.finding("", "");
        finding.code = code.into();
        finding.stack.push(Frame {
            function: function.into(),
            file: Some("/src/bé.cu".into()),
            line: Some(line),
        });
        rules.iter().any(|rule| rule.covers(&finding))
    }

    #[test]
    fn a_rule_covers_whole_names_and_lines() {
        let rules = Suppression::parse_all(RULES).unwrap();
        assert!(is_covered(
            &rules,
            "data-race",
            "void ns::scan_one_step<int>(int*)",
            1
        ));
        assert!(!is_covered(&rules, "data-race", "rescan_step()", 1));
        assert!(!is_covered(&rules, "data-race", "scan_steps()", 1));
        assert!(!is_covered(&rules, "out-of-bounds", "scan_step()", 120));
        assert!(is_covered(&rules, "out-of-bounds", "f()", 12));
        assert!(is_covered(&rules, "leak", "", 1));
    }

    #[test]
    fn any_line_ending_ends_a_comment() {
        for end in ["\n", "\r\n", "\r"] {
            let rules = Suppression::parse_all(&format!("# known{end}leak:*{end}")).unwrap();
            assert!(is_covered(&rules, "leak", "", 1));
        }
    }

    #[test]
    fn a_bad_rule_is_refused_by_its_line() {
        let error = |text| Suppression::parse_all(text).unwrap_err().to_string();
        assert!(error("leak:*\nrace:f").starts_with("line 2: `race` cannot be suppressed"));
        assert!(error("leak").starts_with("line 1: it is not CODE:PATTERN"));
    }

    #[test]
    fn damaged_rules_never_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let accepted = (0..2000).filter(|_| {
            let mut bytes = RULES.as_bytes().to_vec();
            bytes[random.usize(..RULES.len())] = random.choice(*b"*:#\n\xc3 a").unwrap();
            let rules = Suppression::parse_all(&String::from_utf8_lossy(&bytes));
            rules
                .map(|rules| is_covered(&rules, "data-race", "scän_é_step", 12))
                .is_ok()
        });
        assert!((100..1900).contains(&accepted.count()));
    }
}
