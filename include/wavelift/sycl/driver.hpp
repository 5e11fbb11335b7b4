// Contexts that a thread stacks, device addresses as integers, and a status type of their own.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "prelude.hpp"

#define WAVELIFT_TRY_DRIVER(...) wavelift::driver::attempt([&] { return __VA_ARGS__; })

namespace wavelift::driver {

// Programs overload their checks for this and for wavelift::error.
enum result : int { WAVELIFT_ERRORS(WAVELIFT_ENUMERATOR) };

using address = unsigned long long;
using context_ptr = context *;

// These calls leave the last error alone.
template <class Call> result attempt(Call call) {
  const error before = peek_last_error(), status = wavelift::attempt(call);
  return detail::last_error = before, result(status);
}

inline thread_local std::vector<context_ptr> covered_contexts;

inline bool is_live(context_ptr one) { return one && !one->is_destroyed; }

inline error initialize(unsigned flags) {
  int count;
  return flags ? wavelift::error_invalid_value : get_device_count(&count);
}

inline error get_device(int *handle, int number) {
  return detail::is_device(number) ? (*handle = number, wavelift::success) : wavelift::error_invalid_device;
}

inline error get_name(char *name, int room, int number) {
  device_properties about;
  const error status = get_properties(&about, number);
  if (status == wavelift::success) std::snprintf(name, room, "%s", about.name);
  return status;
}

inline error push_context(context_ptr one) {
  if (!is_live(one)) return wavelift::error_invalid_context;
  return covered_contexts.push_back(std::exchange(detail::current, one)), wavelift::success;
}

inline error pop_context(context_ptr *popped) {
  if (!detail::current) return wavelift::error_invalid_context;
  if (popped) *popped = detail::current;
  detail::current = nullptr;
  if (!covered_contexts.empty()) detail::current = covered_contexts.back(), covered_contexts.pop_back();
  return wavelift::success;
}

inline error set_context(context_ptr one) {
  if (!one) return pop_context(nullptr), wavelift::success;
  return is_live(one) ? (detail::current = one, wavelift::success) : wavelift::error_invalid_context;
}

inline void get_context(context_ptr *one) { *one = detail::current; }

inline error get_context_device(int *number) {
  return is_live(detail::current) ? wavelift::get_device(number) : wavelift::error_invalid_context;
}

inline error create_context(context_ptr *made, int number) {
  return detail::is_device(number) ? push_context(*made = new context{number}) : wavelift::error_invalid_device;
}

inline error primary_context(context_ptr *found, int number) {
  if (!detail::is_device(number)) return wavelift::error_invalid_device;
  return *found = &detail::runtime().primary_contexts[number], wavelift::success;
}

// The context is kept, so that a later use of its handle is an error and not a crash.
inline error destroy_context(context_ptr doomed) {
  if (push_context(doomed) != wavelift::success) return wavelift::error_invalid_context;
  reset_device();
  pop_context(nullptr);
  doomed->is_destroyed = true;
  return detail::current == doomed ? pop_context(nullptr) : wavelift::success;
}

template <class Pointer> error allocate(Pointer *pointer, size_t bytes, allocator from) {
  if (!is_live(detail::current)) return wavelift::error_invalid_context;
  return bytes ? wavelift::allocate(reinterpret_cast<void **>(pointer), bytes, from) : wavelift::error_invalid_value;
}

inline error copy_between_contexts(address to, context_ptr to_context, address from, context_ptr from_context, size_t bytes) {
  if (!is_live(to_context) || !is_live(from_context)) return wavelift::error_invalid_context;
  return copy_between_devices((void *)to, to_context->device, (void *)from, from_context->device, bytes);
}

}  // namespace wavelift::driver
