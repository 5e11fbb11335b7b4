//! When targets disagree: the first launch and buffer that differ.
//!
//! Keeping buffers is slow, so it is done only in a second run of each target.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use wavelift_diagnostic::{Finding, Severity};
use wavelift_protocol::{Buffer, Snapshot};

use crate::{
    AtPath, Context, Evidence, Platform, Result, RunOptions, Status, TargetResult, codes,
    run::{Observation, SNAPSHOT_FOLDER},
};

/// Sums in another order differ by about this much of their size.
const FLOAT_ROUNDING: f32 = 1e-4;
const DOUBLE_ROUNDING: f64 = 1e-12;

/// Runs a program again with snapshots, given the folder for its logs.
pub(crate) type Rerun<'a> = Box<dyn FnMut(&Path) -> Result<Observation> + Send + 'a>;

pub(crate) struct Outcome<'a> {
    pub result: TargetResult,
    /// Unset if nothing ran.
    pub rerun: Option<Rerun<'a>>,
}

impl From<TargetResult> for Outcome<'_> {
    fn from(result: TargetResult) -> Self {
        Self {
            result,
            rerun: None,
        }
    }
}

/// Compares each run that failed with one of the same program that passed; on request, also
/// those that passed.
pub(crate) fn explain(
    mut outcomes: Vec<Outcome>,
    options: Option<&RunOptions>,
    context: &Context,
) -> Result<Vec<TargetResult>> {
    let always = options.is_some_and(|options| options.compare_targets);
    let mut traces = HashMap::new();
    for index in 0..outcomes.len() {
        let result = &outcomes[index].result;
        let is_suspect =
            result.status == Status::Failed || always && result.status == Status::Passed;
        // Waves of 32 lanes are what CUDA code was written for.
        let reference = (0..outcomes.len())
            .map(|other| (other, &outcomes[other].result))
            .filter(|(_, other)| other.program == result.program && other.status == Status::Passed)
            .min_by_key(
                |(_, other)| matches!(other.target, Platform::Gpu(target) if target.is_cdna()),
            );
        let Some((reference, _)) = reference.filter(|&(other, _)| is_suspect && other != index)
        else {
            continue;
        };
        if result.kernels_run.is_empty() {
            continue;
        }
        for one in [index, reference] {
            if let Some(mut rerun) = outcomes[one].rerun.take() {
                traces.insert(
                    one,
                    Trace::record(&outcomes[one].result, &mut rerun, context)?,
                );
            }
        }
        if let (Some(own), Some(other)) = (traces.get(&index), traces.get(&reference)) {
            let result = &mut outcomes[index].result;
            match compare(own, other) {
                Ok(mut finding) if result.status == Status::Passed => {
                    finding.severity = Severity::Warning;
                    result.findings.push(finding);
                }
                Err(agreement) if result.status == Status::Passed => result.evidence.push(agreement),
                // A fault has already said where things went wrong.
                Err(_) if own.evidence.findings.iter().any(Finding::is_error) => {}
                Ok(finding) => result.findings.push(finding),
                Err(agreement) => result.findings.push(codes::TARGETS_DIFFER.finding(
                    format!("no launch explains why {} passed: {agreement}", other.target),
                    "look at host code that depends on the device, at libraries, and at results that need the last bits",
                )),
            }
        }
    }
    Ok(outcomes.into_iter().map(|outcome| outcome.result).collect())
}

/// The launches of one run. Its files go when it does.
struct Trace {
    target: Platform,
    folder: PathBuf,
    evidence: Evidence,
}

