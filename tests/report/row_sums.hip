// Something for each part of a report: a bank conflict, a shuffle, and a sum that is wrong on 64 lanes.
// Its names, text and output look like markup, and must stay text.
#include <hip/hip_runtime.h>
#include <cstdio>

constexpr int TILE = 32, N = 64;
struct script {};

template <class> __global__ void transpose(const float *from, float *to) {
  __shared__ float tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  tile[y][x] = 2 * from[(top + y) * N + left + x];
  __syncthreads();
  to[(left + y) * N + top + x] = tile[x][y];  // </td><script>alert(1)</script>
}

// One warp for each half of a row.
__global__ void half_sums(const float *matrix, float *sums) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = matrix[index];
  for (int bit = warpSize / 2; bit > 0; bit /= 2) sum += __shfl_xor(sum, bit);
  if (index % 32 == 0) sums[index / 32] = sum;
}

int main() {
  float *matrix, *transposed, *sums;
  for (float **buffer : {&matrix, &transposed, &sums}) (void)hipMallocManaged(buffer, N * N * 4);
  for (int i = 0; i < N * N; i++) matrix[i] = 1;
  transpose<script><<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(matrix, transposed);
  half_sums<<<N * N / 256, 256>>>(transposed, sums);
  (void)hipDeviceSynchronize();
  printf("<img src=x> \033[1mthe first sum is %g\033[0m: %s\n", sums[0], sums[0] == 64 ? "PASS" : "FAIL");
}
