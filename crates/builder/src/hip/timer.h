// Times every kernel that suits the current device, on arbitrary finite data, and names the fastest.
inline int time_all(const Problem& problem, int repeats) {
  if (getenv("WAVELIFT_SETTINGS")) puts("This GPU is emulated: these times say nothing about hardware.");
  const Kernel* fastest = nullptr;
  float least = 0;
  for (const Kernel& kernel : kernels) {
    if (!suits_device(kernel)) continue;
    detail::Shape shapes[4];
    void* data[4] = {};
    Status status = detail::shapes_of(kernel, problem, shapes);
    for (int t = 0; status && t < 4; t++) {
      status = detail::status_of(hipMalloc(&data[t], shapes[t].bytes));
      u8* bytes = status ? static_cast<u8*>(malloc(shapes[t].bytes)) : nullptr;
      if (status && !bytes) status = {hipErrorOutOfMemory, "the host is out of memory"};
      // Zeros would draw less power, and so run faster, than real data.
      for (detail::Size i = 0; status && i < shapes[t].bytes; i++) bytes[i] = 0x20 | (u32(i) * 2654435761u >> 27);
      if (status) status = detail::status_of(hipMemcpy(data[t], bytes, shapes[t].bytes, hipMemcpyHostToDevice));
      free(bytes);
    }
    const int result = detail::result_of(kernel);
    const Arguments arguments{data[result == 2 ? 0 : 2], data[result == 1 ? 0 : 1], data[result], {data[3], data[3], data[3], data[3], data[3]}};
    float milliseconds = 0;
    if (status) status = measure(milliseconds, kernel, problem, arguments, repeats);
    for (void* tensor : data) (void)hipFree(tensor);
    if (!status) return fprintf(stderr, "%s: %s\n", kernel.name, status.reason), 1;
    printf("%s: %.4f ms\n", kernel.name, milliseconds);
    if (!fastest || milliseconds < least) fastest = &kernel, least = milliseconds;
  }
  if (!fastest) return fputs("no kernel in this file was made for the current device\n", stderr), 1;
  printf("fastest: %s\n", fastest->name);
  return 0;
}
