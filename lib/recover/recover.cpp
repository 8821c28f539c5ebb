#include "recover/recover.h"

#include <algorithm>

#include "base/text.h"
#include "program/dependencies.h"
#include "program/names.h"
#include "recover/edges.h"
#include "recover/history.h"
#include "recover/lifetimes.h"
#include "recover/observe.h"
#include "recover/operations.h"
#include "recover/races.h"
#include "recover/state_checks.h"
#include "recover/unmarked.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

std::vector<RegionCalls> require_regions(const Journal& journal) {
  std::vector<RegionCalls> regions = split_calls(journal);
  if (!regions.empty()) return regions;
  throw Error{{.code = ExitCode::kRefused,
               .summary = "cannot export the program",
               .cause = "there is nothing to check against: no call of any region was recorded",
               .remedy = "mark a region with <leapp/annotate.h> or `leapp_cuda.annotate`, and run it more "
                         "often than --skip"}};
}

bool varies(std::span<const PortValues> values) {
  return std::ranges::any_of(values,
                             [&](const PortValues& one) { return one.before != values.front().before; });
}

void check_inputs_vary(Draft& draft) {
  const Region& region = draft.region;
  // Any preallocated result differs between the first call and the second.
  bool any = std::ranges::any_of(draft.findings.carried, [](const Carried& carried) {
    return varies(std::span{carried.values}.subspan(1));
  });
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    if (port.role == PortRole::kOutput || port.type.size_bytes() == 0) continue;
    std::vector<PortValues> values;
    values.reserve(region.cases.size());
    for (const Case& one : region.cases) values.push_back(one.values[id]);
    any = any || varies(values);
    if (port.role == PortRole::kInput && !varies(values)) {
      draft.warn(
          formatted("input '{}' was the same in every call, so the proof did not exercise it", port.name));
    }
  }
  if (any) return;
  throw draft.series.refuse("there is nothing to check against: every call had the same inputs and state",
                            "give the calls different inputs");
}

void warn_of_unread_inputs(Draft& draft) {
  std::set<BufferId> read;
  for (const Operation& operation : draft.region.operations)
    read.insert(operation.reads.begin(), operation.reads.end());
  for (const Port& port : draft.region.ports) {
    if (port.role != PortRole::kInput) read.insert(port.role == PortRole::kState ? port.next : port.buffer);
  }
  for (const Port& port : draft.region.ports) {
    if (port.role != PortRole::kInput || port.type.size_bytes() == 0 || read.contains(port.buffer)) continue;
    draft.warn(formatted("no GPU work reads input '{}'; whatever the host does with it is not in the model",
                         port.name));
  }
}

/// Weights are frozen on purpose. A command or a gain that should have been an input is small, so the
/// smallest are listed, each with a place to look.
void summarise_frozen(Draft& draft) {
  constexpr size_t kMostListed = 8;
  std::vector<std::pair<uint64_t, AllocationId>> frozen;
  uint64_t total = 0;
  for (const auto& [id, slot] : draft.usage.slots) {
    const Buffer& buffer = draft.region.buffers[draft.buffers.at(id)];
    const bool lasting = buffer.kind == BufferKind::kConstant || buffer.kind == BufferKind::kPersistent;
    if (!lasting || !slot.read || slot.holds_port || History{draft.series, slot}.changed_by_steady_calls() ||
        History{draft.series, slot}.call_that_found_other_bytes())
      continue;
    frozen.emplace_back(buffer.size_bytes, id);
    total += buffer.size_bytes;
  }
  if (frozen.empty()) return;
  std::ranges::sort(frozen);
  draft.remark(formatted("{} ({}) did not change while tracing, and {} frozen{}",
                         counted(frozen.size(), "undeclared buffer"), size_text(total),
                         frozen.size() == 1 ? "is" : "are",
                         frozen.size() > kMostListed ? "; the smallest follow" : ""));
  frozen.resize(std::min(frozen.size(), kMostListed));
  for (const auto& [size, id] : frozen) {
    const Step& reader = draft.series.captured().steps[draft.usage.slots.at(id).first_step];
    const std::string line = reader.work != nullptr ? reader.submission->site.source_line : "";
    draft.remark(
        formatted("frozen: {}{}", describe(draft.region.buffers[draft.buffers.at(id)]),
                  line.empty() ? "" : ", first read at " + std::filesystem::path{line}.filename().string()));
  }
}

