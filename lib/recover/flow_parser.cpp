// `parse_flow`, of flow_tree.h.

#include <algorithm>

#include "base/text.h"
#include "journal/watch.h"
#include "program/check.h"
#include "recover/flow_tree.h"
#include "recover/refusal.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

using journal::ControlKind;
using journal::ControlMarker;
using journal::DecisionKind;
using journal::WatchedKind;
using journal::WatchedPointer;
using journal::WatchedStep;

constexpr size_t kMostOtherTrips = 16;
constexpr const char* kSameTripsRemedy =
    "make every trip do the same GPU work with the same arguments, and keep any counter in device memory";
constexpr const char* kInPlaceRemedy =
    "have the body write into tensors that exist before it, as `copy_` and `out=` do; if it only makes a "
    "workspace on its first run, raise --skip";
constexpr const char* kNestingRemedy =
    "leave a loop only through its test, with any limit on its trips in the kernel that sets the flag; close "
    "each branch; and mark ports outside both";

std::string describe(const FlowStep& step) {
  return *step.outline.signature + at_site(step.recorded != nullptr && step.recorded->submission != nullptr
                                               ? step.recorded->submission->site
                                               : step.outline.site);
}

bool is_loaded(const Kernel& kernel, size_t at) {
  const auto holds = [&](const ByteRange& range) { return at - range.offset < range.size_bytes; };
  return std::ranges::any_of(kernel.effects.analysed() ? kernel.effects.loaded : kernel.parameters, holds);
}

struct Trip {
  size_t begin = 0;  ///< The position of its first step among those of the call.
  FlowSteps steps;
};

/// Checks that one trip of a loop repeats the first, which stands for it in a model.
class TripComparer {
 public:
  TripComparer(const Journal& journal, const FlowStep& test, const std::map<AllocationId, size_t>& first_uses,
               const Trip& trip)
      : journal_(journal), test_(test), first_uses_(first_uses), trip_(trip) {}

  /// Returns the allocations that each of the two trips has of its own.
  Allocations compare(FlowSteps& first) {
    compare_signatures(first, trip_.steps);
    for_each_pair(first, trip_.steps, [&](FlowStep& ours, const FlowStep& theirs) {
      compare_pointers(ours, theirs);
      compare_bytes(ours, theirs);
      if (theirs.recorded != nullptr) ours.later_runs.push_back(theirs.recorded->submission);
      std::ranges::copy(theirs.later_runs, std::back_inserter(ours.later_runs));
    });
    Allocations temporaries;
    for (const auto& [theirs, ours] : stand_ins_) {
      if (theirs != ours) temporaries.merge({theirs, ours});
    }
    return temporaries;
  }

 private:
  FlowProblem differs(const std::string& how, const char* remedy = kSameTripsRemedy) const {
    return {formatted("the trips after {} differ: {}", describe(test_), how), remedy};
  }

  void compare_signatures(const FlowSteps& ours, const FlowSteps& theirs) const {
    for (size_t index = 0; index < std::max(ours.size(), theirs.size()); ++index) {
      const auto text = [&](const FlowSteps& steps) {
        return index < steps.size() ? describe(steps[index]) : "nothing more";
      };
      if (index == ours.size() || index == theirs.size() ||
          ours[index].outline.signature != theirs[index].outline.signature ||
          ours[index].sides.size() != theirs[index].sides.size())
        throw differs(formatted("where one has {}, another has {}", text(ours), text(theirs)));
      for (size_t side = 0; side < ours[index].sides.size(); ++side) {
        const std::optional<FlowSteps>& one = ours[index].sides[side];
        const std::optional<FlowSteps>& other = theirs[index].sides[side];
        if (one && other) compare_signatures(*one, *other);
      }
    }
  }

  void compare_pointers(const FlowStep& ours, const FlowStep& theirs) {
    const std::vector<const WatchedPointer*> first = sure_pointers(journal_, ours.outline);
    const std::vector<const WatchedPointer*> later = sure_pointers(journal_, theirs.outline);
    if (!std::ranges::equal(first, later, [](const auto* one, const auto* other) {
          return one->at == other->at && one->offset_bytes == other->offset_bytes;
        }))
      throw differs(formatted("{} uses other parts of its buffers in each", describe(ours)));
    for (size_t index = 0; index < first.size(); ++index) {
      const AllocationId id = later[index]->owner;
      const bool is_new = first_uses_.contains(id) && first_uses_.at(id) >= trip_.begin;
      if ((id == first[index]->owner || is_new) &&
          stand_ins_.emplace(id, first[index]->owner).first->second == first[index]->owner)
        continue;
      throw differs(formatted("{} uses another of the program's buffers in each", describe(ours)),
                    kInPlaceRemedy);
    }
  }

