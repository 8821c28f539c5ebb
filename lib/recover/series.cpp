#include "recover/series.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/text.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using Steps = std::vector<const Step*>;

constexpr const char* kBranchRemedy =
    "make every call do the same GPU work: replace branches on data or on a counter with `where`, keep "
    "shapes "
    "fixed, or move the varying part out of the region; if only the first calls differ, raise --skip";

Steps steps_of(const Call& call) {
  Steps steps;
  steps.reserve(call.steps.size());
  for (const Step& step : call.steps) steps.push_back(&step);
  return steps;
}

/// What later stages take for granted of a step's counterparts: its kind, which of its ends are on the
/// device, and how many bytes it carries. A signature is only words, and does not prove these.
std::tuple<char, bool, bool, uint64_t> form_of(const Step& step) {
  if (const auto* launch = step.as<journal::LaunchWork>())
    return {'l', false, false, launch->parameters.size()};
  if (const auto* copy = step.as<journal::CopyWork>())
    return {'c', copy->source.allocation.has_value(), copy->target.allocation.has_value(),
            copy->payload.size()};
  if (step.marker == nullptr) return {'f', false, true, 0};
  return {'m', step.marker->place.allocation && !step.marker->value.empty(), false,
          step.marker->value.size()};
}

bool repeats(const Step& one, const Step& other) {
  return one.signature == other.signature && form_of(one) == form_of(other);
}

bool alike(const Steps& one, const Steps& other) {
  return std::ranges::equal(one, other, [](const Step* a, const Step* b) { return repeats(*a, *b); });
}

/// The steps of each stream, and the markers, as lanes in an order that thread timing does not affect.
std::vector<Steps> lanes_of(const Call& call) {
  std::map<uint64_t, size_t> positions;
  std::vector<Steps> lanes;
  for (const Step& step : call.steps) {
    const auto [position, added] =
        positions.emplace(step.work != nullptr ? step.submission->stream : 0, lanes.size());
    if (added) lanes.emplace_back();
    lanes[position->second].push_back(&step);
  }
  std::ranges::stable_sort(lanes, [](const Steps& one, const Steps& other) {
    return std::ranges::lexicographical_compare(one, other, {}, &Step::signature, &Step::signature);
  });
  return lanes;
}

/// The counterpart in `call` of each of `model`'s steps, if it repeats them.
std::optional<Steps> repetition(const Call& model, const Call& call) {
  Steps steps = steps_of(call);
  if (alike(steps_of(model), steps)) return steps;
  const std::vector<Steps> model_lanes = lanes_of(model);
  const std::vector<Steps> lanes = lanes_of(call);
  if (!std::ranges::equal(model_lanes, lanes, alike)) return std::nullopt;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    for (size_t i = 0; i < lanes[lane].size(); ++i)
      steps[model_lanes[lane][i] - model.steps.data()] = lanes[lane][i];
  }
  return steps;
}

/// One-off work comes before the steady work that it prepares, so like steps are paired from the end.
Steps best_effort(const Call& model, const Call& call) {
  std::map<std::string_view, Steps> by_signature;
  for (const Step& step : call.steps) by_signature[step.signature].push_back(&step);
  Steps steps(model.steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    Steps& candidates = by_signature[model.steps[i].signature];
    if (candidates.empty()) continue;
    steps[i] = candidates.back();
    candidates.pop_back();
  }
  return steps;
}

/// The download that the host saw last before `end`, which is likely what it branched on.
std::string steering_download(const Call& call, size_t end) {
  for (const Step& step : std::span{call.steps}.first(end) | std::views::reverse) {
    const auto* copy = step.as<journal::CopyWork>();
    if (copy != nullptr && !copy->target.allocation)
      return "; before that the host reads " + describe_step(call, step);
  }
  return {};
}

