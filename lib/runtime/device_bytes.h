#pragma once

#include <cstdint>

namespace leapp {

/// The GPU memory that a model and its sessions hold for buffers. The driver's own memory, for the context,
/// the modules and the graphs, is not counted.
struct DeviceBytes {
  uint64_t current = 0;
  uint64_t peak = 0;
};

}  // namespace leapp