  /// Parameter bytes that may be stale are kept for the experiment that tries those of different calls.
  void compare_bytes(FlowStep& ours, const FlowStep& theirs) const {
    const WatchedStep& one = ours.outline;
    const WatchedStep& other = theirs.outline;
    for (const Bytes& inner : theirs.other_trips) {
      if (ours.other_trips.size() < kMostOtherTrips) ours.other_trips.push_back(inner);
    }
    if (one.bytes == other.bytes || one.bytes.size() != other.bytes.size()) return;
    const Kernel* kernel = one.kind == WatchedKind::kLaunch ? &journal_.kernels[one.kernel] : nullptr;
    bool doubtful = false;
    for (size_t at = 0; at < one.bytes.size(); ++at) {
      const size_t word = at - at % sizeof(uint64_t);
      if (one.bytes[at] == other.bytes[at] || (kernel != nullptr && !is_loaded(*kernel, at)) ||
          (pointer_at(one.stored, word) != nullptr && pointer_at(other.stored, word) != nullptr))
        continue;
      // A generator's offset differs in each trip, and `bind_generators` can follow it.
      if (kernel == nullptr || (!journal_.has_generators && !journal_.modules[kernel->module].vendor &&
                                change_is_certain(*kernel, at)))
        throw differs(formatted("{} is given other values in each", describe(ours)));
      doubtful = true;
    }
    if (doubtful && ours.other_trips.size() < kMostOtherTrips) ours.other_trips.push_back(other.bytes);
  }

  const Journal& journal_;
  const FlowStep& test_;
  const std::map<AllocationId, size_t>& first_uses_;
  const Trip& trip_;
  std::map<AllocationId, AllocationId>
      stand_ins_;  ///< From the later trip's allocations to the first trip's.
};

class FlowParser {
 public:
  FlowParser(const Journal& journal, AllocationId first_fresh, BodyAllocations* bodies)
      : journal_(journal), first_fresh_(first_fresh), bodies_(bodies) {}

  FlowSteps parse(FlowSteps steps) {
    for (position_ = 0; position_ < steps.size(); ++position_) {
      FlowStep& step = steps[position_];
      const std::optional<ControlMarker> own = step.outline.control;
      if (own && own->kind == ControlKind::kEndIf) {
        end_branch(*own);
        continue;
      }
      if (own) throw no_flag(*own);
      note_pointers(step);
      const ControlMarker* next = test_after(steps);
      if (next == nullptr) {
        add(std::move(step));
        continue;
      }
      if (!may_download_flag(step.outline)) throw no_flag(*next);
      step.steering.inferred = steps[++position_].steering.inferred;
      decide(std::move(step), *next);
    }
    if (!open_.empty())
      throw FlowProblem{formatted("the host never leaves what follows {}", describe(open_.back().test)),
                        kNestingRemedy};
    return std::move(top_);
  }

 private:
  /// A loop or a branch that the host has entered and not yet left.
  struct Open {
    FlowStep test;
    ControlMarker marker;
    std::vector<Trip> trips;  ///< A branch has one. The last is the one that is running.
  };

  FlowSteps& current() { return open_.empty() ? top_ : open_.back().trips.back().steps; }

  const ControlMarker* test_after(const FlowSteps& steps) const {
    if (position_ + 1 == steps.size()) return nullptr;
    const std::optional<Shared<ControlMarker>>& marker = steps[position_ + 1].outline.control;
    return marker && (*marker)->kind != ControlKind::kEndIf ? &**marker : nullptr;
  }

  static FlowProblem no_flag(const ControlMarker& marker) {
    return {formatted("the test of '{}' does not follow a download of 1, 2, 4 or 8 bytes", marker.name),
            "keep the flag in device memory, as one integer or bool, and download it just before each test"};
  }

  void note_pointers(const FlowStep& step) {
    for (const WatchedPointer* pointer : sure_pointers(journal_, step.outline)) {
      const AllocationId id = pointer->owner;
      const auto known = journal_.allocations.find(id);
      // A module's variable is numbered when the recorder first meets it, which may be in a body.
      if (known != journal_.allocations.end() && known->second.kind == journal::MemoryKind::kVariable)
        continue;
      if (id >= first_fresh_) first_uses_.emplace(id, position_);
      const std::string* maker = bodies_ != nullptr ? bodies_->maker_of(id) : nullptr;
      if (maker == nullptr || step.outline.incidental) continue;
      throw FlowProblem{
          formatted("{} uses a buffer that was allocated in the body after {}", describe(step), *maker),
          kInPlaceRemedy};
    }
  }

