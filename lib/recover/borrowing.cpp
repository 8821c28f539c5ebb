#include "recover/borrowing.h"

#include <algorithm>
#include <ranges>

#include "base/overloaded.h"
#include "journal/watch.h"
#include "recover/access.h"

namespace leapp::recover {
namespace {

using journal::WatchedKind;
using journal::WatchedPointer;
using journal::WatchedStep;

/// Made-up allocations lie above every real address, and have ids above every real id.
constexpr uint64_t kFirstMadeUp = uint64_t{1} << 56;

WatchedPointer watched(const Journal& journal, const Pointer& pointer) {
  return {pointer.at, pointer.owner, pointer.offset_bytes, journal.allocations.at(pointer.owner).size_bytes};
}

void add_place(const Journal& journal, uint64_t at, const journal::Place& place, WatchedStep& step) {
  if (place.allocation)
    step.places.push_back(
        watched(journal, pointer_to(at, place.address, journal.allocations.at(*place.allocation))));
}

void outline_copy(const Journal& journal, const journal::Work& work, const journal::CopyWork& copy,
                  WatchedStep& step) {
  step.kind = !copy.source.allocation   ? WatchedKind::kUpload
              : !copy.target.allocation ? WatchedKind::kDownload
                                        : WatchedKind::kCopy;
  if (copy.pattern.loops.empty()) step.dense_bytes = copy.pattern.run_bytes;
  if (may_download_flag(step))
    std::ranges::copy(copy.payload.bytes(), reinterpret_cast<std::byte*>(&step.downloaded.emplace(0)));
  if (step.kind != WatchedKind::kUpload) return;
  for (const Pointer& pointer : pointers_in(journal, copy.payload, work.reached))
    step.stored.push_back(watched(journal, pointer));
  if (!step.stored.empty()) {
    step.bytes = copy.payload.bytes();
    return;
  }
  // The bytes may be many, and are only compared.
  step.bytes.resize(sizeof(Digest));
  store(step.bytes, 0, copy.payload.digest());
}

/// Rebuilds one call from its tree.
class CallRebuilder {
 public:
  CallRebuilder(const Journal& journal, RegionCalls& region, size_t index)
      : journal_(journal), region_(region), index_(index) {}

  std::vector<RecordedStep> rebuild(const FlowSteps& tree) {
    for_each_step(tree, [&](const FlowStep& step, journal::Nesting nesting) { add(step, nesting); });
    return std::move(steps_);
  }

 private:
  template <typename Value>
  Value& own(Value value) {
    const auto made = std::make_shared<Value>(std::move(value));
    region_.made.push_back(made);
    return *made;
  }

  uint64_t address_of(const WatchedPointer& pointer) const {
    return journal_.allocations.at(pointer.owner).address + pointer.offset_bytes;
  }

  void move_to(const WatchedStep& outline, uint64_t at, journal::Place& place) const {
    if (const WatchedPointer* pointer = pointer_at(outline.places, at))
      place = {address_of(*pointer), pointer->owner};
  }

  Bytes with_pointers(const WatchedStep& outline) const {
    Bytes bytes = outline.bytes;
    for (const WatchedPointer& pointer : outline.stored) store(bytes, pointer.at, address_of(pointer));
    return bytes;
  }

  journal::Work renamed(const FlowStep& step) const {
    journal::Work work = *step.recorded->work;
    work.reached = step.reached;
    std::visit(
        Overloaded{[&](journal::LaunchWork& launch) { launch.parameters = with_pointers(step.outline); },
                   [&](journal::CopyWork& copy) {
                     move_to(step.outline, 0, copy.source);
                     move_to(step.outline, 1, copy.target);
                     if (!step.outline.stored.empty()) copy.payload = Blob{with_pointers(step.outline)};
                   },
                   [&](journal::FillWork& fill) { move_to(step.outline, 1, fill.target); },
                   [](journal::DecisionWork&) {}},
        work.action);
    return work;
  }

  /// The pieces of one submission stay together, because later stages treat a graph as a whole.
  void borrow(const FlowStep& step, RecordedStep& made) {
    const journal::Submission* source = step.recorded->submission;
    if (std::exchange(lent_, source) != source || borrowed_->work.size() == source->work.size()) {
      borrowed_ = &own(journal::Submission{source->thread, source->stream, source->blocking, source->label,
                                           source->logging, source->site});
      borrowed_->work.reserve(source->work.size());
    }
    made.submission = borrowed_;
    made.work = &borrowed_->work.emplace_back(renamed(step));
    add_contents(step);
  }

  /// A lasting allocation that a call does not use holds what the nearest call that uses it left or found
  /// there.
  const journal::Contents* unused_contents(AllocationId id) const {
    for (const Call& earlier : std::span{region_.calls}.first(index_) | std::views::reverse) {
      if (earlier.end_contents.contains(id)) return earlier.end_contents.at(id);
    }
    for (const Call& later : std::span{region_.calls}.subspan(index_)) {
      if (later.start_contents.contains(id)) return later.start_contents.at(id);
    }
    return nullptr;
  }

