// Stands in for nvToolsExt.h: NVTX's ranges and marks, passed to ROCTx.
// As with NVTX 3, nothing has to be linked: the calls do nothing unless a profiler has loaded ROCTx.
// ROCTx has no domains, colours, categories or payloads, so only the messages arrive.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_NVTX_H
#define WAVELIFT_NVTX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) void roctxMarkA(const char *);
__attribute__((weak)) int roctxRangePushA(const char *);
__attribute__((weak)) int roctxRangePop(void);
__attribute__((weak)) uint64_t roctxRangeStartA(const char *);
__attribute__((weak)) void roctxRangeStop(uint64_t);
#ifdef __cplusplus
}
#endif

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))
#define NVTX_NO_PUSH_POP_TRACKING (-2)

typedef uint64_t nvtxRangeId_t;
typedef const struct waveliftDomain *nvtxDomainHandle_t;
typedef const char *nvtxStringHandle_t;
typedef enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB } nvtxColorType_t;
typedef enum {
  NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII, NVTX_MESSAGE_TYPE_UNICODE, NVTX_MESSAGE_TYPE_REGISTERED
} nvtxMessageType_t;
typedef enum {
  NVTX_PAYLOAD_UNKNOWN, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, NVTX_PAYLOAD_TYPE_INT64, NVTX_PAYLOAD_TYPE_DOUBLE,
  NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, NVTX_PAYLOAD_TYPE_INT32, NVTX_PAYLOAD_TYPE_FLOAT
} nvtxPayloadType_t;
typedef union { const char *ascii; const wchar_t *unicode; nvtxStringHandle_t registered; } nvtxMessageValue_t;

typedef struct {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t payloadType, reserved0;
  union { uint64_t ullValue; int64_t llValue; double dValue; uint32_t uiValue; int32_t iValue; float fValue; } payload;
  int32_t messageType;
  nvtxMessageValue_t message;
} nvtxEventAttributes_t;

static inline const char *waveliftMessageOf(const nvtxEventAttributes_t *event) {
  int is_narrow = event->messageType == NVTX_MESSAGE_TYPE_ASCII || event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  return is_narrow && event->message.ascii ? event->message.ascii : "";
}

static inline void nvtxMarkA(const char *message) { if (roctxMarkA) roctxMarkA(message); }
static inline int nvtxRangePushA(const char *message) {
  return roctxRangePushA ? roctxRangePushA(message) : NVTX_NO_PUSH_POP_TRACKING;
}
static inline int nvtxRangePop(void) { return roctxRangePop ? roctxRangePop() : NVTX_NO_PUSH_POP_TRACKING; }
static inline nvtxRangeId_t nvtxRangeStartA(const char *message) { return roctxRangeStartA ? roctxRangeStartA(message) : 0; }
static inline void nvtxRangeEnd(nvtxRangeId_t range) { if (roctxRangeStop) roctxRangeStop(range); }

// The handle must outlive the caller's text.
static inline nvtxStringHandle_t nvtxDomainRegisterStringA(nvtxDomainHandle_t domain, const char *text) {
  return (void)domain, __builtin_strdup(text);
}

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxDomainRegisterString nvtxDomainRegisterStringA
#define nvtxMarkEx(event) nvtxMarkA(waveliftMessageOf(event))
#define nvtxRangePushEx(event) nvtxRangePushA(waveliftMessageOf(event))
#define nvtxRangeStartEx(event) nvtxRangeStartA(waveliftMessageOf(event))
#define nvtxDomainMarkEx(domain, event) ((void)(domain), nvtxMarkEx(event))
#define nvtxDomainRangePushEx(domain, event) ((void)(domain), nvtxRangePushEx(event))
#define nvtxDomainRangeStartEx(domain, event) ((void)(domain), nvtxRangeStartEx(event))
#define nvtxDomainRangePop(domain) ((void)(domain), nvtxRangePop())
#define nvtxDomainRangeEnd(domain, range) ((void)(domain), nvtxRangeEnd(range))

// Names for what ROCTx does not show.
#define WAVELIFT_UNNAMED(object, name) ((void)(object), (void)(name))
#define nvtxDomainCreateA(name) ((void)(name), (nvtxDomainHandle_t)0)
#define nvtxDomainCreate nvtxDomainCreateA
#define nvtxDomainDestroy(domain) ((void)(domain))
#define nvtxInitialize(reserved) ((void)(reserved))
#define nvtxNameCategory WAVELIFT_UNNAMED
#define nvtxNameCategoryA WAVELIFT_UNNAMED
#define nvtxNameOsThread WAVELIFT_UNNAMED
#define nvtxNameOsThreadA WAVELIFT_UNNAMED
#define nvtxNameCudaDevice WAVELIFT_UNNAMED
#define nvtxNameCudaDeviceA WAVELIFT_UNNAMED
#define nvtxNameCudaEvent WAVELIFT_UNNAMED
#define nvtxNameCudaEventA WAVELIFT_UNNAMED
#define nvtxNameCudaStream WAVELIFT_UNNAMED
#define nvtxNameCudaStreamA WAVELIFT_UNNAMED

#endif
