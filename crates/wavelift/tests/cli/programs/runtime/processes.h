// Sharing between processes. Each case forks before HIP starts, as the real runtime requires.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Partner {
  int socket;
  bool is_child;

  Partner() {
    int ends[2];
    EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    is_child = fork() == 0;
    socket = ends[is_child];
    close(ends[!is_child]);
  }
  ~Partner() {
    if (is_child) std::exit(0);
    int status;
    wait(&status);
    EQ(status, 0);
  }
  template <class T> void send(T value) { EQ(write(socket, &value, sizeof value), sizeof value); }
  template <class T> T receive() {
    T value;
    EQ(read(socket, &value, sizeof value), sizeof value);
    return value;
  }
  void meet() { send('.'), receive<char>(); }

  // The parent's descriptor, in both.
  int pass(int descriptor) {
    char byte = 0;
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    iovec data{&byte, 1};
    msghdr message{nullptr, 0, &data, 1, control, sizeof control, 0};
    *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    int &carried = *(int *)CMSG_DATA(CMSG_FIRSTHDR(&message)) = descriptor;
    EQ(is_child ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0), 1);
    return carried;
  }
};

__global__ void count_in(int *bins) { atomicAdd(&bins[threadIdx.x % 16], 1); }

CASE(shared_memory_and_events) {
  Partner partner;
  for (size_t count : {size_t(32), size_t(1) << 20}) {
    int *numbers, *own;
    hipEvent_t event;
    if (partner.is_child) {
      // The other device, so that opening must enable peer access.
      OK(hipSetDevice(1));
      auto handle = partner.receive<hipIpcMemHandle_t>();
      OK(hipIpcOpenMemHandle((void **)&numbers, handle, hipIpcMemLazyEnablePeerAccess));
      OK(hipIpcOpenEventHandle(&event, partner.receive<hipIpcEventHandle_t>()));
      OK(hipStreamWaitEvent(0, event));
      append<<<1, 1>>>(numbers + count - 1, 3);
      OK(hipEventRecord(event));
      partner.meet();
      count_in<<<500, 64>>>(numbers);
      EQ(hipFree(numbers), hipErrorInvalidValue);
      OK(hipIpcCloseMemHandle(numbers));
      partner.meet();
      partner.meet();
      EQ(hipIpcOpenMemHandle((void **)&numbers, handle, hipIpcMemLazyEnablePeerAccess), hipErrorInvalidValue);
      continue;
    }
    numbers = device_ints(count);
    append<<<1, 1>>>(numbers + count - 1, 1);
    hipIpcMemHandle_t handle;
    hipIpcEventHandle_t event_handle;
    EQ(hipIpcGetMemHandle(&handle, pinned_ints()), hipErrorInvalidValue);
    OK(hipIpcGetMemHandle(&handle, numbers));
    EQ(hipIpcOpenMemHandle((void **)&own, handle, hipIpcMemLazyEnablePeerAccess), hipErrorInvalidContext);
    OK(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
    OK(hipIpcGetEventHandle(&event_handle, event));
    append<<<1, 1>>>(numbers + count - 1, 2);
    OK(hipEventRecord(event));
    partner.send(handle), partner.send(event_handle);
    partner.meet();
    OK(hipEventSynchronize(event));
    EQ(fetch(numbers + count - 1), 123);
    count_in<<<500, 64>>>(numbers);
    OK(hipDeviceSynchronize());
    partner.meet();
    EQ(fetch(numbers + 7), 2 * 500 * 4);
    OK(hipFree(numbers));
    partner.meet();
  }
}

CASE(shared_pools_and_mappings) {
  Partner partner;
  const auto by_descriptor = hipMemHandleTypePosixFileDescriptor;
  const hipMemLocation here{hipMemLocationTypeDevice, 0};
  hipMemPool_t pool;
  hipMemGenericAllocationHandle_t physical;
  hipMemPoolPtrExportData exported;
  int *pooled, *mapped, descriptor;
  if (partner.is_child) {
    OK(hipMemPoolImportFromShareableHandle(&pool, (void *)size_t(partner.pass(-1)), by_descriptor, 0));
    exported = partner.receive<hipMemPoolPtrExportData>();
    OK(hipMemPoolImportPointer((void **)&pooled, pool, &exported));
    EQ(hipMallocFromPoolAsync((void **)&mapped, 4, pool, 0), hipErrorInvalidValue);
    OK(hipMemImportFromShareableHandle(&physical, (void *)size_t(partner.pass(-1)), by_descriptor));
  } else {
    hipMemPoolProps properties{hipMemAllocationTypePinned, by_descriptor, here};
    OK(hipDeviceGetDefaultMemPool(&pool, 0));
    EQ(hipMemPoolExportToShareableHandle(&descriptor, pool, by_descriptor, 0), hipErrorInvalidValue);
    OK(hipMemPoolCreate(&pool, &properties));
    OK(hipMallocFromPoolAsync((void **)&pooled, 4, pool, 0));
    OK(hipMemPoolExportToShareableHandle(&descriptor, pool, by_descriptor, 0));
    OK(hipMemPoolExportPointer(&exported, pooled));
    partner.pass(descriptor), partner.send(exported);
    hipMemAllocationProp wanted{hipMemAllocationTypePinned, {by_descriptor}, here};
    OK(hipMemCreate(&physical, 4096, &wanted, 0));
    OK(hipMemExportToShareableHandle(&descriptor, physical, by_descriptor, 0));
    partner.pass(descriptor);
  }
  const hipMemAccessDesc access{here, hipMemAccessFlagsProtReadWrite};
  OK(hipMemAddressReserve((void **)&mapped, 4096, 0, nullptr, 0));
  OK(hipMemMap(mapped, 4096, 0, physical, 0));
  OK(hipMemSetAccess(mapped, 4096, &access, 1));
  for (bool childs_turn : {false, true}) {
    if (partner.is_child == childs_turn)
      for (int *number : {pooled, mapped}) append<<<1, 1>>>(number, 4 + childs_turn);
    OK(hipDeviceSynchronize());
    partner.meet();
  }
  EQ(fetch(pooled), 45);
  EQ(fetch(mapped), 45);
}
