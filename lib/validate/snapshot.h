#pragma once

#include <vector>

#include "runtime/session.h"

namespace leapp {

/// Copies of some of a session's buffers, kept on the GPU, so that an experiment can run one launch many
/// times from the same start and see what changed. All work goes on the session's stream. The model's context
/// must be current whenever a snapshot is used or destroyed.
class Snapshot {
 public:
  explicit Snapshot(Session& session);

  /// Copies these buffers, in place of any that it held before.
  void take(const std::vector<BufferId>& buffers);
  void take_parts(const std::vector<BufferPart>& parts);

  /// Holds zeros for these buffers, in place of any that it held before.
  void take_zeros(const std::vector<BufferId>& buffers);

  /// Gives the buffers the contents that it holds.
  void restore();

  /// Waits for the stream, and returns the buffers whose contents are not those that it holds.
  std::vector<BufferId> changed();
  std::vector<BufferPart> changed_parts();

 private:
  struct Entry {
    BufferPart part;
    CUdeviceptr address = 0;
    uint64_t size_bytes = 0;
    CUdeviceptr copy = 0;
  };

  std::vector<BufferPart> whole(const std::vector<BufferId>& buffers) const;
  void lay_out(const std::vector<BufferPart>& parts);

  Session& session_;
  std::vector<Entry> entries_;
  DeviceMemory memory_;  ///< a flag for each entry, and then the copies
  uint64_t capacity_bytes_ = 0;
};

}  // namespace leapp
