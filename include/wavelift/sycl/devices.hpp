// Numbered devices, the current one, and peer access between them.
//
// The devices are those like SYCL's default device, which ONEAPI_DEVICE_SELECTOR chooses. They share
// one sycl::context. WAVELIFT_SYCL_DEVICES=N splits a CPU into N sub-devices.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "errors.hpp"

namespace wavelift {

// An in-order queue. One that blocks takes turns with its device's default queue.
struct stream : sycl::queue {
  stream(sycl::queue queue, int device, bool blocks) : sycl::queue(queue), device(device), blocks(blocks) {}
  int device;
  bool blocks;
};

// What a thread makes current: a device, and the peers whose memory it may read.
struct context {
  int device;
  std::set<const context *> peers = {};
  bool is_destroyed = false;
};

namespace detail {

inline std::vector<sycl::device> find_devices() {
  sycl::device first;
  const char *setting = std::getenv("WAVELIFT_SYCL_DEVICES");
  const size_t wanted = setting ? std::max(std::atoi(setting), 1) : 1;
  if (!first.is_cpu() || wanted == 1)
    return first.get_platform().get_devices(first.get_info<sycl::info::device::device_type>());
  const size_t cores = first.get_info<sycl::info::device::max_compute_units>();
  std::vector<sycl::device> parts = {first};
  if (cores > 1)
    parts = first.create_sub_devices<sycl::info::partition_property::partition_equally>(std::max<size_t>(cores / wanted, 1));
  // With more devices than cores, some share a core.
  std::vector<sycl::device> devices;
  while (devices.size() < wanted) devices.push_back(parts[devices.size() % parts.size()]);
  return devices;
}

inline std::vector<sycl::device> distinct(std::vector<sycl::device> devices) {
  devices.erase(std::find(devices.begin() + 1, devices.end(), devices[0]), devices.end());
  return devices;
}

// Gives global variables their first values, on the default queues of all devices.
using initializer = std::function<void(std::vector<stream> &)>;
inline std::vector<initializer> &initializers() {
  static std::vector<initializer> all;
  return all;
}

struct state {
  std::vector<sycl::device> devices = find_devices();
  sycl::context shared_context{distinct(devices)};
  std::vector<stream> default_queues;
  std::vector<context> primary_contexts;
  std::list<stream> streams;
  std::recursive_mutex mutex;

  state() {
    for (int device = 0; device < int(devices.size()); device++) {
      default_queues.push_back(make_stream(device, true));
      primary_contexts.push_back({device});
    }
  }

  stream make_stream(int device, bool blocks) {
    const sycl::property_list properties = {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()};
    const auto rethrow = [](sycl::exception_list all) {
      for (auto &exception : all) std::rethrow_exception(exception);
    };
    return {sycl::queue(shared_context, devices[device], rethrow, properties), device, blocks};
  }

