// In-order queues and events behind handles, where null is the current device's default queue.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include "devices.hpp"

namespace wavelift {

using queue_ptr = stream *;

enum : unsigned { non_blocking = 1, no_timing = 2 };

// The queue to submit to. The default queue waits for the blocking ones, and they wait for it.
inline sycl::queue &queue(queue_ptr chosen = nullptr) {
  detail::state &state = detail::runtime();
  std::lock_guard lock(state.mutex);
  const auto follow = [](sycl::queue &later, sycl::queue &earlier) {
    if (!earlier.ext_oneapi_empty()) later.ext_oneapi_submit_barrier({earlier.ext_oneapi_submit_barrier()});
  };
  if (chosen) {
    if (chosen->blocks) follow(*chosen, state.default_queues[chosen->device]);
    return *chosen;
  }
  stream &own = state.default_queues[current_context().device];
  for (stream &other : state.streams)
    if (other.blocks && other.device == own.device) follow(own, other);
  return own;
}

// The default queue once all devices are idle, because sycl::free waits for nothing.
inline sycl::queue &idle_queue() {
  for (size_t device = 0; device < detail::runtime().devices.size(); device++) detail::runtime().wait(device);
  return queue();
}

inline error create_queue(queue_ptr *made, unsigned flags = 0) {
  if (!made || flags > non_blocking) return detail::fail(error_invalid_value);
  detail::state &state = detail::runtime();
  std::lock_guard lock(state.mutex);
  return *made = &state.streams.emplace_back(state.make_stream(current_context().device, !flags)), success;
}

inline error destroy_queue(queue_ptr doomed) {
  detail::state &state = detail::runtime();
  std::unique_lock lock(state.mutex);
  const auto found = std::find_if(state.streams.begin(), state.streams.end(), [&](stream &one) { return &one == doomed; });
  if (found == state.streams.end()) return detail::fail(error_invalid_handle);
  sycl::queue last_use = *found;
  state.streams.erase(found);
  lock.unlock();
  return last_use.wait_and_throw(), success;
}

inline error query(queue_ptr chosen) { return queue(chosen).ext_oneapi_empty() ? success : error_not_ready; }

// Runs `function` on the host, in its turn.
template <class Function, class... Arguments> void call_on_host(queue_ptr chosen, Function function, Arguments... arguments) {
  queue(chosen).submit([&](sycl::handler &handler) { handler.host_task([=] { function(arguments...); }); });
}

struct event {
  std::optional<sycl::event> recorded;
  bool is_timed;
};
using event_ptr = event *;

inline error create_event(event_ptr *made, unsigned flags = 0) {
  return made ? (*made = new event{{}, !(flags & no_timing)}, success) : detail::fail(error_invalid_value);
}

inline error destroy_event(event_ptr doomed) { return doomed ? (delete doomed, success) : detail::fail(error_invalid_handle); }

inline error record(event_ptr mark, queue_ptr chosen = nullptr) {
  if (!mark) return detail::fail(error_invalid_handle);
  return mark->recorded = queue(chosen).ext_oneapi_submit_barrier(), success;
}

inline error wait(event_ptr mark) {
  if (!mark) return detail::fail(error_invalid_handle);
  if (mark->recorded) mark->recorded->wait_and_throw();
  return success;
}

inline error wait_in_queue(queue_ptr chosen, event_ptr mark) {
  if (!mark) return detail::fail(error_invalid_handle);
  if (mark->recorded) queue(chosen).ext_oneapi_submit_barrier({*mark->recorded});
  return success;
}

inline error query_event(event_ptr mark) {
  if (!mark) return detail::fail(error_invalid_handle);
  const bool is_pending = mark->recorded && mark->recorded->get_info<sycl::info::event::command_execution_status>() !=
                                                sycl::info::event_command_status::complete;
  return is_pending ? error_not_ready : success;
}

inline error elapsed_milliseconds(float *elapsed, event_ptr start, event_ptr end) {
  for (event_ptr mark : {start, end})
    if (!mark || !mark->recorded || !mark->is_timed) return detail::fail(error_invalid_handle);
  const auto time = [](event_ptr mark) { return mark->recorded->get_profiling_info<sycl::info::event_profiling::command_end>(); };
  return *elapsed = int64_t(time(end) - time(start)) * 1e-6f, success;
}

}  // namespace wavelift
