// Checks of the HIP runtime. The argument names a case, which prints PASS if every check holds.
// The topics are headers so that HIP's own are compiled once.
#include "runtime/check.h"

#include "runtime/devices.h"
#include "runtime/graphs.h"
#include "runtime/kernels.h"
#include "runtime/memory.h"
#include "runtime/mistakes.h"
#include "runtime/modules.h"
#include "runtime/processes.h"
#include "runtime/streams.h"

int main(int, char **argv) {
  argument = argv[2];
  cases().at(argv[1])();
  std::puts("PASS");
}
