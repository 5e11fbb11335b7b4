// Arithmetic with a stated rounding. HIP lacks the directed forms, and its __fadd_rn and kin are plain
// operators, which the compiler may fuse. Each directed result is the nearest one, moved by one step
// if the exact error says so. -ffast-math breaks that.
// SPDX-License-Identifier: MIT OR Apache-2.0
#include "prelude.h"
#if defined(__HIP__) && !defined(WAVELIFT_ROUNDING_H)
#define WAVELIFT_ROUNDING_H

#define WAVELIFT_UNFUSED _Pragma("clang fp contract(off)")

namespace wavelift {

enum class Toward { zero, down, up };

// `error` has the sign of the exact result minus `nearest`.
template <class T, class Error> __device__ inline T directed(T nearest, Error error, Toward to) {
  if (to == Toward::zero) to = __builtin_signbit(nearest) ? Toward::up : Toward::down;
  T limit = to == Toward::up ? __builtin_inff() : -__builtin_inff();
  return (to == Toward::up ? error > 0 : error < 0) ? ::nextafter(nearest, limit) : nearest;
}

// Rounding twice in one direction is rounding once, so a result can be scaled or narrowed afterwards.
__device__ inline double scaled(double x, int exponent, Toward to) {
  double nearest = ::ldexp(x, exponent);
  return directed(nearest, x - ::ldexp(nearest, -exponent), to);
}

template <class T> __device__ inline T narrowed(double x, Toward to) { return directed(T(x), x - T(x), to); }

__device__ inline bool is_ordinary(double x) { return x != 0 && __builtin_isfinite(x); }

// What rounding a + b to nearest loses.
template <class T> __device__ inline T lost_in_sum(T a, T b) {
  WAVELIFT_UNFUSED
  return ::fabs(a) < ::fabs(b) ? a - ((a + b) - b) : b - ((a + b) - a);
}

template <class T> __device__ inline T add(T a, T b, Toward to) {
  WAVELIFT_UNFUSED
  if (a + b == 0 && to == Toward::down) return -(-a - b);
  return directed(a + b, lost_in_sum(a, b), to);
}

template <class T> __device__ inline T multiply(T a, T b, Toward to) {
  WAVELIFT_UNFUSED
  if (sizeof(T) < sizeof(double)) return narrowed<T>(double(a) * b, to);
  if (!is_ordinary(a) || !is_ordinary(b)) return a * b;
  int first, second;
  double x = ::frexp(double(a), &first), y = ::frexp(double(b), &second);
  return scaled(directed(x * y, __builtin_fma(x, y, -(x * y)), to), first + second, to);
}

template <class T> __device__ inline T divide(T a, T b, Toward to) {
  WAVELIFT_UNFUSED
  if (!is_ordinary(a) || !is_ordinary(b)) return a / b;
  int first, second;
  double x = ::frexp(double(a), &first), y = ::frexp(double(b), &second);
  double quotient = directed(x / y, __builtin_fma(-(x / y), y, x) * y, to);
  return narrowed<T>(scaled(quotient, first - second, to), to);
}

template <class T> __device__ inline T square_root(T a, Toward to) {
  if (!is_ordinary(a) || a < 0) return __builtin_sqrt(a);
  int exponent;
  double x = ::frexp(double(a), &exponent);
  x = ::ldexp(x, exponent & 1);
  double root = __builtin_sqrt(x);
  return narrowed<T>(::ldexp(directed(root, __builtin_fma(-root, root, x), to), exponent >> 1), to);
}

// The error is Boldo and Muller's, from "Exact and approximated error of the FMA".
template <class T> __device__ inline T multiply_add(T a, T b, T c, Toward to) {
  WAVELIFT_UNFUSED
  if (!is_ordinary(a) || !is_ordinary(b)) return add(a * b, c, to);
  if (!is_ordinary(c)) return c == 0 ? multiply(a, b, to) : c;
  int first, second, third;
  double x = ::frexp(double(a), &first), y = ::frexp(double(b), &second), z = ::frexp(double(c), &third);
  // A term that lies this many bits below the other counts only by its sign.
  const int exponent = ::max(first + second, third), negligible = -200;
  x = ::ldexp(x, ::max(first + second - exponent, negligible));
  z = ::ldexp(z, ::max(third - exponent, negligible));
  double nearest = __builtin_fma(x, y, z), high = x * y, low = __builtin_fma(x, y, -high);
  if (nearest == 0) return to == Toward::down ? -0.0 : 0.0;
  double error = (((high + (z + low)) - nearest) + lost_in_sum(high, z + low)) + lost_in_sum(z, low);
  return narrowed<T>(scaled(directed(nearest, error, to), exponent, to), to);
}

}  // namespace wavelift

