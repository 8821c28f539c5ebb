#include "container/model_wiring.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "container/model_values.h"

namespace leapp {
namespace {

using Names = std::vector<std::string>;

Names names_of(const std::vector<ModelValue>& values) {
  Names names(values.size());
  std::ranges::transform(values, names.begin(), &ModelValue::name);
  return names;
}

/// Pairs the names that export gave the values with the names in the file.
class Renaming {
 public:
  explicit Renaming(const ModelValues& values) {
    for (const NodeValues& node : values.nodes) {
      exported_.insert(node.inputs.begin(), node.inputs.end());
      exported_.insert(node.outputs.begin(), node.outputs.end());
    }
  }

  /// Whether the lists name the same values in the same order, given the pairs so far.
  bool match(const Names& exported, const Names& found) {
    return std::ranges::equal(exported, found, [&](const std::string& before, const std::string& now) {
      if (before != now && exported_.contains(now)) return false;
      renamed_any_ = renamed_any_ || before != now;
      return new_names_.emplace(before, now).first->second == now &&
             old_names_.emplace(now, before).first->second == before;
    });
  }

  bool renamed_any() const { return renamed_any_; }

 private:
  std::set<std::string> exported_;
  std::map<std::string, std::string> new_names_;
  std::map<std::string, std::string> old_names_;
  bool renamed_any_ = false;
};

Error rewired(const std::string& name, std::string cause) {
  return Error{{.summary = "cannot read " + name,
                .cause = std::move(cause),
                .remedy = "leapp runs only the wiring that export wrote: undo the edit, or run the edited "
                          "graph in ONNX Runtime"}};
}

}  // namespace

void require_exported_wiring(const ModelLayout& layout, const Program& program, const std::string& name) {
  const ModelValues values = model_values(program);
  Renaming renaming{values};
  for (const RegionId id : program.regions.ids()) {
    const NodeValues& exported = values.nodes[id];
    const ModelNode& found = layout.nodes[index_of(id)];
    if (renaming.match(exported.inputs, found.inputs) && renaming.match(exported.outputs, found.outputs))
      continue;
    throw rewired(name,
                  formatted("node '{}' is not connected to its ports in their order, which is [{}] to [{}]",
                            program.regions[id].name, joined(exported.inputs), joined(exported.outputs)));
  }
  // With new names, only the order of the graph's inputs and outputs shows which value is which.
  if (renaming.renamed_any() && !(renaming.match(names_of(values.inputs), layout.inputs) &&
                                  renaming.match(names_of(values.outputs), layout.outputs))) {
    throw rewired(name, "its nodes are not connected to the graph's inputs and outputs in their order");
  }
}

}  // namespace leapp
