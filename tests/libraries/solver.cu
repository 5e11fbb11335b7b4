// cuBLAS's LU factorisation, for which hipBLAS turns to rocSOLVER.
#include <cublas_v2.h>
#include <cstdio>

int main() {
  struct { float matrix[4], *batch[1]; int pivots[2], info; } *data;
  cudaMallocManaged(&data, sizeof *data);
  *data = {{2, 4, 3, 8}, {data->matrix}, {}, -1};
  cublasHandle_t handle;
  int wrong = cublasCreate(&handle);
  wrong += cublasSgetrfBatched(handle, 2, data->batch, 2, data->pivots, &data->info, 1);
  cudaDeviceSynchronize();
  float *lu = data->matrix;
  wrong += data->info || data->pivots[0] != 2 || lu[0] != 4 || lu[1] != 0.5f || lu[2] != 8 || lu[3] != -1;
  puts(wrong ? "FAIL" : "PASS");
}
