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
  bool external = false;  ///< the bundle is in a data file beside the model
};

/// The WrpRunner nodes of an ONNX model, in order, found without protobuf and without copying a bundle.
/// Throws Error for a damaged model, for one with no such node or with any other, and for external data that
/// is missing, lies outside `folder`, or has no `folder` to be found in. `name` is for messages.
std::vector<ModelNode> find_model_nodes(const SharedBytes& model, const std::string& name,
                                        const std::optional<std::filesystem::path>& folder);

/// What a host needs in order to run a model's nodes itself.
struct ModelGraph {
  std::vector<ModelNode> nodes;
  std::string json;  ///< as leapp_model_file_graph in <leapp/runtime.h> describes
};

/// Maps a model and reads its graph, without looking into the bundles. Throws Error as find_model_nodes does,
/// and also if the graph uses a value that nothing gives or a node disagrees with its runtime_metadata.
ModelGraph read_model_graph(const std::filesystem::path& path);

}  // namespace leapp
