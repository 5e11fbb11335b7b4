// Threads that return before a barrier, which CUDA's barrier does not wait for.
#include "expect.h"

// Each live thread reads its neighbour's value, several times over.
__global__ void rotate(int *data, const int *rounds, int n) {
  __shared__ int ring[64];
  int t = threadIdx.x;
  if (t >= n) return;
  int value = data[t], count = *rounds;
#pragma unroll 1
  for (int round = 0;; round++) {
    ring[t] = value;
    __syncthreads();
    if (round == count) break;
    value = ring[(t + 1) % n];
    __syncthreads();
  }
  data[t] = value;
}

// Threads drop out at each step, one of them from inside a loop of its own.
__global__ void halve(int *data) {
  __shared__ int sums[64];
  const int t = threadIdx.x;
  sums[t] = data[t];
  __syncthreads();
  for (int live = 32; live > 0; live /= 2) {
    for (int spare = live; spare < 64; spare++)
      if (spare == t) { data[t] = -live; return; }
    sums[t] += sums[t + live];
    __syncthreads();
  }
  data[0] = sums[0];
}

__global__ void guarded(int *data, int n) {
  extern __shared__ int tile[];
  int i = threadIdx.x;
  if (i < n) {
    tile[i] = data[i];
    __syncthreads();
    data[i] = tile[n - 1 - i];
  }
}

__global__ void clear(int *data) { data[threadIdx.x] = 0; }

inline void barriers() {
  int *data, *rounds;
  cudaMallocManaged(&data, 64 * sizeof(int));
  cudaMallocManaged(&rounds, sizeof(int));
  const auto reset = [&] { for (int i = 0; i < 64; i++) data[i] = i; };
  reset(), *rounds = 3;
  rotate<<<1, 64>>>(data, rounds, 37);
  finish(__FILE__);
  for (int i = 0; i < 64; i++) REQUIRE(data[i] == (i < 37 ? (i + 3) % 37 : i));
  reset();
  void (*chosen)(int *) = *rounds == 3 ? halve : clear;
  chosen<<<1, 64>>>(data);
  finish(__FILE__);
  REQUIRE(data[0] == 63 * 32 && data[1] == -1 && data[5] == -4 && data[63] == -32);
  reset();
  guarded<<<1, 64, 21 * sizeof(int)>>>(data, 21);
  finish(__FILE__);
  for (int i = 0; i < 64; i++) REQUIRE(data[i] == (i < 21 ? 20 - i : i));
}
