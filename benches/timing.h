// Times one problem on the device and on the host, checks that they agree, and prints
// "LAUNCHES HOST_CPU DEVICE_CPU DEVICE_WALL", the best of several runs in seconds.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

constexpr int RUNS = 7;

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s\n", hipGetErrorString(status));
  std::exit(1);
}

// The same values on both sides.
template <class T> struct Array {
  std::vector<T> host;
  T *device;

  template <class Make> Array(int length, Make make) : host(length) {
    std::generate(host.begin(), host.end(), make);
    check(hipMalloc(&device, length * sizeof(T)));
    check(hipMemcpy(device, host.data(), length * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit Array(int length) : Array(length, [] { return T{}; }) {}
  Array(const Array &) = delete;
  ~Array() { check(hipFree(device)); }

  bool sidesAgree() const {
    std::vector<T> result(host.size());
    check(hipMemcpy(result.data(), device, host.size() * sizeof(T), hipMemcpyDeviceToHost));
    double largest = std::is_integral_v<T> ? 0 : *std::max_element(host.begin(), host.end());
    auto close = [&](double a, double b) { return std::abs(a - b) <= 1e-4 * largest; };
    return std::equal(host.begin(), host.end(), result.begin(), close);
  }
};

static double now(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

struct Best {
  double cpu = INFINITY, wall = INFINITY;

  template <class Work> void time(Work work) {
    double cpuStart = now(CLOCK_PROCESS_CPUTIME_ID), wallStart = now(CLOCK_MONOTONIC);
    work();
    cpu = std::min(cpu, now(CLOCK_PROCESS_CPUTIME_ID) - cpuStart);
    wall = std::min(wall, now(CLOCK_MONOTONIC) - wallStart);
  }
};

template <class T, class Host, class Device> static int compare(const Array<T> &result, Host onHost, Device onDevice) {
  Best host, device;
  for (int run = 0; run < RUNS; run++) {
    host.time(onHost);
    device.time([&] { onDevice(), check(hipDeviceSynchronize()); });
  }
  if (!result.sidesAgree()) return std::fprintf(stderr, "the device and the host disagree\n"), 1;
  std::printf("%d %g %g %g\n", RUNS, host.cpu, device.cpu, device.wall);
  return 0;
}
