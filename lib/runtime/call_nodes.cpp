#include "runtime/call_nodes.h"

#include <algorithm>

#include "program/actions.h"

namespace leapp {
namespace {

/// A `__constant__` must not change once a kernel that reads it has started, whether or not that waits.
bool reads_changing_variable(const Region& region, const Operation& operation) {
  return std::ranges::any_of(operation.reads, [&](BufferId id) {
    return region.buffers[id].global && region.buffers[id].kind != BufferKind::kConstant;
  });
}

/// Whether the plan of memory gives the two operations different buffers in the same place.
bool reuse_memory(const Region& region, const Operation& first, const Operation& second) {
  const auto overlap = [&](BufferId one, BufferId other) {
    const Buffer& a = region.buffers[one];
    const Buffer& b = region.buffers[other];
    return one != other && a.offset_bytes && b.offset_bytes &&
           *a.offset_bytes < *b.offset_bytes + b.size_bytes &&
           *b.offset_bytes < *a.offset_bytes + a.size_bytes;
  };
  return std::ranges::any_of(second.writes, [&](BufferId id) {
    const auto hit = [&](BufferId other) { return overlap(id, other); };
    return std::ranges::any_of(first.reads, hit) || std::ranges::any_of(first.writes, hit);
  });
}

bool adjacent_in_eager(const OperationOrigin& first, const OperationOrigin& second) {
  return !first.eager.empty() && !second.eager.empty() && first.region == second.region &&
         first.eager.front() + 1 == second.eager.front();
}

}  // namespace

CallNodes::CallNodes(const LoweredCall& call, const Schedule& schedule, const Placement& placement)
    : call_(call),
      most_shared_memory_(schedule.most_shared_memory),
      uses_(call.ports.size()),
      addresses_(call.ports.size()) {
  std::set<PortId> in_place;
  std::map<PortId, size_t> positions;
  BoundBuffers bound;
  for (size_t index = 0; index < call.ports.size(); ++index) {
    const PortId id = call.ports[index].id;
    positions[id] = index;
    if (!placement[index]) continue;
    in_place.insert(id);
    bound[call.port(id).buffer] = index;
  }
  steps_ =
      arrange(plan_call(call.program(), in_place), schedule,
              [&](const CallStep& earlier, const CallStep& later) { return may_overlap(earlier, later); });
  nodes_.resize(steps_.size());
  for (size_t step = 0; step < steps_.size(); ++step) {
    if (std::holds_alternative<PortStep>(steps_[step].task)) {
      adopt_copies(step, bound, positions);
    } else {
      adopt_operation(step, bound);
    }
  }
  for (auto& [step, own] : own_) own.arguments = arguments_of(own.launch);
  changed_.reserve(own_.size());
}

/// A kernel that waits first may start during any other. A vendor's, which is never changed, may start only
/// where its library asked for that: during the kernel that came just before it in the traced program, and
/// only if that kernel is unchanged too. A kernel that waits first lets the next one start at once, which is
/// sooner than it did in the traced program, and vendors' kernels have been known to read before their wait.
bool CallNodes::may_overlap(const CallStep& earlier, const CallStep& later) const {
  const Program& program = call_.program();
  const Region& region = call_.model.region();
  if (call_.model.context().device().architecture < kFirstArchitectureWithEarlyStarts) return false;
  const auto* first = std::get_if<OperationId>(&earlier.task);
  const auto* second = std::get_if<OperationId>(&later.task);
  for (const OperationId* id : {first, second}) {
    if (id == nullptr) continue;
    if (call_.launches[*id].function == nullptr ||
        traits_of(program, region.call.operations[*id].action).runs_alone)
      return false;
  }
  if (second == nullptr) return true;
  const Operation& operation = region.call.operations[*second];
  if (reads_changing_variable(region, operation)) return false;
  if (call_.launches[*second].waits_first) return true;
  if (first == nullptr || index_of(*first) + 1 != index_of(*second)) return false;
  if (call_.launches[*first].waits_first) return false;
  const Operation& before = region.call.operations[*first];
  const Kernel* kernel = traits_of(program, operation.action).kernel;
  return call_.launches[*second].shape.programmatic && program.modules[kernel->module].vendor &&
         traits_of(program, before.action).kernel != nullptr &&
         adjacent_in_eager(before.origin, operation.origin) && !reuse_memory(region, before, operation);
}

void CallNodes::adopt_operation(size_t step, const BoundBuffers& bound) {
  const DriverLaunch& launch = call_.launches[std::get<OperationId>(steps_[step].task)];
  for (const Relocation& pointer : launch.port_pointers) {
    const auto port = bound.find(pointer.target.buffer);
    if (port == bound.end()) continue;
    OwnLaunch& own = own_.try_emplace(step, OwnLaunch{launch}).first->second;
    uses_[port->second].push_back({step, &own, pointer.at, pointer.target.offset_bytes});
  }
}

void CallNodes::adopt_copies(size_t step, const BoundBuffers& bound,
                             const std::map<PortId, size_t>& positions) {
  OwnLaunch& own = own_[step];
  std::vector<LinearCopies::Piece> pieces;
  for (const PortId id : std::get<PortStep>(steps_[step].task).ports) {
    const Port& port = call_.port(id);
    const auto callers = [&](size_t position, uint64_t word) {
      uses_[position].push_back({step, &own, word});
      return CUdeviceptr{0};
    };
    // What an output or a state is copied from may itself be a port in place.
    const auto source = [&](BufferId buffer) {
      const auto other = bound.find(buffer);
      return other == bound.end() ? call_.address(buffer)
                                  : callers(other->second, source_word(pieces.size()));
    };
    LinearCopies::Piece piece{.size_bytes = port.type.size_bytes()};
    piece.source = port.role == PortRole::kInput    ? callers(positions.at(id), source_word(pieces.size()))
                   : port.role == PortRole::kOutput ? source(port.buffer)
                                                    : source(port.next);
    piece.target = port.role == PortRole::kOutput ? callers(positions.at(id), target_word(pieces.size()))
                                                  : call_.address(port.buffer);
    pieces.push_back(piece);
  }
  own.launch = call_.model.lowering().linear_copies(pieces);
}

const DriverLaunch& CallNodes::launch_of(size_t step) const {
  const auto own = own_.find(step);
  return own != own_.end() ? own->second.launch : call_.launches[std::get<OperationId>(steps_[step].task)];
}

std::span<const size_t> CallNodes::bind(std::span<const CUdeviceptr> addresses) {
  for (const size_t step : changed_) own_.at(step).changed = false;
  changed_.clear();
  for (size_t port = 0; port < addresses.size(); ++port) {
    if (std::exchange(addresses_[port], addresses[port]) == addresses[port]) continue;
    for (const Use& use : uses_[port]) {
      store(use.own->launch.parameters, use.at, CUdeviceptr{addresses[port] + use.offset_bytes});
      if (!std::exchange(use.own->changed, true)) changed_.push_back(use.step);
    }
  }
  return changed_;
}

std::vector<CUgraphNode> CallNodes::add_to(CUgraph graph, size_t begin, size_t end,
                                           std::span<const CUgraphNode> after) {
  std::vector<bool> followed(end - begin);
  std::vector<Dependency> edges;
  for (size_t position = begin; position < end; ++position) {
    const CallStep& step = steps_[position];
    edges.clear();
    for (const size_t earlier : step.after) {
      if (earlier < begin) continue;  // earlier segments have finished
      followed[earlier - begin] = true;
      const bool early = step.starts_during == earlier;
      edges.insert(early ? edges.begin() : edges.end(), {nodes_[earlier], early});
    }
    if (edges.empty()) {
      for (CUgraphNode node : after) edges.push_back({node});
    }
    const CUresult result =
        add_node(launch_of(position), graph, edges, {step.urgent, most_shared_memory_}, nodes_[position]);
    if (result != CUDA_SUCCESS) check_launched(result, describe(call_.program(), step));
  }
  std::vector<CUgraphNode> last;
  for (size_t position = begin; position < end; ++position) {
    if (!followed[position - begin]) last.push_back(nodes_[position]);
  }
  return last;
}

CUresult CallNodes::update(size_t step, CUgraphExec executable) {
  OwnLaunch& own = own_.at(step);
  return update_node(own.launch, own.arguments.data(), executable, nodes_[step]);
}

}  // namespace leapp
