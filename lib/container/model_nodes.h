#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace leapp {

constexpr std::string_view kNodeDomain = "com.nvidia.warp";
constexpr std::string_view kNodeType = "WrpRunner";
constexpr std::string_view kMetadataAttribute = "runtime_metadata";

struct ModelNode {
  std::string runtime_metadata;
  SharedBytes bundle;
  bool external = false;            ///< the bundle is in a data file beside the model
  std::filesystem::path location;   ///< what the model calls that file
  std::filesystem::path data_file;  ///< where the bundle was found, which may be under another name
  std::vector<std::string> inputs;  ///< without the bundle
  std::vector<std::string> outputs;
};

/// A model's WrpRunner nodes, in order, and the names of its graph's inputs and outputs.
struct ModelLayout {
  std::vector<ModelNode> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// Reads an ONNX model without protobuf and without copying a bundle. Throws Error for a damaged model, for
/// one with no WrpRunner node or with any other node, and for external data that is missing, is another
/// export's, lies outside the model's folder, or cannot be found for want of the model's `path`. `name` is
/// for messages.
ModelLayout read_model_layout(const SharedBytes& model, const std::string& name,
                              const std::optional<std::filesystem::path>& path);

/// What a host needs in order to run a model's nodes itself.
struct ModelGraph {
  std::vector<ModelNode> nodes;
  std::string json;  ///< as leapp_model_file_graph in <leapp/runtime.h> describes
};

/// Reads a model's graph and makes a private copy of each bundle. Throws Error as read_model_layout does, and
/// also if the graph uses a value that nothing gives or a node disagrees with its runtime_metadata.
ModelGraph read_model_graph(const std::filesystem::path& path);

}  // namespace leapp
