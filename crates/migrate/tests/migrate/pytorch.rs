//! A PyTorch extension gets only what PyTorch's own hipify misses.

use wavelift_migrate::Options;
use wavelift_toolchain::{Toolchain, output_of};

use crate::{check_edits_with, codes};

#[test]
fn an_extension_stays_cuda() {
    let setup = r#"from setuptools import setup
«|import torch
»from torch.utils.cpp_extension import CUDAExtension
flags = ["-O3", «|*(["-gline-tables-only"] if torch.version.hip else [»"-lineinfo"«|])»,
         «|*([] if torch.version.hip else [»'-gencode', 'arch=compute_80,code=sm_80'«|])»]
flags.append("--expt-relaxed-constexpr")
if IS_ROCM:
    pass
else:
    flags += ["--use_fast_math"]
"#;
    let kernel = r#"«|#ifdef __HIP_PLATFORM_AMD__
#include "../wavelift/use_half.inc"
#else
#define wavelift_shfl_xor_sync __shfl_xor_sync
#endif
»#include <torch/extension.h>
«|#ifdef __HIP_PLATFORM_AMD__
#include "../wavelift/use_cooperative_groups.inc"
#else
»#include <cooperative_groups/reduce.h>
«|#endif
»#include <cuda_fp16.h>
#ifdef __CUDACC__
__device__ int f(int a) { return «__shfl_xor_sync|wavelift_shfl_xor_sync»(~0u, a, 1); }
__device__ __half2 g(__half2 a) { return __hmax2(a, a); }
#endif
"#;
    let plain = "#include <cuda_runtime.h>\n__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); cudaFree(0); }\n";
    let files = [
        ("setup.py", setup),
        ("csrc/a.cu", kernel),
        ("csrc/plain.cu", plain),
    ];
    let (project, report) = check_edits_with(&Options::default(), &files);
    assert!(report.is_torch_extension);
    assert_eq!(codes(&report), ["pytorch-extension", "build-step"]);
    assert_eq!(report.findings[1].line, Some(5));

    // PyTorch's own flags take the operators and conversions of __half away.
    let mut compile = Toolchain::get().unwrap().hipcc([
        "--offload-arch=gfx942",
        "--cuda-device-only",
        "-fsyntax-only",
        "-D__HIP_NO_HALF_OPERATORS__",
        "-D__HIP_NO_HALF_CONVERSIONS__",
        "-xhip",
        "wavelift/use_half.inc",
    ]);
    output_of(compile.current_dir(project.output())).unwrap_or_else(|error| panic!("{error}"));
}
