#include "recover/checks.h"

#include <algorithm>

#include "base/text.h"
#include "program/names.h"
#include "recover/history.h"

namespace leapp::recover {
namespace {

/// Changes are recorded only inside kept calls, so a change between this region's calls is another region's.
bool changed_by_another_region(const AlignedCalls& aligned, size_t call, const std::string& state) {
  const auto allocation =
      aligned.calls()[call].marker(journal::MarkerRole::kNextState, state)->place.allocation;
  // Skip the work that `cut_off_preparation` moved out of this region's call, which precedes the CallEnd.
  std::span events = aligned.between(call);
  const auto own_end = std::ranges::find_if(events, [&](const journal::Event& event) {
    const auto* end = std::get_if<journal::CallEnd>(&event);
    return end != nullptr && end->region == aligned.region.name;
  });
  if (own_end != events.end()) events = {own_end, events.end()};
  return allocation && std::ranges::any_of(events, [&](const journal::Event& event) {
           const auto* submission = std::get_if<journal::Submission>(&event);
           return submission != nullptr &&
                  std::ranges::count(submission->changes, *allocation, &journal::Change::allocation) != 0;
         });
}

void check_state(Capture& capture, const std::string& name) {
  const AlignedCalls& aligned = capture.aligned;
  const auto value = [&](size_t call, journal::MarkerRole role) {
    return aligned.calls()[call].marker(role, name)->value;
  };
  std::vector<std::string> reloaded;
  size_t pairs = 0;
  bool updated = false;
  for (size_t call = 0; call <= aligned.last(); ++call) {
    updated =
        updated || value(call, journal::MarkerRole::kState) != value(call, journal::MarkerRole::kNextState);
    if (call == aligned.last() || !aligned.adjoins_next(call)) continue;
    ++pairs;
    if (value(call, journal::MarkerRole::kNextState) == value(call + 1, journal::MarkerRole::kState))
      continue;
    reloaded.push_back(std::to_string(aligned.calls()[call + 1].number));
    if (!changed_by_another_region(aligned, call, name)) continue;
    throw aligned.refuse(formatted("undeclared input: another region updates its state '{}' before call {}",
                                   name, reloaded.back()),
                         "make the two one region, or mark that tensor as an input and an output of each");
  }
  if (reloaded.empty()) return;
  if (!updated) {
    throw aligned.refuse(
        formatted("undeclared input: no call updates its state '{}', yet call {} starts from another value",
                  name, reloaded.front()),
        "name the next value with `update_state` or `leapp_update_state`, or mark it as an input");
  }
  constexpr size_t kMostListed = 5;
  const std::string when = reloaded.size() == pairs && pairs > 1 ? "every call"
                           : reloaded.size() > kMostListed       ? counted(reloaded.size(), "call")
                                                                 : "call " + joined(reloaded);
  capture.warn(
      formatted("other code changed state '{}' before {}; the model only carries it, so its host must make "
                "such changes",
                name, when));
}

/// Non-zero at each byte of the allocation that an input or a state covers in the call.
Bytes port_mask(const Capture& capture, const TrackedBuffer& tracked, size_t call, uint64_t size_bytes) {
  Bytes mask(size_bytes);
  for (const size_t step : tracked.marker_steps) {
    const journal::PortMarker& marker = *capture.aligned.counterparts[call][step]->marker;
    const BufferReference::Target& view = *capture.usage.steps[step].places.front().in_call[call];
    if (view.owner != tracked.in_call[call]) continue;
    const Bytes ones(marker.value.size(), std::byte{1});
    transfer(reversed(marker.gather), ones.data(), mask.data() + view.offset_bytes);
  }
  return mask;
}

}  // namespace

void check_declared_state(Capture& capture) {
  for (const Port& port : capture.region.ports) {
    if (port.role == PortRole::kState) check_state(capture, port.name);
  }
}

void check_beside_ports(Capture& capture, AllocationId id, size_t call) {
  const TrackedBuffer& tracked = capture.usage.buffers.at(id);
  const BufferHistory history{capture.aligned, tracked};
  const Buffer& buffer = capture.buffer_of(id);
  const bool comparable = tracked.in_call[call] == id && tracked.in_call[call + 1] == id &&
                          history.at_end(call) != nullptr && history.at_start(call + 1) != nullptr &&
                          buffer.size_bytes <= journal::kLargestComparedBytes;
  const std::string frozen = formatted("the rest of {}, beside its ports, is frozen", describe(buffer));
  if (!comparable) return capture.remark(frozen);
  const Bytes mask = port_mask(capture, tracked, call + 1, buffer.size_bytes);
  const Bytes left = whole_value(history.at_end(call)->bytes, buffer.size_bytes).bytes();
  const Bytes found = whole_value(history.at_start(call + 1)->bytes, buffer.size_bytes).bytes();
  const auto changed_within = [&](uint64_t at, uint64_t size) {
    for (uint64_t i = at; i < mask.size() && i - at < size; ++i) {
      if (mask[i] == std::byte{0} && left[i] != found[i]) return true;
    }
    return false;
  };
  if (!changed_within(0, mask.size())) return capture.remark(frozen);

  // A pointer before the ports may be the base from which a kernel indexes them, and the bytes after an
  // address that the region has written may be the region's own temporary. Any other pointer is taken to
  // point at bytes that are read.
  const int64_t first_port = std::ranges::find(mask, std::byte{1}) - mask.begin();
  int64_t first_written = INT64_MAX;
  for (size_t step = 0; step < capture.usage.steps.size(); ++step) {
    const StepUsage& usage = capture.usage.steps[step];
    if (capture.aligned.captured().steps[step].marker != nullptr) continue;
    for (const BufferReference* reference : usage.references()) {
      if (reference->pointer.owner != id) continue;
      const int64_t at = reference->in_call[call + 1]->offset_bytes;
      if (usage.access.writes.contains(id)) first_written = std::min(first_written, at);
      if (!reference->certain || !usage.access.certain_reads.contains(id) || at <= first_port ||
          at >= first_written || !changed_within(at, sizeof(float))) {
        continue;
      }
      throw capture.aligned.refuse(
          formatted(
              "undeclared input: other code changed {} at offset {}, beside its ports, and {} reads there",
              describe(buffer), at, capture.aligned.describe(step)),
          "mark that part as an input too");
    }
  }
  capture.warn(formatted(
      "{}, though other code changes it; no output moved for that, but mark any part that the region reads",
      frozen));
}

void check_inputs_vary(Capture& capture) {
  const Region& region = capture.region;
  // The first call is left out, since any preallocated result differs between the first call and the second.
  bool any = std::ranges::any_of(capture.questions.state_candidates, [](const StateCandidate& candidate) {
    const std::span later = std::span{candidate.values}.subspan(1);
    return std::ranges::count(later, later.front().before, &PortValues::before) != std::ssize(later);
  });
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    if (port.role == PortRole::kOutput || port.type.size_bytes() == 0) continue;
    const bool varies = std::ranges::any_of(region.cases, [&](const Case& one) {
      return one.values[id].before != region.cases.front().values[id].before;
    });
    any = any || varies;
    if (port.role == PortRole::kInput && !varies && !capture.scalars.contains(id)) {
      capture.warn(
          formatted("input '{}' was the same in every call, so the proof did not exercise it", port.name));
    }
  }
  if (any) return;
  throw capture.aligned.refuse("there is nothing to check against: every call had the same inputs and state",
                               "give the calls different inputs");
}

