//! CUDA ported to SYCL, compiled by DPC++ and run on the CPU device. `cargo xtask sycl` runs more.

use std::fs;

use crate::support::{Finish, column, repository, wavelift};

/// One compilation serves all three runs, as tests of a plan.
const PLAN: &str = r#"
version = 1

[[configuration]]
name = "default"
build = "make"

[[test]]
name = "all"
command = ["./kernels"]
gpus = 2
expect = ["^PASS 0.5 1099511627776$"]

[[test]]
name = "no kernel"
command = ["./kernels", "none"]

[[test]]
name = "refused launch"
command = ["./kernels", "refused"]
"#;

#[test]
fn a_port_passes_only_if_its_kernels_ran() {
    wavelift("setup sycl")
        .finish()
        .expect(0, &["DPC++", "device"]);
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    fs::create_dir(&input).unwrap();
    for file in fs::read_dir(repository("tests/sycl/kernels"))
        .unwrap()
        .flatten()
    {
        fs::copy(file.path(), input.join(file.file_name())).unwrap();
    }
    fs::write(
        input.join("Makefile"),
        "kernels: main.cu\n\tnvcc -arch=sm_70 $< -o $@ -lcuda\n",
    )
    .unwrap();
    fs::write(input.join("wavelift.toml"), PLAN).unwrap();
    wavelift("migrate --to sycl -o")
        .arg(&output)
        .arg(&input)
        .finish()
        .expect(0, &[]);

    let report = wavelift("verify --format json")
        .arg(&output)
        .finish()
        .expect(1, &[])
        .json();
    let results = &report["results"];
    assert_eq!(column(results, "target"), ["sycl-cpu"; 3]);
    assert_eq!(
        column(results, "status"),
        ["passed", "skipped", "failed"],
        "{report:#}"
    );
    let never_ran = results[0]["kernels_not_run"].to_string();
    assert!(
        never_ran.contains("unused()") && !never_ran.contains("warps()"),
        "{never_ran}"
    );
    assert_eq!(column(&results[1]["findings"], "code"), ["no-kernel-ran"]);
    assert_eq!(column(&results[2]["findings"], "code"), ["launch-refused"]);
}

#[test]
fn options_for_amd_gpus_are_refused_at_once() {
    let case = repository("tests/cases/grid_3d.cu");
    wavelift("port --to sycl --arch gfx942")
        .arg(&case)
        .finish()
        .expect(2, &["leave out --arch"]);
    wavelift("migrate --to sycl --in-place")
        .arg(&case)
        .finish()
        .expect(2, &["a new folder"]);
}
