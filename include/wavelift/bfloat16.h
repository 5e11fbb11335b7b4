// Stands in for cuda_bf16.h: HIP's bfloat16 type, and what CUDA has for it beyond that.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_BFLOAT16_H
#define WAVELIFT_BFLOAT16_H

#include "half.h"

#include <hip/hip_bf16.h>

#define WAVELIFT_CONVERSION template <class = void> __host__ __device__ inline

WAVELIFT_CONVERSION __hip_bfloat162 make_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) { return {x, y}; }
WAVELIFT_CONVERSION __hip_bfloat16 __float2bfloat16_rn(float x) { return __float2bfloat16(x); }
WAVELIFT_CONVERSION __hip_bfloat162 __floats2bfloat162_rn(float x, float y) {
  return {__float2bfloat16(x), __float2bfloat16(y)};
}
WAVELIFT_CONVERSION __hip_bfloat162 __float2bfloat162_rn(float x) { return __floats2bfloat162_rn(x, x); }

namespace wavelift {

// A bfloat16 is the high half of a float.
WAVELIFT_CONVERSION __hip_bfloat16 truncate_to_bfloat16(float x, bool away_from_zero) {
  if (x != x) return __float2bfloat16(x);
  unsigned bits = __builtin_bit_cast(unsigned, x);
  return __ushort_as_bfloat16((bits >> 16) + (away_from_zero && (bits & 0xffff)));
}

}  // namespace wavelift

WAVELIFT_CONVERSION __hip_bfloat16 __float2bfloat16_rz(float x) { return wavelift::truncate_to_bfloat16(x, false); }
WAVELIFT_CONVERSION __hip_bfloat16 __float2bfloat16_ru(float x) { return wavelift::truncate_to_bfloat16(x, x > 0); }
WAVELIFT_CONVERSION __hip_bfloat16 __float2bfloat16_rd(float x) { return wavelift::truncate_to_bfloat16(x, x < 0); }

#undef WAVELIFT_CONVERSION

#ifdef __HIP__

WAVELIFT_TO_INTEGER(__hip_bfloat16, short, __bfloat162short_rn, __bfloat162short_rz, __bfloat162short_rd, __bfloat162short_ru)
WAVELIFT_TO_INTEGER(__hip_bfloat16, unsigned short, __bfloat162ushort_rn, __bfloat162ushort_rz, __bfloat162ushort_rd, __bfloat162ushort_ru)
WAVELIFT_TO_INTEGER(__hip_bfloat16, int, __bfloat162int_rn, __bfloat162int_rz, __bfloat162int_rd, __bfloat162int_ru)
WAVELIFT_TO_INTEGER(__hip_bfloat16, unsigned, __bfloat162uint_rn, __bfloat162uint_rz, __bfloat162uint_rd, __bfloat162uint_ru)
WAVELIFT_TO_INTEGER(__hip_bfloat16, long long, __bfloat162ll_rn, __bfloat162ll_rz, __bfloat162ll_rd, __bfloat162ll_ru)
WAVELIFT_TO_INTEGER(__hip_bfloat16, unsigned long long, __bfloat162ull_rn, __bfloat162ull_rz, __bfloat162ull_rd, __bfloat162ull_ru)
WAVELIFT_FROM_INTEGER(__hip_bfloat16, __float2bfloat16, short, __short2bfloat16_rz, __short2bfloat16_rd, __short2bfloat16_ru)
WAVELIFT_FROM_INTEGER(__hip_bfloat16, __float2bfloat16, unsigned short, __ushort2bfloat16_rz, __ushort2bfloat16_rd, __ushort2bfloat16_ru)
WAVELIFT_FROM_INTEGER(__hip_bfloat16, __float2bfloat16, int, __int2bfloat16_rz, __int2bfloat16_rd, __int2bfloat16_ru)
WAVELIFT_FROM_INTEGER(__hip_bfloat16, __float2bfloat16, unsigned, __uint2bfloat16_rz, __uint2bfloat16_rd, __uint2bfloat16_ru)
WAVELIFT_FROM_INTEGER(__hip_bfloat16, __float2bfloat16, long long, __ll2bfloat16_rz, __ll2bfloat16_rd, __ll2bfloat16_ru)
WAVELIFT_FROM_INTEGER(__hip_bfloat16, __float2bfloat16, unsigned long long, __ull2bfloat16_rz, __ull2bfloat16_rd, __ull2bfloat16_ru)
WAVELIFT_INTRINSIC signed char __bfloat162char_rz(__hip_bfloat16 x) { return wavelift::saturate_to<signed char>(truncf(x)); }
WAVELIFT_INTRINSIC unsigned char __bfloat162uchar_rz(__hip_bfloat16 x) { return wavelift::saturate_to<unsigned char>(truncf(x)); }
WAVELIFT_INTRINSIC __hip_bfloat16 __short2bfloat16_rn(short x) { return __float2bfloat16(wavelift::Bracket(x).odd()); }
WAVELIFT_INTRINSIC __hip_bfloat16 __ushort2bfloat16_rn(unsigned short x) { return __float2bfloat16(wavelift::Bracket(x).odd()); }
WAVELIFT_INTRINSIC __hip_bfloat16 __int2bfloat16_rn(int x) { return __float2bfloat16(wavelift::Bracket(x).odd()); }
WAVELIFT_INTRINSIC __hip_bfloat16 __uint2bfloat16_rn(unsigned x) { return __float2bfloat16(wavelift::Bracket(x).odd()); }
WAVELIFT_INTRINSIC __hip_bfloat16 __ll2bfloat16_rn(long long x) { return __float2bfloat16(wavelift::Bracket(x).odd()); }
WAVELIFT_INTRINSIC __hip_bfloat16 __ull2bfloat16_rn(unsigned long long x) { return __float2bfloat16(wavelift::Bracket(x).odd()); }

WAVELIFT_INTRINSIC __hip_bfloat16 atomicAdd(__hip_bfloat16 *at, __hip_bfloat16 value) {
  return wavelift::atomic_add_in_word(at, value);
}
WAVELIFT_INTRINSIC __hip_bfloat162 atomicAdd(__hip_bfloat162 *at, __hip_bfloat162 value) {
  return wavelift::atomic_add_in_word(at, value);
}

#endif

#endif
