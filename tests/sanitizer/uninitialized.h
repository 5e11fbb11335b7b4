// Reads of memory that holds no value. Several twins read such memory too, and do not use it.

CASE(sum_of_unwritten_memory) {
  float *in = bad ? unwritten<float>(64) : zeroed<float>(64), *out = zeroed<float>(64);
  launch(1, 64, KERNEL {
    float value = in[tid];  // fault: uninitialized-read
    out[tid] = value + 1;
  });
}

CASE(copy_of_unwritten_memory) {
  int *in = bad ? unwritten(64) : zeroed(64), *out = zeroed(64);
  launch(1, 64, KERNEL {
    out[tid] = in[tid];  // fault: uninitialized-read
  });
}

CASE(fill_sized_in_elements) {
  int *in = unwritten(64), *out = zeroed(64);
  hipMemset(in, 0, bad ? 64 : 64 * sizeof(int));
  launch(1, 64, KERNEL {
    int value = in[tid];  // fault: uninitialized-read
    out[tid] = value * 5;
  });
}

CASE(one_unwritten_byte) {
  unsigned char *in = unwritten<unsigned char>(64);
  int *out = zeroed(64);
  hipMemset(in, 1, 64 - bad);
  launch(1, 64, KERNEL {
    int value = in[tid];  // fault: uninitialized-read
    out[tid] = value + 3;
  });
}

CASE(branch_on_unwritten_memory) {
  int *flags = bad ? unwritten(64) : zeroed(64), *out = zeroed(64);
  launch(1, 64, KERNEL {
    int flag = flags[tid];  // fault: uninitialized-read
    if (flag > 0) out[tid] = 1;
  });
}

CASE(uniform_branch_on_unwritten_memory) {
  int *flag = bad ? unwritten(1) : zeroed(1), *out = zeroed(64);
  launch(1, 64, KERNEL {
    if (*flag == 7) out[tid] = 1;  // fault: uninitialized-read
  });
}

CASE(index_from_unwritten_memory) {
  int *indices = bad ? unwritten(64) : zeroed(64), *in = zeroed(64), *out = zeroed(64);
  launch(1, 64, KERNEL {
    int index = indices[tid];  // fault: uninitialized-read
    out[tid] = in[index];
  });
}

CASE(counter_never_cleared) {
  int *counter = bad ? unwritten(1) : zeroed(1);
  launch(2, 64, KERNEL {
    atomicAdd(counter + tid / 64, tid);  // fault: uninitialized-read
  });
}

CASE(unwritten_memory_copied_on_the_device) {
  int *first = unwritten(4096), *second = zeroed(4096), *out = zeroed(64);
  if (!bad) hipMemset(first, 0, 4096 * sizeof(int));
  hipMemcpy(second, first, 4096 * sizeof(int), hipMemcpyDeviceToDevice);
  launch(1, 64, KERNEL {
    int value = second[2000 + tid];  // fault: uninitialized-read
    out[tid] = value + 1;
  });
}

CASE(unwritten_memory_copied_to_the_host) {
  int *result = unwritten(64), host[64];
  if (!bad) launch(1, 60, KERNEL { result[tid] = tid; });
  hipMemcpy(host, result, sizeof host, hipMemcpyDeviceToHost);  // fault: uninitialized-read warning
}

CASE(unwritten_field_beside_padding) {
  struct alignas(16) Item { double weight; int count; char tag; };
  Item *items = unwritten<Item>(64), *copies = unwritten<Item>(64);
  int *out = zeroed(64);
  launch(1, 64, KERNEL {
    items[tid].weight = tid, items[tid].tag = 'a';
    if (!bad) items[tid].count = tid;
  });
  launch(1, 64, KERNEL { copies[tid] = items[tid]; });
  launch(1, 64, KERNEL {
    out[tid] = items[tid].count + 1;  // fault: uninitialized-read
  });
}

CASE(lds_never_cleared) {
  int *out = zeroed(16);
  launch(1, 128, KERNEL {
    __shared__ int bins[16];
    if (!bad && tid < 16) bins[tid] = 0;
    __syncthreads();
    atomicAdd(&bins[tid % 16], 1);  // fault: uninitialized-read
    __syncthreads();
    if (tid < 16) out[tid] = bins[tid];
  });
}

CASE(lds_tail_of_a_partial_tile) {
  float *out = zeroed<float>(1);
  int valid = 100;
  launch(1, 128, KERNEL {
    __shared__ float tile[128], moved[128];
    if (tid < valid) tile[tid] = tid;
    __syncthreads();
    moved[127 - tid] = tile[tid] * 2;  // fault: uninitialized-read
    __syncthreads();
    float sum = 0;
    for (int i = bad ? 0 : 128 - valid; i < 128; i++) sum += moved[i];
    if (tid == 0) *out = sum;
  });
}

CASE(lds_left_by_an_earlier_block) {
  int *out = zeroed(128);
  launch(2, 64, KERNEL {
    __shared__ int tile[64];
    if (bid == 0 || !bad) tile[tid] = tid;
    __syncthreads();
    out[bid * 64 + tid] = tile[63 - tid];  // fault: uninitialized-read
  });
}
