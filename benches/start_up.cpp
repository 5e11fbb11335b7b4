// Prints the CPU seconds that a program which links rocBLAS has used when `main` begins, when it has
// a handle, and when its first product is done.
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <cstdio>
#include <ctime>

static double used() { return double(std::clock()) / CLOCKS_PER_SEC; }

int main() {
  double loaded = used();
  rocblas_handle handle;
  float *numbers, one = 1, zero = 0;
  if (rocblas_create_handle(&handle) || hipMallocManaged(&numbers, 3 * sizeof(float))) return 1;
  double ready = used();
  numbers[0] = 2, numbers[1] = 3;
  auto plain = rocblas_operation_none;
  if (rocblas_sgemm(handle, plain, plain, 1, 1, 1, &one, numbers, 1, numbers + 1, 1, &zero, numbers + 2, 1)) return 1;
  if (hipDeviceSynchronize() || numbers[2] != 6) return 1;
  std::printf("%g %g %g\n", loaded, ready, used());
}
