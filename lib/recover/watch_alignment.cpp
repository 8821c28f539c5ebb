#include "recover/watch_alignment.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "recover/refusal.h"

namespace leapp::recover {
namespace {

using Steps = std::vector<const WatchedStep*>;

constexpr size_t kMostPairingsTried = 200;

std::vector<size_t> expected_steps(const ExpectedSteps& wanted) {
  const Call& captured = wanted.captured;
  std::vector<size_t> steps;
  for (size_t i = 0; i < captured.steps.size(); ++i) {
    const journal::Work* work = captured.steps[i].work;
    if (work != nullptr ? !wanted.absent.contains(work) : wanted.marked) steps.push_back(i);
  }
  return steps;
}

/// Some steps of the captured call, which must occur in order among some steps of the watched call.
class Lane {
 public:
  /// Pairs each expected step as early as possible. Returns nothing if the steps do not occur.
  static std::optional<Lane> pair_up(const Call& captured, std::vector<size_t> expected, Steps steps) {
    Lane lane{captured, std::move(expected), std::move(steps)};
    size_t position = lane.steps_.size();
    for (size_t i = lane.expected_.size(); i-- > 0;) {
      while (position > 0 && !lane.matches(i, position - 1)) --position;
      if (position == 0) return std::nullopt;
      lane.latest_[i] = --position;
    }
    lane.choose_from(0, 0);
    return lane;
  }

  /// The last expected step, no later than `limit`, that could be paired with a later step than it is.
  std::optional<size_t> last_movable(size_t limit) const {
    for (size_t i = expected_.size(); i-- > 0;) {
      if (expected_[i] <= limit && chosen_[i] < latest_[i]) return expected_[i];
    }
    return std::nullopt;
  }

  /// Pairs a step that `last_movable` returned with its next candidate, and the later steps as early as
  /// possible.
  void move_on(size_t step) {
    const auto i = static_cast<size_t>(std::ranges::lower_bound(expected_, step) - expected_.begin());
    choose_from(i, chosen_[i] + 1);
  }

  void choose_latest() { chosen_ = latest_; }

  void add_to(WatchedCounterparts& counterparts) const {
    for (size_t i = 0; i < expected_.size(); ++i) counterparts[expected_[i]] = steps_[chosen_[i]];
  }

 private:
  Lane(const Call& captured, std::vector<size_t> expected, Steps steps)
      : captured_(&captured),
        expected_(std::move(expected)),
        steps_(std::move(steps)),
        chosen_(expected_.size()),
        latest_(expected_.size()) {}

  bool matches(size_t i, size_t position) const {
    const RecordedStep& step = captured_->steps[expected_[i]];
    const WatchedStep& candidate = *steps_[position];
    if (step.signature != candidate.signature) return false;
    // A signature is only text, and later stages rely on the size of a launch's parameters.
    const auto* launch = step.as<journal::LaunchWork>();
    return launch == nullptr || launch->parameters.size() == candidate.bytes.size();
  }

  void choose_from(size_t first, size_t position) {
    for (size_t i = first; i < expected_.size(); ++i) {
      while (!matches(i, position)) ++position;
      chosen_[i] = position++;
    }
  }

