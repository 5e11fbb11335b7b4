//! The text of migrations to SYCL. What it does when run is tested with the command.

use std::fs;
use std::path::PathBuf;

use wavelift_migrate::{Language, Options, Report, explain, migrate};

struct Ported {
    folder: tempfile::TempDir,
    report: Report,
}

impl Ported {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let input = folder.path().join("in");
        fs::create_dir(&input).unwrap();
        for (name, text) in files {
            fs::write(input.join(name), text).unwrap();
        }
        let mut options = Options::default();
        options.language = Language::Sycl;
        let report = migrate(&[input], &folder.path().join("out"), &options).unwrap();
        Self { folder, report }
    }

    fn of(source: &str) -> Self {
        Self::new(&[("a.cu", source.as_bytes())])
    }

    fn text(&self, name: &str) -> String {
        let bytes = fs::read(self.folder.path().join("out").join(name)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    #[track_caller]
    fn assert_has(&self, name: &str, pieces: &[&str]) {
        let text = self.text(name);
        for piece in pieces {
            assert!(text.contains(piece), "no `{piece}` in\n{text}");
        }
    }

    fn findings(&self) -> Vec<(&str, u32)> {
        let all = self.report.findings.iter();
        all.map(|finding| (finding.code.as_str(), finding.line.unwrap_or(0)))
            .collect()
    }
}

#[test]
fn the_manual_shows_what_migration_writes() {
    let manual = include_str!("../../../../docs/sycl.md");
    let mut programs = manual
        .split("```cpp\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let (before, after) = (programs.next().unwrap(), programs.next().unwrap());
    assert_eq!(Ported::of(before).text("a.cpp"), after);
}

#[test]
fn arguments_keep_their_comments_and_layout() {
    let ported = Ported::of(
        "void f(float *d, float *h, cudaStream_t s) {
  cudaMemcpy(d, /* source */ h,
             4, // bytes
             cudaMemcpyHostToDevice);
  if (d) cudaMemsetAsync(d, 0, 4, s); else cudaMalloc((void **)&d, 4);
}",
    );
    ported.assert_has("a.cpp", &[
        "memcpy(d, /* source */ h,\n             4).wait() // bytes\n",
        "if (d) wavelift::queue(s).memset(d, 0, 4); else d = wavelift::typed(sycl::malloc_device(4, wavelift::queue()));",
    ]);
}

#[test]
fn the_projects_own_names_stay() {
    let ported = Ported::of(
        "struct Shape { int warpSize, half; float sqrtf(float); };
__device__ float atomicMax(float *at, float value) { return atomicMax((int *)at, 1); }
__global__ void k(int half, Shape s) { int min = half + s.warpSize; }
void f() { dim3 blockDim(2), gridDim(blockDim.x); }",
    );
    ported.assert_has("a.cpp", &[
        "int warpSize, half; float sqrtf(float);",
        "auto atomicMax(T1 arg1, T2 arg2) { return wavelift::atomic_ref(*arg1).fetch_max(arg2); }",
        "float atomicMax(float *at, float value) { return atomicMax((int *)at, 1); }",
        "void k(int half, Shape s) { int min = half + s.warpSize; }",
        "wavelift::dim3 blockDim(2), gridDim(blockDim.x);",
    ]);
    assert_eq!(ported.findings(), []);
}

#[test]
fn only_returns_that_differ_between_threads_are_predicated() {
    let ported = Ported::of(
        "__global__ void same(int n) { if (blockIdx.x >= n) return; __syncthreads(); }
__global__ void late(int n) { __syncthreads(); if (threadIdx.x >= n) return; n++; }
__device__ void wait() { __syncthreads(); }
__global__ void hidden(int n) {
  int i = threadIdx.x;
  if (i >= n) return;
  wait();
}",
    );
    assert!(!ported.text("a.cpp").contains("active"));
    ported.assert_has(
        "a.cpp",
        &["if (i >= n) /* wavelift: work-items that leave here"],
    );
    assert_eq!(ported.findings(), [("missed-barrier", 6)]);
}

#[test]
fn what_has_no_translation_is_marked_and_reported() {
    let ported = Ported::of(
        "#include <curand.h>
#include <cooperative_groups.h>
__global__ void k(cudaTextureObject_t t) {
  cooperative_groups::this_grid().sync();
  asm(\"wgmma.fence.sync.aligned;\");
  k<<<1, 1>>>(t);
  void *p = malloc(4);
}
#define CONFIGURATION <<<1, 1>>>
#ifndef SYCL_LANGUAGE_VERSION
cudaGraph_t graph;
#endif
void f() { void *p = malloc(4); thrust::shuffle(p, p, p); }",
    );
    let expected = [
        ("unsupported-header", 1),
        ("unsupported-api", 3),
        ("unsupported-construct", 4),
        ("unsupported-ptx", 5),
        ("device-launch", 6),
        ("unsupported-api", 7),
        ("unsupported-construct", 9),
        ("unsupported-api", 13),
    ];
    assert_eq!(ported.findings(), expected);
    assert_eq!(
        ported.text("a.cpp").matches("/* wavelift: ").count(),
        expected.len()
    );
}

#[test]
fn sources_get_an_extension_that_the_build_does_not_use() {
    let ported = Ported::new(&[
        ("main.cu", b"\xEF\xBB\xBF// caf\xE9\r\n#include \"k.cu\"\r\nvoid f() { k<<<1, 1>>>(); }\r\n"),
        ("k.cu", b"__global__ void k() {}\n"),
        ("host.cpp", b"int min(int, int); float3 *p;\n"),
        ("Makefile", b"all: main.o host.o\n\tg++ $^ -lcublas\n%.o: %.cu\n\tnvcc -std=c++11 -arch=sm_60 -c $<\n"),
    ]);
    ported.assert_has("main.cxx", &["#include \"k.cxx\"\r\n", "{\r\n  k();\r\n})"]);
    assert_eq!(ported.text("host.cpp"), "int min(int, int); float3 *p;\n");
    ported.assert_has(
        "Makefile",
        &[
            "\ticpx -fsycl",
            "$^ -qmkl",
            "%.o: %.cxx\n\ticpx -fsycl",
            " -std=c++17 -c $<",
        ],
    );
    assert!(ported.report.changed.contains(&PathBuf::from("k.cxx")));
}

#[test]
fn explain_gives_the_sycl_form() {
    for (name, form) in [
        ("cudaMalloc", "sycl::malloc_device(arg2, wavelift::queue())"),
        ("cuCtxDisablePeerAccess", "ext_oneapi_disable_peer_access"),
        ("__shared__", "group-local memory"),
        ("cublasSgemm", "oneapi::mkl::blas::column_major::gemm"),
        ("cudaGraphLaunch", "no counterpart in SYCL"),
    ] {
        let text = explain(name).unwrap().sycl;
        assert!(text.contains(form), "{text}");
    }
}

#[test]
fn damaged_sources_are_migrated_without_a_panic() {
    let seeds = [
        include_str!("../../../../tests/sycl/kernels/barriers.cuh"),
        include_str!("../../../../tests/sycl/kernels/values.cuh"),
        include_str!("../../../../tests/sycl/kernels/warps.cuh"),
        include_str!("../../../../tests/cases/launch_in_macro.cu"),
    ];
    let mut state = 7u64;
    let mut below = |limit: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for round in 0..200 {
        let mut text = seeds[round % seeds.len()].as_bytes().to_vec();
        for _ in 0..=below(12) {
            let at = below(text.len() - 8);
            match below(3) {
                0 => drop(text.drain(at..at + below(8))),
                1 => text.insert(at, b"(){}[]<>;,#&*:.\n"[below(16)]),
                _ => text.rotate_left(at),
            }
        }
        assert!(!Ported::new(&[("a.cu", &text)]).text("a.cpp").is_empty());
    }
}

#[test]
fn a_c_file_is_refused_only_if_it_is_compiled_as_c() {
    let part: (&str, &[u8]) = ("part.c", b"void f(void *p) { cudaFree(p); }");
    assert_eq!(
        Ported::new(&[part]).findings(),
        [("unsupported-construct", 1)]
    );
    assert_eq!(
        Ported::new(&[part, ("a.cu", b"#include \"part.c\"")]).findings(),
        []
    );
}
