//! `inspect`, and the machine code that the support headers give.

use std::fs;

use serde_json::Value;

use crate::support::{Finish, column, project, repository, wavelift};

/// Needs no header, so it compiles in a moment.
const TILE: &str = "\
__attribute__((global)) void tile(float *data) {
  __attribute__((shared)) float rows[64][WIDTH];
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  rows[lane][0] = data[lane];
  __builtin_amdgcn_s_barrier();
  data[lane] = rows[0][lane % 32];
}
";
const BARE: &str = "-nogpuinc -nogpulib";

#[test]
fn a_regression_fails_only_when_asked_to() {
    let folder = project(&[("tile.hip", TILE)]);
    let run = |arguments: &str| wavelift(arguments).current_dir(&folder).finish();
    for (name, width) in [("good", 33), ("bad", 256)] {
        run(&format!(
            "cc {BARE} --genco -DWIDTH={width} tile.hip -o {name}.co"
        ))
        .expect(0, &[]);
    }
    let report = run("inspect good.co --format json").expect(0, &[]);
    assert_eq!(
        column(&report.json()["kernels"], "target"),
        ["gfx942", "gfx1100"]
    );
    assert_eq!(report.json()["kernels"][0]["waves_per_simd"], 8);
    fs::write(folder.path().join("good.json"), report.stdout).unwrap();

    let regressions = [
        "on gfx942: waves_per_simd 8 -> 4",
        "lds-bank-conflict 0 -> 1",
        "kernel `tile`+0x",
    ];
    run("inspect bad.co --baseline good.co").expect(0, &regressions);
    run("inspect bad.co --baseline good.json --fail-on-regression").expect(1, &regressions);
    run("inspect good.co --baseline bad.co --fail-on-regression")
        .expect(0, &["0 regressions in 2 kernels"]);

    run(&format!(
        "cc {BARE} --genco -DWIDTH=33 -Dtile=other tile.hip -o other.co"
    ))
    .expect(0, &[]);
    run("inspect other.co --baseline good.co --fail-on-regression")
        .expect(2, &["no kernel and target in common"]);
}

#[test]
fn a_source_is_shown_beside_its_code() {
    let folder = project(&[("tile.hip", &TILE.replace('\n', "\r\n"))]);
    let mut inspect = wavelift(&format!(
        "inspect tile.hip -d --arch gfx950 -- {BARE} -DWIDTH=64"
    ));
    inspect.current_dir(&folder).finish().expect(
        0,
        &[
            "; tile.hip:4: rows[lane][0] = data[lane];\n",
            "ds_write_b32",
            "tile.hip:4: warning[lds-bank-conflict]",
            "[ROWS][64 + 1]",
        ],
    );
}

#[test]
fn an_instruction_that_one_target_lacks_is_an_error_there() {
    let source = "typedef float floats __attribute__((ext_vector_type(4)));\n\
                  __attribute__((global)) void product(floats *x) {\n\
                  *x = __builtin_amdgcn_mfma_f32_16x16x8_xf32(x->xy, x->zw, *x, 0, 0, 0); }\n";
    let folder = project(&[("xf32.hip", source)]);
    let mut inspect = wavelift(&format!(
        "inspect xf32.hip --arch gfx942,gfx950 --format json -- {BARE}"
    ));
    let report = inspect.current_dir(&folder).finish().expect(1, &[]).json();
    assert_eq!(column(&report["kernels"], "target"), ["gfx942"]);
    let first = &report["findings"][0];
    assert_eq!(
        [&first["code"], &first["target"]],
        ["instruction-unavailable", "gfx950"]
    );
}

