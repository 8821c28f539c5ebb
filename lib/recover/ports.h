#pragma once

#include "recover/series.h"

namespace leapp::recover {

struct Ports {
  Table<PortId, Port> ports;  ///< without their buffers
  std::vector<Case> cases;

  /// Which port each marker of the captured call belongs to.
  std::map<const journal::PortMarker*, PortId> of_marker;
};

/// The ports that the last call declares, and their values in every call. Throws a refusal if their names
/// clash, or if the calls do not agree on them.
Ports find_ports(const RegionCalls& region);

/// Gives a port the program's own buffer where the two would only be copies of each other.
void elide_port_copies(Region& region);

}  // namespace leapp::recover
