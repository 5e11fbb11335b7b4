// A device's description in one structure, with the members that programs read.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <cstdio>

#include "devices.hpp"

namespace wavelift {

// Where SYCL has no query, the value is that of the compute capability that ported code claims.
struct device_properties {
  char name[256] = "";
  size_t totalGlobalMem = 0, sharedMemPerBlock = 0, sharedMemPerBlockOptin = 0, sharedMemPerMultiprocessor = 0;
  size_t totalConstMem = 1 << 16, memPitch = 0x7fffffff, textureAlignment = 512;
  int major = WAVELIFT_CUDA_CAPABILITY / 100, minor = WAVELIFT_CUDA_CAPABILITY % 100 / 10;
  int multiProcessorCount = 0, clockRate = 0, memoryClockRate = 0, memoryBusWidth = 0, l2CacheSize = 0;
  int warpSize = 32, maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 1024, maxBlocksPerMultiProcessor = 1;
  int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {0x7fffffff, 65535, 65535};
  int regsPerBlock = 1 << 16, regsPerMultiprocessor = 1 << 16;
  int integrated = 0, ECCEnabled = 0, canMapHostMemory = 0, managedMemory = 0, concurrentManagedAccess = 0;
  int pageableMemoryAccess = 0, unifiedAddressing = 1, concurrentKernels = 1, deviceOverlap = 1, asyncEngineCount = 1;
  int computeMode = 0, cooperativeLaunch = 0, kernelExecTimeoutEnabled = 0, tccDriver = 0, isMultiGpuBoard = 0;
  int pciDomainID = 0, pciBusID = 0, pciDeviceID = 0;
};

inline error get_properties(device_properties *about, int number) {
  namespace info = sycl::info::device;
  namespace intel = sycl::ext::intel::info::device;
  if (!detail::is_device(number)) return detail::fail(error_invalid_device);
  const sycl::device &one = device(number);
  *about = {};
  std::snprintf(about->name, sizeof about->name, "%s", one.get_info<info::name>().c_str());
  about->totalGlobalMem = one.get_info<info::global_mem_size>();
  about->sharedMemPerBlock = about->sharedMemPerBlockOptin = about->sharedMemPerMultiprocessor = one.get_info<info::local_mem_size>();
  about->multiProcessorCount = one.get_info<info::max_compute_units>();
  about->clockRate = one.get_info<info::max_clock_frequency>() * 1000;
  about->l2CacheSize = one.get_info<info::global_mem_cache_size>();
  about->maxThreadsPerBlock = about->maxThreadsPerMultiProcessor = std::min<size_t>(one.get_info<info::max_work_group_size>(), 1024);
  if (one.has(sycl::aspect::ext_intel_memory_clock_rate)) about->memoryClockRate = one.get_info<intel::memory_clock_rate>() * 1000;
  if (one.has(sycl::aspect::ext_intel_memory_bus_width)) about->memoryBusWidth = one.get_info<intel::memory_bus_width>();
  about->integrated = one.is_cpu();
  about->ECCEnabled = one.get_info<info::error_correction_support>();
  about->canMapHostMemory = one.has(sycl::aspect::usm_host_allocations);
  about->managedMemory = one.has(sycl::aspect::usm_shared_allocations);
  about->concurrentManagedAccess = one.has(sycl::aspect::usm_atomic_shared_allocations);
  about->pageableMemoryAccess = one.has(sycl::aspect::usm_system_allocations);
  about->pciDeviceID = number;
  return success;
}

// One of the properties, as a value: WAVELIFT_ATTRIBUTE(multiProcessorCount).
using attribute = int (*)(const device_properties &);
#define WAVELIFT_ATTRIBUTE(member) +[](const wavelift::device_properties &about) { return int(about.member); }

inline error get_attribute(int *value, attribute which, int number) {
  device_properties about;
  const error status = get_properties(&about, number);
  if (status == success) *value = which(about);
  return status;
}

// A device that cannot tell what is free says that all of it is.
inline void get_memory(size_t *free, size_t *total) {
  const size_t all = device().get_info<sycl::info::device::global_mem_size>();
  if (total) *total = all;
  if (free) *free = device().has(sycl::aspect::ext_intel_free_memory) ? device().get_info<sycl::ext::intel::info::device::free_memory>() : all;
}

// A tuning hint for NVIDIA's hardware, which changes no result and has no meaning in SYCL.
inline error ignored_hint() { return success; }

}  // namespace wavelift
