#include "runtime/conditional_nodes.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "program/traversal.h"
#include "runtime/argument_nodes.h"
#include "runtime/block_schedule.h"
#include "runtime/merged_transfers.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "add a loop or a branch to a graph";

/// Earlier drivers have no switch node, and no second body in an if node.
constexpr uint32_t kFirstDriverWithSides = 12080;

std::vector<CUgraphNode> nodes_of(std::span<const Dependency> edges) {
  std::vector<CUgraphNode> nodes(edges.size());
  std::ranges::transform(edges, nodes.begin(), &Dependency::node);
  return nodes;
}

/// The branches that take their flag for an index, and so become switch nodes.
std::vector<const Branch*> switches_of(const Region& region) {
  std::vector<const Branch*> switches;
  for (const Operation* operation : all_operations(region.call)) {
    const auto* branch = std::get_if<Branch>(&operation->action);
    if (branch != nullptr && branch->by_index) switches.push_back(branch);
  }
  return switches;
}

/// The number of sides of the branch that takes the condition for an index, or 0 if there is no such branch.
uint32_t indexed_sides(const Region& region, BufferId condition) {
  for (const Branch* branch : switches_of(region)) {
    if (branch->flag.address.buffer == condition) return branch->sides.size();
  }
  return 0;
}

}  // namespace

void require_conditional_nodes(const Region& region, const Device& device) {
  if (device.driver_version >= kFirstDriverWithSides || switches_of(region).empty()) return;
  throw Error{
      {.code = ExitCode::kNoGpu,
       .summary = formatted("cannot run '{}' with this driver", region.name),
       .cause = formatted("it has a switch node, which needs a driver for CUDA {}, and this one is "
                          "for CUDA {}",
                          cuda_version_text(kFirstDriverWithSides), cuda_version_text(device.driver_version)),
       .remedy = "upgrade the NVIDIA driver, or use if nodes in the program and trace it again"}};
}

std::vector<CUgraphNode> add_steps(std::span<const CallStep> steps, size_t begin,
                                   std::span<const CUgraphNode> after, const AddStep& add) {
  std::vector<CUgraphNode> nodes;
  std::vector<bool> followed(steps.size() - begin);
  std::vector<Dependency> edges;
  for (size_t position = begin; position < steps.size(); ++position) {
    edges.clear();
    for (const size_t earlier : steps[position].after) {
      if (earlier < begin) continue;
      followed[earlier - begin] = true;
      const bool early = steps[position].starts_during == earlier;
      edges.insert(early ? edges.begin() : edges.end(),
                   {nodes[earlier - begin], early, early && steps[position].needs_no_release});
    }
    if (edges.empty()) {
      for (CUgraphNode node : after) edges.push_back({node});
    }
    nodes.push_back(add(position, edges));
  }
  std::vector<CUgraphNode> last;
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!followed[index]) last.push_back(nodes[index]);
  }
  return last;
}

// A handle may steer a node of its own graph or of any body in that, so all handles belong to the root.
CUgraphConditionalHandle ConditionalNodes::new_handle(unsigned int initial) {
  CUgraphConditionalHandle handle = 0;
  check(driver().cuGraphConditionalHandleCreate(&handle, root_, call_.model.context().get(), initial,
                                                CU_GRAPH_COND_ASSIGN_DEFAULT),
        kAction);
  without_node_.insert(handle);
  return handle;
}

CUgraphConditionalHandle ConditionalNodes::handle_of(BufferId condition) {
  const auto [entry, added] = handles_.try_emplace(condition);
  if (added) entry->second = new_handle();
  return entry->second;
}

void ConditionalNodes::put_handles(DriverLaunch& launch) {
  for (const Relocation& word : launch.conditions)
    store(launch.parameters, word.at, handle_of(word.target.buffer));
}

