// ---- Launching ----

namespace detail {

// Builds the plan of one launch. A view names an axis of a shape for each of A, B and C; D follows C.
struct Planner {
  const Shape* shapes[4];
  Plan plan;

  void add(Dimension& dimension, Axis& axis, Size length, const int (&view)[3], Size step = 0, Size scale_b = 1, Size scale_c = 1) {
    axis = {divisor(length), {}, u32(step)};
    const Size scales[3] = {1, scale_b, scale_c};
    for (int t = 0; t < 4; t++) {
      const int like = lesser(t, C);
      if (view[like] >= 0) axis.stride[t] = u32(shapes[t]->stride[view[like]]) * u32(scales[like]);
    }
    dimension.size = &axis == &dimension.plain ? length : dimension.size * length;
  }

  // Makes an axis move the window over the image, which is axis `at` of `tensor`.
  void slide(Axis& axis, Tensor tensor, int at) { axis.stride[tensor] = axis.step * u32(shapes[tensor]->stride[at]); }

  void start_window(int d, Tensor tensor, int at, Size origin) {
    plan.window_origin[d] = u32(origin), plan.image[d] = shapes[tensor]->length[at];
    plan.origin[tensor] += u32(origin) * u32(shapes[tensor]->stride[at]);
  }
};

// Joins the spatial axes of `pixels` into one, if their strides allow that.
inline bool flatten(Dimension& pixels, int rank) {
  Size length = pixels.spatial[0].length.value;
  for (int d = 1; d < rank; d++) {
    for (int t = 0; t < 4; t++) {
      if (pixels.spatial[d].length.value > 1 && pixels.spatial[d].stride[t] != pixels.spatial[0].stride[t] * length) return false;
    }
    length *= pixels.spatial[d].length.value;
  }
  pixels.spatial[0].length = divisor(length);
  return true;
}

// Backward data takes one launch for each remainder of the input position by the stride. Only every few taps of the
// filter reach such positions, so no multiplication is spent on the gaps.
inline void plan_backward_data(Planner& planner, const Problem& p, int rank, Size phase) {
  Plan& plan = planner.plan;
  planner.add(plan.m, plan.m.plain, p.batch, {1, -1, 1});
  planner.add(plan.n, plan.n.plain, p.channels, {-1, 2, 2});
  planner.add(plan.k, plan.k.plain, p.filters, {2, 1, -1});
  for (int d = 0; d < rank; d++) {
    const int s = rank - 1 - d, at = 3 + s;
    const Size stride = p.stride[s], dilation = p.dilation[s], phases = lesser(p.stride[s], p.image[s]), first = phase % phases;
    phase /= phases;
    Size tap = 0, period = 1;
    while (tap < p.filter[s] && (first + p.pad_before[s] - tap * dilation) % stride != 0) tap++;
    while (period < p.filter[s] && period * dilation % stride != 0) period++;
    const Size taps = tap < p.filter[s] ? (p.filter[s] - 1 - tap) / period + 1 : 0;
    planner.add(plan.m, plan.m.spatial[d], (p.image[s] - 1 - first) / stride + 1, {at, -1, at}, 1, 1, stride);
    planner.add(plan.k, plan.k.spatial[d], taps, {-1, at, -1}, -period * dilation / stride, period);
    planner.slide(plan.k.spatial[d], A, at);
    planner.start_window(d, A, at, (first + p.pad_before[s] - tap * dilation) / stride);
    for (int t = B; t <= D; t++) plan.origin[t] += u32(t == B ? tap : first) * u32(planner.shapes[t]->stride[at]);
  }
}

// Forward, pixels are m and taps are k. For backward weight they are k and n. The window slides over the input in both.
inline void plan_over_input(Planner& planner, const Problem& p, int rank, bool is_forward, const Shape& output) {
  Plan& plan = planner.plan;
  Dimension &pixels = is_forward ? plan.m : plan.k, &taps = is_forward ? plan.k : plan.n, &filters = is_forward ? plan.n : plan.m;
  const Tensor input = is_forward ? A : B;
  const auto add = [&](Dimension& dimension, Axis& axis, Size length, int in, int weight, int out, Size step = 0) {
    if (is_forward) planner.add(dimension, axis, length, {in, weight, out}, step);
    else planner.add(dimension, axis, length, {out, in, weight}, step);
  };
  add(pixels, pixels.plain, p.batch, 1, -1, 1);
  add(taps, taps.plain, p.channels, 2, 2, -1);
  add(filters, filters.plain, p.filters, -1, 1, 2);
  for (int d = 0; d < rank; d++) {
    const int s = rank - 1 - d, at = 3 + s;
    add(pixels, pixels.spatial[d], output.length[at], -1, -1, at, p.stride[s]);
    add(taps, taps.spatial[d], p.filter[s], -1, at, -1, p.dilation[s]);
    planner.slide(pixels.spatial[d], input, at);
    planner.slide(taps.spatial[d], input, at);
    planner.start_window(d, input, at, -p.pad_before[s]);
  }
}

}  // namespace detail

