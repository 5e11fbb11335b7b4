// CUDA's warp operations, on 32 lanes whatever the hardware's wave size.
//
// A 64-lane wave holds two warps, its low half and its high half. Lane numbers and masks are
// relative to the caller's half. The lanes of a wave run in lockstep, so the lanes named by a mask
// have all arrived whenever CUDA's rules are kept.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_WARP_H
#define WAVELIFT_WARP_H

#include "dpp.h"
#include "runtime.h"

extern "C++" {

namespace wavelift {

// From 0 to 31.
__device__ __forceinline__ unsigned lane() { return __lane_id() % 32; }

// The place in the wave of this warp's lane 0: 0 or 32.
__device__ __forceinline__ unsigned first_lane() { return __lane_id() & 32; }

// The `value` of lane `source` of this warp.
template <class T> __device__ __forceinline__ T read_lane(T value, unsigned source) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, (const void *)&value, sizeof(T));
  for (int &word : words) word = __builtin_amdgcn_ds_bpermute((first_lane() + source) * 4, word);
  __builtin_memcpy((void *)&value, words, sizeof(T));
  return value;
}

// Whether a shuffle's pattern is constant, so that dpp.h can choose an instruction for it.
__device__ __forceinline__ bool is_fixed_shuffle(unsigned amount, int width) {
  return dpp::detail::is_fixed(amount, width) && width <= 32;
}

// A shuffle's result. CUDA has no overloads narrower than int, so such values are promoted.
template <class T> using shuffled = typename std::conditional<
    (std::is_integral<T>::value && sizeof(T) < sizeof(int)), int, T>::type;

}  // namespace wavelift

__device__ __forceinline__ void wavelift_syncwarp(unsigned = ~0u) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Votes

__device__ __forceinline__ unsigned wavelift_ballot_sync(unsigned mask, int predicate) {
  return unsigned(__ballot(predicate) >> wavelift::first_lane()) & mask;
}

__device__ __forceinline__ int wavelift_any_sync(unsigned mask, int predicate) {
  return wavelift_ballot_sync(mask, predicate) != 0;
}

__device__ __forceinline__ int wavelift_all_sync(unsigned mask, int predicate) {
  return !wavelift_any_sync(mask, !predicate);
}

__device__ __forceinline__ int wavelift_uni_sync(unsigned mask, int predicate) {
  return wavelift_any_sync(mask, predicate) == wavelift_all_sync(mask, predicate);
}

__device__ __forceinline__ unsigned wavelift_activemask() { return wavelift_ballot_sync(~0u, 1); }

// Shuffles. `width` cuts the warp into segments. The value may be uninitialised in lanes that no
// one reads, which `maybe_undef` tells the optimiser.

template <class T>
__device__ __forceinline__ wavelift::shuffled<T>
wavelift_shfl_sync(unsigned, __attribute__((maybe_undef)) T value, int source, int width = 32) {
  if (wavelift::is_fixed_shuffle(source, width)) return wavelift::dpp::shuffle(value, source, width);
  return wavelift::read_lane(value, (wavelift::lane() & -width) | (source & (width - 1)));
}

template <class T>
__device__ __forceinline__ wavelift::shuffled<T>
wavelift_shfl_up_sync(unsigned, __attribute__((maybe_undef)) T value, unsigned delta, int width = 32) {
  unsigned self = wavelift::lane();
  delta %= 32;
  if (wavelift::is_fixed_shuffle(delta, width)) return wavelift::dpp::shuffle_up(value, delta, width);
  return wavelift::read_lane(value, (self & (width - 1)) >= delta ? self - delta : self);
}

template <class T>
__device__ __forceinline__ wavelift::shuffled<T>
wavelift_shfl_down_sync(unsigned, __attribute__((maybe_undef)) T value, unsigned delta, int width = 32) {
  unsigned self = wavelift::lane();
  delta %= 32;
  if (wavelift::is_fixed_shuffle(delta, width)) return wavelift::dpp::shuffle_down(value, delta, width);
  return wavelift::read_lane(value, (self & (width - 1)) + delta < unsigned(width) ? self + delta : self);
}

// A lane may read from an earlier segment, but not from a later one.
template <class T>
__device__ __forceinline__ wavelift::shuffled<T>
wavelift_shfl_xor_sync(unsigned, __attribute__((maybe_undef)) T value, int bits, int width = 32) {
  if (wavelift::is_fixed_shuffle(bits, width)) return wavelift::dpp::shuffle_xor(value, bits & 31, width);
  unsigned self = wavelift::lane(), source = self ^ (bits & 31);
  return wavelift::read_lane(value, source <= (self | (width - 1)) ? source : self);
}

// Matches compare bits, so that a NaN matches itself and 0.0 does not match -0.0.

