#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/guards.h"
#include "runtime/model.h"

namespace leapp {

/// An input or an output that has bytes.
struct CallPort {
  PortId id{};
  bool is_input = false;
  size_t slot = 0;  ///< its position among the session's inputs or outputs
  uint64_t size_bytes = 0;

  /// The operations may use the caller's memory in place of its buffer.
  bool bindable = false;

  /// It is one of the small inputs, and so many launches use those that one launch to copy them all costs
  /// less than giving each launch the caller's new pointers.
  bool busy = false;
};

/// The call block as launches on a session's own buffers, whatever the schedule and the caller's pointers.
struct LoweredCall {
  /// The first two arguments must outlive this.
  LoweredCall(const Model& source, const RegionStorage& buffers, const Guards& guards);

  const Program& program() const { return model.program(); }
  const Port& port(PortId id) const { return model.region().ports[id]; }
  const DriverLaunch& launch_of(const Operation& operation) const { return launches.at(&operation); }
  CUdeviceptr address(BufferId buffer) const { return storage.address({buffer}); }

  const Model& model;
  const RegionStorage& storage;
  std::vector<PortId> inputs;  ///< these three have the pruned and the empty ports too
  std::vector<PortId> outputs;
  std::vector<PortId> states;
  std::vector<CallPort> ports;                                  ///< the inputs, then the outputs
  std::unordered_map<const Operation*, DriverLaunch> launches;  ///< of all in the call block, at any depth
  bool has_bindings = false;                                    ///< some of those have
};

/// The ports of the program's one region whose buffers the caller's memory can stand in for.
///
/// An input's buffer must not be written. An output's must be written, only after every guard, and must be no
/// earlier port's: nothing then relies on what it held. No buffer may hold the address of either at load,
/// and no loop or branch may use either, so that the nodes of their bodies never need an update. Nor may an
/// operation with scalars, because an update of its node from the host would need another upload.
std::set<PortId> bindable_ports(const Program& program);

}  // namespace leapp
