// `collect_eager_calls`, of capture.h.

#include <algorithm>

#include "recover/capture.h"

namespace leapp::recover {
namespace {

constexpr size_t kMostCalls = 2;

/// Follows the contents of allocations through the events of one call.
class CallFollower {
 public:
  CallFollower(const Capture& capture, size_t call)
      : capture_(capture), journal_(capture.aligned.journal), call_(call) {
    const std::vector<size_t> steps = steps_of_operations(capture.aligned.captured());
    for (uint32_t number = 0; number < steps.size(); ++number) numbers_[steps[number]] = number;
  }

  EagerCall run() {
    const Call& call = capture_.aligned.calls()[call_];
    EagerCall result{call_};
    for (const auto& [id, contents] : call.start_contents) held_[id] = contents_of(*contents);
    for (const auto& [id, tracked] : capture_.usage.buffers) {
      latest_[id] = tracked.in_call[call_];
      result.start[capture_.buffer_of(id).number] = held_for(id);
    }
    const auto steps = capture_.aligned.steps_by_submission(call_);
    for (const journal::Event& event : call.events) {
      const auto* submission = std::get_if<journal::Submission>(&event);
      if (submission == nullptr) continue;
      const auto step = steps.find(submission);
      if (step != steps.end() && submission->work.size() == 1) {
        result.runs[numbers_.at(step->second)].push_back(
            follow(*submission, capture_.usage.steps[step->second]));
      } else {
        apply_changes(*submission);
      }
    }
    return result;
  }

 private:
  static EagerContents contents_of(const journal::Contents& contents) {
    return {fingerprint_of(contents),
            contents.targets.empty() ? std::optional{contents.bytes} : std::nullopt};
  }

  /// What the allocation that now stands for the buffer holds.
  EagerContents held_for(AllocationId buffer) const {
    const std::optional<AllocationId> id = latest_.at(buffer);
    const uint64_t size_bytes = capture_.buffer_of(buffer).size_bytes;
    const bool is_followed =
        size_bytes <= journal::kLargestComparedBytes || !capture_.usage.buffers.at(buffer).written;
    if (!id || !is_followed || !held_.contains(*id) || journal_.allocations.at(*id).size_bytes != size_bytes)
      return {};
    return held_.at(*id);
  }

  void apply_changes(const journal::Submission& submission) {
    for (const journal::Change& change : submission.changes) {
      const auto saved = journal_.intermediate_contents.find(change.digest);
      held_[change.allocation] = saved != journal_.intermediate_contents.end() ? contents_of(saved->second)
                                 : change.targets.empty() ? EagerContents{Fingerprint::of(change.digest)}
                                                          : EagerContents{};
    }
  }

  /// By their positions, as in StepUsage, the allocations that the work names.
  std::map<uint64_t, AllocationId> named_by(const journal::Work& work) const {
    std::map<uint64_t, AllocationId> named;
    if (const std::optional<journal::CopyWork> transfer = as_transfer(work)) {
      if (transfer->source.allocation) named[0] = *transfer->source.allocation;
      if (transfer->target.allocation) named[1] = *transfer->target.allocation;
    } else {
      for (const Pointer& pointer : pointers_of_launch(journal_, work)) named[pointer.at] = pointer.owner;
    }
    return named;
  }

  /// Each trip of a loop may have temporaries of its own.
  EagerRun follow(const journal::Submission& submission, const StepUsage& usage) {
    const std::map<uint64_t, AllocationId> named = named_by(submission.work.front());
    Allocations renewed;
    for (const BufferReference& reference : usage.places.empty() ? usage.stored : usage.places) {
      const auto now = named.find(reference.pointer.at);
      if (now != named.end() && std::exchange(latest_[reference.pointer.owner], now->second) != now->second)
        renewed.insert(reference.pointer.owner);
    }
    Allocations used = usage.access.reads;
    used.merge(usage.access.writes);
    EagerRun run;
    for (const AllocationId id : used)
      run.push_back(
          {.buffer = capture_.buffer_of(id).number, .before = held_for(id), .is_new = renewed.contains(id)});
    apply_changes(submission);
    auto use = run.begin();
    for (const AllocationId id : used) use++->after = held_for(id);
    return run;
  }

  const Capture& capture_;
  const Journal& journal_;
  size_t call_;
  std::map<size_t, uint32_t> numbers_;  ///< By step, the number of its operation.
  std::map<AllocationId, EagerContents> held_;
  std::map<AllocationId, std::optional<AllocationId>>
      latest_;  ///< By buffer, the allocation that stands for it.
};

}  // namespace

std::vector<EagerCall> collect_eager_calls(const Capture& capture) {
  const AlignedCalls& aligned = capture.aligned;
  const auto is_order_dependent = [&](const RecordedStep& step) {
    const auto* launch = step.as<journal::LaunchWork>();
    return launch != nullptr && aligned.journal.kernels[launch->kernel].effects.order_dependent();
  };
  std::vector<EagerCall> calls;
  if (std::ranges::none_of(aligned.captured().steps, is_order_dependent)) return calls;
  for (size_t call = aligned.first_steady; call < capture.region.cases.size() && calls.size() < kMostCalls;
       ++call)
    calls.push_back(CallFollower{capture, call}.run());
  return calls;
}

}  // namespace leapp::recover
