//! The kernel builder, with the real compiler. `cargo xtask kernels` covers every type, target and tuning.

use std::fs;

use crate::support::{Finish, column, project, repository, wavelift};

const TF32: &str = "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle_V3<2,NHWGC,GKYXC,Tuple(NHWGK),NHWGK,fp32,fp32,fp32,fp32,\
    Tuple(fp32),fp32,PassThrough,PassThrough,AddClamp,Default,MNKPadding,128,32,64,32,8,8,16,16,2,2,Seq(4,16,1),Seq(1,0,2),\
    Seq(1,0,2),2,4,4,0,Seq(4,32,1),Seq(1,0,2),Seq(1,0,2),2,4,4,0,1,1,Seq(1,16,1,8),4,Intrawave,v5,tf32,tf32,false>";
const SMALL_GEMM: &str =
    "[signature]\noperation = 'gemm'\ntype = 'f16'\n[algorithm]\ntile = [32, 32, 32]\n";

fn example(command: &str, name: &str) -> std::process::Command {
    let mut command = wavelift(command);
    command.arg(repository("examples/kernels").join(name));
    command
}

#[test]
fn the_default_gemm_is_right_and_clean_on_every_target() {
    let report = example("kernel check --format json", "gemm-f16.toml")
        .finish()
        .expect(0, &[])
        .json();
    assert_eq!(column(&report["results"], "status"), ["passed"; 6]);
    for result in report["results"].as_array().unwrap() {
        let kernel = &result["kernels"][0];
        assert_eq!(kernel["resources"]["spills"], 0, "{result}");
        assert_eq!(kernel["resources"]["scratch_bytes"], 0, "{result}");
        assert_eq!(kernel["cases"][0]["lds_conflict_cycles"], 0, "{result}");
    }
}

#[test]
fn tf32_is_native_emulated_or_refused() {
    let report = wavelift("kernel check --format json")
        .arg(TF32)
        .finish()
        .expect(0, &[])
        .json();
    let results = &report["results"];
    assert_eq!(
        column(results, "status"),
        [
            "refused", "passed", "passed", "refused", "refused", "refused"
        ]
    );
    assert_eq!(results[1]["support"]["availability"], "native");
    assert_eq!(results[2]["support"]["availability"], "emulated");
    wavelift("kernel check --arch gfx90a")
        .arg(TF32)
        .finish()
        .expect(1, &["tf32 is unavailable on gfx90a", "gfx942, gfx950"]);
}

#[test]
fn backward_directions_and_8_bit_types_check() {
    let folder = project(&[
        (
            "data.toml",
            "[signature]\noperation = 'backward-data'\ndimensions = 3\ntype = 'i8'\nfused = 'bias'\n[algorithm]\ntile = [32, 32, 32]\n",
        ),
        (
            "fp8.toml",
            "[signature]\noperation = 'gemm'\ntype = 'fp8'\nb_type = 'bf8'\nlayouts = ['KM', 'KN', 'NM']\n[algorithm]\ntile = [32, 32, 32]\n",
        ),
    ]);
    wavelift("kernel check data.toml --arch gfx1100")
        .current_dir(&folder)
        .finish()
        .expect(0, &["passed"]);
    wavelift("kernel check fp8.toml --arch gfx942,gfx1201")
        .current_dir(&folder)
        .finish()
        .expect(0, &["FNUZ", "OCP"]);
    // Its plain layout has conflicts, which shows that they are counted.
    example(
        "kernel check --arch gfx942",
        "conv1d-backward-weight-f16.toml",
    )
    .finish()
    .expect(0, &["cycles of bank conflicts"]);
}

