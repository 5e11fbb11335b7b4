// The alias for warpSize also renames that field of the device's properties.
#ifdef __cplusplus
struct waveliftDeviceProp : hipDeviceProp_t {
  static constexpr int wavelift_warp_size = ::wavelift_warp_size;
};
#undef cudaDeviceProp
#define cudaDeviceProp waveliftDeviceProp
#endif
