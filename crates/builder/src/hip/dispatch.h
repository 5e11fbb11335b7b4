// Queues the first kernel that was made for the current device.
inline Status launch(const Problem& problem, const Arguments& arguments, hipStream_t stream = nullptr) {
  for (const Kernel& kernel : kernels) {
    if (suits_device(kernel)) return launch(kernel, problem, arguments, stream);
  }
  return {hipErrorNoBinaryForGpu, "no kernel in this file was made for the current device"};
}
