#include "runtime/stepwise_control.h"

#include <algorithm>

#include "runtime/argument_nodes.h"
#include "runtime/conditional_nodes.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "follow a loop or a branch";

uint64_t read_flag(const LoweredCall& call, const Flag& flag, CUstream stream) {
  uint64_t value = 0;
  check(driver().cuMemcpyDtoHAsync(&value, call.storage.address(flag.address), flag.size_bytes, stream),
        kAction);
  check(driver().cuStreamSynchronize(stream), kAction);
  return value;
}

bool follow_block(const LoweredCall& call, const Block& block, CUstream stream, const IssueOperation& issue) {
  return std::ranges::all_of(
      block.operations, [&](const Operation& each) { return follow_control(call, each, stream, issue); });
}

bool follow_while(const LoweredCall& call, const While& loop, CUstream stream, const IssueOperation& issue) {
  // The host counts the trips itself, so the counter holds only what the body adds.
  if (loop.limit)
    check(driver().cuMemsetD8Async(call.storage.address(loop.limit->counter), 0, sizeof(uint64_t), stream),
          kAction);
  for (uint64_t trips = 0; (read_flag(call, loop.flag, stream) == 0) == loop.until; ++trips) {
    if (loop.limit &&
        trips + read_flag(call, {loop.limit->counter, sizeof(uint64_t)}, stream) >= loop.limit->most_trips)
      break;
    if (!follow_block(call, loop.body, stream, issue)) return false;
  }
  return true;
}

}  // namespace

bool follow_control(const LoweredCall& call, const Operation& operation, CUstream stream,
                    const IssueOperation& issue) {
  if (const auto* loop = std::get_if<While>(&operation.action))
    return follow_while(call, *loop, stream, issue);
  const auto* branch = std::get_if<Branch>(&operation.action);
  if (branch == nullptr) return issue(operation);
  const uint64_t value = read_flag(call, branch->flag, stream);
  const uint64_t side = branch->by_index ? value : apply_rule(FlagRule::kIsZero, value);
  return side >= branch->sides.size() || follow_block(call, branch->sides[side], stream, issue);
}

// The driver lets a graph that is running be destroyed.
CUresult issue_alone(const LoweredCall& call, const DriverLaunch& launch, CUstream stream) {
  if (!launch.bindings.empty()) return issue_alone(call, with_present_arguments(launch, stream), stream);
  if (launch.conditions.empty()) return issue_launch(launch, stream);
  const Graph graph = make_graph();
  ConditionalNodes{call, kInOrder, graph.get()}.add_through_memory(launch);
  CUgraphExec executable = nullptr;
  const CUresult instantiated = driver().cuGraphInstantiate(&executable, graph.get(), 0);
  const ExecutableGraph owned{executable};
  return instantiated != CUDA_SUCCESS ? instantiated : driver().cuGraphLaunch(executable, stream);
}

}  // namespace leapp
