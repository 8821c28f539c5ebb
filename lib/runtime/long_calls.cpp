#include "runtime/long_calls.h"

#include <charconv>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "program/traversal.h"

namespace leapp {
namespace {

uint64_t most_graph_nodes() {
  constexpr uint64_t kDefault = 32'768;
  const char* variable = std::getenv("LEAPP_MOST_GRAPH_NODES");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) return kDefault;
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error == std::errc{} && end == text.end()) return count;
  throw Error{{.summary = "cannot use LEAPP_MOST_GRAPH_NODES",
               .cause = formatted("'{}' is not a whole number", text),
               .remedy = "set it to a number of operations such as 200000, or unset it"}};
}

/// Calls `visit` with each condition that the step sets or follows.
template <typename Visit>
void for_each_condition(const LoweredCall& call, const CallStep& step, Visit visit) {
  const Operation* operation = operation_of(call.program(), step);
  if (operation == nullptr) return;
  for_each_buffer(*operation, [&](BufferId id) {
    if (call.storage.is_condition(id)) visit(id);
  });
}

}  // namespace

bool is_long_call(const LoweredCall& call) { return call.launches.size() > most_graph_nodes(); }

Schedule for_one_stream(Schedule schedule) {
  schedule.lanes = 1;
  schedule.prefetch = false;
  return schedule;
}

std::vector<StepRun> divide_long_call(const LoweredCall& call, std::span<const CallStep> steps,
                                      size_t begin) {
  std::map<BufferId, size_t> last_users;
  for (size_t position = begin; position < steps.size(); ++position)
    for_each_condition(call, steps[position], [&](BufferId id) { last_users[id] = position; });
  std::vector<StepRun> runs;
  size_t graph_end = 0;
  for (size_t position = begin; position < steps.size(); ++position) {
    for_each_condition(call, steps[position],
                       [&](BufferId id) { graph_end = std::max(graph_end, last_users.at(id) + 1); });
    const Operation* operation = operation_of(call.program(), steps[position]);
    const bool needs_graph =
        position < graph_end ||
        (operation != nullptr && (traits_of(call.program(), operation->action).has_blocks ||
                                  !call.launch_of(*operation).bindings.empty()));
    if (runs.empty() || runs.back().needs_graph != needs_graph)
      runs.push_back({position, position, needs_graph});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace leapp
