// Eight-bit floating point, converted in software. `__x` holds the bits, as programs expect.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "half.hpp"

namespace wavelift::fp8 {

// e4m3 has no infinity, and one NaN of each sign.
enum format { e4m3, e5m2 };
enum overflow { to_infinity, to_largest };

// Rounds to nearest, ties to even.
inline uint8_t encode(float x, overflow beyond, format kind) {
  if (sycl::isnan(x)) return 0x7f;
  const int fraction_bits = kind == e5m2 ? 2 : 3, largest = kind == e5m2 ? 0x7b : 0x7e, subnormal = kind == e5m2 ? -14 : -6;
  const float size = sycl::fmin(sycl::fabs(x), 1e6f);
  const int exponent = sycl::max(int(sycl::bit_cast<uint32_t>(size) >> 23) - 127, subnormal);
  const int code = ((exponent - subnormal) << fraction_bits) + int(sycl::rint(sycl::ldexp(size, fraction_bits - exponent)));
  return (sycl::signbit(x) ? 0x80 : 0) | (code > largest ? largest + (beyond == to_infinity) : code);
}

inline float decode(uint8_t code, format kind) {
  if (kind == e5m2) return sycl::bit_cast<sycl::half>(uint16_t(code << 8));
  return (code & 0x7f) == 0x7f ? NAN : 256 * float(sycl::bit_cast<sycl::half>(uint16_t((code & 0x80) << 8 | (code & 0x7f) << 7)));
}

template <format kind> struct one {
  uint8_t __x;
  one() = default;
  template <class T, class = decltype(float(std::declval<T>()))> explicit one(T x) : __x(encode(float(x), to_largest, kind)) {}
  explicit operator float() const { return decode(__x, kind); }
  explicit operator double() const { return decode(__x, kind); }
  explicit operator sycl::half() const { return decode(__x, kind); }
  explicit operator bfloat16() const { return decode(__x, kind); }
};

template <format kind> struct two {
  uint16_t __x;
  two() = default;
  template <class Pair, class = decltype(Pair::y)> explicit two(Pair x) : __x(one<kind>(x.x).__x | one<kind>(x.y).__x << 8) {}
  explicit operator float2() const { return {decode(__x, kind), decode(__x >> 8, kind)}; }
  explicit operator half2() const { return narrow<sycl::half>(operator float2()); }
};

template <format kind> struct four {
  uint32_t __x;
  four() = default;
  template <class Pair> explicit four(Pair low, Pair high) : __x(two<kind>(low).__x | uint32_t(two<kind>(high).__x) << 16) {}
  explicit four(float4 x) : four(float2{x.x, x.y}, float2{x.z, x.w}) {}
  explicit operator float4() const { return {decode(__x, kind), decode(__x >> 8, kind), decode(__x >> 16, kind), decode(__x >> 24, kind)}; }
};

}  // namespace wavelift::fp8
