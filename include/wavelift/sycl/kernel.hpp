// The index space of a launch, and a work-item's place in it. CUDA's x is SYCL's dimension 2.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <sycl/ext/oneapi/work_group_static.hpp>

#include "errors.hpp"
#include "vectors.hpp"

namespace this_work_item = sycl::ext::oneapi::this_work_item;

namespace wavelift {

using sycl::ext::oneapi::group_local_memory_for_overwrite;

// An invalid launch sets the last error and gets an empty range, so that nothing runs.
inline sycl::nd_range<3> nd_range(dim3 groups, dim3 items) {
  const unsigned long long size = 1ull * items.x * items.y * items.z;
  const bool fits = items.x <= 1024 && items.y <= 1024 && items.z <= 64 && size <= 1024 && groups.x <= 0x7fffffff &&
                    groups.y <= 65535 && groups.z <= 65535;
  if (!fits || !size || !groups.x || !groups.y || !groups.z) {
    char cause[160];
    std::snprintf(cause, sizeof cause, "a launch of %u x %u x %u blocks of %u x %u x %u threads is empty or too large", groups.x,
                  groups.y, groups.z, items.x, items.y, items.z);
    detail::report("launch-refused", cause);
    detail::fail(error_invalid_configuration);
    return {{0, 0, 0}, {1, 1, 1}};
  }
  const sycl::range<3> local(items.z, items.y, items.x);
  return {sycl::range<3>(groups.z, groups.y, groups.x) * local, local};
}

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"

// For kernels that use sub-groups. A sub-group does not span the rows of a work-group, and a warp
// does. So a group whose rows are not whole warps is made flat, and the offset carries its shape.
inline sycl::nd_range<3> warp_range(dim3 groups, dim3 items) {
  const sycl::nd_range<3> shaped = nd_range(groups, items);
  const sycl::range<3> shape = shaped.get_local_range(), flat(1, 1, shape.size());
  if (shape[2] % 32 == 0 || shape == flat) return shaped;
  return {shaped.get_group_range() * flat, flat, sycl::id<3>(shape)};
}

// These are 32 bits wide, because size_t would change what the program's arithmetic wraps to.

inline unsigned local_range(int dimension) {
  const auto item = this_work_item::get_nd_item<3>();
  return item.get_offset()[2] ? item.get_offset()[dimension] : item.get_local_range(dimension);
}

inline unsigned local_id(int dimension) {
  const auto item = this_work_item::get_nd_item<3>();
  const unsigned columns = item.get_offset()[2], rows = item.get_offset()[1], place = item.get_local_id(2);
  if (!columns) return item.get_local_id(dimension);
  return dimension == 2 ? place % columns : dimension == 1 ? place / columns % rows : place / columns / rows;
}

#pragma clang diagnostic pop

inline unsigned group_id(int dimension) { return this_work_item::get_nd_item<3>().get_group(dimension); }
inline unsigned group_range(int dimension) { return this_work_item::get_nd_item<3>().get_group_range(dimension); }
inline unsigned global_id(int dimension) { return group_id(dimension) * local_range(dimension) + local_id(dimension); }

// All three dimensions of one of the above, as x, y and z.
template <unsigned (*query)(int)> uint3 xyz() { return {query(2), query(1), query(0)}; }

template <class T, size_t alignment> struct alignas(T) alignas(alignment) aligned { T value; };

// Local memory that is declared outside any function.
using sycl::ext::oneapi::experimental::work_group_static;
template <class T> T &local(work_group_static<T> &variable) { return *&variable; }

// Local memory whose size the launch gives, in units that are aligned for any type.
struct alignas(16) local_unit {
  unsigned char bytes[16];
};

inline sycl::range<1> local_units(size_t bytes) { return bytes / sizeof(local_unit) + 1; }

// Where the launch leaves that memory's address, for functions that cannot be given a parameter.
inline work_group_static<local_unit *> published_local;

// The arguments of a launch that cannot be named one by one, as those of a variadic macro.
template <class... Values> auto bind(Values... values) {
  return [=](auto kernel) { kernel(values...); };
}

template <auto kernel, class Pointer = decltype(kernel)> struct known_kernel;
template <auto kernel, class... Parameters> struct known_kernel<kernel, void (*)(Parameters...)> {
  void operator()(Parameters... arguments) const { kernel(arguments...); }
};

// A SYCL kernel cannot call through a pointer. This gives `launch` the one of `candidates` that `pointer` names.
template <auto... candidates, class Pointer, class Launch> void dispatch(Pointer pointer, Launch launch) {
  const auto attempt = [&](auto known, auto candidate) {
    if constexpr (std::is_same_v<decltype(candidate), Pointer>) return pointer == candidate && (launch(known), true);
    else return false;
  };
  if ((attempt(known_kernel<candidates>(), candidates) || ...)) return;
  detail::report("launch-refused", "a launch through a pointer names a kernel that its wavelift::dispatch does not list");
  detail::fail(error_invalid_device_function);
}

// The value of a declaration that a work-item which has returned early must not compute.
template <class Compute> auto if_active(bool active, Compute compute) {
  return active ? compute() : decltype(compute()){};
}

// How many work-items of the group have `predicate`. It is a barrier.
inline int count_in_group(bool predicate) {
  const auto group = this_work_item::get_work_group<3>();
  sycl::group_barrier(group);
  return sycl::reduce_over_group(group, int(predicate), sycl::plus<>());
}

inline int all_in_group(bool predicate) { return count_in_group(!predicate) == 0; }
inline int any_in_group(bool predicate) { return count_in_group(predicate) != 0; }

}  // namespace wavelift
