#include <algorithm>

#include "recover/capture.h"
#include "recover/refusal.h"
#include "recover/variation.h"

namespace leapp::recover {
namespace {

/// Later cases go unobserved once there are this many observations and words, which keeps the blob in its
/// limit.
constexpr size_t kMostEntries = size_t{1} << 22;

/// Retells one call's events in terms of the captured call's buffers and operations.
class CallObserver {
 public:
  CallObserver(const Capture& capture, const std::vector<size_t>& steps, size_t call)
      : capture_(capture), steps_(steps), call_(capture.aligned.calls()[call]) {
    for (const auto& [id, buffer] : capture.usage.buffers) {
      const std::optional<AllocationId> played_by = buffer.in_call[call];
      if (played_by && size_of(*played_by) == size_of(id)) buffers_.emplace(*played_by, id);
    }
    for (uint32_t number = 0; number < steps.size(); ++number) {
      const RecordedStep* counterpart = capture.aligned.counterparts[call][steps[number]];
      if (counterpart != nullptr) {
        pieces_[counterpart->submission].push_back(number);
      } else {
        for (const AllocationId buffer : writes_of(number)) add(number + 1, false, buffer, {});
      }
    }
  }

  std::vector<BufferObservation> run() {
    for (const auto& [played_by, buffer] : buffers_) {
      if (const auto found = call_.start_contents.find(played_by); found != call_.start_contents.end())
        add(0, true, buffer, held_[buffer] = fingerprint_of(*found->second));
    }
    for (const journal::Event& event : call_.events) {
      if (const auto* submission = std::get_if<journal::Submission>(&event)) follow(*submission);
    }
    // A large allocation is seen again only when the call ends, which is as its last writer left it.
    for (const auto& [played_by, buffer] : buffers_) {
      if (large_writers_.contains(buffer) && call_.end_contents.contains(played_by))
        add(large_writers_.at(buffer) + 1, false, buffer, fingerprint_of(*call_.end_contents.at(played_by)));
    }
    std::ranges::stable_sort(observations_, {}, [](const BufferObservation& each) {
      return std::pair{each.operations_done, each.external};
    });
    return std::move(observations_);
  }

 private:
  uint64_t size_of(AllocationId id) const { return capture_.aligned.journal.allocations.at(id).size_bytes; }

  const Allocations& writes_of(uint32_t number) const {
    return capture_.usage.steps[steps_[number]].access.writes;
  }

  void add(uint32_t done, bool external, AllocationId buffer, Fingerprint held) {
    observations_.push_back({done, external, capture_.buffer_of(buffer).number, held});
  }

  /// A graph is looked at only once all of it has run, so a buffer is known after its last writer there.
  void follow(const journal::Submission& submission) {
    std::map<AllocationId, uint32_t> writers;
    Allocations restated;
    for (const uint32_t number : pieces_[&submission]) {
      done_ = number + 1;
      for (const AllocationId buffer : writes_of(number)) {
        if (size_of(buffer) > journal::kLargestComparedBytes) {
          large_writers_[buffer] = number;
          add(done_, false, buffer, {});
          continue;
        }
        if (writers.contains(buffer)) {
          add(writers.at(buffer) + 1, false, buffer, {});
          restated.insert(buffer);
        }
        writers[buffer] = number;
      }
    }
    for (const journal::Change& change : submission.changes) {
      for (auto [at, end] = buffers_.equal_range(change.allocation); at != end; ++at) {
        const AllocationId buffer = at->second;
        held_[buffer] = change.targets.empty() ? Fingerprint::of(change.digest) : Fingerprint{};
        if (writers.contains(buffer)) {
          restated.insert(buffer);
        } else {
          add(done_, true, buffer, held_[buffer]);
        }
      }
    }
    for (const AllocationId buffer : restated) add(writers.at(buffer) + 1, false, buffer, held_[buffer]);
  }

  const Capture& capture_;
  const std::vector<size_t>& steps_;
  const Call& call_;
  std::multimap<AllocationId, AllocationId> buffers_;  ///< From this call's to the captured call's.
  std::map<const journal::Submission*, std::vector<uint32_t>> pieces_;
  std::map<AllocationId, Fingerprint> held_;
  std::map<AllocationId, uint32_t> large_writers_;
  uint32_t done_ = 0;
  std::vector<BufferObservation> observations_;
};

std::vector<VaryingWord> varying_words(const Capture& capture, size_t step, size_t cases) {
  std::vector<VaryingWord> words;
  for (const uint32_t offset : capture.usage.steps[step].varying_words) {
    VaryingWord& word = words.emplace_back(VaryingWord{offset});
    for (size_t call = 0; call < cases; ++call) {
      const RecordedStep* counterpart = capture.aligned.counterparts[call][step];
      if (counterpart == nullptr) counterpart = &capture.aligned.captured().steps[step];
      word.values.push_back(parameter_word(counterpart->as<journal::LaunchWork>()->parameters, offset));
    }
  }
  return words;
}

}  // namespace

Fingerprint fingerprint_of(const journal::Contents& contents) {
  if (!contents.targets.empty()) return {};
  return contents.bytes.empty() ? Fingerprint{Fingerprint::Kind::kZeros}
                                : Fingerprint::of(contents.bytes.digest());
}

Observations observe(const Capture& capture) {
  const AlignedCalls& aligned = capture.aligned;
  const std::vector<size_t> steps = steps_of_operations(aligned.captured());
  Observations observations{static_cast<uint32_t>(steps.size())};
  std::vector<const journal::Site*> sites;
  size_t words = 0;
  for (const size_t step : steps) {
    sites.push_back(&*aligned.captured().steps[step].submission->site);
    words += capture.usage.steps[step].varying_words.size();
  }
  for (size_t call = 0, entries = 0; call < capture.region.cases.size() && entries < kMostEntries; ++call) {
    entries += words + observations.cases.emplace_back(CallObserver{capture, steps, call}.run()).size();
  }
  const std::vector<std::string> lines = source_lines(sites);
  for (uint32_t number = 0; number < steps.size(); ++number) {
    OperationObservation observed{.source_line = std::filesystem::path{lines[number]}.filename().string(),
                                  .words = varying_words(capture, steps[number], observations.cases.size())};
    if (!observed.words.empty()) observed.source = likely_source(aligned, steps[number]);
    if (observed != OperationObservation{}) observations.operations.emplace(number, std::move(observed));
  }
  return observations;
}

}  // namespace leapp::recover