#[test]
fn files_without_gpu_code_are_said_to_be_so() {
    let folder = project(&[
        ("notes.txt", "hello"),
        ("empty", ""),
        ("broken.hip", "int int;"),
    ]);
    let run = |arguments: &str| wavelift(arguments).current_dir(&folder).finish();
    run("inspect /bin/sh").expect(2, &["/bin/sh has no GPU code"]);
    run("inspect notes.txt").expect(2, &["notes.txt has no GPU code"]);
    run("inspect empty").expect(2, &["empty has no GPU code"]);
    run("inspect missing").expect(2, &["cannot read missing"]);
    run("inspect .").expect(2, &["not a plain file"]);
    run(&format!("inspect broken.hip --arch gfx942 -- {BARE}"))
        .expect(2, &["does not compile", "broken.hip:1"]);
}

#[test]
fn a_ported_butterfly_sum_needs_no_lds() {
    let source = repository("tests/cross_lane/butterfly.cu")
        .canonicalize()
        .unwrap();
    let mut inspect = wavelift("inspect -d --format json --arch gfx942,gfx950,gfx1100");
    let report = inspect.arg(&source).finish().expect(0, &[]).json();
    let kernels = report["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), 3 * 7);
    for kernel in kernels {
        let name = kernel["name"].as_str().unwrap();
        let code = column(&kernel["disassembly"], "text").into_iter();
        let mnemonics = code.filter_map(|text| text.split(' ').next());
        let lds: Vec<_> = mnemonics.filter(|name| name.starts_with("ds_")).collect();
        let expected: &[&str] = match kernel["target"].as_str().unwrap() {
            "gfx942" if name.starts_with("butterfly") => &["ds_swizzle_b32"],
            "gfx942" if name.starts_with("two_words") => &["ds_swizzle_b32"; 2],
            // CDNA cannot shift across its rows by 2, 4 or 8.
            "gfx942" | "gfx950" if name.starts_with("shifts") => continue,
            _ => &[],
        };
        assert_eq!(lds, expected, "{name} on {}", kernel["target"]);
    }
    let first = &kernels[0];
    let text = fs::read_to_string(&source).unwrap();
    let line = text
        .lines()
        .position(|line| line.contains("void butterfly("))
        .unwrap()
        + 1;
    assert_eq!(
        [&first["file"], &first["line"]],
        [&Value::from(source.to_str()), &line.into()]
    );
    assert!(!column(&report["findings"], "code").contains(&"shuffle-could-be-dpp"));
}

#[test]
fn constant_shuffles_give_the_same_bits_as_bpermute() {
    let folder = tempfile::tempdir().unwrap();
    let (program, targets) = (
        folder.path().join("shuffles"),
        ["gfx942", "gfx950", "gfx1100"],
    );
    let mut cc = wavelift(&format!(
        "cc -std=c++17 --offload-arch={} -I",
        targets.join(",")
    ));
    cc.arg(repository("include"))
        .arg(repository("tests/cross_lane/shuffles.hip"));
    cc.arg("-o").arg(&program).finish().expect(0, &[]);
    for target in targets {
        let mut run = wavelift(&format!("run --gpu {target} --"));
        run.arg(&program).finish().expect(0, &["PASS"]);
    }
}

#[test]
fn the_dpp_header_stands_alone() {
    let source = "#include \"dpp.h\"\n__global__ void sum(float *x) {\n\
                  x[threadIdx.x] = wavelift::dpp::reduce(x[threadIdx.x], [](float a, float b) { return a + b; }); }\n";
    let header = fs::read_to_string(repository("include/wavelift/dpp.h")).unwrap();
    let folder = project(&[("sum.hip", source), ("dpp.h", &header)]);
    let mut inspect = wavelift("inspect sum.hip --arch gfx950 -- -std=c++11 -Wall -Werror");
    let text = inspect
        .current_dir(&folder)
        .finish()
        .expect(0, &["cross-lane"])
        .stdout;
    assert!(!text.contains("lds-shuffle"), "{text}");
}

#[test]
fn the_manual_lists_every_check() {
    let page = fs::read_to_string(repository("docs/checks.md")).unwrap();
    for code in wavelift_analyze::CODES {
        assert!(
            page.contains(&format!("| `{}` | {} |", code.name, code.severity)),
            "{}",
            code.name
        );
    }
}
