#pragma once

#include <map>

#include "base/blob.h"
#include "cuda/context.h"
#include "cuda/driver.h"
#include "program/program.h"
#include "record/watchdog.h"

namespace leapp::record {

/// The recorder's own use of the GPU: waiting for work, and reading and zeroing device memory. Its copies run
/// on a stream of its own, so that they neither wait for the program's work nor join a graph that the program
/// is capturing. The watchdog limits every wait, and a wait throws Error if the program's work has failed.
class Gpu {
 public:
  explicit Gpu(Watchdog& watchdog) : watchdog_(watchdog) {}

  /// Returns a context's device, and remembers the context as one that the program uses.
  CUdevice device_of(CUcontext context);
  void forget(CUcontext context) { contexts_.erase(context); }
  bool has_context() const { return !contexts_.empty(); }

  Target describe_device(CUdevice device) const;

  /// Waits for all work in every remembered context. Never call this while a stream is being captured.
  void wait_for_all();

  /// Waits for a stream of the current context. `what` names the stream's last work, for the error message.
  void wait_for(CUstream stream, const std::string& what);

  struct Range {
    uint64_t address = 0;
    uint64_t size_bytes = 0;
  };
  using RangeSink = std::function<void(size_t index, ByteSpan piece)>;

  /// Copies ranges of device memory to the host, and passes their pieces to `sink` in order, each with the
  /// index of its range. Small ranges share one wait, because waiting is most of the cost.
  void read(CUcontext context, const std::vector<Range>& ranges, const RangeSink& sink);

  /// Zeroes device memory and waits for that. Stream-ordered memory must be zeroed on the program's `stream`;
  /// pass null to use the recorder's own stream.
  void zero(CUcontext context, uint64_t address, uint64_t size_bytes, CUstream stream);

 private:
  /// What the recorder keeps for one context. The stream and the pinned staging buffer are created on first
  /// use, and the driver frees them with the context.
  struct Access {
    CUdevice device = 0;
    CUstream stream = nullptr;
    void* staging = nullptr;
  };

  Access& access_to(CUcontext context);

  Watchdog& watchdog_;
  std::map<CUcontext, Access> contexts_;
};

/// Whether a stream is being captured into a graph. Also true if the driver refuses to say.
bool is_capturing(CUstream stream);

}  // namespace leapp::record
