//! Shells, `man`, terminals and CMake.

use std::{fs, process::Command};

use crate::support::*;

#[test]
fn bash_completes_commands_and_flags() {
    let script = wavelift("completions bash").finish().expect(0, &[]).stdout;
    let folder = project(&[("completions", &script)]);
    let complete = |words: &str, last: &str| {
        let call = format!(
            ". ./completions; COMP_WORDS=({words} {last}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _wavelift wavelift {last} x; echo ${{COMPREPLY[@]}}"
        );
        Command::new("bash")
            .args(["-c", &call])
            .current_dir(&folder)
            .finish()
            .stdout
    };
    assert_eq!(complete("wavelift", "mig"), "migrate\n");
    assert_eq!(complete("wavelift verify", "--expe"), "--expect\n");
}

#[test]
fn every_command_has_a_man_page() {
    wavelift("man")
        .finish()
        .expect(0, &[".TH wavelift 1", "wavelift\\-port(1)"]);
    let folder = project(&[]);
    wavelift("man -o pages")
        .current_dir(&folder)
        .finish()
        .expect(0, &[]);
    let page = fs::read_to_string(folder.path().join("pages/wavelift-node-render.1")).unwrap();
    assert!(page.contains(".SH SYNOPSIS"));
}

#[test]
fn no_color_turns_colour_off() {
    let help = |variable| {
        wavelift("--help")
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1")
            .env(variable, "1")
            .finish()
            .stdout
    };
    assert!(help("UNRELATED").contains('\x1b'));
    assert!(!help("NO_COLOR").contains('\x1b'));
}

#[test]
fn cmake_runs_tests_through_the_cross_compiling_emulator() {
    let source = "#include <hip/hip_runtime.h>
        __global__ void count(int *lanes) { atomicAdd(lanes, warpSize); }
        int main() { int *lanes; (void)hipMallocManaged(&lanes, 4); *lanes = 0; count<<<1, 2>>>(lanes); return hipDeviceSynchronize() || *lanes != 64; }";
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(demo CXX)\nadd_executable(demo demo.cpp)\nenable_testing()\nadd_test(NAME demo COMMAND demo)\n";
    let folder = project(&[("CMakeLists.txt", lists), ("demo.cpp", source)]);
    let (cmake, own) = (
        wavelift_toolchain::cmake().unwrap(),
        env!("CARGO_BIN_EXE_wavelift"),
    );
    let step = |arguments: &[&str]| {
        Command::new(cmake.join("cmake"))
            .args(arguments)
            .current_dir(&folder)
            .finish()
    };
    let options = [
        "-Bbuild",
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_CXX_FLAGS=--offload-arch=gfx1100",
        &format!("-DCMAKE_CXX_COMPILER={own};cc"),
        &format!("-DCMAKE_CROSSCOMPILING_EMULATOR={own};run;--gpu;gfx1100;--"),
    ];
    step(&options).expect(0, &[]);
    step(&["--build", "build"]).expect(0, &[]);
    step(&["--build", "build", "--target", "test"]).expect(0, &["100% tests passed"]);
}
