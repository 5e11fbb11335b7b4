// Barriers, waits, shuffles, wave sizes and deadlocks.

CASE(barrier_in_a_condition) {
  int *out = zeroed(256);
  launch(1, 256, KERNEL {
    if (tid < 128 || !bad) __syncthreads();  // fault: divergent-barrier
    out[tid] = tid;
  });
}

CASE(barrier_in_a_loop_of_uneven_length) {
  int *out = zeroed(512), count = bad ? 384 : 512;
  launch(1, 256, KERNEL {
#pragma nounroll
    for (int i = tid; i < count; i += 256) {
      __syncthreads();  // fault: divergent-barrier
      out[i] = i;
    }
  });
}

CASE(waves_at_different_barriers) {
  int *out = zeroed(256);
  launch(1, 256, KERNEL {
    if (tid < 128 || !bad) {
      atomicAdd(out + tid, 1);
      __syncthreads();  // fault: divergent-barrier
      out[tid] = 1;
    } else {
      __syncthreads();  // fault: divergent-barrier
      atomicMax(out + tid, 2);
    }
  });
}

CASE(return_before_a_barrier) {
  int *out = zeroed(256);
  launch(1, 256, KERNEL {
    if (bad && tid >= 128) return;
    __syncthreads();  // fault: divergent-barrier warning
    if (tid < 128) out[tid] = tid;
  });
}

#if defined(__GFX12__)
#define WAIT_FOR_ALL "s_wait_loadcnt_dscnt 0"
#define WAIT_FOR_ALL_BUT_ONE "s_wait_loadcnt 1"
#else
#define WAIT_FOR_ALL "s_waitcnt vmcnt(0) lgkmcnt(0)"
#define WAIT_FOR_ALL_BUT_ONE "s_waitcnt vmcnt(1)"
#endif
#define GLOBAL_LOAD(to, from) "global_load_dword " to ", " from ", off\n"
#define ADD "\nv_xor_b32 %0, 1, %0\n"

CASE(global_load_without_a_wait) {
  int *data = zeroed(64);
  launch(1, 64, KERNEL {
    int value;
    if (bad) asm volatile(GLOBAL_LOAD("%0", "%1") ADD WAIT_FOR_ALL : "=&v"(value) : "v"(data + tid));  // fault: missing-wait
    else asm volatile(GLOBAL_LOAD("%0", "%1") WAIT_FOR_ALL ADD : "=&v"(value) : "v"(data + tid));
    data[tid] = value;
  });
}

CASE(wait_for_the_wrong_load) {
  int *data = zeroed(64);
  launch(1, 64, KERNEL {
    int used, other;
    if (bad) asm volatile(GLOBAL_LOAD("%1", "%2") GLOBAL_LOAD("%0", "%2") WAIT_FOR_ALL_BUT_ONE ADD WAIT_FOR_ALL : "=&v"(used), "=&v"(other) : "v"(data + tid));  // fault: missing-wait
    else asm volatile(GLOBAL_LOAD("%0", "%2") GLOBAL_LOAD("%1", "%2") WAIT_FOR_ALL_BUT_ONE ADD WAIT_FOR_ALL : "=&v"(used), "=&v"(other) : "v"(data + tid));
    data[tid] = used + other;
  });
}

CASE(permute_without_a_wait) {
  int *out = zeroed(64);
  launch(1, 64, KERNEL {
    int value;
    if (bad) asm volatile("ds_bpermute_b32 %0, %1, %1" ADD WAIT_FOR_ALL : "=&v"(value) : "v"(4 * tid));  // fault: missing-wait
    else asm volatile("ds_bpermute_b32 %0, %1, %1\n" WAIT_FOR_ALL ADD : "=&v"(value) : "v"(4 * tid));
    out[tid] = value;
  });
}

CASE(shuffle_from_another_branch) {
  int *out = zeroed(32);
  launch(1, 32, KERNEL {
    if (tid < 16) out[tid] = __shfl(tid, bad ? 20 : 10);  // fault: inactive-lane
  });
}

CASE(minimum_over_lanes_that_returned) {
  int *out = zeroed(1);
  launch(1, 32, KERNEL {
    if (bad && tid >= 20) return;
    int least = tid < 20 ? tid + 5 : 1000;
    // On 64 lanes the twin's upper lanes read ones that do not exist, and their results are dropped.
    for (int step = 16; step > 0; step /= 2) least = min(least, __shfl_down(least, step));  // fault: inactive-lane
    if (tid == 0) *out = least;
  });
}

CASE(dpp_whose_mask_lets_an_absent_lane_through) {
  struct Pair {
    // Lanes 4 to 7 first read absent ones, and are then overwritten.
    static __device__ __forceinline__ int shfl_xor_4(int value) {
      int ahead = __builtin_amdgcn_update_dpp(0, value, 0x12c, 0xf, 0xf, true);
      return __builtin_amdgcn_update_dpp(ahead, value, 0x124, 0xf, bad ? 0xb : 0xa, true);  // fault: inactive-lane
    }
  };
  int *out = zeroed(8);
  launch(1, 8, KERNEL { out[tid] = Pair::shfl_xor_4(tid + 1); });
}

CASE(ballot_in_32_bits) {
  int *out = zeroed(64);
  launch(1, 64, KERNEL {
    unsigned long long votes = __ballot(tid % 3 == 0);  // fault: assumes-32-lanes wave64
    out[tid] = bad ? __popc(unsigned(votes)) : __popcll(votes);
  });
}

CASE(ballot_stored_in_32_bits) {
  unsigned *out = zeroed<unsigned>(2);
  launch(1, 64, KERNEL {
    unsigned long long votes = __ballot(tid % 3 == 0);  // fault: assumes-32-lanes wave64
    if (tid % 32 == 0) out[tid / 32] = bad ? votes : votes >> (__lane_id() & 32);
  });
}

CASE(reduction_from_16) {
  int *total = zeroed(1);
  launch(1, 64, KERNEL {
    int sum = tid;
    for (int step = bad ? 16 : warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);  // fault: assumes-32-lanes warning wave64
    if (tid % warpSize == 0) atomicAdd(total, sum);
  });
}

CASE(lane_number_modulo_32) {
  int *out = zeroed(256);
  launch(1, 128, KERNEL {
    int lane = tid % (bad ? 32 : warpSize), wave = tid / warpSize;
    out[wave * 64 + lane] = tid;  // fault: data-race wave64
  });
}

CASE(lock_among_the_lanes_of_a_wave) {
  int *lock = zeroed(1);
  launch(1, 4, KERNEL {
    if (!bad && tid != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}  // fault: deadlock
    __threadfence();
    atomicExch(lock, 0);
  });
}

CASE(lock_between_the_two_warps_of_a_wave) {
  int *lock = zeroed(1);
  launch(1, 128, KERNEL {
    if (tid % (bad ? 32 : 64) != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}  // fault: deadlock wave64
    __threadfence();
    atomicExch(lock, 0);
  });
}

CASE(flag_set_behind_a_barrier) {
  volatile int *flag = zeroed(1);
  launch(1, 128, KERNEL {
    if (!bad && tid == 0) *flag = 1;
    if (tid >= 64) while (*flag == 0) {}  // fault: deadlock
    __syncthreads();
    if (bad && tid == 0) *flag = 1;
  });
}

CASE(blocks_wait_for_each_other) {
  int *flags = zeroed(2);
  launch(2, 1, KERNEL {
    if (!bad) atomicExch(&flags[bid], 1);
    while (atomicAdd(&flags[1 - bid], 0) == 0) {}  // fault: deadlock
    atomicExch(&flags[bid], 1);
  });
}
