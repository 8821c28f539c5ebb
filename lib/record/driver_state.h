#pragma once

#include "journal/settings.h"
#include "record/gpu.h"
#include "record/graphs.h"
#include "record/memory.h"

namespace leapp::record {

/// The recorder's picture of the program's CUDA state: its contexts, allocations, modules, executable graphs
/// and stream captures. It is kept up to date from the start of the process, whether or not a call is open.
/// The caller must hold the recording's lock, except where a member's own class says otherwise.
class DriverState {
 public:
  Watchdog watchdog;
  Gpu gpu{watchdog};
  Memory memory;
  Modules modules;

  /// Whether `before`, or `after`, must see this driver call. These two need no lock.
  static bool concerns_entry(const ApiCall& call);
  static bool concerns_exit(const ApiCall& call);

  /// Updates the state on entry to a driver call, which is when frees and unloads take effect.
  void before(const ApiCall& call);

  /// Updates the state after a driver call that succeeded, or that ended a stream capture. Zeroes the device
  /// memory that the driver call allocated if `zero_new_memory` is set.
  void after(const ApiCall& call, const journal::Settings& settings, bool zero_new_memory);

  /// Forgets everything that belonged to a context that has been destroyed.
  void forget(CUcontext context);

  /// What a launch, a copy, a fill or a graph launch asks for. Returns nothing if its stream is being
  /// captured: such work does not run now, and is recorded if its graph is launched.
  std::optional<Batch> decode_unless_captured(const ApiCall& call);

  bool has_stream_capture() const { return stream_captures_ > 0; }

  /// Waits for all work on the GPU. Does nothing during a stream capture, which such a wait would invalidate.
  void synchronize() {
    if (!has_stream_capture()) gpu.wait_for_all();
  }

  /// Does the same, but only if a kept call has queued a host function since the last time.
  void wait_for_host_functions() {
    if (std::exchange(host_function_queued_, false)) synchronize();
  }

 private:
  Graphs graphs_{modules};
  int stream_captures_ = 0;  ///< the number of streams that are being captured now
  bool host_function_queued_ = false;
};

}  // namespace leapp::record
