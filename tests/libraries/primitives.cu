// Thrust's reduction and CUB's block scan against their closed forms.
#include <cub/cub.cuh>
#include <thrust/device_ptr.h>
#include <thrust/reduce.h>
#include <cstdio>

constexpr int N = 256;

__global__ void scan(int *sums) {
  using Scan = cub::BlockScan<int, N>;
  __shared__ Scan::TempStorage storage;
  Scan(storage).InclusiveSum(int(threadIdx.x + 1), sums[threadIdx.x]);
}

int main() {
  int *sums;
  cudaMalloc(&sums, N * sizeof(int));
  scan<<<1, N>>>(sums);
  thrust::device_ptr<int> first(sums);
  puts(thrust::reduce(first, first + N) == N * (N + 1) * (N + 2) / 6 ? "PASS" : "FAIL");
}
