#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

/// Whether it is an input of a region that pruning removed. Its name is then a full one.
bool is_orphan(const Port& port);

/// What users call a port: `port`, or `region/port` in a program with several regions.
std::string full_name(const Program& program, PortRef port);

/// Every port of every region, in order, pruned ones included.
std::vector<PortRef> all_ports(const Program& program);

inline const Port& port_at(const Program& program, PortRef port) {
  return program.regions[port.region].ports[port.port];
}

/// A name that two of a region's ports would have, given that state also takes `_in` and `_out` after its
/// own.
std::optional<std::string> clashing_name(const Table<PortId, Port>& ports);

/// For messages: "launch 12 (scale_rows)", "copy 3", "guard 5 (a download of 4 B at policy.py:12)".
std::string describe(const Program& program, const Operation& operation);

/// For messages: "buffer 4 (1.5 KiB)", or "buffer 4 'weights' (1.5 KiB)" when it has a name.
std::string describe(const Buffer& buffer);

}  // namespace leapp
