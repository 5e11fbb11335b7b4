// Every warp operation, with partial masks and segments, where two warps of a wave take different
// branches and the last warp is not full. Relies on nvcc's implicit cuda_runtime.h.
#include <cstdio>
#define CHECK(call) do { cudaError_t e_ = (call); if (e_ != cudaSuccess) { printf("FAIL line %d: error %d\n", __LINE__, (int)e_); return 1; } } while (0)
// A wrong value in any thread leaves its line here.
__device__ int wrong;
#define EXPECT(condition) do { if (!(condition)) atomicMax(&wrong, __LINE__); } while (0)

__device__ int key(int thread) { return (thread * thread + thread / 3) % 7 - 3; }

__global__ void fullWarps(int hostWarpSize) {
  const unsigned all = 0xffffffff;
  int t = threadIdx.y * blockDim.x + threadIdx.x, lane = t % warpSize, base = t - lane;
  EXPECT(warpSize == 32 && hostWarpSize == 32 && __activemask() >> lane & 1);
  EXPECT(__shfl_sync(all, t, 37) == base + 5);
  EXPECT(__shfl_sync(all, t, 11, 8) == t / 8 * 8 + 3);
  EXPECT(__shfl_up_sync(all, t, 3) == (lane >= 3 ? t - 3 : t));
  EXPECT(__shfl_up_sync(all, t, 3, 4) == (lane % 4 == 3 ? t - 3 : t));
  EXPECT(__shfl_down_sync(all, t + 0.5, 5, 16) == (lane % 16 < 11 ? t + 5.5 : t + 0.5));
  EXPECT(__shfl_xor_sync(all, (long long)t << 33, 17) == (long long)(t ^ 17) << 33);
  EXPECT(__shfl_xor_sync(all, t, 8, 8) == (lane & 8 ? t ^ 8 : t));
  EXPECT(__any_sync(all, t == 40) == (base == 32));
  EXPECT(__all_sync(all, t != 40) == (base != 32));
  EXPECT(!!__uni_sync(all, t < 40) == (base != 32));
  int same;
  EXPECT(__match_all_sync(all, t < 40, &same) == (base != 32 ? all : 0) && !!same == (base != 32));

  // Odd warps use other masks than even ones, and each splits into two groups.
  unsigned split = base & 32 ? 0x0f0f00f1 : 0xaaaa5555, mask = split >> lane & 1 ? split : ~split;
  int sum = 0, least = 99;
  unsigned peers = 0, positive = 0, greatest = 0, parity = 0, total = 0;
  for (int l = 0; l < 32; l++) {
    int k = key(base + l);
    total += k;
    if (!(mask >> l & 1)) continue;
    sum += k, least = min(least, k), greatest = max(greatest, unsigned(k)), parity ^= k;
    peers |= unsigned(k == key(t)) << l, positive |= unsigned(k > 0) << l;
  }
  EXPECT(min(-1, threadIdx.x) == threadIdx.x && max((1ull << 60) + 1, lane) % 2 == 1);
  EXPECT(__reduce_add_sync(all, unsigned(key(t))) == total);
  EXPECT(__reduce_add_sync(mask, key(t)) == sum);
  EXPECT(__reduce_min_sync(mask, key(t)) == least);
  EXPECT(__reduce_max_sync(mask, unsigned(key(t))) == greatest);
  EXPECT(__ballot_sync(mask, key(t) > 0) == positive);
  EXPECT(__match_any_sync(mask, (long long)key(t) << 32) == peers);
  if (mask == split) EXPECT(__reduce_xor_sync(mask, unsigned(key(t))) == parity);

  __shared__ int mail[96];
  mail[t] = t;
  __syncwarp();
  EXPECT(mail[t ^ 31] == (t ^ 31));
}

__global__ void shortWarp() {
  unsigned present = threadIdx.x < 32 ? 0xffffffff : 0xff;
  EXPECT(__ballot_sync(present, 1) == present);
  EXPECT(__reduce_add_sync(present, 1) == __popc(present));
}

int main() {
  cudaDeviceProp properties;
  int attribute = 0;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  CHECK(cudaDeviceGetAttribute(&attribute, cudaDevAttrWarpSize, 0));
  register size_t large = max(size_t(1) << 40, sizeof(int));
  if (attribute != 32 || min(2.5, 1.5f) != 1.5 || large != size_t(1) << 40 || !isfinite(1.0f)) { printf("FAIL on the host\n"); return 1; }
  CHECK(cudaFuncSetCacheConfig(fullWarps, cudaFuncCachePreferL1));
  fullWarps<<<1, dim3(24, 4)>>>(properties.warpSize);
  shortWarp << <1, 40 >> >();
  CHECK(cudaGetLastError());
  int line = -1;
  CHECK(cudaMemcpyFromSymbol(&line, wrong, sizeof line));
  if (line) { printf("FAIL line %d\n", line); return 1; }
  printf("PASS\n");
  return 0;
}
