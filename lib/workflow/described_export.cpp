#include "workflow/described_export.h"

#include <algorithm>
#include <array>

#include "base/links.h"
#include "base/log.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "container/description.h"
#include "container/external_data.h"
#include "passes/unused.h"
#include "program/names.h"
#include "report/escape.h"
#include "workflow/output.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

/// Every file that writing a model may make or remove.
std::vector<fs::path> files_of(const fs::path& model) {
  const fs::path target = follow_links(model);
  return {model, cases_path(target), initial_values_path(target), data_path(target)};
}

/// As for a model, only the usual extension is left out, so that `c.v1` and `c.v2` share no file.
std::string description_stem(const fs::path& description) {
  const bool usual = description.extension() == ".yaml" || description.extension() == ".yml";
  return usual ? description.stem() : description.filename();
}

bool in_one_folder(const fs::path& one, const fs::path& other) {
  std::error_code unknown;
  return fs::equivalent(fs::absolute(one).parent_path(), fs::absolute(other).parent_path(), unknown);
}

fs::path region_model_path(const fs::path& description, const Region& region, RegionId id) {
  constexpr size_t kLongest = 100;
  std::string name = file_stem(region.name);
  if (name.size() > kLongest) name = formatted("%~{}", index_of(id));  // which is no other name's stem
  return description.parent_path() / formatted("{}.{}.onnx", description_stem(description), name);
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

DescribedExport::DescribedExport(const Program& program, const fs::path& description, const fs::path& model,
                                 const fs::path& input)
    : program_(program),
      description_(follow_links(description)),
      model_(follow_links(model)),
      initial_values_(
          initial_values_path(description_.parent_path() / (description_stem(description_) + ".onnx"))) {
  const bool beside_model = in_one_folder(description_, model_);
  shares_initial_values_ = beside_model && description_stem(description_) == model_stem(model_);
  std::vector<fs::path> files{description};
  if (has_state(program) && !shares_initial_values_) files.push_back(initial_values_);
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
  if (fs::exists(description_) && !resembles_description(map_file(description_)))
    require_text_output(description_, "--yaml");
  warn_of_what_others_refuse(program, description);
}

DescriptionReport DescribedExport::stage(const StagedModel& whole, const ModelOptions& options,
                                         FileSet& set) const {
  DescriptionReport report;
  DescribedFiles files{.model_hash = whole.files.model_hash};
  for (const RegionId id : program_.regions.ids()) {
    const fs::path& path = region_models_[id];
    SharedBytes model = whole.model;
    if (path != model_) {
      const Program region = extract_region(program_, id);
      model = stage_model(region, hash_program(region), path, options, set).model;
    }
    files.models.add({path.filename().string(), checksums_of(model)});
    report.models.push_back({path, model.bytes.size()});
  }
  if (has_state(program_)) {
    if (!shares_initial_values_)
      write_initial_values(program_, files.model_hash, set.add(initial_values_).sink());
    files.initial_values = initial_values_.filename().string();
  }
  const std::string text = describe_pipeline(program_, files);
  set.add(description_).sink()(bytes_of(text));
  report.file = {description_, text.size()};
  return report;
}

}  // namespace leapp
