#include "runtime/call_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "program/names.h"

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
  Planner(const Program& program, std::span<const RegionId> regions) : program_(program), regions_(regions) {}

  std::vector<CallStep> plan() && {
    for (const PortRef port : copied_ports(PortRole::kInput)) inputs_.push_back(add({PortStep{port}}));
    for (const RegionId region : regions_) add_operations(region);
    for (const size_t input : inputs_) precede_users(input);
    for (const PortRef port : copied_ports(PortRole::kOutput)) {
      Users& users = users_[{port.region, port_at(program_, port).buffer}];
      users.all.push_back(add({PortStep{port}, latest_of(concatenated(inputs_, users.writers))}));
    }
    for (const PortRef port : copied_ports(PortRole::kState)) {
      const Port& state = port_at(program_, port);
      add({PortStep{port}, latest_of(concatenated(users_[{port.region, state.next}].writers,
                                                  users_[{port.region, state.buffer}].all))});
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

  std::vector<PortRef> copied_ports(PortRole role) const {
    std::vector<PortRef> ports;
    for (const RegionId region : regions_) {
      for (const PortId id : program_.regions[region].ports.ids()) {
        const Port& port = program_.regions[region].ports[id];
        const bool in_place = role == PortRole::kState && port.next == port.buffer;
        if (port.role == role && !port.pruned && !in_place && port.type.size_bytes() != 0) {
          ports.push_back({region, id});
        }
      }
    }
    return ports;
  }

  void add_operations(RegionId region) {
    const Positions earlier_regions = latest_of(operations_);
    const size_t first = steps_.size();
    for (const OperationId id : program_.regions[region].operations.ids()) {
      const Operation& operation = program_.regions[region].operations[id];
      Positions after = operation.after.empty() ? earlier_regions : Positions{};
      for (const OperationId earlier : operation.after) after.push_back(first + index_of(earlier));
      const size_t position = operations_.emplace_back(add({OperationStep{region, id}, std::move(after)}));
      for (const BufferId buffer : operation.reads) users_[{region, buffer}].all.push_back(position);
      for (const BufferId buffer : operation.writes) {
        users_[{region, buffer}].all.push_back(position);
        users_[{region, buffer}].writers.push_back(position);
      }
    }
  }

  void precede_users(size_t input) {
    const PortRef port = std::get<PortStep>(steps_[input].task).port;
    Users& users = users_[{port.region, port_at(program_, port).buffer}];
    std::vector<bool> follows(steps_.size());
    for (const size_t position : operations_) {
      Positions& after = steps_[position].after;
      follows[position] = std::ranges::any_of(after, [&](size_t earlier) { return follows[earlier]; });
      if (follows[position] || !std::ranges::binary_search(users.all, position)) continue;
      after.push_back(input);
      follows[position] = true;
    }
    users.writers.push_back(input);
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
  std::span<const RegionId> regions_;
  std::vector<CallStep> steps_;
  Positions inputs_;
  Positions operations_;
  std::map<std::pair<RegionId, BufferId>, Users> users_;
};

}  // namespace

std::vector<CallStep> plan_call(const Program& program, std::span<const RegionId> regions, bool serial) {
  std::vector<CallStep> steps = Planner{program, regions}.plan();
  for (size_t position = 1; serial && position < steps.size(); ++position)
    steps[position].after = {position - 1};
  return steps;
}

std::vector<Cut> find_cuts(const Program& program, std::span<const CallStep> steps) {
  std::vector<Cut> cuts;
  for (size_t position = 0; position < steps.size(); ++position) {
    const auto* task = std::get_if<OperationStep>(&steps[position].task);
    if (task == nullptr) continue;
    if (!std::holds_alternative<Guard>(program.regions[task->region].operations[task->operation].action))
      continue;
    if (cuts.empty() || cuts.back().end != position) cuts.push_back({position});
    cuts.back().end = position + 1;
  }
  return cuts;
}

std::string describe(const Program& program, const CallStep& step) {
  if (const auto* copy = std::get_if<PortStep>(&step.task)) {
    return formatted("the copy of '{}'", full_name(program, copy->port));
  }
  const auto& [region, operation] = std::get<OperationStep>(step.task);
  return describe(program, program.regions[region].operations[operation]);
}

}  // namespace leapp
