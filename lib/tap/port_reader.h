#pragma once

// Reads a port's value in the program's own process. It leaves nothing in the program's contexts: it creates
// no stream and allocates no CUDA memory, and it does not load the driver unless the program has.

#include <leapp/marker.h>

#include <optional>

#include "tensor/strides.h"

namespace leapp::tap {

/// Where a port's elements are, in device or host memory.
struct View {
  TensorType type;
  const std::byte* data = nullptr;  ///< the element at index zero
  Pattern gather;                   ///< from `data` to the dense value
};

/// Throws std::invalid_argument, with the reason, if the marker has no valid type, shape or strides.
View view_of(const leapp_marker& marker);

/// Waits for every stream of the thread's current context and of the context that owns the memory, and then
/// returns the dense value. Returns nothing if it finds a stream that is being captured, since waiting would
/// invalidate the capture.
///
/// Throws std::invalid_argument if the view is not readable memory, and Error if the driver fails.
std::optional<Bytes> read_view(const View& view);

}  // namespace leapp::tap