  void add(FlowStep step) {
    if (open_.empty() || step.outline.incidental) return top_.push_back(std::move(step));
    if (is_marker(step.outline))
      throw FlowProblem{formatted("the host reaches the marker of {} without leaving what follows {}",
                                  step.outline.signature, describe(open_.back().test)),
                        kNestingRemedy};
    if (step.outline.kind == WatchedKind::kDownload && step.recorded != nullptr) {
      throw FlowProblem{
          formatted("the host reads {} in the body after {}", describe(step), describe(open_.back().test)),
          "keep that value on the GPU, mark the branch that it steers, or put the download under "
          "`annotate.logging()` if it does not steer the program"};
    }
    current().push_back(std::move(step));
  }

  void decide(FlowStep test, const ControlMarker& marker) {
    const bool is_loop = marker.kind == ControlKind::kWhile;
    const bool again = is_loop && !open_.empty() && open_.back().marker.kind == marker.kind &&
                       open_.back().marker.name == marker.name;
    WatchedStep& outline = test.outline;
    test.decision = again ? DecisionKind::kRetest : is_loop ? DecisionKind::kWhile : DecisionKind::kIf;
    if (outline.downloaded) test.steering.inverted = (*outline.downloaded == 0) == marker.taken;
    outline.kind = WatchedKind::kDecision;
    outline.incidental = false;
    outline.signature =
        formatted("{} test of {} on a flag of {} B", again ? "a further" : "the",
                  test.steering.inferred ? "a loop"
                                         : formatted("the {} '{}'", is_loop ? "loop" : "branch", marker.name),
                  outline.dense_bytes);
    if (again) {
      require_same_rule(open_.back().test, test);
      current().push_back(std::move(test));
    } else if (open_.size() < kMaxNesting - 1) {
      open_.push_back({std::move(test), marker});
    } else {
      throw FlowProblem{formatted("{} is inside {} other loops and branches", describe(test), open_.size()),
                        "nest fewer of them"};
    }
    if (is_loop && !marker.taken) return end_loop(marker);
    open_.back().trips.push_back({position_});
  }

  Open close(const ControlMarker& marker) {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (bodies_ != nullptr)
      bodies_->add(closed.marker.next_allocation, marker.next_allocation, closed.test.outline.signature);
    return closed;
  }

  void end_branch(const ControlMarker& marker) {
    if (open_.empty() || open_.back().marker.kind != ControlKind::kIf)
      throw FlowProblem{"a branch ends that has not begun", kNestingRemedy};
    Open branch = close(marker);
    branch.test.sides.resize(2);
    const size_t side = branch.marker.taken ? 0 : 1;
    branch.test.sides[side] = std::move(branch.trips.front().steps);
    if (branch.marker.other_side_is_empty) branch.test.sides[1 - side].emplace();
    current().push_back(std::move(branch.test));
  }

  void end_loop(const ControlMarker& marker) {
    Open loop = close(marker);
    loop.test.steering.most_trips = loop.trips.size();
    std::optional<FlowSteps>& body = loop.test.sides.emplace_back();
    try {
      if (!loop.trips.empty()) body = merged_trips(loop);
    } catch (const FlowProblem&) {
      if (bodies_ != nullptr) throw;
      body = std::move(loop.trips.back().steps);
      loop.trips.pop_back();
      for (Trip& trip : loop.trips)
        std::move(trip.steps.begin(), trip.steps.end() - 1, std::back_inserter(current()));
    }
    current().push_back(std::move(loop.test));
  }

  FlowSteps merged_trips(const Open& loop) {
    FlowSteps body = loop.trips.front().steps;
    for (const Trip& trip : std::span{loop.trips}.subspan(1)) {
      for (const AllocationId id : TripComparer{journal_, loop.test, first_uses_, trip}.compare(body)) {
        if (bodies_ != nullptr && bodies_->maker_of(id) == nullptr)
          bodies_->add(id, AllocationId{static_cast<uint64_t>(id) + 1}, loop.test.outline.signature);
      }
      borrow_sides(journal_, body, trip.steps, first_fresh_, std::identity{});
    }
    return body;
  }

  const Journal& journal_;
  AllocationId first_fresh_;
  BodyAllocations* bodies_;
  size_t position_ = 0;
  std::map<AllocationId, size_t>
      first_uses_;  ///< The position at which each of the call's temporaries is first used.
  std::vector<Open> open_;
  FlowSteps top_;
};

}  // namespace

FlowSteps parse_flow(const Journal& journal, FlowSteps steps, AllocationId first_fresh,
                     BodyAllocations* earlier) {
  return FlowParser{journal, first_fresh, earlier}.parse(std::move(steps));
}

}  // namespace leapp::recover
