// Kernels, device functions and variables across sources, with a Makefile and with CMake.
#include <cstdio>

#include "scale.h"

extern "C" int expected(int index);

__global__ void mirror(float *data) { data[threadIdx.x] = mirrored(data[threadIdx.x]); }

int main() {
  float *data, three = 3;
  cudaMallocManaged(&data, 64 * sizeof(float));
  for (int i = 0; i < 64; i++) data[i] = i;
  cudaMemcpyToSymbol(factor, &three, sizeof three);
  scale<<<1, 64, 64 * sizeof(float)>>>(data);
  mirror<<<1, 64>>>(data);
  cudaDeviceSynchronize();
  for (int i = 0; i < 64; i++)
    if (data[i] != expected(i)) return printf("FAIL at %d\n", i);
  puts("PASS");
}
