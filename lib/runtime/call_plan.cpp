#include "runtime/call_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "program/actions.h"
#include "program/names.h"
#include "runtime/transfer_kernels.h"

namespace leapp {
namespace {

using Positions = std::vector<size_t>;

Positions concatenated(Positions first, const Positions& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Adds no dependency that others imply: each would cost the driver a wait between its internal streams.
class Planner {
 public:
  Planner(const Program& program, const std::set<PortId>& in_place)
      : program_(program), region_(program.regions.front()), in_place_(in_place) {
    for (const Port& port : region_.ports) {
      users_.try_emplace(port.buffer);
      users_.try_emplace(port.next);
    }
  }

  std::vector<CallStep> plan() && {
    for (PortStep& copy : copies(PortRole::kInput)) inputs_.push_back(add({std::move(copy)}));
    add_operations();
    for (const size_t input : inputs_) precede_users(input);
    for (const PortStep& copy : copies(PortRole::kOutput)) {
      Positions needed = concatenated(inputs_, guards_);
      for (const PortId port : copy.ports) needed = concatenated(std::move(needed), users_of(port).writers);
      const size_t position = add({copy, latest_of(needed)});
      for (const PortId port : copy.ports) users_of(port).all.push_back(position);
    }
    for (const PortStep& copy : copies(PortRole::kState)) {
      Positions needed = guards_;
      for (const PortId port : copy.ports) {
        needed = concatenated(std::move(needed), users_[region_.ports[port].next].writers);
        needed = concatenated(std::move(needed), users_of(port).all);
      }
      add({copy, latest_of(needed)});
    }
    return std::move(steps_);
  }

 private:
  struct Users {
    Positions all;
    Positions writers;
  };

  size_t add(CallStep step) {
    steps_.push_back(std::move(step));
    return steps_.size() - 1;
  }

  Users& users_of(PortId port) { return users_[region_.ports[port].buffer]; }

  std::vector<PortStep> copies(PortRole role) const {
    std::vector<PortStep> steps;
    for (const PortId port : ports_with_bytes(region_, role)) {
      if (in_place_.contains(port)) continue;
      if (steps.empty() || steps.back().ports.size() == LinearCopies::kMaxPieces) steps.emplace_back();
      steps.back().ports.push_back(port);
    }
    return steps;
  }

  void add_operations() {
    for (const OperationId id : region_.call.operations.ids()) {
      const Operation& operation = region_.call.operations[id];
      Positions after;
      for (const OperationId earlier : operation.after) after.push_back(operations_[index_of(earlier)]);
      const size_t position = operations_.emplace_back(add({id, std::move(after)}));
      if (traits_of(program_, operation.action).needs_host) guards_.push_back(position);
      for (const BufferId buffer : operation.reads) {
        if (users_.contains(buffer)) users_[buffer].all.push_back(position);
      }
      for (const BufferId buffer : operation.writes) {
        if (!users_.contains(buffer)) continue;
        users_[buffer].all.push_back(position);
        users_[buffer].writers.push_back(position);
      }
    }
  }

  void precede_users(size_t input) {
    std::vector<bool> uses(steps_.size());
    for (const PortId port : std::get<PortStep>(steps_[input].task).ports) {
      for (const size_t position : users_of(port).all) uses[position] = true;
      users_of(port).writers.push_back(input);
    }
    std::vector<bool> follows(steps_.size());
    for (const size_t position : operations_) {
      Positions& after = steps_[position].after;
      follows[position] = std::ranges::any_of(after, [&](size_t earlier) { return follows[earlier]; });
      if (follows[position] || !uses[position]) continue;
      after.push_back(input);
      follows[position] = true;
    }
  }

  /// Those of `wanted` that no other of them follows.
  Positions latest_of(const Positions& wanted) const {
    enum Mark : uint8_t { kUnrelated, kWanted, kImplied };
    std::vector<Mark> marks(steps_.size(), kUnrelated);
    for (const size_t position : wanted) marks[position] = kWanted;
    Positions latest;
    for (size_t position = steps_.size(); position-- > 0;) {
      if (marks[position] == kUnrelated) continue;
      if (marks[position] == kWanted) latest.push_back(position);
      for (const size_t earlier : steps_[position].after) marks[earlier] = kImplied;
    }
    std::ranges::reverse(latest);
    return latest;
  }

  const Program& program_;
  const Region& region_;
  const std::set<PortId>& in_place_;
  std::vector<CallStep> steps_;
  Positions guards_;
  Positions inputs_;
  Positions operations_;
  std::map<BufferId, Users> users_;  ///< of the ports' buffers
};

}  // namespace

std::vector<PortId> ports_with_bytes(const Region& region, PortRole role) {
  std::vector<PortId> ports = ports_with_role(region, role);
  std::erase_if(ports, [&](PortId id) {
    const Port& port = region.ports[id];
    return port.pruned || port.type.size_bytes() == 0 ||
           (role == PortRole::kState && port.next == port.buffer);
  });
  return ports;
}

std::vector<CallStep> plan_call(const Program& program, const std::set<PortId>& in_place) {
  return Planner{program, in_place}.plan();
}

std::vector<Cut> find_cuts(const Program& program, std::span<const CallStep> steps) {
  std::vector<Cut> cuts;
  for (size_t position = 0; position < steps.size(); ++position) {
    const Operation* operation = operation_of(program, steps[position]);
    if (operation == nullptr || !traits_of(program, operation->action).needs_host) continue;
    if (cuts.empty() || cuts.back().end != position) cuts.push_back({position});
    cuts.back().end = position + 1;
  }
  return cuts;
}

const Operation* operation_of(const Program& program, const CallStep& step) {
  const auto* task = std::get_if<OperationId>(&step.task);
  return task == nullptr ? nullptr : &program.regions.front().call.operations[*task];
}

std::string describe(const Program& program, const CallStep& step) {
  if (const Operation* operation = operation_of(program, step)) return describe(program, *operation);
  if (std::holds_alternative<PrefetchStep>(step.task)) return "the prefetch of constants";
  std::vector<std::string> names;
  for (const PortId port : std::get<PortStep>(step.task).ports) {
    names.push_back(formatted("'{}'", program.regions.front().ports[port].name));
  }
  return "the copy of " + joined(names, ", ");
}

}  // namespace leapp
