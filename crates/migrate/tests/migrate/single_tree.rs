//! A single tree changes little, and nothing that the CUDA build sees.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelift_migrate::{Destination, Options, migrate_to};
use wavelift_toolchain::output_of;

use crate::{Project, check_edits_with, codes, write};

pub fn single_tree() -> Options {
    let mut options = Options::default();
    options.single_tree = true;
    options
}

/// The tokens that the CUDA build sees, by the host's preprocessor.
fn as_cuda(folder: &Path, name: &str, macros: &[&str]) -> String {
    let mut preprocess = Command::new("c++");
    preprocess
        .args(["-E", "-P", "-xc++", "-Wundef", name])
        .args(macros);
    let text = output_of(preprocess.current_dir(folder)).unwrap();
    text.split_whitespace().collect()
}

#[test]
fn names_and_headers_need_no_edit() {
    let source = "#include <cuda_runtime.h>\n#include <cooperative_groups/reduce.h>\n#include <thrust/sort.h>\n\
                  __global__ __launch_bounds__(64, 2) void k() { register int a = __shfl_sync(~0u, warpSize, 0); }\n\
                  auto f = cudaFree;\n";
    let (project, report) = check_edits_with(&single_tree(), &[("src/a.cu", source)]);
    assert!(report.changed.is_empty() && report.findings.is_empty());
    assert!(
        project
            .migrated("wavelift/aliases.h")
            .contains("#define cudaFree hipFree\n")
    );
    assert!(
        project
            .migrated("wavelift/include/cooperative_groups/reduce.h")
            .contains("\"../../cooperative_groups.h\"")
    );
    assert!(
        project
            .migrated("wavelift/include/thrust/sort.h")
            .contains("suspend.h\"\n#include_next <thrust/sort.h>")
    );
    assert!(
        project
            .migrated("wavelift/suspend.h")
            .contains("#undef __shfl_sync")
    );
    assert!(
        project
            .migrated("wavelift/LICENSE")
            .contains("Permission is hereby granted")
    );
    assert!(
        project
            .migrated(".github/workflows/hip.yml")
            .contains("wavelift verify \"./$PROJECT\" --arch")
    );
}

#[test]
fn edits_leave_the_tokens_of_the_cuda_build_as_they_were() {
    let source = r#"#pragma once
«|#ifndef __HIP_PLATFORM_AMD__
#define WAVELIFT_OWN_OVERLOAD
#endif
»#«ifdef __CUDACC__|if defined(__CUDACC__) || defined(__HIPCC__)»
int compiled_for_a_gpu;
#endif
#«ifndef __CUDA_ARCH__|if !(defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__))» // host
int host;
#elif «__CUDA_ARCH__|(defined(__HIP_PLATFORM_AMD__) ? WAVELIFT_CUDA_ARCH : __CUDA_ARCH__)» >= 700
int volta;
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 300
int the_same_without_an_edit;
#endif
float2 «|WAVELIFT_OWN_OVERLOAD »operator*(float2 a, float2 b);
«|#ifdef __HIP_PLATFORM_AMD__
/* a comment
   */ int arch = WAVELIFT_CUDA_ARCH; auto f = hipFree; /* and
 another */
#else
»/* a comment
   */ int arch = __CUDA_ARCH__; auto f = cudaFree; /* and
 another */
«|#endif
»
«|#ifdef __HIP_PLATFORM_AMD__
#define CALL(name) \
  hip##name()
#else
»#define CALL(name) \
  cuda##name()
«|#endif
»int last = CALL(GetLastError);"#;
    for newline in ["\n", "\r\n"] {
        let (project, _) =
            check_edits_with(&single_tree(), &[("a.cuh", &source.replace('\n', newline))]);
        for macros in [&[][..], &["-D__CUDACC__", "-D__CUDA_ARCH__=750"]] {
            assert_eq!(
                as_cuda(&project.output(), "a.cuh", macros),
                as_cuda(&project.input(), "a.cuh", macros)
            );
        }
    }
}

