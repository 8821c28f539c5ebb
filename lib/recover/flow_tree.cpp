#include "recover/flow_tree.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "journal/watch.h"
#include "recover/access.h"

namespace leapp::recover {
namespace {

using journal::WatchedPointer;
using Renaming = std::map<AllocationId, AllocationId>;

/// Learns which allocation of `own` stands for each of `other`. A word that may be stale is believed only
/// about a temporary, and only if no certain pointer says otherwise.
void learn_renaming(const Journal& journal, const journal::WatchedStep& own,
                    const journal::WatchedStep& other, AllocationId others_first_fresh, Renaming& certain,
                    Renaming& likely) {
  for (const auto list : {&journal::WatchedStep::places, &journal::WatchedStep::stored}) {
    for (const WatchedPointer& theirs : other.*list) {
      const WatchedPointer* ours = pointer_at(own.*list, theirs.at);
      if (ours == nullptr) continue;
      if (list == &journal::WatchedStep::places || is_sure_pointer(journal, other, theirs.at)) {
        certain.emplace(theirs.owner, ours->owner);
      } else if (theirs.owner >= others_first_fresh && theirs.owner_bytes == ours->owner_bytes) {
        likely.emplace(theirs.owner, ours->owner);
      }
    }
  }
}

/// Where one call has the parts of its allocations that another call has elsewhere, as in `for x in batch`.
class Offsets {
 public:
  explicit Offsets(const Journal& journal) : journal_(journal) {}

  void learn(const FlowStep& own, const FlowStep& other) {
    const journal::PortMarker* marker = other.recorded != nullptr ? other.recorded->marker : nullptr;
    const Extent extent = marker != nullptr ? marker->gather.source_extent() : Extent{0, 1};
    const std::vector<const WatchedPointer*> own_pointers = sure_pointers(journal_, own.outline);
    for (const WatchedPointer* theirs : sure_pointers(journal_, other.outline)) {
      const auto ours = std::ranges::find(own_pointers, theirs->at, &WatchedPointer::at);
      if (ours == own_pointers.end()) continue;
      const int64_t shift = (*ours)->offset_bytes - theirs->offset_bytes;
      parts_[theirs->owner].insert(
          {theirs->offset_bytes + extent.begin, theirs->offset_bytes + extent.end, shift});
      if (shift != 0) moved_.insert(theirs->owner);
    }
  }

  /// Moves the pointers of a step of the other call. Throws FlowProblem if one may have moved, but not by a
  /// known distance.
  void apply(journal::WatchedStep& step) const {
    for (const WatchedPointer* pointer : sure_pointers(journal_, step)) {
      if (!moved_.contains(pointer->owner) || shift_of(*pointer)) continue;
      throw FlowProblem{
          formatted("{} runs in only some calls, and uses a buffer whose parts move from call to call",
                    step.signature),
          "mark the part that it uses as a port, or copy that part to a tensor of its own first"};
    }
    for (auto* pointers : {&step.places, &step.stored}) {
      for (WatchedPointer& pointer : *pointers) {
        if (moved_.contains(pointer.owner)) pointer.offset_bytes += shift_of(pointer).value_or(0);
      }
    }
  }

 private:
  std::optional<int64_t> shift_of(const WatchedPointer& pointer) const {
    std::set<int64_t> shifts;
    for (const auto& [begin, end, shift] : parts_.at(pointer.owner)) {
      if (begin <= pointer.offset_bytes && pointer.offset_bytes < end) shifts.insert(shift);
    }
    return shifts.size() == 1 ? std::optional{*shifts.begin()} : std::nullopt;
  }

