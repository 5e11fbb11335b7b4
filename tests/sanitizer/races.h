// Races between the lanes, waves and workgroups of one launch.

CASE(lds_read_after_write) {
  int *out = zeroed(256);
  launch(1, 256, KERNEL {
    __shared__ int tile[256];
    tile[tid] = tid;  // fault: data-race
    if (!bad) __syncthreads();
    out[tid] = tile[255 - tid];  // fault: data-race
  });
}

CASE(lds_write_after_read) {
  int *out = zeroed(256), rounds = 3;
  launch(1, 256, KERNEL {
    __shared__ int tile[256];
    int sum = 0;
#pragma nounroll
    for (int round = 0; round < rounds; round++) {
      tile[tid] = tid + round;  // fault: data-race
      __syncthreads();
      sum += tile[255 - tid];  // fault: data-race
      if (!bad) __syncthreads();
    }
    out[tid] = sum;
  });
}

CASE(lds_write_after_write) {
  int *out = zeroed(256);
  launch(1, 256, KERNEL {
    __shared__ int slot;
    // Writes of one value do not race.
    if (tid % 64 == 0) slot = bad ? tid : bid;  // fault: data-race
    __syncthreads();
    out[tid] = slot;
  });
}

CASE(lds_bytes_of_one_word) {
  int *out = zeroed(256);
  launch(1, 256, KERNEL {
    __shared__ char bytes[260];
    int wave = tid / 64, lane = tid % 64;
    bytes[4 * lane + (bad ? wave / 2 : wave)] = wave;  // fault: data-race
    __syncthreads();
    out[tid] = bytes[4 * lane];
  });
}

CASE(tree_reduction_without_a_barrier) {
  int *out = zeroed(1);
  launch(1, 256, KERNEL {
    __shared__ int sums[256];
    sums[tid] = tid;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
      if (tid < step) sums[tid] += sums[tid + step];  // fault: data-race
      if (!bad) __syncthreads();
    }
    if (tid == 0) *out = sums[0];
  });
}

CASE(warp_synchronous_code_for_64_lanes) {
  int *out = zeroed(1);
  launch(1, 128, KERNEL {
    __shared__ int storage[128];
    volatile int *sums = storage;
    sums[tid] = tid;
    __syncthreads();
    if (tid < 64) sums[tid] += sums[tid + 64];  // fault: data-race wave32
    if (!bad) __syncthreads();
    if (tid < 32) sums[tid] += sums[tid + 32];  // fault: data-race wave32
    if (tid < 16) sums[tid] += sums[tid + 16];
    if (tid == 0) *out = sums[0];
  });
}

CASE(lds_cleared_without_a_barrier) {
  int *out = zeroed(16);
  launch(1, 256, KERNEL {
    __shared__ int bins[16];
    if (tid < 16) bins[tid] = 0;  // fault: data-race
    if (!bad) __syncthreads();
    atomicAdd(&bins[tid % 16], 1);  // fault: data-race
    __syncthreads();
    if (tid < 16) out[tid] = bins[tid];
  });
}

CASE(lds_read_during_atomics) {
  int *out = zeroed(16);
  launch(1, 256, KERNEL {
    __shared__ int bins[16];
    if (tid < 16) bins[tid] = 0;
    __syncthreads();
    atomicAdd(&bins[tid % 16], 1);  // fault: data-race
    if (!bad) __syncthreads();
    if (tid < 16) out[tid] = bins[tid];  // fault: data-race
  });
}

CASE(lanes_write_one_address) {
  int *out = zeroed(32);
  launch(1, 32, KERNEL {
    out[bad ? tid / 2 : tid] = tid;  // fault: data-race
  });
}

CASE(global_between_waves) {
  int *data = zeroed(256), *out = zeroed(256);
  launch(1, 256, KERNEL {
    data[tid] = tid + 1;  // fault: data-race
    if (!bad) __syncthreads();
    out[tid] = data[255 - tid];  // fault: data-race
  });
}

CASE(global_between_blocks_despite_a_barrier) {
  int *data = zeroed(256), *out = zeroed(256);
  launch(4, 64, KERNEL {
    data[bid * 64 + tid] = tid + 1;  // fault: data-race
    __syncthreads();
    out[bid * 64 + tid] = data[(bid ^ bad) * 64 + 63 - tid];  // fault: data-race
  });
}

CASE(blocks_write_one_address) {
  int *out = zeroed(8);
  launch(8, 64, KERNEL {
    if (tid == 0) out[bad ? 0 : bid] = bid;  // fault: data-race
  });
}

CASE(sum_without_an_atomic) {
  float *sum = zeroed<float>(1);
  launch(8, 64, KERNEL {
    if (tid != 0) return;
    if (bad) *sum += bid + 1;  // fault: data-race
    else atomicAdd(sum, bid + 1);
  });
}

CASE(stencil_in_place) {
  float *grid = zeroed<float>(1026), *next = bad ? grid : zeroed<float>(1026);
  launch(16, 64, KERNEL {
    int i = bid * 64 + tid + 1;
    next[i] = grid[i - 1] + grid[i + 1] + 1;  // fault: data-race
  });
}

CASE(one_writer_among_many_readers) {
  int *scale = zeroed(65), *out = zeroed(64 * 64);
  launch(64, 64, KERNEL {
    out[bid * 64 + tid] = scale[tid];  // fault: data-race
    if (bid == 63 && tid == 0) scale[bad ? 5 : 64] = 9;  // fault: data-race
  });
}

CASE(counter_cleared_in_the_same_kernel) {
  int *counter = zeroed(1);
  launch(4, 64, KERNEL {
    if (bad && bid == 0 && tid == 0) *counter = 0;  // fault: data-race
    __syncthreads();
    atomicAdd(counter + tid / 64, tid);  // fault: data-race
  });
}

CASE(maximum_without_compare_and_swap) {
  int *largest = zeroed(1);
  launch(8, 1, KERNEL {
    // Most threads of the twin read the value and never try to change it.
    int own = 9 - bid, seen = *largest;  // fault: data-race
    if (bad && own > seen) *largest = own;  // fault: data-race
    while (!bad && own > seen) seen = atomicCAS(largest, seen, own);
  });
}

CASE(retry_loop_without_compare_and_swap) {
  int *largest = zeroed(1);
  launch(8, 64, KERNEL {
    if (tid != 0) return;
    int old = *largest, assumed;  // fault: data-race
    if (bad) *largest = old + bid + 1;  // fault: data-race
    else do old = atomicCAS(largest, assumed = old, old + bid + 1); while (old != assumed);
  });
}