impl Trace {
    fn record(result: &TargetResult, rerun: &mut Rerun, context: &Context) -> Result<Self> {
        let TargetResult {
            program, target, ..
        } = result;
        (context.progress)(&format!(
            "running {program} on {target} again, to compare its launches"
        ));
        let folder = Path::new(&result.logs).join("again");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join(SNAPSHOT_FOLDER)).at(&folder)?;
        let evidence = rerun(&folder)?.evidence;
        Ok(Self {
            target: *target,
            folder,
            evidence,
        })
    }

    /// The launches of the program's own kernels, by name and turn, with their numbers among all.
    /// A library's launches and their scratch space differ between targets by design.
    fn launches(&self) -> impl Iterator<Item = ((&str, usize), (usize, &Snapshot))> {
        let mut turns = HashMap::<&str, usize>::new();
        let numbered = (1..).zip(&self.evidence.snapshots);
        numbered
            .filter(move |(_, launch)| self.evidence.built.contains(&launch.kernel))
            .map(move |(number, launch)| {
                let turn = turns.entry(&launch.kernel).or_default();
                *turn += 1;
                ((launch.kernel.as_str(), *turn), (number, launch))
            })
    }

    /// Whether the run ended by itself, within the limit on launches.
    fn is_whole(&self) -> bool {
        self.evidence.launches == Some(self.evidence.snapshots.len() as u64)
    }

    fn contents(&self, buffer: &Buffer) -> Option<Vec<u8>> {
        fs::read(
            self.folder
                .join(SNAPSHOT_FOLDER)
                .join(buffer.contents.as_ref()?),
        )
        .ok()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The first difference, or else what was found to agree.
fn compare(own: &Trace, other: &Trace) -> std::result::Result<Finding, String> {
    let others: HashMap<_, _> = other.launches().collect();
    let (mut compared, mut unread, mut is_exact) = (0, 0, true);
    for (key, (number, launch)) in own.launches() {
        let finding = |what: String, remedy: &str| {
            let cause = format!(
                "the first difference from {} is at launch {number}, of `{}`: {what}",
                other.target, launch.kernel
            );
            let finding = codes::TARGETS_DIFFER.finding(cause, remedy);
            match &launch.place {
                Some(place) => finding.at(&place.file, place.line),
                None => finding,
            }
        };
        let Some((_, counterpart)) = others.get(&key) else {
            if !other.is_whole() {
                break;
            }
            return Ok(finding(
                "it has no counterpart there".to_owned(),
                "look at the host code that decides on this launch",
            ));
        };
        compared += 1;
        let mut pairs: Vec<_> = pairs(launch, counterpart).collect();
        // An input that differs explains the outputs that do.
        pairs.sort_by_key(|(a, b)| a.was_changed || b.was_changed);
        for (ours, theirs) in pairs {
            if ours.contents.is_some() && ours.contents == theirs.contents {
                continue;
            }
            let Some((a, b)) = own.contents(ours).zip(other.contents(theirs)) else {
                unread += 1;
                continue;
            };
            let Some(difference) = Difference::between(&a, &b) else {
                is_exact = false;
                continue;
            };
            let name = match ours.argument {
                Some(argument) => {
                    format!("the buffer in argument {argument} ({} bytes)", ours.bytes)
                }
                None => format!(
                    "a buffer of {} bytes that it reaches through a pointer",
                    ours.bytes
                ),
            };
            let Difference {
                offset,
                words,
                values: [here, there],
            } = difference;
            let values = format!(
                "in {words} of its 4-byte words; byte {offset} holds {here} here and {there} there"
            );
            let shape =
                |one: &Snapshot| format!("{:?} blocks of {:?}", one.workgroups, one.workgroup_size);
            let shapes = match [launch, counterpart].map(shape) {
                [here, there] if here != there => {
                    format!("; the launch is {here} here and {there} there")
                }
                _ => String::new(),
            };
            return Ok(if ours.was_changed || theirs.was_changed {
                finding(
                    format!("after it, {name} differs {values}{shapes}"),
                    "look in this kernel for code that takes a wave to have 32 lanes, and for missing barriers",
                )
            } else {
                finding(
                    format!("already before it, {name} differs {values}"),
                    "look at the host code or the library that fills this buffer; give random inputs a fixed seed",
                )
            });
        }
    }
    let closeness = if is_exact {
        "exactly"
    } else {
        "but for rounding"
    };
    let mut agreement = format!(
        "the buffers of {compared} compared launches agree with {} {closeness}",
        other.target
    );
    if unread > 0 {
        agreement += &format!(", apart from {unread} that were too large to compare");
    }
    if others.len() > compared {
        agreement += &format!(", and it made {} more", others.len() - compared);
    }
    if !own.is_whole() || !other.is_whole() {
        agreement += "; later launches were not recorded";
    }
    Err(agreement)
}

/// The buffers that play the same part in two launches.
fn pairs<'a>(
    own: &'a Snapshot,
    other: &'a Snapshot,
) -> impl Iterator<Item = (&'a Buffer, &'a Buffer)> {
    let mut left: Vec<_> = other.buffers.iter().collect();
    own.buffers.iter().filter_map(move |ours| {
        let is_alike = |theirs: &&Buffer| {
            ours.argument == theirs.argument
                && ours.bytes == theirs.bytes
                && (ours.argument.is_some() || ours.allocation == theirs.allocation)
        };
        Some((ours, left.remove(left.iter().position(is_alike)?)))
    })
}

