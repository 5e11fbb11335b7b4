// ---- Bits and numbers ----

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
template <class T, int count>
using Vector = T __attribute__((ext_vector_type(count)));

// Data on its way between memories. Whole dwords keep the compiler from unpacking it.
template <int bytes> struct Words { using Type = Vector<u32, bytes / 4>; };
template <> struct Words<4> { using Type = u32; };
template <> struct Words<2> { using Type = u16; };
template <> struct Words<1> { using Type = u8; };
template <int bytes> using Bits = typename Words<bytes>::Type;

constexpr int lesser(int a, int b) { return a < b ? a : b; }

template <class T>
WAVELIFT_DEVICE T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }
WAVELIFT_DEVICE float root(float x) { return __builtin_sqrtf(x); }
WAVELIFT_DEVICE double root(double x) { return __builtin_sqrt(x); }

// How a tensor stores its elements. Writing rounds to nearest even; 8-bit and integer types saturate.
template <class T>
struct Native {
  using Stored = T;
  static WAVELIFT_DEVICE T read(T x) { return x; }
  static WAVELIFT_DEVICE T write(T x) { return x; }
};

struct Bfloat16 {
  using Stored = u16;
  static WAVELIFT_DEVICE float read(u16 x) { return __builtin_bit_cast(float, u32(x) << 16); }
  static WAVELIFT_DEVICE u16 write(float x) { return __builtin_bit_cast(u16, __bf16(x)); }
};

template <class T, int largest>
struct Integer {
  using Stored = T;
  static WAVELIFT_DEVICE int read(T x) { return x; }
  static WAVELIFT_DEVICE T write(int x) { return clamp(x, -largest - 1, largest); }
  static WAVELIFT_DEVICE T write(double x) { return T(__builtin_rint(clamp<double>(x, -largest - 1, largest))); }
};

// The hardware converts to its own encoding, FNUZ or OCP.
template <int exponent_bits, int largest>
struct Float8 {
  using Stored = u8;
  static WAVELIFT_DEVICE float read(u8 x) {
    if constexpr (exponent_bits == 4) return __builtin_amdgcn_cvt_f32_fp8(x, 0);
    else return __builtin_amdgcn_cvt_f32_bf8(x, 0);
  }
  static WAVELIFT_DEVICE u8 write(float x) {
    x = clamp<float>(x, -largest, largest);
    if constexpr (exponent_bits == 4) return __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false);
    else return __builtin_amdgcn_cvt_pk_bf8_f32(x, x, 0, false);
  }
};

// A tensor behind a buffer descriptor. Reading at `nowhere`, or anywhere else outside, gives zeros without a branch.
constexpr u32 nowhere = 1u << 31;

template <int bytes>
WAVELIFT_DEVICE Bits<bytes> read_or_zero(const void* tensor, u32 tensor_bytes, u32 offset) {
#if defined(__GFX9__)
  constexpr int format = 0x00020000;
#elif defined(__GFX10__)
  constexpr int format = 0x31014000;
#else
  constexpr int format = 0x31004000;
#endif
  const auto buffer = __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(tensor), 0, tensor_bytes, format);
  if constexpr (bytes == 1) return __builtin_amdgcn_raw_buffer_load_b8(buffer, offset, 0, 0);
  else if constexpr (bytes == 2) return __builtin_amdgcn_raw_buffer_load_b16(buffer, offset, 0, 0);
  else if constexpr (bytes == 4) return __builtin_amdgcn_raw_buffer_load_b32(buffer, offset, 0, 0);
  else if constexpr (bytes == 8) return __builtin_amdgcn_raw_buffer_load_b64(buffer, offset, 0, 0);
  else return __builtin_amdgcn_raw_buffer_load_b128(buffer, offset, 0, 0);
}

// A barrier that orders LDS only, so loads from global memory stay in flight across it.
WAVELIFT_DEVICE void lds_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}
