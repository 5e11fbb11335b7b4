// Stands in for CUB's headers: hipCUB under CUB's name, with warps of 32 lanes by default.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_CUB_H
#define WAVELIFT_CUB_H

#include "runtime.h"

#if defined(CUB_STDERR) && !defined(HIPCUB_STDERR)
#define HIPCUB_STDERR
#endif
#include <hipcub/hipcub.hpp>

// hipCUB 4 follows CUB 2.
#define CUB_VERSION 200700
#define CUB_MAJOR_VERSION 2
#define CUB_MINOR_VERSION 7
#define CUB_MAX(a, b) (((b) > (a)) ? (b) : (a))
#define CUB_MIN(a, b) (((b) < (a)) ? (b) : (a))
#define CUB_QUOTIENT_CEILING(x, y) (((x) + (y) - 1) / (y))
#define CUB_ROUND_UP_NEAREST(x, y) (CUB_QUOTIENT_CEILING(x, y) * (y))
#define CUB_NAMESPACE_BEGIN BEGIN_HIPCUB_NAMESPACE
#define CUB_NAMESPACE_END END_HIPCUB_NAMESPACE
#define CUB_NS_QUALIFIER ::cub
#define _CubLog _HipcubLog
#define __CUB_ALIGN_BYTES __HIPCUB_ALIGN_BYTES
#define CubDebug HipcubDebug
#define CubDebugExit(call) do { if (HipcubDebug(call) != hipSuccess) exit(1); } while (0)
#define CUB_RUNTIME_FUNCTION HIPCUB_RUNTIME_FUNCTION
#define CUB_PTX_ARCH HIPCUB_ARCH
#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5
#define CUB_WARP_THREADS(architecture) 32
#define CUB_LOG_WARP_THREADS(architecture) 5

// A name declared here hides hipCUB's when it is written with `cub::`, which the migrator adds
// where the project relies on `using namespace cub`.
namespace cub {

using namespace hipcub;

template <class T, int Lanes = 32, int = 0> using WarpReduce = hipcub::WarpReduce<T, Lanes>;
template <class T, int Lanes = 32, int = 0> using WarpScan = hipcub::WarpScan<T, Lanes>;
template <class T, int Items, int Lanes = 32, int = 0> using WarpExchange = hipcub::WarpExchange<T, Items, Lanes>;
template <class Key, int Items, int Lanes = 32, class Value = NullType, int = 0>
using WarpMergeSort = hipcub::WarpMergeSort<Key, Items, Lanes, Value>;
template <class T, int Items, WarpLoadAlgorithm Algorithm = WARP_LOAD_DIRECT, int Lanes = 32, int = 0>
using WarpLoad = hipcub::WarpLoad<T, Items, Algorithm, Lanes>;
template <class T, int Items, WarpStoreAlgorithm Algorithm = WARP_STORE_DIRECT, int Lanes = 32, int = 0>
using WarpStore = hipcub::WarpStore<T, Items, Algorithm, Lanes>;

// Transposing by warps needs whole waves, and a block of 32 or 96 threads is none on a 64-lane target.
// Transposing by the block gives the same arrangement.
template <class T, int X, int Items, BlockLoadAlgorithm Algorithm = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1, int = 0>
using BlockLoad = hipcub::BlockLoad<T, X, Items,
    Algorithm == BLOCK_LOAD_WARP_TRANSPOSE && X * Y * Z % 64 ? BLOCK_LOAD_TRANSPOSE : Algorithm, Y, Z>;
template <class T, int X, int Items, BlockStoreAlgorithm Algorithm = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1, int = 0>
using BlockStore = hipcub::BlockStore<T, X, Items,
    Algorithm == BLOCK_STORE_WARP_TRANSPOSE && X * Y * Z % 64 ? BLOCK_STORE_TRANSPOSE : Algorithm, Y, Z>;

__device__ inline unsigned LaneId() { return wavelift::lane(); }
__device__ inline unsigned WarpId() { return RowMajorTid(blockDim.x, blockDim.y, blockDim.z) / 32; }
__device__ inline unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
__device__ inline unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
__device__ inline unsigned LaneMaskGt() { return ~LaneMaskLe(); }
__device__ inline unsigned LaneMaskGe() { return ~LaneMaskLt(); }
template <int Lanes, int = 0> __device__ inline unsigned WarpMask(unsigned warp) {
  return ~0u >> (32 - Lanes) << ((Lanes & (Lanes - 1)) == 0 ? warp * Lanes % 32 : 0);
}
__device__ inline int WARP_ANY(int predicate, unsigned mask) { return wavelift_any_sync(mask, predicate); }
__device__ inline int WARP_ALL(int predicate, unsigned mask) { return wavelift_all_sync(mask, predicate); }
__device__ inline int WARP_BALLOT(int predicate, unsigned mask) { return wavelift_ballot_sync(mask, predicate); }

}  // namespace cub

#endif