#define WAVELIFT_ROUNDED(name, direction, T, parameters, result) \
  WAVELIFT_INTRINSIC T name parameters {                         \
    const auto to = wavelift::Toward::direction;                 \
    return wavelift::result;                                     \
  }
#define WAVELIFT_DIRECTED(rz, rd, ru, ...) \
  WAVELIFT_ROUNDED(rz, zero, __VA_ARGS__) WAVELIFT_ROUNDED(rd, down, __VA_ARGS__) WAVELIFT_ROUNDED(ru, up, __VA_ARGS__)
WAVELIFT_DIRECTED(__fadd_rz, __fadd_rd, __fadd_ru, float, (float a, float b), add(a, b, to))
WAVELIFT_DIRECTED(__dadd_rz, __dadd_rd, __dadd_ru, double, (double a, double b), add(a, b, to))
WAVELIFT_DIRECTED(__fsub_rz, __fsub_rd, __fsub_ru, float, (float a, float b), add(a, -b, to))
WAVELIFT_DIRECTED(__dsub_rz, __dsub_rd, __dsub_ru, double, (double a, double b), add(a, -b, to))
WAVELIFT_DIRECTED(__fmul_rz, __fmul_rd, __fmul_ru, float, (float a, float b), multiply(a, b, to))
WAVELIFT_DIRECTED(__dmul_rz, __dmul_rd, __dmul_ru, double, (double a, double b), multiply(a, b, to))
WAVELIFT_DIRECTED(__fdiv_rz, __fdiv_rd, __fdiv_ru, float, (float a, float b), divide(a, b, to))
WAVELIFT_DIRECTED(__ddiv_rz, __ddiv_rd, __ddiv_ru, double, (double a, double b), divide(a, b, to))
WAVELIFT_DIRECTED(__frcp_rz, __frcp_rd, __frcp_ru, float, (float a), divide(1.0f, a, to))
WAVELIFT_DIRECTED(__drcp_rz, __drcp_rd, __drcp_ru, double, (double a), divide(1.0, a, to))
WAVELIFT_DIRECTED(__fsqrt_rz, __fsqrt_rd, __fsqrt_ru, float, (float a), square_root(a, to))
WAVELIFT_DIRECTED(__dsqrt_rz, __dsqrt_rd, __dsqrt_ru, double, (double a), square_root(a, to))
WAVELIFT_DIRECTED(__fmaf_rz, __fmaf_rd, __fmaf_ru, float, (float a, float b, float c), multiply_add(a, b, c, to))
WAVELIFT_DIRECTED(__fma_rz, __fma_rd, __fma_ru, double, (double a, double b, double c), multiply_add(a, b, c, to))
WAVELIFT_DIRECTED(__fmaf_ieee_rz, __fmaf_ieee_rd, __fmaf_ieee_ru, float, (float a, float b, float c),
                  multiply_add(a, b, c, to))
#undef WAVELIFT_DIRECTED
#undef WAVELIFT_ROUNDED

WAVELIFT_INTRINSIC float __fmaf_ieee_rn(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

// CUDA never fuses these, which compensated sums rely on.
WAVELIFT_CORRECTION float __fadd_rn(float a, float b) { WAVELIFT_UNFUSED return a + b; }
WAVELIFT_CORRECTION float __fsub_rn(float a, float b) { WAVELIFT_UNFUSED return a - b; }
WAVELIFT_CORRECTION float __fmul_rn(float a, float b) { WAVELIFT_UNFUSED return a * b; }
WAVELIFT_CORRECTION double __dadd_rn(double a, double b) { WAVELIFT_UNFUSED return a + b; }
WAVELIFT_CORRECTION double __dsub_rn(double a, double b) { WAVELIFT_UNFUSED return a - b; }
WAVELIFT_CORRECTION double __dmul_rn(double a, double b) { WAVELIFT_UNFUSED return a * b; }

// HIP's is the hardware's approximation.
WAVELIFT_CORRECTION float __fsqrt_rn(float a) { return __builtin_sqrtf(a); }

#undef WAVELIFT_UNFUSED

#endif