#[test]
fn every_case_is_the_same_to_cuda_and_settles() {
    let project = Project::new(&[]);
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let mut names = Vec::new();
    for entry in fs::read_dir(cases)
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        // There are no CUDA headers to preprocess.
        let text = fs::read_to_string(entry.path())
            .unwrap()
            .replace("#include", "//");
        write(&project.input().join(entry.file_name()), text);
        names.push(entry.file_name().into_string().unwrap());
    }
    assert!(
        !project
            .try_migrate(&single_tree())
            .unwrap()
            .changed
            .is_empty()
    );
    for name in names {
        // The edits that are made for both sides: `{0}` as `{}`, and `{1, 2}` as `{1, 2, 0}`.
        let [before, after] = [project.input(), project.output()].map(|folder| {
            let macros = [
                "-D__CUDACC__",
                "-D__CUDA_ARCH__=800",
                "-DCUDART_VERSION=12000",
                "-DCUDA_VERSION=12000",
                "-D__CUDACC_VER_MAJOR__=12",
                "-U__LINE__",
            ];
            as_cuda(&folder, &name, &macros)
                .replace(",0", "")
                .replace("{0}", "{}")
        });
        assert_eq!(before, after, "{name}");
    }
    let again = migrate_to(&[project.output()], Destination::DryRun, &single_tree()).unwrap();
    assert_eq!((again.changed, again.added), (vec![], vec![]));
}

#[test]
fn existing_hip_branches_keep_their_meaning() {
    let source = "«|#ifndef __HIP_PLATFORM_AMD__\n#define wavelift_warp_size warpSize\n#endif\n»\
        #if defined(__CUDACC__)\nint cuda;\n#elif defined(__HIPCC__)\nint hip = warpSize;\n#endif\n\
        #ifdef USE_ROCM\n#define cudaFree my_free\n#else\nvoid f() { cudaCtxResetPersistingL2Cache(); asm(\"bar.sync 1;\"); }\n#endif\n\
        int shared = «warpSize|wavelift_warp_size»; auto g = cudaFree; auto h = cudaMemset;\n";
    let makefile = "«|# `make USE_HIP=1` builds for AMD GPUs.\nifeq ($(USE_HIP),1)\ninclude $(dir $(lastword $(MAKEFILE_LIST)))wavelift/hip.mk\nendif\n\n»\
        ifdef ROCM\nCC = hipcc\nelse\nCC = nvcc\nendif\n";
    let (project, report) =
        check_edits_with(&single_tree(), &[("a.cu", source), ("Makefile", makefile)]);
    assert_eq!(codes(&report), ["existing-hip", "existing-hip"]);
    let aliases = project.migrated("wavelift/aliases.h");
    assert!(
        aliases.contains("cudaMemset")
            && !aliases.contains("cudaFree")
            && !aliases.contains("warpSize")
    );
    assert!(
        project
            .migrated("wavelift/include/cuda_to_hip.h")
            .contains("#define USE_ROCM")
    );
}

#[test]
fn no_alias_collides_with_a_name_of_the_projects_own() {
    let source = "struct Ledger { int cudaFree, hipFree; };\n\
        «|#ifdef __HIP_PLATFORM_AMD__\nauto f = hipFree;\n#else\n»auto f = cudaFree;\n«|#endif\n»";
    let (project, _) = check_edits_with(&single_tree(), &[("a.cu", source)]);
    assert!(!project.migrated("wavelift/aliases.h").contains("cudaFree"));
}

#[test]
fn make_runs_the_same_commands_until_the_switch_is_set() {
    let makefile = "# Head\n\nCC = nvcc\nHERE := $(dir $(lastword $(MAKEFILE_LIST)))\n\
        ifeq ($(CC),nvcc)\nFLAGS = -O2 \\\n  -lineinfo\nendif\n\
        define LINK\nnvcc -lcublas $1\nendef\n\
        all:\n\t$(CC) $(FLAGS) -c $(HERE)a.cu\n\t$(call LINK,a.o)\n\t$(CC) -Xcompiler -Wall b.cu";
    let project = Project::new(&[("sub/Makefile", makefile), ("sub/a.cu", "")]);
    project.try_migrate(&single_tree()).unwrap();
    let commands = |tree: &Path, setting: &str| {
        let mut make = Command::new("make");
        output_of(
            make.args(["-n", setting])
                .env_remove("MAKELEVEL")
                .current_dir(tree.join("sub")),
        )
        .unwrap()
    };
    let before = commands(&project.input(), "A=1");
    assert_eq!(commands(&project.output(), "A=1"), before);
    assert_eq!(commands(&project.output(), "USE_HIP=0"), before);
    assert_eq!(
        commands(&project.output(), "USE_HIP=1").trim(),
        "hipcc -O2 -gline-tables-only -c ./a.cu\nhipcc -lhipblas a.o\nhipcc -Wall b.cu"
    );
}

