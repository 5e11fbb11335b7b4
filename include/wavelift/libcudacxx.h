// Stands in for the common parts of libcu++: cuda::std, cuda::atomic and cuda::barrier.
// cuda::std is the host's library, whose constexpr functions clang also compiles for the device.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_LIBCUDACXX_H
#define WAVELIFT_LIBCUDACXX_H

#include "runtime.h"

#include <array>
#include <atomic>
#include <cfloat>
#include <climits>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#define WAVELIFT_ANYWHERE __host__ __device__ inline

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };

using ::std::memory_order;
using ::std::memory_order_acq_rel;
using ::std::memory_order_acquire;
using ::std::memory_order_consume;
using ::std::memory_order_relaxed;
using ::std::memory_order_release;
using ::std::memory_order_seq_cst;

#ifdef __HIP__

WAVELIFT_ANYWHERE void atomic_thread_fence(memory_order order, thread_scope = thread_scope_system) {
  __atomic_thread_fence(int(order));
}

namespace detail {

// The operations of atomic and atomic_ref, on a number or a pointer. `Stored` is T or T &.
template <class T, class Stored, thread_scope Scope> class Atomic {
  static constexpr int scope = Scope == thread_scope_system ? __HIP_MEMORY_SCOPE_SYSTEM
                             : Scope == thread_scope_device ? __HIP_MEMORY_SCOPE_AGENT
                                                            : __HIP_MEMORY_SCOPE_WORKGROUP;
  Stored value;
  WAVELIFT_ANYWHERE T *at() const { return const_cast<T *>(&value); }

 public:
  using value_type = T;
  Atomic() = default;
  __host__ __device__ constexpr Atomic(Stored value) : value(value) {}

  WAVELIFT_ANYWHERE T load(memory_order order = memory_order_seq_cst) const {
    return __hip_atomic_load(at(), int(order), scope);
  }
  WAVELIFT_ANYWHERE void store(T next, memory_order order = memory_order_seq_cst) const {
    __hip_atomic_store(at(), next, int(order), scope);
  }
  WAVELIFT_ANYWHERE T exchange(T next, memory_order order = memory_order_seq_cst) const {
    return __hip_atomic_exchange(at(), next, int(order), scope);
  }
  WAVELIFT_ANYWHERE bool compare_exchange_strong(T &seen, T next, memory_order = {}, memory_order = {}) const {
    return __hip_atomic_compare_exchange_strong(at(), &seen, next, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST, scope);
  }
  WAVELIFT_ANYWHERE bool compare_exchange_weak(T &seen, T next, memory_order = {}, memory_order = {}) const {
    return compare_exchange_strong(seen, next);
  }

#define WAVELIFT_FETCH(name)                                                               \
  WAVELIFT_ANYWHERE T name(T operand, memory_order order = memory_order_seq_cst) const {   \
    return __hip_atomic_##name(at(), operand, int(order), scope);                          \
  }
  WAVELIFT_FETCH(fetch_add)
  WAVELIFT_FETCH(fetch_sub)
  WAVELIFT_FETCH(fetch_and)
  WAVELIFT_FETCH(fetch_or)
  WAVELIFT_FETCH(fetch_xor)
  WAVELIFT_FETCH(fetch_min)
  WAVELIFT_FETCH(fetch_max)
#undef WAVELIFT_FETCH

  WAVELIFT_ANYWHERE operator T() const { return load(); }
  WAVELIFT_ANYWHERE T operator=(T next) const { return store(next), next; }
  WAVELIFT_ANYWHERE T operator++(int) const { return fetch_add(1); }
  WAVELIFT_ANYWHERE T operator--(int) const { return fetch_sub(1); }
  WAVELIFT_ANYWHERE T operator++() const { return *this += 1; }
  WAVELIFT_ANYWHERE T operator--() const { return *this -= 1; }
  WAVELIFT_ANYWHERE T operator+=(T operand) const { return fetch_add(operand) + operand; }
  WAVELIFT_ANYWHERE T operator-=(T operand) const { return fetch_sub(operand) - operand; }
  WAVELIFT_ANYWHERE T operator&=(T operand) const { return fetch_and(operand) & operand; }
  WAVELIFT_ANYWHERE T operator|=(T operand) const { return fetch_or(operand) | operand; }
  WAVELIFT_ANYWHERE T operator^=(T operand) const { return fetch_xor(operand) ^ operand; }
};

}  // namespace detail

template <class T, thread_scope Scope = thread_scope_system> struct atomic : detail::Atomic<T, T, Scope> {
  atomic() = default;
  __host__ __device__ constexpr atomic(T value) : detail::Atomic<T, T, Scope>(value) {}
  atomic(const atomic &) = delete;
  WAVELIFT_ANYWHERE T operator=(T next) { return this->store(next), next; }
};

template <class T, thread_scope Scope = thread_scope_system> struct atomic_ref : detail::Atomic<T, T &, Scope> {
  __host__ __device__ explicit atomic_ref(T &value) : detail::Atomic<T, T &, Scope>(value) {}
  WAVELIFT_ANYWHERE T operator=(T next) const { return this->store(next), next; }
};

// Arrivals are only ever counted up, so no lane has to end a phase while the rest of its wave waits.
// All the lanes of a wave that take part must arrive before any of them waits.
template <thread_scope Scope> class barrier {
  using Count = unsigned long long;
  Count arrivals, expected;
  WAVELIFT_ANYWHERE atomic_ref<Count, Scope> counter() const {
    return atomic_ref<Count, Scope>(const_cast<Count &>(arrivals));
  }

 public:
  // The count at which the phase ends.
  using arrival_token = Count;

  barrier() = default;
  __host__ __device__ explicit barrier(ptrdiff_t expected) : arrivals(0), expected(expected) {}
  friend WAVELIFT_ANYWHERE void init(barrier *self, ptrdiff_t expected) { *self = barrier(expected); }

  WAVELIFT_ANYWHERE arrival_token arrive(ptrdiff_t count = 1) {
    return (counter().fetch_add(count, memory_order_release) / expected + 1) * expected;
  }
  WAVELIFT_ANYWHERE void wait(arrival_token &&end) const {
    while (counter().load(memory_order_acquire) < end) {}
  }
  WAVELIFT_ANYWHERE void arrive_and_wait() { wait(arrive()); }
};

template <size_t> using aligned_size_t = size_t;

// These copy at once, so the barrier has only to wait for the other threads.
template <thread_scope Scope>
WAVELIFT_ANYWHERE void memcpy_async(void *to, const void *from, size_t bytes, barrier<Scope> &) {
  __builtin_memcpy(to, from, bytes);
}
template <class Group, thread_scope Scope>
__device__ inline void memcpy_async(const Group &group, void *to, const void *from, size_t bytes, barrier<Scope> &) {
  for (size_t i = group.thread_rank(); i < bytes; i += group.size()) ((char *)to)[i] = ((const char *)from)[i];
}

#endif

// A name declared here hides the host library's when it is written with `cuda::std::`.
namespace std {

using namespace ::std;

struct identity {
  // A temporary is given back by value: rocThrust would otherwise keep a reference to it.
  template <class T> constexpr T operator()(T &&value) const { return static_cast<T &&>(value); }
};

#ifdef __HIP__
template <class T> using atomic = cuda::atomic<T>;
template <class T> using atomic_ref = cuda::atomic_ref<T>;
#endif

}  // namespace std
}  // namespace cuda

#undef WAVELIFT_ANYWHERE

#endif
