#pragma once

// Pairs the ports that a live program marks with those of a model's region.

#include "passes/name_ports.h"
#include "tap/message.h"

namespace leapp {

/// For each port of a region, the program's port. It is null for a pruned port, for state that no marker
/// declares, and for an internal output that the program does not mark.
using MarkedPorts = Table<PortId, const tap::MarkedPort*>;

/// `changes` are the `--port` options that the model was made with. The result points into `call`. Throws
/// Error with ExitCode::kBadInput if a name, a role, a type or a shape differs, or if a port is missing.
MarkedPorts match_ports(const Region& region, const tap::Message& call,
                        const std::vector<PortChange>& changes);

}  // namespace leapp
