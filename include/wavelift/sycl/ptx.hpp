// The PTX instructions that concern a warp or memory. The others are in ptx_values.h.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "prelude.hpp"

#define WAVELIFT_INLINE inline
#include "../ptx_values.h"
#undef WAVELIFT_INLINE

namespace wavelift::ptx {

// A device has no 128-bit integers, which the general forms of these need.
template <> inline Reg<uint64_t> mul_hi(Reg<uint64_t> a, Reg<uint64_t> b) { return sycl::mul_hi(a.value, b.value); }
template <> inline Reg<int64_t> mul_hi(Reg<int64_t> a, Reg<int64_t> b) { return sycl::mul_hi(a.value, b.value); }
template <> inline Reg<uint64_t> add_carrying(bool *carry, bool carry_in, Reg<uint64_t> a, Reg<uint64_t> b) {
  const uint64_t sum = a.value + b.value + carry_in;
  if (carry) *carry = carry_in ? sum <= a.value : sum < a.value;
  return sum;
}
template <> inline Reg<uint64_t> sub_carrying(bool *borrow, bool borrow_in, Reg<uint64_t> a, Reg<uint64_t> b) {
  if (borrow) *borrow = borrow_in ? a.value <= b.value : a.value < b.value;
  return a.value - b.value - borrow_in;
}

inline void meet(Word) { sycl::group_barrier(this_work_item::get_sub_group()); }

template <class T> Reg<bool> vote_all(Reg<bool> p, Word mask = ~0u) { return bool(all_of(mask.value, p.value)); }
template <class T> Reg<bool> vote_any(Reg<bool> p, Word mask = ~0u) { return bool(any_of(mask.value, p.value)); }
template <class T> Reg<bool> vote_uni(Reg<bool> p, Word mask = ~0u) { return bool(is_uniform(mask.value, p.value)); }
template <class T> Word vote_ballot(Reg<bool> p, Word mask = ~0u) { return ballot(mask.value, p.value); }
template <class T> Word activemask() { return active_lanes(); }
template <class T> Word match_any(Reg<T> a, Word mask) { return wavelift::match_any(mask.value, a.value); }

#define WAVELIFT_REDUX(name, Combine) \
  template <class T> Reg<T> redux_##name(Reg<T> a, Word mask) { return reduce_lanes(mask.value, a.value, sycl::Combine<T>()); }
WAVELIFT_REDUX(add, plus)
WAVELIFT_REDUX(min, minimum)
WAVELIFT_REDUX(max, maximum)
WAVELIFT_REDUX(and, bit_and)
WAVELIFT_REDUX(or, bit_or)
WAVELIFT_REDUX(xor, bit_xor)
#undef WAVELIFT_REDUX

template <class T> Reg<T> cvta_global(Reg<T> address) { return address; }
template <class T> Reg<T> cvta_to_global(Reg<T> address) { return address; }

template <class T> Reg<T> ld_coherent(const T *from) { return T(*const_cast<const volatile T *>(from)); }
template <class T> void st_coherent(T *to, converted<Reg<T>> x) { *const_cast<volatile T *>(to) = x.value; }

}  // namespace wavelift::ptx
