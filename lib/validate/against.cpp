#include "validate/against.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "program/names.h"
#include "validate/substitutes.h"

namespace leapp {
namespace {

/// What export adds for guards gets numbers from here on, which no trace reaches.
constexpr uint32_t kFirstAdded = uint32_t{1} << 31;

/// Export numbers its additions after what pruning left, so the trace may have used those numbers too.
void renumber_additions(Region& region) {
  std::set<BufferId> verdicts;
  for (const Operation& operation : region.operations) {
    const auto* guard = std::get_if<Guard>(&operation.action);
    if (guard != nullptr && guard->lowered) verdicts.insert(guard->source.buffer);
  }
  std::set<BufferId> added = verdicts;
  std::set<BufferId> shared;
  for (Operation& operation : region.operations) {
    const bool is_added = operation.writes.size() == 1 && verdicts.contains(operation.writes.front());
    if (is_added) operation.number += kFirstAdded;
    for (const BufferId id : operation.reads) {
      if (region.buffers[id].kind == BufferKind::kConstant) (is_added ? added : shared).insert(id);
    }
  }
  for (const BufferId id : added) {
    if (!shared.contains(id)) region.buffers[id].number += kFirstAdded;
  }
}

/// What of the model's region the trace's lacks, or nothing.
std::optional<std::string> find_missing_work(const Program& model, const Region& exported,
                                             const Program& trace, const Region& traced) {
  std::map<uint32_t, const Operation*> operations;
  for (const Operation& operation : traced.operations) operations.emplace(operation.number, &operation);
  for (const Operation& operation : exported.operations) {
    if (operation.number >= kFirstAdded) continue;
    const auto found = operations.find(operation.number);
    if (found == operations.end() || describe(trace, *found->second) != describe(model, operation))
      return describe(model, operation);
  }
  const Substitutes substitutes = find_substitutes(exported, traced);
  std::map<uint32_t, uint64_t> sizes;
  for (const Buffer& buffer : traced.buffers) sizes.emplace(buffer.number, buffer.size_bytes);
  for (const Buffer& buffer : exported.buffers) {
    if (buffer.number >= kFirstAdded) continue;
    const auto substitute = substitutes.find(buffer.number);
    const auto found =
        sizes.find(substitute != substitutes.end() ? substitute->second.begin()->first : buffer.number);
    if (found == sizes.end() || found->second != buffer.size_bytes) return describe(buffer);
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

void adopt_observations(Program& model, const Program& trace, const std::string& name) {
  for (Region& region : model.regions) {
    const auto traced = std::ranges::find(trace.regions, region.name, &Region::name);
    std::optional<std::string> missing;
    if (traced != trace.regions.end()) {
      renumber_additions(region);
      missing = find_missing_work(model, region, trace, *traced);
      if (!missing) missing = find_missing_values(region, *traced);
      if (!missing) {
        region.observations = observations_for(region, *traced);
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
