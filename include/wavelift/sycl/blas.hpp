// What oneMKL's BLAS leaves to its caller: a handle with a queue, a status, and results on the host.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <complex>
#include <oneapi/mkl/blas.hpp>
#include <oneapi/mkl/exceptions.hpp>

#include "half.hpp"

#define WAVELIFT_TRY_BLAS(...) wavelift::blas::attempt([&] { __VA_ARGS__; })

namespace wavelift::blas {

enum status : int {
  success = 0, not_initialized = 1, alloc_failed = 3, invalid_value = 7, arch_mismatch = 8, mapping_error = 11,
  execution_failed = 13, internal_error = 14, not_supported = 15, license_error = 16
};

// oneMKL sees by itself where a scalar is, so the mode is only remembered.
enum pointer_mode { on_host, on_device };

enum data_type { real_32 = 0, real_64 = 1, real_16 = 2, integer_8 = 3, complex_32 = 4, complex_64 = 5, integer_32 = 10, brain_16 = 14 };

struct handle {
  queue_ptr stream = nullptr;
  pointer_mode mode = on_host;

  // On a CPU, oneMKL may overtake earlier work, although the queue is in order.
  sycl::queue &queue() const {
    sycl::queue &chosen = wavelift::queue(stream);
    if (chosen.get_device().is_cpu()) chosen.wait();
    return chosen;
  }
};
using handle_ptr = handle *;

template <class Call> status attempt(Call call) {
  const auto refuse = [](const std::exception &exception, status code) { return detail::report("call-refused", exception.what()), code; };
  try {
    return call(), success;
  } catch (const oneapi::mkl::invalid_argument &exception) {
    return refuse(exception, invalid_value);
  } catch (const oneapi::mkl::unimplemented &exception) {
    return refuse(exception, not_supported);
  } catch (const oneapi::mkl::exception &exception) {
    return refuse(exception, internal_error);
  } catch (const sycl::exception &exception) {
    return refuse(exception, execution_failed);
  }
}

inline const char *message(status code) {
  return code == success ? "success" : code == invalid_value ? "invalid value" : code == not_supported ? "not supported" : "failure";
}

// The same memory as oneMKL's type.
template <class T> T *numbers(T *all) { return all; }
template <class T> std::complex<T> *numbers(vectors::plain<T, 2> *all) { return reinterpret_cast<std::complex<T> *>(all); }
template <class T> const std::complex<T> *numbers(const vectors::plain<T, 2> *all) { return reinterpret_cast<const std::complex<T> *>(all); }

// A result that goes to any memory. One on the host is there when the statement ends.
template <class T> class result {
 public:
  result(handle_ptr owner, T *to) : queue(owner->queue()), to(to), place(detail::is_pageable(to) ? sycl::malloc_shared<T>(1, queue) : to), waits(owner->mode == on_host) {}
  result(const result &) = delete;
  ~result() {
    if (waits || place != to) queue.wait();
    if (place != to) *to = *place, sycl::free(place, queue);
  }
  operator T *() const { return place; }

 private:
  sycl::queue queue;
  T *to, *place;
  bool waits;
};

inline void copy_strided(size_t rows, size_t columns, size_t bytes, const void *from, size_t from_step, void *to, size_t to_step) {
  if (copy_rows(to, to_step * bytes, from, from_step * bytes, rows * bytes, columns) != wavelift::success)
    throw oneapi::mkl::invalid_argument("blas", "copy_strided", "a leading dimension is too small");
}

template <class T> T scalar(handle_ptr owner, const T *from) {
  T value;
  return owner->queue().memcpy(&value, from, sizeof value).wait(), value;
}

// One group of products. oneMKL reads the sizes through pointers, so this waits.
template <class T>
void gemm_batch(handle_ptr owner, oneapi::mkl::transpose ta, oneapi::mkl::transpose tb, int m, int n, int k, const T *alpha,
                const converted<T> *const *a, int lda, const converted<T> *const *b, int ldb, const T *beta, converted<T> *const *c, int ldc, int count) {
  using Number = std::remove_pointer_t<decltype(numbers(std::declval<T *>()))>;
  const Number factors[] = {scalar(owner, numbers(alpha)), scalar(owner, numbers(beta))};
  oneapi::mkl::blas::column_major::gemm_batch(owner->queue(), &ta, &tb, &m, &n, &k, &factors[0], (const Number **)a, &lda, (const Number **)b, &ldb,
                                              &factors[1], (Number **)c, &ldc, 1, &count).wait();
}

// A product whose types are values. `compute` is the type of the two factors.
inline void gemm_of(handle_ptr owner, oneapi::mkl::transpose ta, oneapi::mkl::transpose tb, int m, int n, int k, const void *alpha,
                    const void *a, data_type a_type, int lda, long long a_step, const void *b, data_type b_type, int ldb, long long b_step,
                    const void *beta, void *c, data_type c_type, int ldc, long long c_step, int count, data_type compute) {
  const auto as = [&](auto in, auto out, auto factor, auto given) {
    using In = decltype(in);
    using Factor = decltype(factor);
    const auto read = [&](const void *from) { return Factor(scalar(owner, static_cast<const decltype(given) *>(from))); };
    if (count == 1)
      oneapi::mkl::blas::column_major::gemm(owner->queue(), ta, tb, m, n, k, read(alpha), (const In *)a, lda, (const In *)b, ldb, read(beta), (decltype(out) *)c, ldc);
    else
      oneapi::mkl::blas::column_major::gemm_batch(owner->queue(), ta, tb, m, n, k, read(alpha), (const In *)a, lda, a_step, (const In *)b, ldb, b_step,
                                                  read(beta), (decltype(out) *)c, ldc, c_step, count);
  };
  const auto is = [&](data_type in, data_type out, data_type by) { return a_type == in && b_type == in && c_type == out && compute == by; };
  const sycl::half h = 0;
  const std::complex<float> cf;
  const std::complex<double> cd;
  if (is(real_32, real_32, real_32)) as(0.0f, 0.0f, 0.0f, 0.0f);
  else if (is(real_64, real_64, real_64)) as(0.0, 0.0, 0.0, 0.0);
  else if (is(real_16, real_16, real_16)) as(h, h, h, h);
  else if (is(real_16, real_16, real_32)) as(h, h, h, 0.0f);
  else if (is(real_16, real_32, real_32)) as(h, 0.0f, 0.0f, 0.0f);
  else if (is(brain_16, brain_16, real_32)) as(bfloat16(), bfloat16(), 0.0f, 0.0f);
  else if (is(brain_16, real_32, real_32)) as(bfloat16(), 0.0f, 0.0f, 0.0f);
  else if (is(integer_8, integer_32, integer_32)) as(int8_t(), 0, 0.0f, 0);
  else if (is(integer_8, real_32, real_32)) as(int8_t(), 0.0f, 0.0f, 0.0f);
  else if (is(complex_32, complex_32, real_32) || is(complex_32, complex_32, complex_32)) as(cf, cf, cf, cf);
  else if (is(complex_64, complex_64, real_64) || is(complex_64, complex_64, complex_64)) as(cd, cd, cd, cd);
  else throw oneapi::mkl::unimplemented("blas", "gemm", "for this combination of types");
}

}  // namespace wavelift::blas
