// Texture and surface objects in software. The MI200 and MI300 series cannot sample images, and
// doing it the same way everywhere gives every target CUDA's addressing and filtering.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_TEXTURE_H
#define WAVELIFT_TEXTURE_H

#include "array.h"

// The address in device memory of a wavelift::Image for each level.
typedef unsigned long long waveliftTextureObject_t;
typedef unsigned long long waveliftSurfaceObject_t;

namespace wavelift {

struct Image {
  char *data;
  size_t stride[3];  // In bytes: a texel, a row, a slice.
  int size[3];
  hipChannelFormatDesc format;
  hipTextureDesc sampler;
  hipResourceDesc resource;
  int levels;
};

inline hipError_t describe(Image &image, const hipResourceDesc &resource) {
  size_t width, rows = 1, slices = 1, pitch = 0;
  if (resource.resType == hipResourceTypeArray && resource.res.array.array) {
    const Array &array = Array::of(resource.res.array.array);
    image.data = array.data, image.format = array.format;
    width = array.extent.width, rows = array.rows(), slices = array.slices(), pitch = array.row_bytes();
  } else if (resource.resType == hipResourceTypePitch2D) {
    const auto &plane = resource.res.pitch2D;
    image.data = (char *)plane.devPtr, image.format = plane.desc;
    width = plane.width, rows = plane.height, pitch = plane.pitchInBytes;
  } else if (resource.resType == hipResourceTypeLinear && texel_bytes(resource.res.linear.desc)) {
    const auto &line = resource.res.linear;
    image.data = (char *)line.devPtr, image.format = line.desc;
    width = line.sizeInBytes / texel_bytes(line.desc);
  } else {
    return hipErrorInvalidValue;
  }
  image.size[0] = width, image.size[1] = rows, image.size[2] = slices;
  image.stride[0] = texel_bytes(image.format), image.stride[1] = pitch, image.stride[2] = pitch * rows;
  return hipSuccess;
}

}  // namespace wavelift

inline hipError_t waveliftCreateTextureObject(waveliftTextureObject_t *texture, const hipResourceDesc *resource,
                                              const hipTextureDesc *sampler, const hipResourceViewDesc *view) {
  if (!texture || !resource || !sampler) return hipErrorInvalidValue;
  if (view || sampler->sRGB) return hipErrorNotSupported;
  wavelift::Image images[64] = {}, *copy = nullptr;
  hipResourceDesc level = *resource;
  bool has_levels = resource->resType == hipResourceTypeMipmappedArray;
  if (has_levels) {
    level.resType = hipResourceTypeArray;
    level.res.array.array = reinterpret_cast<hipArray_t>(resource->res.mipmap.mipmap);
  }
  hipError_t status;
  do {
    auto &image = images[images->levels++];
    image.sampler = *sampler, image.resource = *resource;
    status = wavelift::describe(image, level);
    if (status != hipSuccess || !has_levels) break;
    level.res.array.array = reinterpret_cast<hipArray_t>(wavelift::Array::of(level.res.array.array).smaller);
  } while (level.res.array.array);
  size_t bytes = images->levels * sizeof *images;
  if (status == hipSuccess) status = hipMalloc(&copy, bytes);
  if (status == hipSuccess) status = hipMemcpy(copy, images, bytes, hipMemcpyHostToDevice);
  *texture = (waveliftTextureObject_t)copy;
  return status;
}

inline hipError_t waveliftCreateSurfaceObject(waveliftSurfaceObject_t *surface, const hipResourceDesc *resource) {
  hipTextureDesc unused = {};
  return waveliftCreateTextureObject(surface, resource, &unused, nullptr);
}

inline hipError_t waveliftDestroyTextureObject(waveliftTextureObject_t texture) { return hipFree((void *)texture); }
inline hipError_t waveliftDestroySurfaceObject(waveliftSurfaceObject_t surface) { return hipFree((void *)surface); }

inline hipError_t waveliftGetTextureObjectResourceDesc(hipResourceDesc *resource, waveliftTextureObject_t texture) {
  return hipMemcpy(resource, &((wavelift::Image *)texture)->resource, sizeof *resource, hipMemcpyDeviceToHost);
}

