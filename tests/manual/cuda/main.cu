// Stands for the reader's own program in the manual's commands.
#include <cstdio>

__global__ void gemm(float *c, float a, float b) { c[threadIdx.x] += a * b; }

int main() {
  float *c, first = 0;
  cudaMalloc(&c, 64 * sizeof(float));
  cudaMemset(c, 0, 64 * sizeof(float));
  gemm<<<1, 64>>>(c, 2, 3);
  cudaMemcpy(&first, c, sizeof first, cudaMemcpyDeviceToHost);
  cudaFree(c);
  puts(first == 6 ? "PASS" : "FAIL");
}
