// Arithmetic on complex numbers that are kept as float2 or double2.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "prelude.hpp"

namespace wavelift::complex {

template <class T> using number = vectors::plain<T, 2>;

template <class T> number<T> add(number<T> a, number<T> b) { return {a.x + b.x, a.y + b.y}; }
template <class T> number<T> sub(number<T> a, number<T> b) { return {a.x - b.x, a.y - b.y}; }
template <class T> number<T> mul(number<T> a, number<T> b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
template <class T> number<T> fma(number<T> a, number<T> b, number<T> c) { return add(mul(a, b), c); }
template <class T> number<T> conj(number<T> a) { return {a.x, -a.y}; }
template <class T> T abs(number<T> a) { return sycl::hypot(a.x, a.y); }
template <class To, class T> number<To> convert(number<T> a) { return {To(a.x), To(a.y)}; }

// Scaled, so that the squares do not overflow.
template <class T> number<T> div(number<T> a, number<T> b) {
  const T scale = 1 / (sycl::fabs(b.x) + sycl::fabs(b.y));
  a = {a.x * scale, a.y * scale}, b = {b.x * scale, b.y * scale};
  const number<T> product = mul(a, conj(b));
  const T norm = b.x * b.x + b.y * b.y;
  return {product.x / norm, product.y / norm};
}

}  // namespace wavelift::complex
