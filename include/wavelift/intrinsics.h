// Functions that nvcc always declares and HIP does not, under CUDA's names. They are templates, so
// that they give way to the project's own and to any that a later HIP adds.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_INTRINSICS_H
#define WAVELIFT_INTRINSICS_H

#include "runtime.h"

extern "C++" {

#define WAVELIFT_INTRINSIC template <class = void> __device__ __forceinline__

// For a function that HIP has with another result than CUDA's. This one is called in its place.
#define WAVELIFT_CORRECTION WAVELIFT_OWN_OVERLOAD __device__ __forceinline__

namespace wavelift {

template <class T> struct identity { using type = T; };

// For an argument that converts to T and takes no part in deducing it.
template <class T> using converted = typename identity<T>::type;

template <class First, class Second>
using common = typename std::enable_if<std::is_arithmetic<First>::value && std::is_arithmetic<Second>::value,
                                       decltype(First() + Second())>::type;

template <class First, class Second>
using mixed = typename std::enable_if<std::is_integral<Second>::value && !std::is_same<First, Second>::value,
                                      decltype(First() + Second())>::type;

}  // namespace wavelift

// On the host HIP has only min(int, int), to which every float and size_t would be truncated.
// As in CUDA, a NaN loses to a number.
template <class First, class Second> __host__ __device__ inline wavelift::common<First, Second>(min)(First a, Second b) {
  wavelift::common<First, Second> x = a, y = b;
  return y < x || x != x ? y : x;
}

template <class First, class Second> __host__ __device__ inline wavelift::common<First, Second>(max)(First a, Second b) {
  wavelift::common<First, Second> x = a, y = b;
  return y > x || x != x ? y : x;
}

// On the device, clang has a template that takes integers of two types through double.
#define WAVELIFT_MIXED(First)                                                                        \
  template <class Second> __device__ inline wavelift::mixed<First, Second>(min)(First a, Second b) { \
    wavelift::mixed<First, Second> x = a, y = b;                                                     \
    return y < x ? y : x;                                                                            \
  }                                                                                                  \
  template <class Second> __device__ inline wavelift::mixed<First, Second>(max)(First a, Second b) { \
    wavelift::mixed<First, Second> x = a, y = b;                                                     \
    return y > x ? y : x;                                                                            \
  }
WAVELIFT_MIXED(unsigned char)
WAVELIFT_MIXED(short)
WAVELIFT_MIXED(unsigned short)
WAVELIFT_MIXED(int)
WAVELIFT_MIXED(unsigned)
WAVELIFT_MIXED(long)
WAVELIFT_MIXED(unsigned long)
WAVELIFT_MIXED(long long)
WAVELIFT_MIXED(unsigned long long)
#undef WAVELIFT_MIXED

#define WAVELIFT_MIN_MAX(least, greatest, T)                                                   \
  template <class = void> __host__ __device__ inline T least(T a, T b) { return a < b ? a : b; } \
  template <class = void> __host__ __device__ inline T greatest(T a, T b) { return a > b ? a : b; }
WAVELIFT_MIN_MAX(umin, umax, unsigned)
WAVELIFT_MIN_MAX(llmin, llmax, long long)
WAVELIFT_MIN_MAX(ullmin, ullmax, unsigned long long)
#undef WAVELIFT_MIN_MAX

// CUDA's extra maths functions, which it also has on the host.
#define WAVELIFT_HOST_MATHS(single, twice, result)                                  \
  template <class = void> __host__ inline double twice(double x) { return result; } \
  template <class = void> __host__ inline float single(float x) { return float(twice<>(x)); }
WAVELIFT_HOST_MATHS(rsqrtf, rsqrt, 1 / __builtin_sqrt(x))
WAVELIFT_HOST_MATHS(rcbrtf, rcbrt, 1 / __builtin_cbrt(x))
WAVELIFT_HOST_MATHS(normcdff, normcdf, __builtin_erfc(-x * 0.70710678118654752440) / 2)
#undef WAVELIFT_HOST_MATHS

WAVELIFT_INTRINSIC void __trap() { __builtin_trap(); }
WAVELIFT_INTRINSIC void __brkpt() { __builtin_debugtrap(); }

// CUDA has these in device code too, where a status is only ever one that the program passes in.
WAVELIFT_INTRINSIC const char *hipGetErrorString(hipError_t status) { return status == hipSuccess ? "no error" : "error"; }
WAVELIFT_INTRINSIC const char *hipGetErrorName(hipError_t status) { return status == hipSuccess ? "hipSuccess" : "hipError"; }

// HIP's results have the other signedness, which makes `32 - 2 * __popc(x)` huge where it is negative.
WAVELIFT_CORRECTION int __popc(unsigned x) { return __builtin_popcount(x); }
WAVELIFT_CORRECTION int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
WAVELIFT_CORRECTION unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }

// HIP's passes a NaN through.
WAVELIFT_CORRECTION float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }

// HIP has a signed and an unsigned form of these, between which a long cannot choose.
template <class T> __device__ __forceinline__ int __ffs(T x) { return __builtin_ffs(x); }
template <class T> __device__ __forceinline__ int __ffsll(T x) { return __builtin_ffsll(x); }

// CUDA promises only a pause between nothing and twice the time asked for.
WAVELIFT_INTRINSIC void __nanosleep(unsigned) { __builtin_amdgcn_s_sleep(1); }

