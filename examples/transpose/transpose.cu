// Scales a matrix's columns and transposes it. It prints PASS, and yet it has a bug and a slow spot:
// docs/tutorial.md finds both.
#include <cstdio>
#include <vector>

constexpr int TILE = 32;
constexpr int ROWS = 224, COLUMNS = 160, COUNT = ROWS * COLUMNS;

__global__ void fill(float *weights, int count) {
  int i = threadIdx.x;
  if (i <= count) weights[i] = 2;
}

__global__ void transpose(const float *in, const float *weights, float *out) {
  __shared__ float tile[TILE][TILE];
  int row = blockIdx.y * TILE, column = blockIdx.x * TILE;
  tile[threadIdx.y][threadIdx.x] = in[(row + threadIdx.y) * COLUMNS + column + threadIdx.x] * weights[column + threadIdx.x];
  __syncthreads();
  out[(column + threadIdx.y) * ROWS + row + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  std::vector<float> values(COUNT);
  for (int i = 0; i < COUNT; i++) values[i] = i;

  float *in, *weights, *out;
  cudaMalloc(&weights, COLUMNS * sizeof(float));
  cudaMalloc(&in, COUNT * sizeof(float));
  cudaMalloc(&out, COUNT * sizeof(float));
  cudaMemcpy(in, values.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice);
  fill<<<1, 256>>>(weights, COLUMNS);
  transpose<<<dim3(COLUMNS / TILE, ROWS / TILE), dim3(TILE, TILE)>>>(in, weights, out);
  cudaMemcpy(values.data(), out, COUNT * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(weights);
  cudaFree(in);
  cudaFree(out);

  bool right = true;
  for (int i = 0; i < COUNT; i++) right &= values[i] == 2 * (i % ROWS * COLUMNS + i / ROWS);
  std::puts(right ? "PASS" : "FAIL");
}