inline hipError_t waveliftGetTextureObjectTextureDesc(hipTextureDesc *sampler, waveliftTextureObject_t texture) {
  return hipMemcpy(sampler, &((wavelift::Image *)texture)->sampler, sizeof *sampler, hipMemcpyDeviceToHost);
}

#ifdef __HIP__

namespace wavelift {

template <class T> struct Channels { using type = T; };
template <class T, unsigned Count> struct Channels<HIP_vector_type<T, Count>> { using type = T; };

// One channel of a texel; 0 if the format has no such channel.
template <class Channel> __device__ inline Channel decode(const Image &image, const char *texel, int channel) {
  int bits = image.format.x;
  if (size_t(channel) * bits >= image.stride[0] * 8) return 0;
  unsigned raw = bits == 32 ? ((const unsigned *)texel)[channel]
               : bits == 16 ? ((const unsigned short *)texel)[channel]
                            : ((const unsigned char *)texel)[channel];
  bool is_signed = image.format.f == hipChannelFormatKindSigned;
  int extended = is_signed ? int(raw << (32 - bits)) >> (32 - bits) : raw;
  if (!std::is_floating_point<Channel>::value) return extended;
  if (bits == 32) return __uint_as_float(raw);
  if (image.format.f == hipChannelFormatKindFloat) return __builtin_bit_cast(_Float16, (unsigned short)raw);
  return fmaxf(float(extended) / float((1 << (bits - is_signed)) - 1), -1.0f);
}

// Brings a texel's index inside the image; -1 stands for the border.
__device__ inline int address(const Image &image, int axis, int index) {
  int size = image.size[axis];
  auto mode = image.sampler.addressMode[axis];
  if (index >= 0 && index < size) return index;
  if (mode == hipAddressModeBorder) return -1;
  if (mode == hipAddressModeClamp || !image.sampler.normalizedCoords) return index < 0 ? 0 : size - 1;
  int period = mode == hipAddressModeWrap ? size : 2 * size, phase = (index % period + period) % period;
  return phase < size ? phase : period - 1 - phase;
}

template <class T, int Axes> __device__ inline T sample(waveliftTextureObject_t texture, const float (&at)[Axes], int layer = 0) {
  using Channel = typename Channels<T>::type;
  constexpr int channels = sizeof(T) / sizeof(Channel);
  const Image &image = *(const Image *)texture;
  bool filters = std::is_floating_point<Channel>::value && image.sampler.filterMode == hipFilterModeLinear;
  int first[Axes];
  float fraction[Axes];
  for (int axis = 0; axis < Axes; axis++) {
    float position = at[axis] * (image.sampler.normalizedCoords ? image.size[axis] : 1) - (filters ? 0.5f : 0);
    position = fminf(fmaxf(position, -1e9f), 1e9f);
    first[axis] = floorf(position);
    // CUDA's weights have eight fractional bits.
    fraction[axis] = filters ? rintf((position - first[axis]) * 256) / 256 : 0;
  }
  Channel sum[channels] = {};
  for (int corner = 0; corner < (filters ? 1 << Axes : 1); corner++) {
    const char *texel = image.data + min(max(layer, 0), image.size[2] - 1) * image.stride[2];
    float weight = 1;
    bool is_border = false;
    for (int axis = 0; axis < Axes; axis++) {
      int step = corner >> axis & 1, index = address(image, axis, first[axis] + step);
      weight *= step ? fraction[axis] : 1 - fraction[axis];
      is_border |= index < 0;
      texel += max(index, 0) * image.stride[axis];
    }
    for (int channel = 0; channel < channels && weight != 0; channel++) {
      Channel value = is_border ? Channel(image.sampler.borderColor[channel]) : decode<Channel>(image, texel, channel);
      sum[channel] = filters ? Channel(sum[channel] + weight * value) : value;
    }
  }
  T result;
  __builtin_memcpy((void *)&result, sum, sizeof result);
  return result;
}

template <class T, int Axes>
__device__ inline T sample_level(waveliftTextureObject_t texture, const float (&at)[Axes], float level) {
  using Channel = typename Channels<T>::type;
  const Image *images = (const Image *)texture;
  const hipTextureDesc &how = images->sampler;
  level = fminf(fmaxf(level + how.mipmapLevelBias, how.minMipmapLevelClamp), how.maxMipmapLevelClamp);
  level = fminf(fmaxf(level, 0), images->levels - 1);
  bool blends = std::is_floating_point<Channel>::value && how.mipmapFilterMode == hipFilterModeLinear;
  int first = blends ? level : level + 0.5f;
  T result = sample<T, Axes>(waveliftTextureObject_t(images + first), at);
  if (!blends || first == level) return result;
  T next = sample<T, Axes>(waveliftTextureObject_t(images + first + 1), at);
  float weight = rintf((level - first) * 256) / 256;
  for (unsigned channel = 0; channel < sizeof(T) / sizeof(Channel); channel++)
    ((Channel *)&result)[channel] += weight * (((Channel *)&next)[channel] - ((Channel *)&result)[channel]);
  return result;
}

// The T whose first byte is at (x, y, z); null if it is outside and `mode` says to skip it.
template <class T>
__device__ inline T *surface_at(waveliftSurfaceObject_t surface, int x, int y, int z, hipSurfaceBoundaryMode mode) {
  const Image &image = *(const Image *)surface;
  int last_x = image.size[0] * image.stride[0] - sizeof(T);
  int3 inside = {min(max(x, 0), last_x), min(max(y, 0), image.size[1] - 1), min(max(z, 0), image.size[2] - 1)};
  if (mode != hipBoundaryModeClamp && (inside.x != x || inside.y != y || inside.z != z)) {
    if (mode == hipBoundaryModeTrap) __builtin_trap();
    return nullptr;
  }
  return (T *)(image.data + inside.x + inside.y * image.stride[1] + inside.z * image.stride[2]);
}

}  // namespace wavelift

