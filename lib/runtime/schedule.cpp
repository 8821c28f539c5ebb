#include "runtime/schedule.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <numeric>

namespace leapp {
namespace {

using Positions = std::vector<size_t>;

// How long a step takes is not known, so only the ratio of these matters.
constexpr size_t kStepCost = 2;
constexpr size_t kCrossingCost = 1;

/// For each step, the number of steps in the longest path that starts with it.
Positions heights_of(const std::vector<CallStep>& steps) {
  Positions heights(steps.size(), 1);
  for (size_t position = steps.size(); position-- > 0;) {
    for (const size_t earlier : steps[position].after) {
      heights[earlier] = std::max(heights[earlier], heights[position] + 1);
    }
  }
  return heights;
}

void mark_critical_path(std::vector<CallStep>& steps) {
  const Positions heights = heights_of(steps);
  const size_t longest = std::ranges::max(heights);
  Positions depths(steps.size());
  for (size_t position = 0; position < steps.size(); ++position) {
    for (const size_t earlier : steps[position].after) {
      depths[position] = std::max(depths[position], depths[earlier] + 1);
    }
    steps[position].urgent = depths[position] + heights[position] == longest;
  }
}

/// Higher steps first, which respects every dependency.
std::vector<CallStep> by_height(std::vector<CallStep> steps) {
  const Positions heights = heights_of(steps);
  Positions order(steps.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater{}, [&](size_t position) { return heights[position]; });
  Positions moved(steps.size());
  std::vector<CallStep> sorted;
  sorted.reserve(steps.size());
  for (const size_t position : order) {
    moved[position] = sorted.size();
    for (size_t& earlier : sorted.emplace_back(std::move(steps[position])).after) earlier = moved[earlier];
  }
  return sorted;
}

/// Each chain makes a launch dearer. So a call that is mostly one path gets few, and its side steps share
/// them.
uint32_t lane_count(const std::vector<CallStep>& steps, const Schedule& schedule) {
  constexpr uint32_t kFewLanes = 3;
  if (schedule.in_order) return 1;
  if (schedule.lanes != Schedule::kUsualLanes) return schedule.lanes;
  return steps.size() < 2 * std::ranges::max(heights_of(steps)) ? kFewLanes : Schedule::kMaxLanes;
}

/// Continues, where it can, the chain of the dependency that ends last.
void chain_freely(std::vector<CallStep>& steps) {
  Positions depths(steps.size());
  std::vector<bool> continued(steps.size());
  for (size_t position = 0; position < steps.size(); ++position) {
    CallStep& step = steps[position];
    for (const size_t earlier : step.after) {
      depths[position] = std::max(depths[position], depths[earlier] + 1);
      const bool later = !step.starts_during || depths[earlier] > depths[*step.starts_during];
      if (!continued[earlier] && later) step.starts_during = earlier;
    }
    if (step.starts_during) continued[*step.starts_during] = true;
  }
}

/// Puts each step at the end of the lane in which it can start soonest.
class Lanes {
 public:
  explicit Lanes(uint32_t count) : tails_(count) { assert(count <= Schedule::kMaxLanes); }

  void add(CallStep& step) {
    size_t lane = 0;
    for (size_t other = 1; other < tails_.size(); ++other) {
      if (start_in(other, step) < start_in(lane, step)) lane = other;
    }
    Placed placed{.lane = lane, .end = start_in(lane, step) + kStepCost};
    Positions needed = std::exchange(step.after, {});
    std::ranges::sort(needed, std::greater{});
    step.starts_during = tails_[lane];
    if (step.starts_during) needed.insert(needed.begin(), *step.starts_during);
    for (const size_t earlier : needed) {
      if (placed.follows[placed_[earlier].lane] > earlier) continue;
      step.after.push_back(earlier);
      std::ranges::transform(placed.follows, placed_[earlier].follows, placed.follows.begin(),
                             [](size_t first, size_t second) { return std::max(first, second); });
    }
    tails_[lane] = placed_.size();
    placed.follows[lane] = placed_.size() + 1;
    placed_.push_back(placed);
  }

 private:
  struct Placed {
    size_t lane = 0;
    size_t end = 0;

    /// For each lane, the position below which all its steps have ended when this one has.
    std::array<size_t, Schedule::kMaxLanes> follows{};
  };

  size_t start_in(size_t lane, const CallStep& step) const {
    const std::optional<size_t> tail = tails_[lane];
    size_t start = tail ? placed_[*tail].end : 0;
    for (const size_t earlier : step.after) {
      start = std::max(start, placed_[earlier].end + (placed_[earlier].lane == lane ? 0 : kCrossingCost));
    }
    return start;
  }

  std::vector<std::optional<size_t>> tails_;
  std::vector<Placed> placed_;
};

}  // namespace

std::vector<CallStep> arrange(std::vector<CallStep> steps, const Schedule& schedule,
                              const MayOverlap& may_overlap) {
  if (steps.empty()) return steps;
  if (!schedule.in_order) {
    if (schedule.priorities) mark_critical_path(steps);
    steps = by_height(std::move(steps));
  }
  if (const uint32_t count = lane_count(steps, schedule); count != Schedule::kAnyLanes) {
    Lanes lanes{count};
    for (CallStep& step : steps) lanes.add(step);
  } else {
    chain_freely(steps);
  }
  for (CallStep& step : steps) {
    if (!step.starts_during) continue;
    if (!schedule.early_starts || !may_overlap(steps[*step.starts_during], step)) step.starts_during.reset();
  }
  return steps;
}

}  // namespace leapp
