#pragma once

// Internal to this layer, since it includes protobuf.

#include <onnx/onnx_pb.h>

#include <span>
#include <string>
#include <vector>

#include "base/blob.h"

namespace leapp {

/// Where a bundle is within the data file.
struct BundlePlace {
  uint64_t offset = 0;
  uint64_t size_bytes = 0;
};

/// A serialised model that holds its bundles, without a copy of them in memory.
class InlineModel {
 public:
  /// `model` is from describe_model, with a place for each node.
  InlineModel(onnx::ModelProto model, std::span<const BundlePlace> places);

  uint64_t size_bytes() const;

  /// `data` is the whole data file.
  void write(ByteSpan data, const ByteSink& sink) const;

 private:
  struct Part {
    std::string start;  ///< of an initializer, up to its bytes
    BundlePlace place;
  };

  std::string start_;
  std::vector<Part> parts_;
};

/// A serialised model that refers to its bundles in the file `location`.
std::string external_model(onnx::ModelProto model, std::span<const BundlePlace> places,
                           const std::string& location);

/// A serialised model in which the bytes of each initializer have given way to their count, in decimal.
/// Protobuf can parse that without a copy of the constants. Throws Error, naming `name`, if it is malformed.
std::string with_sizes_for_bundles(ByteSpan model, const std::string& name);

/// `model` with empty bundles, which is all that the ONNX checker needs.
onnx::ModelProto with_empty_bundles(onnx::ModelProto model);

}  // namespace leapp
