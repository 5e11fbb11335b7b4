// Error codes, for programs that check each call. SYCL itself throws.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <new>
#include <sycl/sycl.hpp>
#include <type_traits>
#include <utility>
#if __has_include(<dlfcn.h>)
#include <dlfcn.h>
#endif

// The numbers are CUDA's, because programs print them and exit with them.
#define WAVELIFT_ERRORS(X)                                                      \
  X(success, 0, "no error")                                                     \
  X(error_invalid_value, 1, "invalid argument")                                 \
  X(error_out_of_memory, 2, "out of memory")                                    \
  X(error_not_initialized, 3, "initialization error")                           \
  X(error_deinitialized, 4, "the runtime is shutting down")                     \
  X(error_invalid_configuration, 9, "invalid configuration argument")           \
  X(error_invalid_pitch_value, 12, "invalid pitch argument")                    \
  X(error_invalid_symbol, 13, "invalid device symbol")                          \
  X(error_invalid_device_pointer, 17, "invalid device pointer")                 \
  X(error_invalid_memcpy_direction, 21, "invalid copy direction")               \
  X(error_insufficient_driver, 35, "the driver is too old")                     \
  X(error_invalid_device_function, 98, "invalid device function")               \
  X(error_no_device, 100, "no device is detected")                              \
  X(error_invalid_device, 101, "invalid device ordinal")                        \
  X(error_invalid_context, 201, "invalid device context")                       \
  X(error_no_kernel_image, 209, "no kernel image is available for the device")  \
  X(error_peer_access_unsupported, 217, "peer access is not supported")         \
  X(error_invalid_handle, 400, "invalid resource handle")                       \
  X(error_not_found, 500, "named symbol not found")                             \
  X(error_not_ready, 600, "device not ready")                                   \
  X(error_illegal_address, 700, "an illegal memory access was encountered")     \
  X(error_launch_out_of_resources, 701, "too many resources requested")         \
  X(error_launch_timeout, 702, "the launch timed out")                          \
  X(error_peer_access_already_enabled, 704, "peer access is already enabled")   \
  X(error_peer_access_not_enabled, 705, "peer access has not been enabled")     \
  X(error_context_is_destroyed, 709, "context is destroyed")                    \
  X(error_assert, 710, "device-side assert triggered")                          \
  X(error_launch_failure, 719, "unspecified launch failure")                    \
  X(error_not_permitted, 800, "operation not permitted")                        \
  X(error_not_supported, 801, "operation not supported")                        \
  X(error_unknown, 999, "unknown error")
#define WAVELIFT_ENUMERATOR(name, number, text) name = number,

// The status of an expression that may throw.
#define WAVELIFT_TRY(...) wavelift::attempt([&] { return __VA_ARGS__; })

namespace wavelift {

enum error : int { WAVELIFT_ERRORS(WAVELIFT_ENUMERATOR) };

namespace detail {

template <class T> struct identity { using type = T; };

inline thread_local error last_error = success;

inline error fail(error code) { return last_error = code; }

// A test harness may load a library with this function, to hear of work that was refused. A weak
// symbol would not do: the linker settles it in a program that is not position-independent.
inline void report([[maybe_unused]] const char *code, [[maybe_unused]] const char *cause) {
#ifdef RTLD_DEFAULT
  if (void *hook = dlsym(RTLD_DEFAULT, "wavelift_report")) reinterpret_cast<void (*)(const char *, const char *)>(hook)(code, cause);
#endif
}

inline error code_of(const sycl::exception &exception) {
  const std::pair<sycl::errc, error> codes[] = {
      {sycl::errc::invalid, error_invalid_value},
      {sycl::errc::memory_allocation, error_out_of_memory},
      {sycl::errc::nd_range, error_invalid_configuration},
      {sycl::errc::kernel, error_launch_failure},
      {sycl::errc::kernel_not_supported, error_invalid_device_function},
      {sycl::errc::build, error_no_kernel_image},
      {sycl::errc::platform, error_no_device},
      {sycl::errc::event, error_invalid_handle},
      {sycl::errc::feature_not_supported, error_not_supported}};
  for (auto [cause, code] : codes)
    if (exception.code() == cause) return code;
  return error_unknown;
}

}  // namespace detail

// A parameter of this type takes part in no deduction, so its argument is converted.
template <class T> using converted = typename detail::identity<T>::type;

template <class Call> error attempt(Call call) {
  try {
    if constexpr (std::is_same_v<decltype(call()), error>) return call();
    else return (void)call(), success;
  } catch (const sycl::exception &exception) {
    detail::report("call-refused", exception.what());
    return detail::fail(detail::code_of(exception));
  }
}

inline error peek_last_error() { return detail::last_error; }
inline error take_last_error() { return std::exchange(detail::last_error, success); }

inline const char *error_name(int code) {
#define WAVELIFT_CASE(name, number, text) case number: return #name;
  switch (code) { WAVELIFT_ERRORS(WAVELIFT_CASE) }
#undef WAVELIFT_CASE
  return "unrecognized error code";
}

inline const char *error_message(int code) {
#define WAVELIFT_CASE(name, number, text) case number: return text;
  switch (code) { WAVELIFT_ERRORS(WAVELIFT_CASE) }
#undef WAVELIFT_CASE
  return error_name(code);
}

}  // namespace wavelift
