#pragma once

#include <map>

#include "runtime/session.h"

namespace leapp {

/// Keeps stored values on the GPU, for an experiment that sets the same states again and again. A simulator's
/// may be hundreds of megabytes. The model's context must be current whenever this is used or destroyed.
class DeviceBlobs {
 public:
  explicit DeviceBlobs(Session& session);

  /// Sets a state port that is not pruned. A value for which there is no room is uploaded every time.
  void set_state(PortId port, const Blob& value);

 private:
  Session& session_;
  std::map<Digest, DeviceMemory> copies_;
  uint64_t room_bytes_;
};

}  // namespace leapp