template <class T> __device__ inline T wavelift_tex1Dfetch(waveliftTextureObject_t texture, int x) {
  using Channel = typename wavelift::Channels<T>::type;
  const auto &image = *(const wavelift::Image *)texture;
  T result = T();
  for (unsigned channel = 0; channel < sizeof(T) / sizeof(Channel) && x >= 0 && x < image.size[0]; channel++)
    ((Channel *)&result)[channel] = wavelift::decode<Channel>(image, image.data + x * image.stride[0], channel);
  return result;
}
template <class T> __device__ inline T wavelift_tex1D(waveliftTextureObject_t texture, float x) {
  return wavelift::sample<T, 1>(texture, {x});
}
template <class T> __device__ inline T wavelift_tex2D(waveliftTextureObject_t texture, float x, float y) {
  return wavelift::sample<T, 2>(texture, {x, y});
}
template <class T> __device__ inline T wavelift_tex3D(waveliftTextureObject_t texture, float x, float y, float z) {
  return wavelift::sample<T, 3>(texture, {x, y, z});
}
template <class T> __device__ inline T wavelift_tex1DLayered(waveliftTextureObject_t texture, float x, int layer) {
  return wavelift::sample<T, 1>(texture, {x}, layer);
}
template <class T>
__device__ inline T wavelift_tex2DLayered(waveliftTextureObject_t texture, float x, float y, int layer) {
  return wavelift::sample<T, 2>(texture, {x, y}, layer);
}

// The direction's longest axis picks the face. Filtering stops at a face's edge.
template <class T>
__device__ inline T wavelift_texCubemapLayered(waveliftTextureObject_t texture, float x, float y, float z, int layer) {
  const auto &image = *(const wavelift::Image *)texture;
  int axis = fabsf(x) > fabsf(y) && fabsf(x) > fabsf(z) ? 0 : fabsf(y) > fabsf(z) ? 1 : 2;
  float major = axis == 0 ? x : axis == 1 ? y : z, sign = major < 0 ? -1 : 1;
  float s = axis == 0 ? -sign * z : axis == 1 ? x : sign * x, t = axis == 1 ? sign * z : -y;
  float edge = 0.5f / image.size[0], scale = image.sampler.normalizedCoords ? 1 : image.size[0];
  auto on_face = [&](float at) { return fminf(fmaxf((at / fabsf(major) + 1) / 2, edge), 1 - edge) * scale; };
  return wavelift::sample<T, 2>(texture, {on_face(s), on_face(t)}, 6 * layer + 2 * axis + (major < 0));
}
template <class T> __device__ inline T wavelift_texCubemap(waveliftTextureObject_t texture, float x, float y, float z) {
  return wavelift_texCubemapLayered<T>(texture, x, y, z, 0);
}

