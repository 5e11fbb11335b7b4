// The builder's default f16 GEMM, against OpenBLAS's `sgemm` on the same numbers.
#include "gemm_f16.hip"
#include "timing.h"

#include <random>

extern "C" void cblas_sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int a_stride,
                            const float *b, int b_stride, float beta, float *c, int c_stride);

constexpr int SIZE = 1024;
constexpr int ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112;

int main() {
  std::mt19937 random(1);
  // Every sum of these products is exact, also as a half.
  auto entry = [&] { return _Float16(int(random() % 3) - 1); };
  Array<_Float16> a(SIZE * SIZE, entry), b(SIZE * SIZE, entry), c(SIZE * SIZE);
  std::vector<float> wideA(a.host.begin(), a.host.end()), wideB(b.host.begin(), b.host.end()), wideC(SIZE * SIZE);
  auto onHost = [&] {
    cblas_sgemm(ROW_MAJOR, AS_IS, TRANSPOSED, SIZE, SIZE, SIZE, 1, wideA.data(), SIZE, wideB.data(), SIZE, 0, wideC.data(), SIZE);
  };
  onHost();
  c.host.assign(wideC.begin(), wideC.end());
  using namespace gemm_f16_kernel;
  return compare(c, onHost, [&] { check(launch(Problem::gemm(SIZE, SIZE, SIZE), {a.device, b.device, c.device}).error); });
}
