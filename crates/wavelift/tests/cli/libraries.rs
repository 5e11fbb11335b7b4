//! Libraries that need no large download. `cargo xtask libraries` has the others.

use serde_json::json;

use crate::support::*;

/// Runs a kernel inside a roctx range, and with an argument goes on to call hipFFT.
const MAIN: &str = r#"
#include <hip/hip_runtime.h>
#include <hipfft/hipfft.h>
#include <roctracer/roctx.h>
#include <cstdio>
#if 0
#include <npp.h>
#endif
__global__ void nothing() { (void)sinf(threadIdx.x); }
int main(int argc, char **argv) {
  int outer = roctxRangePushA("outer"), inner = roctxRangePushA("inner");
  nothing<<<1, 1>>>();
  (void)hipDeviceSynchronize();
  printf("%s at depth %d\n", argv[0], inner - outer);
  hipfftHandle plan;
  if (argc > 1) hipfftPlan1d(&plan, 8, HIPFFT_C2C, 1);
  puts("PASS");
}
"#;

const PLAN: &str = r#"
version = 1
[[configuration]]
name = "default"
build = "make"
[[test]]
name = "own kernels"
command = ["sh", "-c", "./app"]
expect = ['^\./app at depth 1$', "PASS"]
[[test]]
name = "transform"
command = ["./app", "fft"]
expect = ["PASS"]
"#;

#[test]
fn a_real_library_runs_and_a_compile_only_one_is_said_to_be_left_out() {
    // It links with the host's compiler, and names a library that it never calls.
    let makefile = "app: main.hip\n\
        \t/opt/rocm/bin/hipcc -I$(shell /opt/rocm/bin/hipconfig --path)/include -c main.hip\n\
        \tg++ main.o -o app -L/opt/rocm-7.0.1/lib -L/usr/local/cuda/lib64 -lamdhip64 -lhipblas -lhipfft -lroctx64\n";
    let input = project(&[
        ("Makefile", makefile),
        ("main.hip", MAIN),
        ("wavelift.toml", PLAN),
    ]);
    let finished = wavelift("verify --arch gfx942 --format json")
        .arg(input.path())
        .finish()
        .expect(
            0,
            &[
                "library roctx: runnable",
                "library hipFFT: compile-only",
                "library NPP: absent",
            ],
        );
    assert!(finished.stderr.find("library NPP") < finished.stderr.find("building"));

    let report = finished.json();
    assert_eq!(column(&report["results"], "status"), ["passed", "built"]);
    let [own, transform] = [0, 1].map(|index| &report["results"][index]);
    assert_eq!(
        column(&own["libraries"], "name"),
        ["roctx", "hipFFT", "NPP"]
    );
    assert_eq!(
        own["left_out"],
        json!([
            "code that calls hipFFT, which is compile-only and was not called",
            "code that calls NPP, which is absent and was not called"
        ])
    );
    assert_eq!(column(&transform["findings"], "code"), ["library-not-run"]);
    assert!(column(&transform["findings"], "cause")[0].contains("hipfftPlan1d"));
    assert!(
        transform["stdout"]
            .as_str()
            .unwrap()
            .ends_with("at depth 1\n")
    );
}

#[test]
fn a_library_with_no_code_for_the_target_is_not_fetched_and_passes_nothing() {
    let source =
        "#include <hipblas/hipblas.h>\nint main() { hipblasHandle_t h; return hipblasCreate(&h); }";
    let input = project(&[("main.cpp", source)]);
    wavelift("verify --arch gfx950")
        .arg(input.path())
        .finish()
        .expect(
            0,
            &[
                "library hipBLAS: compile-only\n",
                "call of hipblasCreate",
                "1 built",
            ],
        );
}

#[test]
fn every_library_is_found_compiled_against_and_linked_by_cmake() {
    let libraries = [
        (
            "hipblas",
            "roc::hipblas",
            "hipblas/hipblas.h",
            "hipblasSgemm",
        ),
        (
            "rocblas",
            "roc::rocblas",
            "rocblas/rocblas.h",
            "rocblas_dgemv",
        ),
        (
            "hiprand",
            "hip::hiprand",
            "hiprand/hiprand.h",
            "hiprandGenerate",
        ),
        (
            "hipblaslt",
            "roc::hipblaslt",
            "hipblaslt/hipblaslt.h",
            "hipblasLtMatmul",
        ),
        ("hipfft", "hip::hipfft", "hipfft/hipfft.h", "hipfftExecC2C"),
        (
            "hipsparse",
            "roc::hipsparse",
            "hipsparse/hipsparse.h",
            "hipsparseSpMV",
        ),
        (
            "hipsolver",
            "roc::hipsolver",
            "hipsolver/hipsolver.h",
            "hipsolverDnSgetrf",
        ),
        (
            "miopen",
            "MIOpen",
            "miopen/miopen.h",
            "miopenConvolutionForward",
        ),
        ("rccl", "rccl", "rccl/rccl.h", "ncclAllReduce"),
        (
            "hiprtc",
            "hiprtc::hiprtc",
            "hip/hiprtc.h",
            "hiprtcCompileProgram",
        ),
        ("rocm_smi", "rocm_smi64", "rocm_smi/rocm_smi.h", "rsmi_init"),
        ("amd_smi", "amd_smi", "amd_smi/amdsmi.h", "amdsmi_init"),
    ];
    let mut lists = "cmake_minimum_required(VERSION 3.21)
        project(all LANGUAGES CXX)
        find_package(hip 7.0 REQUIRED)
        find_package(hipcub REQUIRED)
        find_package(rocthrust REQUIRED)
        add_library(headers INTERFACE)
        target_link_libraries(headers INTERFACE hip::hipcub roc::rocthrust)
        add_executable(app main.cpp)\n"
        .to_owned();
    let mut main = "int main() {}\n".to_owned();
    for (package, target, header, function) in libraries {
        lists +=
            &format!("find_package({package} REQUIRED)\ntarget_link_libraries(app {target})\n");
        main += &format!("#include <{header}>\nauto *uses_{package} = {function};\n");
    }
    let input = project(&[("CMakeLists.txt", &lists), ("main.cpp", &main)]);
    wavelift("verify --arch gfx942 --build cmake --build-only")
        .arg(input.path())
        .finish()
        .expect(
            0,
            &[
                "1 built",
                "library hipBLAS: runnable\n",
                "library RCCL: compile-only",
            ],
        );
}
