// PTX instructions as C++ functions, named after them: mad.wide.u32 is mad_wide<uint32_t>.
// The migrator learns from the WAVELIFT_PTX lines which instructions exist.
// SPDX-License-Identifier: MIT OR Apache-2.0
#include "rounding.h"
#if defined(__HIP__) && !defined(WAVELIFT_PTX_H)
#define WAVELIFT_PTX_H

#define WAVELIFT_INLINE __device__ __forceinline__

#include "ptx_values.h"

namespace wavelift {
namespace ptx {

// %globaltimer. The wall clock of every target ticks at 100 MHz.
WAVELIFT_INLINE uint64_t nanoseconds() { return uint64_t(wall_clock64()) * 10; }

// Directed rounding
WAVELIFT_PTX2(add_rz, T, wavelift::add(a, b, Toward::zero))
WAVELIFT_PTX2(add_rm, T, wavelift::add(a, b, Toward::down))
WAVELIFT_PTX2(add_rp, T, wavelift::add(a, b, Toward::up))
WAVELIFT_PTX2(sub_rz, T, wavelift::add(a, -b, Toward::zero))
WAVELIFT_PTX2(sub_rm, T, wavelift::add(a, -b, Toward::down))
WAVELIFT_PTX2(sub_rp, T, wavelift::add(a, -b, Toward::up))
WAVELIFT_PTX2(mul_rz, T, wavelift::multiply(a, b, Toward::zero))
WAVELIFT_PTX2(mul_rm, T, wavelift::multiply(a, b, Toward::down))
WAVELIFT_PTX2(mul_rp, T, wavelift::multiply(a, b, Toward::up))
WAVELIFT_PTX2(div_rz, T, wavelift::divide(a, b, Toward::zero))
WAVELIFT_PTX2(div_rm, T, wavelift::divide(a, b, Toward::down))
WAVELIFT_PTX2(div_rp, T, wavelift::divide(a, b, Toward::up))
WAVELIFT_PTX1(rcp_rz, T, wavelift::divide(T(1), a, Toward::zero))
WAVELIFT_PTX1(rcp_rm, T, wavelift::divide(T(1), a, Toward::down))
WAVELIFT_PTX1(rcp_rp, T, wavelift::divide(T(1), a, Toward::up))
WAVELIFT_PTX1(sqrt_rz, T, wavelift::square_root(a, Toward::zero))
WAVELIFT_PTX1(sqrt_rm, T, wavelift::square_root(a, Toward::down))
WAVELIFT_PTX1(sqrt_rp, T, wavelift::square_root(a, Toward::up))
WAVELIFT_PTX3(fma_rz, T, wavelift::multiply_add(a, b, c, Toward::zero))
WAVELIFT_PTX3(fma_rm, T, wavelift::multiply_add(a, b, c, Toward::down))
WAVELIFT_PTX3(fma_rp, T, wavelift::multiply_add(a, b, c, Toward::up))

// Votes
WAVELIFT_PTX(vote_all, bool, (Reg<bool> p, Word mask = ~0u), wavelift_all_sync(mask.value, p.value))
WAVELIFT_PTX(vote_any, bool, (Reg<bool> p, Word mask = ~0u), wavelift_any_sync(mask.value, p.value))
WAVELIFT_PTX(vote_uni, bool, (Reg<bool> p, Word mask = ~0u), wavelift_uni_sync(mask.value, p.value))
WAVELIFT_PTX(vote_ballot, T, (Reg<bool> p, Word mask = ~0u), wavelift_ballot_sync(mask.value, p.value))
WAVELIFT_PTX(activemask, T, (), wavelift_activemask())
WAVELIFT_PTX(match_any, uint32_t, (Reg<T> a, Word mask), wavelift_match_any_sync(mask.value, a.value))
WAVELIFT_PTX(redux_add, T, (Reg<T> a, Word mask), wavelift_reduce_add_sync(mask.value, a.value))
WAVELIFT_PTX(redux_min, T, (Reg<T> a, Word mask), wavelift_reduce_min_sync(mask.value, a.value))
WAVELIFT_PTX(redux_max, T, (Reg<T> a, Word mask), wavelift_reduce_max_sync(mask.value, a.value))
WAVELIFT_PTX(redux_and, T, (Reg<T> a, Word mask), wavelift_reduce_and_sync(mask.value, a.value))
WAVELIFT_PTX(redux_or, T, (Reg<T> a, Word mask), wavelift_reduce_or_sync(mask.value, a.value))
WAVELIFT_PTX(redux_xor, T, (Reg<T> a, Word mask), wavelift_reduce_xor_sync(mask.value, a.value))

// Address spaces. A global address is a generic one.
WAVELIFT_PTX1(cvta_global, T, a)
WAVELIFT_PTX1(cvta_to_global, T, a)
WAVELIFT_PTX1(cvta_shared, T, size_t(__cvta_shared_to_generic(a)))
WAVELIFT_PTX1(cvta_to_shared, T, __cvta_generic_to_shared((void *)size_t(a)))

#undef WAVELIFT_PTX
#undef WAVELIFT_PTX_OF
#undef WAVELIFT_PTX1
#undef WAVELIFT_PTX2
#undef WAVELIFT_PTX3
#undef WAVELIFT_LIST

// Memory
template <class T> WAVELIFT_INLINE T *shared(Word address, long offset) {
  return (T *)__cvta_shared_to_generic(uint32_t(address.value + offset));
}

template <class T> WAVELIFT_INLINE Reg<T> ld_coherent(const T *from) { return load_coherent<__HIP_MEMORY_SCOPE_SYSTEM>(from); }
template <class T> WAVELIFT_INLINE void st_coherent(T *to, converted<Reg<T>> x) {
  store_coherent<__HIP_MEMORY_SCOPE_SYSTEM>(to, x.value);
}

// cp.async, done at once. What lies beyond `present` is filled with zeros.
WAVELIFT_INLINE void copy(uint8_t *to, const uint8_t *from, Word bytes, Word present) {
  for (uint32_t i = 0; i < bytes.value; i++) to[i] = i < present.value ? from[i] : 0;
}

}  // namespace ptx
}  // namespace wavelift

#undef WAVELIFT_INLINE

#endif
