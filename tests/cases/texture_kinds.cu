// Texture references, cube maps, mipmaps and the driver API's textures. References need CUDA 11.
#include <cstdio>
#include <cuda.h>
#define CHECK(call) do { int e_ = (call); if (e_) { printf("FAIL line %d: error %d\n", __LINE__, e_); return 1; } } while (0)
// A wrong value in any thread leaves its line here.
__device__ int wrong;
#define EXPECT(condition) do { if (!(condition)) atomicMax(&wrong, __LINE__); } while (0)

static texture<short2> line;
texture<unsigned char, 2, cudaReadModeNormalizedFloat> plane;

__global__ void sample(cudaTextureObject_t cube, cudaTextureObject_t levels, CUtexObject driver) {
  EXPECT(tex1Dfetch(line, 0).x == 0x0100 && tex1Dfetch(line, 1).y == 0x0706);
  EXPECT(fabsf(tex2D(plane, 1.0f, 1.5f) - 4.5f / 255) < 1e-6f);
  // The cube's 24 texels count up. Faces go +x, -x, +y, -y, +z, -z.
  EXPECT(texCubemap<float>(cube, 2, 1, -1) == 1 && texCubemap<float>(cube, -2, -1, -1) == 6);
  EXPECT(texCubemap<float>(cube, 1, 2, 1) == 11 && texCubemap<float>(cube, -1, -2, 1) == 12);
  EXPECT(texCubemap<float>(cube, 1, -1, 2) == 19 && texCubemap<float>(cube, 1, 1, -2) == 20);
  EXPECT(tex2DLod<float>(levels, 0.75f, 0.75f, 0) == 3 && tex2DLod<float>(levels, 0.75f, 0.75f, 5) == 23);
  EXPECT(tex2DLod<float>(levels, 0.75f, 0.75f, 0.25f) == 8);
  EXPECT(tex2D<int>(driver, 3, 1) == 7);
}

int main() {
  unsigned char bytes[8] = {0, 1, 2, 3, 4, 5, 6, 7}, *memory;
  float numbers[24];
  for (int i = 0; i < 24; i++) numbers[i] = i;
  CHECK(cudaMalloc(&memory, 8));
  CHECK(cudaMemcpy(memory, bytes, 8, cudaMemcpyHostToDevice));
  CHECK(cudaBindTexture(0, line, memory + 4, 4));
  CHECK(cudaBindTexture(0, line, memory));

  CUarray array;
  CUDA_ARRAY_DESCRIPTOR shape = {4, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  CHECK(cuArrayCreate(&array, &shape));
  CUDA_MEMCPY2D rows = {};
  rows.srcMemoryType = CU_MEMORYTYPE_HOST, rows.srcHost = bytes, rows.srcPitch = rows.WidthInBytes = 4;
  rows.dstMemoryType = CU_MEMORYTYPE_ARRAY, rows.dstArray = array, rows.Height = 2;
  CHECK(cuMemcpy2D(&rows));
  CUDA_RESOURCE_DESC driver_resource = {};
  driver_resource.resType = CU_RESOURCE_TYPE_ARRAY, driver_resource.res.array.hArray = array;
  CUDA_TEXTURE_DESC driver_how = {};
  driver_how.flags = CU_TRSF_READ_AS_INTEGER;
  CUtexObject driver;
  CHECK(cuTexObjectCreate(&driver, &driver_resource, &driver_how, nullptr));
  plane.filterMode = cudaFilterModeLinear;
  CHECK(cudaBindTextureToArray(plane, (cudaArray_t)array));

  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaTextureDesc how = {};
  how.normalizedCoords = 1, how.mipmapFilterMode = cudaFilterModeLinear, how.maxMipmapLevelClamp = 9;
  cudaResourceDesc resource = {};
  cudaTextureObject_t cube, levels;
  CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, make_cudaExtent(2, 2, 6), cudaArrayCubemap));
  cudaMemcpy3DParms faces = {};
  faces.srcPtr = make_cudaPitchedPtr(numbers, 8, 2, 2), faces.dstArray = resource.res.array.array;
  faces.extent = make_cudaExtent(2, 2, 6), faces.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&faces));
  CHECK(cudaCreateTextureObject(&cube, &resource, &how, nullptr));

  resource.resType = cudaResourceTypeMipmappedArray;
  CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, make_cudaExtent(2, 2, 0), 8));
  cudaArray_t level;
  CHECK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 0));
  CHECK(cudaMemcpy2DToArray(level, 0, 0, numbers, 8, 8, 2, cudaMemcpyHostToDevice));
  CHECK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 1));
  CHECK(cudaMemcpy2DToArray(level, 0, 0, numbers + 23, 4, 4, 1, cudaMemcpyHostToDevice));
  CHECK(cudaCreateTextureObject(&levels, &resource, &how, nullptr));

  sample<<<1, 1>>>(cube, levels, driver);
  int failed = -1;
  CHECK(cudaMemcpyFromSymbol(&failed, wrong, sizeof failed));
  CHECK(failed);
  CHECK(cudaUnbindTexture(line));
  CHECK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
  puts("PASS");
}
