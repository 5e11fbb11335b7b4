// Parts of a sub-group, and SYCL's group functions for them and for work-groups alike.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "prelude.hpp"

namespace wavelift {

// Some lanes of a sub-group: part `number` of the `count` that their parent was split into.
struct lanes {
  unsigned mask, number = 0, count = 1;
};

template <unsigned size, class Parent = void> struct tile;
template <unsigned size> struct tile<size, void> : lanes {
  static_assert(size >= 1 && size <= 32 && (size & (size - 1)) == 0, "a tile has 1, 2, 4, 8, 16 or 32 lanes; use the work-group for more");
};
template <unsigned size, class Parent> struct tile : tile<size, void> {};

// All the work-items of a launch. They cannot wait for each other.
struct grid {};

// A work-group or some lanes, for a function that takes either.
struct any_group {
  any_group(sycl::group<3>) : part{0} {}
  any_group(lanes part) : part(part) {}
  lanes part;
};

inline unsigned size_of(sycl::group<3> group) { return group.get_local_linear_range(); }
inline unsigned rank_in(sycl::group<3> group) { return group.get_local_linear_id(); }
inline unsigned size_of(lanes part) { return sycl::popcount(part.mask); }
inline unsigned rank_in(lanes part) { return sycl::popcount(part.mask & ((1u << lane()) - 1)); }
template <unsigned size> constexpr unsigned size_of(const tile<size> &) { return size; }
template <unsigned size> unsigned rank_in(const tile<size> &) { return lane() % size; }
inline unsigned size_of(any_group group) { return group.part.mask ? size_of(group.part) : size_of(this_work_item::get_work_group<3>()); }
inline unsigned rank_in(any_group group) { return group.part.mask ? rank_in(group.part) : rank_in(this_work_item::get_work_group<3>()); }
inline unsigned long long size_of(grid) { return this_work_item::get_nd_item<3>().get_global_range().size(); }
inline unsigned long long rank_in(grid) {
  const auto group = this_work_item::get_work_group<3>();
  return group.get_group_linear_id() * size_of(group) + rank_in(group);
}

inline void group_barrier(sycl::group<3> group) { sycl::group_barrier(group); }
inline void group_barrier(lanes) { sycl::group_barrier(this_work_item::get_sub_group()); }
inline void group_barrier(any_group group) {
  group.part.mask ? group_barrier(group.part) : group_barrier(this_work_item::get_work_group<3>());
}

// Splitting

template <unsigned size, class Parent> tile<size, Parent> split(const Parent &parent) {
  return {{{~0u >> (32 - size) << (lane() & -size), unsigned(rank_in(parent) / size), unsigned((size_of(parent) + size - 1) / size)}}};
}

inline lanes split(any_group parent, unsigned size) {
  const unsigned number = rank_in(parent) / size;
  return {match_any(parent.part.mask ? parent.part.mask : ~0u, number), number, (size_of(parent) + size - 1) / size};
}

template <class Label> lanes split_by_label(lanes parent, Label label) {
  const unsigned peers = match_any(parent.mask, label), leaders = ballot(parent.mask, lane() == sycl::ctz(peers));
  return {peers, sycl::popcount(leaders & ((peers & -peers) - 1)), sycl::popcount(leaders)};
}

inline lanes split_in_two(lanes parent, bool side) {
  const unsigned chosen = ballot(parent.mask, side);
  return {side ? chosen : parent.mask & ~chosen, side, 2};
}

// Exchanging values. Lanes are named by their rank in the part.

template <class T> T select_from_group(lanes part, T value, unsigned rank) {
  unsigned rest = part.mask;
  for (rank %= size_of(part); rank > 0; rank--) rest &= rest - 1;
  return read_lane(value, sycl::ctz(rest));
}
template <unsigned size, class T> T select_from_group(const tile<size> &, T value, unsigned rank) { return select(value, rank, size); }

template <class Group, class T> T shift_group_left(const Group &part, T value, unsigned delta) {
  return wavelift::select_from_group(part, value, rank_in(part) + (delta < size_of(part) - rank_in(part) ? delta : 0));
}
template <class Group, class T> T shift_group_right(const Group &part, T value, unsigned delta) {
  return wavelift::select_from_group(part, value, rank_in(part) - (rank_in(part) >= delta ? delta : 0));
}
template <unsigned size, class T> T permute_group_by_xor(const tile<size> &, T value, unsigned bits) { return permute_by_xor(value, bits, size); }

inline unsigned by_rank(lanes part, unsigned by_lane) {
  unsigned ranks = 0;
  for (unsigned rest = part.mask, rank = 0; rest; rest &= rest - 1, rank++) ranks |= (by_lane >> sycl::ctz(rest) & 1) << rank;
  return ranks;
}
inline unsigned group_ballot(lanes part, bool predicate) { return by_rank(part, ballot(part.mask, predicate)); }
template <class T> unsigned group_match_any(lanes part, T value) { return by_rank(part, match_any(part.mask, value)); }
template <class T> unsigned group_match_all(lanes part, T value, int &same) { return by_rank(part, match_all(part.mask, value, &same)); }

template <class T, class Combine> auto reduce_over_group(lanes part, T value, Combine combine) {
  return reduce_lanes<decltype(combine(value, value))>(part.mask, value, combine);
}
template <unsigned size, class T, class Combine> auto reduce_over_group(const tile<size> &, T value, Combine combine) {
  decltype(combine(value, value)) total = value;
  for (unsigned bit = size / 2; bit > 0; bit /= 2) total = combine(total, permute_by_xor(total, bit));
  return total;
}

template <class Group, class T, class Combine = sycl::plus<T>> T inclusive_scan_over_group(const Group &part, T value, Combine combine = {}) {
  for (unsigned delta = 1; delta < 32; delta *= 2) {
    const T earlier = wavelift::shift_group_right(part, value, delta);
    if (rank_in(part) >= delta) value = combine(earlier, value);
  }
  return value;
}
template <class Group, class T, class Combine = sycl::plus<T>> T exclusive_scan_over_group(const Group &part, T value, Combine combine = {}) {
  const T earlier = wavelift::shift_group_right(part, wavelift::inclusive_scan_over_group(part, value, combine), 1);
  return rank_in(part) == 0 ? T() : earlier;
}

// Each member copies a share at once; a barrier completes the copy.
template <class Group> void joint_copy(const Group &group, void *to, const void *from, size_t bytes) {
  for (size_t at = rank_in(group); at < bytes; at += size_of(group)) ((char *)to)[at] = ((const char *)from)[at];
}

}  // namespace wavelift
