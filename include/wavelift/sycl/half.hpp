// Pairs of sycl::half or bfloat16 with members x and y, and atomic sums of them.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "prelude.hpp"

namespace wavelift {

using bfloat16 = sycl::ext::oneapi::bfloat16;

namespace vectors {

template <class T, class Scope = wavelift_global_scope> struct alignas(4) pair {
  T x, y;
  pair() = default;
  constexpr pair(T x, T y) : x(x), y(y) {}

#define WAVELIFT_OPERATOR(op)                                                    \
  friend pair operator op(pair a, pair b) { return {T(a.x op b.x), T(a.y op b.y)}; } \
  pair &operator op##=(pair other) { return *this = *this op other; }
  WAVELIFT_OPERATOR(+)
  WAVELIFT_OPERATOR(-)
  WAVELIFT_OPERATOR(*)
  WAVELIFT_OPERATOR(/)
#undef WAVELIFT_OPERATOR
#define WAVELIFT_OPERATOR(op) friend bool operator op(pair a, pair b) { return a.x op b.x && a.y op b.y; }
  WAVELIFT_OPERATOR(==)
  WAVELIFT_OPERATOR(!=)
  WAVELIFT_OPERATOR(<)
  WAVELIFT_OPERATOR(<=)
  WAVELIFT_OPERATOR(>)
  WAVELIFT_OPERATOR(>=)
#undef WAVELIFT_OPERATOR
  pair operator-() const { return {-x, -y}; }
};

}  // namespace vectors

using half2 = vectors::pair<sycl::half>;
using bfloat162 = vectors::pair<bfloat16>;

template <class T> vectors::pair<T> twice(T value) { return {value, value}; }
template <class T> vectors::pair<T> swapped(vectors::pair<T> both) { return {both.y, both.x}; }
template <class T> float2 widen(vectors::pair<T> both) { return {float(both.x), float(both.y)}; }
template <class T> vectors::pair<T> narrow(float2 both) { return {T(both.x), T(both.y)}; }

// `function` in float, of 16-bit values or of each half of pairs of them.
template <class Function, class T, class... Rest> T in_float(Function function, T first, Rest... rest) {
  return T(float(function(float(first), float(rest)...)));
}
template <class Function, class T, class... Rest>
vectors::pair<T> in_float(Function function, vectors::pair<T> first, Rest... rest) {
  return {in_float(function, first.x, rest.x...), in_float(function, first.y, rest.y...)};
}

namespace halves {

#define WAVELIFT_HALVES(name, ...) \
  template <class T, class... Rest> T name(T first, Rest... rest) { return in_float([](auto... x) { return __VA_ARGS__; }, first, T(rest)...); }
#define WAVELIFT_FROM_SYCL(name) WAVELIFT_HALVES(name, sycl::name(x...))
WAVELIFT_FROM_SYCL(ceil) WAVELIFT_FROM_SYCL(cos) WAVELIFT_FROM_SYCL(exp) WAVELIFT_FROM_SYCL(exp10) WAVELIFT_FROM_SYCL(exp2)
WAVELIFT_FROM_SYCL(fabs) WAVELIFT_FROM_SYCL(floor) WAVELIFT_FROM_SYCL(fma) WAVELIFT_FROM_SYCL(fmax) WAVELIFT_FROM_SYCL(fmin)
WAVELIFT_FROM_SYCL(log) WAVELIFT_FROM_SYCL(log10) WAVELIFT_FROM_SYCL(log2) WAVELIFT_FROM_SYCL(rint) WAVELIFT_FROM_SYCL(rsqrt)
WAVELIFT_FROM_SYCL(sin) WAVELIFT_FROM_SYCL(sqrt) WAVELIFT_FROM_SYCL(tanh) WAVELIFT_FROM_SYCL(trunc)
WAVELIFT_HALVES(rcp, (1.0f / ... / x))
WAVELIFT_HALVES(eq, (x == ...))
WAVELIFT_HALVES(ne, sycl::islessgreater(x...))
WAVELIFT_HALVES(lt, sycl::isless(x...))
WAVELIFT_HALVES(le, sycl::islessequal(x...))
WAVELIFT_HALVES(gt, sycl::isgreater(x...))
WAVELIFT_HALVES(ge, sycl::isgreaterequal(x...))
#undef WAVELIFT_FROM_SYCL
#undef WAVELIFT_HALVES

// CUDA has one name for the sum of halves and for the mean of integers.
template <class A, class B> auto add(A a, B b) {
  if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) return sycl::hadd(int(a), int(b));
  else return a + b;
}

template <class T, sycl::memory_scope scope> struct atomic_sum {
  T &target;
  T fetch_add(T term) const { return atomic_update<scope>(target, [=](T old) { return T(old + term); }); }
};

}  // namespace halves

#define WAVELIFT_ATOMIC(T) \
  template <sycl::memory_scope scope = sycl::memory_scope::device> halves::atomic_sum<T, scope> atomic_ref(T &target) { return {target}; }
WAVELIFT_ATOMIC(sycl::half)
WAVELIFT_ATOMIC(bfloat16)
WAVELIFT_ATOMIC(half2)
WAVELIFT_ATOMIC(bfloat162)
#undef WAVELIFT_ATOMIC

}  // namespace wavelift
