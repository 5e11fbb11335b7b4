// Overloads that settle the types of mixed arguments, which SYCL's maths functions want alike.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <limits>

#include "errors.hpp"

namespace wavelift {

template <class... T> using if_numbers = std::enable_if_t<(std::is_arithmetic_v<T> && ...), int>;

// An index into shared memory. CUDA's addresses there have 32 bits, so a large one counts backwards.
template <class T> auto wrapped(T index) {
  if constexpr (std::is_same_v<T, unsigned>) return int(index);
  else return index;
}

// As in <cmath>, an integer counts as a double.
template <class T> auto real(T x) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return double(x);
  else if constexpr (std::is_floating_point_v<T>) return x;
  else return float(x);
}

#define WAVELIFT_MIXED(name)                             \
  template <class... T> auto name(T... arguments) {      \
    using Real = decltype((real(arguments) + ...));      \
    return sycl::name(Real(real(arguments))...);         \
  }
WAVELIFT_MIXED(atan2)
WAVELIFT_MIXED(copysign)
WAVELIFT_MIXED(fdim)
WAVELIFT_MIXED(fma)
WAVELIFT_MIXED(fmax)
WAVELIFT_MIXED(fmin)
WAVELIFT_MIXED(fmod)
WAVELIFT_MIXED(hypot)
WAVELIFT_MIXED(nextafter)
WAVELIFT_MIXED(remainder)
#undef WAVELIFT_MIXED

// CUDA's pow(float, int) stays a float.
template <class A, class B> auto pow(A base, B exponent) {
  using Real = std::conditional_t<std::is_same_v<B, int>, decltype(real(base)), decltype(real(base) + real(exponent))>;
  return sycl::pow(Real(base), Real(exponent));
}

// Of numbers, in their common type; a NaN loses. The return type leaves other types to other overloads.
template <class A, class B, class Common = decltype(true ? +std::declval<A>() : +std::declval<B>()), if_numbers<Common> = 0>
constexpr Common min(A a, B b) {
  return Common(b) < Common(a) || a != a ? b : a;
}
template <class A, class B, class Common = decltype(true ? +std::declval<A>() : +std::declval<B>()), if_numbers<Common> = 0>
constexpr Common max(A a, B b) {
  return Common(b) > Common(a) || a != a ? b : a;
}

template <class T> void sincos(converted<T> x, T *sine, T *cosine) { *sine = sycl::sin(x), *cosine = sycl::cos(x); }
template <class T> void sincospi(converted<T> x, T *sine, T *cosine) { *sine = sycl::sinpi(x), *cosine = sycl::cospi(x); }

// A call of its own keeps the product from being fused with a sum.
template <class T> T rounded_product(T a, T b) { return a * b; }

// A conversion that saturates, and takes NaN to 0.
template <class To, class From> To saturate(From x) {
  constexpr To low = std::numeric_limits<To>::min(), high = std::numeric_limits<To>::max();
  return x != x ? 0 : x <= From(low) ? low : x >= From(high) ? high : To(x);
}

// Counted from 1; 0 if there is none.
template <class T> int first_set_bit(T x) { return x ? sycl::ctz(x) + 1 : 0; }

template <class T> T reverse_bits(T x) { return __builtin_elementwise_bitreverse(x); }

inline unsigned permute_bytes(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; byte++) result |= (sycl::upsample(high, low) >> 8 * (selectors >> 4 * byte & 7) & 255) << 8 * byte;
  return result;
}

inline unsigned funnel_left(unsigned low, unsigned high, unsigned count) { return sycl::upsample(high, low) << count >> 32; }
inline unsigned funnel_right(unsigned low, unsigned high, unsigned count) { return sycl::upsample(high, low) >> count; }

// `sum` plus the dot product of four bytes, which have the sign of their word.
template <class Word, class Sum> auto dot_of_bytes(Word a, Word b, Sum sum) {
  if constexpr (std::is_class_v<Word>) {
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
  } else {
    using Byte = std::conditional_t<std::is_signed_v<Word>, int8_t, uint8_t>;
    Word total = sum;
    for (int shift = 0; shift < 32; shift += 8) total += Byte(a >> shift) * Byte(b >> shift);
    return total;
  }
}

}  // namespace wavelift
