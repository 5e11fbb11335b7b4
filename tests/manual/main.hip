// Stands for the reader's own program in the manual's commands.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void gemm(float *c, float a, float b) { c[threadIdx.x] += a * b; }

int main() {
  float *c, first = 0;
  hipMalloc(&c, 64 * sizeof(float));
  hipMemset(c, 0, 64 * sizeof(float));
  gemm<<<1, 64>>>(c, 2, 3);
  hipMemcpy(&first, c, sizeof first, hipMemcpyDeviceToHost);
  hipFree(c);
  puts(first == 6 ? "PASS" : "FAIL");
}
