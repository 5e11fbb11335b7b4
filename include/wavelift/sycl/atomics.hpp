// sycl::atomic_ref with its type deduced, and the updates that it lacks.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "errors.hpp"

namespace wavelift {

template <sycl::memory_scope scope = sycl::memory_scope::device, class T> auto atomic_ref(volatile T &target) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, scope>(const_cast<T &>(target));
}

// Replaces `target` with `change` of it, and returns what it was. Two bytes go through their word.
template <sycl::memory_scope scope, class T, class Change> T atomic_update(volatile T &target, Change change) {
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  const size_t offset = reinterpret_cast<uintptr_t>(&target) % sizeof(Word);
  const auto word = atomic_ref<scope>(*reinterpret_cast<Word *>((char *)&target - offset));
  for (Word seen = word.load();;) {
    Word wanted = seen;
    T before;
    __builtin_memcpy((void *)&before, (char *)&seen + offset, sizeof(T));
    const T after = change(before);
    __builtin_memcpy((char *)&wanted + offset, &after, sizeof(T));
    if (word.compare_exchange_strong(seen, wanted)) return before;
  }
}

template <sycl::memory_scope scope = sycl::memory_scope::device, class T>
T compare_and_swap(volatile T &target, converted<T> expected, converted<T> desired) {
  if constexpr (sizeof(T) < 4) return atomic_update<scope>(target, [=](T old) { return old == expected ? desired : old; });
  else return atomic_ref<scope>(target).compare_exchange_strong(expected, desired), expected;
}

// Counts up to `last` and starts again at 0.
template <sycl::memory_scope scope = sycl::memory_scope::device> unsigned wrapping_increment(volatile unsigned &target, unsigned last) {
  return atomic_update<scope>(target, [=](unsigned old) { return old >= last ? 0 : old + 1; });
}

template <sycl::memory_scope scope = sycl::memory_scope::device> unsigned wrapping_decrement(volatile unsigned &target, unsigned last) {
  return atomic_update<scope>(target, [=](unsigned old) { return old == 0 || old > last ? last : old - 1; });
}

}  // namespace wavelift
