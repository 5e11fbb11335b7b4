// The PTX instructions that HIP and SYCL share. Whoever includes this defines WAVELIFT_INLINE, and
// lane, read_lane and converted in the namespace wavelift.
// SPDX-License-Identifier: MIT OR Apache-2.0

namespace wavelift {
namespace ptx {

template <class T> struct is_float : std::is_floating_point<T> {};
template <> struct is_float<_Float16> : std::true_type {};
#ifdef __HIP__
template <> struct is_float<__bf16> : std::true_type {};
#endif

template <class To, class From> WAVELIFT_INLINE To reinterpret(From from, std::true_type) { return (To)from; }
template <class To, class From> WAVELIFT_INLINE To reinterpret(From from, std::false_type) {
  To to = To();
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

// A register. PTX's have no type, so between integer and floating point the bits carry over.
template <class T> struct Reg {
  T value;

  template <class To, class From> static WAVELIFT_INLINE To as(From from) {
    return reinterpret<To>(from, std::integral_constant<bool, is_float<To>::value == is_float<From>::value>());
  }
  WAVELIFT_INLINE Reg() : value() {}
  template <class U> WAVELIFT_INLINE Reg(U from) : value(as<T>(from)) {}
  template <class U> WAVELIFT_INLINE Reg(Reg<U> from) : value(as<T>(from.value)) {}
  template <class U, class = typename std::enable_if<!std::is_class<U>::value>::type>
  WAVELIFT_INLINE operator U() const { return as<U>(value); }
};

template <class T> using Unsigned = typename std::make_unsigned<T>::type;

// T for floating point; for integers, a type in which overflow wraps.
template <class T> using Wrapping = typename std::conditional<is_float<T>::value, T,
    typename std::conditional<sizeof(T) == 8, uint64_t, uint32_t>::type>::type;

template <class T, class Signed, class Other> using BySign = typename std::conditional<std::is_signed<T>::value, Signed, Other>::type;

// The integer of twice T's width.
template <class T> using Wide = typename std::conditional<sizeof(T) == 2, BySign<T, int32_t, uint32_t>,
    typename std::conditional<sizeof(T) == 4, BySign<T, int64_t, uint64_t>, BySign<T, __int128, unsigned __int128>>::type>::type;

using Word = Reg<uint32_t>;

template <class T> constexpr WAVELIFT_INLINE unsigned bits() { return 8 * sizeof(T); }
WAVELIFT_INLINE unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }
template <class T> WAVELIFT_INLINE Unsigned<T> low_bits(unsigned count) {
  return count >= bits<T>() ? Unsigned<T>(-1) : (Unsigned<T>(1) << count) - 1;
}
template <class T, class From> WAVELIFT_INLINE T saturate(From x) {
  constexpr T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
  return x != x ? 0 : x <= From(low) ? low : x >= From(high) ? high : T(x);
}
template <class T> WAVELIFT_INLINE T unit_range(T x) { return x > 1 ? T(1) : x > 0 ? x : T(0); }

template <class T> WAVELIFT_INLINE T extract(T x, unsigned start, unsigned length) {
  if (length == 0) return 0;
  unsigned present = start >= bits<T>() ? 0 : least(length, bits<T>() - start);
  Unsigned<T> field = present ? Unsigned<T>(x) >> start & low_bits<T>(present) : 0;
  bool negative = std::is_signed<T>::value && (x >> least(start + length - 1, bits<T>() - 1) & 1);
  return negative ? field | ~low_bits<T>(present) : field;
}

template <class T> WAVELIFT_INLINE T insert(T field, T base, unsigned start, unsigned length) {
  if (start >= bits<T>()) return base;
  Unsigned<T> mask = low_bits<T>(length) << start;
  return (base & ~mask) | (field << start & mask);
}

// The place of the highest bit that differs from the sign, or all ones.
template <class T> WAVELIFT_INLINE uint32_t highest_bit(T x) {
  uint64_t magnitude = Unsigned<T>(x < T() ? ~x : x);
  return magnitude ? 63 - __builtin_clzll(magnitude) : ~0u;
}

// Each nibble picks a byte; its top bit asks for that byte's sign instead.
WAVELIFT_INLINE uint32_t permute(uint64_t bytes, uint32_t selectors) {
  uint32_t result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    int8_t byte = bytes >> 8 * (selectors & 7);
    result |= uint32_t(uint8_t(selectors & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

WAVELIFT_INLINE uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
#pragma unroll
  for (int row = 0; row < 8; row++)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

WAVELIFT_INLINE uint64_t join(uint32_t low, uint32_t high) { return uint64_t(high) << 32 | low; }

#define WAVELIFT_PTX(name, Result, parameters, ...) \
  template <class T> WAVELIFT_INLINE Reg<Result> name parameters { return Result(__VA_ARGS__); }
#define WAVELIFT_PTX_OF(name, Result, parameters, values, ...) \
  template <class T> WAVELIFT_INLINE Reg<Result> name parameters { T values; return Result(__VA_ARGS__); }
#define WAVELIFT_LIST(...) __VA_ARGS__
#define WAVELIFT_PTX1(name, Result, ...) WAVELIFT_PTX_OF(name, Result, (Reg<T> x), a = x.value, __VA_ARGS__)
#define WAVELIFT_PTX2(name, Result, ...) \
  WAVELIFT_PTX_OF(name, Result, (Reg<T> x, Reg<T> y), WAVELIFT_LIST(a = x.value, b = y.value), __VA_ARGS__)
#define WAVELIFT_PTX3(name, Result, ...)                          \
  WAVELIFT_PTX_OF(name, Result, (Reg<T> x, Reg<T> y, Reg<T> z), \
                  WAVELIFT_LIST(a = x.value, b = y.value, c = z.value), __VA_ARGS__)

// Arithmetic
WAVELIFT_PTX1(mov, T, a)
WAVELIFT_PTX1(neg, T, -Wrapping<T>(a))
WAVELIFT_PTX1(abs, T, a > 0 ? Wrapping<T>(a) : 0 - Wrapping<T>(a))
WAVELIFT_PTX2(add, T, Wrapping<T>(a) + Wrapping<T>(b))
WAVELIFT_PTX2(sub, T, Wrapping<T>(a) - Wrapping<T>(b))
WAVELIFT_PTX2(mul, T, a * b)
WAVELIFT_PTX2(div, T, a / b)
WAVELIFT_PTX2(rem, T, a % b)
WAVELIFT_PTX2(min, T, b < a || a != a ? b : a)
WAVELIFT_PTX2(max, T, b > a || a != a ? b : a)
WAVELIFT_PTX2(add_sat, T, is_float<T>::value ? unit_range<T>(a + b) : T(saturate<int32_t>(int64_t(a) + int64_t(b))))
WAVELIFT_PTX2(sub_sat, T, is_float<T>::value ? unit_range<T>(a - b) : T(saturate<int32_t>(int64_t(a) - int64_t(b))))
WAVELIFT_PTX2(mul_lo, T, Wrapping<T>(a) * Wrapping<T>(b))
WAVELIFT_PTX2(mul_hi, T, Wide<T>(a) * b >> bits<T>())
WAVELIFT_PTX2(mul_wide, Wide<T>, Wide<T>(a) * b)
WAVELIFT_PTX2(mul24_lo, T, int64_t(extract(a, 0, 24)) * extract(b, 0, 24))
WAVELIFT_PTX3(mad_lo, T, add<T>(mul_lo<T>(a, b), c).value)
WAVELIFT_PTX3(mad_hi, T, add<T>(mul_hi<T>(a, b), c).value)
WAVELIFT_PTX(mad_wide, Wide<T>, (Reg<T> a, Reg<T> b, Reg<Wide<T>> c), add<Wide<T>>(mul_wide<T>(a, b), c).value)
WAVELIFT_PTX3(sad, T, add<T>(a < b ? sub<T>(b, a) : sub<T>(a, b), c).value)
WAVELIFT_PTX3(fma, T, __builtin_elementwise_fma(a, b, c))
WAVELIFT_PTX3(mad, T, __builtin_elementwise_fma(a, b, c))

// Arithmetic with the carry flag
template <class T> WAVELIFT_INLINE Reg<T> add_carrying(bool *carry, bool carry_in, Reg<T> a, Reg<T> b) {
  Wide<Unsigned<T>> sum = Wide<Unsigned<T>>(Unsigned<T>(a.value)) + Unsigned<T>(b.value) + carry_in;
  if (carry) *carry = sum >> bits<T>();
  return T(sum);
}
template <class T> WAVELIFT_INLINE Reg<T> sub_carrying(bool *borrow, bool borrow_in, Reg<T> a, Reg<T> b) {
  Wide<Unsigned<T>> difference = Wide<Unsigned<T>>(Unsigned<T>(a.value)) - Unsigned<T>(b.value) - borrow_in;
  if (borrow) *borrow = difference >> bits<T>();
  return T(difference);
}

// Functions, at least as exact as PTX's approximations
template <class T> using Real = typename std::conditional<sizeof(T) == 8, double, float>::type;
WAVELIFT_PTX1(rcp, T, 1 / a)
WAVELIFT_PTX1(sqrt, T, ::sqrt(Real<T>(a)))
WAVELIFT_PTX1(rsqrt, T, 1 / ::sqrt(Real<T>(a)))
WAVELIFT_PTX1(sin, T, ::sinf(a))
WAVELIFT_PTX1(cos, T, ::cosf(a))
WAVELIFT_PTX1(lg2, T, ::log2f(a))
WAVELIFT_PTX1(ex2, T, ::exp2f(a))
WAVELIFT_PTX1(tanh, T, ::tanhf(a))
WAVELIFT_PTX2(copysign, T, __builtin_elementwise_copysign(b, a))

// Bits
WAVELIFT_PTX1(not_, T, std::is_same<T, bool>::value ? !a : ~uint64_t(a))
WAVELIFT_PTX1(cnot, T, !a)
WAVELIFT_PTX2(and_, T, a & b)
WAVELIFT_PTX2(or_, T, a | b)
WAVELIFT_PTX2(xor_, T, a ^ b)
WAVELIFT_PTX1(popc, uint32_t, __builtin_popcountll(a))
WAVELIFT_PTX1(clz, uint32_t, bits<T>() - 1 - highest_bit(a))
WAVELIFT_PTX1(bfind, uint32_t, highest_bit(a))
WAVELIFT_PTX1(bfind_shiftamt, uint32_t, highest_bit(a) == ~0u ? ~0u : bits<T>() - 1 - highest_bit(a))
WAVELIFT_PTX1(brev, T, __builtin_elementwise_bitreverse(a))
WAVELIFT_PTX(shl, T, (Reg<T> a, Word count), count.value >= bits<T>() ? 0 : Wrapping<T>(a.value) << count.value)
WAVELIFT_PTX(shr, T, (Reg<T> a, Word count), count.value < bits<T>() ? T(a.value >> count.value) : T(-(a.value < T())))
WAVELIFT_PTX(bfe, T, (Reg<T> a, Word start, Word length), extract(a.value, start.value & 255, length.value & 255))
WAVELIFT_PTX(bfi, T, (Reg<T> a, Reg<T> b, Word start, Word length), insert(a.value, b.value, start.value & 255, length.value & 255))
WAVELIFT_PTX3(prmt, T, permute(join(a, b), c))
WAVELIFT_PTX(lop3, T, (Word a, Word b, Word c, Word table), look_up(a.value, b.value, c.value, table.value))
WAVELIFT_PTX3(shf_l_wrap, T, join(a, b) << (c & 31) >> 32)
WAVELIFT_PTX3(shf_r_wrap, T, join(a, b) >> (c & 31))
WAVELIFT_PTX3(shf_l_clamp, T, join(a, b) << least(c, 32u) >> 32)
WAVELIFT_PTX3(shf_r_clamp, T, join(a, b) >> least(c, 32u))

// Comparison and selection
WAVELIFT_PTX2(setp_eq, bool, a == b)
WAVELIFT_PTX2(setp_ne, bool, a < b || a > b)
WAVELIFT_PTX2(setp_lt, bool, a < b)
WAVELIFT_PTX2(setp_le, bool, a <= b)
WAVELIFT_PTX2(setp_gt, bool, a > b)
WAVELIFT_PTX2(setp_ge, bool, a >= b)
WAVELIFT_PTX2(setp_lo, bool, a < b)
WAVELIFT_PTX2(setp_ls, bool, a <= b)
WAVELIFT_PTX2(setp_hi, bool, a > b)
WAVELIFT_PTX2(setp_hs, bool, a >= b)
WAVELIFT_PTX(selp, T, (Reg<T> a, Reg<T> b, Reg<bool> first), first.value ? a.value : b.value)

// The .f16x2 form of an instruction.
template <class Instruction, class... Inputs> WAVELIFT_INLINE Word on_halves(Instruction instruction, Inputs... inputs) {
  Reg<uint16_t> low = instruction(uint16_t(Word(inputs).value)...), high = instruction(uint16_t(Word(inputs).value >> 16)...);
  return uint32_t(high.value) << 16 | low.value;
}

// Shuffles. `limits` holds the last lane that may be read, and above it the mask of a segment.
enum class Shuffle { up, down, bfly, idx };

template <Shuffle mode> WAVELIFT_INLINE Word shfl(Word value, Word operand, Word limits, bool *in_range = nullptr) {
  int self = lane(), b = operand.value & 31, segment = limits.value >> 8 & 31;
  int bound = (self & segment) | (limits.value & 31 & ~segment);
  int source = mode == Shuffle::up ? self - b : mode == Shuffle::down ? self + b
             : mode == Shuffle::bfly ? self ^ b : (self & segment) | (b & ~segment);
  bool valid = mode == Shuffle::up ? source >= bound : source <= bound;
  if (in_range) *in_range = valid;
  return read_lane(value.value, valid ? source : self);
}

// Conversions. From floating point to an integer they always saturate.
enum class Round { none, rni, rzi, rmi, rpi };

template <class To, class From> WAVELIFT_INLINE Reg<To> cvt(Reg<From> x) { return To(x.value); }
template <class To, class From> WAVELIFT_INLINE Reg<To> cvt_sat(Reg<From> x) { return saturate<To>(__int128(x.value)); }

template <class From, Round mode> WAVELIFT_INLINE Real<From> rounded(Reg<From> x) {
  Real<From> value = x.value;
  return mode == Round::rni ? ::rint(value) : mode == Round::rzi ? ::trunc(value)
       : mode == Round::rmi ? ::floor(value) : mode == Round::rpi ? ::ceil(value) : value;
}

// Memory
template <class T> WAVELIFT_INLINE T *generic(Reg<uint64_t> address, long offset) {
  return (T *)(address.value + offset);
}

// The instruction's type says nothing of the object's, so these may alias anything.
template <class T> WAVELIFT_INLINE Reg<T> ld(const T *from) {
  T value;
  __builtin_memcpy(&value, __builtin_assume_aligned(from, sizeof(T)), sizeof(T));
  return value;
}
template <class T> WAVELIFT_INLINE void st(T *to, converted<Reg<T>> x) {
  __builtin_memcpy(__builtin_assume_aligned(to, sizeof(T)), &x.value, sizeof(T));
}

}  // namespace ptx
}  // namespace wavelift
