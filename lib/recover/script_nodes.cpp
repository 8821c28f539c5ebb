#include "recover/script_nodes.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "recover/access.h"

namespace leapp::recover {
namespace {

/// Identifies a step across calls: its signature, and how many later steps of its call have that signature
/// too. Counting from the end passes over the one-off work of a first call.
using StepKey = std::pair<std::string, size_t>;

struct StepFlow {
  const RecordedStep* step = nullptr;
  StepKey key;
  Allocations reads;
  Allocations writes;
  bool from_ports = false;  ///< It may read something that comes from an input or a state.
};

StepFlow flow_of(const Journal& journal, const Call& call, const RecordedStep& step) {
  StepFlow flow{&step};
  if (step.marker != nullptr) {
    (enters(*step.marker) ? flow.writes : flow.reads).insert(step.reached().begin(), step.reached().end());
    return flow;
  }
  if (const std::optional<journal::CopyWork> transfer = as_transfer(*step.work)) {
    if (transfer->source.allocation) flow.reads.insert(*transfer->source.allocation);
    if (transfer->target.allocation) flow.writes.insert(*transfer->target.allocation);
  } else {
    AllocationAccess access =
        access_of(journal, call, *step.as<journal::LaunchWork>(), pointers_of_launch(journal, *step.work));
    flow.reads = std::move(access.reads);
    flow.writes = std::move(access.writes);
  }
  for (const journal::Change& change : step.submission->changes) flow.writes.insert(change.allocation);
  return flow;
}

std::vector<StepFlow> flows_of(const Journal& journal, const Call& call) {
  std::vector<StepFlow> flows;
  Allocations from_ports;
  for (const RecordedStep& step : call.steps) {
    StepFlow& flow = flows.emplace_back(flow_of(journal, call, step));
    flow.from_ports = step.marker != nullptr || intersect(flow.reads, from_ports);
    if (flow.from_ports) from_ports.merge(flow.writes);
  }
  std::map<std::string, size_t> later;
  for (StepFlow& flow : flows | std::views::reverse)
    flow.key = {flow.step->signature, later[flow.step->signature]++};
  return flows;
}

/// The allocations whose bytes at some point of a call matter to the steps after that point.
struct Needs {
  Allocations whole;

  /// Those in which a later marker gives a port its value, but covers only a part. Work that has read no port
  /// prepares that value. Should the node use the rest of what such work writes, the proof fails.
  Allocations beside_ports;

  size_t size() const { return whole.size() + beside_ports.size(); }

  bool include(const StepFlow& flow) const {
    return intersect(flow.writes, whole) || (flow.from_ports && intersect(flow.writes, beside_ports));
  }

  void enter(const Journal& journal, const journal::PortMarker& port) {
    const std::optional<AllocationId> id = port.place.allocation;
    if (!id) return;
    const bool was_needed = whole.contains(*id) || beside_ports.contains(*id);
    whole.erase(*id);
    beside_ports.erase(*id);
    const bool covers =
        port.gather.loops.empty() && port.value.size() == journal.allocations.at(*id).size_bytes;
    if (was_needed && !covers) beside_ports.insert(*id);
  }
};

/// Walks backwards through a call, and adds the steps that matter to `live`. `carried` is what any call needs
/// at its start, and so what every call may have to leave behind.
void mark_live_steps(const Journal& journal, std::span<const StepFlow> flows, Needs& carried,
                     std::set<StepKey>& live) {
  Needs needs = carried;
  for (const StepFlow& flow : flows | std::views::reverse) {
    const RecordedStep& step = *flow.step;
    if (step.marker != nullptr && enters(*step.marker)) needs.enter(journal, *step.marker);
    if (step.marker != nullptr || step.download() != nullptr || needs.include(flow)) live.insert(flow.key);
    if (live.contains(flow.key)) needs.whole.merge(flow.reads);
  }
  carried.whole.merge(needs.whole);
  carried.beside_ports.merge(needs.beside_ports);
}

/// The changes that a graph makes are known only as a whole, so its work stays or goes together.
void keep_submissions_whole(std::span<const StepFlow> flows, std::set<StepKey>& live) {
  std::set<const journal::Submission*> kept;
  for (const StepFlow& flow : flows) {
    if (live.contains(flow.key)) kept.insert(flow.step->submission);
  }
  for (const StepFlow& flow : flows) {
    if (kept.contains(flow.step->submission)) live.insert(flow.key);
  }
}

bool has_decision(const Call& call) {
  return std::ranges::any_of(
      call.steps, [](const RecordedStep& step) { return step.as<journal::DecisionWork>() != nullptr; });
}

/// An input and an output that were marked alike have suffixes.
bool is_marked_as(const Port& port, const journal::Attributes& given) {
  return (port.role == PortRole::kOutput) == given.is_output &&
         (port.name == given.port || port.name == given.port + (given.is_output ? "_out" : "_in"));
}

}  // namespace

void drop_unrelated_work(const Journal& journal, RegionCalls& region, std::vector<Note>& notes) {
  if (region.flow != nullptr || std::ranges::any_of(region.calls, has_decision)) return;
  std::vector<std::vector<StepFlow>> flows;
  flows.reserve(region.calls.size());
  for (const Call& call : region.calls) flows.push_back(flows_of(journal, call));

  Needs carried;
  std::set<StepKey> live;
  for (size_t found = SIZE_MAX; found != live.size() + carried.size();) {
    found = live.size() + carried.size();
    for (const std::vector<StepFlow>& call : flows | std::views::reverse) {
      mark_live_steps(journal, call, carried, live);
      keep_submissions_whole(call, live);
    }
  }

  size_t dropped = 0;
  for (size_t index = 0; index < flows.size(); ++index) {
    Call& call = region.calls[index];
    std::vector<RecordedStep> kept;
    for (const StepFlow& flow : flows[index]) {
      if (live.contains(flow.key))
        kept.push_back(*flow.step);
      else
        call.superseded.insert(flow.step->signature);
    }
    dropped = call.steps.size() - kept.size();
    call.steps = std::move(kept);
    summarise(call);
  }
  if (dropped == 0) return;
  notes.push_back({false, formatted("left out {} on which no output and no state depends",
                                    counted(dropped, "operation"))});
}

void add_script_attributes(const Journal& journal, Region& region) {
  region.script_configs = journal.script_configs;
  for (const journal::Attributes& given : journal.port_attributes) {
    if (given.region != region.name) continue;
    Port* match = nullptr;
    for (Port& port : region.ports) {
      if (is_marked_as(port, given) && (match == nullptr || port.name == given.port)) match = &port;
    }
    if (match != nullptr) match->meaning.attributes = given.json;
  }
}

}  // namespace leapp::recover
