#include "recover/state_checks.h"

#include <algorithm>

#include "base/text.h"
#include "program/names.h"
#include "recover/history.h"
#include "recover/state.h"

namespace leapp::recover {
namespace {

/// Only work within a kept call has changes, and between this region's calls that is another region's.
bool changed_by_another_region(const Series& series, size_t call, const std::string& state) {
  const auto allocation =
      series.calls()[call].marker(journal::MarkerRole::kNextState, state)->place.allocation;
  // What was cut off the end of this region's own call still comes before that call's end.
  std::span events = series.between(call);
  const auto own_end = std::ranges::find_if(events, [&](const journal::Event& event) {
    const auto* end = std::get_if<journal::CallEnd>(&event);
    return end != nullptr && end->region == series.region.name;
  });
  if (own_end != events.end()) events = {own_end, events.end()};
  return allocation && std::ranges::any_of(events, [&](const journal::Event& event) {
           const auto* submission = std::get_if<journal::Submission>(&event);
           return submission != nullptr &&
                  std::ranges::count(submission->changes, *allocation, &journal::Change::allocation) != 0;
         });
}

void check_state(Draft& draft, const std::string& name) {
  const Series& series = draft.series;
  const auto value = [&](size_t call, journal::MarkerRole role) {
    return series.calls()[call].marker(role, name)->value;
  };
  std::vector<std::string> reloaded;
  size_t pairs = 0;
  bool updated = false;
  for (size_t call = 0; call <= series.last(); ++call) {
    updated =
        updated || value(call, journal::MarkerRole::kState) != value(call, journal::MarkerRole::kNextState);
    if (call == series.last() || !series.adjoins_next(call)) continue;
    ++pairs;
    if (value(call, journal::MarkerRole::kNextState) == value(call + 1, journal::MarkerRole::kState))
      continue;
    reloaded.push_back(std::to_string(series.calls()[call + 1].number));
    if (!changed_by_another_region(series, call, name)) continue;
    throw series.refuse(formatted("undeclared input: another region updates its state '{}' before call {}",
                                  name, reloaded.back()),
                        "make the two one region, or mark that tensor as an input and an output of each");
  }
  if (reloaded.empty()) return;
  if (!updated) {
    throw series.refuse(
        formatted("undeclared input: no call updates its state '{}', yet call {} starts from another value",
                  name, reloaded.front()),
        "name the next value with `update_state` or `leapp_update_state`, or mark it as an input");
  }
  constexpr size_t kMostListed = 5;
  const std::string when = reloaded.size() == pairs && pairs > 1 ? "every call"
                           : reloaded.size() > kMostListed       ? counted(reloaded.size(), "call")
                                                                 : "call " + joined(reloaded);
  draft.warn(
      formatted("other code changed state '{}' before {}; the model only carries it, so its host must make "
                "such changes",
                name, when));
}

/// Non-zero at each byte of the allocation that an input or a state covers in the call.
Bytes port_mask(const Draft& draft, const Slot& slot, size_t call, uint64_t size_bytes) {
  Bytes mask(size_bytes);
  for (const size_t step : slot.marker_steps) {
    const journal::PortMarker& marker = *draft.series.counterparts[call][step]->marker;
    const Pointer& view = *draft.usage.steps[step].places.front().in_call[call];
    if (view.owner != slot.in_call[call]) continue;
    const Bytes ones(marker.value.size(), std::byte{1});
    transfer(reversed(marker.gather), ones.data(), mask.data() + view.offset_bytes);
  }
  return mask;
}

}  // namespace

void check_declared_state(Draft& draft, const Ports& ports) {
  for (const Port& port : ports.ports) {
    if (port.role == PortRole::kState) check_state(draft, port.name);
  }
}

void check_beside_ports(Draft& draft, AllocationId id, size_t call) {
  const Slot& slot = draft.usage.slots.at(id);
  const History history{draft.series, slot};
  const Buffer& buffer = draft.region.buffers[draft.buffers.at(id)];
  const bool comparable = slot.in_call[call] == id && slot.in_call[call + 1] == id &&
                          history.left(call) != nullptr && history.found(call + 1) != nullptr &&
                          buffer.size_bytes <= journal::kLargestWatched;
  const std::string frozen = formatted("the rest of {}, beside its ports, is frozen", describe(buffer));
  if (!comparable) return draft.remark(frozen);
  const Bytes mask = port_mask(draft, slot, call + 1, buffer.size_bytes);
  const Bytes left = whole_value(history.left(call)->bytes, buffer.size_bytes).bytes();
  const Bytes found = whole_value(history.found(call + 1)->bytes, buffer.size_bytes).bytes();
  const auto changed_within = [&](uint64_t at, uint64_t size) {
    for (uint64_t i = at; i < mask.size() && i - at < size; ++i) {
      if (mask[i] == std::byte{0} && left[i] != found[i]) return true;
    }
    return false;
  };
  if (!changed_within(0, mask.size())) return draft.remark(frozen);

  // A pointer before the ports may be the base from which a kernel indexes them, and what follows an address
  // that the region has written may be its own temporary. Any other names what is read.
  const int64_t first_port = std::ranges::find(mask, std::byte{1}) - mask.begin();
  int64_t first_written = INT64_MAX;
  for (size_t step = 0; step < draft.usage.steps.size(); ++step) {
    const StepUsage& usage = draft.usage.steps[step];
    if (draft.series.captured().steps[step].marker != nullptr) continue;
    for (const Reference* reference : usage.references()) {
      if (reference->pointer.owner != id) continue;
      const int64_t at = reference->in_call[call + 1]->offset_bytes;
      if (usage.touch.writes.contains(id)) first_written = std::min(first_written, at);
      if (!reference->certain || !usage.touch.certain_reads.contains(id) || at <= first_port ||
          at >= first_written || !changed_within(at, sizeof(float))) {
        continue;
      }
      throw draft.series.refuse(
          formatted(
              "undeclared input: other code changed {} at offset {}, beside its ports, and {} reads there",
              describe(buffer), at, draft.series.describe(step)),
          "mark that part as an input too");
    }
  }
  draft.warn(formatted(
      "{}, though other code changes it; no output moved for that, but mark any part that the region reads",
      frozen));
}

}  // namespace leapp::recover