Error difference(const RegionCalls& region, const Call& model, const Call& call) {
  const auto at =
      static_cast<size_t>(std::ranges::mismatch(model.steps, call.steps, repeats).in1 - model.steps.begin());
  const auto step = [&](const Call& which) {
    return at < which.steps.size() ? describe_step(which, which.steps[at]) : "nothing more";
  };
  return refusal(region.name,
                 formatted("operations differ between calls: where call {} has {}, call {} has {}{}",
                           model.number, step(model), call.number, step(call), steering_download(call, at)),
                 kBranchRemedy);
}

/// A call that was not kept has only signatures, so other threads' work in it cannot be told from the
/// region's. It must hold all the region's work, and the marking thread must do no more.
void check_summary(const Series& series, const journal::CallSummary& summary) {
  std::multiset<std::string_view> expected;
  const Call& captured = series.captured();
  for (const Step& step : captured.steps) {
    if (step.work != nullptr && !step.submission->logging) expected.insert(step.signature);
  }
  const auto refuse = [&](const std::string& what) {
    return series.refuse(formatted("operations differ between calls: call {} {}, unlike call {}",
                                   summary.number, what, captured.number),
                         kBranchRemedy);
  };
  const auto accounts_for = [&](const std::string& signature) {
    const auto found = expected.find(signature);
    if (found == expected.end()) return false;
    expected.erase(found);
    return true;
  };
  for (const std::string& signature : summary.own) {
    if (!accounts_for(signature) && !captured.superseded.contains(signature))
      throw refuse("has " + signature);
  }
  for (const std::string& signature : summary.others) accounts_for(signature);
  if (!expected.empty()) throw refuse(formatted("lacks {}", *expected.begin()));
}

void require_enough_calls(const RegionCalls& region) {
  if (region.calls.size() >= 2) return;
  const std::string unclosed =
      region.unfinished == 0 ? "" : formatted(", and {} never closed", counted(region.unfinished, "call"));
  throw refusal(region.name,
                formatted("there is nothing to check against: {} kept{}",
                          counted(region.calls.size(), "call was", "calls were"), unclosed),
                "run the region at least twice with different inputs, beyond any --skip, and close each call "
                "with `leapp_end` or `output_tensors`");
}

}  // namespace

std::string Series::describe(size_t step) const { return describe_step(captured(), captured().steps[step]); }

Error Series::refuse(std::string cause, std::string remedy) const {
  return refusal(region.name, std::move(cause), std::move(remedy));
}

Series line_up(const Journal& journal, const RegionCalls& region) {
  require_enough_calls(region);
  const std::vector<Call>& calls = region.calls;
  Series series{journal, region};
  while (series.first_steady + 2 < calls.size() &&
         !repetition(calls[series.first_steady], calls[series.first_steady + 1])) {
    ++series.first_steady;
  }
  // One-off work may use anything: only what it leaves behind matters, and the proof checks that.
  for (const Call& call : std::span{calls}.subspan(std::max<size_t>(series.first_steady, 1))) {
    if (call.unmodelled.empty()) continue;
    const journal::Unmodelled& use = *call.unmodelled.front();
    throw series.refuse(
        formatted("call {} uses {}{}, which is not modelled", call.number, use.what, at_site(use.site)),
        "move that out of the region, or do the same with kernels and copies on device memory");
  }
  for (size_t i = series.first_steady + 1; i < calls.size(); ++i) {
    if (!repetition(calls[i - 1], calls[i])) throw difference(region, calls[i - 1], calls[i]);
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    // Calls that each repeat the one before, now in order and now by lanes, need not all repeat the last.
    std::optional<Steps> steps =
        i < series.first_steady ? best_effort(calls.back(), calls[i]) : repetition(calls.back(), calls[i]);
    if (!steps) throw difference(region, calls[i], calls.back());
    series.counterparts.push_back(std::move(*steps));
  }
  for (const journal::CallSummary* summary : region.summaries) {
    if (summary->number > calls[series.first_steady].number) check_summary(series, *summary);
  }
  return series;
}

}  // namespace leapp::recover