  const Journal& journal_;
  std::map<AllocationId, std::set<std::array<int64_t, 3>>>
      parts_;  ///< Each has its begin, its end and its shift.
  Allocations moved_;
};

void rename_all(FlowSteps& steps, const Offsets& offsets,
                const std::function<AllocationId(AllocationId)>& rename) {
  for (FlowStep& step : steps) {
    offsets.apply(step.outline);
    step.borrowed = true;
    for (AllocationId& id : step.reached) id = rename(id);
    for (auto* pointers : {&step.outline.places, &step.outline.stored}) {
      for (WatchedPointer& pointer : *pointers) pointer.owner = rename(pointer.owner);
    }
    for (std::optional<FlowSteps>& side : step.sides) {
      if (side) rename_all(*side, offsets, rename);
    }
  }
}

}  // namespace

std::vector<const WatchedPointer*> sure_pointers(const Journal& journal, const journal::WatchedStep& step) {
  std::vector<const WatchedPointer*> sure;
  sure.reserve(step.places.size());
  for (const WatchedPointer& place : step.places) sure.push_back(&place);
  for (const WatchedPointer& word : step.stored) {
    if (is_sure_pointer(journal, step, word.at)) sure.push_back(&word);
  }
  return sure;
}

void BodyAllocations::add(AllocationId begin, AllocationId end, const std::string& test) {
  if (begin >= end) return;
  ranges_.erase(ranges_.lower_bound(begin), ranges_.lower_bound(end));
  ranges_[begin] = {end, test};
}

const std::string* BodyAllocations::maker_of(AllocationId id) const {
  const auto next = ranges_.upper_bound(id);
  if (next == ranges_.begin()) return nullptr;
  const auto& [end, test] = std::prev(next)->second;
  return id < end ? &test : nullptr;
}

void for_each_pair(FlowSteps& own, const FlowSteps& other,
                   const std::function<void(FlowStep&, const FlowStep&)>& visit) {
  std::map<std::string_view, std::vector<const FlowStep*>> by_signature;
  for (const FlowStep& step : other) by_signature[*step.outline.signature].push_back(&step);
  for (FlowStep& step : own | std::views::reverse) {
    std::vector<const FlowStep*>& candidates = by_signature[*step.outline.signature];
    if (candidates.empty()) continue;
    const FlowStep& counterpart = *candidates.back();
    candidates.pop_back();
    if (counterpart.sides.size() != step.sides.size()) continue;
    for (size_t side = 0; side < step.sides.size(); ++side) {
      std::optional<FlowSteps>& ours = step.sides[side];
      const std::optional<FlowSteps>& theirs = counterpart.sides[side];
      if (ours && theirs) for_each_pair(*ours, *theirs, visit);
    }
    visit(step, counterpart);
  }
}

void require_same_rule(const FlowStep& test, const FlowStep& other) {
  if (!test.steering.inverted || !other.steering.inverted ||
      test.steering.inverted == other.steering.inverted)
    return;
  throw FlowProblem{formatted("{} does not go the way that its flag says", test.outline.signature),
                    "let only the flag decide; keep any limit on the trips in the kernel that sets the flag"};
}

bool borrow_sides(const Journal& journal, FlowSteps& own, const FlowSteps& other,
                  AllocationId others_first_fresh, const std::function<AllocationId(AllocationId)>& rename) {
  Renaming known;
  Renaming likely;
  Offsets offsets{journal};
  std::vector<std::pair<std::optional<FlowSteps>*, const FlowSteps*>> gaps;
  for_each_pair(own, other, [&](FlowStep& ours, const FlowStep& theirs) {
    learn_renaming(journal, ours.outline, theirs.outline, others_first_fresh, known, likely);
    offsets.learn(ours, theirs);
    require_same_rule(ours, theirs);
    ours.steering.most_trips = std::max(ours.steering.most_trips, theirs.steering.most_trips);
    for (size_t side = 0; side < ours.sides.size(); ++side) {
      const std::optional<FlowSteps>& offered = theirs.sides[side];
      if (!ours.sides[side] && offered) gaps.emplace_back(&ours.sides[side], &*offered);
    }
  });
  known.merge(likely);
  for (const auto& [gap, offered] : gaps)
    rename_all(gap->emplace(*offered), offsets,
               [&](AllocationId id) { return known.contains(id) ? known.at(id) : rename(id); });
  return !gaps.empty();
}

void for_each_step(const FlowSteps& steps,
                   const std::function<void(const FlowStep&, journal::Nesting)>& visit,
                   journal::Nesting nesting) {
  for (const FlowStep& step : steps) {
    visit(step, nesting);
    for (uint32_t side = 0; side < step.sides.size(); ++side) {
      if (const std::optional<FlowSteps>& body = step.sides[side])
        for_each_step(*body, visit, {nesting.depth + 1, side});
    }
  }
}

}  // namespace leapp::recover
