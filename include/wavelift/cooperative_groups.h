// Stands in for CUDA's cooperative_groups.h and its reduce.h, scan.h and memcpy_async.h.
// HIP's own has tiles and masks as wide as the hardware's wave, so the two cannot be mixed.
// SPDX-License-Identifier: MIT OR Apache-2.0
#include "runtime.h"
#if defined(__HIP__) && !defined(WAVELIFT_COOPERATIVE_GROUPS_H)
#define WAVELIFT_COOPERATIVE_GROUPS_H

#define WAVELIFT_GROUP __device__ __forceinline__

// hipRTC has HIP's namespace built in.
#ifdef __HIPCC_RTC__
#define cooperative_groups wavelift_cooperative_groups
#endif

namespace cooperative_groups {

// Any group. Its kind is a constant wherever the group is made, so the branches fold away.
class thread_group {
 public:
  WAVELIFT_GROUP unsigned long long num_threads() const {
    return kind == lanes ? __popc(mask) : kind == block ? block_size() : grid_blocks() * block_size();
  }
  WAVELIFT_GROUP unsigned long long size() const { return num_threads(); }
  WAVELIFT_GROUP unsigned long long thread_rank() const {
    if (kind == lanes) return __popc(mask & ((1u << wavelift::lane()) - 1));
    return (kind == grid ? rank_of_block() * block_size() : 0) + rank_in_block();
  }
  WAVELIFT_GROUP void sync() const {
    if (kind == lanes) wavelift_syncwarp(mask);
    if (kind == block) __syncthreads();
    if (kind == grid) __ockl_grid_sync();
  }

  // The members' lanes, if the group lies within a warp.
  WAVELIFT_GROUP unsigned lane_mask() const { return kind == lanes ? mask : ~0u; }

 protected:
  enum Kind { lanes, block, grid };
  WAVELIFT_GROUP explicit thread_group(Kind kind, unsigned mask = 0) : kind(kind), mask(mask) {}

  static WAVELIFT_GROUP unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
  static WAVELIFT_GROUP unsigned rank_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static WAVELIFT_GROUP unsigned long long grid_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static WAVELIFT_GROUP unsigned long long rank_of_block() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }

  Kind kind;
  unsigned mask;
};

struct thread_block : thread_group {
  WAVELIFT_GROUP thread_block() : thread_group(block) {}
  static WAVELIFT_GROUP void sync() { __syncthreads(); }
  static WAVELIFT_GROUP unsigned num_threads() { return block_size(); }
  static WAVELIFT_GROUP unsigned size() { return block_size(); }
  static WAVELIFT_GROUP unsigned thread_rank() { return rank_in_block(); }
  static WAVELIFT_GROUP dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
  static WAVELIFT_GROUP dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
  static WAVELIFT_GROUP dim3 dim_threads() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
  static WAVELIFT_GROUP dim3 group_dim() { return dim_threads(); }
};

// sync() needs a cooperative launch.
struct grid_group : thread_group {
  WAVELIFT_GROUP grid_group() : thread_group(grid) {}
  static WAVELIFT_GROUP bool is_valid() { return __ockl_grid_is_valid(); }
  static WAVELIFT_GROUP unsigned long long num_blocks() { return grid_blocks(); }
  static WAVELIFT_GROUP unsigned long long block_rank() { return rank_of_block(); }
  static WAVELIFT_GROUP dim3 block_index() { return thread_block::group_index(); }
  static WAVELIFT_GROUP dim3 dim_blocks() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
  static WAVELIFT_GROUP dim3 group_dim() { return dim_blocks(); }
};

// Any lanes of one warp. Masks that it takes and gives count its members, not lanes.
class coalesced_group : public thread_group {
 public:
  WAVELIFT_GROUP explicit coalesced_group(unsigned mask, unsigned meta_rank = 0, unsigned meta_size = 1)
      : thread_group(lanes, mask), meta_rank(meta_rank), meta_size(meta_size) {}

  WAVELIFT_GROUP unsigned num_threads() const { return thread_group::num_threads(); }
  WAVELIFT_GROUP unsigned size() const { return num_threads(); }
  WAVELIFT_GROUP unsigned thread_rank() const { return thread_group::thread_rank(); }
  WAVELIFT_GROUP unsigned meta_group_rank() const { return meta_rank; }
  WAVELIFT_GROUP unsigned meta_group_size() const { return meta_size; }

