#pragma once

#include "program/editor.h"
#include "recover/calls.h"

namespace leapp::recover {

/// The ports that a region's markers declare.
struct Ports {
  Table<PortId, Port> ports;  ///< These have no buffers yet.
  std::vector<Case> cases;    ///< The ports' values in each call that is a case.

  /// The port that each marker of the last call belongs to.
  std::map<const journal::PortMarker*, PortId> of_marker;
};

/// Finds the ports that the last call declares, and their values in every case. Throws a refusal if two names
/// clash, a state has no next value, there is no output or state, or the calls disagree about the ports.
Ports find_ports(const RegionCalls& region);

/// Whether a new port may have the name. A state port also occupies its name with the suffixes "_in" and
/// "_out".
bool is_free_name(const Region& region, std::string_view name);

/// Removes the copy between a port's buffer and the program's buffer where the two would always hold the same
/// bytes. The port then uses the program's buffer.
void elide_port_copies(RegionEditor& editor);

}  // namespace leapp::recover
