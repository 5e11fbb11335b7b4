// Allocations that return a status, copies of pageable memory, and global variables.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <cstring>
#include <map>
#include <memory>

#include "streams.hpp"

namespace wavelift {

// SYCL finds a copy's direction by itself. Programs still pass these around.
enum copy_direction { host_to_host, host_to_device, device_to_host, device_to_device, any_direction };

// A new allocation, as whatever pointer it is assigned to.
struct typed {
  explicit typed(void *address) : address(address) {}
  template <class T> operator T *() const { return static_cast<T *>(address); }
  void *address;
};

// sycl::malloc_device, sycl::malloc_host or sycl::malloc_shared.
using allocator = void *(*)(size_t, const sycl::queue &, const sycl::detail::code_location &);

template <class T> error allocate(T **pointer, size_t bytes, allocator from) {
  if (!pointer) return detail::fail(error_invalid_value);
  *pointer = bytes ? static_cast<T *>(from(bytes, queue(), {})) : nullptr;
  return *pointer || !bytes ? success : detail::fail(error_out_of_memory);
}

template <class T> error allocate_rows(T **pointer, size_t *pitch, size_t row_bytes, size_t rows) {
  *pitch = (row_bytes + 511) / 512 * 512;
  return allocate(pointer, *pitch * rows, sycl::malloc_device);
}

namespace detail {

inline sycl::usm::alloc kind_of(const volatile void *pointer) {
  return sycl::get_pointer_type(const_cast<const void *>(pointer), runtime().shared_context);
}

inline bool is_pageable(const void *pointer) { return kind_of(pointer) == sycl::usm::alloc::unknown; }

// Between the memories of two OpenCL devices, the runtime's own copy deadlocks. It does not tell
// which sub-device owns an allocation, so any copy that might cross goes through the host.
inline sycl::event copy(sycl::queue &by, void *to, const void *from, size_t bytes) {
  const auto is_on_device = [](const void *pointer) { return kind_of(pointer) == sycl::usm::alloc::device; };
  const bool may_cross = runtime().devices.size() > 1 && is_on_device(to) && is_on_device(from);
  if (!may_cross || by.get_backend() != sycl::backend::opencl) return by.memcpy(to, from, bytes);
  std::vector<char> staged(bytes);
  by.memcpy(staged.data(), from, bytes);
  by.memcpy(to, staged.data(), bytes).wait();
  return {};
}

}  // namespace detail

// A copy that may be between two devices.
inline void copy_anywhere(void *to, const void *from, size_t bytes) { detail::copy(queue(), to, from, bytes).wait(); }

// Pageable memory may be read or reused as soon as the call returns, so such a copy is waited for.
inline void copy_async(void *to, const void *from, size_t bytes, queue_ptr chosen = nullptr) {
  sycl::event copy = detail::copy(queue(chosen), to, from, bytes);
  if (detail::is_pageable(to) || detail::is_pageable(from)) copy.wait();
}

// A template, so that only programs which use it carry the kernels that SYCL may do it with.
template <class Byte = unsigned char>
error copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t row_bytes, size_t rows,
                queue_ptr chosen = nullptr) {
  if (row_bytes > to_pitch || row_bytes > from_pitch) return detail::fail(error_invalid_pitch_value);
  return queue(chosen).ext_oneapi_memcpy2d<Byte>(to, to_pitch, from, from_pitch, row_bytes, rows).wait(), success;
}

// Follows the work of both devices.
inline error copy_between_devices(void *to, int to_device, const void *from, int from_device, size_t bytes) {
  if (!detail::is_device(to_device) || !detail::is_device(from_device)) return detail::fail(error_invalid_device);
  return detail::copy(idle_queue(), to, from, bytes).wait(), success;
}

// Memory from sycl::malloc_host has one address on both sides.
template <class T> error address_on_device(T **address, void *host) {
  if (detail::is_pageable(host)) return detail::fail(error_invalid_value);
  return *address = static_cast<T *>(host), success;
}

// Global variables

using sycl::ext::oneapi::experimental::device_global;

// Gives a device_global its first value on every device, before the first use of any.
struct initial_value {
  template <class T> initial_value(device_global<T> &variable, const converted<T> &value) {
    auto bytes = std::make_shared<std::vector<char>>((const char *)&value, (const char *)&value + sizeof(T));
    detail::initializers().push_back([&variable, bytes](std::vector<stream> &queues) {
      for (stream &one : queues) one.memcpy(variable, bytes->data()).wait();
    });
  }
};

template <auto &variable, class T> error symbol_address(T **address) {
  void **found = sycl::malloc_shared<void *>(1, queue());
  queue().single_task([=] { *found = (void *)&variable.get(); }).wait();
  *address = static_cast<T *>(*found);
  return sycl::free(found, queue()), success;
}

template <class T> error symbol_size(size_t *bytes, const device_global<T> &) { return *bytes = sizeof(T), success; }

// A constant table, for a parameter that does not promise to leave it alone.
template <class T> constexpr T &writable(const T &constant) { return const_cast<T &>(constant); }

namespace detail {
inline std::map<const void *, void *> &managed_addresses() {
  static std::map<const void *, void *> all;
  return all;
}
}  // namespace detail

// A variable that host and device both use lives in shared memory, and a device_global points to it.
struct managed_storage {
  template <class T> explicit managed_storage(device_global<T *> &variable) : managed_storage(variable, nullptr) {}
  template <class T> managed_storage(device_global<T *> &variable, const converted<T> &value)
      : managed_storage(variable, std::make_shared<std::vector<char>>((const char *)&value, (const char *)&value + sizeof(T))) {}

 private:
  template <class T> managed_storage(device_global<T *> &variable, std::shared_ptr<std::vector<char>> bytes) {
    detail::initializers().push_back([&variable, bytes](std::vector<stream> &queues) {
      void *storage = detail::managed_addresses()[&variable] = sycl::malloc_shared(sizeof(T), queues[0]);
      bytes ? std::memcpy(storage, bytes->data(), sizeof(T)) : std::memset(storage, 0, sizeof(T));
      for (stream &one : queues) one.memcpy(variable, &storage).wait();
    });
  }
};

template <class T> T &managed(device_global<T *> &variable) {
#ifdef __SYCL_DEVICE_ONLY__
  return *variable.get();
#else
  return detail::runtime(), *static_cast<T *>(detail::managed_addresses().at(&variable));
#endif
}

}  // namespace wavelift
