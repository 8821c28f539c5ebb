#pragma once

#include <string>

#include "base/file.h"

namespace leapp {

/// Throws Error if `file` is the short text that a clone made without Git LFS has in the place of a large
/// file. `name` is for that message: "'policy.onnx'".
void refuse_lfs_pointer(const SharedBytes& file, const std::string& name);

}  // namespace leapp
