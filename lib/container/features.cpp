#include "container/features.h"

#include "base/text.h"
#include "program/traversal.h"

namespace leapp {
namespace {

bool has_guards(const Program& /*program*/, const Region& region) {
  return std::ranges::any_of(all_operations(region), [](const Operation* operation) {
    return std::holds_alternative<Guard>(operation->action);
  });
}

bool has_load_block(const Program& /*program*/, const Region& region) {
  return !region.load.operations.empty();
}

bool has_memory_plan(const Program& /*program*/, const Region& region) {
  return std::ranges::any_of(region.buffers,
                             [](const Buffer& buffer) { return buffer.offset_bytes.has_value(); });
}

/// docs/formats.md describes each of these. A name is never reused for another meaning.
constexpr std::array<Feature, 5> kFeatures{{
    {"control-flow", "0.2.0", has_control_flow},
    {"guards", "0.2.0", has_guards},
    {"load-block", "0.2.0", has_load_block},
    {"memory-plan", "0.2.0", has_memory_plan},
    {"scalars", "0.2.0", has_scalars},
}};

}  // namespace

std::vector<Feature> required_features(const Program& program) {
  std::vector<Feature> required;
  for (const Feature& feature : kFeatures) {
    const auto uses = [&](const Region& region) { return feature.is_used_by(program, region); };
    if (std::ranges::any_of(program.regions, uses)) required.push_back(feature);
  }
  return required;
}

void require_known_features(const JsonValue& list, const std::string& name) {
  std::vector<std::string> unknown;
  std::string newest;
  for (const JsonValue& entry : list.items()) {
    const std::string& feature = entry["feature"].text();
    const std::string& release = entry["release"].text();
    if (std::ranges::count(kFeatures, feature, &Feature::name) != 0) continue;
    unknown.push_back(formatted("'{}'", feature));
    if (strverscmp(release.c_str(), newest.c_str()) > 0) newest = release;
  }
  if (unknown.empty()) return;
  throw Error{{.summary = "cannot read " + name,
               .cause = formatted("it requires {}, which this build of leapp does not have", joined(unknown)),
               .remedy = formatted("use leapp {} or later", newest)}};
}

}  // namespace leapp
