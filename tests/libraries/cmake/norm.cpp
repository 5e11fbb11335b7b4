// Two libraries in one program that has no kernel of its own, started by CTest.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <curand.h>
#include <cmath>
#include <cstdio>

int main() {
  const int n = 2000;
  double *values, norm = 0, squares = 0;
  cudaMallocManaged((void **)&values, n * sizeof(double));
  curandGenerator_t generator;
  cublasHandle_t handle;
  int wrong = curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  wrong += curandGenerateUniformDouble(generator, values, n);
  wrong += cublasCreate(&handle);
  wrong += cublasDnrm2(handle, n, values, 1, &norm);
  for (int i = 0; i < n; i++) squares += values[i] * values[i];
  wrong += squares < n / 4 || std::abs(norm - std::sqrt(squares)) > 1e-9;
  puts(wrong ? "FAIL" : "PASS");
  return wrong;
}