// Loads and stores with a cache hint. Those that bypass the first-level cache are how programs
// see each other's writes, so they stay coherent across the device.

namespace wavelift {

// The widest unit in which a T can be accessed atomically.
template <class T> using word_of = typename std::conditional<alignof(T) % 8 == 0, unsigned long long,
    typename std::conditional<alignof(T) % 4 == 0, unsigned, unsigned char>::type>::type;

template <int scope, class T> __device__ __forceinline__ T load_coherent(const T *from) {
  word_of<T> words[sizeof(T) / sizeof(word_of<T>)];
  auto *next = (const word_of<T> *)from;
  for (auto &word : words) word = __hip_atomic_load(next++, __ATOMIC_RELAXED, scope);
  T value;
  __builtin_memcpy((void *)&value, words, sizeof(T));
  return value;
}

template <int scope, class T> __device__ __forceinline__ void store_coherent(T *to, converted<T> value) {
  word_of<T> words[sizeof(T) / sizeof(word_of<T>)];
  __builtin_memcpy(words, (const void *)&value, sizeof(T));
  auto *next = (word_of<T> *)to;
  for (auto word : words) __hip_atomic_store(next++, word, __ATOMIC_RELAXED, scope);
}

}  // namespace wavelift

template <class T> __device__ __forceinline__ T __ldca(const T *from) { return *from; }
template <class T> __device__ __forceinline__ T __ldcs(const T *from) { return *from; }
template <class T> __device__ __forceinline__ T __ldlu(const T *from) { return *from; }
template <class T> __device__ __forceinline__ T __ldcg(const T *from) {
  return wavelift::load_coherent<__HIP_MEMORY_SCOPE_AGENT>(from);
}
template <class T> __device__ __forceinline__ T __ldcv(const T *from) {
  return wavelift::load_coherent<__HIP_MEMORY_SCOPE_SYSTEM>(from);
}
template <class T> __device__ __forceinline__ void __stwb(T *to, wavelift::converted<T> value) { *to = value; }
template <class T> __device__ __forceinline__ void __stcs(T *to, wavelift::converted<T> value) { *to = value; }
template <class T> __device__ __forceinline__ void __stcg(T *to, wavelift::converted<T> value) {
  wavelift::store_coherent<__HIP_MEMORY_SCOPE_AGENT>(to, value);
}
template <class T> __device__ __forceinline__ void __stwt(T *to, wavelift::converted<T> value) {
  wavelift::store_coherent<__HIP_MEMORY_SCOPE_SYSTEM>(to, value);
}

// The copy is done at once, so there is nothing to wait for. Its last `zeros` bytes are cleared.
WAVELIFT_INTRINSIC void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
  __builtin_memcpy(to, from, bytes - zeros);
  __builtin_memset((char *)to + bytes - zeros, 0, zeros);
}
WAVELIFT_INTRINSIC void __pipeline_commit() {}
WAVELIFT_INTRINSIC void __pipeline_wait_prior(size_t) {}

// Atomics for one block. Those for the whole device are at least as strong.
#define WAVELIFT_BLOCK_ATOMIC(name, wider)                                                  \
  template <class T, class... Values> __device__ __forceinline__ T name(T *at, Values... values) { \
    return wider(at, T(values)...);                                                         \
  }
WAVELIFT_BLOCK_ATOMIC(atomicAdd_block, atomicAdd)
WAVELIFT_BLOCK_ATOMIC(atomicSub_block, atomicSub)
WAVELIFT_BLOCK_ATOMIC(atomicMin_block, atomicMin)
WAVELIFT_BLOCK_ATOMIC(atomicMax_block, atomicMax)
WAVELIFT_BLOCK_ATOMIC(atomicAnd_block, atomicAnd)
WAVELIFT_BLOCK_ATOMIC(atomicOr_block, atomicOr)
WAVELIFT_BLOCK_ATOMIC(atomicXor_block, atomicXor)
WAVELIFT_BLOCK_ATOMIC(atomicInc_block, atomicInc)
WAVELIFT_BLOCK_ATOMIC(atomicDec_block, atomicDec)
WAVELIFT_BLOCK_ATOMIC(atomicExch_block, atomicExch)
WAVELIFT_BLOCK_ATOMIC(atomicCAS_block, atomicCAS)
#undef WAVELIFT_BLOCK_ATOMIC

WAVELIFT_INTRINSIC unsigned atomicInc_system(unsigned *at, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(at, limit, __ATOMIC_RELAXED, "");
}

WAVELIFT_INTRINSIC unsigned atomicDec_system(unsigned *at, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(at, limit, __ATOMIC_RELAXED, "");
}

// Addresses within shared memory, as inline PTX uses them.

WAVELIFT_INTRINSIC size_t __cvta_generic_to_shared(const void *pointer) {
  return unsigned(size_t((const __attribute__((address_space(3))) char *)pointer));
}

WAVELIFT_INTRINSIC void *__cvta_shared_to_generic(size_t address) {
  return (char *)(__attribute__((address_space(3))) char *)address;
}

WAVELIFT_INTRINSIC size_t __cvta_generic_to_global(const void *pointer) { return size_t(pointer); }
WAVELIFT_INTRINSIC void *__cvta_global_to_generic(size_t address) { return (void *)address; }

}  // extern "C++"

#endif
