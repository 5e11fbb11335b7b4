//! `--sanitize` on the planted faults of `tests/sanitizer`, and its options.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use serde_json::Value;

use crate::support::*;

/// Such as `gfx942,gfx1100:-O0 gfx90a:-O3`; `cargo xtask sanitize` sets it.
const CONFIGURATIONS_VARIABLE: &str = "WAVELIFT_TEST_CONFIGURATIONS";

struct Case {
    name: String,
    file: String,
    lines: BTreeSet<u64>,
    /// The words after `fault:`.
    words: Vec<String>,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::<Case>::new();
    for (path, bytes) in snapshot(&repository("tests/sanitizer")) {
        for (number, line) in (1..).zip(String::from_utf8(bytes).unwrap().lines()) {
            if let Some(rest) = line.strip_prefix("CASE(") {
                cases.push(Case {
                    name: rest.split(')').next().unwrap().to_owned(),
                    file: format!("/{}", path.file_name().unwrap().display()),
                    lines: BTreeSet::new(),
                    words: Vec::new(),
                });
            } else if let Some((_, words)) = line.split_once("// fault: ") {
                let case = cases.last_mut().unwrap();
                case.lines.insert(number);
                case.words = words.split(' ').map(str::to_owned).collect();
            }
        }
    }
    cases
}

fn build(targets: &str, level: &str) -> PathBuf {
    let name = format!("sanitizer-{targets}{level}.{}", std::process::id());
    let draft = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut cc = wavelift(&format!(
        "cc -w -gline-tables-only {level} --offload-arch={targets} -o"
    ));
    cc.arg(&draft)
        .arg(repository("tests/sanitizer/main.hip"))
        .finish()
        .expect(0, &[]);
    // Tests in other processes may be running the last copy.
    let program = draft.with_extension("");
    fs::rename(draft, &program).unwrap();
    program
}

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| build("gfx942", "-O3"));

/// The run, and the findings of its JSON report.
fn run(program: &Path, options: &str, case: &str) -> (Finished, Vec<Value>) {
    let folder = project(&[]);
    let report = folder.path().join("report.json");
    let mut command = wavelift(&format!(
        "run --sanitize --gpus 2 --kernel-timeout 120 {options} --json"
    ));
    let finished = command
        .arg(&report)
        .arg(program)
        .args(case.split(' '))
        .finish();
    let report: Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    (finished, report["findings"].as_array().unwrap().clone())
}

impl Case {
    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// It is at a marked line, and the other access of a race is at the other one.
    fn is_found_by(&self, finding: &Value) -> bool {
        let line = |place: &Value| {
            place["line"].as_u64().filter(|_| {
                place["file"]
                    .as_str()
                    .is_some_and(|file| file.ends_with(&self.file))
            })
        };
        let lines = [line(finding), line(&finding["related"][0])];
        finding["code"] == *self.words[0]
            && finding["severity"]
                == if self.has("warning") {
                    "warning"
                } else {
                    "error"
                }
            && lines[0].is_some_and(|line| self.lines.contains(&line))
            && self.lines.iter().all(|&line| lines.contains(&Some(line)))
    }
}

