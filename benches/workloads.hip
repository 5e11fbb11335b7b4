// Work beyond the seven kernels. Each argument names one.
#include "problems.h"
#include "timing.h"

#include <rocprim/device/device_radix_sort.hpp>
#include <sys/resource.h>

#include <random>
#include <string>

constexpr int BLOCK = 256;
constexpr int KEY_COUNT = 1 << 20;
constexpr int TINY_LAUNCHES = 100000;
constexpr int SMALL_GRID = 1 << 22;

__global__ void doubles(int n, const double *x, double *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double term = 1, sum = 1;
  for (int k = 1; k < SERIES_TERMS; k++) sum += term = term * x[i] / k;
  y[i] = sqrt(sum);
}

__global__ void transcendental(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = expf(-x[i]) * sinf(8 * x[i]) + logf(1 + x[i]) + tanhf(x[i]);
}

__global__ void increment(unsigned *counts) { counts[blockIdx.x * blockDim.x + threadIdx.x]++; }

static int sort(std::mt19937 &random) {
  Array<unsigned> keys(KEY_COUNT, [&] { return random(); }), sorted(KEY_COUNT);
  size_t bytes;
  void *room;
  check(rocprim::radix_sort_keys(nullptr, bytes, keys.device, sorted.device, KEY_COUNT));
  check(hipMalloc(&room, bytes));
  return compare(sorted, [&] { sorted.host = keys.host, std::sort(sorted.host.begin(), sorted.host.end()); },
                 [&] { check(rocprim::radix_sort_keys(room, bytes, keys.device, sorted.device, KEY_COUNT)); });
}

// The host's side makes one system call in place of each launch.
static int launches() {
  Array<unsigned> count(1);
  return compare(count, [&] { for (int i = 0; i < TINY_LAUNCHES; i++) now(CLOCK_THREAD_CPUTIME_ID), count.host[0]++; },
                 [&] { for (int i = 0; i < TINY_LAUNCHES; i++) increment<<<1, 1>>>(count.device); });
}

// Prints the CPU time for a grid and for one ten times as large, and the peak megabytes beyond the array.
static int grids() {
  size_t bytes = 10 * sizeof(unsigned) * SMALL_GRID;
  unsigned *counts, ends[2];
  check(hipMalloc(&counts, bytes));
  check(hipMemset(counts, 0, bytes));
  Best small, large;
  for (int run = 0; run < RUNS; run++) {
    small.time([&] { increment<<<SMALL_GRID / BLOCK, BLOCK>>>(counts), check(hipDeviceSynchronize()); });
    large.time([&] { increment<<<10 * SMALL_GRID / BLOCK, BLOCK>>>(counts), check(hipDeviceSynchronize()); });
  }
  check(hipMemcpy(ends, counts + SMALL_GRID - 1, sizeof ends, hipMemcpyDeviceToHost));
  if (ends[0] != 2 * RUNS || ends[1] != RUNS) return std::fprintf(stderr, "the counts are wrong\n"), 1;
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%g %g %g\n", small.cpu, large.cpu, (1024.0 * usage.ru_maxrss - bytes) / 1e6);
  return 0;
}

int main(int argc, char **argv) {
  std::string name = argc > 1 ? argv[1] : "";
  std::mt19937 random(1);
  auto fraction = [&] { return random() / 4294967296.0f; };
  if (name == "doubles") {
    int n = SERIES_COUNT;
    Array<double> x(n, [&] { return 1 + 8 * fraction(); }), y(n);
    return compare(y, [&] { host::doubles(n, x.host.data(), y.host.data()); },
                   [&] { doubles<<<n / BLOCK, BLOCK>>>(n, x.device, y.device); });
  }
  if (name == "transcendental") {
    int n = ANGLE_COUNT;
    Array<float> x(n, fraction), y(n);
    return compare(y, [&] { host::transcendental(n, x.host.data(), y.host.data()); },
                   [&] { transcendental<<<n / BLOCK, BLOCK>>>(n, x.device, y.device); });
  }
  if (name == "sort") return sort(random);
  if (name == "launches") return launches();
  if (name == "grids") return grids();
  std::fprintf(stderr, "unknown problem `%s`\n", name.c_str());
  return 2;
}
