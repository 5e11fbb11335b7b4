// Every constant shuffle gives the bits that its definition says, also beside inactive lanes.
#include <wavelift/cooperative_groups.h>

#include <utility>
#include <vector>

namespace cg = cooperative_groups;
namespace dpp = wavelift::dpp;
using u64 = unsigned long long;

enum Kind { spread, up, down, flip };
constexpr int kinds = 4, threads = 64;
// The width and the amount of each case follow from its number: 1 is width 1, 2 and 3 width 2...
constexpr int cases = 128;
constexpr int width_of(int number) { return 1 << (31 - __builtin_clz(number)); }
// Amounts beyond a segment, for CUDA's shuffles.
constexpr int beyond[][2] = {{4, 4}, {8, 9}, {16, 16}, {16, 21}, {32, 33}, {2, 31}};
constexpr int all_cases = cases + sizeof beyond / sizeof *beyond;
constexpr int width(int number) { return number < cases ? width_of(number) : beyond[number - cases][0]; }
constexpr int amount(int number) { return number < cases ? number - width_of(number) : beyond[number - cases][1]; }

__host__ __device__ unsigned value_of(int thread) { return 0x9e3779b9u * (thread + 1); }

template <int Number> __device__ __forceinline__ void shuffle_case(unsigned *out, unsigned value) {
  constexpr int w = width(Number), n = amount(Number);
  out += Number * kinds * threads;
  if (w <= 32) {
    out[spread * threads] = wavelift_shfl(value, n, w);
    out[up * threads] = wavelift_shfl_up(value, n, w);
    out[down * threads] = wavelift_shfl_down(value, n, w);
    out[flip * threads] = wavelift_shfl_xor(value, n, w);
  } else if (dpp::is_cdna) {
    out[spread * threads] = dpp::shuffle(value, n);
    out[up * threads] = dpp::shuffle_up(value, n);
    out[down * threads] = dpp::shuffle_down(value, n);
    out[flip * threads] = dpp::shuffle_xor(value, n);
  }
}

// Whole waves are tried with a few amounts.
constexpr bool is_tried(int number) {
  return width(number) < 64 || amount(number) < 3 || amount(number) % 16 == 0 || amount(number) == 63;
}

template <int... Numbers> __device__ __forceinline__ void shuffle_cases(unsigned *out, std::integer_sequence<int, Numbers...>) {
  ([&] { if constexpr (is_tried(Numbers + 1)) shuffle_case<Numbers + 1>(out, value_of(threadIdx.x)); }(), ...);
}

__global__ void shuffles(unsigned *out, u64 active) {
  if (active >> threadIdx.x & 1) shuffle_cases(out + threadIdx.x, std::make_integer_sequence<int, all_cases - 1>());
}

int source_of(int kind, int lane, int n, int w) {
  if (w <= 32) n %= 32;
  int position = lane % w;
  if (kind == spread) return lane - position + n % w;
  if (kind == up) return position >= n ? lane - n : lane;
  if (kind == down) return position + n < w ? lane + n : lane;
  return (lane ^ n) < lane - position + w ? lane ^ n : lane;
}

struct Collected {
  float sum, scan, wave_sum, wave_scan;
  double wide;
  unsigned total, integer_scan, moved;
};

__host__ __device__ float number_of(int thread) { return 1.0f / (thread + 3); }

__global__ void collectives(Collected *out, u64 active) {
  if (!(active >> threadIdx.x & 1)) return;
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  auto add = [](float a, float b) { return a + b; };
  float number = number_of(threadIdx.x);
  unsigned value = value_of(threadIdx.x);
  out[threadIdx.x] = {cg::reduce(tile, number, cg::plus<float>()),
                      cg::inclusive_scan(tile, number),
                      dpp::reduce(float(threadIdx.x), add),
                      dpp::inclusive_scan(float(threadIdx.x), add),
                      wavelift_shfl_xor(1.0 / (threadIdx.x + 3), 4),
                      wavelift_reduce_add_sync(~0u, value),
                      cg::inclusive_scan(tile, value),
                      dpp::move<dpp::row_shr(1), 0xf, 0x7>(value, 7u)};
}

