#pragma once

#include <map>
#include <string>

#include "base/file.h"
#include "tensor/tensor.h"

namespace leapp {

struct Safetensors {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;

  bool operator==(const Safetensors&) const = default;
};

/// The tensors refer to `file` and keep it alive. `name` is for messages: "'inputs.safetensors'". Throws
/// Error for a damaged file and for a type that no port can have.
Safetensors read_safetensors(const SharedBytes& file, const std::string& name);

/// Streams the tensors, so none needs to fit in memory. Names and metadata are UTF-8. Throws Error for a
/// tensor called `__metadata__`, which the format reserves.
void write_safetensors(const Safetensors& contents, const ByteSink& sink);

}  // namespace leapp
