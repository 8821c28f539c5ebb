#pragma once

// A private copy of an ONNX model without its bundles. A reader can walk it again and again, whatever happens
// to the model's file meanwhile.

#include <string>

#include "base/file.h"

namespace leapp {

// Field numbers from onnx.proto.
constexpr uint64_t kModelGraph = 7;
constexpr uint64_t kGraphInitializer = 5;
constexpr uint64_t kTensorName = 8;
constexpr uint64_t kTensorRawData = 9;
constexpr uint64_t kTensorExternalData = 13;
constexpr uint64_t kTensorDataLocation = 14;

/// The model in protobuf's wire format, in which each initializer keeps only the fields above, and its raw
/// data has given way to a reference. Throws Error, naming `name`, if the model is malformed.
Bytes outline_of(const SharedBytes& model, const std::string& name);

/// The part of `model` that such a reference stands for. An empty reference stands for nothing.
SharedBytes referenced_data(const SharedBytes& model, ByteSpan reference);

}  // namespace leapp
