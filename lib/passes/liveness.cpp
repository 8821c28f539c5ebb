#include "passes/liveness.h"

#include <algorithm>
#include <deque>
#include <map>

#include "program/dependencies.h"
#include "program/names.h"

namespace leapp {
namespace {

struct Write {
  OperationId operation{};
  bool followed = false;  ///< it is live, as is every earlier write that it does not hide
};

struct BufferUse {
  std::vector<Write> writes;        ///< in order
  std::optional<PortId> filled_by;  ///< the input or state that sets it before a call
};

class LivenessFinder {
 public:
  explicit LivenessFinder(const Program& program) : program_(program) {
    for (const Region& region : program.regions) {
      live_.emplace_back().operations.resize(region.operations.size());
      Table<BufferId, BufferUse>& uses = uses_.emplace_back(region.buffers.size());
      for (const OperationId id : region.operations.ids()) {
        for (const BufferId buffer : region.operations[id].writes) uses[buffer].writes.push_back({id});
      }
      for (const PortId id : region.ports.ids()) {
        const Port& port = region.ports[id];
        if (!port.pruned && port.role != PortRole::kOutput) uses[port.buffer].filled_by = id;
      }
    }
    for (const Edge& edge : program.edges) producers_[edge.to] = edge.from;
  }

  Table<RegionId, RegionLiveness> find(const std::set<PortRef>& roots, const OperationSets& pinned) {
    for (const PortRef root : roots) keep_port(root);
    for (const RegionId region : pinned.ids()) {
      for (const OperationId id : pinned[region]) keep_operation(region, id, {.reader = Pinned{}});
    }
    for (; !pending_.empty(); pending_.pop_front()) follow(pending_.front().first, pending_.front().second);
    return std::move(live_);
  }

 private:
  void keep_port(PortRef ref) {
    if (!live_[ref.region].ports.insert(ref.port).second) return;
    const Port& port = port_at(program_, ref);
    if (port.role != PortRole::kInput) {
      pending_.emplace_back(ref.region,
                            Need{port.role == PortRole::kState ? port.next : port.buffer, ref.port});
    } else if (const auto producer = producers_.find(ref); producer != producers_.end()) {
      keep_port(producer->second);
    }
  }

  void keep_operation(RegionId region, OperationId id, const Need& need) {
    std::optional<Need>& served = live_[region].operations[id];
    if (served) return;
    served = need;
    for (const BufferId read : program_.regions[region].operations[id].reads) {
      pending_.emplace_back(region, Need{read, id});
    }
  }

  /// Keeps every write before the reader, back to one that covers the buffer: any other may be partial.
  void follow(RegionId region_id, const Need& need) {
    const Region& region = program_.regions[region_id];
    std::vector<Write>& writes = uses_[region_id][need.buffer].writes;
    const auto* reader = std::get_if<OperationId>(&need.reader);
    auto at =
        reader != nullptr ? std::ranges::lower_bound(writes, *reader, {}, &Write::operation) : writes.end();
    while (at != writes.begin()) {
      Write& write = *--at;
      if (std::exchange(write.followed, true)) return;
      keep_operation(region_id, write.operation, need);
      if (covers(region, region.operations[write.operation], need.buffer)) return;
    }
    need_at_start(region_id, need.buffer);
  }

  void need_at_start(RegionId region, BufferId buffer) {
    if (!live_[region].needed_at_start.insert(buffer).second) return;
    if (const auto port = uses_[region][buffer].filled_by) {
      keep_port({region, *port});
    } else if (program_.regions[region].buffers[buffer].kind != BufferKind::kScratch) {
      // An output's buffer counts too: nothing says that a call sets all of it.
      pending_.emplace_back(region, Need{buffer, NextCall{}});
    }
  }

  const Program& program_;
  Table<RegionId, Table<BufferId, BufferUse>> uses_;
  std::map<PortRef, PortRef> producers_;
  std::deque<std::pair<RegionId, Need>> pending_;
  Table<RegionId, RegionLiveness> live_;
};

}  // namespace

std::set<PortRef> results_of(const Program& program) {
  std::set<PortRef> results;
  for (const PortRef ref : all_ports(program)) {
    const Port& port = port_at(program, ref);
    if (!port.pruned && port.role != PortRole::kInput) results.insert(ref);
  }
  return results;
}

Table<RegionId, RegionLiveness> find_liveness(const Program& program, const std::set<PortRef>& roots,
                                              const OperationSets& pinned) {
  return LivenessFinder{program}.find(roots, pinned);
}

void keep_live_operations(const Program& program, Region& region, const RegionLiveness& live) {
  Table<OperationId, Operation> kept;
  for (const OperationId id : region.operations.ids()) {
    if (live.operations[id]) kept.add(std::move(region.operations[id]));
  }
  region.operations = std::move(kept);
  link_operations(program, region);
}

std::set<KernelId> dead_kernels(const Program& program, const Table<RegionId, RegionLiveness>& live) {
  const std::vector<KernelId> all = program.kernels.ids();
  std::set<KernelId> dead{all.begin(), all.end()};
  for (const RegionId region : program.regions.ids()) {
    const auto& operations = program.regions[region].operations;
    for (const OperationId id : operations.ids()) {
      const auto* launch = std::get_if<Launch>(&operations[id].action);
      if (launch != nullptr && live[region].operations[id]) dead.erase(launch->kernel);
    }
  }
  return dead;
}

}  // namespace leapp