#[test]
fn cmake_gets_an_option_and_few_branches() {
    let lists = r#"cmake_minimum_required(VERSION 3.18)
«|option(USE_HIP "Build for AMD GPUs with HIP" OFF)
if(USE_HIP)
  project(demo CXX HIP)
  include("${CMAKE_CURRENT_LIST_DIR}/wavelift/use_hip.cmake")
else()
  »project(demo CXX CUDA)
«|endif()
»
«|if(NOT USE_HIP)
  »find_package(CUDAToolkit REQUIRED)
«|endif()
»if(«CMAKE_CUDA_COMPILER|(USE_HIP AND (CMAKE_HIP_COMPILER)) OR (NOT USE_HIP AND (CMAKE_CUDA_COMPILER))»)
  add_executable(demo a.cu) # café
endif(«CMAKE_CUDA_COMPILER|»)
target_compile_options(demo PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>
«|  $<$<COMPILE_LANGUAGE:HIP>:-gline-tables-only>
»)
"#;
    let (project, _) = check_edits_with(&single_tree(), &[("CMakeLists.txt", lists), ("a.cu", "")]);
    assert!(
        project
            .migrated(".github/workflows/hip.yml")
            .contains(" --build cmake ")
    );
}

#[test]
fn a_later_run_adds_what_is_new_and_keeps_hand_edits() {
    let project = Project::new(&[("a.cu", "auto f = cudaFree;\n")]);
    let run = || migrate_to(&[project.input()], Destination::InPlace, &single_tree()).unwrap();
    run();
    let read = |name| fs::read_to_string(project.input().join(name)).unwrap();
    let aliases = read("wavelift/aliases.h").replace("hipFree", "my_free");
    for (name, text) in [
        ("wavelift/aliases.h", &*aliases),
        ("wavelift/warp.h", "mine"),
        (".github/workflows/hip.yml", "mine"),
    ] {
        write(&project.input().join(name), text);
    }
    write(
        &project.input().join("b.cu"),
        "#include <cuda_fp16.h>\nauto g = cudaMemset;\n",
    );
    assert_eq!(codes(&run()), ["kept-edit"]);
    assert_eq!(
        read("wavelift/aliases.h"),
        aliases + "#define cudaMemset hipMemset\n"
    );
    assert_eq!(
        ["wavelift/warp.h", ".github/workflows/hip.yml"].map(read),
        ["mine", "mine"]
    );
    assert!(read("wavelift/include/cuda_fp16.h").contains("half.h"));
}

#[test]
fn damaged_files_never_stop_a_run() {
    let files = [
        (
            "a.cu",
            "#if __CUDA_ARCH__ > 1\n#define A(x) cuda##x /* c */\nfloat2 operator+(float2, float2);\n#endif\nvoid f() { asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(a)); k<< <1, 1>> >(); }\n",
        ),
        (
            "Makefile",
            "ifeq ($(A),nvcc)\ndefine B\nnvcc -G\nendef\nelse\nC = \\\n -lcublas\nendif\nx:\n\tgit clone a\n",
        ),
        (
            "CMakeLists.txt",
            "project(a CUDA)\nif(CMAKE_CUDA_FLAGS)\nCPMAddPackage(\"a\")\nendif(CMAKE_CUDA_FLAGS)\n",
        ),
        (".gitmodules", "[submodule \"a\"]\n\tpath = a\n\turl = b\n"),
    ];
    let setup = (
        "setup.py",
        "from torch.x import CUDAExtension\nf(['-gencode', 'a', \"-G\"], '''-a''') # c\n",
    );
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..120 {
        let project = Project::new(&[]);
        for (name, text) in if round % 3 == 0 {
            vec![files[0], setup]
        } else {
            files.to_vec()
        } {
            let mut bytes = text.as_bytes().to_vec();
            for _ in 0..3 {
                let at = random.usize(..bytes.len());
                match random.u8(..3) {
                    0 => drop(bytes.remove(at)),
                    _ => bytes.insert(at, random.choice(*b"()[]{}\"'#\\\n\r/* \xE9").unwrap()),
                }
            }
            write(&project.input().join(name), bytes);
        }
        let report = migrate_to(&[project.input()], Destination::DryRun, &single_tree());
        assert_eq!(report.unwrap().estimate.unwrap().sources, 1);
    }
}
