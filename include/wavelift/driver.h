// Stands in for cuda.h: the driver API where HIP's look-alike does something else.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_DRIVER_H
#define WAVELIFT_DRIVER_H

#include "runtime.h"

// Programs add byte offsets to a CUdeviceptr, which HIP's void pointer does not allow.
typedef char *waveliftDeviceptr;

#ifdef __cplusplus
namespace wavelift {
// CUresult in an overload whose twin takes cudaError_t. HIP has one type for both.
struct DriverResult {
  hipError_t status;
  DriverResult(hipError_t status) : status(status) {}
  operator hipError_t() const { return status; }
};
}  // namespace wavelift
#endif

static inline hipError_t waveliftDeviceComputeCapability(int *major, int *minor, hipDevice_t device) {
  hipError_t status = waveliftDeviceGetAttribute(major, hipDeviceAttributeComputeCapabilityMajor, device);
  if (status != hipSuccess) return status;
  return waveliftDeviceGetAttribute(minor, hipDeviceAttributeComputeCapabilityMinor, device);
}

// HIP deprecates contexts, but has no other way to find the device of one.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static inline hipError_t waveliftDeviceOfContext(hipDevice_t *device, hipCtx_t context) {
  hipError_t status = hipCtxPushCurrent(context);
  if (status != hipSuccess) return status;
  status = hipCtxGetDevice(device);
  hipError_t restored = hipCtxPopCurrent(&context);
  return status != hipSuccess ? status : restored;
}
#pragma GCC diagnostic pop

// hipCtxEnablePeerAccess and hipCtxDisablePeerAccess return success and do nothing.
static inline hipError_t waveliftCtxEnablePeerAccess(hipCtx_t peer, unsigned flags) {
  hipDevice_t device;
  hipError_t status = waveliftDeviceOfContext(&device, peer);
  return status != hipSuccess ? status : hipDeviceEnablePeerAccess(device, flags);
}

static inline hipError_t waveliftCtxDisablePeerAccess(hipCtx_t peer) {
  hipDevice_t device;
  hipError_t status = waveliftDeviceOfContext(&device, peer);
  return status != hipSuccess ? status : hipDeviceDisablePeerAccess(device);
}

// All devices share one address space, so the pointers say what the contexts would.
static inline hipError_t waveliftMemcpyPeer(void *to, hipCtx_t to_context, const void *from,
                                            hipCtx_t from_context, size_t bytes) {
  (void)to_context, (void)from_context;
  return hipMemcpy(to, from, bytes, hipMemcpyDefault);
}

static inline hipError_t waveliftMemcpyPeerAsync(void *to, hipCtx_t to_context, const void *from,
                                                 hipCtx_t from_context, size_t bytes,
                                                 hipStream_t stream) {
  (void)to_context, (void)from_context;
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream);
}

static inline hipError_t waveliftMemcpy(void *to, const void *from, size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDefault);
}

static inline hipError_t waveliftMemcpyAsync(void *to, const void *from, size_t bytes,
                                             hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream);
}

// HIP's cannot ask how much shared memory a block of some size needs. So it is told what the
// largest block needs, and may suggest another size than CUDA would.
typedef size_t (*waveliftOccupancyB2DSize)(int);
static inline hipError_t waveliftOccupancyMaxPotentialBlockSize(int *grid, int *block, hipFunction_t kernel,
                                                                waveliftOccupancyB2DSize bytes_for, size_t bytes,
                                                                int limit) {
  if (bytes_for) bytes = bytes_for(limit ? limit : 1024);
  return hipModuleOccupancyMaxPotentialBlockSize(grid, block, kernel, bytes, limit);
}

#ifdef __cplusplus
extern "C++" {

// CUDA 13's further parameters ask for a share of the GPU, which HIP cannot give. So there are none to set.
struct waveliftCtxCreateParams {};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
inline hipError_t hipCtxCreate(hipCtx_t *context, waveliftCtxCreateParams *, unsigned flags, hipDevice_t device) {
  return hipCtxCreate(context, flags, device);
}
#pragma GCC diagnostic pop

// The functions that return a device pointer and that HIP has no template for.

inline hipError_t hipMemAllocPitch(waveliftDeviceptr *pointer, size_t *pitch, size_t width,
                                   size_t height, unsigned element_bytes) {
  return hipMemAllocPitch((void **)pointer, pitch, width, height, element_bytes);
}

inline hipError_t hipMemGetAddressRange(waveliftDeviceptr *base, size_t *bytes, void *pointer) {
  return hipMemGetAddressRange((void **)base, bytes, pointer);
}

inline hipError_t hipMemAddressReserve(waveliftDeviceptr *pointer, size_t bytes, size_t alignment,
                                       void *wanted, unsigned long long flags) {
  return hipMemAddressReserve((void **)pointer, bytes, alignment, wanted, flags);
}

inline hipError_t hipModuleGetGlobal(waveliftDeviceptr *pointer, size_t *bytes, hipModule_t module,
                                     const char *name) {
  return hipModuleGetGlobal((void **)pointer, bytes, module, name);
}

inline hipError_t hipIpcOpenMemHandle(waveliftDeviceptr *pointer, hipIpcMemHandle_t handle,
                                      unsigned flags) {
  return hipIpcOpenMemHandle((void **)pointer, handle, flags);
}

}  // extern "C++"
#endif

#endif
