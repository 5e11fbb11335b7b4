//! What a verdict says beyond its status.

use std::fs;

use crate::support::*;

const KERNELS: &str = r#"#include <hip/hip_runtime.h>
__global__ void fill(int *to) { to[threadIdx.x] = threadIdx.x; }
__global__ void sum(const int *from, int *sums) {
  int value = from[threadIdx.x];
  for (int bit = warpSize / 2; bit; bit /= 2) value += __shfl_xor(value, bit);
  sums[threadIdx.x / 32] = value;
}
__global__ void vote(int *to) {
  if (threadIdx.x < 32)
    to[threadIdx.x] = __popcll(__ballot(to[threadIdx.x] > 3));
}
__global__ void spin(volatile int *flag) {
  while (*flag == 0) {}
}
extern "C" int run(int threads, int then) {
  int *data, *sums;
  (void)hipMallocManaged(&data, 256), (void)hipMallocManaged(&sums, 8);
  fill<<<1, threads>>>(data);
  sum<<<1, threads>>>(data, sums);
  if (then == 1) vote<<<1, threads>>>(data);
  if (then == 2) spin<<<1, threads>>>(data);
  (void)hipDeviceSynchronize();
  return sums[0];
}
"#;

#[test]
fn a_verdict_says_where_targets_part_and_what_was_not_shown() {
    let main =
        |body: &str| format!("#include <stdio.h>\nint run(int, int);\nint main() {{ {body} }}");
    let folder = project(&[
        ("kernels.hip", KERNELS),
        ("checked.c", &main("return run(64, 0) != 31 * 32 / 2;")),
        ("narrow.c", &main("run(32, 1);")),
        ("unchecked.c", &main("run(64, 1);")),
    ]);
    let out = tempfile::tempdir().unwrap();
    let report = wavelift("verify . --compare-targets --format json --sarif")
        .arg(out.path().join("a.sarif"))
        .arg("--html")
        .arg(out.path().join("a.html"))
        .current_dir(&folder)
        .finish()
        .expect(1, &[])
        .json();
    let results = &report["results"];
    assert_eq!(
        column(results, "status"),
        ["failed", "passed", "passed", "passed", "passed", "passed"]
    );
    let findings = |index: usize| -> Vec<String> {
        let findings = results[index]["findings"].as_array().unwrap().iter();
        findings
            .map(|one| {
                format!("{} {} {}", one["line"], one["severity"], one["cause"]).replace('"', "")
            })
            .collect()
    };

    let difference = "the first difference from gfx1100 is at launch 2, of `sum(int const*, int*)`: after it, \
        the buffer in argument 2 (8 bytes) differs in 2 of its 4-byte words; byte 0 holds 2016 here and 496 there";
    assert_eq!(findings(0)[1], format!("4 note {difference}"));
    assert_eq!(findings(4)[1], format!("4 warning {difference}"));

    let [shuffle, ballot] = ["5 note `__shfl_xor`", "10 note `__ballot`"]
        .map(|operation| format!("{operation} never ran with lanes 32 to 63 active"));
    assert_eq!(findings(2)[..2], [shuffle, ballot.clone()]);
    assert_eq!(findings(4)[0], ballot);
    assert!(findings(3).is_empty(), "a 32-lane target has no such lanes");

    let sarif: serde_json::Value =
        serde_json::from_slice(&fs::read(out.path().join("a.sarif")).unwrap()).unwrap();
    let listed = sarif["runs"][0]["results"].as_array().unwrap();
    let differs = listed
        .iter()
        .find(|one| one["ruleId"] == "targets-differ")
        .unwrap();
    let place = &differs["locations"][0]["physicalLocation"];
    assert_eq!(
        (
            &place["artifactLocation"]["uri"],
            &place["region"]["startLine"]
        ),
        (&"kernels.hip".into(), &4.into())
    );
    let html = fs::read_to_string(out.path().join("a.html")).unwrap();
    assert!(html.contains("1 of 6 runs failed") && html.contains("warpSize"));
}

#[test]
fn a_time_out_names_the_kernel_the_wait_and_the_case() {
    let main = r#"#include <stdio.h>
        int run(int, int);
        int main() {
          puts("[==========] Running 3 tests from 1 test suite.\n[ RUN      ] Sum.Ends");
          puts("[       OK ] Sum.Ends (0 ms)\n[ RUN      ] Sum.Waits");
          fflush(0);
          run(64, 2);
        }"#;
    let folder = project(&[("kernels.hip", KERNELS), ("waits.c", main)]);
    let junit = tempfile::NamedTempFile::new().unwrap();
    wavelift("verify . --arch gfx942 --timeout 5 -j1 --junit")
        .arg(junit.path())
        .current_dir(&folder)
        .finish()
        .expect(
            1,
            &[
                "kernels.hip:13: error[timed-out]",
                "kernel `spin(int volatile*)`",
                "was not progressing: 0 of 1 blocks",
                "cases: 1 passed, 1 timed-out",
                "left out: 1 of the program's cases",
            ],
        );
    let xml = fs::read_to_string(junit.path()).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures = document
        .descendants()
        .filter(|node| node.has_tag_name("failure"));
    let failed: Vec<_> = failures
        .map(|node| node.parent().unwrap().attribute("name").unwrap())
        .collect();
    assert_eq!(failed, ["waits", "Sum.Waits"]);
}
