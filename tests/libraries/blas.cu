// cuBLAS's product, dot and transpose against the host's. Small integers keep every sum exact.
#include <cublas_v2.h>
#include <cstdio>

int main() {
  const int m = 37, n = 29, k = 53;
  float *a, *b, *c, *t, one = 1, zero = 0, dot = 0;
  for (float **matrix : {&a, &b, &c, &t}) cudaMallocManaged(matrix, k * k * sizeof(float));
  for (int i = 0; i < k * k; i++) a[i] = i % 7 - 3, b[i] = i % 5 - 2;

  cublasHandle_t handle;
  int wrong = cublasCreate(&handle);
  wrong += cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, b, k, &zero, c, m);
  wrong += cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, &one, c, m, &zero, b, n, t, n);
  wrong += cublasSdot(handle, k * k, a, 1, a, 1, &dot);
  cudaDeviceSynchronize();

  for (int row = 0; row < m; row++)
    for (int column = 0; column < n; column++) {
      float sum = 0;
      for (int i = 0; i < k; i++) sum += a[row + i * m] * b[i + column * k];
      wrong += c[row + column * m] != sum || t[column + row * n] != sum;
    }
  for (int i = 0; i < k * k; i++) dot -= a[i] * a[i];
  puts(wrong || dot ? "FAIL" : "PASS");
}
