//! The emulated HIP runtime, as programs see it. The checks themselves are in `programs/runtime`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::support::*;

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    build(
        "runtime.hip",
        "runtime",
        "--offload-arch=gfx942,gfx1100 -O1 -gline-tables-only",
    )
});

fn build(source: &str, output: &str, options: &str) -> PathBuf {
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(output);
    let mut cc = wavelift(&format!("cc {options} -o"));
    cc.arg(&output)
        .arg(program_source(source))
        .finish()
        .expect(0, &[]);
    output
}

fn case(options: &str, name: &str) -> Command {
    let mut run = wavelift(&format!("run {options} --"));
    run.arg(&*PROGRAM).arg(name);
    run
}

/// Cases that must hold on both wave sizes, whenever their work starts.
macro_rules! sound_cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            for options in ["--gpus 2 --late-start", "--gpus 2 --gpu gfx1100"] {
                case(options, stringify!($name)).finish().expect(0, &["PASS"]);
            }
        }
    )*};
}

sound_cases! {
    peers copies host_memory symbols pools virtual_memory ordering concurrency host_threads launches
    device_malloc cooperative built_graph captured_graph fork_with_work_queued
    shared_memory_and_events shared_pools_and_mappings
}

#[test]
fn products_have_their_own_properties() {
    for (gpu, line) in [
        (
            "mi300x",
            "AMD Instinct MI300X|gfx942:sramecc+:xnack-|64 lanes|304 units|192 GiB|2048 threads",
        ),
        (
            "rx7900xtx",
            "AMD Radeon RX 7900 XTX|gfx1100|32 lanes|48 units|24 GiB|2048 threads",
        ),
    ] {
        case(&format!("--gpu {gpu}"), "properties")
            .finish()
            .expect(0, &[line, "PASS"]);
    }
}

#[test]
fn a_program_with_150_gib_on_the_device_needs_under_50_mb() {
    case("--threads 2", "lazy_memory")
        .finish()
        .expect(0, &["PASS"]);
}

#[test]
fn a_late_start_brings_out_a_missing_dependency() {
    case("--late-start", "missing_dependency")
        .finish()
        .expect(0, &["PASS"]);
}

#[test]
fn device_output_keeps_its_place() {
    let rest = "| 2.50|ab  |10000000000|z|  7|a string that is too long for one packet of the host call, which holds 56 bytes\n";
    for gpu in ["--gpu gfx942", "--gpu gfx1100"] {
        let printed = case(gpu, "printing").finish().expect(0, &[]).stdout;
        assert_eq!(printed, format!("before\n0{rest}-1{rest}PASS\n"));
    }
}

#[test]
fn an_unsupported_function_names_itself_once() {
    let output = case("", "unsupported").finish().expect(1, &["PASS"]);
    assert_eq!(
        output
            .stderr
            .matches("error[unsupported-call]: hipMallocArray ")
            .count(),
        1
    );
}

#[test]
fn each_mistake_is_explained() {
    for (name, phrases) in [
        (
            "overrun",
            &[
                "check.h:",
                "[out-of-bounds]: kernel `append(int*, int)`",
                "400 bytes past the end of the device allocation of 4000 bytes",
            ][..],
        ),
        (
            "underrun",
            &[
                "[out-of-bounds]",
                "8 bytes before the pinned host allocation of 32 bytes",
            ],
        ),
        (
            "stale_pointer",
            &["[use-after-free]", "freed device allocation of 20 bytes"],
        ),
        (
            "early_free",
            &["[use-after-free]: a fill", "freed pool allocation"],
        ),
        (
            "pageable_pointer",
            &["[host-pointer]", "pageable host memory"],
        ),
        (
            "context_peer_access",
            &["[peer-access]", "on device 0", "hipDeviceEnablePeerAccess"],
        ),
        (
            "refused_launches",
            &[
                "dimension of 0",
                "compiled for at most 64",
                "dynamic shared memory",
                "cooperative",
            ],
        ),
    ] {
        case("--gpus 2 --late-start", name)
            .finish()
            .expect(1, phrases)
            .expect(1, &["PASS"]);
    }
    case("", "host_dereference")
        .finish()
        .expect(139, &["[device-pointer]", "allocation of 4 bytes"]);
}

#[test]
fn xnack_opens_pageable_memory() {
    case("", "pageable_pointer")
        .env("HSA_XNACK", "1")
        .finish()
        .expect(0, &["PASS"]);
}

#[test]
fn hiprtc_compiles_and_links() {
    case("", "run_time_compilation")
        .finish()
        .expect(0, &["PASS"]);
}

fn module(name: &str, options: &str) -> PathBuf {
    build(
        "module.hip",
        name,
        &format!("--genco -nogpuinc -O1 -fno-offload-uniform-block {options}"),
    )
}

#[test]
fn modules_load_in_every_form() {
    for (name, options) in [
        (
            "bare.co",
            "--offload-arch=gfx942 --no-gpu-bundle-output -mcode-object-version=5",
        ),
        (
            "old.co",
            "--offload-arch=gfx942:xnack+,gfx942:xnack- -mcode-object-version=4",
        ),
        (
            "generic.co",
            "--offload-arch=gfx90a,gfx9-4-generic --offload-compress",
        ),
        (
            "buffered.co",
            "--offload-arch=gfx942 -mprintf-kind=buffered",
        ),
    ] {
        let mut run = case("", "module_file");
        run.arg(module(name, options))
            .finish()
            .expect(0, &["first of many 3\nPASS"]);
    }
}

#[test]
fn a_bad_module_is_refused_with_the_reason() {
    let good = fs::read(module(
        "good.co",
        "--offload-arch=gfx942 --no-gpu-bundle-output",
    ))
    .unwrap();
    let other = fs::read(module(
        "other.co",
        "--offload-arch=gfx942:xnack+ --offload-compress",
    ))
    .unwrap();
    let folder = project(&[]);
    for (bytes, phrases) in [
        (
            &good[..good.len() / 2],
            ["hipErrorInvalidImage", "truncated"],
        ),
        (
            &other[..other.len() - 9],
            ["hipErrorInvalidImage", "truncated"],
        ),
        (
            &other,
            ["hipErrorNoBinaryForGpu", "built for gfx942:xnack+"],
        ),
        (b"", ["hipErrorInvalidImage", "neither an ELF file nor"]),
    ] {
        let path = folder.path().join("bad.co");
        fs::write(&path, bytes).unwrap();
        case("", "bad_module")
            .arg(&path)
            .finish()
            .expect(0, &phrases)
            .expect(0, &["bad.co: "]);
    }
}

#[test]
fn the_librarys_name_chooses_hip_6_or_hip_7() {
    // `wavelift cc` would link HIP 7 in.
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("abi");
    let mut cxx = Command::new("c++");
    cxx.arg(program_source("abi.cpp"))
        .args(["-ldl", "-o"])
        .arg(&program)
        .finish()
        .expect(0, &[]);
    let open = |name| wavelift("run --").arg(&program).arg(name).finish();
    open("libamdhip64.so.7").expect(
        1,
        &["version 7, last error 101, free null 0, filled 77\nafter a fault 700"],
    );
    open("libamdhip64.so.6").expect(
        134,
        &[
            "version 6, last error 0, free null 1, filled 77\n",
            "use-after-free",
        ],
    );
}
