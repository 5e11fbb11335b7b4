// The driver API's arrays and texture objects, on the software ones of array.h and texture.h.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_DRIVER_TEXTURE_H
#define WAVELIFT_DRIVER_TEXTURE_H

#include "driver.h"

#ifndef __cplusplus
// C can make no arrays, so its copies have none.
#define waveliftMemcpyParam2D hipDrvMemcpy2DUnaligned
#define waveliftMemcpyParam2DAsync hipMemcpyParam2DAsync
#define waveliftDrvMemcpy3D hipDrvMemcpy3D
#define waveliftDrvMemcpy3DAsync hipDrvMemcpy3DAsync
#else

#include "texture.h"

namespace wavelift {

inline hipChannelFormatDesc format_of(hipArray_Format format, unsigned channels) {
  bool is_float = format == HIP_AD_FORMAT_HALF || format == HIP_AD_FORMAT_FLOAT;
  // The two low bits of an integer format count from 8 bits to 32, from 1 if unsigned and 0 if signed.
  bool is_signed = format >= HIP_AD_FORMAT_SIGNED_INT8;
  int bits = is_float ? (format == HIP_AD_FORMAT_HALF ? 16 : 32) : (is_signed ? 8 : 4) << (format & 3);
  return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,
          is_float ? hipChannelFormatKindFloat : is_signed ? hipChannelFormatKindSigned : hipChannelFormatKindUnsigned};
}

// The same copy, with device memory in place of an array at either end.
template <class Copy> Copy with_plain_ends(Copy copy) {
  if (copy.srcMemoryType == hipMemoryTypeArray) {
    const Array &array = Array::of(copy.srcArray);
    copy.srcMemoryType = hipMemoryTypeDevice, copy.srcDevice = array.data, copy.srcPitch = array.row_bytes();
  }
  if (copy.dstMemoryType == hipMemoryTypeArray) {
    const Array &array = Array::of(copy.dstArray);
    copy.dstMemoryType = hipMemoryTypeDevice, copy.dstDevice = array.data, copy.dstPitch = array.row_bytes();
  }
  copy.srcArray = copy.dstArray = nullptr;
  return copy;
}

inline HIP_MEMCPY3D with_plain_slices(HIP_MEMCPY3D copy) {
  if (copy.srcMemoryType == hipMemoryTypeArray) copy.srcHeight = Array::of(copy.srcArray).rows();
  if (copy.dstMemoryType == hipMemoryTypeArray) copy.dstHeight = Array::of(copy.dstArray).rows();
  return with_plain_ends(copy);
}

inline hipResourceDesc resource_of(const HIP_RESOURCE_DESC &given) {
  const auto &line = given.res.linear;
  const auto &plane = given.res.pitch2D;
  hipResourceDesc resource = {};
  resource.resType = hipResourceType(given.resType);
  if (given.resType == HIP_RESOURCE_TYPE_ARRAY) resource.res.array.array = given.res.array.hArray;
  if (given.resType == HIP_RESOURCE_TYPE_LINEAR)
    resource.res.linear = {line.devPtr, format_of(line.format, line.numChannels), line.sizeInBytes};
  if (given.resType == HIP_RESOURCE_TYPE_PITCH2D)
    resource.res.pitch2D = {plane.devPtr, format_of(plane.format, plane.numChannels), plane.width, plane.height,
                            plane.pitchInBytes};
  return resource;
}

}  // namespace wavelift

inline hipError_t waveliftArray3DCreate(hipArray_t *array, const HIP_ARRAY3D_DESCRIPTOR *shape) {
  hipChannelFormatDesc format = wavelift::format_of(shape->Format, shape->NumChannels);
  return waveliftMalloc3DArray(array, &format, make_hipExtent(shape->Width, shape->Height, shape->Depth), shape->Flags);
}

inline hipError_t waveliftArrayCreate(hipArray_t *array, const HIP_ARRAY_DESCRIPTOR *shape) {
  hipChannelFormatDesc format = wavelift::format_of(shape->Format, shape->NumChannels);
  return waveliftMallocArray(array, &format, shape->Width, shape->Height);
}

inline hipError_t waveliftMemcpyParam2D(const hip_Memcpy2D *copy) {
  hip_Memcpy2D plain = wavelift::with_plain_ends(*copy);
  return hipDrvMemcpy2DUnaligned(&plain);
}

inline hipError_t waveliftMemcpyParam2DAsync(const hip_Memcpy2D *copy, hipStream_t stream) {
  hip_Memcpy2D plain = wavelift::with_plain_ends(*copy);
  return hipMemcpyParam2DAsync(&plain, stream);
}

inline hipError_t waveliftDrvMemcpy3D(const HIP_MEMCPY3D *copy) {
  HIP_MEMCPY3D plain = wavelift::with_plain_slices(*copy);
  return hipDrvMemcpy3D(&plain);
}

inline hipError_t waveliftDrvMemcpy3DAsync(const HIP_MEMCPY3D *copy, hipStream_t stream) {
  HIP_MEMCPY3D plain = wavelift::with_plain_slices(*copy);
  return hipDrvMemcpy3DAsync(&plain, stream);
}

inline hipError_t waveliftMemcpyHtoA(hipArray_t to, size_t offset, const void *from, size_t bytes) {
  return waveliftMemcpyToArray(to, offset, 0, from, bytes, hipMemcpyDefault);
}

inline hipError_t waveliftMemcpyAtoH(void *to, hipArray_t from, size_t offset, size_t bytes) {
  return waveliftMemcpyFromArray(to, from, offset, 0, bytes, hipMemcpyDefault);
}

inline hipError_t waveliftTexObjectCreate(waveliftTextureObject_t *texture, const HIP_RESOURCE_DESC *given,
                                          const HIP_TEXTURE_DESC *how, const HIP_RESOURCE_VIEW_DESC *view) {
  if (!given || !how) return hipErrorInvalidValue;
  if (view) return hipErrorNotSupported;
  hipResourceDesc resource = wavelift::resource_of(*given);
  hipTextureDesc sampler = {};
  for (int axis = 0; axis < 3; axis++) sampler.addressMode[axis] = hipTextureAddressMode(how->addressMode[axis]);
  sampler.filterMode = hipTextureFilterMode(how->filterMode);
  sampler.readMode = how->flags & HIP_TRSF_READ_AS_INTEGER ? hipReadModeElementType : hipReadModeNormalizedFloat;
  sampler.normalizedCoords = (how->flags & HIP_TRSF_NORMALIZED_COORDINATES) != 0;
  sampler.sRGB = (how->flags & HIP_TRSF_SRGB) != 0;
  memcpy(sampler.borderColor, how->borderColor, sizeof sampler.borderColor);
  return waveliftCreateTextureObject(texture, &resource, &sampler, nullptr);
}

inline hipError_t waveliftSurfObjectCreate(waveliftSurfaceObject_t *surface, const HIP_RESOURCE_DESC *given) {
  if (!given) return hipErrorInvalidValue;
  hipResourceDesc resource = wavelift::resource_of(*given);
  return waveliftCreateSurfaceObject(surface, &resource);
}

#endif

#endif
