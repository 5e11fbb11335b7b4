// Stands in for nvml.h: NVML's common queries, answered by HIP and by the amdgpu driver's files.
// Devices are those that HIP sees, in its order. A missing sensor gives NVML_ERROR_NOT_SUPPORTED.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_NVML_H
#define WAVELIFT_NVML_H

#include "runtime.h"

#include <glob.h>

#ifndef WAVELIFT_PCI_DEVICES
#define WAVELIFT_PCI_DEVICES "/sys/bus/pci/devices"
#endif

#define NVML_DEVICE_NAME_BUFFER_SIZE 64
#define NVML_DEVICE_NAME_V2_BUFFER_SIZE 96
#define NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE 32
#define NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE 80

typedef enum {
  NVML_SUCCESS, NVML_ERROR_UNINITIALIZED, NVML_ERROR_INVALID_ARGUMENT, NVML_ERROR_NOT_SUPPORTED,
  NVML_ERROR_NO_PERMISSION, NVML_ERROR_NOT_FOUND = 6, NVML_ERROR_INSUFFICIENT_SIZE,
  NVML_ERROR_DRIVER_NOT_LOADED = 9, NVML_ERROR_UNKNOWN = 999
} nvmlReturn_t;
typedef enum { NVML_CLOCK_GRAPHICS, NVML_CLOCK_SM, NVML_CLOCK_MEM } nvmlClockType_t;
typedef enum { NVML_TEMPERATURE_GPU } nvmlTemperatureSensors_t;
typedef struct { unsigned long long total, free, used; } nvmlMemory_t;
typedef struct { unsigned gpu, memory; } nvmlUtilization_t;
typedef struct { unsigned domain, bus, device; char busId[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE]; } nvmlPciInfo_t;

// HIP's index plus one, so that no handle is null.
typedef struct waveliftDevice *nvmlDevice_t;

static inline int waveliftIndexOf(nvmlDevice_t device) { return (int)(size_t)device - 1; }

static inline nvmlReturn_t waveliftNvmlStatus(hipError_t status) {
  if (status == hipSuccess) return NVML_SUCCESS;
  (void)hipGetLastError();
  return status == hipErrorNoDevice ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_ERROR_INVALID_ARGUMENT;
}

#define WAVELIFT_NVML_TRY(call)                        \
  do {                                                 \
    nvmlReturn_t status_ = (call);                     \
    if (status_ != NVML_SUCCESS) return status_;       \
  } while (0)

static inline const char *nvmlErrorString(nvmlReturn_t status) {
  switch (status) {
    case NVML_SUCCESS: return "Success";
    case NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    default: return "Unknown Error";
  }
}

static inline nvmlReturn_t nvmlInit(void) { return waveliftNvmlStatus(hipInit(0)); }
static inline nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }
static inline nvmlReturn_t nvmlDeviceGetCount(unsigned *count) { return waveliftNvmlStatus(hipGetDeviceCount((int *)count)); }

static inline nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) {
  unsigned count;
  WAVELIFT_NVML_TRY(nvmlDeviceGetCount(&count));
  if (index >= count) return NVML_ERROR_INVALID_ARGUMENT;
  *device = (nvmlDevice_t)((size_t)index + 1);
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *bus, nvmlDevice_t *device) {
  int index;
  if (waveliftNvmlStatus(hipDeviceGetByPCIBusId(&index, bus)) != NVML_SUCCESS) return NVML_ERROR_NOT_FOUND;
  return nvmlDeviceGetHandleByIndex(index, device);
}

static inline nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) {
  *index = waveliftIndexOf(device);
  return device ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

static inline nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned room) {
  hipDeviceProp_t properties;
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(hipGetDeviceProperties(&properties, waveliftIndexOf(device))));
  return (unsigned)snprintf(name, room, "%s", properties.name) < room ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

// HIP's version, as major.minor.patch.
static inline nvmlReturn_t nvmlSystemGetDriverVersion(char *text, unsigned room) {
  int version;
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(hipDriverGetVersion(&version)));
  int length = snprintf(text, room, "%d.%d.%d", version / 10000000, version / 100000 % 100, version % 100000);
  return (unsigned)length < room ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

