#include "runtime/call_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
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
  Planner(const Program& program, std::span<const RegionId> regions, const std::set<PortRef>& in_place)
      : program_(program), regions_(regions), in_place_(in_place) {}

  std::vector<CallStep> plan() && {
    for (PortStep& copy : copies(PortRole::kInput)) inputs_.push_back(add({std::move(copy)}));
    for (const RegionId region : regions_) add_operations(region);
    for (const size_t input : inputs_) precede_users(input);
    for (const PortStep& copy : copies(PortRole::kOutput)) {
      Positions needed = concatenated(inputs_, guards_);
      for (const PortRef port : copy.ports) needed = concatenated(std::move(needed), users_of(port).writers);
      const size_t position = add({copy, latest_of(needed)});
      for (const PortRef port : copy.ports) users_of(port).all.push_back(position);
    }
    for (const PortStep& copy : copies(PortRole::kState)) {
      Positions needed = guards_;
      for (const PortRef port : copy.ports) {
        needed = concatenated(std::move(needed), users_[{port.region, port_at(program_, port).next}].writers);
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

  Users& users_of(PortRef port) { return users_[{port.region, port_at(program_, port).buffer}]; }

  std::vector<PortStep> copies(PortRole role) const {
    std::vector<PortStep> steps;
    for (const PortRef port : ports_with_bytes(program_, regions_, role)) {
      if (in_place_.contains(port)) continue;
      if (steps.empty() || steps.back().ports.size() == LinearCopies::kMaxPieces) steps.emplace_back();
      steps.back().ports.push_back(port);
    }
    return steps;
  }

  void add_operations(RegionId region) {
    const Positions earlier_regions = latest_of(operations_);
    for (const OperationId id : program_.regions[region].operations.ids()) {
      const Operation& operation = program_.regions[region].operations[id];
      if (operation.at_load) continue;
      Positions after = operation.after.empty() ? earlier_regions : Positions{};
      for (const OperationId earlier : operation.after) {
        after.push_back(steps_.size() - (index_of(id) - index_of(earlier)));
      }
      const size_t position = operations_.emplace_back(add({OperationStep{region, id}, std::move(after)}));
      if (std::holds_alternative<Guard>(operation.action)) guards_.push_back(position);
      for (const BufferId buffer : operation.reads) users_[{region, buffer}].all.push_back(position);
      for (const BufferId buffer : operation.writes) {
        users_[{region, buffer}].all.push_back(position);
        users_[{region, buffer}].writers.push_back(position);
      }
    }
  }

  void precede_users(size_t input) {
    std::vector<bool> uses(steps_.size());
    for (const PortRef port : std::get<PortStep>(steps_[input].task).ports) {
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
  std::span<const RegionId> regions_;
  const std::set<PortRef>& in_place_;
  std::vector<CallStep> steps_;
  Positions guards_;
  Positions inputs_;
  Positions operations_;
  std::map<std::pair<RegionId, BufferId>, Users> users_;
};

}  // namespace

std::vector<PortRef> ports_with_bytes(const Program& program, std::span<const RegionId> regions,
                                      PortRole role) {
  std::vector<PortRef> ports;
  for (const RegionId region : regions) {
    for (const PortId id : program.regions[region].ports.ids()) {
      const Port& port = program.regions[region].ports[id];
      const bool stays = role == PortRole::kState && port.next == port.buffer;
      if (port.role == role && !port.pruned && !stays && port.type.size_bytes() != 0)
        ports.push_back({region, id});
    }
  }
  return ports;
}

std::vector<CallStep> plan_call(const Program& program, std::span<const RegionId> regions,
                                const std::set<PortRef>& in_place) {
  return Planner{program, regions, in_place}.plan();
}

std::vector<Cut> find_cuts(const Program& program, std::span<const CallStep> steps) {
  std::vector<Cut> cuts;
  for (size_t position = 0; position < steps.size(); ++position) {
    const Operation* operation = operation_of(program, steps[position]);
    if (operation == nullptr || !std::holds_alternative<Guard>(operation->action)) continue;
    if (cuts.empty() || cuts.back().end != position) cuts.push_back({position});
    cuts.back().end = position + 1;
  }
  return cuts;
}

const Operation* operation_of(const Program& program, const CallStep& step) {
  const auto* task = std::get_if<OperationStep>(&step.task);
  return task == nullptr ? nullptr : &program.regions[task->region].operations[task->operation];
}

std::string describe(const Program& program, const CallStep& step) {
  if (const Operation* operation = operation_of(program, step)) return describe(program, *operation);
  std::vector<std::string> names;
  for (const PortRef port : std::get<PortStep>(step.task).ports) {
    names.push_back(formatted("'{}'", full_name(program, port)));
  }
  return "the copy of " + joined(names, ", ");
}

}  // namespace leapp
