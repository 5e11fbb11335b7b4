// Stands in for cuda_runtime.h: HIP's runtime, and the few places where it differs from CUDA's.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_RUNTIME_H
#define WAVELIFT_RUNTIME_H

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

#ifdef __HIPCC_RTC__
// hipRTC has HIP's own headers built in.
#include <stdint.h>

#include <limits>
#include <type_traits>
#else
// CUDA lets a program ignore a status. HIP warns of each, which stops a build with -Werror.
#pragma push_macro("nodiscard")
#define nodiscard
#include <hip/hip_runtime_api.h>
#pragma pop_macro("nodiscard")
#include <hip/hip_runtime.h>

// CUDA's headers include these, and programs rely on it.
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#ifdef __HIP__
#include <math.h>
#endif
#endif

// The CUDA that ported code sees. The device and the host must agree on the capability, or the
// host may launch a kernel whose body was compiled out.
#ifndef WAVELIFT_CUDA_CAPABILITY
#define WAVELIFT_CUDA_CAPABILITY 800
#endif
#ifndef WAVELIFT_CUDA_VERSION
#define WAVELIFT_CUDA_VERSION 12000
#endif

#ifdef __HIP_DEVICE_COMPILE__
#define WAVELIFT_CUDA_ARCH WAVELIFT_CUDA_CAPABILITY
#endif
#ifdef __HIP__
#define WAVELIFT_CUDACC_MAJOR (WAVELIFT_CUDA_VERSION / 1000)
#define WAVELIFT_CUDACC_MINOR (WAVELIFT_CUDA_VERSION % 1000 / 10)
#endif

// Annotations that mean nothing to HIP.
#define WAVELIFT_CALLBACK
#define WAVELIFT_GRID_CONSTANT

// CUDA's further arguments are hints that count blocks; HIP would read them as counts of waves.
#define WAVELIFT_LAUNCH_BOUNDS(threads, ...) __launch_bounds__(threads)

// Lets the project's overload, such as an operator on a vector type, stand beside HIP's and win:
// of two equally good overloads, clang prefers the one that has an enable_if attribute.
#ifdef __clang__
#define WAVELIFT_OWN_OVERLOAD __attribute__((enable_if(true, "")))
#else
#define WAVELIFT_OWN_OVERLOAD
#endif

// A warp has 32 lanes on every target; a 64-lane wave holds two. See warp.h.
#ifdef __cplusplus
constexpr int wavelift_warp_size = 32;
#else
enum { wavelift_warp_size = 32 };
#endif

#ifndef __HIPCC_RTC__

// Percentages, as hints for hipFuncAttributePreferredSharedMemoryCarveout.
enum { waveliftCarveoutDefault = -1, waveliftCarveoutMaxL1 = 0, waveliftCarveoutMaxShared = 100 };

static inline hipError_t waveliftGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  hipError_t status = hipGetDeviceProperties(properties, device);
  if (status == hipSuccess) {
    properties->warpSize = wavelift_warp_size;
    properties->major = WAVELIFT_CUDA_CAPABILITY / 100;
    properties->minor = WAVELIFT_CUDA_CAPABILITY / 10 % 10;
  }
  return status;
}

static inline hipError_t waveliftDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute,
                                                    int device) {
  hipError_t status = hipDeviceGetAttribute(value, attribute, device);
  if (status != hipSuccess) return status;
  if (attribute == hipDeviceAttributeWarpSize) *value = wavelift_warp_size;
  if (attribute == hipDeviceAttributeComputeCapabilityMajor) *value = WAVELIFT_CUDA_CAPABILITY / 100;
  if (attribute == hipDeviceAttributeComputeCapabilityMinor) *value = WAVELIFT_CUDA_CAPABILITY / 10 % 10;
  return status;
}

// These only bracket what a profiler records. HIP's own always fail.
static inline hipError_t waveliftProfilerStart(void) { return hipSuccess; }
static inline hipError_t waveliftProfilerStop(void) { return hipSuccess; }

