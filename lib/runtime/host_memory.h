#pragma once

// Asking about the GPU and the memory that a host program is using, with or without a context of leapp's.

#include <optional>

#include "base/file.h"

namespace leapp {

/// The GPU of the thread's current context, or else the first.
int current_device();

/// The GPU in whose memory `pointer` lies. Nothing for host memory, which all is if CUDA has not started.
std::optional<int> device_holding(const void* pointer);

/// A copy of device memory. A large one is in a temporary file, so that it costs no anonymous memory.
SharedBytes download(ByteSpan on_device, int device);

}  // namespace leapp
