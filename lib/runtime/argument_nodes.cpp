#include "runtime/argument_nodes.h"

#include <algorithm>
#include <map>
#include <set>

#include "program/actions.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "bind a kernel's arguments";

/// Updates that can all be made before the step at position `first`. Each node that makes some costs about
/// two microseconds, so launches share one where they can.
struct Group {
  size_t first = 0;
  std::set<size_t> writers;  ///< the positions of the steps that the updates must follow
  std::vector<ArgumentUpdate> updates;
};

uint64_t make_updatable(CUgraphNode node) {
  constexpr CUlaunchAttributeID kId = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
  CUlaunchAttributeValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  check(driver().cuGraphKernelNodeSetAttribute(node, kId, &value), kAction);
  check(driver().cuGraphKernelNodeGetAttribute(node, kId, &value), kAction);
  return reinterpret_cast<uint64_t>(value.deviceUpdatableKernelNode.devNode);
}

std::vector<BufferId> written_by(const LoweredCall& call, const Block& block, const CallStep& step) {
  std::vector<BufferId> written;
  if (const auto* id = std::get_if<OperationId>(&step.task)) {
    written = block.operations[*id].writes;
    for (const OperationId other : step.with) written.push_back(block.operations[other].writes.front());
    return written;
  }
  const auto* copy = std::get_if<PortStep>(&step.task);
  if (copy == nullptr) return written;
  for (const PortId id : copy->ports) {
    if (call.port(id).role != PortRole::kOutput) written.push_back(call.port(id).buffer);
  }
  return written;
}

}  // namespace

void add_argument_nodes(const LoweredCall& call, const Block& block, std::span<const CallStep> steps,
                        size_t begin, std::span<const CUgraphNode> nodes, CUgraph graph,
                        std::span<const CUgraphNode> after) {
  if (!call.has_bindings) return;
  std::map<BufferId, size_t> last_writers;
  std::vector<Group> groups;
  std::map<uint64_t, CUgraphNode> by_handle;
  for (size_t position = begin; position < steps.size(); ++position) {
    const auto* id = std::get_if<OperationId>(&steps[position].task);
    const Operation* operation = id != nullptr ? &block.operations[*id] : nullptr;
    if (operation != nullptr && !call.launch_of(*operation).bindings.empty()) {
      const uint64_t handle = make_updatable(nodes[position - begin]);
      by_handle[handle] = nodes[position - begin];
      auto update = call.launch_of(*operation).bindings.begin();
      for (const Binding& binding : std::get<Launch>(operation->action).bindings) {
        std::set<size_t> writers;
        for (const BufferId source : sources_of(binding.value)) {
          if (last_writers.contains(source)) writers.insert(last_writers.at(source));
        }
        if (groups.empty() || groups.back().updates.size() == ArgumentUpdates::kMost ||
            (!writers.empty() && *writers.rbegin() >= groups.back().first))
          groups.push_back({position});
        groups.back().writers.merge(writers);
        groups.back().updates.emplace_back(*update++).node = handle;
      }
    }
    for (const BufferId buffer : written_by(call, block, steps[position])) last_writers[buffer] = position;
  }
  for (const Group& group : groups) {
    std::vector<Dependency> edges;
    edges.reserve(std::max(group.writers.size(), after.size()));
    for (const size_t writer : group.writers) edges.push_back({nodes[writer - begin]});
    for (CUgraphNode earlier : group.writers.empty() ? after : std::span<const CUgraphNode>{})
      edges.push_back({earlier});
    CUgraphNode setter = nullptr;
    check(add_node(call.model.lowering().set_arguments(group.updates), graph, edges, {}, setter), kAction);
    std::set<CUgraphNode> updated;
    for (const ArgumentUpdate& update : group.updates) {
      CUgraphNode node = by_handle.at(update.node);
      if (updated.insert(node).second)
        check(driver().cuGraphAddDependencies(graph, &setter, &node, nullptr, 1), kAction);
    }
  }
}

DriverLaunch with_present_arguments(DriverLaunch launch, CUstream stream) {
  for (const ArgumentUpdate& update : std::exchange(launch.bindings, {})) {
    ScalarRule rule = update.source.rule;
    const auto download = [&](CUdeviceptr address) {
      uint64_t bits = 0;
      check(driver().cuMemcpyDtoHAsync(&bits, address, size_of(rule.stored), stream), kAction);
      check(driver().cuStreamSynchronize(stream), kAction);
      return bits;
    };
    if (update.source.step_address != 0) rule.step = download(update.source.step_address);
    const uint64_t bits = evaluate(rule, download(update.source.address));
    std::memcpy(&launch.parameters[update.at], &bits, size_of(rule.result));
  }
  return launch;
}

}  // namespace leapp
