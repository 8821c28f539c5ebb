#pragma once

// Internal to this layer, since it includes protobuf.

#include <onnx/onnx_pb.h>

#include <string>

#include "program/program.h"

namespace leapp {

/// The model of `program`, less its initializers. Node K runs region K, and its last input names its bundle.
onnx::ModelProto describe_model(const Program& program);

}  // namespace leapp
