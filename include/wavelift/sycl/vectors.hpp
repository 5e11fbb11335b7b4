// Plain vectors. sycl::vec will not do: its float3 has 16 bytes, its x is a function, and its
// operators would compete with the program's own.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

// As a template argument, this lets templates find the operators that a program declares globally.
struct wavelift_global_scope;

namespace wavelift {
namespace vectors {

template <class T, int size, class Scope = wavelift_global_scope> struct plain;
template <class T, class Scope> struct plain<T, 1, Scope> { T x; };
template <class T, class Scope> struct alignas(2 * sizeof(T)) plain<T, 2, Scope> { T x, y; };
template <class T, class Scope> struct plain<T, 3, Scope> { T x, y, z; };
template <class T, class Scope> struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) plain<T, 4, Scope> { T x, y, z, w; };

inline namespace names {

#define WAVELIFT_VECTORS(name, T)                                           \
  using name##1 = plain<T, 1>;                                              \
  using name##2 = plain<T, 2>;                                              \
  using name##3 = plain<T, 3>;                                              \
  using name##4 = plain<T, 4>;                                              \
  constexpr name##1 make_##name##1(T x) { return {x}; }                     \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }             \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }     \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
WAVELIFT_VECTORS(char, signed char)
WAVELIFT_VECTORS(uchar, unsigned char)
WAVELIFT_VECTORS(short, short)
WAVELIFT_VECTORS(ushort, unsigned short)
WAVELIFT_VECTORS(int, int)
WAVELIFT_VECTORS(uint, unsigned)
WAVELIFT_VECTORS(long, long)
WAVELIFT_VECTORS(ulong, unsigned long)
WAVELIFT_VECTORS(longlong, long long)
WAVELIFT_VECTORS(ulonglong, unsigned long long)
WAVELIFT_VECTORS(float, float)
WAVELIFT_VECTORS(double, double)
#undef WAVELIFT_VECTORS

}  // namespace names

// An extent with x first. nd_range puts it in SYCL's order.
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(long long x = 1, long long y = 1, long long z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 all) : x(all.x), y(all.y), z(all.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

}  // namespace vectors

using namespace vectors::names;
using vectors::dim3;

}  // namespace wavelift
