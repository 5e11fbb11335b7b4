// Kernels that raise a static check, each with a twin that does not.
#include <hip/hip_runtime.h>

// Keeps `Count` values alive at once.
template <int Count> __device__ __forceinline__ void hold(float *data) {
  float values[Count];
#pragma unroll
  for (float &value : values) asm volatile("v_mov_b32 %0, 1" : "=v"(value));
#pragma unroll
  for (float value : values) asm volatile("" ::"v"(value));
  *data = 0;
}

__global__ void spills(float *data) { hold<200>(data); }
__global__ void __launch_bounds__(512) bounded(float *data) { hold<200>(data); }
__global__ void __launch_bounds__(256) overflows(float *data) { hold<300>(data); }
__global__ void light(float *data) { hold<8>(data); }

__global__ void local_array(float *data, const int *index, int count) {
  float values[256];
  for (int i = 0; i < count; i++) values[index[i]] = data[i];
  *data = values[count];
}

__global__ void
__launch_bounds__(1024,
                  2)  // blocks, in CUDA
copied_bounds(float *data) {
  *data = 1;
}
__global__ void after_copied_bounds(float *data) { *data = 2; }

template <int Pad> __global__ void transpose(float *out, const float *in) {
  __shared__ float tile[32][32 + Pad];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  // column
}
template __global__ void transpose<0>(float *, const float *);
template __global__ void transpose<1>(float *, const float *);

__global__ void neighbours(float *data) {
  data[threadIdx.x] += __shfl_xor(data[threadIdx.x], 2);  // shuffle
}
__global__ void gathers(float *data, const int *from) { data[threadIdx.x] = __shfl(data[threadIdx.x], from[threadIdx.x]); }

__global__ void widens(float *out, const int *in) {
#if defined(__gfx942__) || defined(__gfx950__)
  out[threadIdx.x] = __builtin_amdgcn_cvt_f32_fp8(in[threadIdx.x], 0);
#endif
}