  template <class T> WAVELIFT_GROUP T shfl(T value, unsigned rank) const {
    unsigned rest = mask;
    for (rank %= size(); rank > 0; rank--) rest &= rest - 1;
    return wavelift::read_lane(value, __builtin_ctz(rest));
  }
  template <class T> WAVELIFT_GROUP T shfl_up(T value, unsigned delta) const {
    return shfl(value, thread_rank() >= delta ? thread_rank() - delta : thread_rank());
  }
  template <class T> WAVELIFT_GROUP T shfl_down(T value, unsigned delta) const {
    return shfl(value, delta < size() - thread_rank() ? thread_rank() + delta : thread_rank());
  }

  WAVELIFT_GROUP int any(int predicate) const { return wavelift_any_sync(mask, predicate); }
  WAVELIFT_GROUP int all(int predicate) const { return wavelift_all_sync(mask, predicate); }
  WAVELIFT_GROUP unsigned ballot(int predicate) const { return by_rank(wavelift_ballot_sync(mask, predicate)); }
  template <class T> WAVELIFT_GROUP unsigned match_any(T value) const {
    return by_rank(wavelift_match_any_sync(mask, value));
  }
  template <class T> WAVELIFT_GROUP unsigned match_all(T value, int &all) const {
    return by_rank(wavelift_match_all_sync(mask, value, &all));
  }

 private:
  WAVELIFT_GROUP unsigned by_rank(unsigned by_lane) const {
    unsigned adjacent = mask >> __builtin_ctz(mask);
    if ((adjacent & (adjacent + 1)) == 0) return by_lane >> __builtin_ctz(mask);
    unsigned ranks = 0;
    for (unsigned rest = mask, rank = 0; rest; rest &= rest - 1, rank++)
      ranks |= (by_lane >> __builtin_ctz(rest) & 1) << rank;
    return ranks;
  }

  unsigned meta_rank, meta_size;
};

template <unsigned Size> struct tile_in_warp : coalesced_group {
  WAVELIFT_GROUP tile_in_warp(unsigned meta_rank, unsigned meta_size)
      : coalesced_group(~0u >> (32 - Size) << (wavelift::lane() & -Size), meta_rank, meta_size) {}
  template <class Parent> WAVELIFT_GROUP void prepare(const Parent &) const {}

  static WAVELIFT_GROUP constexpr unsigned num_threads() { return Size; }
  static WAVELIFT_GROUP constexpr unsigned size() { return Size; }
  static WAVELIFT_GROUP unsigned thread_rank() { return wavelift::lane() % Size; }

  template <class T> WAVELIFT_GROUP T shfl(T value, int rank) const { return wavelift_shfl(value, rank, Size); }
  template <class T> WAVELIFT_GROUP T shfl_up(T value, int delta) const { return wavelift_shfl_up(value, delta, Size); }
  template <class T> WAVELIFT_GROUP T shfl_down(T value, int delta) const { return wavelift_shfl_down(value, delta, Size); }
  template <class T> WAVELIFT_GROUP T shfl_xor(T value, int bits) const { return wavelift_shfl_xor(value, bits, Size); }
};

// A tile of several warps. They meet at a counter in shared memory, which only counts up, so that
// no lane has to reset it while the rest of its wave waits.
template <unsigned Size> class tile_of_warps {
 public:
  WAVELIFT_GROUP tile_of_warps(unsigned meta_rank, unsigned meta_size) : meta_rank(meta_rank), meta_size(meta_size) {}
  template <class Parent> WAVELIFT_GROUP void prepare(const Parent &parent) const {
    parent.sync();
    if (thread_rank() == 0) *arrivals() = 0;
    parent.sync();
  }

  static WAVELIFT_GROUP constexpr unsigned num_threads() { return Size; }
  static WAVELIFT_GROUP constexpr unsigned size() { return Size; }
  static WAVELIFT_GROUP unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  WAVELIFT_GROUP unsigned meta_group_rank() const { return meta_rank; }
  WAVELIFT_GROUP unsigned meta_group_size() const { return meta_size; }

  static WAVELIFT_GROUP void sync() {
    unsigned start = __hip_atomic_fetch_add(arrivals(), 1u, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP) & -Size;
    while (__hip_atomic_load(arrivals(), __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP) - start < Size) __nanosleep(0);
  }

  // Combines the values that lane `lane` holds in warp `first` and in the later ones before `end`.
  template <class T, class Combine>
  static WAVELIFT_GROUP T across_warps(T value, unsigned lane, unsigned first, unsigned end, Combine combine) {
    __shared__ struct alignas(T) { char bytes[sizeof(T)]; } slots[32];
    T *own = (T *)slots + thread_block::thread_rank() / Size * (Size / 32);
    if (wavelift::lane() == lane) own[thread_rank() / 32] = value;
    sync();
    T total = own[first];
    for (unsigned warp = first + 1; warp < end; warp++) total = combine(total, own[warp]);
    sync();
    return total;
  }

  template <class T> static WAVELIFT_GROUP T shfl(T value, unsigned rank) {
    return across_warps(value, rank % 32, rank % Size / 32, 0, [](T only, T) { return only; });
  }
  static WAVELIFT_GROUP int any(int predicate) {
    return across_warps(wavelift_any(predicate), 0, 0, Size / 32, [](int a, int b) { return a | b; });
  }
  static WAVELIFT_GROUP int all(int predicate) { return !any(!predicate); }

 private:
  static WAVELIFT_GROUP unsigned *arrivals() {
    __shared__ unsigned counters[1024 / Size];
    return counters + thread_block::thread_rank() / Size;
  }

  unsigned meta_rank, meta_size;
};