  void add_contents(const FlowStep& step) {
    Call& call = region_.calls[index_];
    std::map<AllocationId, AllocationId> names;
    for (size_t i = 0; i < step.reached.size(); ++i)
      names.emplace(step.recorded->reached()[i], step.reached[i]);
    for (const auto& [theirs, ours] : names) {
      for (const AllocationId target : Allocations{step.call->targets_of(theirs)}) {
        if (names.contains(target) && step.call->evidence_of(theirs, target) == Evidence::kSeen)
          call.targets[ours].insert(names.at(target));
      }
      if (call.start_contents.contains(ours) || !step.call->start_contents.contains(theirs)) continue;
      const journal::Contents* lasting = unused_contents(ours);
      call.start_contents[ours] = lasting != nullptr ? lasting : &own(journal::Contents{ours});
      if (lasting == nullptr) continue;
      call.end_contents[ours] = lasting;
      call.unseen.insert(ours);
    }
  }

  void add(const FlowStep& step, journal::Nesting nesting) {
    RecordedStep made = *step.recorded;
    if (made.nesting.depth == 0) made.nesting.side = nesting.side;
    made.nesting.depth += nesting.depth;
    made.other_trips = step.other_trips;
    made.lent = step.call != &region_.calls[index_];
    made.runs = step.later_runs;
    made.runs.push_back(made.submission);
    if (step.borrowed) borrow(step, made);
    if (step.decision) {
      const journal::CopyWork& download = *made.download();
      const journal::DecisionWork decision{.kind = *step.decision,
                                           .sides = static_cast<uint32_t>(step.sides.size()),
                                           .flag = download.source,
                                           .flag_bytes = static_cast<uint32_t>(step.outline.dense_bytes)};
      made.signature = step.outline.signature;
      made.work = &own(journal::Work{decision, made.signature, made.work->reached});
      HostSteering& steering = own(step.steering);
      for (const std::optional<FlowSteps>& side : step.sides) steering.recorded.push_back(side.has_value());
      made.steering = &steering;
    }
    steps_.push_back(std::move(made));
  }

  const Journal& journal_;
  RegionCalls& region_;
  size_t index_;
  std::vector<RecordedStep> steps_;
  const journal::Submission* lent_ = nullptr;  ///< The submission that `borrowed_` is a copy of.
  journal::Submission* borrowed_ = nullptr;
};

}  // namespace

WatchedStep outline_of(const Journal& journal, const RecordedStep& step) {
  WatchedStep outline{.kind = WatchedKind::kDecision, .signature = step.signature};
  if (step.marker != nullptr) {
    outline.kind = enters(*step.marker) ? WatchedKind::kPortIn : WatchedKind::kPortOut;
    add_place(journal, 0, step.marker->place, outline);
  } else if (const auto* launch = step.as<journal::LaunchWork>()) {
    outline.kind = WatchedKind::kLaunch;
    outline.kernel = launch->kernel;
    outline.bytes = launch->parameters;
    for (const Pointer& pointer : pointers_of_launch(journal, *step.work))
      outline.stored.push_back(watched(journal, pointer));
  } else if (const auto* fill = step.as<journal::FillWork>()) {
    outline.kind = WatchedKind::kFill;
    outline.bytes.resize(sizeof fill->fill.value);
    store(outline.bytes, 0, fill->fill.value);
    add_place(journal, 1, fill->target, outline);
  } else if (const auto* copy = step.as<journal::CopyWork>()) {
    add_place(journal, 0, copy->source, outline);
    add_place(journal, 1, copy->target, outline);
    outline_copy(journal, *step.work, *copy, outline);
  }
  return outline;
}

AllocationId BorrowedTemporaries::stand_in_for(AllocationId id) {
  const auto [entry, added] = stand_ins_.try_emplace(id);
  if (!added) return entry->second;
  const journal::Allocation& last = journal_.allocations.rbegin()->second;
  const bool is_first = last.id < AllocationId{kFirstMadeUp};
  journal::Allocation made = journal_.allocations.at(id);
  made.id = AllocationId{is_first ? kFirstMadeUp : static_cast<uint64_t>(last.id) + 1};
  made.address =
      is_first ? kFirstMadeUp : round_up(last.address + last.size_bytes + kBufferAlignment, kBufferAlignment);
  journal_.allocations.emplace(made.id, made);
  return entry->second = made.id;
}

void replace_steps(const Journal& journal, RegionCalls& region, std::span<const FlowSteps> trees) {
  // The trees point into every call's steps, so no steps are replaced until the new steps of all are ready.
  std::vector<std::vector<RecordedStep>> steps;
  steps.reserve(trees.size());
  for (size_t index = 0; index < trees.size(); ++index)
    steps.push_back(CallRebuilder{journal, region, index}.rebuild(trees[index]));
  for (size_t index = 0; index < trees.size(); ++index) {
    region.calls[index].steps = std::move(steps[index]);
    summarise(region.calls[index]);
  }
}

}  // namespace leapp::recover
