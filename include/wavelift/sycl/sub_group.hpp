// Sub-group operations that SYCL leaves open at the edges, or that take only some of the lanes.
// Kernels that use them are launched with sub-groups of 32.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "kernel.hpp"

namespace wavelift {

inline constexpr int sub_group_size = 32;

inline unsigned lane() { return this_work_item::get_sub_group().get_local_linear_id(); }

template <class T> T read_lane(T value, unsigned source) {
  return sycl::select_from_group(this_work_item::get_sub_group(), value, source);
}

// Each works within segments of `width` lanes. A lane whose source is outside keeps its own value.

template <class T> T select(T value, int source, int width = 32) {
  return read_lane(value, (lane() & -width) | (source & (width - 1)));
}

template <class T> T shift_left(T value, unsigned delta, int width = 32) {
  delta %= 32;
  return read_lane(value, lane() % width + delta < unsigned(width) ? lane() + delta : lane());
}

template <class T> T shift_right(T value, unsigned delta, int width = 32) {
  delta %= 32;
  return read_lane(value, lane() % width >= delta ? lane() - delta : lane());
}

template <class T> T permute_by_xor(T value, int bits, int width = 32) {
  const unsigned source = lane() ^ (bits & 31);
  return read_lane(value, source <= (lane() | (width - 1)) ? source : lane());
}

// The lanes of `mask` that have `predicate`.
inline unsigned ballot(unsigned mask, bool predicate) {
  unsigned bits;
  sycl::ext::oneapi::group_ballot(this_work_item::get_sub_group(), predicate).extract_bits(bits);
  return bits & mask;
}

inline unsigned active_lanes() { return ballot(~0u, true); }
inline int any_of(unsigned mask, bool predicate) { return ballot(mask, predicate) != 0; }
inline int all_of(unsigned mask, bool predicate) { return ballot(mask, !predicate) == 0; }
inline int is_uniform(unsigned mask, bool predicate) { return all_of(mask, predicate) | all_of(mask, !predicate); }

// The loops below visit all 32 lanes, so that lanes with different masks stay together.

// The lanes of `mask` whose value has the same bits.
template <class T> unsigned match_any(unsigned mask, T value) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  Bits bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  unsigned peers = 0;
  for (unsigned other = 0; other < 32; other++) peers |= unsigned(read_lane(bits, other) == bits) << other;
  return peers & ballot(mask, true);
}

template <class T> unsigned match_all(unsigned mask, T value, int *same) {
  *same = match_any(mask, value) == ballot(mask, true);
  return *same ? mask : 0;
}

template <class T, class Combine> T reduce_lanes(unsigned mask, T value, Combine combine) {
  mask = ballot(mask, true);
  T total = value;
  for (unsigned other = 0; other < 32; other++) {
    const T next = read_lane(value, other);
    if (mask >> other & 1) total = mask & ((1u << other) - 1) ? combine(total, next) : next;
  }
  return total;
}

}  // namespace wavelift
