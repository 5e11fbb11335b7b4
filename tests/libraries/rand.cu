// cuRAND's generator on the device against its twin on the host, and a state inside a kernel.
#include <curand.h>
#include <curand_kernel.h>
#include <cmath>
#include <cstdio>
#include <vector>

__global__ void draw(float *values) {
  curandStatePhilox4_32_10_t state;
  curand_init(7, threadIdx.x, 0, &state);
  values[threadIdx.x] = curand_uniform(&state);
}

int main() {
  const int n = 1024;
  unsigned *bits;
  float *values;
  cudaMallocManaged(&bits, n * 4);
  cudaMallocManaged(&values, n * 4);
  std::vector<unsigned> expected(n);

  curandGenerator_t device, host;
  int wrong = curandCreateGenerator(&device, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  wrong += curandCreateGeneratorHost(&host, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  wrong += curandGenerate(device, bits, n) + curandGenerate(host, expected.data(), n);
  draw<<<1, n>>>(values);
  cudaDeviceSynchronize();

  double mean = 0;
  for (int i = 0; i < n; i++) wrong += bits[i] != expected[i] || bits[i] == 0, mean += values[i] / n;
  puts(wrong || std::abs(mean - 0.5) > 0.05 ? "FAIL" : "PASS");
}
