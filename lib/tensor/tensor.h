#pragma once

#include "base/blob.h"
#include "tensor/type.h"

namespace leapp {

/// A dense, row-major, little-endian value. `data` has exactly `type.size_bytes()` bytes.
struct Tensor {
  TensorType type;
  Blob data;

  bool operator==(const Tensor&) const = default;
};

}  // namespace leapp
