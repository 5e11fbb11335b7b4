// Moves values between the lanes of a wave with DPP and v_permlane, which are several times faster
// than the ds_bpermute behind HIP's shuffles. This header needs no other of Wavelift's.
//
// A shuffle chooses its instruction when its distance and width are constants after inlining and
// unrolling. Otherwise, or where the target has nothing better, it uses ds_bpermute. The result is
// the same either way, and reading an inactive lane gives 0. Values may be of any size.
// SPDX-License-Identifier: MIT OR Apache-2.0
#if defined(__HIP__) && !defined(WAVELIFT_DPP_H)
#define WAVELIFT_DPP_H

#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif

#define WAVELIFT_LANES __device__ __forceinline__

extern "C++" {
namespace wavelift {
namespace dpp {

// What the target has. Both are false in the host's pass, and on targets unknown to this header.
#ifdef __GFX9__
constexpr bool is_cdna = true;
#else
constexpr bool is_cdna = false;
#endif
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define WAVELIFT_RDNA
constexpr bool is_rdna = true;
#else
constexpr bool is_rdna = false;
#endif

WAVELIFT_LANES int wave_size() { return is_cdna ? 64 : __builtin_amdgcn_wavefrontsize(); }

// DPP's controls. A row is 16 lanes, and p is a lane's position in its row.
constexpr int quad_perm(int a, int b, int c, int d) { return a | b << 2 | c << 4 | d << 6; }
constexpr int row_shl(int n) { return 0x100 + n; }    // reads p + n
constexpr int row_shr(int n) { return 0x110 + n; }    // reads p - n
constexpr int row_ror(int n) { return 0x120 + n; }    // reads (p - n) % 16
constexpr int row_mirror = 0x140, row_half_mirror = 0x141;
constexpr int row_share(int n) { return 0x150 + n; }  // reads n; CDNA calls it row_newbcast
constexpr int row_xmask(int n) { return 0x160 + n; }  // reads p ^ n; RDNA only
// CDNA only
constexpr int wave_shl1 = 0x130, wave_rol1 = 0x134, wave_shr1 = 0x138, wave_ror1 = 0x13c;
constexpr int row_bcast15 = 0x142, row_bcast31 = 0x143;

namespace detail {

template <class T> struct words {
  int at[(sizeof(T) + 3) / 4] = {};
  WAVELIFT_LANES explicit words(const T &value) { __builtin_memcpy(at, (const void *)&value, sizeof(T)); }
  WAVELIFT_LANES T into(T value) const {
    __builtin_memcpy((void *)&value, at, sizeof(T));
    return value;
  }
};

// A macro, since the builtin takes only constant expressions. A lane without a source reads 0.
#define WAVELIFT_DPP(old, word, control, banks) __builtin_amdgcn_update_dpp(old, word, control, 0xf, banks, true)
#define WAVELIFT_DPP_CASE(n, control) \
  case n: return WAVELIFT_DPP(0, word, control, 0xf);
#define WAVELIFT_DPP_CASES(first, control)                                                      \
  WAVELIFT_DPP_CASE(first, control(first)) WAVELIFT_DPP_CASE(first + 1, control(first + 1))     \
  WAVELIFT_DPP_CASE(first + 2, control(first + 2)) WAVELIFT_DPP_CASE(first + 3, control(first + 3)) \
  WAVELIFT_DPP_CASE(first + 4, control(first + 4))

WAVELIFT_LANES int pull(int word, unsigned source) { return __builtin_amdgcn_ds_bpermute(source * 4, word); }

#ifdef WAVELIFT_RDNA

// Sixteen selectors of four bits: the position that each position reads.
constexpr unsigned long long in_order = 0xfedcba9876543210, every_position = 0x1111111111111111;

WAVELIFT_LANES int from_own_row(int word, unsigned long long selectors) {
  return __builtin_amdgcn_permlane16(0, word, unsigned(selectors), unsigned(selectors >> 32), false, true);
}
WAVELIFT_LANES int from_other_row(int word, unsigned long long selectors) {
  return __builtin_amdgcn_permlanex16(0, word, unsigned(selectors), unsigned(selectors >> 32), false, true);
}
WAVELIFT_LANES int from_either_row(int word, unsigned long long selectors, unsigned source, int width) {
  if (width > 32) return pull(word, source);
  int own = from_own_row(word, selectors);
  if (width <= 16) return own;
  int other = from_other_row(word, selectors);
  return (source ^ __lane_id()) & 16 ? other : own;
}

#endif

// The three patterns. `source` is the lane to read, and the other arguments are constants that say
// the same. What a lane gets whose source lies outside its segment does not matter.

WAVELIFT_LANES int flipped(int word, unsigned bits, unsigned source) {
  (void)bits;  // Some targets use only `source`.
#if defined(WAVELIFT_RDNA)
  switch (bits) {
    WAVELIFT_DPP_CASE(1, row_xmask(1))
    WAVELIFT_DPP_CASE(2, row_xmask(2))
    WAVELIFT_DPP_CASE(4, row_xmask(4))
    WAVELIFT_DPP_CASE(8, row_xmask(8))
  }
  if (bits < 16) return from_own_row(word, in_order ^ bits * every_position);
  if (bits < 32) return from_other_row(word, in_order ^ bits % 16 * every_position);
#elif defined(__GFX9__)
  switch (bits) {
    WAVELIFT_DPP_CASE(1, quad_perm(1, 0, 3, 2))
    WAVELIFT_DPP_CASE(2, quad_perm(2, 3, 0, 1))
    WAVELIFT_DPP_CASE(3, quad_perm(3, 2, 1, 0))
    WAVELIFT_DPP_CASE(7, row_half_mirror)
    WAVELIFT_DPP_CASE(8, row_ror(8))
    WAVELIFT_DPP_CASE(15, row_mirror)
    // Two rotations, each for half of the banks. A detour through a third lane could find it inactive.
    case 4: return WAVELIFT_DPP(WAVELIFT_DPP(0, word, row_ror(12), 0xf), word, row_ror(4), 0xa);
    case 12: return WAVELIFT_DPP(WAVELIFT_DPP(0, word, row_ror(4), 0xf), word, row_ror(12), 0xa);
#ifdef __gfx950__
    case 16: {
      auto rows = __builtin_amdgcn_permlane16_swap(word, word, false, true);
      return source & 16 ? rows[1] : rows[0];
    }
    case 32: {
      auto halves = __builtin_amdgcn_permlane32_swap(word, word, false, true);
      return source & 32 ? halves[1] : halves[0];
    }
#else
    case 16: return __builtin_amdgcn_ds_swizzle(word, 0x401f);
#endif
  }
#endif
  return pull(word, source);
}

WAVELIFT_LANES int shifted(int word, int distance, unsigned source, int width) {
  unsigned length = distance < 0 ? -distance : distance;
  // Half of the lanes move, and each to the place that a flip gives.
  if (2 * length == unsigned(width) && length >= 16) return flipped(word, length, source);
#if defined(WAVELIFT_RDNA)
  return from_either_row(word, __builtin_rotateright64(in_order, 4 * (distance & 15)), source, width);
#elif defined(__GFX9__)
  if (width <= 16) switch (-distance & 15) {
    WAVELIFT_DPP_CASES(1, row_ror) WAVELIFT_DPP_CASES(6, row_ror) WAVELIFT_DPP_CASES(11, row_ror)
  }
  switch (distance) {
    WAVELIFT_DPP_CASE(1, wave_shl1)
    WAVELIFT_DPP_CASE(-1, wave_shr1)
  }
#endif
  return pull(word, source);
}

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__)
#define WAVELIFT_NEWBCAST
WAVELIFT_LANES int shared_in_row(int word, unsigned position) {
  switch (position) {
    WAVELIFT_DPP_CASES(1, row_share) WAVELIFT_DPP_CASES(6, row_share) WAVELIFT_DPP_CASES(11, row_share)
    default: return WAVELIFT_DPP(0, word, row_share(0), 0xf);
  }
}
#endif

WAVELIFT_LANES int spread(int word, unsigned position, unsigned source, int width) {
  (void)position, (void)width;  // Some targets use only `source`.
#if defined(WAVELIFT_RDNA)
  unsigned long long segments = in_order & (-width & 15) * every_position;
  return from_either_row(word, segments | position % 16 * every_position, source, width);
#elif defined(__GFX9__)
  if (width <= 4) switch (width + position) {
    WAVELIFT_DPP_CASE(2, quad_perm(0, 0, 2, 2))
    WAVELIFT_DPP_CASE(3, quad_perm(1, 1, 3, 3))
    WAVELIFT_DPP_CASE(4, quad_perm(0, 0, 0, 0))
    WAVELIFT_DPP_CASE(5, quad_perm(1, 1, 1, 1))
    WAVELIFT_DPP_CASE(6, quad_perm(2, 2, 2, 2))
    WAVELIFT_DPP_CASE(7, quad_perm(3, 3, 3, 3))
  }
#ifdef WAVELIFT_NEWBCAST
  if (width == 16) return shared_in_row(word, position);
  if (width == 8) {
    int low = shared_in_row(word, position), high = shared_in_row(word, position + 8);
    return source & 8 ? high : low;
  }
#endif
#endif
  return pull(word, source);
}

// Whether a shuffle's pattern is known when it is compiled.
WAVELIFT_LANES bool is_fixed(unsigned amount, int width) {
  return __builtin_constant_p(amount) && __builtin_constant_p(width) && width > 1 && !(width & (width - 1));
}

}  // namespace detail

// One DPP move. A lane keeps `old` if its row or bank is masked out, or its source is missing.
template <int Control, int RowMask = 0xf, int BankMask = 0xf, class T> WAVELIFT_LANES T move(T value, T old) {
  static_assert(!is_rdna || !((Control >= wave_shl1 && Control <= wave_ror1) || Control == row_bcast15 ||
                              Control == row_bcast31),
                "RDNA lacks this DPP control");
  static_assert(!is_cdna || Control < row_xmask(0), "CDNA lacks this DPP control");
  detail::words<T> from(value), to(old);
  for (unsigned i = 0; i < sizeof to.at / 4; i++)
    to.at[i] = __builtin_amdgcn_update_dpp(to.at[i], from.at[i], Control, RowMask, BankMask, false);
  return to.into(old);
}

// HIP's shuffles. `width` is a power of two that cuts the wave into segments. A lane whose source
// lies outside its segment keeps its own value, except that shuffle_xor may read an earlier segment.

template <class T> WAVELIFT_LANES T shuffle(__attribute__((maybe_undef)) T value, int lane, int width = wave_size()) {
  unsigned position = lane & (width - 1), source = (__lane_id() & -width) | position;
  detail::words<T> words(value);
  for (int &word : words.at)
    word = detail::is_fixed(lane, width) ? detail::spread(word, position, source, width) : detail::pull(word, source);
  return words.into(value);
}

namespace detail {

template <class T> WAVELIFT_LANES T shift(T value, int distance, bool is_inside, int width) {
  unsigned self = __lane_id(), source = self + distance;
  words<T> all(value);
  for (int &word : all.at) {
    if (!is_fixed(distance, width)) {
      word = pull(word, is_inside ? source : self);
    } else if (distance != 0 && distance < width && distance > -width) {
      int other = shifted(word, distance, source, width);
      word = is_inside ? other : word;
    }
  }
  return all.into(value);
}

}  // namespace detail

template <class T>
WAVELIFT_LANES T shuffle_up(__attribute__((maybe_undef)) T value, unsigned delta, int width = wave_size()) {
  return detail::shift(value, -delta, (__lane_id() & (width - 1)) >= delta, width);
}

template <class T>
WAVELIFT_LANES T shuffle_down(__attribute__((maybe_undef)) T value, unsigned delta, int width = wave_size()) {
  return detail::shift(value, delta, delta < width - (__lane_id() & (width - 1)), width);
}

template <class T>
WAVELIFT_LANES T shuffle_xor(__attribute__((maybe_undef)) T value, unsigned bits, int width = wave_size()) {
  unsigned self = __lane_id(), source = self ^ bits;
  bool is_inside = bits < unsigned(width) || source <= (self | (width - 1));
  detail::words<T> words(value);
  for (int &word : words.at) {
    if (!detail::is_fixed(bits, width)) {
      word = detail::pull(word, is_inside ? source : self);
    } else if (bits != 0) {
      int other = detail::flipped(word, bits, source);
      word = is_inside ? other : word;
    }
  }
  return words.into(value);
}

// These two need every lane of a segment active. They combine in the same order on every target.

// Gives each lane the combination of its segment's values. `combine` must be commutative.
template <class T, class Combine> WAVELIFT_LANES T reduce(T value, Combine combine, int width = wave_size()) {
#pragma unroll
  for (int bit = 1; bit < 64; bit *= 2)
    if (bit < width) value = combine(value, shuffle_xor(value, bit, 2 * bit));
  return value;
}

// Gives each lane the combination of its segment's values up to its own.
template <class T, class Combine> WAVELIFT_LANES T inclusive_scan(T value, Combine combine, int width = wave_size()) {
  unsigned position = __lane_id() & (width - 1);
#pragma unroll
  for (int delta = 1; delta < 16; delta *= 2) {
    if (delta >= width) break;
    T earlier = shuffle_up(value, delta, 16);
    if (position % 16 >= unsigned(delta)) value = combine(earlier, value);
  }
#ifdef __GFX9__
  T row_before = width > 16 ? dpp::move<row_bcast15>(value, value) : value;
  if (position & 16) value = combine(row_before, value);
  T half_before = width > 32 ? dpp::move<row_bcast31>(value, value) : value;
#else
  T row_before = width > 16 ? shuffle(value, 15, 32) : value;
  if (position & 16) value = combine(row_before, value);
  T half_before = width > 32 ? shuffle(value, 31, 64) : value;
#endif
  return position & 32 ? combine(half_before, value) : value;
}

}  // namespace dpp
}  // namespace wavelift
}  // extern "C++"

#undef WAVELIFT_DPP
#undef WAVELIFT_DPP_CASE
#undef WAVELIFT_DPP_CASES
#undef WAVELIFT_LANES
#undef WAVELIFT_NEWBCAST
#undef WAVELIFT_RDNA

#endif
