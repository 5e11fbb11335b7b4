// CUDA arrays as plain device memory, for the software textures of texture.h.
// A hipArray_t from here is a handle of this header's: pass it to no function of HIP's.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_ARRAY_H
#define WAVELIFT_ARRAY_H

#include "runtime.h"

namespace wavelift {

inline size_t texel_bytes(const hipChannelFormatDesc &format) {
  return (format.x + format.y + format.z + format.w) / 8;
}

// Rows and slices follow each other with no padding.
struct Array {
  char *data;
  hipChannelFormatDesc format;
  hipExtent extent;  // In texels, with 0 for an unused dimension.
  unsigned flags;
  Array *smaller;  // The next level, in a mipmapped array.

  static const Array &of(hipArray_const_t handle) { return *reinterpret_cast<const Array *>(handle); }
  size_t row_bytes() const { return extent.width * texel_bytes(format); }
  size_t rows() const { return extent.height ? extent.height : 1; }
  size_t slices() const { return extent.depth ? extent.depth : 1; }
  char *at(size_t byte, size_t row) const { return data + row * row_bytes() + byte; }
  hipPitchedPtr pitched() const { return make_hipPitchedPtr(data, row_bytes(), row_bytes(), rows()); }
};

// The same copy between pitched pointers. Where an array takes part, CUDA counts x in texels.
inline hipMemcpy3DParms without_arrays(hipMemcpy3DParms copy) {
  hipArray_t either = copy.srcArray ? copy.srcArray : copy.dstArray;
  if (!either) return copy;
  size_t texel = texel_bytes(Array::of(either).format);
  copy.extent.width *= texel;
  if (copy.srcArray) copy.srcPtr = Array::of(copy.srcArray).pitched(), copy.srcPos.x *= texel;
  if (copy.dstArray) copy.dstPtr = Array::of(copy.dstArray).pitched(), copy.dstPos.x *= texel;
  copy.srcArray = copy.dstArray = nullptr;
  return copy;
}

}  // namespace wavelift

inline hipError_t waveliftMalloc3DArray(hipArray_t *handle, const hipChannelFormatDesc *format,
                                        hipExtent extent, unsigned flags = 0) {
  if (!handle || !format || !extent.width || !wavelift::texel_bytes(*format)) return hipErrorInvalidValue;
  bool is_cube = extent.width == extent.height && extent.depth && extent.depth % 6 == 0;
  if ((flags & hipArrayCubemap) && !is_cube) return hipErrorInvalidValue;
  wavelift::Array array = {nullptr, *format, extent, flags, nullptr};
  hipError_t status = hipMalloc(&array.data, array.row_bytes() * array.rows() * array.slices());
  if (status == hipSuccess) *handle = reinterpret_cast<hipArray_t>(new wavelift::Array(array));
  return status;
}

inline hipError_t waveliftMallocArray(hipArray_t *handle, const hipChannelFormatDesc *format,
                                      size_t width, size_t height = 0, unsigned flags = 0) {
  return waveliftMalloc3DArray(handle, format, make_hipExtent(width, height, 0), flags);
}

inline hipError_t waveliftFreeArray(hipArray_t handle) {
  if (!handle) return hipSuccess;
  const auto &array = wavelift::Array::of(handle);
  hipError_t status = hipFree(array.data), rest = waveliftFreeArray(reinterpret_cast<hipArray_t>(array.smaller));
  delete &array;
  return status != hipSuccess ? status : rest;
}

// A mipmapped array is its largest level.
inline hipError_t waveliftMallocMipmappedArray(hipMipmappedArray_t *handle, const hipChannelFormatDesc *format,
                                               hipExtent extent, unsigned levels, unsigned flags = 0) {
  hipArray_t largest;
  hipError_t status = handle ? waveliftMalloc3DArray(&largest, format, extent, flags) : hipErrorInvalidValue;
  if (status != hipSuccess) return status;
  auto halve = [](size_t &size) { return size > 1 && (size /= 2); };
  int shrinks = halve(extent.width);
  shrinks += halve(extent.height);
  shrinks += !(flags & (hipArrayLayered | hipArrayCubemap)) && halve(extent.depth);
  hipMipmappedArray_t rest = nullptr;
  if (levels > 1 && shrinks) status = waveliftMallocMipmappedArray(&rest, format, extent, levels - 1, flags);
  if (status != hipSuccess) return (void)waveliftFreeArray(largest), status;
  reinterpret_cast<wavelift::Array *>(largest)->smaller = reinterpret_cast<wavelift::Array *>(rest);
  *handle = reinterpret_cast<hipMipmappedArray_t>(largest);
  return hipSuccess;
}

