// Memory that is gone, never freed, or someone else's.

CASE(kernel_after_free) {
  int *data;
  hipMalloc(&data, 256);
  if (bad) hipFree(data);
  launch(1, 64, KERNEL {
    data[tid] = tid;  // fault: use-after-free
  });
  if (!bad) hipFree(data);
}

CASE(kernel_after_queued_free) {
  hipStream_t stream = new_stream();
  int *data;
  hipMallocAsync(&data, 256, stream);
  if (bad) hipFreeAsync(data, stream);
  launch(1, 64, KERNEL {
    data[tid] = tid;  // fault: use-after-free
  }, stream);
  if (!bad) hipFreeAsync(data, stream);
}

CASE(queued_free_on_another_stream) {
  hipStream_t user = new_stream(), other = new_stream();
  int *data;
  hipMallocAsync(&data, 256, user);
  launch(1, 64, KERNEL { data[tid] = tid; }, user);
  hipFreeAsync(data, bad ? other : user);  // fault: use-after-free
  // So the kernel does run first, though nothing says that it must.
  hipStreamSynchronize(user);
}

CASE(host_reads_freed_pinned_memory) {
  volatile int *pinned;
  hipHostMalloc((void **)&pinned, 256);
  if (bad) hipHostFree((void *)pinned);
  pinned[0] = 1;  // fault: use-after-free
  if (!bad) hipHostFree((void *)pinned);
}

CASE(free_twice) {
  int *data;
  hipMalloc(&data, 256);
  hipFree(data);
  if (!bad) data = nullptr;
  hipFree(data);  // fault: double-free
}

CASE(free_twice_in_a_stream) {
  int *data;
  hipMallocAsync(&data, 256, 0);
  hipFreeAsync(data, 0);
  if (bad) hipFreeAsync(data, 0);  // fault: double-free
}

CASE(free_of_an_inner_pointer) {
  int *data;
  hipMalloc(&data, 256);
  hipFree(data + bad);  // fault: invalid-free
}

CASE(free_of_host_memory) {
  void *data = std::malloc(256);
  if (bad) hipFree(data);  // fault: invalid-free
  std::free(data);
}

CASE(free_with_the_wrong_function) {
  int *data;
  hipMalloc(&data, 256);
  if (bad) hipHostFree(data);  // fault: invalid-free
  hipFree(data);
}

CASE(leak_of_device_memory) {
  int *data;
  hipMalloc(&data, 256);  // fault: leak warning
  if (!bad) hipFree(data);
}

CASE(leak_of_pinned_memory) {
  int *data;
  hipHostMalloc(&data, 256);  // fault: leak warning
  if (!bad) hipHostFree(data);
}

CASE(peer_without_access) {
  int *theirs = zeroed(64);
  hipSetDevice(1);
  if (!bad) hipDeviceEnablePeerAccess(0, 0);
  launch(1, 64, KERNEL {
    theirs[tid] = tid;  // fault: peer-access
  });
}

CASE(pageable_pointer_on_the_device) {
  static int host[64];
  int *data = host;
  if (!bad) hipHostRegister(host, sizeof host, 0);
  launch(1, 64, KERNEL {
    data[tid] = tid;  // fault: host-pointer
  });
}

CASE(device_pointer_on_the_host) {
  int *data = zeroed(1), value;
  if (bad) value = *(volatile int *)data;  // fault: device-pointer
  else hipMemcpy(&value, data, sizeof value, hipMemcpyDeviceToHost);
}