void warn_of_unread_inputs(Capture& capture) {
  std::set<BufferId> read;
  for (const Operation& operation : capture.region.call.operations)
    read.insert(operation.reads.begin(), operation.reads.end());
  for (const Port& port : capture.region.ports) {
    if (port.role != PortRole::kInput) read.insert(port.role == PortRole::kState ? port.next : port.buffer);
  }
  for (const PortId id : capture.region.ports.ids()) {
    const Port& port = capture.region.ports[id];
    if (port.role != PortRole::kInput || port.type.size_bytes() == 0 || read.contains(port.buffer) ||
        capture.scalars.contains(id))
      continue;
    capture.warn(formatted("no GPU work reads input '{}'; whatever the host does with it is not in the model",
                           port.name));
  }
}

void note_omissions(Capture& capture) {
  const AlignedCalls& aligned = capture.aligned;
  if (aligned.first_steady > 0) {
    capture.remark(formatted("calls before call {} did one-off work, which is not in the model",
                             aligned.calls()[aligned.first_steady].number));
  }
  if (aligned.captured().other_threads_work > 0) {
    capture.remark(formatted("left out {} from other threads that shared no buffer with the region",
                             counted(aligned.captured().other_threads_work, "operation")));
  }
  if (aligned.journal.start.pools_on) {
    capture.warn(
        "memory pools were left on, so whole pool blocks stand for tensors: pruning is coarser, and an "
        "undeclared input is noticed only if it moved an output");
  }
}

void warn_of_overlaps(std::span<const RegionCalls> regions, std::vector<std::vector<Note>>& notes) {
  std::map<const journal::Work*, size_t> owners;
  for (size_t i = 0; i < regions.size(); ++i) {
    std::set<size_t> others;
    for (const Call& call : regions[i].calls) {
      for (const RecordedStep& step : call.steps) {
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

}  // namespace leapp::recover