template <unsigned Size> using tile_base = typename std::conditional<Size <= 32, tile_in_warp<Size>, tile_of_warps<Size>>::type;

template <unsigned Size, class Parent = void> struct thread_block_tile;

template <unsigned Size> struct thread_block_tile<Size, void> : tile_base<Size> {
  static_assert(Size >= 1 && Size <= 1024 && (Size & (Size - 1)) == 0, "a tile's size is a power of two, up to 1024");
  WAVELIFT_GROUP thread_block_tile(unsigned meta_rank, unsigned meta_size) : tile_base<Size>(meta_rank, meta_size) {}
};

template <unsigned Size, class Parent> struct thread_block_tile : thread_block_tile<Size, void> {
  using thread_block_tile<Size, void>::thread_block_tile;
};

// Making groups

WAVELIFT_GROUP thread_block this_thread_block() { return {}; }
// Tiles of several warps bring their own shared memory.
template <unsigned = 1024> struct block_tile_memory {};
template <unsigned Most> WAVELIFT_GROUP thread_block this_thread_block(block_tile_memory<Most> &) { return {}; }
WAVELIFT_GROUP grid_group this_grid() { return {}; }
WAVELIFT_GROUP thread_block_tile<1> this_thread() { return {0, 1}; }
WAVELIFT_GROUP coalesced_group coalesced_threads() { return coalesced_group(wavelift_activemask()); }

template <unsigned Size, class Parent>
WAVELIFT_GROUP thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
  thread_block_tile<Size, Parent> tile(parent.thread_rank() / Size, (parent.size() + Size - 1) / Size);
  tile.prepare(parent);
  return tile;
}

WAVELIFT_GROUP coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
  unsigned tile = parent.thread_rank() / size;
  return coalesced_group(wavelift_match_any_sync(parent.lane_mask(), tile), tile, (parent.size() + size - 1) / size);
}

template <class Label> WAVELIFT_GROUP coalesced_group labeled_partition(const coalesced_group &parent, Label label) {
  unsigned peers = wavelift_match_any_sync(parent.lane_mask(), label);
  unsigned leaders = wavelift_ballot_sync(parent.lane_mask(), wavelift::lane() == unsigned(__builtin_ctz(peers)));
  return coalesced_group(peers, __popc(leaders & ((peers & -peers) - 1)), __popc(leaders));
}

WAVELIFT_GROUP coalesced_group binary_partition(const coalesced_group &parent, bool predicate) {
  unsigned chosen = wavelift_ballot_sync(parent.lane_mask(), predicate);
  return coalesced_group(predicate ? chosen : parent.lane_mask() & ~chosen, predicate, 2);
}

// Collective operations

template <class Group> WAVELIFT_GROUP void sync(const Group &group) { group.sync(); }
template <class Group> WAVELIFT_GROUP auto thread_rank(const Group &group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}
template <class Group> WAVELIFT_GROUP auto group_size(const Group &group) -> decltype(group.size()) {
  return group.size();
}

#define WAVELIFT_FUNCTOR(name, result)                                   \
  template <class T> struct name {                                       \
    WAVELIFT_GROUP T operator()(T a, T b) const { return result; }       \
  };
WAVELIFT_FUNCTOR(plus, a + b)
WAVELIFT_FUNCTOR(less, b < a ? b : a)
WAVELIFT_FUNCTOR(greater, a < b ? b : a)
WAVELIFT_FUNCTOR(bit_and, a & b)
WAVELIFT_FUNCTOR(bit_or, a | b)
WAVELIFT_FUNCTOR(bit_xor, a ^ b)
#undef WAVELIFT_FUNCTOR

