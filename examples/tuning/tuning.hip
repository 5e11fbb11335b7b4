// A transpose and a reduction as textbooks first write them, and again after following the advice
// of `wavelift run --profile`. README.md goes through it.
#include <hip/hip_runtime.h>

#include <cstdio>

constexpr int side = 256, count = side * side, threads = 256;

__global__ void transpose_naive(float *out, const float *in) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  out[x * side + y] = in[y * side + x];
}

__global__ void transpose_tiled(float *out, const float *in) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  tile[y][x] = in[(top + y) * side + left + x];
  __syncthreads();
  out[(left + y) * side + top + x] = tile[x][y];
}

__global__ void transpose_padded(float *out, const float *in) {
  __shared__ float tile[32][32 + 1];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  tile[y][x] = in[(top + y) * side + left + x];
  __syncthreads();
  out[(left + y) * side + top + x] = tile[x][y];
}

__global__ void transpose_swizzled(float *out, const float *in) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  tile[y][x ^ (y % 32)] = in[(top + y) * side + left + x];
  __syncthreads();
  out[(left + y) * side + top + x] = tile[x][y ^ (x % 32)];
}

__global__ void reduce_strided(float *out, const float *in) {
  __shared__ float sums[threads];
  sums[threadIdx.x] = in[blockIdx.x * threads + threadIdx.x];
  for (int step = 1; step < threads; step *= 2) {
    __syncthreads();
    int i = 2 * step * threadIdx.x;
    if (i < threads) sums[i] += sums[i + step];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__device__ int padded(int i) { return i + i / 32; }

__global__ void reduce_padded(float *out, const float *in) {
  __shared__ float sums[threads + threads / 32];
  sums[padded(threadIdx.x)] = in[blockIdx.x * threads + threadIdx.x];
  for (int step = 1; step < threads; step *= 2) {
    __syncthreads();
    int i = 2 * step * threadIdx.x;
    if (i < threads) sums[padded(i)] += sums[padded(i + step)];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

int main() {
  float *in, *out;
  if (hipMallocManaged(&in, count * sizeof *in) || hipMallocManaged(&out, count * sizeof *out)) return 1;
  for (int i = 0; i < count; i++) in[i] = i;
  int wrong = 0;
  for (auto transpose : {transpose_naive, transpose_tiled, transpose_padded, transpose_swizzled}) {
    if (hipMemset(out, 0, count * sizeof *out)) return 1;
    transpose<<<dim3(side / 32, side / 32), dim3(32, 32)>>>(out, in);
    if (hipDeviceSynchronize()) return 1;
    for (int i = 0; i < count; i++) wrong += out[i] != i % side * side + i / side;
  }
  for (auto reduce : {reduce_strided, reduce_padded}) {
    if (hipMemset(out, 0, count * sizeof *out)) return 1;
    reduce<<<count / threads, threads>>>(out, in);
    if (hipDeviceSynchronize()) return 1;
    for (int i = 0; i < count / threads; i++) wrong += out[i] != i * threads * threads + threads * (threads - 1) / 2;
  }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
