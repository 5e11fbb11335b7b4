// ---- The implicit GEMM ----
//
// Every operation is C[m][n] = sum over k of A[m][k] * B[n][k], for each group. An index m, n or k is a number whose
// digits are tensor coordinates, so an element's address is a sum of digits times strides. The launcher supplies them.

enum Tensor { A, B, C, D };  // D stands for all the extra inputs of a fused operation

// Divides numbers below 2^31 with a multiplication.
struct Divisor {
  u32 value, magic, shift;

  // Removes the lowest digit from `number`, and returns it.
  WAVELIFT_DEVICE u32 take_digit(u32& number) const {
    const u32 quotient = (u32((unsigned long long)number * magic >> 32) + number) >> shift;
    const u32 digit = number - quotient * value;
    number = quotient;
    return digit;
  }
};

struct Axis {
  Divisor length;
  u32 stride[4];  // bytes, in each Tensor
  u32 step;       // how far it moves the filter's window over the image
};

struct Dimension {
  u32 size;
  Axis plain;       // the batch or the channels
  Axis spatial[3];  // innermost first
};

struct Plan {
  const void *a, *b;
  char* c;
  const char* d[5];
  u32 bytes[2], origin[4], group_stride[4];
  Dimension m, n, k;
  u32 window_origin[3], image[3];
  Divisor tiles_m, tiles_n;
  u32 wide_loads[2], wide_stores;  // whether sizes and addresses allow whole vectors
  double alpha, beta, low, high, epsilon;
};

// What one index adds to an address, and to a position in the image.
struct Point {
  u32 offset, position[3];
};

// The digits of a dimension: `rank` spatial ones, and the plain one inside or outside them.
template <int rank, bool plain_is_inner>
struct Digits {
  static WAVELIFT_DEVICE Point locate(const Dimension& dimension, Tensor tensor, u32 index) {
    Point point{};
    if (plain_is_inner && rank > 0) point.offset = dimension.plain.length.take_digit(index) * dimension.plain.stride[tensor];
#pragma unroll
    for (int d = 0; d < rank; d++) {
      const Axis& axis = dimension.spatial[d];
      const u32 digit = plain_is_inner && d == rank - 1 ? index : axis.length.take_digit(index);
      point.offset += digit * axis.stride[tensor];
      point.position[d] = digit * axis.step;
    }
    if (!plain_is_inner || rank == 0) point.offset += index * dimension.plain.stride[tensor];
    return point;
  }
};

using Channels = Digits<0, true>;
template <int rank> using Pixels = Digits<rank, false>;  // the batch, then the image
template <int rank> using Taps = Digits<rank, true>;     // the filter, then the channels
