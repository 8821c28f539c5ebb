#include "recover/watch_writes.h"

#include <algorithm>

#include "journal/watch.h"

namespace leapp::recover {

Writes writes_of(const AlignedCalls& aligned, const WatchedStep& step) {
  if (step.kind != WatchedKind::kLaunch) {
    const WatchedPointer* target = pointer_at(step.places, 1);
    return target != nullptr ? Writes{{target->owner}, {target->owner}} : Writes{};
  }
  const Kernel& kernel = aligned.journal.kernels[step.kernel];
  Writes writes;
  std::vector<Pointer> pointers;
  for (const WatchedPointer& pointer : step.stored) {
    pointers.push_back({pointer.at, pointer.owner, pointer.offset_bytes});
    const auto word = static_cast<uint32_t>(pointer.at);
    if (!kernel.effects.analysed()) {
      writes.possible.insert(pointer.owner);
    } else if (is_certain(kernel, word) && kernel.effects.writes.direct.words.contains(word) &&
               !kernel.effects.reads.direct.words.contains(word)) {
      writes.certain.insert(pointer.owner);
    }
  }
  if (kernel.effects.analysed())
    writes.possible =
        access_of(aligned.journal, aligned.captured(), {.kernel = step.kernel}, pointers).writes;
  return writes;
}

namespace {

class ExtraWorkFinder {
 public:
  ExtraWorkFinder(const Capture& capture, const Assumptions& assumptions, const WatchedCall& call,
                  const WatchedCounterparts& counterparts)
      : capture_(capture), assumptions_(assumptions), call_(call), outlasting_(assumptions.outlasting) {
    for (size_t step = 0; step < counterparts.size(); ++step) {
      if (counterparts[step] != nullptr) add_uses(capture.usage.steps[step], *counterparts[step]);
    }
    // An inferred marker has no counterpart, so the transfer that it replaced stands for it.
    for (const WatchedStep& step : call.steps) {
      if (paired_.contains(&step) || !is_inferred_port(step) || step.places.empty()) continue;
      uses_[step.places.front().owner][&step] =
          step.kind == WatchedKind::kUpload ? Use::kEnters : Use::kReads;
    }
  }

  ExtraWork run() {
    const auto is_launch = [](const WatchedStep& step) { return step.kind == WatchedKind::kLaunch; };
    const bool ends_at_launch = capture_.aligned.region.boundary == journal::Boundary::kLaunch;
    // Such a call ends with the transfers that prepare the next call.
    const auto end_of_own = ends_at_launch
                                ? std::find_if(call_.steps.rbegin(), call_.steps.rend(), is_launch).base()
                                : call_.steps.end();
    for (auto step = call_.steps.begin(); step != call_.steps.end(); ++step) {
      if (!paired_.contains(&*step)) {
        const bool prepares = step >= end_of_own && step->kind != WatchedKind::kDownload;
        if (prepares || step->incidental) found_.outside.push_back(&*step);
        if (!prepares && !is_inferred_port(*step)) judge(*step);
      }
      for_each_pointer(*step, [&](const WatchedPointer& pointer) { named_.insert(pointer.owner); });
    }
    return std::move(found_);
  }

 private:
  /// What the region next does with an allocation. A marker takes the value that it finds as the call's
  /// input.
  enum class Use { kNone, kEnters, kOverwrites, kReads };

  void add_uses(const StepUsage& usage, const WatchedStep& step) {
    paired_.insert(&step);
    for_each_reference(usage, step, [&](const BufferReference& reference, const WatchedPointer* now) {
      const AllocationId id = reference.pointer.owner;
      if (now == nullptr || (!reference.certain && now->owner_bytes != capture_.buffer_of(id).size_bytes))
        return;
      if (assumptions_.outlasting.contains(id)) outlasting_.insert(now->owner);
      const Use use = step.kind == WatchedKind::kPortIn  ? Use::kEnters
                      : usage.access.reads.contains(id)  ? Use::kReads
                      : usage.access.writes.contains(id) ? Use::kOverwrites
                                                         : Use::kNone;
      if (use != Use::kNone) uses_[now->owner][&step] = std::max(uses_[now->owner][&step], use);
    });
  }

  Use next_use(AllocationId id, const WatchedStep& step) const {
    if (const auto uses = uses_.find(id); uses != uses_.end()) {
      if (const auto next = uses->second.upper_bound(&step); next != uses->second.end()) return next->second;
    }
    return outlasting_.contains(id) ? Use::kReads : Use::kNone;
  }

  /// Whether the step is an upload or a download that stands for a port of an unmarked region.
  bool is_inferred_port(const WatchedStep& step) const {
    const WatchedPointer* target = pointer_at(step.places, 1);
    return !capture_.questions.marked &&
           (step.kind == WatchedKind::kUpload || step.kind == WatchedKind::kDownload) &&
           capture_.aligned.captured().superseded.contains(step.signature) &&
           (target == nullptr || !assumptions_.frozen.contains(target->owner));
  }

  /// Whether the step marks a port that the captured call marks too, as each update of a state does.
  bool repeats_marker(const WatchedStep& step) const {
    return std::ranges::count(capture_.aligned.captured().steps, step.signature, &RecordedStep::signature) !=
           0;
  }

  void judge(const WatchedStep& step) {
    const auto note = [&](const WatchedStep*& first) { first = first != nullptr ? first : &step; };
    if (is_marker(step)) {
      if (step.kind == WatchedKind::kPortIn || !repeats_marker(step))
        note(step.kind == WatchedKind::kPortIn ? found_.harmful : found_.harmless);
      return;
    }
    const Writes writes = writes_of(capture_.aligned, step);
    std::map<Use, size_t> counts;
    for (const AllocationId id : writes.possible) {
      const Use use = next_use(id, step);
      ++counts[use];
      // Nothing has written a new allocation before the first step that names it.
      const bool first = id >= call_.first_fresh && !named_.contains(id) && uses_.contains(id);
      if (use == Use::kReads && (writes.certain.contains(id) || first)) return note(found_.harmful);
    }
    const auto all_are = [&](Use use) { return counts.size() == 1 && counts.contains(use); };
    // A kernel writes something, so it harms the call if it has nothing of its own to write.
    if (all_are(Use::kReads) && !step.incidental) return note(found_.harmful);
    const bool may_harm = counts.contains(Use::kReads) || counts.contains(Use::kOverwrites);
    // The kept calls of a script's node leave out all unrelated work, and not only the uploads of inputs.
    const bool is_expected = capture_.aligned.journal.script_configs ? !may_harm : all_are(Use::kEnters);
    if (step.incidental || (is_expected && capture_.aligned.captured().superseded.contains(step.signature)))
      return;
    note(may_harm ? found_.doubtful : found_.harmless);
  }

  const Capture& capture_;
  const Assumptions& assumptions_;
  const WatchedCall& call_;
  Allocations outlasting_;  ///< As in Assumptions, with the watched call's own allocations added.
  std::set<const WatchedStep*> paired_;
  std::map<AllocationId, std::map<const WatchedStep*, Use>>
      uses_;           ///< The steps sort in the order of the call.
  Allocations named_;  ///< By the steps so far.
  ExtraWork found_;
};

}  // namespace

ExtraWork find_extra_work(const Capture& capture, const Assumptions& assumptions, const WatchedCall& call,
                          const WatchedCounterparts& counterparts) {
  return ExtraWorkFinder{capture, assumptions, call, counterparts}.run();
}

}  // namespace leapp::recover
