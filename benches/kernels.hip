// The seven kernels. Each argument names one.
#include "problems.h"
#include "timing.h"

#include <random>
#include <string>

constexpr int BLOCK = 256;
constexpr int TILE = 16;

__global__ void axpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void matmul(int n, const float *a, const float *b, float *c) {
  __shared__ float tileA[TILE][TILE], tileB[TILE][TILE];
  int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tileA[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    tileB[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += tileA[threadIdx.y][k] * tileB[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void nbody(int n, const Body *bodies, float *acceleration) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + SOFTENING);
    float scale = bodies[j].mass * inverse * inverse * inverse;
    ax += dx * scale, ay += dy * scale, az += dz * scale;
  }
  acceleration[3 * i] = ax, acceleration[3 * i + 1] = ay, acceleration[3 * i + 2] = az;
}

__global__ void stencil(int n, const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__global__ void reduction(int n, const float *in, float *sum) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = i < n ? in[i] : 0;
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_down(value, distance);
  if (threadIdx.x % warpSize == 0) atomicAdd(sum, value);
}

__global__ void histogram(int n, const unsigned char *samples, unsigned *bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&bins[samples[i]], 1);
}

__global__ void collatz(int n, unsigned *steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned count = 0;
  for (unsigned value = i + 1; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
  steps[i] = count;
}

int main(int argc, char **argv) {
  std::string name = argc > 1 ? argv[1] : "";
  std::mt19937 random(1);
  auto fraction = [&] { return random() / 4294967296.0f; };
  auto blocks = [](int n) { return (n + BLOCK - 1) / BLOCK; };
  if (name == "axpy") {
    int n = AXPY_LENGTH;
    Array<float> x(n, fraction), y(n, fraction);
    return compare(y, [&] { host::axpy(n, 2, x.host.data(), y.host.data()); },
                   [&] { axpy<<<blocks(n), BLOCK>>>(n, 2, x.device, y.device); });
  }
  if (name == "matmul") {
    int n = MATRIX_SIZE;
    Array<float> a(n * n, fraction), b(n * n, fraction), c(n * n);
    return compare(c, [&] { host::matmul(n, a.host.data(), b.host.data(), c.host.data()); },
                   [&] { matmul<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(n, a.device, b.device, c.device); });
  }
  if (name == "nbody") {
    int n = BODY_COUNT;
    Array<Body> bodies(n, [&] { return Body{fraction(), fraction(), fraction(), fraction()}; });
    Array<float> acceleration(3 * n);
    return compare(acceleration, [&] { host::nbody(n, bodies.host.data(), acceleration.host.data()); },
                   [&] { nbody<<<blocks(n), BLOCK>>>(n, bodies.device, acceleration.device); });
  }
  if (name == "stencil") {
    int n = GRID_SIZE;
    Array<float> in(n * n, fraction), out(n * n);
    return compare(out, [&] { host::stencil(n, in.host.data(), out.host.data()); },
                   [&] { stencil<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(n, in.device, out.device); });
  }
  if (name == "reduction") {
    // Few ones, so that every order of summing is exact.
    int n = REDUCTION_LENGTH;
    Array<float> in(n, [&] { return random() % 8 == 0; }), sum(1);
    return compare(sum, [&] { host::reduction(n, in.host.data(), sum.host.data()); },
                   [&] { reduction<<<blocks(n), BLOCK>>>(n, in.device, sum.device); });
  }
  if (name == "histogram") {
    int n = SAMPLE_COUNT;
    Array<unsigned char> samples(n, [&] { return random() % BIN_COUNT; });
    Array<unsigned> bins(BIN_COUNT);
    return compare(bins, [&] { host::histogram(n, samples.host.data(), bins.host.data()); },
                   [&] { histogram<<<blocks(n), BLOCK>>>(n, samples.device, bins.device); });
  }
  if (name == "collatz") {
    int n = COLLATZ_COUNT;
    Array<unsigned> steps(n);
    return compare(steps, [&] { host::collatz(n, steps.host.data()); },
                   [&] { collatz<<<blocks(n), BLOCK>>>(n, steps.device); });
  }
  std::fprintf(stderr, "unknown problem `%s`\n", name.c_str());
  return 2;
}
