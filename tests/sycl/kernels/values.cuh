// Types, maths, atomics, global variables and the arguments of a launch.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "expect.h"

__constant__ float weights[] = {0.5f, 1.5f, 2.5f};
__device__ unsigned counters[3] = {0, 2, 7};
__managed__ float3 shared_point = {1, 2, 3};
__shared__ int everywhere[32];

__device__ float first(float *all) { return all[0]; }

template <class T> __global__ void numbers(T scale, int exponent) {
  static_assert(sizeof(float3) == 12 && alignof(float4) == 16 && sizeof(threadIdx.x) == 4, "");
  EXPECT(threadIdx.x * 2654435761u >> 28 < 16);
  EXPECT(first(weights) + weights[2] == 3 && sizeof weights == 12);
  EXPECT(sqrtf(exponent * exponent) == 3 && sqrt(scale * 8) == 4 && fabs(pow(scale, exponent) - 8) < 1e-5);
  EXPECT(min(exponent, 2.5f) == 2.5f && max(-1, 2u) == ~0u && fmaxf(NAN, scale) == 2);
  EXPECT(__popc(0xf0) - 5 < 0 && __ffs(8) == 4 && __brev(1) == 1u << 31 && __clzll(1) == 63);
  EXPECT(__float2int_rn(2.5f) == 2 && __float2int_rd(-0.5f) == -1 && __float2uint_rz(-3.0f) == 0);
  EXPECT(__byte_perm(0x33221100, 0x77665544, 0x1574) == 0x11557744 && __umulhi(1u << 31, 6) == 3);
  half2 pair = __hfma2(__floats2half2_rn(1.5f, -2), __float2half2_rn(scale), make_half2(1, 1));
  EXPECT(__half2float(pair.x) == 4 && __high2float(pair) == -3 && __hlt(pair.y, pair.x));
  EXPECT(__bfloat162float(__hadd(__float2bfloat16(256), __float2bfloat16(1))) == 256);
}

__global__ void atomics(__half *halves, unsigned long long *wide) {
  atomicInc(&counters[0], 9);
  atomicDec(counters + 1, 4);
  atomicCAS(&counters[2], 7, 8);
  atomicAdd(halves + 1, __float2half(1));
  atomicAdd_system(wide, 1ull << 33);
  atomicAdd(&shared_point.z, 1.0f);
  everywhere[threadIdx.x] = threadIdx.x;
  EXPECT(__syncthreads_count(threadIdx.x % 4 == 0) == 8 && everywhere[31 - threadIdx.x] == 31 - threadIdx.x);
}

__device__ int from_dynamic(int index) {
  extern __shared__ int staged[];
  return staged[index];
}

__global__ void arguments(int a, int b, int c, const int *nothing) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = a + threadIdx.x;
  __syncthreads();
  EXPECT(from_dynamic(3) == 8 && b == 6 && c == 40 && !nothing);
  const int *end = staged + 4;
  EXPECT(end[~threadIdx.x] == 8 - threadIdx.x);
}

int host_global = 40;

struct Owner {
  int a = 5;
  void launch() { arguments<<<1, 4, 4 * sizeof(int)>>>(a++, a_plus_one(), host_global, NULL); }
  static int a_plus_one() { return 6; }
};

inline void values() {
  numbers<<<1, 32>>>(2.0f, 3);
  numbers<double><<<1, 1>>>(2, 3);
  Owner owner;
  owner.launch();
  __half *halves;
  unsigned long long *wide;
  CHECK(cudaMallocManaged(&halves, 4));
  CHECK(cudaMallocManaged(&wide, 8));
  halves[0] = halves[1] = 2.0f, *wide = 0, shared_point.z += 1;
  atomics<<<1, 32>>>(halves, wide);
  finish(__FILE__);
  unsigned got[3];
  CHECK(cudaMemcpyFromSymbol(got, counters, sizeof(counters)));
  REQUIRE(got[0] == 2 && got[1] == 0 && got[2] == 8 && owner.a == 6);
  REQUIRE(float(halves[0]) == 2 && float(halves[1]) == 34 && *wide == 1ull << 38 && shared_point.z == 36);
}
