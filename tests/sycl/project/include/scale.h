#ifndef SCALE_H
#define SCALE_H
#include <cuda_runtime.h>

extern __constant__ float factor;
__device__ float mirrored(float value);
__global__ void scale(float *data);

#endif
