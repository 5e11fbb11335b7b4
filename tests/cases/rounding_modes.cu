// Directed rounding against the host's own, and the conversions whose rounding HIP ignores.
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
// A wrong value in any thread leaves its line here.
__device__ int wrong;
#define EXPECT(condition) do { if (!(condition)) atomicMax(&wrong, __LINE__); } while (0)

constexpr int count = 8192, operations = 6;
template <class T> struct Case { T a, b, c, results[3][operations]; };

#define ALL(p, fma, mode, c) \
  {p##add_##mode(c.a, c.b), p##sub_##mode(c.a, c.b), p##mul_##mode(c.a, c.b), p##div_##mode(c.a, c.b), \
   p##sqrt_##mode(c.a), fma##_##mode(c.a, c.b, c.c)}
#define KERNEL(T, p, fma)                                                         \
  __global__ void compute(Case<T> *cases) {                                       \
    Case<T> &c = cases[blockIdx.x * blockDim.x + threadIdx.x];                    \
    c = {c.a, c.b, c.c, {ALL(p, fma, rz, c), ALL(p, fma, rd, c), ALL(p, fma, ru, c)}}; \
  }
KERNEL(float, __f, __fmaf)
KERNEL(double, __d, __fma)

__global__ void convert(float tiny, float x, int big) {
  EXPECT(__frcp_rd(3.0f) < __frcp_ru(3.0f) && __drcp_rz(-3.0) == __drcp_ru(-3.0));
  float sum;
  asm("add.rp.f32 %0, %1, %2;" : "=f"(sum) : "f"(1.0f), "f"(tiny * tiny * tiny));
  EXPECT(sum == 1 + 0x1p-23f);
  // Fused, this would keep the square's last bit.
  EXPECT(__fadd_rn(__fmul_rn(1 + tiny, 1 + tiny), -1 - 2 * tiny) == 0);
  EXPECT(__half2int_rn(x) == -3 && __half2int_rz(x) == -2 && __half2int_rd(x) == -3 && __half2int_ru(x) == -2);
  EXPECT(__half2ushort_rn(x) == 0 && __half2short_rz(-x * 20000) == 32767 && __bfloat162ll_rd(x) == -3);
  EXPECT(float(__int2half_rd(big)) == 4096 && float(__int2half_ru(big)) == 4100 && float(__int2half_rz(-big)) == -4096);
  EXPECT(float(__ll2bfloat16_rn((1ll << 40) + (1ll << 32) + big)) == 0x1.02p40f && float(__uint2bfloat16_ru(big)) == 4128);
  EXPECT(__hgt2_mask(__floats2half2_rn(x, -x), __floats2half2_rn(0, 0)) == 0xffff0000u);
  EXPECT(2 - __popc(big) < 0 && __ffsll(1ul << 40) == 41 && __umul24(big, 1 << 19) > 0 && __saturatef(sqrtf(x)) == 0);
}

unsigned long long next() {
  static unsigned long long state = 1;
  return state = state * 6364136223846793005ull + 1442695040888963407ull;
}

// Of any size, near one, small and whole, or special.
template <class T> T draw() {
  const T special[] = {0, -T(0), T(INFINITY), std::nextafter(T(INFINITY), T(0)), std::nextafter(T(0), T(1))};
  int kind = next() >> 61, range = sizeof(T) == 4 ? 300 : 2150;
  T fraction = T((long long)next()) / T(1ull << 63);
  if (kind == 0) return special[(next() >> 40) % 5];
  if (kind == 1) return int(fraction * 4);
  return std::ldexp(fraction, kind < 5 ? int((next() >> 40) % range) - range / 2 : int(next() >> 60));
}

template <class T> bool agrees_with_host() {
  Case<T> *cases;
  cudaMallocManaged(&cases, count * sizeof *cases);
  for (int i = 0; i < count; i++) {
    cases[i] = {draw<T>(), draw<T>(), draw<T>(), {}};
    if (i % 8 == 0) cases[i].c = -(cases[i].a * cases[i].b);
  }
  compute<<<count / 64, 64>>>(cases);
  if (cudaDeviceSynchronize() != cudaSuccess) return false;
  const int modes[] = {FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  for (int i = 0; i < count; i++)
    for (int mode = 0; mode < 3; mode++) {
      volatile T a = cases[i].a, b = cases[i].b, c = cases[i].c;
      fesetround(modes[mode]);
      volatile T expected[] = {a + b, a - b, a * b, a / b, std::sqrt(a), std::fma(a, b, c)};
      fesetround(FE_TONEAREST);
      for (int operation = 0; operation < operations; operation++) {
        T want = expected[operation], got = cases[i].results[mode][operation];
        if (want != want ? got != got : memcmp(&want, &got, sizeof want) == 0) continue;
        printf("FAIL operation %d, mode %d: %a %a %a gives %a, not %a\n", operation, mode, a, b, c, got, want);
        return false;
      }
    }
  return true;
}

int main() {
  if (!agrees_with_host<float>() || !agrees_with_host<double>()) return 1;
  convert<<<1, 1>>>(0x1p-13f, -2.75f, 4099);
  int line = -1;
  cudaMemcpyFromSymbol(&line, wrong, sizeof line);
  if (line) return printf("FAIL line %d\n", line), 1;
  puts("PASS");
}
