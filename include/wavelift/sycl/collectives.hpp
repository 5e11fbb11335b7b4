// Reductions and scans over a work-group or a sub-group, as objects that a program names by type.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "groups.hpp"

namespace wavelift {

template <class K, class V> struct key_value {
  using Key = K;
  using Value = V;
  K key;
  V value;
};

// Of equal values, the one with the lower key wins.
struct arg_max {
  template <class T> T operator()(const T &a, const T &b) const { return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a; }
};
struct arg_min {
  template <class T> T operator()(const T &a, const T &b) const { return b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a; }
};

// SYCL's own algorithms take only its own operators. For any other, the values go through local memory.
template <class T, int columns, int algorithm = 0, int rows = 1, int layers = 1> class group_collective {
 public:
  struct TempStorage {
    alignas(T) unsigned char bytes[sizeof(T) * columns * rows * layers];
  };
  explicit group_collective(TempStorage &storage) : values(reinterpret_cast<T *>(storage.bytes)) {}

  T Sum(T value) {
    if constexpr (std::is_arithmetic_v<T>) return sycl::reduce_over_group(group, value, sycl::plus<>());
    else return Reduce(value, std::plus<>());
  }
  T Sum(T value, int count) { return Reduce(value, std::plus<>(), count); }
  template <int count> T Sum(T (&own)[count]) { return Reduce(own, std::plus<>()); }

  template <class Combine> T Reduce(T value, Combine combine, int count = size) {
    count = count < size ? count : size;
    sycl::group_barrier(group);
    values[rank] = value;
    for (int step = 1; step < size; step *= 2) {
      sycl::group_barrier(group);
      if (rank % (2 * step) == 0 && rank + step < count) values[rank] = combine(values[rank], values[rank + step]);
    }
    sycl::group_barrier(group);
    return values[0];
  }
  template <int count, class Combine> T Reduce(T (&own)[count], Combine combine) {
    T total = own[0];
    for (int item = 1; item < count; item++) total = combine(total, own[item]);
    return Reduce(total, combine);
  }

  void InclusiveSum(T value, T &result) { result = sycl::inclusive_scan_over_group(group, value, sycl::plus<>()); }
  void ExclusiveSum(T value, T &result) { result = sycl::exclusive_scan_over_group(group, value, sycl::plus<>()); }
  void InclusiveSum(T value, T &result, T &total) { total = Sum(value), InclusiveSum(value, result); }
  void ExclusiveSum(T value, T &result, T &total) { total = Sum(value), ExclusiveSum(value, result); }

 private:
  static constexpr int size = columns * rows * layers;
  sycl::group<3> group = this_work_item::get_work_group<3>();
  int rank = group.get_local_linear_id();
  T *values;
};

template <class T, unsigned size = 32> struct tile_collective {
  struct TempStorage {};
  explicit tile_collective(TempStorage &) {}

  template <class Combine> T Reduce(T value, Combine combine) { return reduce_lanes(part.mask, value, combine); }
  T Sum(T value) { return wavelift::reduce_over_group(part, value, std::plus<>()); }
  void InclusiveSum(T value, T &result) { result = wavelift::inclusive_scan_over_group(part, value); }
  void ExclusiveSum(T value, T &result) { result = wavelift::exclusive_scan_over_group(part, value); }

 private:
  tile<size> part = split<size>(this_work_item::get_work_group<3>());
};

}  // namespace wavelift