static inline nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) {
  hipDeviceProp_t properties;
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(waveliftGetDeviceProperties(&properties, waveliftIndexOf(device))));
  *major = properties.major, *minor = properties.minor;
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t *pci) {
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(hipDeviceGetPCIBusId(pci->busId, sizeof pci->busId, waveliftIndexOf(device))));
  return sscanf(pci->busId, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device) == 3 ? NVML_SUCCESS : NVML_ERROR_UNKNOWN;
}

static inline nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
  int current;
  size_t unused = 0, total = 0;
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(hipGetDevice(&current)));
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(hipSetDevice(waveliftIndexOf(device))));
  hipError_t status = hipMemGetInfo(&unused, &total);
  (void)hipSetDevice(current);
  memory->total = total, memory->free = unused, memory->used = total - unused;
  return waveliftNvmlStatus(status);
}

// The number in the first of the device's files that matches `pattern`, divided by `unit`.
static inline nvmlReturn_t waveliftReadSensor(nvmlDevice_t device, const char *pattern, unsigned unit, unsigned *value) {
  nvmlPciInfo_t pci;
  WAVELIFT_NVML_TRY(nvmlDeviceGetPciInfo(device, &pci));
  char path[4096];
  snprintf(path, sizeof path, "%s/%s/%s", WAVELIFT_PCI_DEVICES, pci.busId, pattern);
  glob_t found;
  if (glob(path, 0, NULL, &found) != 0) return NVML_ERROR_NOT_SUPPORTED;
  FILE *file = fopen(found.gl_pathv[0], "r");
  globfree(&found);
  if (!file) return NVML_ERROR_NO_PERMISSION;
  unsigned long long number;
  int read = fscanf(file, "%llu", &number);
  fclose(file);
  if (read != 1) return NVML_ERROR_NOT_SUPPORTED;
  *value = (unsigned)(number / unit);
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) {
  nvmlReturn_t status = waveliftReadSensor(device, "hwmon/*/power1_input", 1000, milliwatts);
  return status == NVML_SUCCESS ? status : waveliftReadSensor(device, "hwmon/*/power1_average", 1000, milliwatts);
}

static inline nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned *milliwatts) {
  return waveliftReadSensor(device, "hwmon/*/power1_cap", 1000, milliwatts);
}

// The edge's temperature, or the junction's where there is no sensor at the edge.
static inline nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *celsius) {
  return (void)sensor, waveliftReadSensor(device, "hwmon/*/temp[12]_input", 1000, celsius);
}

static inline nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned *percent) {
  WAVELIFT_NVML_TRY(waveliftReadSensor(device, "hwmon/*/pwm1", 1, percent));
  *percent = *percent * 100 / 255;
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned *megahertz) {
  return waveliftReadSensor(device, clock == NVML_CLOCK_MEM ? "hwmon/*/freq2_input" : "hwmon/*/freq1_input", 1000000, megahertz);
}

static inline nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned *megahertz) {
  hipDeviceProp_t properties;
  WAVELIFT_NVML_TRY(waveliftNvmlStatus(hipGetDeviceProperties(&properties, waveliftIndexOf(device))));
  *megahertz = (clock == NVML_CLOCK_MEM ? properties.memoryClockRate : properties.clockRate) / 1000;
  return NVML_SUCCESS;
}

static inline nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *percent) {
  WAVELIFT_NVML_TRY(waveliftReadSensor(device, "gpu_busy_percent", 1, &percent->gpu));
  return waveliftReadSensor(device, "mem_busy_percent", 1, &percent->memory);
}

#undef WAVELIFT_NVML_TRY

#define nvmlInit_v2 nvmlInit
#define nvmlDeviceGetCount_v2 nvmlDeviceGetCount
#define nvmlDeviceGetHandleByIndex_v2 nvmlDeviceGetHandleByIndex
#define nvmlDeviceGetHandleByPciBusId_v2 nvmlDeviceGetHandleByPciBusId
#define nvmlDeviceGetPciInfo_v3 nvmlDeviceGetPciInfo

#endif
