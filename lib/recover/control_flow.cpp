#include "recover/control_flow.h"

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "base/text.h"
#include "journal/watch.h"
#include "recover/alignment.h"
#include "recover/borrowing.h"
#include "recover/host_loops.h"
#include "recover/refusal.h"

namespace leapp::recover {

/// What is kept of a region's kept calls, for its watched calls to be compared with.
struct RegionFlow {
  LoopRules rules;
  FlowSteps captured;  ///< Each `recorded` is one of `captured_steps`.
  std::vector<RecordedStep> captured_steps;
  std::set<std::string> signatures;  ///< Of the captured call's steps.
};

namespace {

using journal::WatchedCall;

Error refuse(const RegionCalls& region, uint64_t call, const FlowProblem& problem) {
  return refusal(region.name, formatted("in call {}, {}", call, problem.cause), problem.remedy);
}

bool is_control(const FlowStep& step) { return step.outline.control.has_value(); }

/// Whether the calls have a control marker, or download from one place more than once.
bool may_have_control_flow(const RegionCalls& region) {
  return std::ranges::any_of(region.calls, [](const Call& call) {
    std::set<uint64_t> sources;
    const auto repeats = [&](const RecordedStep& step) {
      return step.download() != nullptr && !sources.insert(step.download()->source.address).second;
    };
    const auto is_marker = [](const journal::Event& event) {
      return std::holds_alternative<journal::ControlMarker>(event);
    };
    return std::ranges::any_of(call.events, is_marker) || std::ranges::any_of(call.steps, repeats);
  });
}

/// The call's steps, with its control markers among them.
FlowSteps flow_steps_of(const Journal& journal, const Call& call) {
  FlowSteps steps;
  auto next = call.steps.begin();
  for (const journal::Event& event : call.events) {
    if (const auto* marker = std::get_if<journal::ControlMarker>(&event))
      steps.push_back({.outline = {.kind = journal::WatchedKind::kControl, .control = *marker}});
    const auto is_of_event = [&](const RecordedStep& step) {
      return step.work != nullptr ? step.submission == std::get_if<journal::Submission>(&event)
                                  : step.marker == marker_in(event);
    };
    for (; next != call.steps.end() && is_of_event(*next); ++next)
      steps.push_back({outline_of(journal, *next), &*next, &call, next->reached()});
  }
  return steps;
}

/// Some frameworks issue their work from a thread of their own, so work that the kept calls have too is not
/// incidental.
FlowSteps flow_steps_of(const WatchedCall& call, const std::set<std::string>& familiar) {
  FlowSteps steps;
  for (const journal::WatchedStep& step : call.steps) {
    FlowStep& added = steps.emplace_back(FlowStep{step});
    added.outline.incidental = step.incidental && !familiar.contains(step.signature);
  }
  return steps;
}

std::span<const journal::WatchedCallSource> watched_calls(const Journal& journal, const RegionCalls& region) {
  const auto watch = journal.watches.find(region.name);
  if (watch == journal.watches.end()) return {};
  return watch->second.calls;
}

/// Whether calls download different numbers of flags. If not, guards serve, and assume less than a loop does.
/// An incidental download of a watched call may be logging, or come from a framework's own thread.
bool trips_vary(const Journal& journal, const RegionCalls& region, std::span<const FlowSteps> kept,
                const RegionFlow& flow) {
  const auto count = [](const FlowSteps& steps) {
    return std::ranges::count_if(steps, [](const FlowStep& step) {
      return may_download_flag(step.outline) && !step.outline.incidental;
    });
  };
  const ptrdiff_t usual = count(kept.back());
  return std::ranges::any_of(kept.subspan(kept.size() > 2 ? 1 : 0),
                             [&](const FlowSteps& steps) { return count(steps) != usual; }) ||
         std::ranges::any_of(watched_calls(journal, region), [&](const journal::WatchedCallSource& source) {
           const WatchedCall call = source();
           return count(flow_steps_of(call, flow.signatures)) != usual &&
                  count(flow_steps_of(call, {})) != usual;
         });
}

/// Returns a tree for each call, with every side that any call ran.
std::vector<FlowSteps> complete_trees(Journal& journal, const RegionCalls& region,
                                      std::span<const FlowSteps> steps, const LoopRules& rules) {
  std::vector<FlowSteps> trees;
  const Call* call = nullptr;
  try {
    BodyAllocations bodies;
    for (size_t index = 0; index < steps.size(); ++index) {
      call = &region.calls[index];
      trees.push_back(parse_flow(journal, mark_loops(steps[index], rules), call->first_fresh,
                                 index == 0 ? nullptr : &bodies));
    }
    const std::vector<FlowSteps> own = trees;
    for (size_t index = 0; index < trees.size(); ++index) {
      call = &region.calls[index];
      BorrowedTemporaries temporaries{journal};
      for (bool grew = true; std::exchange(grew, false);) {
        for (size_t lender = own.size(); lender-- > 0;) {
          const Call& lending = region.calls[lender];
          grew |= borrow_sides(journal, trees[index], own[lender], lending.first_fresh, [&](AllocationId id) {
            return is_fresh(journal, lending, id) && lender != index ? temporaries.stand_in_for(id) : id;
          });
        }
      }
    }
  } catch (const FlowProblem& problem) {
    throw refuse(region, call->number, problem);
  }
  return trees;
}

/// Returns nothing unless the rules explain why the calls differ.
std::optional<std::vector<FlowSteps>> try_rules(Journal& journal, const RegionCalls& region,
                                                std::span<const FlowSteps> steps, const RegionFlow& flow) {
  if (flow.rules.empty() || !trips_vary(journal, region, steps, flow)) return std::nullopt;
  try {
    std::vector<FlowSteps> trees = complete_trees(journal, region, steps, flow.rules);
    const auto signatures = [](const FlowSteps& tree) {
      std::multiset<std::string> all;
      for_each_step(tree,
                    [&](const FlowStep& step, journal::Nesting) { all.insert(step.outline.signature); });
      return all;
    };
    if (signatures(trees.back()) == signatures(trees[trees.size() - 2])) return trees;
  } catch (const Error& error) {
    log(LogLevel::kInfo, "the host's downloads do not steer a loop: " + error.problem().cause);
  }
  return std::nullopt;
}

/// Sets `never_repeated` in the captured call's tree, for the bodies whose runs could not be compared with
/// each other.
void note_single_runs(const Journal& journal, const RegionCalls& region, std::span<const FlowSteps> kept,
                      const RegionFlow& flow, FlowSteps& captured) {
  std::map<std::pair<std::string, size_t>, uint64_t> runs;
  const auto count = [&](FlowSteps steps, AllocationId first_fresh) {
    try {
      for_each_step(parse_flow(journal, mark_loops(std::move(steps), flow.rules), first_fresh, nullptr),
                    [&](const FlowStep& step, journal::Nesting) {
                      for (size_t side = 0; side < step.sides.size(); ++side) {
                        uint64_t& total = runs[{step.outline.signature, side}];
                        const bool loops = step.decision == journal::DecisionKind::kWhile;
                        total = loops ? std::max(total, step.steering.most_trips)
                                      : total + (step.sides[side] ? 1 : 0);
                      }
                    });
    } catch (const FlowProblem&) {  // NOLINT(bugprone-empty-catch): `roll_watched_call` refuses that call
    }
  };
  for (size_t call = 0; call < kept.size(); ++call) count(kept[call], region.calls[call].first_fresh);
  for (const journal::WatchedCallSource& source : watched_calls(journal, region)) {
    const WatchedCall call = source();
    count(flow_steps_of(call, flow.signatures), call.first_fresh);
  }
  for_each_pair(captured, captured, [&](FlowStep& step, const FlowStep&) {
    for (size_t side = 0; side < step.sides.size(); ++side) {
      const std::optional<FlowSteps>& body = step.sides[side];
      step.steering.never_repeated |= body && !body->empty() && runs[{step.outline.signature, side}] == 1;
    }
  });
}

/// Points each step of the tree at the step that was made of it.
void point_at(FlowSteps& steps, const RecordedStep*& made) {
  for (FlowStep& step : steps) {
    step.recorded = made++;
    for (std::optional<FlowSteps>& side : step.sides) {
      if (side) point_at(*side, made);
    }
  }
}

}  // namespace

bool roll_control_flow(Journal& journal, RegionCalls& region) {
  if (region.calls.size() < 2 || !may_have_control_flow(region)) return false;
  const auto flow = std::make_shared<RegionFlow>();
  std::vector<FlowSteps> steps;
  steps.reserve(region.calls.size());
  for (const Call& call : region.calls) {
    steps.push_back(flow_steps_of(journal, call));
    for (const RecordedStep& step : call.steps) flow->signatures.insert(step.signature);
  }
  flow->rules = guess_loop_rules(steps);
  std::optional<std::vector<FlowSteps>> trees = try_rules(journal, region, steps, *flow);
  if (!trees) {
    flow->rules.clear();
    if (std::ranges::none_of(steps | std::views::join, is_control)) return false;
    trees = complete_trees(journal, region, steps, {});
  }
  note_single_runs(journal, region, steps, *flow, trees->back());
  replace_steps(journal, region, *trees);
  flow->captured = std::move(trees->back());
  flow->captured_steps = region.calls.back().steps;
  const RecordedStep* made = flow->captured_steps.data();
  point_at(flow->captured, made);
  region.flow = flow;
  return true;
}

std::optional<RolledCall> roll_watched_call(const Journal& journal, const RegionCalls& region,
                                            const WatchedCall& call) try {
  const auto has_marker = [](const journal::WatchedStep& step) { return step.control.has_value(); };
  if (!region.flow && std::ranges::none_of(call.steps, has_marker)) return std::nullopt;
  const RegionFlow none;
  const RegionFlow& flow = region.flow ? *region.flow : none;
  BodyAllocations bodies;
  FlowSteps tree = parse_flow(journal, mark_loops(flow_steps_of(call, flow.signatures), flow.rules),
                              call.first_fresh, &bodies);
  RolledCall rolled{call};
  for_each_pair(tree, flow.captured, [&](FlowStep& watched, const FlowStep& kept) {
    require_same_rule(watched, kept);
    for (size_t side = 0; side < kept.sides.size(); ++side) {
      std::optional<FlowSteps>& ran = watched.sides[side];
      const std::optional<FlowSteps>& recorded = kept.sides[side];
      if (recorded && !ran)
        for_each_step(*recorded, [&](const FlowStep& step, journal::Nesting) {
          rolled.absent.insert(step.recorded->work);
        });
      if (recorded || !ran) continue;
      rolled.unrecorded = kept.outline.signature;
      ran.reset();
    }
  });
  rolled.call.steps.clear();
  for_each_step(tree, [&](const FlowStep& step, journal::Nesting) {
    for (const Bytes& parameters : step.other_trips)
      rolled.other_trips.emplace(rolled.call.steps.size(), step.outline)->second.bytes = parameters;
    rolled.call.steps.push_back(step.outline);
  });
  return rolled;
} catch (const FlowProblem& problem) {
  throw refuse(region, call.number, problem);
}

}  // namespace leapp::recover