template <class T, class Combine>
WAVELIFT_GROUP auto reduce(const coalesced_group &group, T value, Combine combine) -> decltype(combine(value, value)) {
  return wavelift::reduce<decltype(combine(value, value))>(group.lane_mask(), value, combine);
}

template <unsigned Size, class T, class Combine>
WAVELIFT_GROUP auto reduce(const tile_in_warp<Size> &tile, T value, Combine combine) -> decltype(combine(value, value)) {
  decltype(combine(value, value)) total = value;
#pragma unroll
  for (unsigned bit = Size / 2; bit > 0; bit /= 2) total = combine(total, tile.shfl_xor(total, bit));
  return total;
}

// Whether the order in which values are combined cannot change the result.
template <class T, class Combine> struct is_associative { static constexpr bool value = false; };
#define WAVELIFT_ASSOCIATIVE(name) \
  template <class T> struct is_associative<T, name<T>> { static constexpr bool value = std::is_integral<T>::value; };
WAVELIFT_ASSOCIATIVE(plus)
WAVELIFT_ASSOCIATIVE(less)
WAVELIFT_ASSOCIATIVE(greater)
WAVELIFT_ASSOCIATIVE(bit_and)
WAVELIFT_ASSOCIATIVE(bit_or)
WAVELIFT_ASSOCIATIVE(bit_xor)
#undef WAVELIFT_ASSOCIATIVE

template <class Group, class T, class Combine = plus<T>, class = decltype(&Group::lane_mask)>
WAVELIFT_GROUP T inclusive_scan(const Group &group, T value, Combine combine = {}) {
  // CDNA cannot shift across its rows of 16 lanes, but it can scan them one after another.
  if (wavelift::dpp::is_cdna && is_associative<T, Combine>::value && __builtin_constant_p(group.size()) &&
      group.size() == 32 && __all(wavelift_activemask() == ~0u))
    return wavelift::dpp::inclusive_scan(value, combine, 32);
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    T earlier = group.shfl_up(value, delta);
    if (group.thread_rank() >= delta) value = combine(earlier, value);
  }
  return value;
}

template <class Group, class T, class Combine = plus<T>, class = decltype(&Group::lane_mask)>
WAVELIFT_GROUP T exclusive_scan(const Group &group, T value, Combine combine = {}) {
  T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? T() : earlier;
}

template <unsigned Size, class T, class Combine>
WAVELIFT_GROUP auto reduce(const tile_of_warps<Size> &tile, T value, Combine combine) -> decltype(combine(value, value)) {
  return tile.across_warps(reduce(tile_in_warp<32>(0, 1), value, combine), 0, 0, Size / 32, combine);
}

template <unsigned Size, class T, class Combine = plus<T>>
WAVELIFT_GROUP T inclusive_scan(const tile_of_warps<Size> &tile, T value, Combine combine = {}) {
  T in_warp = inclusive_scan(tile_in_warp<32>(0, 1), value, combine);
  T earlier = tile.across_warps(in_warp, 31, 0, tile.thread_rank() / 32, combine);
  return tile.thread_rank() < 32 ? in_warp : combine(earlier, in_warp);
}

template <unsigned Size, class T, class Combine = plus<T>>
WAVELIFT_GROUP T exclusive_scan(const tile_of_warps<Size> &tile, T value, Combine combine = {}) {
  T inclusive = inclusive_scan(tile, value, combine), in_warp = wavelift_shfl_up(inclusive, 1);
  T from_warp_before = tile.shfl(inclusive, tile.thread_rank() / 32 * 32 - 1);
  return tile.thread_rank() == 0 ? T() : wavelift::lane() == 0 ? from_warp_before : in_warp;
}

template <class Group, class Function, class... Arguments>
WAVELIFT_GROUP void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}

// The copy is done at once, so that waiting for it is waiting for the other threads.
template <class Group>
WAVELIFT_GROUP void memcpy_async(const Group &group, void *to, const void *from, size_t bytes) {
  for (size_t i = group.thread_rank(); i < bytes; i += group.size()) ((char *)to)[i] = ((const char *)from)[i];
}
template <class Group, class T>
WAVELIFT_GROUP void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
  memcpy_async(group, (void *)to, (const void *)from, (count < room ? count : room) * sizeof(T));
}
template <class Group> WAVELIFT_GROUP void wait(const Group &group) { group.sync(); }
template <unsigned, class Group> WAVELIFT_GROUP void wait_prior(const Group &group) { group.sync(); }

}  // namespace cooperative_groups

#undef WAVELIFT_GROUP

#endif
