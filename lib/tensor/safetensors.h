#pragma once

#include <functional>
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
/// Error for a damaged file. A tensor of a type that no port can have, such as float8, is an error too,
/// unless `may_skip` is given and accepts its name. It is then left out.
Safetensors read_safetensors(const SharedBytes& file, const std::string& name,
                             const std::function<bool(const std::string&)>& may_skip = {});

/// Streams the tensors, so none needs to fit in memory. Names and metadata are UTF-8. Throws Error for a
/// tensor called `__metadata__`, which the format reserves.
void write_safetensors(const Safetensors& contents, const ByteSink& sink);

}  // namespace leapp