#[derive(Debug, PartialEq)]
struct Difference {
    offset: usize,
    words: usize,
    values: [String; 2],
}

impl Difference {
    /// A buffer has no type, so values agree if they are equal, or close as floats or as doubles.
    fn between(a: &[u8], b: &[u8]) -> Option<Self> {
        let padded = |chunk: &[u8]| {
            let mut bytes = [0; 8];
            bytes[..chunk.len()].copy_from_slice(chunk);
            u64::from_le_bytes(bytes)
        };
        let pairs = a
            .chunks(8)
            .zip(b.chunks(8))
            .enumerate()
            .filter(|(_, (a, b))| a != b);
        let mut differing = pairs
            .map(|(index, (a, b))| (index, [padded(a), padded(b)]))
            .filter(|(_, pair)| {
                let [a, b] = pair.map(f64::from_bits);
                !(a.is_normal() && (a - b).abs() <= DOUBLE_ROUNDING * a.abs())
            })
            .flat_map(|(index, pair)| {
                [0, 4].map(|byte| {
                    (
                        index * 8 + byte,
                        pair.map(|bits| (bits >> (8 * byte)) as u32),
                    )
                })
            })
            .filter(|(_, words)| {
                let [a, b] = words.map(f32::from_bits);
                words[0] != words[1]
                    && !(a.is_normal() && (a - b).abs() <= FLOAT_ROUNDING * a.abs())
            });
        let (offset, words) = differing.next()?;
        Some(Self {
            offset,
            words: differing.count() + 1,
            values: words.map(|word| match word as i32 {
                integer if integer.unsigned_abs() < 1 << 23 => integer.to_string(),
                _ => format!("{:?} ({word:#010x})", f32::from_bits(word)),
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_no_difference_and_a_wrong_count_is_one() {
        let floats = |values: [f32; 3]| values.map(f32::to_le_bytes).concat();
        let between = Difference::between;
        assert_eq!(
            between(&floats([0.1, 7.0, 3.0]), &floats([0.100_001, 7.0, 3.0])),
            None
        );
        assert_eq!(
            between(&0.3f64.to_le_bytes(), &(0.1f64 + 0.2).to_le_bytes()),
            None
        );
        let wrong = between(&floats([1.0, 7.0, 3.0]), &floats([1.25, 7.0, f32::NAN])).unwrap();
        assert_eq!((wrong.offset, wrong.words), (0, 2));

        let integers = |values: [i32; 2]| values.map(i32::to_le_bytes).concat();
        let off_by_one = between(&integers([5, 1_000_000]), &integers([5, 1_000_001])).unwrap();
        assert_eq!(
            (off_by_one.offset, off_by_one.values),
            (4, ["1000000", "1000001"].map(String::from))
        );
    }
}
