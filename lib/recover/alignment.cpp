#include "recover/alignment.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using Steps = std::vector<const RecordedStep*>;

constexpr const char* kBranchRemedy =
    "make every call do the same GPU work: replace branches on data or on a counter with `where`, keep "
    "shapes fixed, or move the varying part out of the region; if only the first calls differ, raise --skip";

Steps steps_of(const Call& call) {
  Steps steps;
  steps.reserve(call.steps.size());
  for (const RecordedStep& step : call.steps) steps.push_back(&step);
  return steps;
}

/// The properties that later stages assume a step shares with its counterparts: the kind, which ends are on
/// the device, and the number of bytes. Equal signatures do not prove these, since a signature is only text.
std::tuple<char, bool, bool, uint64_t> form_of(const RecordedStep& step) {
  if (const auto* launch = step.as<journal::LaunchWork>())
    return {'l', false, false, launch->parameters.size()};
  if (const auto* copy = step.as<journal::CopyWork>())
    return {'c', copy->source.allocation.has_value(), copy->target.allocation.has_value(),
            copy->payload.size()};
  if (const auto* decision = step.as<journal::DecisionWork>())
    return {'d', decision->flag.allocation.has_value(), false, decision->sides};
  if (step.marker == nullptr) return {'f', false, true, 0};
  return {'m', step.marker->place.allocation && !step.marker->value.empty(), false,
          step.marker->value.size()};
}

bool repeats(const RecordedStep& one, const RecordedStep& other) {
  return one.signature == other.signature && one.nesting == other.nesting && form_of(one) == form_of(other);
}

bool alike(const Steps& one, const Steps& other) {
  return std::ranges::equal(one, other,
                            [](const RecordedStep* a, const RecordedStep* b) { return repeats(*a, *b); });
}

/// Groups the steps by stream, with the markers as one more group. The groups are sorted by their signatures,
/// so that thread timing does not affect the order.
std::vector<Steps> steps_by_stream(const Call& call) {
  std::map<uint64_t, size_t> positions;
  std::vector<Steps> streams;
  for (const RecordedStep& step : call.steps) {
    const auto [position, added] =
        positions.emplace(step.work != nullptr ? step.submission->stream : 0, streams.size());
    if (added) streams.emplace_back();
    streams[position->second].push_back(&step);
  }
  std::ranges::stable_sort(streams, [](const Steps& one, const Steps& other) {
    return std::ranges::lexicographical_compare(one, other, {}, &RecordedStep::signature,
                                                &RecordedStep::signature);
  });
  return streams;
}

/// The download that the host saw last before `end`, which is likely what it branched on.
std::string steering_download(const Call& call, size_t end) {
  for (const RecordedStep& step : std::span{call.steps}.first(end) | std::views::reverse) {
    if (step.download() != nullptr) return "; before that the host reads " + describe_step(call, step);
  }
  return {};
}

Error difference(const RegionCalls& region, const Call& baseline, const Call& call) {
  const auto at = static_cast<size_t>(std::ranges::mismatch(baseline.steps, call.steps, repeats).in1 -
                                      baseline.steps.begin());
  const auto step = [&](const Call& which) {
    return at < which.steps.size() ? describe_step(which, which.steps[at]) : "nothing more";
  };
  return refusal(
      region.name,
      formatted("operations differ between calls: where call {} has {}, call {} has {}{}", baseline.number,
                step(baseline), call.number, step(call), steering_download(call, at)),
      kBranchRemedy);
}

}  // namespace

std::optional<Counterparts> match_repetition(const Call& baseline, const Call& call) {
  Counterparts steps = steps_of(call);
  if (alike(steps_of(baseline), steps)) return steps;
  const std::vector<Steps> baseline_streams = steps_by_stream(baseline);
  const std::vector<Steps> streams = steps_by_stream(call);
  if (!std::ranges::equal(baseline_streams, streams, alike)) return std::nullopt;
  for (size_t stream = 0; stream < streams.size(); ++stream) {
    for (size_t i = 0; i < streams[stream].size(); ++i)
      steps[baseline_streams[stream][i] - baseline.steps.data()] = streams[stream][i];
  }
  return steps;
}

Counterparts match_from_end(const Call& baseline, const Call& call) {
  std::map<std::string_view, Steps> by_signature;
  for (const RecordedStep& step : call.steps) by_signature[*step.signature].push_back(&step);
  Counterparts steps(baseline.steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    Steps& candidates = by_signature[*baseline.steps[i].signature];
    if (candidates.empty()) continue;
    steps[i] = candidates.back();
    candidates.pop_back();
  }
  return steps;
}

std::string AlignedCalls::describe(size_t step) const {
  return describe_step(captured(), captured().steps[step]);
}

Error AlignedCalls::refuse(std::string cause, std::string remedy) const {
  return refusal(region.name, std::move(cause), std::move(remedy));
}

AlignedCalls align_calls(const Journal& journal, const RegionCalls& region, size_t first_steady) {
  const std::vector<Call>& calls = region.calls;
  AlignedCalls aligned{journal, region, first_steady};
  // One-off work may use anything: only what it leaves behind matters, and the proof checks that.
  for (const Call& call : std::span{calls}.subspan(std::max<size_t>(first_steady, 1))) {
    if (call.unmodelled.empty()) continue;
    const journal::Unmodelled& use = *call.unmodelled.front();
    throw aligned.refuse(
        formatted("call {} uses {}{}, which is not modelled", call.number, use.what, at_site(use.site)),
        "move that out of the region, or do the same with kernels and copies on device memory");
  }
  for (size_t i = first_steady + 1; i < calls.size(); ++i) {
    if (!match_repetition(calls[i - 1], calls[i])) throw difference(region, calls[i - 1], calls[i]);
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    // Calls that each repeat the one before, sometimes only stream by stream, need not all repeat the last.
    std::optional<Counterparts> steps =
        i < first_steady ? match_from_end(calls.back(), calls[i]) : match_repetition(calls.back(), calls[i]);
    if (!steps) throw difference(region, calls[i], calls.back());
    aligned.counterparts.push_back(std::move(*steps));
  }
  return aligned;
}

std::multimap<const journal::Submission*, size_t> AlignedCalls::steps_by_submission(size_t call) const {
  std::multimap<const journal::Submission*, size_t> steps;
  for (size_t index = 0; index < counterparts[call].size(); ++index) {
    const RecordedStep* step = counterparts[call][index];
    if (step == nullptr || step->work == nullptr || step->lent) continue;
    if (step->runs.empty()) steps.emplace(step->submission, index);
    for (const journal::Submission* run : step->runs) steps.emplace(run, index);
  }
  return steps;
}

const std::map<uint64_t, journal::WatchedValues>& watched_values(const AlignedCalls& aligned) {
  static const std::map<uint64_t, journal::WatchedValues> kNone;
  const auto watch = aligned.journal.watches.find(aligned.region.name);
  return watch != aligned.journal.watches.end() ? watch->second.values : kNone;
}

}  // namespace leapp::recover
