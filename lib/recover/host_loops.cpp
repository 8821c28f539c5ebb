#include "recover/host_loops.h"

#include <algorithm>
#include <set>

namespace leapp::recover {
namespace {

using FlagPlace = std::pair<AllocationId, int64_t>;

/// Where the step downloads from, if it may be a test, and no marker says that it is one already.
std::optional<FlagPlace> unmarked_flag(const FlowSteps& steps, size_t index) {
  const journal::WatchedStep& step = steps[index].outline;
  if (!may_download_flag(step) || !step.downloaded || step.incidental) return std::nullopt;
  if (index + 1 < steps.size()) {
    const std::optional<journal::ControlMarker>& next = steps[index + 1].outline.control;
    if (next && next->kind != journal::ControlKind::kEndIf) return std::nullopt;
  }
  return FlagPlace{step.places.front().owner, step.places.front().offset_bytes};
}

std::string key_of(const FlowSteps& steps, size_t index) {
  return (index > 0 ? *steps[index - 1].outline.signature : "") + "\n" + *steps[index].outline.signature;
}

bool is_set(const FlowStep& download) { return download.outline.downloaded.value_or(0) != 0; }

}  // namespace

LoopRules guess_loop_rules(std::span<const FlowSteps> calls) {
  LoopRules rules;
  std::set<std::string> contradicted;
  for (const FlowSteps& steps : calls) {
    std::map<FlagPlace, std::vector<size_t>> downloads;
    for (size_t index = 0; index < steps.size(); ++index) {
      if (const std::optional<FlagPlace> place = unmarked_flag(steps, index))
        downloads[*place].push_back(index);
    }
    for (const auto& [place, indices] : downloads) {
      const bool until = is_set(steps[indices.back()]);  // the last value ended a loop
      bool running = false;
      for (const size_t index : indices) {
        const bool goes_on = is_set(steps[index]) != until;
        if (!std::exchange(running, goes_on) && goes_on &&
            rules.emplace(key_of(steps, index), until).first->second != until)
          contradicted.insert(key_of(steps, index));
      }
    }
  }
  std::erase_if(rules, [&](const auto& rule) { return contradicted.contains(rule.first); });
  return rules;
}

FlowSteps mark_loops(FlowSteps steps, const LoopRules& rules) {
  if (rules.empty()) return steps;
  std::map<size_t, journal::ControlMarker> markers;
  std::vector<std::pair<FlagPlace, bool>> open;  // each loop's flag and rule
  for (size_t index = 0; index < steps.size(); ++index) {
    const std::optional<FlagPlace> place = unmarked_flag(steps, index);
    if (!place) continue;
    if (open.empty() || open.back().first != *place) {
      const auto rule = rules.find(key_of(steps, index));
      if (rule == rules.end()) continue;
      open.emplace_back(*place, rule->second);
    }
    // No marker of a program can have a name that starts with a null character.
    const std::string name = '\0' + std::to_string(open.size());
    const bool taken = is_set(steps[index]) != open.back().second;
    markers[index] = {journal::ControlKind::kWhile, name, taken};
    if (!taken) open.pop_back();
  }
  FlowSteps marked;
  marked.reserve(steps.size() + markers.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    marked.push_back(std::move(steps[index]));
    if (markers.contains(index))
      marked.push_back({.outline = {.kind = journal::WatchedKind::kControl, .control = markers.at(index)},
                        .steering = {.inferred = true}});
  }
  return marked;
}

}  // namespace leapp::recover
