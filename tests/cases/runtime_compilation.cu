// A CUDA source in a string keeps 32-lane warps. NVML and NVTX work beside it.
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <nvml.h>
#include <nvrtc.h>
#include <nvtx3/nvToolsExt.h>
#include <string>
#define CHECK(call) do { int e_ = (call); if (e_) { printf("FAIL line %d: error %d\n", __LINE__, e_); return 1; } } while (0)

const char *source = R"(
#include <cooperative_groups.h>
extern "C" __global__ void sums(int *out) {
  int value = threadIdx.x * SCALE;
#if __CUDA_ARCH__ >= 700
  for (int step = warpSize / 2; step; step /= 2) value += __shfl_xor_sync(0xffffffffu, value, step);
#endif
  auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  out[threadIdx.x] = value + __popc(__ballot_sync(0xffffffffu, 1)) + warp.meta_group_rank();
})";

int main() {
  int *out;
  CHECK(cudaMallocManaged(&out, 64 * sizeof *out));
  CHECK(cudaProfilerStart());
  nvtxEventAttributes_t event = {};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII, event.message.ascii = "compile";
  nvtxRangePushEx(&event);
  nvrtcProgram program;
  const char *options[] = {"--gpu-architecture=sm_80", "--define-macro=SCALE=2", "--fmad=false", "-lineinfo"};
  CHECK(nvrtcCreateProgram(&program, source, "sums.cu", 0, nullptr, nullptr));
  size_t size;
  if (nvrtcCompileProgram(program, 4, options) != NVRTC_SUCCESS) {
    CHECK(nvrtcGetProgramLogSize(program, &size));
    std::string log(size, 0);
    CHECK(nvrtcGetProgramLog(program, &log[0]));
    return printf("FAIL %s\n", log.c_str()), 1;
  }
  nvtxRangePop();
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::string code(size, 0);
  CHECK(nvrtcGetCUBIN(program, &code[0]));
  CUmodule module;
  CUfunction sums;
  void *arguments[] = {&out};
  CHECK(cuModuleLoadData(&module, code.data()));
  CHECK(cuModuleGetFunction(&sums, module, "sums"));
  int grid, block;
  CHECK(cuOccupancyMaxPotentialBlockSize(&grid, &block, sums, nullptr, 0, 64) || block != 64);
  CHECK(cuLaunchKernel(sums, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(cuCtxSynchronize());
  CHECK(out[0] != 2 * 496 + 32 || out[63] != 2 * (496 + 1024) + 32 + 1);

  cudaDeviceProp properties;
  nvmlDevice_t device;
  nvmlMemory_t memory;
  char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
  CHECK(cudaGetDeviceProperties(&properties, 0));
  CHECK(nvmlInit());
  CHECK(nvmlDeviceGetHandleByIndex(999, &device) != NVML_ERROR_INVALID_ARGUMENT);
  CHECK(nvmlDeviceGetHandleByIndex(0, &device));
  CHECK(nvmlDeviceGetName(device, name, sizeof name) || strcmp(name, properties.name));
  CHECK(nvmlDeviceGetMemoryInfo(device, &memory) || memory.total < properties.totalGlobalMem || !memory.free);
  CHECK(nvmlShutdown());
  puts("PASS");
}
