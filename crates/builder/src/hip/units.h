// ---- Which lane holds what ----
//
// A wave multiplies an m x n block at once. Lane `l` supplies row `l % m` of A and `feeds` columns of B, at the values
// of k that belong to its group, and receives sums in that same row. B is always the instruction's first operand, which
// makes a lane's sums neighbours in a row of C, in runs of `run`.

template <int size, int sum_run>
struct Mfma {
  static constexpr int lanes = 64, m = size, n = size, groups = 64 / size, feeds = 1, run = sum_run;
  static WAVELIFT_DEVICE u32 column(u32 lane, int) { return lane % size; }
  static WAVELIFT_DEVICE u32 sum_column(u32 lane, int i) { return (i / run * groups + lane / size) * run + i % run; }
};

// Both halves of the wave hold all of A and B, and alternate columns of C. Feeding B out of order makes those runs.
struct Wmma11 {
  static constexpr int lanes = 32, m = 16, n = 16, groups = 1, feeds = 1, run = 4;
  static WAVELIFT_DEVICE u32 column(u32 lane, int) { return (lane & 8) + lane % 2 * 4 + lane / 2 % 4; }
  static WAVELIFT_DEVICE u32 sum_column(u32 lane, int i) { return i / 4 * 8 + lane / 16 * 4 + i % 4; }
};

struct Wmma12 {
  static constexpr int lanes = 32, m = 16, n = 16, groups = 2, feeds = 1, run = 4;
  static WAVELIFT_DEVICE u32 column(u32 lane, int) { return lane % 16; }
  static WAVELIFT_DEVICE u32 sum_column(u32 lane, int i) { return lane / 16 * 8 + i; }
};

// No matrix instruction: each lane works out four sums of its own.
template <int wave_size>
struct Lanewise {
  static constexpr int lanes = wave_size, m = 8, n = lanes / 2, groups = 1, feeds = 4, run = 4;
  static WAVELIFT_DEVICE u32 column(u32 lane, int feed) { return lane / 8 * 4 + feed; }
  static WAVELIFT_DEVICE u32 sum_column(u32 lane, int i) { return column(lane, i); }
};

// A tf32 number is exactly the sum of two bf16 numbers.
template <int count>
struct Bfloat16Pair {
  Vector<__bf16, count> high, low;

  WAVELIFT_DEVICE Bfloat16Pair(Vector<float, count> x) {
    using Words = Vector<u32, count>;
    using Floats = Vector<float, count>;
    const Words bits = Words(x), rest = Words(Floats(bits & 0xffffe000) - Floats(bits & 0xffff0000));
    high = Vector<__bf16, count>(__builtin_convertvector(bits >> 16, Vector<u16, count>));
    low = Vector<__bf16, count>(__builtin_convertvector(rest >> 16, Vector<u16, count>));
  }
};
