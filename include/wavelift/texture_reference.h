// The texture references of CUDA 11 and earlier, on the software textures of texture.h.
// A reference is a __device__ variable. Binding makes an object from the host's copy and sends it over.
// SPDX-License-Identifier: MIT OR Apache-2.0
#include "texture.h"
#if defined(__HIP__) && !defined(WAVELIFT_TEXTURE_REFERENCE_H)
#define WAVELIFT_TEXTURE_REFERENCE_H

template <class T, int Shape = hipTextureType1D, hipTextureReadMode Mode = hipReadModeElementType>
struct waveliftTexture : textureReference {
  using Channel = typename wavelift::Channels<T>::type;
  static constexpr int channels = sizeof(T) / sizeof(Channel), bits = 8 * sizeof(Channel);
  using Fetched = typename std::conditional<Mode == hipReadModeElementType, T,
      typename std::conditional<channels == 1, float, HIP_vector_type<float, channels>>::type>::type;

  constexpr waveliftTexture(int normalized = 0, hipTextureFilterMode filter = hipFilterModePoint,
                            hipTextureAddressMode address = hipAddressModeClamp)
      : textureReference{normalized, Mode, filter, {address, address, address},
                         {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,
                          std::is_floating_point<Channel>::value ? hipChannelFormatKindFloat
                          : std::is_signed<Channel>::value       ? hipChannelFormatKindSigned
                                                                 : hipChannelFormatKindUnsigned},
                         0, 0, hipFilterModePoint, 0, 0, 0, nullptr, 0, HIP_AD_FORMAT_FLOAT} {}
};

// Clang leaves the host's copy of a __device__ variable without its initial value.
#define WAVELIFT_TEXTURE_DEFAULTS(name, ...) \
  [[gnu::unused]] static const bool wavelift_defaults_of_##name = (name = decltype(name)(__VA_ARGS__), true)

namespace wavelift {

// CUDA's C interface takes references and formats by pointer, and its C++ interface by reference.
template <class T> struct Either {
  const T *pointer;
  Either(const T *pointer) : pointer(pointer) {}
  Either(const T &value) : pointer(&value) {}
};

inline hipError_t bind(Either<textureReference> given, const hipResourceDesc *resource) {
  auto &reference = const_cast<textureReference &>(*given.pointer);
  hipTextureDesc sampler = {};
  memcpy(sampler.addressMode, reference.addressMode, sizeof sampler.addressMode);
  sampler.filterMode = reference.filterMode, sampler.readMode = reference.readMode;
  sampler.normalizedCoords = reference.normalized, sampler.sRGB = reference.sRGB;
  sampler.mipmapFilterMode = reference.mipmapFilterMode, sampler.mipmapLevelBias = reference.mipmapLevelBias;
  sampler.minMipmapLevelClamp = reference.minMipmapLevelClamp;
  sampler.maxMipmapLevelClamp = reference.maxMipmapLevelClamp;
  // Each device has its own copy of the variable, and so its own binding.
  textureReference bound;
  hipError_t status = hipDeviceSynchronize();
  if (status == hipSuccess) status = hipMemcpyFromSymbol(&bound, (const void *)&reference, sizeof bound);
  if (status == hipSuccess) status = hipFree(bound.textureObject);
  if (status != hipSuccess) return status;
  waveliftTextureObject_t object = 0;
  if (resource) status = waveliftCreateTextureObject(&object, resource, &sampler, nullptr);
  bound.textureObject = (hipTextureObject_t)object;
  hipError_t sent = hipMemcpyToSymbol((const void *)&reference, &bound, sizeof bound);
  return status != hipSuccess ? status : sent;
}

using Reference = Either<textureReference>;
using Format = Either<hipChannelFormatDesc>;

}  // namespace wavelift

inline hipError_t waveliftBindTexture(size_t *offset, wavelift::Reference reference, const void *data,
                                      wavelift::Format format, size_t bytes = INT_MAX) {
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {const_cast<void *>(data), *format.pointer, bytes};
  if (offset) *offset = 0;
  return wavelift::bind(reference, &resource);
}

inline hipError_t waveliftBindTexture(size_t *offset, const textureReference &reference, const void *data,
                                      size_t bytes = INT_MAX) {
  return waveliftBindTexture(offset, reference, data, reference.channelDesc, bytes);
}

inline hipError_t waveliftBindTexture2D(size_t *offset, wavelift::Reference reference, const void *data,
                                        wavelift::Format format, size_t width, size_t height, size_t pitch) {
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypePitch2D;
  resource.res.pitch2D = {const_cast<void *>(data), *format.pointer, width, height, pitch};
  if (offset) *offset = 0;
  return wavelift::bind(reference, &resource);
}

inline hipError_t waveliftBindTexture2D(size_t *offset, const textureReference &reference, const void *data,
                                        size_t width, size_t height, size_t pitch) {
  return waveliftBindTexture2D(offset, reference, data, reference.channelDesc, width, height, pitch);
}

// An array knows its own format.
inline hipError_t waveliftBindTextureToArray(wavelift::Reference reference, hipArray_const_t array,
                                             wavelift::Format = nullptr) {
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeArray;
  resource.res.array.array = const_cast<hipArray_t>(array);
  return wavelift::bind(reference, &resource);
}

inline hipError_t waveliftBindTextureToMipmappedArray(wavelift::Reference reference, hipMipmappedArray_const_t levels,
                                                      wavelift::Format = nullptr) {
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeMipmappedArray;
  resource.res.mipmap.mipmap = const_cast<hipMipmappedArray_t>(levels);
  return wavelift::bind(reference, &resource);
}

inline hipError_t waveliftUnbindTexture(wavelift::Reference reference) { return wavelift::bind(reference, nullptr); }

#define WAVELIFT_BY_REFERENCE(name)                                                                        \
  template <class T, int Shape, hipTextureReadMode Mode, class... Rest>                                    \
  __device__ inline typename waveliftTexture<T, Shape, Mode>::Fetched name(                                \
      const waveliftTexture<T, Shape, Mode> &reference, Rest... rest) {                                    \
    return name<typename waveliftTexture<T, Shape, Mode>::Fetched>(                                        \
        (waveliftTextureObject_t)reference.textureObject, rest...);                                        \
  }
WAVELIFT_BY_REFERENCE(wavelift_tex1Dfetch)
WAVELIFT_BY_REFERENCE(wavelift_tex1D)
WAVELIFT_BY_REFERENCE(wavelift_tex2D)
WAVELIFT_BY_REFERENCE(wavelift_tex3D)
WAVELIFT_BY_REFERENCE(wavelift_tex1DLayered)
WAVELIFT_BY_REFERENCE(wavelift_tex2DLayered)
WAVELIFT_BY_REFERENCE(wavelift_texCubemap)
WAVELIFT_BY_REFERENCE(wavelift_tex1DLod)
WAVELIFT_BY_REFERENCE(wavelift_tex2DLod)
WAVELIFT_BY_REFERENCE(wavelift_tex3DLod)
#undef WAVELIFT_BY_REFERENCE

#endif
