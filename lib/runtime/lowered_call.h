#pragma once

#include <map>
#include <vector>

#include "runtime/guards.h"
#include "runtime/model.h"

namespace leapp {

/// An input or an output that has bytes.
struct CallPort {
  PortRef ref;
  bool is_input = false;
  size_t slot = 0;  ///< its position among the session's inputs or outputs
  uint64_t size_bytes = 0;

  /// The operations may use the caller's memory in place of its buffer.
  bool bindable = false;
};

/// A session's operations as work on its own buffers, whatever the schedule and the caller's pointers.
struct LoweredCall {
  /// The first two arguments must outlive this.
  LoweredCall(const Model& source, const Storages& buffers, const Guards& guards);

  const Program& program() const { return model.program(); }
  const Work& work(OperationStep step) const { return works.at(step.region)[step.operation]; }
  CUdeviceptr address(RegionId region, BufferId buffer) const {
    return storages.at(region).address({buffer});
  }

  const Model& model;
  const Storages& storages;
  std::vector<RegionId> regions;
  std::vector<PortRef> inputs;  ///< these three have the pruned and the empty ports too
  std::vector<PortRef> outputs;
  std::vector<PortRef> states;
  std::vector<CallPort> ports;                         ///< the inputs, then the outputs
  std::map<RegionId, Table<OperationId, Work>> works;  ///< with nothing to do for what runs at load
};

/// The ports of a region whose buffers the caller's memory can stand in for.
///
/// An input's must not be written. An output's must be written, after every guard, and be no earlier port's:
/// nothing then relies on what it held. No address of either may be stored in a buffer at load.
std::set<PortId> bindable_ports(const Region& region, bool guards_follow);

}  // namespace leapp
