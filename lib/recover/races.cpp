#include <algorithm>

#include "base/text.h"
#include "recover/checks.h"

namespace leapp::recover {
namespace {

/// For each stream, how many of its submissions are known to have finished.
using Clock = std::map<uint64_t, uint64_t>;

void merge(Clock& into, const Clock& from) {
  for (const auto& [stream, count] : from) into[stream] = std::max(into[stream], count);
}

class Clocks {
 public:
  void order(const journal::Ordering& ordering) {
    // An event is recorded afresh each time, but keeping its past only claims more order.
    if (ordering.earlier != journal::kAllStreams)
      return merge(clocks_[ordering.later], clocks_[ordering.earlier]);
    for (const auto& [name, clock] : clocks_) merge(clocks_.at(journal::kHost), clock);
  }

  const Clock& submit(const journal::Submission& submission) {
    Clock& clock = clocks_[submission.stream];
    merge(clock, clocks_.at(journal::kHost));
    if (submission.blocking) {
      blocking_.insert(submission.stream);
      merge(clock, clocks_[journal::kLegacyStream]);
    }
    if (submission.stream == journal::kLegacyStream) {
      for (const uint64_t stream : blocking_) merge(clock, clocks_[stream]);
    }
    ++clock[submission.stream];
    return clock;
  }

 private:
  std::map<uint64_t, Clock> clocks_{{journal::kHost, {}}};
  std::set<uint64_t> blocking_;
};

struct LatestAccess {
  size_t step = 0;
  uint64_t count = 0;
  bool writes = false;
};

}  // namespace

void check_races(const AlignedCalls& aligned, const Usage& usage) {
  const Call& call = aligned.captured();
  std::multimap<const journal::Submission*, size_t> steps;
  for (size_t index = 0; index < call.steps.size(); ++index)
    steps.emplace(call.steps[index].submission, index);

  Clocks clocks;
  std::map<std::pair<AllocationId, int64_t>, std::map<uint64_t, LatestAccess>>
      latest;  // by address, then by stream
  const auto use = [&](size_t index, const Clock& clock, const Pointer& pointer) {
    const journal::Submission& submission = *call.steps[index].submission;
    const AllocationAccess& access = usage.steps[index].access;
    const bool reads = access.certain_reads.contains(pointer.owner);
    const bool changed =
        std::ranges::binary_search(submission.changes, pointer.owner, {}, &journal::Change::allocation);
    if (reads == access.writes.contains(pointer.owner) || reads == changed) return;
    auto& uses = latest[{pointer.owner, pointer.offset_bytes}];
    for (const auto& [stream, other] : uses) {
      const bool ordered = clock.contains(stream) && clock.at(stream) >= other.count;
      // Two writers may each take their own part of a buffer, counting from its start.
      if (ordered || other.writes == changed) continue;
      throw aligned.refuse(
          formatted(
              "unordered conflict: {} and {} use one buffer from different streams, and nothing orders them",
              aligned.describe(other.step), aligned.describe(index)),
          "order the two streams with an event");
    }
    uses[submission.stream] = {index, clock.at(submission.stream), changed};
  };

  for (const journal::Event& event : call.events) {
    if (const auto* ordering = std::get_if<journal::Ordering>(&event)) clocks.order(*ordering);
    const auto* submission = std::get_if<journal::Submission>(&event);
    if (submission == nullptr) continue;
    const Clock& clock = clocks.submit(*submission);
    for (auto [at, end] = steps.equal_range(submission); at != end; ++at) {
      const StepUsage& step = usage.steps[at->second];
      for (const BufferReference* reference : step.references()) {
        if (reference->certain) use(at->second, clock, reference->pointer);
      }
    }
  }
}

}  // namespace leapp::recover
