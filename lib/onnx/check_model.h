#pragma once

#include <filesystem>
#include <string>

#include "base/file.h"
#include "program/program.h"

namespace leapp {

/// Throws Error unless the ONNX checker accepts the model, and its nodes, their `runtime_metadata` and the
/// graph's typed inputs and outputs agree with `program`, which is what read_program_file gave for it.
void check_model(const std::filesystem::path& path, const Program& program);

/// The same from memory. `name` is for messages.
void check_model(const SharedBytes& model, const std::string& name, const Program& program);

}  // namespace leapp
