// Flags, locks and grid barriers. The twins are the patterns that a race detector must understand.

#define LOAD(flag, order) __hip_atomic_load(flag, order, __HIP_MEMORY_SCOPE_AGENT)
#define STORE(flag, value, order) __hip_atomic_store(flag, value, order, __HIP_MEMORY_SCOPE_AGENT)

CASE(flag_without_a_fence) {
  int *data = zeroed(64), *flag = zeroed(1), *out = zeroed(64);
  launch(2, 32, KERNEL {
    int *mine = data + tid, *signal = flag;
    if (bid == 0) {
      *mine = tid + 1;  // fault: data-race
      if (!bad) __threadfence();
      if (tid == 0) STORE(signal, 1, __ATOMIC_RELAXED);
    } else {
      while (LOAD(signal, __ATOMIC_RELAXED) == 0) {}
      __threadfence();
      out[tid] = *mine;  // fault: data-race
    }
  });
}

CASE(flag_set_before_the_data) {
  int *data = zeroed(64), *flag = zeroed(1), *out = zeroed(64);
  launch(2, 32, KERNEL {
    if (bid == 0) {
      if (bad && tid == 0) STORE(flag, 1, __ATOMIC_RELEASE);
      data[tid] = tid + 1;  // fault: data-race
      if (!bad && tid == 0) STORE(flag, 1, __ATOMIC_RELEASE);
    } else {
      while (LOAD(flag, __ATOMIC_ACQUIRE) == 0) {}
      // A plain store here would be merged with the one above, and both would lose their lines.
      atomicAdd(&out[tid], data[tid]);  // fault: data-race
    }
  });
}

CASE(reader_without_a_fence) {
  int *data = zeroed(64), *flag = zeroed(1), *out = zeroed(64);
  launch(2, 32, KERNEL {
    if (bid == 0) {
      data[tid] = tid + 1;  // fault: data-race warning
      __threadfence();
      if (tid == 0) atomicExch(flag, 1);
    } else {
      while (atomicAdd(flag, 0) == 0) {}
      if (bad) __threadfence_block();
      else __threadfence();
      out[tid] = data[tid];  // fault: data-race warning
    }
  });
}

CASE(volatile_flag_that_misses_a_wave) {
  int *data = zeroed(256), *out = zeroed(256);
  volatile int *flag = zeroed(1);
  launch(2, 256, KERNEL {
    if (bid == 0) {
      data[tid] = tid + 1;  // fault: data-race
      __threadfence();
      if (!bad) __syncthreads();
      if (tid == 0) *flag = 1;
    } else {
      if (tid == 0) while (*flag == 0) {}
      __syncthreads();
      __threadfence();
      out[tid] = data[tid];  // fault: data-race
    }
  });
}

CASE(lds_flag_between_waves) {
  int *out = zeroed(128);
  launch(1, 128, KERNEL {
    __shared__ int data[64], flag;
    if (tid == 0) flag = 0;
    __syncthreads();
    if (tid == 0) {
      if (bad) __hip_atomic_store(&flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
      data[0] = bid + 5;  // fault: data-race
      if (!bad) __hip_atomic_store(&flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    } else if (tid >= 64) {
      while (!__hip_atomic_load(&flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}
      out[tid] = data[0];  // fault: data-race
    }
  });
}

CASE(update_outside_its_lock) {
  int *lock = zeroed(1), *total = zeroed(1);
  launch(8, 128, KERNEL {
    if (tid % 64 != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    if (!bad) *total += bid + 1;
    __threadfence();
    atomicExch(lock, 0);
    if (bad) *total += bid + 1;  // fault: data-race
  });
}

CASE(two_locks_for_one_value) {
  int *locks = zeroed(2), *total = zeroed(1);
  launch(8, 1, KERNEL {
    int *lock = locks + (bad ? bid % 2 : 0);
    while (__hip_atomic_exchange(lock, 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
    *total += bid + 1;  // fault: data-race
    STORE(lock, 0, __ATOMIC_RELEASE);
  });
}

CASE(lock_for_each_lane) {
  int *locks = zeroed(32), *totals = zeroed(16);
  launch(4, 128, KERNEL {
    int slot = tid % 16;
    for (int pending = 1; __any(pending);) {
      if (pending && atomicCAS(&locks[slot + bad * bid % 2 * 16], 0, 1) == 0) {
        __threadfence();
        totals[slot] += tid + 1;  // fault: data-race
        __threadfence();
        atomicExch(&locks[slot + bad * bid % 2 * 16], 0);
        pending = 0;
      }
    }
  });
}

CASE(last_block_chosen_too_early) {
  int *partial = zeroed(32), *total = zeroed(1);
  unsigned *count = zeroed<unsigned>(1);
  launch(32, 128, KERNEL {
    __shared__ bool is_last;
    if (tid == 0) {
      if (bad) is_last = atomicInc(count, 32) == 31;
      partial[bid] = bid + 1;  // fault: data-race
      __threadfence();
      if (!bad) is_last = atomicInc(count, 32) == 31;
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    if (tid >= 96) atomicAdd(total, partial[tid - 96]);  // fault: data-race
    if (tid == 0) *count = 0;
  });
}

CASE(look_back_that_does_not_wait) {
  int *sums = zeroed(200), *ready = zeroed(200), *out = zeroed(200);
  launch(200, 64, KERNEL {
    if (tid != 0) return;
    int before = 0;
    if (bid > 0) {
      while (!bad && !LOAD(&ready[bid - 1], __ATOMIC_ACQUIRE)) {}
      // The twin reads what only a chain of flags has handed over.
      before = sums[bid - 1] + sums[bid / 2];  // fault: data-race
    }
    sums[bid] = before + 1;  // fault: data-race
    STORE(&ready[bid], 1, __ATOMIC_RELEASE);
    out[bid] = before;
  });
}

CASE(block_barrier_in_place_of_grid_barrier) {
  int *data = zeroed(512), *out = zeroed(512);
  auto body = KERNEL {
    for (int round = 1; round < 4; round++) {
      data[bid * 128 + tid] = tid + round;  // fault: data-race
      bad ? __syncthreads() : cooperative_groups::this_grid().sync();
      out[bid * 128 + tid] += data[511 - bid * 128 - tid];  // fault: data-race
      cooperative_groups::this_grid().sync();
    }
  };
  void *arguments[] = {&body};
  hipLaunchCooperativeKernel((void *)kernel<decltype(body)>, 4, 128, arguments, 0, 0);
}

CASE(third_reader_left_out_of_a_hand_off) {
  int *data = zeroed(64), *flags = zeroed(4), *out = zeroed(256);
  launch(1, 256, KERNEL {
    int *mine = data + tid % 32, *signals = flags, reader = tid / 64;
    if (tid % 64 >= 32) return;
    if (reader < 3) {
      out[tid] = *mine;  // fault: data-race
      __threadfence();
      if (tid % 64 == 0) STORE(signals + reader, 1, __ATOMIC_RELAXED);
    } else {
      for (int other = 0; other < (bad ? 2 : 3); other++)
        while (LOAD(signals + other, __ATOMIC_RELAXED) == 0) {}
      __threadfence();
      *mine = 1;  // fault: data-race
    }
  });
}
