// Planted faults, each with a corrected twin: `main NAME fault` or `main NAME twin`.
//
// A comment `fault: CODE` marks the line that must be reported; a race marks both of its lines.
// `warning` after the code says that it is one, and `wave32` or `wave64` that it is a fault only there.
// Every twin must run without any report.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static struct Case {
  const char *name;
  void (*run[2])();
  Case *next = all;
  static inline Case *all;
  Case(const char *name, void (*twin)(), void (*fault)()) : name(name), run{twin, fault} { all = this; }
} none("", nullptr, nullptr);

#define CASE(name)                                              \
  template <bool bad> static void name();                       \
  static Case case_##name(#name, name<false>, name<true>);      \
  template <bool bad> static void name()

#define KERNEL [=] __device__
#define tid int(threadIdx.x)
#define bid int(blockIdx.x)

template <class Body> __global__ void kernel(Body body) { body(); }

template <class Body> static void launch(int blocks, int threads, Body body, hipStream_t stream = 0, int lds = 0) {
  kernel<<<blocks, threads, lds, stream>>>(body);
}

static void *owned[16];
static int owned_count;

// Freed when the case has ended.
template <class T = int> static T *unwritten(int count) {
  hipMalloc(&owned[owned_count], count * sizeof(T));
  return (T *)owned[owned_count++];
}

template <class T = int> static T *zeroed(int count) {
  T *memory = unwritten<T>(count);
  hipMemset(memory, 0, count * sizeof(T));
  hipDeviceSynchronize();
  return memory;
}

static hipStream_t new_stream() {
  hipStream_t stream;
  hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
  return stream;
}

#include "bounds.h"
#include "lifetime.h"
#include "uninitialized.h"
#include "races.h"
#include "hand_offs.h"
#include "streams.h"
#include "waves.h"

int main(int argc, char **argv) {
  for (Case *one = Case::all; one && argc == 3; one = one->next) {
    if (std::strcmp(one->name, argv[1])) continue;
    one->run[!std::strcmp(argv[2], "fault")]();
    hipError_t status = hipDeviceSynchronize();
    while (owned_count) hipFree(owned[--owned_count]);
    return status != hipSuccess;
  }
  std::fprintf(stderr, "usage: %s NAME fault|twin\n", argv[0]);
  return 2;
}
