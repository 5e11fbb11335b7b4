#pragma once
#include <cstdio>
#include <cstdlib>

#define CHECK(call) do { cudaError_t e_ = (call); if (e_ != cudaSuccess) { printf("FAIL %s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(e_)); exit(1); } } while (0)
#define REQUIRE(condition) do { if (!(condition)) { printf("FAIL %s:%d: %s\n", __FILE__, __LINE__, #condition); exit(1); } } while (0)

// A wrong value in any thread leaves its line here.
__managed__ int wrong_line;
#define EXPECT(condition) do { if (!(condition)) atomicMax(&wrong_line, __LINE__); } while (0)

inline void finish(const char *file) {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  if (wrong_line) printf("FAIL %s:%d\n", file, wrong_line), exit(1);
}
