// Thrust's containers and common algorithms, and CUB's reduction over a block.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <cstdio>
#include <cub/cub.cuh>

#define REQUIRE(condition) do { if (!(condition)) printf("FAIL line %d\n", __LINE__), exit(1); } while (0)

struct Square {
  __host__ __device__ int operator()(int x) const { return x * x; }
};

__global__ void greatest(int *data) {
  typedef cub::BlockReduce<int, 100> Reduce;
  __shared__ typename Reduce::TempStorage storage;
  int best = Reduce(storage).Reduce(data[threadIdx.x], cub::Max());
  if (threadIdx.x == 0) data[0] = best;
}

int main() {
  thrust::host_vector<int> host(100);
  for (int i = 0; i < 100; i++) host[i] = i * 37 % 100;
  thrust::device_vector<int> keys = host, values(100), sums(100);
  thrust::sequence(values.begin(), values.end());
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
  REQUIRE(keys[37] == 37 && values[37] == 1 && values[74] == 2);
  REQUIRE(thrust::reduce(keys.begin(), keys.end()) == 4950);
  REQUIRE(thrust::transform_reduce(keys.begin(), keys.begin() + 4, Square(), 100, thrust::plus<int>()) == 114);
  REQUIRE(thrust::inner_product(keys.begin(), keys.begin() + 4, thrust::make_counting_iterator(1), 0) == 20);
  thrust::exclusive_scan(keys.begin(), keys.end(), sums.begin());
  thrust::copy(sums.begin(), sums.end(), host.begin());
  REQUIRE(host[0] == 0 && host[99] == 4851);

  int *raw = thrust::raw_pointer_cast(values.data());
  thrust::transform(thrust::device, raw, raw + 100, raw, [] __device__(int x) { return 2 * x; });
  greatest<<<1, 100>>>(raw);
  REQUIRE(values[0] == 198);

  int plain[] = {3, 1, 2};
  thrust::sort(plain, plain + 3, thrust::greater<int>());
  REQUIRE(plain[0] == 3 && plain[2] == 1);
  puts("PASS");
}
