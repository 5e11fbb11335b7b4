//! The libraries, each declared once.

use wavelift_arch::Target;

use super::{Library, Linked, Real, Supply};
use crate::{Package, managed::rocm7};

const NOT_BUILT_FOR: &[Target] = &[Target::Gfx950];

const NOTHING: Library = Library {
    name: "",
    headers: &[],
    link_name: None,
    cmake_names: &[],
    serves: None,
    supply: Supply::None,
};

const fn compile_only(headers: Package, prefix: &'static str) -> Supply {
    Supply::Linked(Linked {
        headers,
        prefix,
        undeclared: &[],
        real: None,
    })
}

/// One that only an installed ROCm could have, or that is NVIDIA's alone.
const fn unpackaged(name: &'static str, headers: &'static [&'static str]) -> Library {
    Library {
        name,
        headers,
        ..NOTHING
    }
}

pub(super) const ALL: &[Library] = &[
    Library {
        name: "hipBLAS",
        headers: &["hipblas/hipblas.h", "hipblas/", "hipblas.h"],
        link_name: Some("hipblas"),
        cmake_names: &["hipblas", "roc::hipblas"],
        supply: Supply::Linked(Linked {
            headers: rocm7("libhipblas-dev"),
            prefix: "hipblas",
            undeclared: &[],
            real: Some(Real {
                megabytes: 4,
                lacks: NOT_BUILT_FOR,
                needs: &["rocBLAS"],
                left_out: &["librocblas*", "librocsolver*"],
            }),
        }),
        ..NOTHING
    },
    Library {
        name: "rocBLAS",
        headers: &["rocblas/rocblas.h", "rocblas/", "rocblas.h"],
        link_name: Some("rocblas"),
        cmake_names: &["rocblas", "roc::rocblas"],
        supply: Supply::Linked(Linked {
            headers: rocm7("librocblas-dev"),
            prefix: "rocblas_",
            undeclared: &[],
            real: Some(Real {
                megabytes: 323,
                lacks: NOT_BUILT_FOR,
                needs: &[],
                left_out: &[],
            }),
        }),
        ..NOTHING
    },
    Library {
        name: "rocSOLVER",
        headers: &["rocsolver/rocsolver.h", "rocsolver/"],
        link_name: Some("rocsolver"),
        cmake_names: &["rocsolver", "roc::rocsolver"],
        serves: Some("hipblas[SDCZ](getr[fis]|geqrf|gels)"),
        supply: Supply::Linked(Linked {
            headers: rocm7("librocsolver-dev"),
            prefix: "rocsolver_",
            undeclared: &[
                "rocsolver_sgeqrf_ptr_batched",
                "rocsolver_dgeqrf_ptr_batched",
                "rocsolver_cgeqrf_ptr_batched",
                "rocsolver_zgeqrf_ptr_batched",
            ],
            real: Some(Real {
                megabytes: 634,
                lacks: NOT_BUILT_FOR,
                needs: &["rocBLAS"],
                left_out: &["librocblas*", "librocsparse*"],
            }),
        }),
    },
    Library {
        name: "hipRAND",
        headers: &[
            "hiprand/hiprand.h",
            "hiprand/",
            "hiprand.h",
            "hiprand_kernel.h",
        ],
        link_name: Some("hiprand"),
        cmake_names: &["hiprand", "hip::hiprand"],
        supply: Supply::Linked(Linked {
            headers: rocm7("libhiprand-dev"),
            prefix: "hiprand",
            undeclared: &[],
            real: Some(Real {
                megabytes: 4,
                lacks: NOT_BUILT_FOR,
                needs: &["rocRAND"],
                left_out: &["librocrand*"],
            }),
        }),
        ..NOTHING
    },
    Library {
        name: "rocRAND",
        headers: &["rocrand/rocrand.h", "rocrand/"],
        link_name: Some("rocrand"),
        cmake_names: &["rocrand", "roc::rocrand"],
        supply: Supply::Linked(Linked {
            headers: rocm7("librocrand-dev"),
            prefix: "rocrand_",
            undeclared: &[],
            real: Some(Real {
                megabytes: 59,
                lacks: NOT_BUILT_FOR,
                needs: &[],
                left_out: &[],
            }),
        }),
        ..NOTHING
    },
    Library {
        name: "hipCUB",
        headers: &["hipcub/hipcub.hpp", "hipcub/"],
        cmake_names: &["hipcub", "hip::hipcub"],
        supply: Supply::Headers(rocm7("libhipcub-dev")),
        ..NOTHING
    },
    Library {
        name: "rocPRIM",
        headers: &["rocprim/rocprim.hpp", "rocprim/"],
        cmake_names: &["rocprim", "roc::rocprim", "roc::rocprim_hip"],
        supply: Supply::Headers(rocm7("librocprim-dev")),
        ..NOTHING
    },
    Library {
        name: "rocThrust",
        headers: &["thrust/version.h", "thrust/"],
        cmake_names: &["rocthrust", "roc::rocthrust"],
        supply: Supply::Headers(rocm7("librocthrust-dev")),
        ..NOTHING
    },
    Library {
        name: "hipRTC",
        headers: &["hip/hiprtc.h"],
        link_name: Some("hiprtc"),
        cmake_names: &["hiprtc", "hiprtc::hiprtc"],
        supply: Supply::Runtime,
        ..NOTHING
    },
    Library {
        name: "roctx",
        headers: &["roctracer/roctx.h", "roctx.h"],
        link_name: Some("roctx64"),
        cmake_names: &[],
        supply: Supply::Linked(Linked {
            headers: rocm7("libroctx-dev"),
            prefix: "roctx",
            undeclared: &[],
            real: Some(Real {
                megabytes: 4,
                lacks: &[],
                needs: &[],
                left_out: &[],
            }),
        }),
        ..NOTHING
    },
    Library {
        name: "hipBLASLt",
        headers: &["hipblaslt/hipblaslt.h", "hipblaslt/"],
        link_name: Some("hipblaslt"),
        cmake_names: &["hipblaslt", "roc::hipblaslt"],
        supply: compile_only(rocm7("libhipblaslt-dev"), "hipblasLt"),
        ..NOTHING
    },
    Library {
        name: "hipFFT",
        headers: &["hipfft/hipfft.h", "hipfft/", "hipfft.h"],
        link_name: Some("hipfft"),
        cmake_names: &["hipfft", "hip::hipfft"],
        supply: compile_only(rocm7("libhipfft-dev"), "hipfft"),
        ..NOTHING
    },
    Library {
        name: "rocFFT",
        headers: &["rocfft/rocfft.h", "rocfft/"],
        link_name: Some("rocfft"),
        cmake_names: &["rocfft", "roc::rocfft"],
        supply: compile_only(rocm7("librocfft-dev"), "rocfft_"),
        ..NOTHING
    },
    Library {
        name: "hipSPARSE",
        headers: &["hipsparse/hipsparse.h", "hipsparse/", "hipsparse.h"],
        link_name: Some("hipsparse"),
        cmake_names: &["hipsparse", "roc::hipsparse"],
        supply: compile_only(rocm7("libhipsparse-dev"), "hipsparse"),
        ..NOTHING
    },
    Library {
        name: "rocSPARSE",
        headers: &["rocsparse/rocsparse.h", "rocsparse/"],
        link_name: Some("rocsparse"),
        cmake_names: &["rocsparse", "roc::rocsparse"],
        supply: compile_only(rocm7("librocsparse-dev"), "rocsparse_"),
        ..NOTHING
    },
    Library {
        name: "hipSOLVER",
        headers: &["hipsolver/hipsolver.h", "hipsolver/"],
        link_name: Some("hipsolver"),
        cmake_names: &["hipsolver", "roc::hipsolver"],
        supply: compile_only(rocm7("libhipsolver-dev"), "hipsolver"),
        ..NOTHING
    },
    Library {
        name: "MIOpen",
        headers: &["miopen/miopen.h", "miopen/"],
        link_name: Some("MIOpen"),
        cmake_names: &["miopen", "MIOpen"],
        supply: compile_only(rocm7("libmiopen-dev"), "miopen"),
        ..NOTHING
    },
    Library {
        name: "RCCL",
        headers: &["rccl/rccl.h", "rccl/", "rccl.h"],
        link_name: Some("rccl"),
        cmake_names: &["rccl", "roc::rccl", "rccl"],
        supply: compile_only(rocm7("librccl-dev"), "nccl"),
        ..NOTHING
    },
    Library {
        name: "ROCm SMI",
        headers: &["rocm_smi/rocm_smi.h", "rocm_smi/"],
        link_name: Some("rocm_smi64"),
        cmake_names: &["rocm_smi", "rocm_smi64"],
        supply: compile_only(rocm7("librocm-smi-dev"), "rsmi_"),
        ..NOTHING
    },
    Library {
        name: "AMD SMI",
        headers: &["amd_smi/amdsmi.h", "amd_smi/"],
        link_name: Some("amd_smi"),
        cmake_names: &["amd_smi", "amd_smi"],
        supply: compile_only(Package::new("libamd-smi-dev").at_least("7"), "amdsmi_"),
        ..NOTHING
    },
    unpackaged("hipSPARSELt", &["hipsparselt/hipsparselt.h"]),
    unpackaged("hipTensor", &["hiptensor/hiptensor.h"]),
    unpackaged("rocWMMA", &["rocwmma/rocwmma.hpp"]),
    unpackaged("cuDNN", &["cudnn.h", "cudnn_"]),
    unpackaged("cuFile", &["cufile.h"]),
    unpackaged("CUPTI", &["cupti.h", "cupti_"]),
    unpackaged("cuTENSOR", &["cutensor.h"]),
    unpackaged("NPP", &["npp.h", "nppi", "npps"]),
    unpackaged("nvJPEG", &["nvjpeg.h"]),
    unpackaged("NVML", &["nvml.h"]),
    unpackaged("OptiX", &["optix.h", "optix_"]),
];
