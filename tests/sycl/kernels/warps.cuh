// A warp spans the rows of a block whose rows are short, and a sub-group would not.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "expect.h"

namespace cg = cooperative_groups;

__device__ int warp_sum(int value) {
  for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
  return __shfl_sync(0xffffffff, value, 0);
}

__global__ void rows(dim3 shape) {
  int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, base = t / 32 * 32;
  cg::thread_block block = cg::this_thread_block();
  EXPECT(blockDim.x == shape.x && blockDim.y == shape.y && blockDim.z == shape.z && gridDim.y == 3);
  EXPECT(t == block.thread_rank());
  EXPECT(warp_sum(t) == 32 * base + 31 * 16);
  EXPECT(__ballot_sync(~0u, t % 4 == 1) == 0x22222222);
  EXPECT(__shfl_up_sync(~0u, t, 3, 8) == (t % 8 >= 3 ? t - 3 : t));
  auto eight = cg::tiled_partition<8>(block);
  EXPECT(cg::reduce(eight, t, cg::greater<int>()) == t / 8 * 8 + 7 && eight.meta_group_rank() == t / 8);
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  EXPECT(lane == t % 32);
}

inline void warps() {
  for (dim3 shape : {dim3(8, 8), dim3(4, 6, 4), dim3(32, 2, 2)}) rows<<<dim3(2, 3), shape>>>(shape);
  finish(__FILE__);
}
