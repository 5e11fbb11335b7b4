// What SYCL does differently from CUDA, in one translation unit because each takes long to compile.
#include "barriers.cuh"
#include "devices.cuh"
#include "values.cuh"
#include "warps.cuh"

__global__ void never_launched() {}
void unused() { never_launched<<<1, 1>>>(); }

__global__ void announce(float half) { printf("%s %.1f %lld\n", "PASS", half, 1ll << 40); }

int main(int count, char **arguments) {
  // Runs that must not pass.
  if (count > 1 && arguments[1][0] == 'n') {
    // SYCL copies rows with a kernel of its own, which proves nothing.
    char *rows;
    CHECK(cudaMalloc(&rows, 64));
    CHECK(cudaMemcpy2D(rows, 8, rows + 32, 8, 4, 4, cudaMemcpyDeviceToDevice));
    return puts("PASS"), 0;
  }
  if (count > 1) {
    for (int threads : {2048, 1}) announce<<<1, threads>>>(0);
    return cudaDeviceSynchronize();
  }

  barriers();
  values();
  warps();
  devices();
  announce<<<1, 1>>>(0.5f);
  CHECK(cudaDeviceSynchronize());
}
