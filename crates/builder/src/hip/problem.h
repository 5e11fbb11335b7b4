// ---- The host's side ----

// Sizes, for each group. Spatial sizes are outermost first, and only as many as the kernel has dimensions are read.
struct Problem {
  int groups = 1, batch = 1, channels = 1, filters = 1;  // G, N, C and K
  int image[3] = {1, 1, 1}, filter[3] = {1, 1, 1}, stride[3] = {1, 1, 1}, dilation[3] = {1, 1, 1};
  int pad_before[3] = {}, pad_after[3] = {};
  // Optional strides in elements of the input, the weights, the output and the extra inputs (of a GEMM: A, B, C and
  // the extra inputs), in the order of `Kernel::axes`. A tensor whose strides are all 0 is packed in its layout.
  long long strides[4][6] = {};

  static Problem gemm(int m, int n, int k, int batch = 1) { return {batch, m, k, n}; }
};

// Device pointers, and the numbers that fused operations use.
struct Arguments {
  const void *a, *b;
  void* result;
  const void* extras[5] = {};
  double alpha = 1, beta = 1, low = 0, high = __builtin_inf(), epsilon = 1e-5;
};

struct Status {
  hipError_t error = hipSuccess;
  const char* reason = "";
  explicit operator bool() const { return error == hipSuccess; }
};

enum class Direction { forward, backward_data, backward_weight };
enum class Filter { any, unit, unit_unstrided, three };

struct Kernel {
  const char *name, *target;
  void (*function)(Plan);
  Direction direction;
  Filter filter;
  int rank, extras;
  const char *axes[4], *layouts[4];
  int element_bytes, result_bytes;
  int block, tile_m, tile_n;
  int widths[3];    // of vectors in A, B and C
  bool along_k[2];  // whether those of A and B run along k
};

namespace detail {

using Size = long long;
constexpr Size limit = Size(1) << 31;

inline Status refuse(const char* reason) { return {hipErrorInvalidValue, reason}; }
inline Status status_of(hipError_t error) { return {error, error == hipSuccess ? "" : hipGetErrorString(error)}; }
// Stops growing above the limit, so that it cannot overflow.
inline Size times(Size a, Size b) { return b != 0 && a > limit / b ? limit + 1 : a * b; }

inline Divisor divisor(Size value) {
  if (value == 0) value = 1;
  u32 shift = 0;
  while ((Size(1) << shift) < value) shift++;
  return {u32(value), u32((((1ull << shift) - value) << 32) / value + 1), shift};
}

// A tensor's axes: the group, the batch or the filter, the channel, then space. Strides are in bytes.
struct Shape {
  Size length[6], stride[6], bytes;
};

inline Shape shape_of(const Kernel& kernel, int tensor, const Size* lengths, const Size* strides, int element_bytes) {
  const char *axes = kernel.axes[tensor], *layout = kernel.layouts[tensor];
  Shape shape{{}, {}, element_bytes};
  bool is_packed = true;
  for (int i = 0; axes[i]; i++) is_packed &= strides[i] == 0;
  Size packed = 1;
  for (int letter = __builtin_strlen(layout); letter-- > 0;) {
    const int i = __builtin_strchr(axes, layout[letter]) - axes;
    shape.stride[i] = packed;
    packed = times(packed, lengths[i]);
  }
  for (int i = 0; axes[i]; i++) {
    shape.length[i] = lengths[i];
    shape.stride[i] = times(is_packed ? shape.stride[i] : strides[i] < 0 ? limit : strides[i], element_bytes);
    shape.bytes += times(lengths[i] - 1, shape.stride[i]);
  }
  return shape;
}

// Whether vectors of `width` elements along one axis are whole, contiguous and aligned.
inline bool allows_vectors(const Shape& shape, int axis, int width, int element_bytes, const void* data) {
  const int alignment = lesser(width * element_bytes, 16);
  bool allows = shape.stride[axis] == element_bytes && shape.length[axis] % width == 0 && (unsigned long long)data % alignment == 0;
  for (int i = 0; i < 6; i++) allows &= i == axis || shape.length[i] <= 1 || shape.stride[i] % alignment == 0;
  return allows || width == 1;
}

inline int result_of(const Kernel& kernel) {
  return kernel.direction == Direction::forward ? 2 : kernel.direction == Direction::backward_data ? 0 : 1;
}

// The input, the weights, the output and the extra inputs.
inline Status shapes_of(const Kernel& kernel, const Problem& p, Shape (&shapes)[4]) {
  if (p.groups < 1 || p.batch < 1 || p.channels < 1 || p.filters < 1) return refuse("every size must be at least 1");
  Size lengths[3][6] = {{p.groups, p.batch, p.channels}, {p.groups, p.filters, p.channels}, {p.groups, p.batch, p.filters}};
  for (int d = 0; d < kernel.rank; d++) {
    if (p.image[d] < 1 || p.filter[d] < 1 || p.stride[d] < 1 || p.dilation[d] < 1 || p.pad_before[d] < 0 || p.pad_after[d] < 0) {
      return refuse("sizes, strides and dilations must be at least 1, and padding at least 0");
    }
    const Size padded = Size(p.image[d]) + p.pad_before[d] + p.pad_after[d], window = Size(p.filter[d] - 1) * p.dilation[d] + 1;
    if (padded >= limit) return refuse("the padded image is too large");
    if (window > padded) return refuse("the dilated filter is larger than the padded image");
    const bool is_unit = p.filter[d] == 1 && padded == p.image[d];
    if (kernel.filter == Filter::unit && !is_unit) return refuse("this kernel needs a filter of size 1 and no padding");
    if (kernel.filter == Filter::unit_unstrided && !(is_unit && p.stride[d] == 1)) {
      return refuse("this kernel needs a filter of size 1, a stride of 1 and no padding");
    }
    if (kernel.filter == Filter::three && (p.filter[d] != 3 || p.channels != 1)) {
      return refuse("this kernel needs a filter of size 3 and one channel");
    }
    lengths[0][3 + d] = p.image[d], lengths[1][3 + d] = p.filter[d], lengths[2][3 + d] = (padded - window) / p.stride[d] + 1;
  }
  const int result = result_of(kernel);
  for (int t = 0; t < 4; t++) {
    const int like = t == 3 ? result : t;
    shapes[t] = shape_of(kernel, t, lengths[like], p.strides[t], like == result ? kernel.result_bytes : kernel.element_bytes);
    Size elements = 1;
    for (int i = 0; i < 3 + kernel.rank; i++) elements = times(elements, lengths[like][i]);
    // The margin keeps an index below 2^31 after it is rounded up to whole tiles.
    if (shapes[t].bytes > limit || elements > limit - (1 << 20)) return refuse("a tensor is over 2 GiB, or has a negative stride");
  }
  return {};
}

}  // namespace detail