void remark_on_calls(Draft& draft) {
  const Series& series = draft.series;
  if (series.first_steady > 0) {
    draft.remark(formatted("calls before call {} did one-off work, which is not in the model",
                           series.calls()[series.first_steady].number));
  }
  if (series.captured().foreign_work > 0) {
    draft.remark(formatted("left out {} from other threads that shared no buffer with the region",
                           counted(series.captured().foreign_work, "operation")));
  }
  if (series.journal.start.pools_on) {
    draft.warn(
        "memory pools were left on, so whole pool blocks stand for tensors: pruning is coarser, and an "
        "undeclared input is noticed only if it moved an output");
  }
}

/// Each node does all of its region's work, so none is shared.
void warn_of_overlaps(std::span<const RegionCalls> regions, std::vector<std::vector<Note>>& notes) {
  std::map<const journal::Work*, size_t> owners;
  for (size_t i = 0; i < regions.size(); ++i) {
    std::set<size_t> others;
    for (const Call& call : regions[i].calls) {
      for (const Step& step : call.steps) {
        if (step.work != nullptr) others.insert(owners.emplace(step.work, i).first->second);
      }
    }
    others.erase(i);
    for (const size_t other : others) {
      notes[i].push_back(
          {true, formatted("it overlaps the region '{}', so the model does their common work "
                           "twice; end one before the other begins, or choose one with --region",
                           regions[other].name)});
    }
  }
}

void recover_region(const Journal& journal, const RegionCalls& calls, std::vector<Note> notes,
                    Recovered& result) {
  const Series series = line_up(journal, calls);
  const Ports ports = find_ports(calls);
  Draft draft{series, find_usage(series)};
  draft.region.notes = std::move(notes);
  draft.findings.marked = calls.boundary == journal::Boundary::kMarkers;
  // A download explains a changing parameter better than the parameter itself does, so it is met first.
  add_operations(draft, ports);
  check_variation(series, draft.usage);
  check_races(series, draft.usage);
  check_declared_state(draft, ports);
  settle_buffers(draft);
  check_inputs_vary(draft);
  remark_on_calls(draft);
  summarise_frozen(draft);
  draft.region.observations = encode_observations(observe(draft));
  elide_port_copies(draft.region);
  warn_of_unread_inputs(draft);
  link_operations(result.program, draft.region);
  result.program.regions.add(std::move(draft.region));
  result.findings.add(std::move(draft.findings));
}

}  // namespace

Recovered recover_program(Journal journal) {
  std::vector<RegionCalls> regions = require_regions(journal);
  std::vector<std::vector<Note>> notes;
  notes.reserve(regions.size());
  for (const RegionCalls& region : regions) notes.push_back(cross_check(journal, region));
  for (size_t i = 0; i < regions.size(); ++i) infer_markers(journal, regions[i], notes[i]);
  if (regions.size() > 1) warn_of_overlaps(regions, notes);
  Recovered result{{journal.start.target, journal.modules, journal.kernels}};
  for (size_t i = 0; i < regions.size(); ++i)
    recover_region(journal, regions[i], std::move(notes[i]), result);
  if (regions.size() > 1) add_edges(journal, regions, result.program);
  return result;
}

Program list_regions(const Journal& journal) {
  Program program{journal.start.target};
  for (RegionCalls& calls : require_regions(journal)) {
    Region& region = program.regions.emplace_back(Region{calls.name});
    region.notes.push_back({false, formatted("{} recorded", counted(calls.calls.size(), "call"))});
    if (calls.calls.empty()) continue;
    try {
      infer_markers(journal, calls, region.notes);
    } catch (const Error& error) {
      region.notes.push_back({true, "its ports cannot be inferred: " + error.problem().cause});
      continue;
    }
    calls.calls.erase(calls.calls.begin(), calls.calls.end() - 1);
    region.ports = find_ports(calls).ports;
    for (Port& port : region.ports) {
      port.buffer = region.buffers.add({.number = static_cast<uint32_t>(region.buffers.size()),
                                        .kind = BufferKind::kPort,
                                        .size_bytes = port.type.size_bytes()});
      if (port.role == PortRole::kState) port.next = port.buffer;
    }
  }
  return program;
}

}  // namespace leapp::recover
