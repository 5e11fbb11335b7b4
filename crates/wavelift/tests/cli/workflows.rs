//! The ways of working, from the command line to a verdict.

use std::{
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::{Command, Stdio},
};

use crate::support::*;

/// Passes only with warps of 32 lanes, a guard that holds, inline PTX and device code linked across files.
const KERNEL: &str = r#"#include <cstdio>
__device__ int twice(int);
__global__ void __launch_bounds__(64, 2) sum(int *out) {
#if __CUDA_ARCH__ >= 700
  register int value = threadIdx.x, lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  for (int step = warpSize / 2; step; step /= 2) value += __shfl_xor_sync(0xffffffff, value, step);
  if (lane == 0) out[threadIdx.x / 32] = twice(value);
#endif
}
int main() {
  int *out;
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  cudaMallocManaged(&out, 2 * sizeof(int));
  sum<<<1, 2 * properties.warpSize>>>(out);
  int wait();
  puts(wait() == cudaSuccess && out[0] == 992 && out[1] == 3040 ? "PASS" : "FAIL");
}
"#;
const SOURCES: [(&str, &str); 3] = [
    ("main.cu", KERNEL),
    (
        "twice.cu",
        "__device__ int twice(int value) { return 2 * value; }\n",
    ),
    (
        "host.cpp",
        "#include <cuda_runtime.h>\nint wait() { return cudaDeviceSynchronize(); }\n",
    ),
];

#[test]
fn a_patch_for_a_makefile_is_verified_and_then_passes_the_workflows_command() {
    let makefile = "NVCC = nvcc\napp: main.o twice.o host.o\n\t$(NVCC) -arch=sm_80 $^ -o $@\n%.o: %.cu\n\t$(NVCC) -arch=sm_80 -dc $< -o $@\n";
    let folder = project(&[&SOURCES[..], &[("Makefile", makefile)]].concat());
    let run = |arguments| wavelift(arguments).current_dir(&folder).finish();
    run("migrate . --single-tree --patch hip.patch").expect(0, &["in 2 files", "USE_HIP=1"]);
    let mut patch = Command::new("patch");
    patch
        .args(["-p1", "-i", "hip.patch"])
        .current_dir(&folder)
        .finish()
        .expect(0, &[]);
    let workflow = fs::read_to_string(folder.path().join(".github/workflows/hip.yml")).unwrap();
    assert!(workflow.contains("wavelift verify \"./$PROJECT\" --build make --arch"));
    run("verify ./ --build make --arch gfx942 --expect PASS").expect(0, &["1 passed"]);
}

#[test]
fn port_verifies_the_hip_side_of_a_cmake_project_and_writes_its_patch() {
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(app CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
        add_executable(app main.cu twice.cu host.cpp)\nset_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)\n\
        target_link_libraries(app CUDA::cudart)\n";
    let folder = project(&[&SOURCES[..], &[("CMakeLists.txt", lists)]].concat());
    let (before, patches) = (snapshot(folder.path()), project(&[]));
    let mut port = wavelift("port --single-tree --arch gfx942 --expect PASS --patch hip.patch");
    port.arg(folder.path())
        .current_dir(&patches)
        .finish()
        .expect(0, &["with cmake", "wrote hip.patch", "1 passed"]);
    assert_eq!(snapshot(folder.path()), before);
    assert!(
        fs::read_to_string(patches.path().join("hip.patch"))
            .unwrap()
            .contains("+option(USE_HIP")
    );
}

#[test]
fn port_compiles_each_listed_file_with_its_own_flags() {
    let database = r#"[{"directory": "..", "file": "main.cu", "command": "nvcc -I'my include' -DVALUE=1 -c main.cu"},
        {"directory": "..", "file": "other.cpp", "arguments": ["c++", "-DVALUE=2", "-c", "other.cpp"]}]"#;
    let main = "#include <finish.h>\n__global__ void k() {}\nint other();\nint main() { k<<<1, 1>>>(); return finish() || VALUE + other() != 3; }";
    let folder = project(&[
        ("build/compile_commands.json", database),
        ("main.cu", main),
        (
            "my include/finish.h",
            "inline int finish() { return cudaDeviceSynchronize(); }",
        ),
        ("other.cpp", "int other() { return VALUE; }"),
        ("unlisted.cu", "#error not part of the build"),
    ]);
    let mut port = wavelift("port build/compile_commands.json --arch gfx942");
    port.current_dir(&folder).finish().expect(0, &["1 passed"]);
}

#[test]
fn port_says_that_it_cannot_verify_a_pytorch_extension() {
    let folder = project(&[("setup.py", "CUDAExtension('a', ['a.cu'])"), ("a.cu", "")]);
    let mut port = wavelift("port .");
    port.current_dir(&folder)
        .finish()
        .expect(1, &["pytorch-extension", "nothing was verified"]);
}

