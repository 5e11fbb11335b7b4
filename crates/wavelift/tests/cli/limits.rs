//! Input past a stated limit is refused with little memory and time.

use std::{fs, path::Path};

use crate::support::*;

const CAPS: &str = "ulimit -v 1500000; ulimit -t 30";

#[track_caller]
fn refuses(folder: &Path, arguments: &str, phrases: &[&str]) {
    let finished = wavelift_after(CAPS, arguments).current_dir(folder).finish();
    let code = finished.code.clamp(1, 2);
    finished.expect(code, phrases);
}

#[test]
fn huge_files_are_not_read() {
    for (name, arguments, limit) in [
        ("a.cu", "migrate a.cu --dry-run", "256 MiB"),
        (
            "compile_commands.json",
            "migrate compile_commands.json --dry-run",
            "256 MiB",
        ),
        ("wavelift-rules.toml", "migrate . --dry-run", "1 MiB"),
        ("wavelift.toml", "verify .", "1 MiB"),
        ("node.yaml", "node render node.yaml", "1 MiB"),
        ("job.sh", "env --gpus 1 job.sh", "4 MiB"),
        ("report.json", "merge report.json", "256 MiB"),
        ("kernel.toml", "kernel describe kernel.toml", "MiB"),
        ("a.out", "inspect a.out", "16384 MiB"),
    ] {
        let folder = project(&[("b.cu", "__global__ void b() {}\n")]);
        let sparse = fs::File::create(folder.path().join(name)).unwrap();
        sparse.set_len(1 << 40).unwrap();
        refuses(folder.path(), arguments, &[name, limit]);
    }
}

#[test]
fn deep_nesting_is_refused_or_does_no_harm() {
    let nested = |open: &str, close: &str| open.repeat(20_000) + &close.repeat(20_000);
    let folder = project(&[
        ("node.yaml", &nested("[", "]")),
        ("node.json", &nested("{\"a\":[", "]}")),
        (
            "job.sh",
            &format!("HIP_VISIBLE_DEVICES={}", nested("${A:-", "}")),
        ),
        (
            "plan/wavelift.toml",
            &format!("version = {}", nested("[", "]")),
        ),
        (
            "code/a.cu",
            &format!(
                "__global__ void a() {}\nint b = {};\n{}",
                nested("{", "}"),
                nested("(", ")"),
                nested("#if A\n", "#endif\n")
            ),
        ),
        (
            "code/Makefile",
            &format!("a: ; nvcc {}\n", nested("$(a ", ")")),
        ),
        (
            "code/CMakeLists.txt",
            &format!("project(a CUDA)\nif{}\n", nested("(", ")")),
        ),
    ]);
    refuses(folder.path(), "node render node.yaml", &["node.yaml"]);
    refuses(folder.path(), "node render node.json", &["node.json"]);
    refuses(folder.path(), "verify plan", &["wavelift.toml"]);
    let capped = |arguments| {
        wavelift_after(CAPS, arguments)
            .current_dir(&folder)
            .finish()
    };
    capped("env --gpus 1 job.sh").expect(2, &["job.sh:1", "32 deep"]);
    capped("migrate code --dry-run").expect(0, &["1 source with 40002 lines"]);
}

#[test]
fn decompression_is_bounded() {
    let folder = project(&[]);
    let mut header = b"CCOB\x03\0\x01\0".to_vec();
    header.extend([40u64, 1 << 40, 0, 0].map(u64::to_le_bytes).as_flattened());
    fs::write(folder.path().join("a.hipfb"), header).unwrap();
    refuses(folder.path(), "inspect a.hipfb", &["a.hipfb", "limit"]);

    let pack = "truncate -s 300M zeros && tar -cf - zeros | gzip -1 > topology.tgz";
    wavelift_after(pack, "--version")
        .current_dir(&folder)
        .finish()
        .expect(0, &[]);
    refuses(
        folder.path(),
        "node check --topology topology.tgz",
        &["topology.tgz", "256 MiB"],
    );
}
