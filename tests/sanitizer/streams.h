// Races between streams, devices, copies and the branches of a graph.

static void order(hipStream_t first, hipStream_t second) {
  hipEvent_t event;
  hipEventCreate(&event);
  hipEventRecord(event, first);
  hipStreamWaitEvent(second, event, 0);
}

CASE(kernels_on_two_streams) {
  int *data = zeroed(64), *out = zeroed(64);
  hipStream_t first = new_stream(), second = new_stream();
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, first);  // fault: data-race
  if (!bad) order(first, second);
  launch(1, 64, KERNEL { out[tid] = data[tid]; }, second);  // fault: data-race
}

CASE(event_recorded_too_early) {
  int *data = zeroed(64), *out = zeroed(64);
  hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t event;
  hipEventCreate(&event);
  if (bad) hipEventRecord(event, first);
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, first);  // fault: data-race
  if (!bad) hipEventRecord(event, first);
  hipEventSynchronize(event);
  launch(1, 64, KERNEL { out[tid] = data[tid]; }, second);  // fault: data-race
}

CASE(wrong_stream_synchronised) {
  int *data = zeroed(64);
  hipStream_t first = new_stream(), second = new_stream();
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, first);  // fault: data-race
  hipStreamSynchronize(bad ? second : first);
  launch(1, 64, KERNEL { data[tid] = -1; }, second);  // fault: data-race
}

CASE(non_blocking_stream_and_the_null_stream) {
  int *data = zeroed(64), *out = zeroed(64);
  hipStream_t stream;
  hipStreamCreateWithFlags(&stream, bad ? hipStreamNonBlocking : hipStreamDefault);
  hipMemset(data, 1, 64 * sizeof(int));  // fault: data-race
  launch(1, 64, KERNEL { out[tid] = data[tid]; }, stream);  // fault: data-race
}

CASE(copy_in_and_kernel) {
  int *data = zeroed(64), *out = zeroed(64), *pinned;
  hipHostMalloc(&pinned, 256);
  hipStream_t copies = new_stream(), kernels = new_stream();
  hipMemcpyAsync(data, pinned, 256, hipMemcpyHostToDevice, copies);  // fault: data-race
  if (!bad) while (hipStreamQuery(copies) != hipSuccess) {}
  launch(1, 64, KERNEL { out[tid] = data[tid]; }, kernels);  // fault: data-race
  hipHostFree(pinned);
}

CASE(kernel_and_copy_out) {
  int *data = zeroed(64), host[64];
  hipStream_t stream = new_stream();
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, stream);  // fault: data-race
  if (!bad) hipStreamSynchronize(stream);
  hipMemcpy(host, data, sizeof host, hipMemcpyDeviceToHost);  // fault: data-race
}

CASE(copies_that_overlap_by_a_byte) {
  char *from = zeroed<char>(9000), *to = zeroed<char>(18000);
  hipStream_t first = new_stream(), second = new_stream();
  hipMemcpyAsync(to, from, 9000, hipMemcpyDeviceToDevice, first);  // fault: data-race
  hipMemcpyAsync(to + 9000 - bad, from, 9000, hipMemcpyDeviceToDevice, second);  // fault: data-race
}

CASE(host_changes_the_source_of_a_copy) {
  int *data = zeroed(64), *pinned;
  hipHostMalloc(&pinned, 256);
  hipStream_t stream = new_stream();
  pinned[0] = 1;
  hipMemcpyAsync(data, pinned, 256, hipMemcpyHostToDevice, stream);  // fault: data-race
  if (!bad) hipStreamSynchronize(stream);
  pinned[0] = 2;
  hipHostFree(pinned);
}

CASE(kernels_on_two_devices) {
  int *data = zeroed(64);
  launch(1, 64, KERNEL { data[tid] = tid + 1; });  // fault: data-race
  if (!bad) hipDeviceSynchronize();
  hipSetDevice(1);
  hipDeviceEnablePeerAccess(0, 0);
  launch(1, 64, KERNEL { data[tid] += 2; });  // fault: data-race
}

CASE(peer_copy_and_kernel) {
  int *data = zeroed(64);
  hipStream_t first = new_stream();
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, first);  // fault: data-race
  hipSetDevice(1);
  int *copy = unwritten(64);
  hipStream_t second = new_stream();
  if (!bad) hipStreamSynchronize(first);
  hipMemcpyPeerAsync(copy, 1, data, 0, 256, second);  // fault: data-race
}

CASE(branches_of_a_graph) {
  int *data = zeroed(64), *out = zeroed(64);
  hipStream_t main = new_stream(), side = new_stream();
  hipStreamBeginCapture(main, hipStreamCaptureModeGlobal);
  order(main, side);
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, side);  // fault: data-race
  if (!bad) order(side, main);
  launch(1, 64, KERNEL { out[tid] = data[tid]; }, main);  // fault: data-race
  order(side, main);
  hipGraph_t graph;
  hipGraphExec_t executable;
  hipStreamEndCapture(main, &graph);
  hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
  for (int round = 0; round < 3; round++) hipGraphLaunch(executable, main);
}

CASE(stream_waits_for_a_value) {
  int *data = zeroed(64), *out = zeroed(64), *flag = zeroed(2);
  hipStream_t first = new_stream(), second = new_stream();
  launch(1, 64, KERNEL { data[tid] = tid + 1; }, first);  // fault: data-race
  hipStreamWriteValue32(first, flag, 1, 0);
  if (!bad) hipStreamWaitValue32(second, flag, 1, hipStreamWaitValueEq, ~0u);
  launch(1, 64, KERNEL { out[tid] = data[tid]; }, second);  // fault: data-race
  hipStreamSynchronize(first);
}