/// However far a killed run came, every file is whole, and the next run gives what an undisturbed one does.
#[test]
fn a_killed_in_place_run_loses_nothing() {
    let names: Vec<_> = (100..250).map(|number| format!("{number}.cu")).collect();
    let original = "#include <cuda_runtime.h>\nauto f = cudaFree;\n";
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), original)).collect();
    let run = |folder: &Path| {
        let mut command = wavelift("migrate . --in-place");
        command.current_dir(folder);
        command
    };
    let contents = |folder: &Path| {
        let files = snapshot(folder).into_iter();
        Vec::from_iter(
            files.map(|(path, text)| (path.strip_prefix(folder).unwrap().to_owned(), text)),
        )
    };
    let reference = project(&files);
    run(reference.path())
        .finish()
        .expect(0, &["150 files changed"]);
    let migrated = fs::read_to_string(reference.path().join(&names[0])).unwrap();
    for sign in [".wavelift-journal/20", ".wavelift-journal/commit.json"] {
        let folder = project(&files);
        let mut child = run(folder.path()).stdout(Stdio::null()).spawn().unwrap();
        while !folder.path().join(sign).exists() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();
        for name in &names {
            let text = fs::read_to_string(folder.path().join(name)).unwrap();
            assert!(text == original || text == migrated, "{name}: {text}");
        }
        run(folder.path()).finish().expect(0, &[]);
        assert_eq!(contents(folder.path()), contents(reference.path()));
    }
}

#[test]
fn an_edit_made_after_an_interruption_is_not_overwritten() {
    let folder = project(&[
        ("a.h", "int edited = cudaSuccess;"),
        ("b.h", "a"),
        (".wavelift-journal/0", "stale"),
        (".wavelift-journal/1", "finished"),
        (
            ".wavelift-journal/commit.json",
            r#"{"version": 1, "originals": ["1-e8b7be43", "1-e8b7be43"]}"#,
        ),
    ]);
    for (link, place) in [("0.to", "../a.h"), ("1.to", "../b.h")] {
        symlink(place, folder.path().join(".wavelift-journal").join(link)).unwrap();
    }
    let run = |arguments| wavelift(arguments).current_dir(&folder).finish();
    run("migrate . --dry-run").expect(2, &["was interrupted"]);
    run("migrate . --in-place").expect(0, &[]);
    let texts = snapshot(folder.path())
        .into_iter()
        .map(|(_, text)| String::from_utf8(text).unwrap());
    assert_eq!(
        Vec::from_iter(texts),
        ["int edited = hipSuccess;", "finished"]
    );
}

#[test]
fn scripts_for_hipify_perl_keep_working() {
    let source = "#include <cuda_runtime.h>\ntemplate <int, int> __global__ void k() { __ballot_sync(~0u, 1); }\n\
                  void f() { ::k<1, 2><<<1, dim3(2, 2)>>>(); cudaFree(0); }\n";
    let folder = project(&[
        ("a.txt", source),
        ("skip/b.cu", source),
        ("c.cu", "int a = cudaCtxResetPersistingL2Cache();"),
    ]);
    let link = folder.path().join("hipify-perl");
    symlink(env!("CARGO_BIN_EXE_wavelift"), &link).unwrap();
    let run = |arguments: &str| {
        Command::new(&link)
            .args(arguments.split(' '))
            .current_dir(&folder)
            .finish()
    };
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();

    let text = run("a.txt --hip-kernel-exec")
        .expect(
            0,
            &["hipLaunchKernelGGL((::k<1, 2>), 1, dim3(2, 2), 0, 0);"],
        )
        .stdout;
    let elsewhere = project(&[("a.hip", &text)]);
    let mut compile = wavelift("cc --offload-arch=gfx942 --cuda-device-only -fsyntax-only a.hip");
    compile.current_dir(&elsewhere).finish().expect(0, &[]);

    assert_eq!(
        run("-examine a.txt")
            .expect(0, &["cudaFree => hipFree: 1", "TOTAL lines of code: 3"])
            .stdout,
        ""
    );
    run("c.cu -no-output").expect(0, &["c.cu:1: error[unsupported-api]"]);
    assert_eq!(
        run("c.cu -no-output -whitelist=x,cudaCtxResetPersistingL2Cache").stderr,
        ""
    );
    run("-e a.txt").expect(2, &["-help lists"]);
    assert!(!folder.path().join("wavelift").exists());

    run("-o skip/a.hip a.txt").expect(0, &[]);
    assert!(
        read("skip/a.hip").starts_with("#include \"wavelift/runtime.h\"")
            && !read("skip/wavelift/runtime.h").is_empty()
    );
    for _ in 0..2 {
        let mut command =
            wavelift("hipify-perl -inplace -quiet-warnings -exclude-dirs=skip a.txt skip/b.cu");
        command
            .current_dir(&folder)
            .finish()
            .expect(0, &["Skipping"]);
        assert_eq!(
            [read("a.txt"), read("a.txt.prehip"), read("skip/b.cu")],
            [&read("skip/a.hip"), source, source]
        );
        fs::write(
            folder.path().join("a.txt"),
            "replaced by the next run, as hipify-perl does",
        )
        .unwrap();
    }
}