// The steps of a reduction or a scan, as ds_bpermute makes them.
template <class T> std::vector<T> stepped(int kind, u64 active, T (*start)(int)) {
  std::vector<T> values(threads);
  for (int lane = 0; lane < threads; lane++) values[lane] = active >> lane & 1 ? start(lane) : T();
  for (int step = 0; step < 5; step++) {
    auto before = values;
    for (int lane = 0; lane < threads; lane++) {
      int source = source_of(kind, lane, kind == up ? 1 << step : 16 >> step, 32);
      if (active >> lane & 1 && source != lane) values[lane] += before[source];
    }
  }
  return values;
}

int failures = 0;
template <class T> void expect(T got, T wanted, const char *what, int lane, u64 active, int number = 0) {
  if (memcmp(&got, &wanted, sizeof got) && failures++ < 10)
    printf("FAIL %s, case %d, lane %d of %016llx: %g, not %g\n", what, number, lane, active, double(got), double(wanted));
}

int main() {
  hipDeviceProp_t device;
  unsigned *out;
  Collected *collected;
  if (hipGetDeviceProperties(&device, 0) || hipMallocManaged(&out, all_cases * kinds * threads * 4) ||
      hipMallocManaged(&collected, threads * sizeof *collected))
    return 1;
  const int wave = device.warpSize;
  std::vector<u64> masks = {~0ull, 0xffffffffull, 0xffffffffffffull, 0x5555555555555555, 0xffff0000ffff0000};
  for (u64 seed = 1; masks.size() < 12;) masks.push_back(seed = seed * 6364136223846793005 + 1442695040888963407);

  for (u64 active : masks) {
    shuffles<<<1, threads>>>(out, active);
    collectives<<<1, threads>>>(collected, active);
    if (hipDeviceSynchronize()) return 1;
    auto sums = stepped(flip, active, number_of), scans = stepped(up, active, number_of);
    auto integer_scans = stepped(up, active, value_of);
    auto is_active = [&](int lane) { return active >> lane & 1; };
    for (int lane = 0; lane < threads; lane++) {
      if (!is_active(lane)) continue;
      for (int number = 1; number < all_cases; number++)
        for (int kind = 0; kind < kinds && is_tried(number) && width(number) <= wave; kind++) {
          int source = source_of(kind, lane, amount(number), width(number));
          const char *names[] = {"shuffle", "up", "down", "xor"};
          unsigned wanted = is_active(source) ? value_of(source) : 0;
          expect(out[(number * kinds + kind) * threads + lane], wanted, names[kind], lane, active, number);
        }

      const Collected &got = collected[lane];
      unsigned total = 0;
      for (int other = lane & 32; other < (lane & 32) + 32; other++) total += is_active(other) ? value_of(other) : 0;
      expect(got.sum, sums[lane], "tile sum", lane, active);
      expect(got.scan, scans[lane], "tile scan", lane, active);
      expect(got.integer_scan, integer_scans[lane], "integer scan", lane, active);
      expect(got.total, total, "reduce_add", lane, active);
      expect(got.wide, is_active(lane ^ 4) ? 1.0 / ((lane ^ 4) + 3) : 0.0, "double", lane, active);
      bool is_moved = lane % 16 > 0 && lane % 16 < 12 && is_active(lane - 1);
      expect(got.moved, is_moved ? value_of(lane - 1) : 7u, "move", lane, active);
      if (active != ~0ull) continue;
      int first = lane - lane % wave;
      expect(got.wave_sum, (2 * first + wave - 1) * wave / 2.0f, "wave sum", lane, active);
      expect(got.wave_scan, (first + lane) * (lane - first + 1) / 2.0f, "wave scan", lane, active);
    }
  }
  puts(failures ? "FAIL" : "PASS");
  return failures != 0;
}