// HIP refuses the null pointer that CUDA ignores.
static inline hipError_t waveliftFreeAsync(void *pointer, hipStream_t stream) {
  return pointer ? hipFreeAsync(pointer, stream) : hipSuccess;
}

#ifdef __cplusplus
extern "C++" {

// The overloads of CUDA's C++ interface that HIP lacks. All are templates, so that they give way
// to any that a later HIP adds.

template <class... Arguments>
hipError_t hipFuncSetAttribute(void (*kernel)(Arguments...), hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void *)kernel, attribute, value);
}

template <class... Arguments>
hipError_t hipFuncSetCacheConfig(void (*kernel)(Arguments...), hipFuncCache_t config) {
  return hipFuncSetCacheConfig((const void *)kernel, config);
}

template <class... Arguments>
hipError_t hipFuncSetSharedMemConfig(void (*kernel)(Arguments...), hipSharedMemConfig config) {
  return hipFuncSetSharedMemConfig((const void *)kernel, config);
}

template <class... Arguments>
hipError_t hipFuncGetAttributes(hipFuncAttributes *attributes, void (*kernel)(Arguments...)) {
  return hipFuncGetAttributes(attributes, (const void *)kernel);
}

template <class... Arguments>
hipError_t hipLaunchKernel(void (*kernel)(Arguments...), dim3 grid, dim3 block, void **arguments,
                           size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  return hipLaunchKernel((const void *)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class Kernel>
hipError_t hipLaunchCooperativeKernel(Kernel kernel, dim3 grid, dim3 block, void **arguments,
                                      unsigned shared_bytes = 0) {
  return hipLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, shared_bytes, nullptr);
}

template <class = void> hipError_t hipEventCreate(hipEvent_t *event, unsigned flags) {
  return hipEventCreateWithFlags(event, flags);
}

template <class = void>
hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph,
                               unsigned long long flags = 0) {
  return hipGraphInstantiateWithFlags(executable, graph, flags);
}

template <class T> hipError_t hipMemcpyToSymbolAsync(const T &symbol, const void *from, size_t bytes, size_t offset = 0) {
  return hipMemcpyToSymbolAsync(symbol, from, bytes, offset, hipMemcpyHostToDevice);
}

template <class T> hipError_t hipMemcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0) {
  return hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, hipMemcpyDeviceToHost);
}

template <class T> hipError_t hipHostGetDevicePointer(T **device, void *host, unsigned flags) {
  return hipHostGetDevicePointer((void **)device, host, flags);
}

// CUDA 13 names a place where CUDA 12 and HIP name a device.

template <class = void>
hipError_t hipMemPrefetchAsync(const void *data, size_t bytes, hipMemLocation to, unsigned, hipStream_t stream = nullptr) {
  return hipMemPrefetchAsync(data, bytes, to.type == hipMemLocationTypeDevice ? to.id : hipCpuDeviceId, stream);
}

template <class = void> hipError_t hipMemAdvise(const void *data, size_t bytes, hipMemoryAdvise advice, hipMemLocation at) {
  return hipMemAdvise(data, bytes, advice, at.type == hipMemLocationTypeDevice ? at.id : hipCpuDeviceId);
}

struct waveliftGraphExecUpdateResultInfo {
  hipGraphExecUpdateResult result;
  hipGraphNode_t errorNode, errorFromNode;
};

inline hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, waveliftGraphExecUpdateResultInfo *info) {
  *info = {};
  return hipGraphExecUpdate(executable, graph, &info->errorNode, &info->result);
}

}  // extern "C++"
#endif

#endif  // __HIPCC_RTC__

#ifdef __HIP__
// nvcc only warns of these.
#pragma clang diagnostic warning "-Wc++11-narrowing"
#pragma clang diagnostic warning "-Wreserved-user-defined-literal"

#include "intrinsics.h"
#include "warp.h"
#endif

#endif