ConditionalNodes::Conditional ConditionalNodes::add_conditional(CUgraphConditionalHandle handle,
                                                                CUgraphConditionalNodeType type,
                                                                size_t body_count, CUgraph graph,
                                                                std::span<const CUgraphNode> after) {
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  parameters.conditional = {.handle = handle,
                            .type = type,
                            .size = static_cast<unsigned>(body_count),
                            .ctx = call_.model.context().get()};
  Conditional added;
  check(driver().cuGraphAddNode(&added.node, graph, after.data(), nullptr, after.size(), &parameters),
        kAction);
  added.bodies.assign(parameters.conditional.phGraph_out, parameters.conditional.phGraph_out + body_count);
  without_node_.erase(handle);
  return added;
}

CUgraphNode ConditionalNodes::add_own(const DriverLaunch& launch, CUgraph graph,
                                      std::span<const CUgraphNode> after) const {
  std::vector<Dependency> edges;
  for (CUgraphNode earlier : after) edges.push_back({earlier});
  CUgraphNode node = nullptr;
  check(add_node(launch, graph, edges, {}, node), kAction);
  return node;
}

CUgraphConditionalHandle ConditionalNodes::add_test(const Flag& flag, ConditionUpdate& test, CUgraph graph,
                                                    std::vector<CUgraphNode>& after) {
  if (call_.storage.is_condition(flag.address.buffer)) return handle_of(flag.address.buffer);
  test.handle = new_handle();
  test.flag = call_.storage.address(flag.address);
  test.flag_bytes = flag.size_bytes;
  after = {add_own(call_.model.lowering().set_condition(test), graph, after)};
  return test.handle;
}

CUgraphNode ConditionalNodes::add_while(const While& loop, CUgraph graph, std::vector<CUgraphNode> after) {
  ConditionUpdate test{.rule = loop.until ? FlagRule::kIsZero : FlagRule::kIsSet};
  if (loop.limit) {
    test.counter = call_.storage.address(loop.limit->counter);
    test.most_trips = loop.limit->most_trips;
  }
  const CUgraphConditionalHandle handle = add_test(loop.flag, test, graph, after);
  const Conditional added = add_conditional(handle, CU_GRAPH_COND_TYPE_WHILE, 1, graph, after);
  const std::vector<CUgraphNode> last = add_block(loop.body, added.bodies.front());
  test.after_trip = 1;
  if (test.flag != 0) add_own(call_.model.lowering().set_condition(test), added.bodies.front(), last);
  return added.node;
}

CUgraphNode ConditionalNodes::add_branch(const Branch& branch, CUgraph graph,
                                         std::vector<CUgraphNode> after) {
  ConditionUpdate test{.rule = branch.by_index ? FlagRule::kIndex : FlagRule::kIsSet};
  const CUgraphConditionalHandle handle = add_test(branch.flag, test, graph, after);
  if (branch.sides.size() > 1 && call_.model.context().device().driver_version < kFirstDriverWithSides)
    return add_two_ifs(branch, handle, graph, after);
  const Conditional added =
      add_conditional(handle, branch.by_index ? CU_GRAPH_COND_TYPE_SWITCH : CU_GRAPH_COND_TYPE_IF,
                      branch.sides.size(), graph, after);
  for (size_t side = 0; side < branch.sides.size(); ++side) add_block(branch.sides[side], added.bodies[side]);
  return added.node;
}

// The second side follows a handle of its own, which is set before the branch and which the first side
// clears. Testing the flag again would be wrong, since the first side may change it.
CUgraphNode ConditionalNodes::add_two_ifs(const Branch& branch, CUgraphConditionalHandle handle,
                                          CUgraph graph, std::span<const CUgraphNode> after) {
  const Lowering& lowering = call_.model.lowering();
  const CUgraphConditionalHandle otherwise = new_handle();
  CUgraphNode set = add_own(lowering.set_condition({.handle = otherwise, .value = 1}), graph, after);
  const Conditional first = add_conditional(handle, CU_GRAPH_COND_TYPE_IF, 1, graph, {&set, 1});
  const std::vector<CUgraphNode> last = add_block(branch.sides.front(), first.bodies.front());
  add_own(lowering.set_condition({.handle = otherwise, .value = 0}), first.bodies.front(), last);
  const Conditional second = add_conditional(otherwise, CU_GRAPH_COND_TYPE_IF, 1, graph, {&first.node, 1});
  add_block(branch.sides.back(), second.bodies.front());
  return second.node;
}