template <class T> __device__ inline unsigned wavelift_match_any_sync(unsigned mask, T value) {
  static_assert(sizeof(T) <= 8, "CUDA matches values of at most 64 bits");
  typename std::conditional<sizeof(T) <= 4, unsigned, unsigned long long>::type bits = 0;
  __builtin_memcpy(&bits, (const void *)&value, sizeof(T));
  unsigned peers = 0;
  // Each round settles the group of the lowest lane left. All lanes stay to be read from.
  for (unsigned left = wavelift_ballot_sync(mask, 1); __any(left != 0);) {
    bool same = bits == wavelift::read_lane(bits, left ? __builtin_ctz(left) : wavelift::lane());
    unsigned group = wavelift_ballot_sync(left, same);
    if (group >> wavelift::lane() & 1) peers = group;
    left &= ~group;
  }
  return peers;
}

template <class T> __device__ inline unsigned wavelift_match_all_sync(unsigned mask, T value, int *all) {
  unsigned present = wavelift_ballot_sync(mask, 1);
  T first = wavelift::read_lane(value, __builtin_ctz(present));
  bool same = true;
  for (unsigned i = 0; i < sizeof(T); i++) same &= ((const char *)&first)[i] == ((const char *)&value)[i];
  *all = wavelift_all_sync(mask, same);
  return *all ? mask : 0;
}

// Reductions

namespace wavelift {

// Combines the values of this warp's active lanes, `present`, lowest first. Both warps of a wave
// go through all its lanes, so each is read with v_readlane.
template <class T, class Combine> __device__ inline T reduce_present(unsigned present, T value, Combine combine) {
  T total = value;
  for (unsigned long long left = __ballot(1); left; left &= left - 1) {
    unsigned source = __builtin_ctzll(left);
    dpp::detail::words<T> next(value);
    for (int &word : next.at) word = __builtin_amdgcn_readlane(word, source);
    if ((source & 32) != first_lane()) continue;
    if (source % 32 == unsigned(__builtin_ctz(present))) total = next.into(value);
    else total = combine(total, next.into(value));
  }
  return total;
}

// Combines the values of the lanes of `mask`, lowest first, and gives each of them the result.
template <class T, class Combine> __device__ __forceinline__ T reduce(unsigned mask, T value, Combine combine) {
  unsigned left = wavelift_ballot_sync(mask, 1);
  if (__all(left == ~0u)) {
#pragma unroll
    for (unsigned bit = 1; bit < 32; bit *= 2) {
      T other = dpp::shuffle_xor(value, bit, 32);
      value = lane() & bit ? combine(other, value) : combine(value, other);
    }
    return value;
  }
  if (__builtin_constant_p(mask) && mask == ~0u) return reduce_present(left, value, combine);
  T total = read_lane(value, __builtin_ctz(left));
  for (left &= left - 1; __any(left != 0); left &= left - 1) {
    T next = read_lane(value, left ? __builtin_ctz(left) : lane());
    if (left) total = combine(total, next);
  }
  return total;
}

}  // namespace wavelift

#define WAVELIFT_REDUCTION(name, T, result)                               \
  __device__ __forceinline__ T name(unsigned mask, T value) {             \
    return wavelift::reduce(mask, value, [](T a, T b) { return T(result); }); \
  }
WAVELIFT_REDUCTION(wavelift_reduce_add_sync, int, unsigned(a) + b)
WAVELIFT_REDUCTION(wavelift_reduce_min_sync, int, a < b ? a : b)
WAVELIFT_REDUCTION(wavelift_reduce_max_sync, int, a > b ? a : b)
WAVELIFT_REDUCTION(wavelift_reduce_add_sync, unsigned, a + b)
WAVELIFT_REDUCTION(wavelift_reduce_min_sync, unsigned, a < b ? a : b)
WAVELIFT_REDUCTION(wavelift_reduce_max_sync, unsigned, a > b ? a : b)
WAVELIFT_REDUCTION(wavelift_reduce_and_sync, unsigned, a & b)
WAVELIFT_REDUCTION(wavelift_reduce_or_sync, unsigned, a | b)
WAVELIFT_REDUCTION(wavelift_reduce_xor_sync, unsigned, a ^ b)
#undef WAVELIFT_REDUCTION

// The forms without a mask, from before CUDA 9

__device__ __forceinline__ unsigned wavelift_ballot(int predicate) { return wavelift_ballot_sync(~0u, predicate); }
__device__ __forceinline__ int wavelift_any(int predicate) { return wavelift_any_sync(~0u, predicate); }
__device__ __forceinline__ int wavelift_all(int predicate) { return wavelift_all_sync(~0u, predicate); }

#define WAVELIFT_UNMASKED(name)                                                              \
  template <class T>                                                                         \
  __device__ __forceinline__ wavelift::shuffled<T> name(__attribute__((maybe_undef)) T value, \
                                                        int lane, int width = 32) {          \
    return name##_sync(~0u, value, lane, width);                                             \
  }
WAVELIFT_UNMASKED(wavelift_shfl)
WAVELIFT_UNMASKED(wavelift_shfl_up)
WAVELIFT_UNMASKED(wavelift_shfl_down)
WAVELIFT_UNMASKED(wavelift_shfl_xor)
#undef WAVELIFT_UNMASKED

}  // extern "C++"

#endif
