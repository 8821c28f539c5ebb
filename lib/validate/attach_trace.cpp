#include "validate/attach_trace.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "program/names.h"
#include "program/traversal.h"

namespace leapp {
namespace {

/// Describes an operation of the model that stands for an eager one which the trace lacks, if there is one.
std::optional<std::string> find_missing_operation(const Program& model, const Region& exported,
                                                  const Program& trace, const Region& traced) {
  std::map<uint32_t, const Operation*> originals;
  for (const Operation* operation : all_operations(traced)) originals.emplace(operation->number, operation);
  for (const Operation* operation : all_operations(exported)) {
    if (operation->origin.eager.empty()) continue;
    const auto found = originals.find(operation->origin.eager.front());
    if (found == originals.end() || describe(trace, *found->second) != describe(model, *operation))
      return describe(model, *operation);
  }
  return std::nullopt;
}

/// A model of format 1 takes the copies that recovery added for eager operations. Its trace knows better.
void adopt_added_origins(Region& exported, const Region& traced) {
  std::map<uint32_t, const OperationOrigin*> added;
  for (const Operation* operation : all_operations(traced)) {
    if (operation->origin.eager.empty()) added.emplace(operation->number, &operation->origin);
  }
  for (Operation* operation : all_operations(exported)) {
    const std::vector<uint32_t>& eager = operation->origin.eager;
    if (!eager.empty() && added.contains(eager.front())) operation->origin = *added.at(eager.front());
  }
}

std::optional<std::string> find_missing_buffer(const Region& exported, const Region& traced) {
  std::map<uint32_t, uint64_t> sizes;
  for (const Buffer& buffer : traced.buffers) sizes.emplace(buffer.number, buffer.size_bytes);
  for (const Buffer& buffer : exported.buffers) {
    for (const EagerBuffer& eager : buffer.origin.eager) {
      const auto found = sizes.find(eager.number);
      if (found == sizes.end() || found->second != buffer.size_bytes) return describe(buffer);
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_missing_values(const Region& exported, const Region& traced) {
  if (!std::ranges::equal(exported.cases, traced.cases, {}, &Case::call, &Case::call)) return "calls";
  for (const PortId id : exported.ports.ids()) {
    const Port& port = exported.ports[id];
    if (port.pruned) continue;
    const auto same = [id](const Case& one, const Case& other) { return one.values[id] == other.values[id]; };
    if (!traced.ports.contains(id) || traced.ports[id].name != port.name)
      return formatted("port '{}'", port.name);
    if (!std::ranges::equal(exported.cases, traced.cases, same))
      return formatted("values of '{}'", port.name);
  }
  return std::nullopt;
}

}  // namespace

void attach_trace(Program& model, const Program& trace, const std::string& name) {
  for (Region& region : model.regions) {
    const auto traced = std::ranges::find(trace.regions, region.name, &Region::name);
    std::optional<std::string> missing;
    if (traced != trace.regions.end()) {
      missing = find_missing_operation(model, region, trace, *traced);
      if (!missing) missing = find_missing_buffer(region, *traced);
      if (!missing) missing = find_missing_values(region, *traced);
      if (!missing) {
        adopt_added_origins(region, *traced);
        region.observations = traced->observations;
        continue;
      }
    }
    throw Error{{.summary = "cannot validate the model against " + name,
                 .cause = formatted("the model did not come from that trace, which lacks its {}region '{}'",
                                    missing ? *missing + " in " : "", region.name),
                 .remedy = "name the trace that it was exported from, or the one that that was pruned from"}};
  }
}

}  // namespace leapp
