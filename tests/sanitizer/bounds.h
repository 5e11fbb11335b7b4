// Accesses out of bounds, and misaligned ones.

CASE(write_one_past_the_end) {
  int *data = zeroed(100);
  launch(1, 128, KERNEL {
    if (tid < 100 + bad) data[tid] = tid;  // fault: out-of-bounds
  });
}

CASE(read_one_past_the_end) {
  int *in = zeroed(100), *out = zeroed(128);
  launch(1, 100, KERNEL {
    int value = in[tid + bad];  // fault: out-of-bounds
    out[tid] = value;
  });
}

CASE(write_one_byte_past_the_end) {
  char *text = zeroed<char>(13);
  launch(1, 13 + bad, KERNEL {
    text[tid] = 'a';  // fault: out-of-bounds
  });
}

CASE(write_before_the_start) {
  int *data = zeroed(64);
  launch(1, 64, KERNEL {
    data[tid - bad] = tid;  // fault: out-of-bounds
  });
}

CASE(write_far_past_the_end) {
  int *data = zeroed(1024);
  launch(4 + 4 * bad, 256, KERNEL {
    data[bid * 256 + tid] = tid;  // fault: out-of-bounds
  });
}

CASE(vector_read_whose_stray_part_is_used) {
  float *in = zeroed<float>(127), *out = zeroed<float>(32);
  launch(1, 32, KERNEL {
    typedef float quad __attribute__((ext_vector_type(4)));
    quad four = ((const quad *)in)[tid];  // fault: out-of-bounds
    float last = bad || tid < 31 ? four.w : 0;
    out[tid] = four.x + four.y + four.z + last;
  });
}

CASE(word_read_whose_stray_byte_is_used) {
  unsigned char *in = zeroed<unsigned char>(3);
  unsigned *out = zeroed<unsigned>(1);
  launch(1, 1, KERNEL {
    *out = *(const unsigned *)in & (bad ? 0xffffffff : 0xffffff);  // fault: out-of-bounds
  });
}

CASE(atomic_past_the_end) {
  int *bins = zeroed(10);
  launch(1, 64, KERNEL {
    atomicAdd(&bins[tid % (10 + bad)], 1);  // fault: out-of-bounds
  });
}

CASE(write_past_pinned_memory) {
  int *pinned;
  hipHostMalloc(&pinned, 30 * sizeof(int));
  launch(1, 30 + bad, KERNEL {
    pinned[tid] = tid;  // fault: out-of-bounds
  });
  hipHostFree(pinned);
}

CASE(read_past_managed_memory) {
  int *managed, *out = zeroed(64);
  hipMallocManaged(&managed, 30 * sizeof(int));
  for (int i = 0; i < 30; i++) managed[i] = i;
  launch(1, 30 + bad, KERNEL {
    out[tid] = managed[tid];  // fault: out-of-bounds
  });
  hipFree(managed);
}

__device__ __attribute__((aligned(256))) int table[10];

CASE(write_past_a_device_variable) {
  launch(1, 10 + bad, KERNEL {
    table[tid] = tid;  // fault: out-of-bounds
  });
}

CASE(write_past_static_lds) {
  int *out = zeroed(128);
  launch(1, 100 + bad, KERNEL {
    __shared__ int tile[100];
    tile[tid] = tid;  // fault: out-of-bounds
    __syncthreads();
    out[tid] = tile[tid / 2];
  });
}

CASE(read_past_static_lds) {
  int *out = zeroed(100);
  launch(1, 100, KERNEL {
    __shared__ int tile[100];
    tile[tid] = tid;
    __syncthreads();
    int next = bad || tid < 99 ? tile[tid + 1] : 0;  // fault: out-of-bounds
    out[tid] = next;
  });
}

CASE(dynamic_lds_sized_in_elements) {
  int *out = zeroed(64);
  launch(1, 64, KERNEL {
    extern __shared__ int dynamic[];
    dynamic[tid] = tid;  // fault: out-of-bounds
    __syncthreads();
    out[tid] = dynamic[0];
  }, 0, bad ? 64 : 64 * sizeof(int));
}

CASE(write_past_scratch) {
  int *out = zeroed(64), index = bad ? 400 : 39;
  launch(1, 64, KERNEL {
    volatile int local[40];
    local[0] = 0;
    local[index] = tid;  // fault: out-of-bounds
    out[tid] = local[0];
  });
}

CASE(misaligned_atomic) {
  char *bytes = zeroed<char>(16), *word = bytes + (bad ? 2 : 4);
  launch(1, 1, KERNEL {
    atomicAdd((int *)word, 1);  // fault: invalid-access
  });
}

CASE(misaligned_read) {
  char *bytes = zeroed<char>(1024), *start = bytes + (bad ? 1 : 4);
  float *out = zeroed<float>(64);
  launch(1, 64, KERNEL {
    float value = ((const float *)start)[tid];  // fault: misaligned-access warning
    out[tid] = value * 3;
    // The compiler merges these into one misaligned load, which is no fault.
    const char *odd = bytes + 4 * tid + 1;
    out[tid] += odd[0] ^ odd[1] ^ odd[2] ^ odd[3];
  });
}

CASE(misaligned_write) {
  char *start = zeroed<char>(1024) + (bad ? 2 : 4);
  launch(1, 64, KERNEL {
    ((float *)start)[tid] = tid * 0.3f;  // fault: misaligned-access warning
  });
}

CASE(misaligned_scalar_read) {
  char *start = zeroed<char>(64) + (bad ? 2 : 4);
  int *out = zeroed(64);
  launch(1, 64, KERNEL {
    unsigned long long address = (unsigned long long)start;
    int value;
    // The compiler picks scalar loads by itself only when it optimises.
#define SCALAR_LOAD "v_readfirstlane_b32 s20, %1\nv_readfirstlane_b32 s21, %2\ns_nop 4\ns_load_dword s20, s[20:21], 0\ns_waitcnt 0\nv_mov_b32 %0, s20"
    asm volatile(SCALAR_LOAD : "=v"(value) : "v"(unsigned(address)), "v"(unsigned(address >> 32)) : "s20", "s21");  // fault: misaligned-access
    out[tid] = value;
  });
}
