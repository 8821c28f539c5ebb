#pragma once

#include <string>

#include "base/file.h"
#include "tensor/tensor.h"

namespace leapp {

/// Reads a NumPy file of format 1, 2 or 3, in either element order and either byte order. `name` is for
/// messages: "'obs.npy'". Throws Error for a damaged file and for a type that no port can have.
Tensor read_npy(const SharedBytes& file, const std::string& name);

/// False for bfloat16.
bool numpy_has(Dtype dtype);

/// Writes format 1. NumPy must have the tensor's type.
void write_npy(const Tensor& tensor, const ByteSink& sink);

}  // namespace leapp
