#include "passes/liveness.h"

#include <algorithm>
#include <deque>
#include <map>

#include "program/editor.h"
#include "program/names.h"
#include "program/traversal.h"

namespace leapp {
namespace {

struct Write {
  size_t position = 0;    ///< of the writer, in `all_operations`
  bool followed = false;  ///< it is live, as is every earlier write that it does not hide
};

/// Where an operation stands among the loops and branches of its region. Positions are in `all_operations`.
struct Nesting {
  std::optional<size_t> parent;  ///< the loop or branch that it is directly in
  /// The end of the outermost loop that it is in or is itself, or 0. Writes up to there may come before it.
  size_t loop_end = 0;
};

std::vector<Nesting> nesting_of(const Program& program, const std::vector<const Operation*>& operations) {
  std::vector<Nesting> nesting(operations.size());
  for (size_t position = 0; position < operations.size(); ++position) {
    const Traits traits = traits_of(program, operations[position]->action);
    if (!traits.has_blocks) continue;
    size_t end = position;
    for_each_nested(*operations[position], [&](const Operation&) { ++end; });
    if (traits.loops) nesting[position].loop_end = std::max(nesting[position].loop_end, end);
    for (size_t inner = position + 1; inner < end; ++inner)
      nesting[inner] = {position, nesting[position].loop_end};
  }
  return nesting;
}

struct BufferWrites {
  std::vector<Write> writes;        ///< in order
  std::optional<PortId> filled_by;  ///< the input or state that sets it before a call
};

/// A need whose writers have yet to be found. They come before `position`.
struct PendingNeed {
  RegionId region{};
  Need need;
  size_t position = SIZE_MAX;
};

class LivenessFinder {
 public:
  explicit LivenessFinder(const Program& program) : program_(program), live_(program.regions.size()) {
    for (const Region& region : program.regions) {
      const std::vector<const Operation*>& operations = operations_.emplace_back(all_operations(region));
      Table<BufferId, BufferWrites>& uses = uses_.emplace_back(region.buffers.size());
      nesting_.add(nesting_of(program, operations));
      for (size_t position = 0; position < operations.size(); ++position) {
        // A loop or a branch stays for the sake of the operations in it, which are followed one by one.
        if (traits_of(program, operations[position]->action).has_blocks) continue;
        for (const BufferId buffer : operations[position]->writes) uses[buffer].writes.push_back({position});
      }
      for (const PortId id : region.ports.ids()) {
        const Port& port = region.ports[id];
        if (!port.pruned && port.role != PortRole::kOutput) uses[port.buffer].filled_by = id;
      }
    }
    for (const Edge& edge : program.edges) producers_[edge.to] = edge.from;
  }

  Table<RegionId, RegionLiveness> find(const std::set<PortRef>& roots, const OperationFilter& pinned) {
    for (const PortRef root : roots) keep_port(root);
    for (const RegionId region : operations_.ids()) {
      for (size_t position = 0; position < operations_[region].size(); ++position) {
        if (pinned(region, *operations_[region][position]))
          keep_operation(region, position, {.reader = Pinned{}});
      }
    }
    for (; !pending_.empty(); pending_.pop_front()) follow(pending_.front());
    return std::move(live_);
  }

 private:
  void keep_port(PortRef ref) {
    if (!live_[ref.region].ports.insert(ref.port).second) return;
    const Port& port = port_at(program_, ref);
    if (port.role != PortRole::kInput) {
      pending_.push_back({ref.region, {port.role == PortRole::kState ? port.next : port.buffer, ref.port}});
    } else if (const auto producer = producers_.find(ref); producer != producers_.end()) {
      keep_port(producer->second);
    }
  }

  void keep_operation(RegionId region, size_t position, const Need& need) {
    const Operation* operation = operations_[region][position];
    if (!live_[region].operations.emplace(operation->number, need).second) return;
    const Nesting& nesting = nesting_[region][position];
    const auto need_read = [&](BufferId read) {
      pending_.push_back({region, {read, operation}, std::max(position, nesting.loop_end)});
    };
    if (traits_of(program_, operation->action).has_blocks) {
      for_each_operand<Address>(operation->action, [&](const Address& own) { need_read(own.buffer); });
    } else {
      std::ranges::for_each(operation->reads, need_read);
    }
    if (nesting.parent) keep_operation(region, *nesting.parent, need);
  }

  /// Keeps every write before the reader, back to one that covers the buffer: any other may be partial. A
  /// write in a loop or a branch may not happen at all.
  void follow(const PendingNeed& pending) {
    const auto& [region, need, position] = pending;
    std::vector<Write>& writes = uses_[region][need.buffer].writes;
    for (auto at = std::ranges::lower_bound(writes, position, {}, &Write::position); at != writes.begin();) {
      Write& write = *--at;
      if (std::exchange(write.followed, true)) return;
      keep_operation(region, write.position, need);
      const Action& action = operations_[region][write.position]->action;
      if (!nesting_[region][write.position].parent &&
          covered_buffer(program_.regions[region], action) == need.buffer)
        return;
    }
    need_at_start(region, need.buffer);
  }

  void need_at_start(RegionId region, BufferId buffer) {
    if (!live_[region].needed_at_start.insert(buffer).second) return;
    if (const auto port = uses_[region][buffer].filled_by) {
      keep_port({region, *port});
    } else if (program_.regions[region].buffers[buffer].kind != BufferKind::kScratch) {
      // An output's buffer counts too: nothing says that a call sets all of it.
      pending_.push_back({region, {buffer, NextCall{}}});
    }
  }

  const Program& program_;
  Table<RegionId, std::vector<const Operation*>> operations_;
  Table<RegionId, std::vector<Nesting>> nesting_;
  Table<RegionId, Table<BufferId, BufferWrites>> uses_;
  std::map<PortRef, PortRef> producers_;
  std::deque<PendingNeed> pending_;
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
                                              const OperationFilter& pinned) {
  return LivenessFinder{program}.find(roots, pinned);
}

void keep_live_operations(Program& program, const Table<RegionId, RegionLiveness>& live) {
  for (const RegionId id : program.regions.ids()) {
    RegionEditor editor{program, program.regions[id], "prune"};
    for (const Operation* operation : all_operations(editor.region())) {
      if (!live[id].is_live(*operation)) editor.remove(*operation);
    }
    editor.finish();
  }
}

std::set<KernelId> dead_kernels(const Program& program, const Table<RegionId, RegionLiveness>& live) {
  const std::vector<KernelId> all = program.kernels.ids();
  std::set<KernelId> dead{all.begin(), all.end()};
  for (const RegionId region : program.regions.ids()) {
    for (const Operation* operation : all_operations(program.regions[region])) {
      if (live[region].is_live(*operation))
        for_each_operand<KernelId>(operation->action, [&](KernelId kernel) { dead.erase(kernel); });
    }
  }
  return dead;
}

}  // namespace leapp
