// Stands in for cuda_fp16.h: HIP's half type, and what CUDA has for it beyond that.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_HALF_H
#define WAVELIFT_HALF_H

#include "runtime.h"

#ifndef __HIPCC_RTC__
#include <hip/hip_fp16.h>
#endif

#ifdef __HIP__

namespace wavelift {

// Adds to a 16-bit or 32-bit value by swapping the word that holds it. HIP's unsafeAtomicAdd is
// faster, but can lose updates to host or peer memory.
template <class T> __device__ inline T atomic_add_in_word(T *at, T value) {
  size_t offset = size_t(at) % 4;
  unsigned *word = (unsigned *)((char *)at - offset);
  unsigned seen = __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT), next;
  unsigned mask = ~0u >> (32 - 8 * sizeof(T)) << 8 * offset;
  T old;
  do {
    unsigned bits = seen >> 8 * offset;
    __builtin_memcpy((void *)&old, &bits, sizeof(T));
    T sum = old + value;
    __builtin_memcpy(&bits, (const void *)&sum, sizeof(T));
    next = (seen & ~mask) | (bits << 8 * offset & mask);
  } while (!__hip_atomic_compare_exchange_weak(word, &seen, next, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                               __HIP_MEMORY_SCOPE_AGENT));
  return old;
}

// PyTorch builds with the conversions from __half turned off.
__device__ inline float to_float(__half x) { return __half2float(x); }
template <class Small> __device__ inline float to_float(Small x) { return x; }

// `whole` has been rounded already. A NaN gives 0, and what does not fit gives the nearest limit.
template <class T> __device__ inline T saturate_to(float whole) {
  constexpr T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
  return whole != whole ? 0 : whole <= float(low) ? low : whole >= float(high) ? high : T(whole);
}

// The floats on either side of an integer, which are equal if it is one.
struct Bracket {
  float below, above;
  template <class T> __device__ explicit Bracket(T x)
      : below(x < 1 ? __ll2float_rd(x) : __ull2float_rd(x)), above(x < 1 ? __ll2float_ru(x) : __ull2float_ru(x)) {}
  __device__ float toward_zero() const { return below < 0 ? above : below; }
  // Rounding the odd one to a narrower type is the same as rounding the integer.
  __device__ float odd() const { return __float_as_uint(below) & 1 ? below : above; }
};

}  // namespace wavelift

// The conversions between `Small` and the integer type T, but for the one from T to nearest.
#define WAVELIFT_TO_INTEGER(Small, T, rn, rz, rd, ru)                                                   \
  WAVELIFT_CORRECTION T rn(Small x) { return wavelift::saturate_to<T>(rintf(wavelift::to_float(x))); }  \
  WAVELIFT_CORRECTION T rz(Small x) { return wavelift::saturate_to<T>(truncf(wavelift::to_float(x))); } \
  WAVELIFT_CORRECTION T rd(Small x) { return wavelift::saturate_to<T>(floorf(wavelift::to_float(x))); } \
  WAVELIFT_CORRECTION T ru(Small x) { return wavelift::saturate_to<T>(ceilf(wavelift::to_float(x))); }