inline hipError_t waveliftGetMipmappedArrayLevel(hipArray_t *handle, hipMipmappedArray_const_t levels, unsigned level) {
  auto *array = reinterpret_cast<const wavelift::Array *>(levels);
  for (; array && level > 0; level--) array = array->smaller;
  if (!handle || !array) return hipErrorInvalidValue;
  *handle = reinterpret_cast<hipArray_t>(const_cast<wavelift::Array *>(array));
  return hipSuccess;
}

inline hipError_t waveliftFreeMipmappedArray(hipMipmappedArray_t levels) {
  return waveliftFreeArray(reinterpret_cast<hipArray_t>(levels));
}

inline hipError_t waveliftArrayGetInfo(hipChannelFormatDesc *format, hipExtent *extent,
                                       unsigned *flags, hipArray_const_t handle) {
  if (!handle) return hipErrorInvalidValue;
  if (format) *format = wavelift::Array::of(handle).format;
  if (extent) *extent = wavelift::Array::of(handle).extent;
  if (flags) *flags = wavelift::Array::of(handle).flags;
  return hipSuccess;
}

inline hipError_t waveliftGetChannelDesc(hipChannelFormatDesc *format, hipArray_const_t handle) {
  return waveliftArrayGetInfo(format, nullptr, nullptr, handle);
}

// In these, x and width count bytes.

inline hipError_t waveliftMemcpy2DToArray(hipArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                          size_t width, size_t height, hipMemcpyKind kind) {
  const auto &array = wavelift::Array::of(to);
  return hipMemcpy2D(array.at(x, y), array.row_bytes(), from, pitch, width, height, kind);
}

inline hipError_t waveliftMemcpy2DToArrayAsync(hipArray_t to, size_t x, size_t y, const void *from,
                                               size_t pitch, size_t width, size_t height,
                                               hipMemcpyKind kind, hipStream_t stream = nullptr) {
  const auto &array = wavelift::Array::of(to);
  return hipMemcpy2DAsync(array.at(x, y), array.row_bytes(), from, pitch, width, height, kind, stream);
}

inline hipError_t waveliftMemcpy2DFromArray(void *to, size_t pitch, hipArray_const_t from, size_t x, size_t y,
                                            size_t width, size_t height, hipMemcpyKind kind) {
  const auto &array = wavelift::Array::of(from);
  return hipMemcpy2D(to, pitch, array.at(x, y), array.row_bytes(), width, height, kind);
}

inline hipError_t waveliftMemcpy2DFromArrayAsync(void *to, size_t pitch, hipArray_const_t from, size_t x,
                                                 size_t y, size_t width, size_t height,
                                                 hipMemcpyKind kind, hipStream_t stream = nullptr) {
  const auto &array = wavelift::Array::of(from);
  return hipMemcpy2DAsync(to, pitch, array.at(x, y), array.row_bytes(), width, height, kind, stream);
}

inline hipError_t waveliftMemcpy2DArrayToArray(hipArray_t to, size_t to_x, size_t to_y, hipArray_const_t from,
                                               size_t x, size_t y, size_t width, size_t height,
                                               hipMemcpyKind kind = hipMemcpyDeviceToDevice) {
  const auto &array = wavelift::Array::of(from);
  return waveliftMemcpy2DToArray(to, to_x, to_y, array.at(x, y), array.row_bytes(), width, height, kind);
}

inline hipError_t waveliftMemcpyToArray(hipArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                                        hipMemcpyKind kind) {
  return hipMemcpy(wavelift::Array::of(to).at(x, y), from, bytes, kind);
}

inline hipError_t waveliftMemcpyFromArray(void *to, hipArray_const_t from, size_t x, size_t y, size_t bytes,
                                          hipMemcpyKind kind) {
  return hipMemcpy(to, wavelift::Array::of(from).at(x, y), bytes, kind);
}

inline hipError_t waveliftMemcpy3D(const hipMemcpy3DParms *copy) {
  hipMemcpy3DParms plain = wavelift::without_arrays(*copy);
  return hipMemcpy3D(&plain);
}

inline hipError_t waveliftMemcpy3DAsync(const hipMemcpy3DParms *copy, hipStream_t stream = nullptr) {
  hipMemcpy3DParms plain = wavelift::without_arrays(*copy);
  return hipMemcpy3DAsync(&plain, stream);
}

// All devices share one address space, so the pointers say where the ends are.
inline hipError_t waveliftMemcpy3DPeerAsync(const hipMemcpy3DPeerParms *peer, hipStream_t stream = nullptr) {
  hipMemcpy3DParms copy = {peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
                           peer->dstPos,   peer->dstPtr, peer->extent, hipMemcpyDeviceToDevice};
  return waveliftMemcpy3DAsync(&copy, stream);
}

inline hipError_t waveliftMemcpy3DPeer(const hipMemcpy3DPeerParms *peer) {
  hipError_t status = waveliftMemcpy3DPeerAsync(peer);
  return status != hipSuccess ? status : hipStreamSynchronize(nullptr);
}

#endif
