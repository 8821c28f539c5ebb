#pragma once

// What Triton Inference Server needs beside a model in order to serve it.

#include <map>
#include <string>
#include <vector>

#include "program/program.h"

namespace leapp {

enum class TritonBackend { kOnnxRuntime, kPython };

/// As Triton spells it: "onnxruntime", "python".
std::string_view name_of(TritonBackend backend);

struct TritonState {
  std::string file_name;  ///< in the folder `initial_state`
  Blob value;
};

struct TritonConfig {
  std::string text;  ///< of config.pbtxt. It leaves the model's name to its folder.
  std::vector<TritonState> initial_states;
  std::map<std::string, std::string> renamed_inputs;  ///< what Triton's copy of the model must call them
  std::vector<std::string> warnings;                  ///< for the user
};

/// `adapter` is the library that the ONNX Runtime backend is to load. Throws Error for a program whose ports
/// Triton cannot describe.
TritonConfig triton_config(const Program& program, TritonBackend backend, const std::string& adapter);

}  // namespace leapp
