// What nvcc accepts and HIP's headers would refuse or override: the program's own atomicMax for
// floats, max template, complex product and check of both APIs, short initializers and narrowing in braces.
#include <cstdio>
#include <cuda.h>
#define CHECK(call) do { cudaError_t e_ = (call); if (e_ != cudaSuccess) { printf("FAIL line %d: error %d\n", __LINE__, (int)e_); return 1; } } while (0)

typedef float2 Complex;
__device__ Complex operator*(const Complex &a, const Complex &b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
__device__ void operator*=(Complex &a, Complex b) { a = a * b; }

// Unlike HIP's, this compares magnitudes.
__device__ float atomicMax(float *at, float value) { return __int_as_float(atomicMax((int *)at, __float_as_int(fabsf(value)))); }

struct Cost { int value; };
template <class T> __device__ T max(T a, T b) { return a.value > b.value ? a : b; }

bool succeeded(cudaError_t status) { return status == cudaSuccess; }
bool succeeded(CUresult status) { return status == CUDA_SUCCESS; }

__global__ void run(float *out) {
  Complex z = {0}, i = {0, 1};
  float4 v = {1, 2};
  z.x = threadIdx.x;
  z *= i;
  z = z * i;
  atomicMax(out, z.x + v.z + v.w);
  out[1] = max(Cost{3}, Cost{4}).value;
}

int main(int argc, char **) {
  float got[2], *out;
  CHECK(cudaMalloc(&out, sizeof got));
  CHECK(cudaMemset(out, 0, sizeof got));
  if (!succeeded(cuInit(0)) || !succeeded(cudaSetDevice(0)) || succeeded(cuInit(1))) { printf("FAIL status\n"); return 1; }
  dim3 block = {argc * 64, 1, 1};
  run<<<1, block>>>(out);
  CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
  if (got[0] != block.x - 1 || got[1] != 4) { printf("FAIL %g %g\n", got[0], got[1]); return 1; }
  printf("PASS\n");
  return 0;
}