  void wait(int device) {
    std::unique_lock lock(mutex);
    std::vector<stream> all(streams.begin(), streams.end());
    lock.unlock();
    for (stream &one : all)
      if (one.device == device) one.wait_and_throw();
    default_queues[device].wait_and_throw();
  }
};

// Never destroyed, because the destructors of the program's globals may still free memory.
inline state &runtime() {
  static state *const only = [] {
    std::atexit([] {
      for (size_t device = 0; device < runtime().devices.size(); device++) runtime().wait(device);
    });
    return new state;
  }();
  std::lock_guard lock(only->mutex);
  for (initializer &initialize : std::exchange(initializers(), {})) initialize(only->default_queues);
  return *only;
}

inline thread_local context *current = nullptr;

inline bool is_device(int device) { return device >= 0 && device < int(runtime().devices.size()); }

// On the other back ends, a call of ext_oneapi_*_peer_access ends the process.
inline bool has_peer_extension(const sycl::device &device) {
  const sycl::backend backend = device.get_backend();
  return backend == sycl::backend::ext_oneapi_level_zero || backend == sycl::backend::ext_oneapi_cuda ||
         backend == sycl::backend::ext_oneapi_hip;
}

// SYCL's access is between devices, and several contexts may have asked for it.
inline int &peer_users(int from, int to) {
  static std::vector<int> counts(runtime().devices.size() * runtime().devices.size());
  return counts[from * runtime().devices.size() + to];
}

}  // namespace detail

inline context &current_context() {
  if (!detail::current) detail::current = &detail::runtime().primary_contexts[0];
  return *detail::current;
}

inline sycl::device &device(int number = current_context().device) { return detail::runtime().devices.at(number); }

inline error get_device_count(int *count) {
  *count = 0;
  if (sycl::device::get_devices().empty()) return detail::fail(error_no_device);
  return *count = detail::runtime().devices.size(), success;
}

inline error get_device(int *number) { return *number = current_context().device, success; }

inline error select_device(int number) {
  if (!detail::is_device(number)) return detail::fail(error_invalid_device);
  return detail::current = &detail::runtime().primary_contexts[number], success;
}

// Waits for every queue of the current device.
inline void wait_for_device() { detail::runtime().wait(current_context().device); }

inline error can_access_peer(int *can, int from, int to) {
  if (!detail::is_device(from) || !detail::is_device(to)) return detail::fail(error_invalid_device);
  if (from == to) *can = false;
  else if (detail::has_peer_extension(device(from))) *can = device(from).ext_oneapi_can_access_peer(device(to));
  else *can = device(from).is_cpu();  // The parts of a CPU share its memory.
  return success;
}

enum peer_attribute { peer_rank, peer_access, peer_atomics };

inline error get_peer_attribute(int *value, peer_attribute which, int from, int to) {
  if (from == to) return detail::fail(error_invalid_device);
  const error status = can_access_peer(value, from, to);
  if (status != success || which == peer_access) return status;
  if (which == peer_rank) *value = 0;
  else if (*value && detail::has_peer_extension(device(from)))
    *value = device(from).ext_oneapi_can_access_peer(device(to), sycl::ext::oneapi::peer_access::atomics_supported);
  return success;
}

inline error enable_peer_access(const context *peer, unsigned flags) {
  context &own = current_context();
  if (!peer || peer->is_destroyed) return detail::fail(error_invalid_context);
  if (flags) return detail::fail(error_invalid_value);
  int can = 0;
  can_access_peer(&can, own.device, peer->device);
  if (!can) return detail::fail(error_peer_access_unsupported);
  std::lock_guard lock(detail::runtime().mutex);
  if (own.peers.count(peer)) return detail::fail(error_peer_access_already_enabled);
  int &users = detail::peer_users(own.device, peer->device);
  if (users == 0 && detail::has_peer_extension(device())) device().ext_oneapi_enable_peer_access(device(peer->device));
  users++;
  own.peers.insert(peer);
  return success;
}

inline error disable_peer_access(const context *peer) {
  context &own = current_context();
  if (!peer) return detail::fail(error_invalid_context);
  std::lock_guard lock(detail::runtime().mutex);
  if (!own.peers.erase(peer)) return detail::fail(error_peer_access_not_enabled);
  if (--detail::peer_users(own.device, peer->device) == 0 && detail::has_peer_extension(device()))
    device().ext_oneapi_disable_peer_access(device(peer->device));
  return success;
}

inline error enable_device_peer_access(int peer, unsigned flags) {
  if (!detail::is_device(peer) || peer == current_context().device) return detail::fail(error_invalid_device);
  return enable_peer_access(&detail::runtime().primary_contexts[peer], flags);
}

inline error disable_device_peer_access(int peer) {
  if (!detail::is_device(peer)) return detail::fail(error_invalid_device);
  return disable_peer_access(&detail::runtime().primary_contexts[peer]);
}

// Waits for the device and ends its peer access. Its memory stays allocated.
inline void reset_device() {
  wait_for_device();
  for (const context *peer : std::set(current_context().peers)) disable_peer_access(peer);
}

}  // namespace wavelift
