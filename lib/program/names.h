#pragma once

// How ports are looked up, and how ports and buffers are named in messages.

#include <string>

#include "program/program.h"

namespace leapp {

/// Returns the name by which users know a port: `port`, or `region/port` in a program with several regions.
std::string full_name(const Program& program, PortRef port);

/// Returns every port of every region, in order, including the pruned ones.
std::vector<PortRef> all_ports(const Program& program);

/// Returns the region's ports that have one role, in order, including the pruned ones.
std::vector<PortId> ports_with_role(const Region& region, PortRole role);

inline const Port& port_at(const Program& program, PortRef port) {
  return program.regions[port.region].ports[port.port];
}

/// Returns a name that two of the ports would both have, if there is one. A state `h` counts as having the
/// names `h_in` and `h_out` too.
std::optional<std::string> clashing_name(const Table<PortId, Port>& ports);

/// Returns "buffer 4 (1.5 KiB)", or "buffer 4 'weights' (1.5 KiB)" for a buffer that has a name.
std::string describe(const Buffer& buffer);

}  // namespace leapp
