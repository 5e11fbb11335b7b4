// Error codes, the default stream's turn-taking, and peer access. Needs two devices.
#include <cuda.h>

#include "expect.h"

__global__ void slowly_add(int *value, int term) {
  volatile int *seen = value;
  int before = *seen;
  for (int turn = 0; turn < 200000; turn++) before = *seen;
  *value = 10 * before + term;
}

inline void devices() {
  int *value, got = 0, count = 0;
  void *huge;
  REQUIRE(cudaMalloc(&huge, size_t(1) << 60) == cudaErrorMemoryAllocation);
  REQUIRE(cudaPeekAtLastError() == 2 && cudaGetLastError() == 2 && cudaGetLastError() == cudaSuccess);
  REQUIRE(cudaSetDevice(99) == cudaErrorInvalidDevice && cudaGetLastError() != cudaSuccess);

  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc(&value, sizeof got));
  CHECK(cudaMemsetAsync(value, 0, sizeof got, 0));
  slowly_add<<<1, 1>>>(value, 1);
  slowly_add<<<1, 1, 0, stream>>>(value, 2);
  CHECK(cudaMemcpy(&got, value, sizeof got, cudaMemcpyDeviceToHost));
  REQUIRE(got == 12);

  CHECK(cudaGetDeviceCount(&count));
  REQUIRE(count == 2);
  CHECK(cudaDeviceGetP2PAttribute(&got, cudaDevP2PAttrAccessSupported, 1, 0));
  REQUIRE(got == 1);
  CHECK(cudaSetDevice(1));
  REQUIRE(cudaDeviceDisablePeerAccess(0) == cudaErrorPeerAccessNotEnabled);
  CHECK(cudaDeviceEnablePeerAccess(0, 0));
  REQUIRE(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  cudaGetLastError();
  slowly_add<<<1, 1>>>(value, 3);
  finish(__FILE__);

  int *near;
  CHECK(cudaMalloc(&near, sizeof got));
  CHECK(cudaMemcpy(near, value, sizeof got, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy(&got, near, sizeof got, cudaMemcpyDefault));
  REQUIRE(got == 123);

  CUcontext first, second;
  CUdeviceptr copy;
  REQUIRE(cuDevicePrimaryCtxRetain(&first, 0) == CUDA_SUCCESS && cuCtxCreate(&second, 0, 1) == CUDA_SUCCESS);
  REQUIRE(cuCtxDisablePeerAccess(first) == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  REQUIRE(cuCtxEnablePeerAccess(first, 0) == CUDA_SUCCESS);
  REQUIRE(cuCtxEnablePeerAccess(first, 0) == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  REQUIRE(cuMemAlloc(&copy, sizeof got) == CUDA_SUCCESS);
  REQUIRE(cuMemcpyPeer(copy, second, (CUdeviceptr)value, first, sizeof got) == CUDA_SUCCESS);
  REQUIRE(cuMemcpyDtoH(&got, copy, sizeof got) == CUDA_SUCCESS && got == 123);
  REQUIRE(cuCtxDestroy(second) == CUDA_SUCCESS && cudaGetLastError() == cudaSuccess);
}
