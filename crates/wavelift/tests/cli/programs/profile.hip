// Kernels that raise a check of the profiler, each with a twin that does not.
#include <hip/hip_runtime.h>

#include <cstdlib>

// Twins that differ only in their launch or their arguments.
using Twin = bool;
constexpr Twin fires = true, quiet = false;
constexpr int full_grid = 304;

__device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <Twin> __global__ void grid(float *data) { data[thread()] = 1; }
template <Twin> __global__ void lanes(float *data) { data[thread()] = 2; }
template <Twin> __global__ void simds(float *data) { data[thread()] = 3; }

// Each column of workgroups reads its own 32 KiB.
template <Twin> __global__ void columns(float *out, const float *in) {
  float sum = 0;
  for (int i = threadIdx.x; i < 8192; i += 256) sum += in[blockIdx.x * 8192 + i];
  if (sum < 0) *out = sum;
}

template <Twin> __global__ void dynamic(float *data) {
  extern __shared__ float shared[];
  shared[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = shared[255 - threadIdx.x];
}

template <Twin> __global__ void banks(float *data, int stride) {
  __shared__ float shared[64 * 33];
  shared[threadIdx.x * stride] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = shared[0];
}

template <Twin> __global__ void flat(float *data, bool in_lds) {
  __shared__ float shared[64];
  float *volatile place = in_lds ? shared : data;
  place[threadIdx.x] = 1;
}

template <Twin> __global__ void strided(float *data, int stride) { data[threadIdx.x * stride] = 1; }
template <Twin> __global__ void channels(float *data, int stride) { data[threadIdx.x * stride] = 2; }

using floats4 = float __attribute__((ext_vector_type(4)));

template <Twin twin> __global__ void streams(floats4 *out, const floats4 *in) {
  if (twin == fires) out[thread()] = in[thread()];
  else __builtin_nontemporal_store(__builtin_nontemporal_load(in + thread()), out + thread());
}

template <Twin> __global__ void rereads(float *data, int lines, int passes) {
  float sum = 0;
  for (int i = threadIdx.x; i < lines * passes; i += 256) sum += data[i % lines * 32];
  if (sum < 0) *data = sum;
}

template <Twin> __global__ void shuffles(float *data, int first, int end) {
  float value = data[threadIdx.x];
  for (int bits = first; bits < end; bits *= 2) value += __shfl_xor(value, bits);
  data[threadIdx.x] = value;
}

template <Twin> __global__ void exchanges(float *data, int bits) {
  __shared__ float shared[256];
  shared[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = shared[threadIdx.x ^ bits];
}

template <Twin> __global__ void leaves(int *data, unsigned staying) {
  if (threadIdx.x < staying) data[threadIdx.x] += __shfl_down(data[threadIdx.x], 16);
}

template <Twin twin> __global__ void zero_fill(int *data) {
  int value = data[threadIdx.x];
  data[threadIdx.x] = min(value, __builtin_amdgcn_update_dpp(value, value, 0x111, 0xf, 0xf, twin == fires));
}

template <Twin> __global__ void pushes(int *data, int shift) {
  data[threadIdx.x] = __builtin_amdgcn_ds_permute(4 * (threadIdx.x >> shift), data[threadIdx.x]);
}

template <Twin> __global__ void multiplies(floats4 *data) {
  floats4 own = data[threadIdx.x];
  data[threadIdx.x] = __builtin_amdgcn_mfma_f32_16x16x4f32(own.x, own.y, own, 0, 0, 0);
}

__global__ void axpy(float *y, const float *x, float a, unsigned count) {
  if (thread() >= count) return;
  y[thread()] = fmaf(a, x[thread()], y[thread()]);  // the work
}

__global__ void iterates(double *data, int steps) {
  double value = data[threadIdx.x];
  for (int i = 0; i < steps; i++) value = fma(value, value, 0.25);
  data[threadIdx.x] = value;
}

__device__ __noinline__ float called(float value) {
  return value * 3;  // in a function
}
__device__ float (*pointer)(float) = called;
__global__ void calls(float *data) { data[threadIdx.x] = pointer(data[threadIdx.x]); }

// Long enough to be sampled.
__global__ void lengthy(float *data, int passes) {
  __shared__ float shared[128];
  for (int pass = 0; pass < passes; pass++) {
    shared[2 * threadIdx.x] = pass;
    __syncthreads();
  }
  data[thread()] = shared[0];
}

int main(int count, char **arguments) {
  constexpr int bytes = 8 << 20;
  float *data;
  if (hipMalloc(&data, bytes) || hipMemset(data, 0, bytes)) return 1;
  int *integers = (int *)data;
  floats4 *wide = (floats4 *)data;
  for (int launch = 0; launch < 3; launch++) axpy<<<40, 256>>>(data, data + 16384, 2, 10000);
  if (count > 1 && arguments[1][0] == 'l') {
    lengthy<<<1000, 64>>>(data, 600);
    return hipDeviceSynchronize();
  }
  if (count > 1) {
    (void)hipDeviceSynchronize();
    abort();
  }
  iterates<<<1, 64>>>((double *)data, 1000);
  calls<<<1, 64>>>(data);
  grid<fires><<<4, 256>>>(data);
  grid<quiet><<<full_grid, 256>>>(data);
  lanes<fires><<<1, 96>>>(data);
  lanes<quiet><<<1, 128>>>(data);
  simds<fires><<<1, 128>>>(data);
  simds<quiet><<<1, 512>>>(data);
  if (hipMemset(data, 0, bytes)) return 1;
  columns<fires><<<dim3(9, 8), 256>>>(data, data);
  columns<quiet><<<dim3(8, 8), 256>>>(data, data);
  rereads<fires><<<1, 256>>>(data, bytes / 128, 2);
  rereads<quiet><<<1, 256>>>(data, bytes / 128 / 8, 2);
  dynamic<fires><<<1, 256, 32768>>>(data);
  dynamic<quiet><<<1, 256, 1024>>>(data);
  banks<fires><<<1, 64>>>(data, 32);
  banks<quiet><<<1, 64>>>(data, 33);
  flat<fires><<<1, 64>>>(data, true);
  flat<quiet><<<1, 64>>>(data, false);
  strided<fires><<<1, 256>>>(data, 128);
  strided<quiet><<<1, 1024>>>(data + 1, 1);
  channels<fires><<<1, 256>>>(data, 256);
  channels<quiet><<<1, 256>>>(data, 256 + 64);
  streams<fires><<<bytes / 2 / 16 / 256, 256>>>(wide, wide + bytes / 2 / 16);
  streams<quiet><<<bytes / 2 / 16 / 256, 256>>>(wide, wide + bytes / 2 / 16);
  shuffles<fires><<<1, 64>>>(data, 1, 64);
  shuffles<quiet><<<1, 64>>>(data, 16, 64);
  exchanges<fires><<<1, 256>>>(data, 1);
  exchanges<quiet><<<1, 256>>>(data, 64);
  leaves<fires><<<1, 64>>>(integers, 40);
  leaves<quiet><<<1, 64>>>(integers, 64);
  zero_fill<fires><<<1, 64>>>(integers);
  zero_fill<quiet><<<1, 64>>>(integers);
  pushes<fires><<<1, 64>>>(integers, 1);
  pushes<quiet><<<1, 64>>>(integers, 0);
  multiplies<fires><<<1, 32>>>(wide);
  multiplies<quiet><<<1, 64>>>(wide);
  return hipDeviceSynchronize();
}