  const Call* captured_;
  std::vector<size_t> expected_;  ///< Indices into the captured call's steps, ascending.
  Steps steps_;
  std::vector<size_t> chosen_;  ///< For each expected step, a position in `steps_`.
  std::vector<size_t> latest_;  ///< The last position that leaves room for the expected steps after it.
};

using Lanes = std::vector<Lane>;

/// Makes a lane of each stream, and one of the markers. A program may create its streams anew in each call,
/// so a stream that the watched call lacks is paired with any other that has its work.
std::optional<Lanes> lanes_by_stream(const ExpectedSteps& wanted, const WatchedCall& call) {
  const Call& captured = wanted.captured;
  std::map<uint64_t, std::vector<size_t>> expected;
  for (const size_t i : expected_steps(wanted))
    expected[captured.steps[i].work != nullptr ? captured.steps[i].submission->stream : 0].push_back(i);
  std::map<uint64_t, Steps> unpaired;
  for (const WatchedStep& step : call.steps) unpaired[step.stream].push_back(&step);
  Lanes lanes;
  const auto take = [&](const std::vector<size_t>& steps, uint64_t stream) {
    std::optional<Lane> lane = Lane::pair_up(captured, steps, unpaired.at(stream));
    if (!lane) return false;
    lanes.push_back(std::move(*lane));
    unpaired.erase(stream);
    return true;
  };
  // The longest come first, because a short list of steps may also occur within a longer one.
  std::multimap<size_t, const std::vector<size_t>*, std::greater<>> moved;
  for (const auto& [stream, steps] : expected) {
    if (!unpaired.contains(stream) || !take(steps, stream)) moved.emplace(steps.size(), &steps);
  }
  for (const auto& [size, steps] : moved) {
    auto candidate = unpaired.begin();
    while (candidate != unpaired.end() && !take(*steps, candidate->first)) ++candidate;
  }
  return lanes.size() == expected.size() ? std::optional{std::move(lanes)} : std::nullopt;
}

WatchedCounterparts counterparts_of(const Call& captured, const Lanes& lanes) {
  WatchedCounterparts counterparts(captured.steps.size());
  for (const Lane& lane : lanes) lane.add_to(counterparts);
  return counterparts;
}

/// Backtracks from each failure to the nearest step before it that has another candidate.
std::optional<WatchedCounterparts> search(const Call& captured, Lanes lanes, const PairingJudge& judge) {
  for (size_t tried = 0; tried < kMostPairingsTried; ++tried) {
    WatchedCounterparts counterparts = counterparts_of(captured, lanes);
    const std::optional<size_t> failed = judge(counterparts);
    if (!failed) return counterparts;
    const auto movable = [&](const Lane& lane) { return lane.last_movable(*failed); };
    const auto lane = std::ranges::max_element(lanes, {}, movable);
    if (lane == lanes.end() || !movable(*lane)) break;
    lane->move_on(*movable(*lane));
  }
  for (Lane& lane : lanes) lane.choose_latest();
  WatchedCounterparts latest = counterparts_of(captured, lanes);
  return judge(latest) ? std::nullopt : std::optional{std::move(latest)};
}

}  // namespace

std::optional<WatchedCounterparts> align_watched_call(const ExpectedSteps& wanted, const WatchedCall& call,
                                                      const PairingJudge& judge) {
  const Call& captured = wanted.captured;
  std::vector<Lanes> plans;
  if (std::optional<Lanes> lanes = lanes_by_stream(wanted, call)) plans.push_back(std::move(*lanes));
  // Work that is issued in the same order repeats the captured call on whichever streams it runs.
  if (std::optional<Lane> whole = Lane::pair_up(captured, expected_steps(wanted), addresses_of(call.steps)))
    plans.push_back({std::move(*whole)});
  for (const Lanes& lanes : plans) {
    if (std::optional<WatchedCounterparts> accepted = search(captured, lanes, judge)) return accepted;
  }
  return plans.empty() ? std::nullopt : std::optional{counterparts_of(captured, plans.front())};
}

std::string describe_misalignment(const ExpectedSteps& wanted, const WatchedCall& call) {
  const Call& captured = wanted.captured;
  std::multimap<std::string_view, const WatchedStep*> unpaired;
  for (const WatchedStep& step : call.steps) unpaired.emplace(*step.signature, &step);
  const RecordedStep* missing = nullptr;
  for (const size_t i : expected_steps(wanted)) {
    const auto found = unpaired.lower_bound(*captured.steps[i].signature);
    if (found != unpaired.end() && found->first == *captured.steps[i].signature) {
      unpaired.erase(found);
    } else if (missing == nullptr) {
      missing = &captured.steps[i];
    }
  }
  if (missing == nullptr) return formatted("does the work of call {} in another order", captured.number);
  const WatchedStep* instead = nullptr;
  for (const auto& [signature, step] : unpaired) {
    if (step->incidental || is_marker(*step) != (missing->work == nullptr) ||
        captured.superseded.contains(step->signature))
      continue;
    if (instead == nullptr || step < instead) instead = step;
  }
  const std::string expected = describe_step(captured, *missing);
  return instead != nullptr
             ? formatted("has {}, where call {} has {}", describe_step(*instead), captured.number, expected)
             : formatted("lacks {}, unlike call {}", expected, captured.number);
}

bool is_cut_short(const ExpectedSteps& wanted, const WatchedCall& call) {
  const Call& captured = wanted.captured;
  const std::vector<size_t> expected = expected_steps(wanted);
  size_t done = 0;
  for (const WatchedStep& step : call.steps) {
    if (done < expected.size() && step.signature == captured.steps[expected[done]].signature) {
      ++done;
    } else if (!step.incidental && step.kind != WatchedKind::kPortOut &&
               step.kind != WatchedKind::kDownload && !captured.superseded.contains(step.signature)) {
      return false;
    }
  }
  return std::ranges::any_of(expected | std::views::drop(done), [&](size_t i) {
    const journal::PortMarker* marker = captured.steps[i].marker;
    if (!wanted.marked) return true;
    return marker != nullptr && marker->role == journal::MarkerRole::kOutput &&
           std::ranges::count(call.steps, captured.steps[i].signature, &WatchedStep::signature) == 0;
  });
}

Steps addresses_of(const std::vector<WatchedStep>& steps) {
  Steps addresses;
  addresses.reserve(steps.size());
  for (const WatchedStep& step : steps) addresses.push_back(&step);
  return addresses;
}

std::string describe_step(const WatchedStep& step) {
  return is_marker(step) ? "the marker of " + *step.signature : *step.signature + at_site(step.site);
}

}  // namespace leapp::recover
