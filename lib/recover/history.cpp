#include "recover/history.h"

#include <algorithm>

namespace leapp::recover {

bool same_bytes(const journal::Contents* one, const journal::Contents* other) {
  return one != nullptr && other != nullptr && one->bytes == other->bytes;
}

const journal::Contents* History::look_up(const std::map<AllocationId, const journal::Contents*>& contents,
                                          size_t call) const {
  const auto entry = slot_.in_call[call] ? contents.find(*slot_.in_call[call]) : contents.end();
  return entry != contents.end() ? entry->second : nullptr;
}

bool History::made_by(size_t call) const {
  return slot_.in_call[call] && is_fresh(series_.journal, series_.calls()[call], *slot_.in_call[call]);
}

std::optional<size_t> History::call_that_found_other_bytes() const {
  for (size_t call = series_.last(); call-- > series_.first_steady;) {
    if (found(call) != nullptr && !made_by(call) && !same_bytes(found(call), found(series_.last())))
      return call;
  }
  return std::nullopt;
}

std::optional<size_t> History::call_before_outside_change() const {
  for (size_t call = series_.first_steady; call < series_.last(); ++call) {
    if (series_.adjoins_next(call) && found(call) != nullptr && !same_bytes(left(call), found(call + 1)))
      return call;
  }
  return std::nullopt;
}

bool History::changed_by_steady_calls() const {
  for (size_t call = series_.first_steady; call <= series_.last(); ++call) {
    if (slot_.in_call[call] && series_.calls()[call].changed.contains(*slot_.in_call[call])) return true;
  }
  return false;
}

bool History::rotates() const {
  const size_t previous = series_.last() - 1;
  const std::optional<AllocationId> now = slot_.in_call.back();
  return now && slot_.in_call[previous] && now != slot_.in_call[previous] &&
         *now < series_.calls()[previous].first_fresh;
}

std::map<AllocationId, AllocationId> find_rebindings(const Series& series, const Usage& usage) {
  std::map<AllocationId, AllocationId> rebindings;
  const size_t previous = series.last() - 1;
  if (series.journal.start.pools_on || !series.adjoins_next(previous)) return rebindings;
  std::map<AllocationId, AllocationId> slot_before;
  for (const auto& [id, slot] : usage.slots) {
    if (slot.in_call[previous]) slot_before.emplace(*slot.in_call[previous], id);
  }
  for (const auto& [id, slot] : usage.slots) {
    const auto source = slot_before.find(id);
    if (source == slot_before.end() || slot.in_call[previous] == id) continue;
    const auto size_of = [&](AllocationId which) { return series.journal.allocations.at(which).size_bytes; };
    const Slot& earlier = usage.slots.at(source->second);
    bool always = size_of(id) == size_of(source->second);
    for (size_t call = series.first_steady; always && call < series.last(); ++call) {
      always = !series.adjoins_next(call) ||
               (slot.in_call[call + 1] == earlier.in_call[call] &&
                same_bytes(History{series, earlier}.left(call), History{series, slot}.found(call + 1)));
    }
    if (always) rebindings.emplace(id, source->second);
  }
  return rebindings;
}

Allocations derived_from_inputs(const Call& call) {
  Allocations derived;
  const journal::Submission* counted = nullptr;
  for (const Step& step : call.steps) {
    if (step.marker != nullptr) {
      if (step.marker->role == journal::MarkerRole::kInput && step.marker->place.allocation)
        derived.insert(*step.marker->place.allocation);
      continue;
    }
    const auto* copy = step.as<journal::CopyWork>();
    const auto is_host_input = [&](const auto& entry) {
      return entry.first.first == journal::MarkerRole::kInput && entry.second->value == copy->payload;
    };
    const bool uploads_input =
        copy != nullptr && !copy->source.allocation && std::ranges::any_of(call.markers, is_host_input);
    if (!uploads_input &&
        std::ranges::none_of(step.reached(), [&](AllocationId id) { return derived.contains(id); }))
      continue;
    if (std::exchange(counted, step.submission) == step.submission) continue;
    for (const journal::Change& change : step.submission->changes) derived.insert(change.allocation);
  }
  return derived;
}

}  // namespace leapp::recover
