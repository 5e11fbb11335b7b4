// cuBLAS levels 1 to 3, against sums worked out by hand.
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition) do { if (!(condition)) printf("FAIL line %d\n", __LINE__), exit(1); } while (0)
#define BLAS(call) REQUIRE((call) == CUBLAS_STATUS_SUCCESS)

template <class T> T *upload(std::vector<T> values) {
  T *copy;
  cudaMalloc(&copy, values.size() * sizeof(T));
  BLAS(cublasSetVector(values.size(), sizeof(T), values.data(), 1, copy, 1));
  return copy;
}

template <class T> bool holds(const T *memory, std::vector<T> want) {
  std::vector<T> got(want.size());
  BLAS(cublasGetVector(got.size(), sizeof(T), memory, 1, got.data(), 1));
  return got == want;
}

__global__ void add_one(float *value) { *value += 1; }

int main() {
  cublasHandle_t handle;
  BLAS(cublasCreate(&handle));
  const float one = 1, two = 2, zero = 0;
  float *x = upload<float>({3, -4}), *y = upload<float>({1, 1}), result;
  // The matrix has the rows (1, 3) and (2, 4).
  float *a = upload<float>({1, 2, 3, 4}), *c = upload<float>({0, 0, 0, 0});
  int index;

  BLAS(cublasSaxpy(handle, 2, &two, x, 1, y, 1));
  BLAS(cublasSdot(handle, 2, x, 1, y, 1, &result));
  REQUIRE(result == 49);
  cublasSnrm2(handle, 2, x, 1, &result);
  BLAS(cublasIsamax(handle, 2, x, 1, &index));
  REQUIRE(result == 5 && index == 2);

  BLAS(cublasSgemv(handle, CUBLAS_OP_T, 2, 2, &one, a, 2, x, 1, &zero, y, 1));
  REQUIRE(holds(y, {-5, -7}));
  BLAS(cublasStrsv(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 2, a, 2, y, 1));
  BLAS(cublasSger(handle, 2, 2, &one, x, 1, y, 1, c, 2));
  REQUIRE(holds(c, {-15, 20, 9, -12}));

  BLAS(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, a, 2, a, 2, &zero, c, 2));
  REQUIRE(holds(c, {10, 14, 14, 20}));
  BLAS(cublasStrmm(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, 2, 2, &one, a, 2, a, 2, c, 2));
  REQUIRE(holds(c, {7, 8, 15, 16}));
  BLAS(cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, &two, a, 2, &one, a, 2, c, 2));
  REQUIRE(holds(c, {3, 8, 7, 12}));
  BLAS(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, CUDA_R_32F, 2, a, CUDA_R_32F, 2, &zero, c, CUDA_R_32F, 2,
                    CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  REQUIRE(holds(c, {7, 10, 15, 22}));
  BLAS(cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, a, 1, 1, a, 1, 1, &zero, c, 1, 1, 4));
  REQUIRE(holds(c, {1, 4, 9, 16}));
  float **from = upload<float *>({a + 2, a + 3}), **to = upload<float *>({c + 1, c});
  BLAS(cublasSgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &two, from, 1, from, 1, &zero, to, 1, 2));
  REQUIRE(holds(c, {32, 18}));
  REQUIRE(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 1, a, 2, &zero, c, 2) == CUBLAS_STATUS_INVALID_VALUE);

  cuDoubleComplex *z = upload<cuDoubleComplex>({{1, 2}, {0, 3}}), i = make_cuDoubleComplex(0, 1), product;
  BLAS(cublasZscal(handle, 1, &i, z, 1));
  BLAS(cublasZdotu(handle, 1, z, 1, z + 1, 1, &product));
  REQUIRE(cuCreal(product) == -3 && cuCimag(product) == -6);

  BLAS(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  BLAS(cublasSasum(handle, 2, x, 1, y));
  add_one<<<1, 1>>>(y);
  BLAS(cublasSscal(handle, 2, y, x, 1));
  REQUIRE(holds(x, {24, -32}));
  BLAS(cublasDestroy(handle));
  puts("PASS");
}
