#include "recover/outside.h"

#include <algorithm>

namespace leapp::recover {
namespace {

using Writes = std::map<AllocationId, OutsideWrite>;

void add_writes(const Series& series, const journal::Work& work, Writes& writes) {
  const Journal& journal = series.journal;
  const auto add = [&](AllocationId id, bool resets) {
    writes[id] = std::max(writes[id], resets ? OutsideWrite::kResets : OutsideWrite::kEdits);
  };
  const auto sets_all = [&](AllocationId id, const Pattern& pattern) {
    return pattern.size_bytes() == journal.allocations.at(id).size_bytes;
  };
  if (const auto* fill = std::get_if<journal::FillWork>(&work.action)) {
    add(*fill->target.allocation, sets_all(*fill->target.allocation, pattern_of(fill->fill)));
  } else if (const auto* copy = std::get_if<journal::CopyWork>(&work.action)) {
    if (copy->target.allocation)
      add(*copy->target.allocation, sets_all(*copy->target.allocation, copy->pattern));
  } else if (const auto& launch = std::get<journal::LaunchWork>(work.action);
             journal.kernels[launch.kernel].effects.analysed()) {
    // A kernel that reads nothing is how frameworks fill a tensor.
    const Touch touch = touch_of(journal, series.captured(), launch, pointers_of_launch(journal, work));
    for (const AllocationId id : touch.writes) add(id, touch.reads.empty());
  }
}

}  // namespace

OutsideWrites::OutsideWrites(const Series& series) {
  for (size_t call = series.first_steady; call < series.last(); ++call) {
    if (!series.adjoins_next(call)) continue;
    Writes& writes = before_call_[call + 1];
    const std::span<const journal::Event> earlier = series.calls()[call].events;
    for (const journal::Event& event :
         std::span{earlier.data() + earlier.size(), series.calls()[call + 1].events.data()}) {
      const auto* submission = std::get_if<journal::Submission>(&event);
      if (submission == nullptr) continue;
      for (const journal::Work& work : submission->work) add_writes(series, work, writes);
    }
  }
}

OutsideWrite OutsideWrites::to(const Slot& slot) const {
  std::set<OutsideWrite> seen;
  for (const auto& [call, writes] : before_call_) {
    // One that is made anew for each call has to be filled, and the history of its bytes tells the rest.
    if (!slot.in_call[call] || slot.in_call[call] != slot.in_call[call - 1]) return OutsideWrite::kNone;
    const auto write = writes.find(*slot.in_call[call]);
    seen.insert(write != writes.end() ? write->second : OutsideWrite::kNone);
  }
  if (seen.size() > 1) return OutsideWrite::kEdits;
  return seen.empty() ? OutsideWrite::kNone : *seen.begin();
}

}  // namespace leapp::recover