#[test]
fn every_planted_fault_is_found_at_its_line_and_no_twin_is_reported() {
    let configurations = std::env::var(CONFIGURATIONS_VARIABLE).unwrap_or("gfx942:-O3".into());
    let (cases, mut wrong) = (cases(), Vec::new());
    assert!(cases.len() >= 100);
    for (targets, level) in configurations
        .split(' ')
        .map(|one| one.split_once(':').unwrap())
    {
        let program = if (targets, level) == ("gfx942", "-O3") {
            PROGRAM.clone()
        } else {
            build(targets, level)
        };
        for target in targets.split(',') {
            let other_size = if target.starts_with("gfx9") {
                "wave32"
            } else {
                "wave64"
            };
            let (mut faults, wrong_before) = (0, wrong.len());
            for (case, which) in cases
                .iter()
                .flat_map(|case| [(case, "fault"), (case, "twin")])
            {
                let (finished, findings) = run(
                    &program,
                    &format!("--gpu {target}"),
                    &format!("{} {which}", case.name),
                );
                let is_right = if which == "twin" || case.has(other_size) {
                    findings.is_empty() && finished.code == 0
                } else {
                    faults += 1;
                    findings.iter().any(|finding| case.is_found_by(finding))
                        && (finished.code == 0) == case.has("warning")
                };
                if !is_right {
                    wrong.push(format!(
                        "{target} {level} {} {which}:\n{}",
                        case.name, finished.stderr
                    ));
                }
            }
            println!(
                "{target} {level}: {faults} faults, {} twins, {} wrong",
                cases.len(),
                wrong.len() - wrong_before
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_race_names_both_threads_the_allocation_and_the_launch_once() {
    let (finished, findings) = run(&PROGRAM, "--threads 1", "global_between_waves fault");
    let phrases = [
        "at offset 512 of the device allocation of 1024 bytes on device 0",
        "(block 0,0,0, thread 128,0,0, wave 2, lane 0)",
        "(block 0,0,0, wave 1, one of lanes 48 to 63)",
        "was made here",
        "the kernel was queued here, on the null stream of device 0",
    ];
    finished.expect(1, &phrases);
    assert_eq!(findings.len(), 1);
    let (finished, _) = run(
        &PROGRAM,
        "--threads 1",
        "one_writer_among_many_readers fault",
    );
    finished.expect(
        1,
        &[
            "(block 63,0,0, thread 0,0,0,",
            "thread 5,0,0, wave 0, lane 5)",
        ],
    );
}

#[test]
fn a_stack_leads_from_the_library_to_the_users_line() {
    let (_, findings) = run(&PROGRAM, "", "atomic_past_the_end fault");
    let files = column(&findings[0]["stack"], "file");
    assert!(
        files[0].contains("/include/hip/") && files[1].ends_with("bounds.h"),
        "{files:?}"
    );
    assert_eq!(findings[0]["file"], files[1]);
}

#[test]
fn suppressions_hide_what_they_name_and_bad_ones_are_refused() {
    let folder = project(&[
        (
            "race",
            "\u{feff}# Known.\r\ndata-race:lds_read_after_write\r\nuninitialized-read:races.h\r\n",
        ),
        ("other", "data-race:lds_write_after_read\nleak:*\n"),
        ("typo", "\nrace:kernel\n"),
    ]);
    let with = |file: &str| {
        let mut command = wavelift("run --sanitize --suppressions");
        command
            .arg(folder.path().join(file))
            .arg(&*PROGRAM)
            .args(["lds_read_after_write", "fault"])
            .finish()
    };
    assert_eq!(with("race").expect(0, &[]).stderr, "");
    with("other").expect(1, &["error[data-race]"]);
    with("typo").expect(2, &["typo", "line 2", "`race` cannot be suppressed"]);
    with("missing").expect(2, &["missing"]);
}

#[test]
fn a_seed_replays_its_schedule_and_others_differ() {
    let report = |seed: u32| {
        run(
            &PROGRAM,
            &format!("--seed {seed}"),
            "stencil_in_place fault",
        )
        .1
    };
    assert_eq!(report(1), report(1));
    assert!((2..10).any(|seed| report(seed) != report(1)));
    for case in [
        "look_back_that_does_not_wait",
        "lock_for_each_lane",
        "block_barrier_in_place_of_grid_barrier",
    ] {
        run(&PROGRAM, "--seed 7", &format!("{case} twin"))
            .0
            .expect(0, &["replays it"]);
    }
}

#[test]
fn a_port_fails_on_a_race_at_its_line_in_the_cuda_source() {
    let source = r#"__global__ void reverse(int *out) {
  __shared__ int tile[256];
  tile[threadIdx.x] = __shfl_xor_sync(~0u, threadIdx.x, 1);
  out[threadIdx.x] = tile[255 - threadIdx.x];
}
int main() {
  int *out;
  cudaMalloc(&out, 1024);
  reverse<<<1, 256>>>(out);
  cudaFree(out);
}
"#;
    let (folder, out) = (project(&[("reverse.cu", source)]), project(&[]));
    let (file, sarif) = (
        folder.path().join("reverse.cu"),
        out.path().join("report.sarif"),
    );
    let mut port = wavelift("port --sanitize --arch gfx1100 --format json --sarif");
    let report = port.arg(&sarif).arg(&file).finish().expect(1, &[]).json();
    let findings = report["results"][0]["findings"].as_array().unwrap();
    let race = findings
        .iter()
        .find(|finding| finding["code"] == "data-race")
        .unwrap();
    assert_eq!(race["file"], *file.to_string_lossy());
    let mut lines = [race, &race["related"][0], &race["related"][1]]
        .map(|place| place["line"].as_u64().unwrap());
    lines.sort();
    assert_eq!(lines, [3, 4, 9]);
    assert!(fs::read_to_string(sarif).unwrap().contains("data-race"));
}
