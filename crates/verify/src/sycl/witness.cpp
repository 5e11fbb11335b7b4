// Loaded before a SYCL program, this records which kernels the OpenCL device ran to their end, as
// the events of wavelift-protocol. It needs nothing of the program, which may be any SYCL.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <unistd.h>

namespace {

constexpr unsigned kernel_function_name = 0x1190;
constexpr int complete = 0;

// The loader is a dependency of a plug-in, so RTLD_NEXT does not find it.
template <class... Arguments> int opencl(const char *name, Arguments... arguments) {
  static void *const loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(loader, name))(arguments...);
}

std::string quoted(const std::string &text) {
  std::string json = "\"";
  for (unsigned char next : text) json += next == '"' || next == '\\' ? std::string{'\\', char(next)} : std::string(1, next < ' ' || next > '~' ? ' ' : next);
  return json + '"';
}

void record(const std::string &kind, const std::string &members) {
  const char *path = std::getenv("WAVELIFT_SYCL_EVENTS");
  const std::string line = "{\"event\":\"" + kind + "\"," + members + "}\n";
  const int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  // A lost finding could turn a failure into a pass.
  if (path && write(file, line.data(), line.size()) != ssize_t(line.size())) std::abort();
  close(file);
}

void finding(const std::string &code, const std::string &cause) {
  record("finding", "\"code\":" + quoted(code) + ",\"severity\":" + (code == "call-refused" ? "\"warning\"" : "\"error\"") +
                        ",\"file\":null,\"line\":null,\"cause\":" + quoted(cause) + ",\"remedy\":\"check the arguments, and the status afterwards\"");
}

void replace_all(std::string &text, const std::string &old, const std::string &with) {
  for (size_t at; (at = text.find(old)) != std::string::npos;) text.replace(at, old.size(), with);
}

// A kernel is named after its lambda's type. Empty for those that only fill, copy or look up memory.
std::string readable(const char *symbol) {
  for (const char *own : {"__usmfill", "commonUSM", "__usmmemcpy", "__usmmemset", "8wavelift14symbol_address", "AssertInfoCopier", "__itt_"})
    if (std::strstr(symbol, own)) return "";
  char *demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  std::string name = demangled ? demangled : symbol;
  std::free(demangled);
  for (const char *noise : {"typeinfo name for ", "_V1::", "(sycl::nd_item<3>)", "::operator()(sycl::handler&) const"}) replace_all(name, noise, "");
  return name;
}

// The entry points of the SPIR-V modules in the program's own file.
void record_built() {
  constexpr uint32_t magic = 0x07230203, entry_point = 15, extension = 10, memory_model = 14, capability = 17;
  std::ostringstream contents;
  contents << std::ifstream("/proc/self/exe", std::ios::binary).rdbuf();
  const std::string bytes = contents.str(), start(reinterpret_cast<const char *>(&magic), 4);
  std::string names;
  for (size_t module = 0; (module = bytes.find(start, module)) != std::string::npos; module += 4) {
    uint32_t word = 0;
    for (size_t at = module + 20; at + 16 < bytes.size(); at += 4 * (word >> 16)) {
      std::memcpy(&word, &bytes[at], 4);
      const uint32_t opcode = word & 0xffff;
      if (word >> 16 == 0 || opcode < extension || opcode > capability || (opcode > extension + 1 && opcode < memory_model)) break;
      const std::string name = opcode == entry_point ? readable(&bytes[at + 12]) : "";
      // oneDPL builds many variants of each algorithm, and picks among them at run time.
      if (!name.empty() && name.find("oneapi3dpl") == name.npos && name.find("oneapi::dpl") == name.npos)
        names += (names.empty() ? "" : ",") + quoted(name);
    }
  }
  record("kernels-built", "\"names\":[" + names + "]");
}

struct Run {
  std::mutex mutex;
  std::set<std::string> submitted, ended;
  std::atomic<uint64_t> launches{0}, pending{0};
};

Run &run() {
  static Run *const only = [] {
    record("attached", "\"version\":1,\"pid\":" + std::to_string(getpid()));
    record_built();
    std::atexit([] {
      // The runtime calls back on a thread of its own, a moment after a wait has returned.
      for (int turn = 0; turn < 2000 && run().pending; turn++) usleep(1000);
      record("totals", "\"launches\":" + std::to_string(run().launches) + ",\"wave_instructions\":0");
    });
    return new Run;
  }();
  return *only;
}

void ended(void *, int status, void *kernel) {
  const std::string &name = *static_cast<std::string *>(kernel);
  std::lock_guard<std::mutex> lock(run().mutex);
  if (status != complete) finding("device-trap", "kernel `" + name + "` ended with OpenCL error " + std::to_string(status));
  else if (run().launches++, run().ended.insert(name).second) record("kernel-ran", "\"name\":" + quoted(name));
  run().pending--;
}

}  // namespace

extern "C" void wavelift_report(const char *code, const char *cause) { finding(code, cause); }

extern "C" int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                                      const size_t *local, unsigned waits, void *const *wait_list, void **event) {
  size_t length = 0;
  opencl("clGetKernelInfo", kernel, kernel_function_name, size_t(0), nullptr, &length);
  std::string symbol(length, 0);
  opencl("clGetKernelInfo", kernel, kernel_function_name, length, symbol.data(), nullptr);
  const std::string name = readable(symbol.c_str());
  bool counts = !name.empty();
  for (unsigned dimension = 0; dimension < dimensions; dimension++) counts &= global && global[dimension] != 0;

  void *own = nullptr;
  const int status = opencl("clEnqueueNDRangeKernel", queue, kernel, dimensions, offset, global, local, waits, wait_list, event ? event : &own);
  if (status != 0) {
    finding("launch-refused", "the device refused a launch of `" + name + "` with OpenCL error " + std::to_string(status));
  } else if (counts) {
    std::unique_lock<std::mutex> lock(run().mutex);
    const std::string *kept = &*run().submitted.insert(name).first;
    lock.unlock();
    run().pending++;
    opencl("clSetEventCallback", event ? *event : own, complete, &ended, kept);
  }
  if (own) opencl("clReleaseEvent", own);
  return status;
}