std::vector<CUgraphNode> ConditionalNodes::add_block(const Block& block, CUgraph body) {
  if (block.operations.empty()) return {add_own({}, body, {})};
  std::vector<CallStep> steps;
  for (const OperationId id : block.operations.ids()) {
    CallStep& step = steps.emplace_back(CallStep{id});
    for (const OperationId earlier : block.operations[id].after) step.after.push_back(index_of(earlier));
  }
  steps = schedule_block(call_, block, schedule_, std::move(steps));
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphNode> last =
      add_steps(steps, 0, {}, [&](size_t position, std::span<const Dependency> edges) {
        const CallStep& step = steps[position];
        if (step.with.empty())
          return nodes.emplace_back(
              add(block.operations[std::get<OperationId>(step.task)], step.urgent, body, edges));
        check(add_node(merged_launch(call_, block, step), body, edges, {step.urgent}, nodes.emplace_back()),
              kAction);
        return nodes.back();
      });
  add_argument_nodes(call_, block, steps, 0, nodes, body, {});
  return last;
}

CUgraphNode ConditionalNodes::add(const Operation& operation, bool urgent, CUgraph graph,
                                  std::span<const Dependency> after) {
  if (const auto* loop = std::get_if<While>(&operation.action))
    return add_while(*loop, graph, nodes_of(after));
  if (const auto* branch = std::get_if<Branch>(&operation.action))
    return add_branch(*branch, graph, nodes_of(after));
  const DriverLaunch& lowered = call_.launch_of(operation);
  std::optional<DriverLaunch> with_handles;
  if (!lowered.conditions.empty()) put_handles(with_handles.emplace(lowered));
  CUgraphNode node = nullptr;
  const CUresult result = add_node(with_handles ? *with_handles : lowered, graph, after,
                                   {urgent, schedule_.most_shared_memory}, node);
  if (result != CUDA_SUCCESS) check_launched(result, describe(call_.program(), operation));
  return node;
}

ConditionalNodes::Conditional ConditionalNodes::add_enclosure(std::span<const CUgraphNode> after) {
  return add_conditional(new_handle(1), CU_GRAPH_COND_TYPE_IF, 1, root_, after);
}

std::vector<CUgraphNode> ConditionalNodes::finish() {
  std::vector<CUgraphNode> nodes;
  while (!without_node_.empty()) {
    const Conditional added = add_conditional(*without_node_.begin(), CU_GRAPH_COND_TYPE_IF, 1, root_, {});
    add_own({}, added.bodies.front(), {});
    nodes.push_back(added.node);
  }
  return nodes;
}

// Nothing can read a handle. A branch on it can show its value, though, by storing another number on each
// side.
void ConditionalNodes::add_through_memory(DriverLaunch launch) {
  const Lowering& lowering = call_.model.lowering();
  put_handles(launch);
  std::vector<CUgraphNode> loads;
  loads.reserve(handles_.size());
  for (const auto& [id, handle] : handles_) {
    const ConditionUpdate load{.handle = handle,
                               .flag = call_.address(id),
                               .flag_bytes = sizeof(uint32_t),
                               .rule = FlagRule::kIndex};
    loads.push_back(add_own(lowering.set_condition(load), root_, {}));
  }
  CUgraphNode launched = add_own(launch, root_, loads);
  for (const auto& [id, handle] : handles_) {
    const uint32_t sides = indexed_sides(call_.model.region(), id);
    CUgraphNode no_side = add_own(lowering.store_word(call_.address(id), sides), root_, {&launched, 1});
    const Conditional reader =
        add_conditional(handle, sides != 0 ? CU_GRAPH_COND_TYPE_SWITCH : CU_GRAPH_COND_TYPE_IF,
                        std::max(sides, 1U), root_, {&no_side, 1});
    for (uint32_t side = 0; side < reader.bodies.size(); ++side)
      add_own(lowering.store_word(call_.address(id), sides != 0 ? side : 1), reader.bodies[side], {});
  }
}

}  // namespace leapp
