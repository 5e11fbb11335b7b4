//! The real compiler and the real ROCm headers judge the tables and the support headers.

use std::fmt::Write;
use std::path::Path;

use wavelift_migrate::explain;
use wavelift_toolchain::{Package, Toolchain, output_of, unpack};

use crate::Project;

const TABLES: [&str; 2] = [
    include_str!("../../tables/names.tsv"),
    include_str!("../../tables/adapted.tsv"),
];

/// Panics with the compiler's messages.
fn compile(project: &Project, arguments: &[&str], more_headers: Option<&Path>) {
    let mut command = Toolchain::get()
        .unwrap()
        .hipcc([&["--offload-arch=gfx942", "-fsyntax-only"], arguments].concat());
    command.args(
        more_headers
            .iter()
            .flat_map(|root| ["-isystem".into(), root.join("usr/include")]),
    );
    output_of(command.current_dir(project.output())).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn every_replacement_exists() {
    let packages = [
        "libhipblas-dev",
        "libhipblas-common-dev",
        "libhipblaslt-dev",
        "libhiprand-dev",
        "librocrand-dev",
        "libhipfft-dev",
        "libhipsparse-dev",
        "libhipsolver-dev",
        "libmiopen-dev",
        "librccl-dev",
    ];
    let libraries = unpack(&packages.map(Package::new)).unwrap();
    let mut source = String::new();
    for header in include_str!("../../tables/headers.tsv")
        .lines()
        .filter_map(|row| row.split('\t').nth(1))
    {
        let mapping = explain(header).unwrap();
        // ROCm's headers for fp4 and fp6 cannot be included together.
        let is_apart =
            matches!(mapping.library, "cub" | "thrust" | "cutensor") || header == "cuda_fp6.h";
        if mapping.hip.is_some() && !is_apart {
            writeln!(source, "#include <{}>", header.replace('*', "any.h")).unwrap();
        }
    }
    let mut count = 0;
    for cuda in TABLES
        .iter()
        .flat_map(|table| table.lines())
        .filter_map(|row| row.split('\t').nth(1))
    {
        let is_fp6 = ["fp6", "E2M3", "E3M2"]
            .iter()
            .any(|sign| cuda.starts_with("__") && cuda.contains(sign));
        if cuda != "__CUDACC_RTC__"
            && explain(cuda).unwrap().hip.is_some_and(|hip| hip != "int")
            && !is_fp6
        {
            count += 1;
            writeln!(
                source,
                "#ifndef {cuda}\nnamespace n{count} {{ using ::{cuda}; }}\n#endif"
            )
            .unwrap();
        }
    }
    assert!(count > 5000, "only {count} names are mapped");
    let project = Project::new(&[("all.cu", &source)]);
    project.migrate();
    compile(
        &project,
        &["--cuda-device-only", "-w", "-ferror-limit=0", "all.cu"],
        Some(&libraries),
    );
}

#[test]
fn support_headers_compile_cleanly_as_hip_cpp_and_c() {
    let host = "#include <cuda.h>\n#include <cuda_runtime.h>\n#include <nvml.h>\n#include <nvrtc.h>\n#include <nvToolsExt.h>\n\
                int copy(void) { return cuMemcpy2D(0); }\nint main(void) { struct cudaDeviceProp p; return cudaGetDeviceProperties(&p, 0); }";
    let device = "#include <cuda.h>\n#include <mma.h>\n#include <cooperative_groups.h>\n#include <cuda_fp8.h>\n#include <cuda/barrier>\ntexture<float> reference;\n\
                  __device__ int symbol;\nvoid send(int *p) { cudaMemcpyToSymbolAsync(symbol, p, 4); }\n\
                  __global__ void k(cudaTextureObject_t t, unsigned *p) { *p = __vadd4(*p, tex2D<int>(t, 0, 0)); asm(\"trap;\"); }";
    let project = Project::new(&[
        ("host.c", host),
        ("device.cu", device),
        ("plain.h", "#ifdef __CUDA_ARCH__\n#endif\n"),
    ]);
    project.migrate();
    let strict = ["-Wall", "-Wextra", "-Werror", "-Qunused-arguments"];
    compile(
        &project,
        &[
            &strict[..],
            &["-std=c++11", "device.cu", "-x", "c++", "host.c"],
        ]
        .concat(),
        None,
    );
    compile(&project, &[&strict[..], &["host.c"]].concat(), None);
    // A header that only tests CUDA's macros still needs no GPU toolkit.
    output_of(
        std::process::Command::new("cc")
            .args(["-fsyntax-only", "plain.h"])
            .current_dir(project.output()),
    )
    .unwrap();
}

#[test]
fn cub_warp_primitives_span_32_lanes_on_a_64_lane_target() {
    let libraries = unpack(&["libhipcub-dev", "librocprim-dev"].map(Package::new)).unwrap();
    let source = "#include <cub/cub.cuh>
        static_assert(std::is_same<cub::WarpReduce<int>, hipcub::WarpReduce<int, 32>>::value);
        static_assert(std::is_same<cub::WarpScan<int>, hipcub::WarpScan<int, 32>>::value);
        static_assert(std::is_same<cub::BlockScan<int, 64>, hipcub::BlockScan<int, 64>>::value);
        using namespace cub;
        static_assert(sizeof(BlockLoad<int, 96, 4, BLOCK_LOAD_WARP_TRANSPOSE>::TempStorage) >= CUB_MAX(1, 1536));
        static_assert(sizeof(BlockStore<int, 32, 4, BLOCK_STORE_WARP_TRANSPOSE>::TempStorage) >= 512);";
    let project = Project::new(&[("a.cu", source)]);
    project.migrate();
    compile(
        &project,
        &["--cuda-device-only", "-w", "a.cu"],
        Some(&libraries),
    );
}
