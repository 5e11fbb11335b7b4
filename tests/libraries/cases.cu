// A GoogleTest program with a case of each kind.
#include <gtest/gtest.h>

__global__ void add_one(int *total) { atomicAdd(total, 1); }

int count(int blocks) {
  int *total;
  cudaMallocManaged(&total, sizeof *total);
  *total = 0;
  add_one<<<blocks, 32>>>(total);
  cudaDeviceSynchronize();
  return *total;
}

TEST(Count, Skips) { GTEST_SKIP(); }
TEST(Count, IsWrong) { EXPECT_EQ(count(1), 64) << "it fails on purpose"; }

struct Blocks : testing::TestWithParam<int> {};
TEST_P(Blocks, Count) { EXPECT_EQ(count(GetParam()), 32 * GetParam()); }
INSTANTIATE_TEST_SUITE_P(Sizes, Blocks, testing::Values(1, 3));

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
