// Runs one kernel of the file that is included before this one: `driver JOB RESULT`.
//
// A job is a list of 64-bit numbers and of tensors, each of which is a size, an offset to its first element, and bytes.
#include <stdio.h>
#include <stdlib.h>

namespace {

FILE* job;

void require(bool holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "%s\n", otherwise);
  exit(1);
}

void require(hipError_t error) { require(error == hipSuccess, hipGetErrorString(error)); }

template <class T = long long>
T next() {
  T value;
  require(fread(&value, sizeof value, 1, job) == 1, "the job is truncated");
  return value;
}

struct Buffer {
  size_t bytes = next(), offset = next();
  char *host = static_cast<char*>(malloc(bytes)), *device;

  Buffer() {
    require(host && fread(host, 1, bytes, job) == bytes, "the job is truncated");
    require(hipMalloc(&device, bytes));
    require(hipMemcpy(device, host, bytes, hipMemcpyHostToDevice));
  }

  char* first() const { return device + offset; }
};

}  // namespace

int main(int, char** paths) {
  using namespace WAVELIFT_NAMESPACE;
  require(job = fopen(paths[1], "rb"), "the job cannot be read");
  const Kernel& kernel = kernels[next()];
  require(suits_device(kernel), "the launcher does not recognise the device");

  Problem p;
  p.groups = next(), p.batch = next(), p.channels = next(), p.filters = next();
  for (int d = 0; d < kernel.rank; d++) {
    p.image[d] = next(), p.filter[d] = next(), p.stride[d] = next(), p.dilation[d] = next();
    p.pad_before[d] = next(), p.pad_after[d] = next();
  }
  for (auto& strides : p.strides) {
    for (int i = 0; i < 3 + kernel.rank; i++) strides[i] = next();
  }
  const Buffer a, b, result;
  Arguments arguments{a.first(), b.first(), result.first()};
  for (int i = 0; i < kernel.extras; i++) arguments.extras[i] = Buffer().first();
  arguments.alpha = next<double>(), arguments.beta = next<double>(), arguments.epsilon = next<double>();
  arguments.low = next<double>(), arguments.high = next<double>();

  // A device's first kernel is launched as users do it, without naming it.
  const Kernel* first = kernels;
  while (!suits_device(*first)) first++;
  const Status status = first == &kernel ? launch(p, arguments) : launch(kernel, p, arguments);
  require(bool(status), status.reason);
  require(hipDeviceSynchronize());
  require(hipMemcpy(result.host, result.device, result.bytes, hipMemcpyDeviceToHost));
  FILE* out = fopen(paths[2], "wb");
  require(out && fwrite(result.host, 1, result.bytes, out) == result.bytes && fclose(out) == 0, "the result cannot be written");
}
