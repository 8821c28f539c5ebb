#include "validate/saved_case.h"

#include <algorithm>

#include "base/text.h"
#include "container/cases_file.h"
#include "passes/unused.h"
#include "program/names.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

constexpr const char* kRegionKey = "leapp_saved_region";

Digest identity_of(const ProgramFile& model) {
  return model.model_hash ? *model.model_hash : hash_program(model.program);
}

std::optional<std::string> saved_region(const fs::path& path) {
  const Safetensors file = read_safetensors(map_file(path), formatted("'{}'", path.string()));
  const auto found = file.metadata.find(kRegionKey);
  return found != file.metadata.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace

void write_saved_case(const fs::path& path, const ProgramFile& model, RegionId region, Case saved) {
  Program alone{.regions = {model.program.regions[region]}};
  alone.regions.front().cases = {std::move(saved)};
  const auto plain = std::make_shared<Bytes>();
  write_cases(alone, identity_of(model),
              [&](ByteSpan piece) { plain->insert(plain->end(), piece.begin(), piece.end()); });
  Safetensors marked = read_safetensors({*plain, plain}, "the saved case");
  marked.metadata[kRegionKey] = alone.regions.front().name;
  AtomicFile file{path};
  write_safetensors(marked, [&](ByteSpan piece) { file.write(piece); });
  file.commit();
}

bool holds_saved_case(const fs::path& path) {
  std::error_code unknown;
  try {
    return fs::is_regular_file(path, unknown) && saved_region(path).has_value();
  } catch (const Error&) {
    return false;
  }
}

Program read_saved_case(const fs::path& path, const ProgramFile& model) {
  const Table<RegionId, Region>& regions = model.program.regions;
  const auto found = std::ranges::find(regions, saved_region(path).value_or(""), &Region::name);
  // The case of a region that the model lacks is another model's, which `read_cases` reports.
  const auto id = static_cast<RegionId>(found != regions.end() ? found - regions.begin() : 0);
  Program alone = extract_region(model.program, id);
  read_cases(path, identity_of(model), alone);
  Region& region = alone.regions.front();
  region.observations = {};  // they describe the recorded cases
  for (const PortId each : region.ports.ids()) {
    Port& port = region.ports[each];
    port.name = full_name(model.program, {id, each});
    if (port.role == PortRole::kState && !port.pruned)
      region.buffers[port.buffer].initial = region.cases.front().values[each].before;
  }
  return alone;
}

}  // namespace leapp
