// Tiles of several warps, and libcu++'s barrier and atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
namespace cg = cooperative_groups;
// The last line with a wrong value in any thread.
__device__ cuda::atomic<int, cuda::thread_scope_device> wrong;
#define EXPECT(condition) do { if (!(condition)) wrong.fetch_max(__LINE__); } while (0)

template <int Size, class Parent> __device__ void check(const Parent &parent) {
  auto tile = cg::tiled_partition<Size>(parent);
  int rank = tile.thread_rank(), first = threadIdx.x - rank;
  EXPECT(rank == threadIdx.x % Size && tile.meta_group_rank() == parent.thread_rank() / Size);
  // Each tile goes round another number of times, so a barrier for the block would hang.
  for (int round = 0; round <= first / Size; round++) {
    EXPECT(cg::reduce(tile, int(threadIdx.x), cg::plus<int>()) == first * Size + Size * (Size - 1) / 2);
    EXPECT(cg::inclusive_scan(tile, rank) == rank * (rank + 1) / 2);
    EXPECT(cg::exclusive_scan(tile, rank + 1.0) == rank * (rank + 1) / 2);
    EXPECT(tile.shfl(int(threadIdx.x), 37) == first + 37);
    EXPECT(tile.any(threadIdx.x == 63) == (first == 0) && tile.all(threadIdx.x != 63) == (first != 0));
  }
}

__global__ void tiles() {
  __shared__ cg::block_tile_memory<256> scratch;
  auto block = cg::this_thread_block(scratch);
  check<128>(block);
  check<64>(cg::tiled_partition<128>(block));
}

__global__ void rotate(int *total) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int values[160];
  if (threadIdx.x == 0) init(&barrier, 160);
  __syncthreads();
  int value = threadIdx.x;
  for (int round = 0; round < 3; round++) {
    values[threadIdx.x] = value;
    barrier.wait(barrier.arrive());
    value = values[(threadIdx.x + 50) % 160];
    barrier.arrive_and_wait();
  }
  EXPECT(value == (threadIdx.x + 150) % 160);
  cuda::atomic_ref<int, cuda::thread_scope_device>(*total) += value;
}

int main() {
  int *total, line = -1;
  cudaMallocManaged(&total, sizeof *total);
  *total = 0;
  tiles<<<2, 256>>>();
  rotate<<<2, 160>>>(total);
  cudaMemcpyFromSymbol(&line, wrong, sizeof line);
  if (line || *total != 160 * 159) return printf("FAIL line %d, total %d\n", line, *total), 1;
  puts("PASS");
}