#define WAVELIFT_FROM_INTEGER(Small, from_float, T, rz, rd, ru)                                    \
  WAVELIFT_CORRECTION Small rz(T x) { return from_float##_rz(wavelift::Bracket(x).toward_zero()); } \
  WAVELIFT_CORRECTION Small rd(T x) { return from_float##_rd(wavelift::Bracket(x).below); }        \
  WAVELIFT_CORRECTION Small ru(T x) { return from_float##_ru(wavelift::Bracket(x).above); }

// HIP's conversions ignore the rounding in their names.
WAVELIFT_TO_INTEGER(__half, short, __half2short_rn, __half2short_rz, __half2short_rd, __half2short_ru)
WAVELIFT_TO_INTEGER(__half, unsigned short, __half2ushort_rn, __half2ushort_rz, __half2ushort_rd, __half2ushort_ru)
WAVELIFT_TO_INTEGER(__half, int, __half2int_rn, __half2int_rz, __half2int_rd, __half2int_ru)
WAVELIFT_TO_INTEGER(__half, unsigned, __half2uint_rn, __half2uint_rz, __half2uint_rd, __half2uint_ru)
WAVELIFT_TO_INTEGER(__half, long long, __half2ll_rn, __half2ll_rz, __half2ll_rd, __half2ll_ru)
WAVELIFT_TO_INTEGER(__half, unsigned long long, __half2ull_rn, __half2ull_rz, __half2ull_rd, __half2ull_ru)
WAVELIFT_FROM_INTEGER(__half, __float2half, short, __short2half_rz, __short2half_rd, __short2half_ru)
WAVELIFT_FROM_INTEGER(__half, __float2half, unsigned short, __ushort2half_rz, __ushort2half_rd, __ushort2half_ru)
WAVELIFT_FROM_INTEGER(__half, __float2half, int, __int2half_rz, __int2half_rd, __int2half_ru)
WAVELIFT_FROM_INTEGER(__half, __float2half, unsigned, __uint2half_rz, __uint2half_rd, __uint2half_ru)
WAVELIFT_FROM_INTEGER(__half, __float2half, long long, __ll2half_rz, __ll2half_rd, __ll2half_ru)
WAVELIFT_FROM_INTEGER(__half, __float2half, unsigned long long, __ull2half_rz, __ull2half_rd, __ull2half_ru)
WAVELIFT_INTRINSIC signed char __half2char_rz(__half x) { return wavelift::saturate_to<signed char>(truncf(__half2float(x))); }
WAVELIFT_INTRINSIC unsigned char __half2uchar_rz(__half x) { return wavelift::saturate_to<unsigned char>(truncf(__half2float(x))); }

// A comparison of pairs, as 0xffff in each half where it holds. These serve bfloat16 too.
#define WAVELIFT_MASK(name, compare)                                                  \
  template <class Pair> __device__ inline unsigned name(Pair a, Pair b) {             \
    return (compare(a.x, b.x) ? 0xffffu : 0) | (compare(a.y, b.y) ? 0xffff0000u : 0); \
  }
WAVELIFT_MASK(__heq2_mask, __heq)
WAVELIFT_MASK(__hequ2_mask, __hequ)
WAVELIFT_MASK(__hne2_mask, __hne)
WAVELIFT_MASK(__hneu2_mask, __hneu)
WAVELIFT_MASK(__hle2_mask, __hle)
WAVELIFT_MASK(__hleu2_mask, __hleu)
WAVELIFT_MASK(__hge2_mask, __hge)
WAVELIFT_MASK(__hgeu2_mask, __hgeu)
WAVELIFT_MASK(__hlt2_mask, __hlt)
WAVELIFT_MASK(__hltu2_mask, __hltu)
WAVELIFT_MASK(__hgt2_mask, __hgt)
WAVELIFT_MASK(__hgtu2_mask, __hgtu)
#undef WAVELIFT_MASK

WAVELIFT_INTRINSIC __half atomicAdd(__half *at, __half value) { return wavelift::atomic_add_in_word(at, value); }
WAVELIFT_INTRINSIC __half2 atomicAdd(__half2 *at, __half2 value) { return wavelift::atomic_add_in_word(at, value); }

template <class = void> __host__ __device__ inline __half __double2half(double value) {
  return __half(__half_raw{{_Float16(value)}});
}

WAVELIFT_INTRINSIC __half htanh(__half x) { return __float2half(tanhf(__half2float(x))); }
WAVELIFT_INTRINSIC __half2 h2tanh(__half2 x) { return __half2(htanh(x.x), htanh(x.y)); }
WAVELIFT_INTRINSIC __half htanh_approx(__half x) { return htanh(x); }
WAVELIFT_INTRINSIC __half2 h2tanh_approx(__half2 x) { return h2tanh(x); }
WAVELIFT_INTRINSIC __half __hfma_relu(__half a, __half b, __half c) {
  return __hmax_nan(__hfma(a, b, c), __float2half(0));
}
WAVELIFT_INTRINSIC __half2 __hfma2_relu(__half2 a, __half2 b, __half2 c) {
  return __half2(__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y));
}
WAVELIFT_INTRINSIC __half2 __hmax2(__half2 a, __half2 b) { return __half2(__hmax(a.x, b.x), __hmax(a.y, b.y)); }
WAVELIFT_INTRINSIC __half2 __hmin2(__half2 a, __half2 b) { return __half2(__hmin(a.x, b.x), __hmin(a.y, b.y)); }
WAVELIFT_INTRINSIC __half2 __hmax2_nan(__half2 a, __half2 b) { return __half2(__hmax_nan(a.x, b.x), __hmax_nan(a.y, b.y)); }
WAVELIFT_INTRINSIC __half2 __hmin2_nan(__half2 a, __half2 b) { return __half2(__hmin_nan(a.x, b.x), __hmin_nan(a.y, b.y)); }

// a * b + c, as complex numbers.
WAVELIFT_INTRINSIC __half2 __hcmadd(__half2 a, __half2 b, __half2 c) {
  return __half2(__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y)));
}

#endif

#endif