template <class T> __device__ inline T wavelift_tex1DLod(waveliftTextureObject_t texture, float x, float level) {
  return wavelift::sample_level<T, 1>(texture, {x}, level);
}
template <class T> __device__ inline T wavelift_tex2DLod(waveliftTextureObject_t texture, float x, float y, float level) {
  return wavelift::sample_level<T, 2>(texture, {x, y}, level);
}
template <class T>
__device__ inline T wavelift_tex3DLod(waveliftTextureObject_t texture, float x, float y, float z, float level) {
  return wavelift::sample_level<T, 3>(texture, {x, y, z}, level);
}

template <class T>
__device__ inline T wavelift_surf3Dread(waveliftSurfaceObject_t surface, int x, int y, int z,
                                        hipSurfaceBoundaryMode mode = hipBoundaryModeTrap) {
  T *at = wavelift::surface_at<T>(surface, x, y, z, mode);
  return at ? *at : T();
}
template <class T>
__device__ inline void wavelift_surf3Dwrite(T value, waveliftSurfaceObject_t surface, int x, int y, int z,
                                            hipSurfaceBoundaryMode mode = hipBoundaryModeTrap) {
  if (T *at = wavelift::surface_at<T>(surface, x, y, z, mode)) *at = value;
}
template <class T>
__device__ inline T wavelift_surf2Dread(waveliftSurfaceObject_t surface, int x, int y,
                                        hipSurfaceBoundaryMode mode = hipBoundaryModeTrap) {
  return wavelift_surf3Dread<T>(surface, x, y, 0, mode);
}
template <class T>
__device__ inline void wavelift_surf2Dwrite(T value, waveliftSurfaceObject_t surface, int x, int y,
                                            hipSurfaceBoundaryMode mode = hipBoundaryModeTrap) {
  wavelift_surf3Dwrite(value, surface, x, y, 0, mode);
}
template <class T>
__device__ inline T wavelift_surf1Dread(waveliftSurfaceObject_t surface, int x,
                                        hipSurfaceBoundaryMode mode = hipBoundaryModeTrap) {
  return wavelift_surf3Dread<T>(surface, x, 0, 0, mode);
}
template <class T>
__device__ inline void wavelift_surf1Dwrite(T value, waveliftSurfaceObject_t surface, int x,
                                            hipSurfaceBoundaryMode mode = hipBoundaryModeTrap) {
  wavelift_surf3Dwrite(value, surface, x, 0, 0, mode);
}

// Every read also has a form that stores through its first argument.
#define WAVELIFT_STORING(name)                                                                    \
  template <class T, class... Rest>                                                               \
  __device__ inline void name(T *to, waveliftTextureObject_t object, Rest... rest) { *to = name<T>(object, rest...); }
WAVELIFT_STORING(wavelift_tex1Dfetch)
WAVELIFT_STORING(wavelift_tex1D)
WAVELIFT_STORING(wavelift_tex2D)
WAVELIFT_STORING(wavelift_tex3D)
WAVELIFT_STORING(wavelift_tex1DLayered)
WAVELIFT_STORING(wavelift_tex2DLayered)
WAVELIFT_STORING(wavelift_texCubemap)
WAVELIFT_STORING(wavelift_texCubemapLayered)
WAVELIFT_STORING(wavelift_tex1DLod)
WAVELIFT_STORING(wavelift_tex2DLod)
WAVELIFT_STORING(wavelift_tex3DLod)
WAVELIFT_STORING(wavelift_surf1Dread)
WAVELIFT_STORING(wavelift_surf2Dread)
WAVELIFT_STORING(wavelift_surf3Dread)
#undef WAVELIFT_STORING

#endif

#endif
