#pragma once

// The host's part in a call with guards. The host waits for each cut and compares, rather than leaving that
// to a conditional node: `run` has to report a failure anyway, and a conditional body admits fewer kinds of
// node.

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "runtime/call_plan.h"
#include "runtime/model.h"

namespace leapp {

/// A call stopped at a guard. Unlike a fault, this leaves the session as the call found it, and usable.
class GuardFailure : public Error {
 public:
  using Error::Error;
};

/// A session's guards, and the means to undo a call that fails one. With no guard it holds and does nothing.
/// The model's context must be current whenever it is made, used or destroyed.
class Guards {
 public:
  /// `storage` has the session's buffers. Both arguments must outlive this.
  Guards(const Model& model, const RegionStorage& storage);

  bool empty() const { return checks_.empty(); }

  /// The pinned memory to which a guard copies what it watches. Null for any other operation.
  std::byte* landing(OperationId operation) const;

  /// Begins a call: saves whatever outlives it and may be written before its last guard.
  void back_up(CUstream stream) const;

  /// Waits for `stream`, on which these guards have been issued. If one does not hold, restores what was
  /// saved, waits for that too, and throws GuardFailure.
  void enforce(std::span<const CallStep> guards, CUstream stream) const;

 private:
  struct Check {
    uint64_t offset = 0;  ///< in `landings_`
    Bytes expected;
    bool lowered = false;
  };

  struct Backup {
    CUdeviceptr buffer = 0;
    CUdeviceptr copy = 0;
    uint64_t size_bytes = 0;
  };

  void place_backups(const RegionStorage& storage, MemoryMeter& meter);

  const Program& program_;
  std::map<OperationId, Check> checks_;
  PinnedMemory landings_;
  std::vector<Backup> backups_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace leapp
