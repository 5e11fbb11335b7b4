// Comes before every source of the HIP build, as cuda_runtime.h does under nvcc.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_CUDA_TO_HIP_H
#define WAVELIFT_CUDA_TO_HIP_H
#pragma GCC system_header

#ifndef USE_HIP
#define USE_HIP 1
#endif

#include "../runtime.h"
#include "../aliases.h"

#endif
