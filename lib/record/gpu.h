#pragma once

#include <map>

#include "base/blob.h"
#include "cuda/context.h"
#include "cuda/driver.h"
#include "program/program.h"
#include "record/watchdog.h"

namespace leapp::record {

/// The recorder's own use of the GPU. Its copies go on a stream of its own, so that they neither wait for
/// the program's work nor join a graph that the program is capturing.
class Gpu {
 public:
  explicit Gpu(Watchdog& watchdog) : watchdog_(watchdog) {}

  /// Notes a context that the program uses, and gives its device.
  CUdevice device_of(CUcontext context);
  void forget(CUcontext context) { contexts_.erase(context); }
  bool has_context() const { return !contexts_.empty(); }

  Target describe_device(CUdevice device) const;

  /// Never call this while a stream is being captured.
  void wait_for_all();

  /// For a stream of the current context. `what` names its last work, for the message if that fails.
  void wait_for(CUstream stream, const std::string& what);

  struct Range {
    uint64_t address = 0;
    uint64_t size_bytes = 0;
  };

  void read(CUcontext context, uint64_t address, uint64_t size_bytes, const ByteSink& sink);

  /// Gives each range's pieces in order, with its index. Small ranges share one wait, which is most of the
  /// cost.
  void read(CUcontext context, std::span<const Range> ranges,
            const std::function<void(size_t, ByteSpan)>& sink);

  /// On the program's stream if one is given, as stream-ordered memory needs.
  void zero(CUcontext context, uint64_t address, uint64_t size_bytes, CUstream stream);

 private:
  struct Access {
    CUdevice device = 0;
    CUstream stream = nullptr;  ///< these two are made on first use, and go with their context
    void* staging = nullptr;
  };

  Access& access_to(CUcontext context);

  Watchdog& watchdog_;
  std::map<CUcontext, Access> contexts_;
};

bool is_capturing(CUstream stream);

}  // namespace leapp::record