#[test]
fn planted_faults_fail_the_check() {
    let folder = project(&[("small.toml", SMALL_GEMM)]);
    wavelift("kernel build small.toml --arch gfx942")
        .current_dir(&folder)
        .finish()
        .expect(0, &["no spills"]);
    let source = fs::read_to_string(folder.path().join("small.hip")).unwrap();
    for (right, wrong, symptom) in [
        (
            "(k < plan.k.size)",
            "(k + 1 < plan.k.size)",
            "elements are wrong",
        ),
        (
            "n >= plan.n.size",
            "n > plan.n.size",
            "bytes outside the result were written",
        ),
        (
            "(plan.m.size - 1) / kernel.tile_m + 1",
            "plan.m.size / kernel.tile_m",
            "elements are wrong",
        ),
    ] {
        assert!(source.contains(right), "{right}");
        fs::write(
            folder.path().join("edited.hip"),
            source.replace(right, wrong),
        )
        .unwrap();
        wavelift("kernel check edited.hip")
            .current_dir(&folder)
            .finish()
            .expect(1, &["gfx942: FAILED", symptom]);
    }
}

#[test]
fn a_code_object_describes_itself() {
    let folder = project(&[
        ("instance.txt", &format!("\u{feff}{TF32}\r\n")),
        ("taken/instance.hip", "// mine"),
    ]);
    let run = |arguments: &str| wavelift(arguments).current_dir(&folder).finish();
    run("kernel build instance.txt --arch gfx942 -o out")
        .expect(0, &["wrote out/instance.gfx942.hsaco"]);
    let printed = run("kernel describe out/instance.gfx942.hsaco --style instance").expect(0, &[]);
    assert_eq!(printed.stdout.trim_end(), TF32.replace(",false>", ">"));
    run("kernel diff instance.txt out/instance.gfx942.hsaco").expect(0, &["no difference"]);
    run("kernel check out/instance.gfx942.hsaco").expect(2, &["give the HIP file"]);
    run("kernel build instance.txt --arch gfx942 -o taken").expect(2, &["was not generated"]);
    run("kernel build instance.txt --arch gfx942,gfx1100 -o none")
        .expect(1, &["unavailable on gfx1100"]);
    assert!(!folder.path().join("none").exists());
}

#[test]
fn tuning_suits_the_problem_and_its_launcher_times_the_candidates() {
    let folder = project(&[(
        "thin.toml",
        "[signature]\noperation = 'gemm'\ntype = 'f16'\n[algorithm]\ntile = [128, 128, 32]\n",
    )]);
    let run = |arguments: &str| wavelift(arguments).current_dir(&folder).finish();
    let report = run(
        "kernel tune thin.toml --problem m=16,n=208,k=512 --arch gfx942 --top 2 -o . --format json",
    )
    .expect(0, &[])
    .json();
    let candidates = report["results"][0]["candidates"].as_array().unwrap();
    assert_eq!(candidates[0]["algorithm"]["tile"][0], 16);
    let start = &candidates[2];
    assert_eq!(start["is_start"], true);
    assert_eq!(
        start["score"]["step"]["memory_bytes"],
        2.0 * 128.0 * 32.0 * 2.0
    );
    assert_eq!(
        start["score"]["tile_waste"],
        1.0 - 16.0 * 208.0 / (128.0 * 256.0)
    );
    run("kernel describe thin.tuned.toml --arch gfx942 --style line").expect(0, &["tile 16x"]);
    // This is stock HIP's way to build it, with its headers.
    run("cc --offload-arch=gfx942 -Wall -Wextra -Werror -DWAVELIFT_MAIN thin.hip -o timer")
        .expect(0, &[]);
    run("run -- ./timer 1").expect(0, &["emulated", "thin_gfx942_3: ", "fastest: "]);
}

#[test]
fn bad_input_is_explained() {
    let folder = project(&[
        ("typo.toml", &SMALL_GEMM.replace("tile", "tiles")),
        ("odd.toml", &SMALL_GEMM.replace("[32,", "[30,")),
    ]);
    let run = |arguments: &str| wavelift(arguments).current_dir(&folder).finish();
    run("kernel describe typo.toml").expect(2, &["typo.toml: line 5", "`tiles`"]);
    run("kernel describe missing.toml").expect(2, &["missing.toml"]);
    run("kernel check odd.toml").expect(1, &["error[kernel-waves]", "tile.m = 32"]);
    wavelift("kernel describe")
        .arg(&TF32[..100])
        .finish()
        .expect(2, &["ends at character 101"]);
    run("explain kernel-waves").expect(0, &["wave size"]);
}
