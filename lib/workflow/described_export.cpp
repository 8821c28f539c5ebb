#include "workflow/described_export.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "container/description.h"
#include "passes/unused.h"
#include "program/names.h"
#include "report/escape.h"
#include "workflow/output.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// Every file that writing a model may make or remove.
std::vector<fs::path> files_of(const fs::path& model) {
  return {model, cases_path(model), initial_values_path(model), fs::path{model}.concat(".data")};
}

bool in_one_folder(const fs::path& one, const fs::path& other) {
  std::error_code unknown;
  return fs::equivalent(fs::absolute(one).parent_path(), fs::absolute(other).parent_path(), unknown);
}

fs::path region_model_path(const fs::path& description, const Region& region, RegionId id) {
  constexpr size_t kLongest = 100;
  std::string name = file_stem(region.name);
  if (name.size() > kLongest) name = formatted("%~{}", index_of(id));  // which is no other name's stem
  return description.parent_path() / formatted("{}.{}.onnx", description.stem().string(), name);
}

std::string obstacle_for_others(const Region& region, const Port& port) {
  constexpr std::array kLacking{Dtype::kUint16, Dtype::kUint32, Dtype::kUint64, Dtype::kBfloat16};
  if ((region.name + port.name).find('/') != std::string::npos) return "splits names at '/'";
  if (std::ranges::count(kLacking, port.type.dtype) == 0) return "";
  return formatted("gives ONNX models no {}", name_of(port.type.dtype));
}

void warn_of_what_others_refuse(const Program& program, const fs::path& description) {
  if (description.extension() != ".yaml")
    log(LogLevel::kWarning, "NVIDIA's LEAPP opens a description only if its name ends in .yaml");
  for (const PortRef ref : all_ports(program)) {
    const Region& region = program.regions[ref.region];
    const Port& port = region.ports[ref.port];
    const std::string obstacle = port.pruned ? "" : obstacle_for_others(region, port);
    if (obstacle.empty()) continue;
    return log(LogLevel::kWarning, formatted("NVIDIA's LEAPP {}, so it cannot run the port '{}' of '{}'",
                                             obstacle, printable(port.name), printable(region.name)));
  }
}

}  // namespace

DescribedExport::DescribedExport(const Program& program, fs::path description, fs::path model,
                                 const fs::path& input)
    : program_(program), description_(std::move(description)), model_(std::move(model)) {
  const bool beside_model = in_one_folder(description_, model_);
  std::vector<fs::path> files{description_};
  if (has_state(program) && !(beside_model && description_.stem() == model_.stem()))
    files.push_back(initial_values_path(description_));
  for (const RegionId id : program.regions.ids()) {
    if (program.regions.size() == 1 && beside_model) {
      region_models_.add(model_);
    } else {
      region_models_.add(region_model_path(description_, program.regions[id], id));
      std::ranges::copy(files_of(region_models_.back()), std::back_inserter(files));
    }
  }
  for (const fs::path& file : files) {
    require_not_input(file, input);
    for (const fs::path& other : files_of(model_)) require_distinct(file, other);
    require_writable(file);
  }
  // An earlier description may have been saved as UTF-16, which looks binary.
  if (fs::exists(description_) && !resembles_description(map_file(description_).bytes))
    require_text_output(description_, "--yaml");
  warn_of_what_others_refuse(program, description_);
}

DescriptionReport DescribedExport::write(const Digest& model_hash, const ModelOptions& options) const {
  DescriptionReport report;
  DescribedFiles files{.model_hash = model_hash};
  for (const RegionId id : program_.regions.ids()) {
    const fs::path& path = region_models_[id];
    if (path != model_) write_model(extract_region(program_, id), path, options);
    const SharedBytes written = map_file(path);
    files.models.add({path.filename().string(), checksums_of(written.bytes)});
    report.models.push_back({path, written.bytes.size()});
  }
  if (has_state(program_)) {
    const fs::path path = initial_values_path(description_);
    AtomicFile file{path};
    write_initial_values(program_, model_hash, [&](ByteSpan piece) { file.write(piece); });
    file.commit();
    files.initial_values = path.filename().string();
  }
  const std::string text = describe_pipeline(program_, files);
  write_file(description_, bytes_of(text));
  report.file = {description_, text.size()};
  return report;
}

}  // namespace leapp
