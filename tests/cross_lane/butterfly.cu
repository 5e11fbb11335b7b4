// Warp sums as CUDA programs write them. Each kernel's machine code is inspected after the port.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

template <class T> __device__ T warp_sum(T value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

__global__ void butterfly(float *data) { data[threadIdx.x] = warp_sum(data[threadIdx.x]); }

__global__ void butterfly_rising(int *data) {
  int value = data[threadIdx.x];
  for (int mask = 1; mask < 32; mask <<= 1) value += __shfl_xor_sync(~0u, value, mask, 32);
  data[threadIdx.x] = value;
}

__global__ void butterfly_tile(float *data) {
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  data[threadIdx.x] = cg::reduce(tile, data[threadIdx.x], cg::plus<float>());
}

__global__ void butterfly_intrinsic(int *data) { data[threadIdx.x] = __reduce_add_sync(0xffffffff, data[threadIdx.x]); }

__global__ void two_words(double *data) { data[threadIdx.x] = warp_sum(data[threadIdx.x]); }

__global__ void shifts(float *data) {
  float value = data[threadIdx.x];
  for (int offset = 16; offset > 0; offset >>= 1) value += __shfl_down_sync(0xffffffff, value, offset);
  data[threadIdx.x] = __shfl_sync(0xffffffff, value, 0);
}

__global__ void half_warp_scan(double *data) {
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  data[threadIdx.x] = cg::inclusive_scan(tile, data[threadIdx.x]);
}
