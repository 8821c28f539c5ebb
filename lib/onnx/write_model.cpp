#include "onnx/write_model.h"

#include <onnx/checker.h>

#include "base/links.h"
#include "container/bundle_checksum.h"
#include "container/cases_file.h"
#include "container/external_data.h"
#include "container/model_nodes.h"
#include "container/program_file.h"
#include "onnx/graph.h"
#include "onnx/model_bytes.h"
#include "onnx/stage_model.h"
#include "passes/unused.h"
#include "program/check.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// A whole number of pages on x86-64 and on every ARM kernel, so that hosts can map each bundle.
constexpr uint64_t kExternalAlignment = 65'536;

onnx::ModelProto checked_model(const Program& program) {
  check_program(program);
  onnx::ModelProto model = describe_model(program);
  onnx::checker::check_model(with_empty_bundles(model));
  return model;
}

std::vector<BundlePlace> write_bundles(const Program& program, const Digest& model_hash, PendingFile& data) {
  std::vector<BundlePlace> places;
  for (const RegionId region : program.regions.ids()) {
    const uint64_t offset = round_up(data.size_bytes(), kExternalAlignment);
    data.sink()(Bytes(offset - data.size_bytes()));
    write_bundle(extract_region(program, region), model_hash, data.sink(), program.regions.size(),
                 program.edges);
    places.push_back({offset, data.size_bytes() - offset});
  }
  return places;
}

void name_bundles_by_content(onnx::ModelProto& model, std::span<const BundlePlace> places, ByteSpan data) {
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    const SharedBytes bundle{data.subspan(places.front().offset, places.front().size_bytes)};
    node.mutable_attribute(0)->set_s(with_bundle_checksum(node.attribute(0).s(), bundle));
    places = places.subspan(1);
  }
}

void rename_inputs(onnx::GraphProto& graph, const std::map<std::string, std::string>& new_names) {
  const auto rename = [&](std::string& name) {
    if (const auto found = new_names.find(name); found != new_names.end()) name = found->second;
  };
  for (onnx::ValueInfoProto& input : *graph.mutable_input()) rename(*input.mutable_name());
  for (onnx::NodeProto& node : *graph.mutable_node()) std::ranges::for_each(*node.mutable_input(), rename);
}

}  // namespace

StagedModel stage_model(const Program& program, const Digest& model_hash, const fs::path& path,
                        const ModelOptions& options, FileSet& set) {
  onnx::ModelProto model = checked_model(program);
  const fs::path target = follow_links(path);
  auto model_file = std::make_unique<PendingFile>(path);
  StagedModel staged{.files = {.model_hash = model_hash}};

  PendingFile& cases = set.add(cases_path(target));
  write_cases(program, model_hash, cases.sink());
  staged.files.cases = {cases_path(target), cases.size_bytes()};
  const fs::path values_path = initial_values_path(target);
  if (has_state(program)) {
    PendingFile& values = set.add(values_path);
    write_initial_values(program, model_hash, values.sink());
    staged.files.initial_values = {values_path, values.size_bytes()};
  } else {
    set.remove_if(values_path, [values_path] { return holds_initial_values(values_path); });
  }

  // The bundles go to the data file in any case, since only their stored size shows whether they fit the
  // model.
  auto data = std::make_unique<PendingFile>(data_path(target));
  const std::vector<BundlePlace> places = write_bundles(program, model_hash, *data);
  const InlineModel whole{model, places};
  if (options.external_data || whole.size_bytes() > std::min(options.inline_limit_bytes, kMaxModelBytes)) {
    staged.external_data = set.add(std::move(data)).contents();
    staged.files.external_data = {data_path(target), staged.external_data.bytes.size()};
    name_bundles_by_content(model, places, staged.external_data.bytes);
    model_file->sink()(bytes_of(external_model(model, places, data_path(target).filename().string())));
  } else {
    whole.write(data->contents().bytes, model_file->sink());
    // With no model at `target`, the data file may belong to one that has since been renamed.
    set.remove_if(data_path(target),
                  [target] { return fs::exists(target) && holds_bundle(data_path(target)); });
  }
  staged.model = set.add(std::move(model_file)).contents();
  staged.files.model = {path, staged.model.bytes.size()};
  return staged;
}

void write_with_renamed_inputs(const Program& program, const StagedModel& staged,
                               const std::map<std::string, std::string>& new_names, const ByteSink& sink) {
  const ByteSpan bytes = staged.model.bytes;
  if (new_names.empty()) return sink(bytes);
  onnx::ModelProto model;
  if (staged.files.external_data) {
    [[maybe_unused]] const bool parsed = model.ParseFromString(std::string{text_of(bytes)});
    assert(parsed);
    rename_inputs(*model.mutable_graph(), new_names);
    return sink(bytes_of(model.SerializeAsString()));
  }
  model = describe_model(program);
  rename_inputs(*model.mutable_graph(), new_names);
  const ModelLayout layout = read_model_layout(staged.model, "the model", {});
  std::vector<BundlePlace> places;
  places.reserve(layout.nodes.size());
  for (const ModelNode& node : layout.nodes)
    places.push_back(
        {static_cast<uint64_t>(node.bundle.bytes.data() - bytes.data()), node.bundle.bytes.size()});
  InlineModel{model, places}.write(bytes, sink);
}

WrittenModel write_model(const Program& program, const fs::path& path, const ModelOptions& options) {
  return write_model(program, hash_program(program), path, options);
}

WrittenModel write_model(const Program& program, const Digest& model_hash, const fs::path& path,
                         const ModelOptions& options) {
  FileSet set;
  WrittenModel written = stage_model(program, model_hash, path, options, set).files;
  set.commit();
  return written;
}

}  // namespace leapp