// Queues one kernel of this file. Any sizes are right; multiples of the vector widths are faster.
inline Status launch(const Kernel& kernel, const Problem& problem, const Arguments& arguments, hipStream_t stream = nullptr) {
  using namespace detail;
  Shape shapes[4];
  if (const Status status = shapes_of(kernel, problem, shapes); !status) return status;
  const bool is_forward = kernel.direction == Direction::forward, is_data = kernel.direction == Direction::backward_data;
  const Shape &a = shapes[is_forward ? 0 : 2], &b = shapes[is_forward || is_data ? 1 : 0], &c = shapes[result_of(kernel)];

  Planner common{{&a, &b, &c, &shapes[3]}, {arguments.a, arguments.b, static_cast<char*>(arguments.result)}};
  Plan& base = common.plan;
  bool has_data = arguments.a && arguments.b && arguments.result;
  // Vectors run along a channel axis, which is axis 2 of every tensor, or along the rows of a transposed GEMM operand.
  const int axis_a = kernel.rank == 0 && !kernel.along_k[A] ? 1 : 2, axis_b = kernel.rank == 0 && !kernel.along_k[B] ? 1 : 2;
  base.wide_loads[A] = allows_vectors(a, axis_a, kernel.widths[A], kernel.element_bytes, arguments.a);
  base.wide_loads[B] = allows_vectors(b, axis_b, kernel.widths[B], kernel.element_bytes, arguments.b);
  base.wide_stores = allows_vectors(c, 2, kernel.widths[C], kernel.result_bytes, arguments.result);
  for (int i = 0; i < kernel.extras; i++) {
    base.d[i] = static_cast<const char*>(arguments.extras[i]);
    has_data &= base.d[i] != nullptr;
    base.wide_stores &= allows_vectors(shapes[3], 2, kernel.widths[C], kernel.result_bytes, base.d[i]);
  }
  if (!has_data) return refuse("a tensor's pointer is null");
  base.bytes[A] = a.bytes, base.bytes[B] = b.bytes;
  for (int t = 0; t < 4; t++) base.group_stride[t] = common.shapes[t]->stride[0];
  base.alpha = arguments.alpha, base.beta = arguments.beta, base.epsilon = arguments.epsilon;
  base.low = arguments.low, base.high = arguments.high;

  Size phases = 1;
  for (int d = 0; is_data && d < kernel.rank; d++) phases *= lesser(problem.stride[d], problem.image[d]);
  for (Size phase = 0; phase < phases; phase++) {
    Planner planner = common;
    Plan& plan = planner.plan;
    if (is_data) plan_backward_data(planner, problem, kernel.rank, phase);
    else plan_over_input(planner, problem, kernel.rank, is_forward, shapes[2]);
    if (kernel.filter == Filter::unit_unstrided && !flatten(is_forward || is_data ? plan.m : plan.k, kernel.rank)) {
      return refuse("this kernel needs images without gaps between their rows");
    }
    plan.tiles_m = divisor((plan.m.size - 1) / kernel.tile_m + 1);
    plan.tiles_n = divisor((plan.n.size - 1) / kernel.tile_n + 1);
    const Size workgroups = Size(problem.groups) * plan.tiles_m.value * plan.tiles_n.value;
    if (workgroups * kernel.block >= 2 * limit) return refuse("the problem needs 2^32 threads or more");
    void* parameters[] = {&plan};
    const void* function = reinterpret_cast<const void*>(kernel.function);
    const Status status = status_of(hipLaunchKernel(function, dim3(workgroups), dim3(kernel.block), parameters, 0, stream));
    if (!status) return status;
  }
  return {};
}

// The mean time of `repeats` launches, after one to warm up. It means something only on a real GPU.
inline Status measure(float& milliseconds, const Kernel& kernel, const Problem& problem, const Arguments& arguments,
                      int repeats = 20, hipStream_t stream = nullptr) {
  using detail::status_of;
  hipEvent_t start = nullptr, stop = nullptr;
  Status status = repeats > 0 ? launch(kernel, problem, arguments, stream) : detail::refuse("repeats must be at least 1");
  if (status) status = status_of(hipEventCreate(&start));
  if (status) status = status_of(hipEventCreate(&stop));
  if (status) status = status_of(hipEventRecord(start, stream));
  for (int i = 0; status && i < repeats; i++) status = launch(kernel, problem, arguments, stream);
  if (status) status = status_of(hipEventRecord(stop, stream));
  if (status) status = status_of(hipEventSynchronize(stop));
  if (status) status = status_of(hipEventElapsedTime(&milliseconds, start, stop));
  if (status) milliseconds /= repeats;
  if (start) (void)hipEventDestroy(start);
  if (stop) (void)hipEventDestroy(stop);
  return status;
}

// Whether `kernel` was made for the current device.
inline bool suits_device(const Kernel& kernel) {
  int device;
  hipDeviceProp_t properties;
  if (hipGetDevice(&device) != hipSuccess || hipGetDeviceProperties(&properties, device) != hipSuccess) return false;
  const auto length = __builtin_strlen(kernel.target);
  const char next = properties.gcnArchName[length];
  return __builtin_strncmp(properties.gcnArchName, kernel.target, length) == 0 && (next == 0 || next == ':');
}
