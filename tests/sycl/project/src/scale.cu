#include "scale.h"

__constant__ float factor;

// An operator can be given no parameter for the memory.
template <class T> struct SharedMemory {
  __device__ operator T *() {
    extern __shared__ int raw[];
    return (T *)raw;
  }
};

__device__ float mirrored(float value) {
  __shared__ float all[64];
  all[threadIdx.x] = value;
  __syncthreads();
  return all[63 - threadIdx.x];
}

__global__ void scale(float *data) {
  float *staged = SharedMemory<float>();
  staged[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[threadIdx.x ^ 1] * factor;
}
